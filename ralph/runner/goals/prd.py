"""The goal of `ralph run`: every story of the PRD passes, on the final commit."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ralph.model import schedule
from ralph.model.ending import Ending, Halt
from ralph.model.events import Notice, StoryAdded, StoryInfo, StoryReopened
from ralph.model.story import Story
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project import archive, progress
from ralph.project.locations import Project
from ralph.project.prd.file import Prd
from ralph.runner import final_checks
from ralph.runner.branch import EventsOf
from ralph.runner.context import Run
from ralph.runner.goal import Goal
from ralph.runner.prompt import Briefing, feedback, story_prompt
from ralph.verify.job import Outcome, PassedStory


class Stories(Goal):
    mode = "run"

    def __init__(self, run: Run, prd: Prd) -> None:
        super().__init__(run)
        self.prd, self.title = prd, prd.project or run.project.root.name
        chosen = run.options.stories
        self._passed_over = {story.id for story in prd.stories if chosen and story.id not in chosen}
        self._wanted = {story.id for story in self.open_stories()}
        self._blocked: dict[str, str] = {}

    def stories(self) -> list[StoryInfo]:
        return [story.info() for story in self.prd.stories]

    @property
    def iterations(self) -> int:
        return self.run.config.limits.iterations or self.attempts * len(self._wanted)

    def begin(self) -> None:
        project = self.run.project
        if (place := self.run.branch.place(project.prd_path)) != project.prd_path:
            project = Project.find(self.run.home.workspace.root, place)
        if folder := archive.archive_if_replaced(project, self.prd):
            self.run.emit(Notice(message=f"Archived the previous feature in {project.name(folder)}/"))
        archive.remember(project, self.prd)

    # Picking

    def open_stories(self) -> list[Story]:
        return [
            s for s in self.prd.stories if not s.passes and not s.skipped and s.id not in self._passed_over
        ]

    def first(self) -> Story | None:
        return self.next(())

    def next(self, busy: Collection[str]) -> Story | None:
        ready = schedule.ready(
            self.prd.stories,
            busy=busy,
            blocked=self._blocked,
            skipped=self._passed_over,
            keep_going=self.run.options.keep_going,
        )
        return next(ready, None)

    def skip(self, story: Story) -> None:
        self._passed_over.add(story.id)

    # Briefing

    def prompt(self, briefing: Briefing) -> str:
        run, read = self.run, self.run.branch.read
        memory = read(run.project.progress_path), read(run.project.guardrails_path)
        return story_prompt(run.templates, briefing, self.prd, *memory)

    def keep_green(self, story: Story, ids: Collection[str]) -> list[PassedStory]:
        everyone = self.run.state.stories[story.id].reopened is not None
        if not everyone and not ids:
            return []
        passed = [other for other in self._stories_to_recheck() if other.story.id not in story.supersedes]
        return [other for other in passed if everyone or other.story.id in ids]

    def others(self, story: Story) -> list[Story]:
        done = [story, *(other for other in self.prd.stories if other.passes)]
        left_out = {story.id, *(id for other in done for id in other.supersedes)}
        return [s for s in self.prd.stories if s.checks and not s.skipped and s.id not in left_out]

    def _stories_to_recheck(self) -> list[PassedStory]:
        return final_checks.stories_to_recheck(
            self.prd, self.run.state, self.run.branch.read(self.run.project.steps_path)
        )

    # Writing

    def land(self, story: Story, outcome: Outcome, events_of: EventsOf) -> None:
        branch, project = self.run.branch, self.run.project
        prd = self.prd.with_flag(story.id, True)
        written = self._progress(story, outcome, "passed") | self.with_lesson(outcome.lesson)
        written[project.prd_path] = prd.data
        if outcome.reply.browser:
            steps = final_checks.kept_steps(branch.read(project.steps_path)) | {
                story.id: outcome.reply.browser
            }
            written[project.steps_path] = json.dumps(steps, indent=2).encode() + b"\n"
        branch.commit(
            written, branch.messages.for_story(story, outcome.evidence, outcome.reply.summary), events_of
        )
        self.prd = prd

    def abandon(self, story: Story, outcome: Outcome, reason: str) -> None:
        self._blocked[story.id] = reason
        self.run.branch.chore(
            "note an unfinished story", self._progress(story, outcome, f"abandoned: {reason}")
        )

    def add(self, raw: dict[str, Any]) -> None:
        prd = self.prd.with_story(raw)
        story = prd.stories[-1]
        added = StoryAdded(story=story.id, info=story.info())
        self.run.branch.chore("add a story to the PRD", {self.run.project.prd_path: prd.data}, [added])
        self.prd = prd
        self._wanted.add(story.id)

    def end(self) -> None:
        if self.run.branch.place(self.run.project.prd_path) == self.run.project.prd_path:
            archive.remember(self.run.project, self.prd)

    def _progress(self, story: Story, outcome: Outcome, result: str) -> dict[Path, bytes]:
        run, reply = self.run, outcome.reply
        entry = progress.ProgressEntry(
            story_id=story.id,
            title=story.title,
            outcome=result,
            summary=reply.summary,
            files=outcome.files,
            evidence=list(outcome.evidence),
            learnings=reply.learnings,
            warnings=outcome.findings.warnings,
            notes=reply.notes,
        )
        path = run.project.progress_path
        data = progress.append(run.branch.read(path), entry, reply.patterns, run.secrets)
        data, rotated = progress.rotate(data, run.config.progress.max_bytes)
        if not rotated:
            return {path: data}
        older = (
            run.project.archive_dir / progress.rotation_path(run.branch.place(path).with_name("archive")).name
        )
        run.branch.ignore_like(path, older)
        return {older: rotated, path: data}  # in this order, so that no line is ever in neither file

    # Ending

    def conclude(self) -> None:
        run = self.run
        if left := self.open_stories():
            raise Halt(self._needs_a_person(left))
        run.branch.follow()
        run.branch.check_out()
        failing, broken = final_checks.verify(
            run.home,
            run.config,
            run.toolchain,
            self._stories_to_recheck(),
            run.logs("final"),
            run.known_failures,
        )
        for id, verdicts in broken.items():
            self._reopen(self.prd.story(id), verdicts)
        if broken or run.inbox.pending("story"):
            return
        if failing:
            raise Halt(
                Ending(
                    "checks",
                    f"The final commit fails its checks. Mend that, and run again.\n{feedback(failing)}",
                )
            )
        sentences = ["The final commit is verified."]
        if run.options.worktree:
            has_copy = run.branch.place(run.project.prd_path) != run.project.prd_path
            sentences.append(
                f"The work is on {run.branch.name}{', with its own copy of the PRD' * has_copy}."
            )
        if skipped := [id for id, record in run.state.stories.items() if record.state == "skipped"]:
            sentences.append(f"Skipped: {listed(skipped)}.")
        if others := [id for id, record in run.state.stories.items() if record.state == "open"]:
            sentences.append(f"Not asked for: {listed(others)}.")
        raise Halt(Ending("done", " ".join(sentences)))

    def _reopen(self, story: Story, verdicts: list[Verdict]) -> None:
        run = self.run
        landed = next(other for other in self._stories_to_recheck() if other.story.id == story.id)
        culprit = final_checks.find_culprit(run.home, run.config, run.toolchain, landed, run.logs("final"))
        reason = f"{culprit} broke it" if culprit else "it fails its own checks on the final commit"
        told = f"This story had passed, but {reason}. Make it pass again, and keep the others passing."
        reopened = StoryReopened(
            story=story.id, reason=reason, feedback=f"{told}\n\n{feedback(verdicts)}", broken_by=culprit
        )
        prd = self.prd.with_flag(story.id, False)
        run.branch.chore(f"reopen {story.id}", {run.project.prd_path: prd.data}, [reopened])
        self.prd = prd
        self._wanted.add(story.id)
        self._passed_over.discard(story.id)

    def _needs_a_person(self, left: list[Story]) -> Ending:
        given_up = list(self._blocked.items())[:5]
        with_reasons = [f"{id} was given up: {reason.rstrip('.')}." for id, reason in given_up]
        without_reasons = [f"{id} was given up." for id, _ in given_up]
        rest = []
        if waiting := [story.id for story in left if story.id not in self._blocked]:
            why = "--keep-going tries them anyway" if given_up else "they depend on a story that is skipped"
            rest.append(f"Held back: {listed(waiting)} ({why}).")
        rest.append("Mend the story or the code, then run `ralph run` again.")
        return Ending("blocked", " ".join(with_reasons + rest), brief=" ".join(without_reasons + rest))
