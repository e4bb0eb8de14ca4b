"""Keeps the plan that a PRD was imported from true during a run."""

from pathlib import Path

from ralph.model.events import Event, Notice
from ralph.model.text import listed, one_line
from ralph.project.plans.ticks import StatusFile
from ralph.project.prd.file import Prd
from ralph.runner.context import Run
from ralph.runner.goals.prd_evidence import Change
from ralph.system import files


class PlanTicks:
    """With a PRD that came from no plan, it does nothing."""

    def __init__(self, run: Run, prd: Prd) -> None:
        self._run, self._files, self._status = run, run.branch.files, StatusFile.of_prd(prd)
        self._passed_before = {story.id for story in prd.stories if story.passes}

    def change(self, prd: Prd, id: str, *, done: bool) -> Change:
        """What goes into the commit that lands or reopens the story."""
        if self._status is None:
            return {}, []
        if command := self._status.command(prd, [id], done=done):
            message = f"To {'close' if done else 'reopen'} it in {self._status.format.name}: {command}"
            return {}, [Notice(story=id, message=message, command=command)]
        path = self._run.project.root / self._status.name
        if not done and self._files.is_in_git(path):  # the workspace may not be at the tip yet
            self._run.branch.follow()
            self._run.branch.check_out()
        before = self._without_others_ticks(self._status, path)
        after, missing = self._status.with_story(before or b"", prd, id, done=done)
        events: list[Event] = []
        if missing and done:
            tasks = listed([f'"{one_line(task, 60)}"' for task in missing], 3)
            message = (
                f"Not ticked, as {self._status.name} has changed since it was imported: {tasks}. "
                "Import it again to take up the edits."
            )
            events.append(Notice(story=id, level="warning", message=message, in_summary=True))
        return ({} if before is None else {path: after}), events

    def end(self, prd: Prd) -> None:
        if self._status is None:
            return
        path = self._run.project.root / self._status.name
        is_ignored = path in self._files and not self._files.is_in_git(path)
        if is_ignored and (data := self._without_others_ticks(self._status, path)):
            self._files.write(path, data, self._run.branch.tree)
        landed = [story.id for story in prd.stories if story.passes and story.id not in self._passed_before]
        if command := self._status.command(prd, landed, done=True):
            message = f"{self._status.format.name} has not been told what has landed. Run: {command}"
            self._run.emit(Notice(level="warning", message=message, command=command))

    def _without_others_ticks(self, status: StatusFile, path: Path) -> bytes | None:
        """The file with the edits that a person has made during the run, but only with ralph's own ticks.

        An agent in another workspace can reach a file that git does not hold. If ticks are taken back,
        writing the file saves the version that had them.
        """
        found, known = files.read(self._files.place(path)), self._files.read(path)
        if found is None:
            return None
        data = status.with_marks_of(found, known or found)
        if data == found:
            self._files.accept(path, found)
        return data
