"""The goal of `ralph run`: every story of the PRD passes, on the final commit."""

import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from ralph import archive, progress, schedule
from ralph.errors import Halt
from ralph.events import Event, Notice, StoryAdded, StoryInfo, StoryReopened
from ralph.job import Landed, Outcome
from ralph.prd.file import Prd
from ralph.prd.story import Story
from ralph.project import Project
from ralph.prompt import Briefing, feedback, story_prompt
from ralph.runner import final
from ralph.runner.goal import Goal
from ralph.runner.run import Run
from ralph.text import count, listed
from ralph.verdict import Verdict


class Stories(Goal):
    mode = "run"

    def __init__(self, run: Run, prd: Prd) -> None:
        super().__init__(run)
        self.prd, self.title = prd, prd.project or run.project.root.name
        self._chosen = set(run.options.stories)
        self._wanted = {story.id for story in self._open()}
        self._blocked: dict[str, str] = {}

    def stories(self) -> list[StoryInfo]:
        return [story.info() for story in self.prd.stories]

    @property
    def iterations(self) -> int:
        return self.run.config.limits.iterations or self.attempts * len(self._wanted)

    def begin(self) -> None:
        run, place = self.run, self.run.branch.place(self.run.project.prd_path)
        project = (
            run.project if place == run.project.prd_path else Project.find(run.home.workspace.root, place)
        )
        if folder := archive.archive_if_replaced(project, self.prd):
            run.emit(Notice(message=f"Archived the previous feature in {project.name(folder)}/"))
        archive.remember(project, self.prd)

    # Picking

    def first(self) -> Story | None:
        return self.next(())

    def next(self, busy: Collection[str]) -> Story | None:
        records, stories = self.run.state.stories, self.prd.stories
        skipped = (
            {id for id in self._wanted if id in records and records[id].state == "skipped"}
            if self.run.options.step
            else set()
        )
        if self._chosen:
            skipped |= {story.id for story in stories} - self._chosen
        keep_going = self.run.options.keep_going
        return next(
            schedule.ready(stories, busy=busy, blocked=self._blocked, skipped=skipped, keep_going=keep_going),
            None,
        )

    def _open(self) -> list[Story]:
        chosen = self._chosen
        return [
            s for s in self.prd.stories if not s.passes and not s.skipped and (not chosen or s.id in chosen)
        ]

    # Briefing

    def prompt(self, briefing: Briefing) -> str:
        run = self.run
        return story_prompt(
            run.templates,
            briefing,
            project=self.prd.project,
            feature=self.prd.description,
            stories=self.prd.stories,
            progress_file=run.branch.read(run.project.progress_path),
            guardrails_file=run.branch.read(run.project.guardrails_path),
        )

    def keep_green(self, story: Story, ids: Collection[str]) -> list[Landed]:
        everyone = self.run.state.stories[story.id].reopened is not None
        if not everyone and not ids:
            return []
        passed = [other for other in self._standing() if other.story.id not in story.supersedes]
        return [other for other in passed if everyone or other.story.id in ids]

    def later_checks(self, story: Story) -> str:
        return " ".join(
            check
            for s in self.prd.stories
            if s.checks and not s.passes and s.id != story.id
            for check in s.checks
        )

    def _standing(self) -> list[Landed]:
        return final.standing(self.prd, self.run.state, self.run.branch.read(self.run.project.steps_path))

    # Writing

    def land(self, story: Story, outcome: Outcome, events: Callable[[str], list[Event]]) -> None:
        branch, project = self.run.branch, self.run.project
        prd = self.prd.with_flag(story.id, True)
        written = (
            {project.prd_path: prd.data}
            | self._progress(story, outcome, "passed")
            | self.with_lesson(outcome.lesson)
        )
        if outcome.reply.browser:
            steps = final.kept_steps(branch.read(project.steps_path)) | {story.id: outcome.reply.browser}
            written[project.steps_path] = json.dumps(steps, indent=2).encode() + b"\n"
        plain = branch.message(story, evidence=outcome.evidence)
        branch.commit(
            written,
            branch.approved(branch.message(story, outcome.reply.summary, outcome.evidence), plain),
            events,
        )
        self.prd = prd
        if all(story.passes or story.skipped for story in prd.stories):
            archive.remember(project, prd)

    def abandon(self, story: Story, outcome: Outcome, reason: str) -> None:
        self._blocked[story.id] = reason
        self.run.branch.chore(
            "note an unfinished story", self._progress(story, outcome, f"abandoned: {reason}")
        )

    def add(self, raw: dict[str, Any]) -> None:
        prd = self.prd.with_story(raw)
        story = prd.stories[-1]
        added: list[Event] = [StoryAdded(story=story.id, info=story.info())]
        self.run.branch.chore(
            "add a story to the PRD", {self.run.project.prd_path: prd.data}, lambda _: added
        )
        self.prd = prd
        self._wanted.add(story.id)

    def _progress(self, story: Story, outcome: Outcome, result: str) -> dict[Path, bytes]:
        run, reply, mask = self.run, outcome.reply, self.run.home.shell.secrets.mask
        warnings = [*outcome.flags, *(["browser not verified"] if outcome.browser_unverified else [])]
        warnings += [f"changed tests or check settings: {listed(outcome.changed_tests)}"] * bool(
            outcome.changed_tests
        )
        entry = progress.Entry(
            story_id=mask(story.id),
            title=mask(story.title),
            outcome=mask(result),
            summary=mask(reply.summary),
            files=outcome.files,
            evidence=list(outcome.evidence),
            learnings=list(map(mask, reply.learnings)),
            warnings=list(map(mask, warnings)),
            notes=mask(reply.notes),
        )
        path = run.project.progress_path
        data = progress.append(run.branch.read(path), entry, list(map(mask, reply.patterns)))
        data, rotated = progress.rotate(data, run.config.progress.max_bytes)
        # The archive is written first, so that no line is ever in neither file.
        return {**({run.branch.beside(path, self._rotation_path()): rotated} if rotated else {}), path: data}

    def _rotation_path(self) -> Path:
        folder = self.run.branch.place(self.run.project.progress_path).with_name("archive")
        return self.run.project.archive_dir / progress.rotation_path(folder).name

    # Ending

    def conclude(self) -> None:
        run = self.run
        if left := [story for story in self._open() if run.state.stories[story.id].state != "skipped"]:
            raise Halt("blocked", self._what_is_needed(left))
        run.branch.check_out()
        known = run.state.last_landed.known_failures if run.state.last_landed else {}
        project, broken = final.verify(
            run.home,
            run.config,
            run.tools,
            self._standing(),
            run.logs("final"),
            None if run.tolerance == "always" and not run.state.iterations else known,
        )
        for id, verdicts in broken.items():
            self._reopen(self.prd.story(id), verdicts)
        if broken:
            return
        if project:
            raise Halt(
                "checks",
                f"The final commit fails the project's checks. Mend that and run again.\n{feedback(project)}",
            )
        passed = sum(story.passes for story in self.prd.stories)
        skipped = [id for id, record in run.state.stories.items() if record.state == "skipped"]
        what = (
            f"{listed(sorted(self._chosen))}: done"
            if run.options.stories
            else f"{count(passed, 'story', 'stories')} passed"
        )
        raise Halt(
            "done",
            f"{what}, and the final commit is verified."
            + (f" Skipped: {listed(skipped)}." if skipped else ""),
        )

    def _reopen(self, story: Story, verdicts: list[Verdict]) -> None:
        run = self.run
        landed = next(other for other in self._standing() if other.story.id == story.id)
        culprit = final.find_culprit(run.home, run.config, run.tools, landed, run.logs("final"))
        reason = f"{culprit} broke it" if culprit else "it fails its own checks on the final commit"
        told = f"This story had passed, but {reason}. Make it pass again, and keep the others passing.\n\n"
        reopened: list[Event] = [
            StoryReopened(
                story=story.id, reason=reason, feedback=told + feedback(verdicts), broken_by=culprit
            )
        ]
        prd = self.prd.with_flag(story.id, False)
        run.branch.chore(f"reopen {story.id}", {run.project.prd_path: prd.data}, lambda _: reopened)
        self.prd = prd
        self._wanted.add(story.id)
        self._chosen |= {story.id} if self._chosen else set()

    def _what_is_needed(self, left: list[Story]) -> str:
        reasons = [
            f"{id} was given up: {reason.rstrip('.')}." for id, reason in list(self._blocked.items())[:5]
        ]
        if waiting := [story.id for story in left if story.id not in self._blocked]:
            hint = (
                "--keep-going tries them anyway"
                if self._blocked
                else "they depend on a story that is skipped"
            )
            reasons.append(f"Held back: {listed(waiting)} ({hint}).")
        return " ".join([*reasons, "Mend the story or the code, then run `ralph run` again."])
