"""Keeps the plan that a PRD was imported from true during a run."""

from collections.abc import Callable
from pathlib import Path

from ralph.model.errors import RalphError
from ralph.model.events import Event, Notice
from ralph.model.text import listed, one_line
from ralph.project.plans import documents
from ralph.project.plans.base import text_of
from ralph.project.plans.record import record_of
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
        self._plan, self._root = record_of(prd), run.project.root
        self._ignored_specs: dict[str, bytes | None] = {}
        """The files with criteria that no diff would show, as the run found them."""
        if plan := self._plan:
            for name in documents.names(plan, prd.source, self._root):
                is_spec = documents.holds_criteria(plan, prd.source, name)
                if is_spec and not self._files.is_in_git(self._root / name):
                    self._ignored_specs[name] = files.read(self._root / name)

    def change(self, prd: Prd, id: str, *, done: bool) -> Change:
        """What goes into the commit that lands or reopens the story."""
        own_files = {self._root / name: tasks for name, tasks in documents.files_of(prd, id).items()}
        paths = [*own_files, *([self._root / self._status.name] if self._status else [])]
        if not done and any(map(self._files.is_in_git, paths)):  # the workspace may not be at the tip yet
            self._run.branch.follow()
            self._run.branch.check_out()
        written, events = self._change_of_status(prd, id, done=done)
        for path, tasks in own_files.items():
            if data := self._story_file(path):
                written[path] = documents.with_story(data, tasks, done=done)
        return written, events

    def _story_file(self, path: Path) -> bytes | None:
        """If git holds it, an agent's ticks are gone already, and its other edits are part of the work."""
        if not self._files.is_in_git(path):
            return self._without_others_ticks(documents.without_ticks, path)
        self._files.accept_as_found([path])
        return self._files.read(path)

    def _change_of_status(self, prd: Prd, id: str, *, done: bool) -> Change:
        if self._status is None:
            return {}, []
        if command := self._status.command(prd, [id], done=done):
            message = f"To {'close' if done else 'reopen'} it in {self._status.format.name}: {command}"
            return {}, [Notice(story=id, message=message, command=command)]
        path = self._run.project.root / self._status.name
        before = self._without_others_ticks(self._status.with_marks_of, path)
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
        if self._plan is None:
            return
        undo: dict[str, Callable[[bytes, bytes], bytes]]
        undo = dict.fromkeys(self._plan.story_files, documents.without_ticks)
        if self._status:
            undo[self._status.name] = self._status.with_marks_of
        for name, without_ticks in undo.items():
            path = self._root / name
            is_ignored = path in self._files and not self._files.is_in_git(path)
            if is_ignored and (data := self._without_others_ticks(without_ticks, path)):
                self._files.write(path, data, self._run.branch.tree)
        for name, before in self._ignored_specs.items():
            if change := documents.change_of_criteria(
                self._plan, name, before, files.read(self._root / name)
            ):
                self._run.emit(Notice(level="warning", message=f"Changed during the run: {change}"))
        if self._status:
            self._ask_to_close(self._status, prd)

    def _ask_to_close(self, status: StatusFile, prd: Prd) -> None:
        """What this run has landed, and what landed earlier and is still open in the tool's file."""
        passed = [story.id for story in prd.stories if story.passes]
        if status.command(prd, passed, done=True) is None:
            return
        path = self._root / status.name
        try:
            planned = status.format.read(path, text_of(path)).stories
        except RalphError:  # it has been damaged since, so it tells nothing
            planned = []
        still_open = {story.id for story in planned if story.state != "done"}
        untold = [id for id in passed if id in still_open or id not in self._passed_before]
        if command := status.command(prd, untold, done=True):
            message = f"{status.format.name} has not been told what has landed. Run: {command}"
            self._run.emit(Notice(level="warning", message=message, command=command))

    def _without_others_ticks(self, undo: Callable[[bytes, bytes], bytes], path: Path) -> bytes | None:
        """The file with the edits that a person has made during the run, but only with ralph's own ticks.

        An agent in another workspace can reach a file that git does not hold. If ticks are taken back,
        writing the file saves the version that had them.
        """
        found, known = files.read(self._files.place(path)), self._files.read(path)
        if found is None:
            return None
        data = undo(found, known or found)
        if data == found:
            self._files.accept(path, found)
        return data
