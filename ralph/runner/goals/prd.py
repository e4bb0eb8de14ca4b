"""The goal of `ralph run`: every story of the PRD passes, on the final commit."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ralph.model import schedule
from ralph.model.ending import Ending
from ralph.model.errors import RalphError
from ralph.model.events import Event, Notice, StoryAdded, StoryInfo, StoryReopened
from ralph.model.policy import Policy
from ralph.model.story import Story, Task, in_force, others_with_checks
from ralph.model.text import listed, one_line
from ralph.model.verdict import Verdict
from ralph.project import archive, feature_branch, progress, runner_files, tidy_json
from ralph.project.locations import Project
from ralph.project.prd.file import load_prd
from ralph.runner import final_checks
from ralph.runner.branch import EventsOf
from ralph.runner.context import Run
from ralph.runner.goal_spec import GoalSpec
from ralph.runner.goals import prd_checks, prd_evidence
from ralph.runner.goals.base import IN_USE, Goal
from ralph.runner.goals.prd_ticks import PlanTicks
from ralph.runner.prompt import Briefing, feedback, story_prompt
from ralph.verify.job import Outcome, PassedStory

_MOST_LATER_STORIES = 30


class PrdGoal(Goal):
    mode = "run"

    @staticmethod
    def spec(project: Project, chosen: Sequence[str]) -> GoalSpec:
        path = project.prd_path
        prd, project = load_prd(path), replace(project, named_prd=path)
        branch = feature_branch.branch_for(project, prd, prd.project)
        if not feature_branch.is_known(
            project.git, branch
        ):  # otherwise it is the branch's PRD that must have them
            for id in chosen:
                prd.story(id)
        own = runner_files.for_prd(project, prd)
        return GoalSpec(project, project.feature(prd.branch_name), branch, own, file=path, prd_path=path)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._files, self._path = run.branch.files, run.project.prd_path
        self._prd = load_prd(self._files.place(self._path))
        self._ticks = PlanTicks(run, self._prd)
        self.title = self._prd.project or run.project.root.name
        chosen = run.options.stories
        self._passed_over = {story.id for story in self._prd.stories if chosen and story.id not in chosen}
        self._wanted = {story.id for story in self._open_stories()}
        self._given_up: dict[str, str] = {}
        """Why, by id."""

    @property
    def policy(self) -> Policy:
        return Policy(tolerance=self.run.tolerance, review=self.run.config.review.when)

    @property
    def iterations(self) -> int:
        return self.run.config.limits.iterations or self.attempts * len(self._wanted)

    @property
    def attempts(self) -> int:
        return self.run.config.limits.attempts

    @property
    def _works_on_a_copy(self) -> bool:
        """With --worktree, a PRD that git holds is changed on the branch, and not in the user's checkout."""
        return self._files.place(self._path) != self._path

    # Before the run

    def first(self) -> Story | None:
        return self.next(())

    def check(self) -> list[str]:
        prd_checks.check_choice(self._prd, self.run.options.stories)
        final_checks.kept_steps(self._files.read(self.run.project.steps_path))
        prd_evidence.stored(self.run)
        first = self.first()
        if first is None:
            return []
        warnings = prd_checks.check_judges(self.run, self._open_stories())
        return warnings + prd_checks.check_browser(self.run, first, self._open_stories())

    def stories(self) -> list[StoryInfo]:
        return [story.info() for story in self._prd.stories]

    def evidence_from_elsewhere(self) -> list[Event]:
        return prd_evidence.unknown_to_the_journal(self.run, self._prd)

    def opening_remarks(self, slots: int) -> list[str]:
        run, remarks = self.run, []
        if run.options.worktree:
            where = f"Working in {run.home.workspace.root}. Your checkout is left alone"
            if not self._works_on_a_copy:
                where += f", but for {run.project.name(self._path)}, which git does not hold"
            remarks.append(f"{where}.")
        elif self.first():
            remarks.append(f"{IN_USE} To work here, use --worktree.")
        if slots > 1 and not schedule.has_dependencies(self._prd.stories):
            why = "No story has `dependsOn`, so each waits for the one before it, and they run in order."
            remarks.append(f'{why} Give independent stories "dependsOn": [] to run them at once.')
        return remarks

    def noun(self, task: Task) -> str:
        return task.id

    def begin(self) -> None:
        project = self.run.project
        if self._works_on_a_copy:
            project = Project.find(self.run.home.workspace.root, self._files.place(self._path))
        if folder := archive.archive_if_replaced(project, self._prd):
            self.run.emit(Notice(message=f"Archived the previous feature in {project.name(folder)}/"))
        archive.remember(project, self._prd)

    # Picking and briefing

    def take_added_stories(self) -> None:
        for path, raw in self.run.inbox.pending("story"):
            try:
                self._add(raw)
            except RalphError as error:
                message = f'The story "{raw.get("title")}" was not added: {error}'
                self.run.emit(Notice(level="warning", message=message))
            path.unlink()

    def _add(self, raw: dict[str, Any]) -> None:
        prd = self._prd.with_story(raw)
        story = prd.stories[-1]
        added = StoryAdded(story=story.id, info=story.info())
        self.run.branch.chore("add a story to the PRD", {self._path: prd.data}, [added])
        self._prd = prd
        self._wanted.add(story.id)

    def next(self, busy: Collection[str]) -> Story | None:
        ready = schedule.ready(
            self._prd.stories,
            busy=busy,
            blocked=self._given_up,
            skipped=self._passed_over,
            keep_going=self.run.options.keep_going,
        )
        return next(ready, None)

    def attempt_number(self, task: Task) -> int:
        return self.run.state.stories[task.id].spent + 1

    def prompt(self, briefing: Briefing) -> str:
        project, read = self.run.project, self._files.read
        log, guardrails = read(project.progress_path), read(project.guardrails_path)
        return story_prompt(self.run.templates, briefing, self._prd, log, guardrails, self._reachable)

    def _reachable(self, name: str) -> str:
        """What git does not hold is only in the user's checkout, so another workspace needs the full path."""
        path = self.run.project.root / name
        return name if self._files.is_in_git(path) else str(path)

    def keep_green(self, task: Task, ids: Collection[str]) -> list[PassedStory]:
        """A story that was reopened has been broken by another, so it must keep all of them passing."""
        story = self._prd.story(task.id)
        was_reopened = self.run.state.stories[story.id].reopened is not None
        if not was_reopened and not ids:
            return []
        passed = [other for other in self._stories_to_recheck() if other.story.id not in story.supersedes]
        if was_reopened:
            return passed + self._reviewers_steps(story)
        return [other for other in passed if other.story.id in ids]

    def _reviewers_steps(self, story: Story) -> list[PassedStory]:
        """Those of a reopened story, which may be what broke. Its own checks and steps run anyway."""
        bare = story.model_copy(update={"passes": True, "checks": [], "browser": []})
        passed = final_checks.with_reviewers_steps(bare, prd_evidence.stored(self.run))
        return [passed] if passed.criteria or passed.more_steps else []

    def later_stories(self, task: Task) -> list[str]:
        others = [story for story in self._prd.stories if story.id != task.id]
        later = [story for story in others if not story.passes and not story.skipped]
        return [one_line(f"{story.id} {story.title}", 140) for story in later[:_MOST_LATER_STORIES]]

    def cited_tests(self, task: Task | None = None) -> list[str]:
        outdated = self._prd.story(task.id).supersedes if task else []
        stories = [story for story in in_force(self._prd.stories) if story.id not in outdated]
        return prd_evidence.stored(self.run).cited_tests(stories)

    def without_evidence_of(self, tests: Collection[str], caveat: str) -> prd_evidence.Change:
        return prd_evidence.without_tests(self.run, self._prd, tests, caveat)

    def others(self, task: Task) -> list[Story]:
        return others_with_checks(self._prd.stories, self._prd.story(task.id))

    def _open_stories(self) -> list[Story]:
        unfinished = [story for story in self._prd.stories if not story.passes and not story.skipped]
        return [story for story in unfinished if story.id not in self._passed_over]

    def _stories_to_recheck(self) -> list[PassedStory]:
        steps_file = self._files.read(self.run.project.steps_path)
        evidence = prd_evidence.stored(self.run)
        return final_checks.stories_to_recheck(self._prd, self.run.state, steps_file, evidence)

    # After an attempt

    def land(self, task: Task, outcome: Outcome, events_of: EventsOf) -> None:
        branch, steps_path = self.run.branch, self.run.project.steps_path
        prd = self._prd.with_flag(task.id, True)
        written = self._progress_with(task, outcome, "passed") | self.guardrails_with(outcome.lesson)
        written[self._path] = prd.data
        if outcome.reply.browser:
            steps = final_checks.kept_steps(self._files.read(steps_path)) | {task.id: outcome.reply.browser}
            written[steps_path] = tidy_json.dumps(steps)
        evidence, changes = prd_evidence.on_landing(self.run, prd, prd.story(task.id), outcome)
        ticks, notices = self._ticks.change(prd, task.id, done=True)
        written, changes = written | ticks, [*changes, *notices]
        message = branch.messages.for_task(task, outcome.evidence, outcome.reply.summary)
        branch.commit(written | evidence, message, lambda commit: [*events_of(commit), *changes])
        self._prd = prd

    def abandon(self, task: Task, outcome: Outcome, reason: str) -> None:
        self._given_up[task.id] = reason
        self.run.branch.follow()  # a person's commit may have changed progress.txt
        written = self._progress_with(task, outcome, f"abandoned: {reason}")
        self.run.branch.chore("note an unfinished story", written)

    def skip(self, task: Task) -> None:
        self._passed_over.add(task.id)

    def _progress_with(self, task: Task, outcome: Outcome, result: str) -> dict[Path, bytes]:
        """progress.txt with a new entry, and the archive of what that has made rotate out."""
        run, reply, path = self.run, outcome.reply, self.run.project.progress_path
        entry = progress.ProgressEntry(
            story_id=task.id,
            title=task.title,
            outcome=result,
            summary=reply.summary,
            files=outcome.files,
            evidence=list(outcome.evidence),
            learnings=reply.learnings,
            warnings=outcome.findings.warnings,
            notes=reply.notes,
        )
        data = progress.append(self._files.read(path), entry, reply.patterns, run.secrets)
        data, rotated = progress.rotate(data, run.config.progress.max_bytes)
        if not rotated:
            return {path: data}
        unused = progress.rotation_path(self._files.place(path).with_name("archive"))
        older = run.project.archive_dir / unused.name
        self._files.ignore_like(path, older)
        return {older: rotated, path: data}  # in this order, so that no line is ever in neither file

    # The end

    def conclude(self) -> Ending | None:
        run = self.run
        if left := self._open_stories():
            return self._needs_a_person(left)
        run.branch.follow()
        run.branch.check_out()
        checks = run.checks(run.logs("final"))
        failures = final_checks.verify(checks, self._stories_to_recheck(), run.known_failures, confirm=True)
        for id, verdicts in failures.of_stories.items():
            self._reopen(id, verdicts)
        if failures.of_stories or run.inbox.pending("story"):
            return None
        if failures.of_project:
            problem = "The final commit fails its checks. Mend that, and run again."
            return Ending("checks", f"{problem}\n{feedback(failures.of_project)}")
        return self._done()

    def end(self) -> None:
        self._ticks.end(self._prd)
        if not self._works_on_a_copy:
            archive.remember(self.run.project, self._prd)

    def _reopen(self, id: str, verdicts: list[Verdict]) -> None:
        run = self.run
        broken = next(passed for passed in self._stories_to_recheck() if passed.story.id == id)
        culprit = final_checks.find_culprit(run.checks(run.logs("final")), broken)
        reason = f"{culprit} broke it" if culprit else "it fails its own checks on the final commit"
        told = f"This story had passed, but {reason}. Make it pass again, and keep the others passing."
        reopened = StoryReopened(
            story=id, reason=reason, feedback=f"{told}\n\n{feedback(verdicts)}", broken_by=culprit
        )
        prd = self._prd.with_flag(id, False)
        ticks, notices = self._ticks.change(prd, id, done=False)
        run.branch.chore(f"reopen {id}", {self._path: prd.data} | ticks, [reopened, *notices])
        self._prd = prd
        self._wanted.add(id)
        self._passed_over.discard(id)

    def _done(self) -> Ending:
        run, sentences = self.run, [f"The final commit is verified: {self.run.branch.tip[:7]}."]
        if run.options.worktree:
            copy = ", with its own copy of the PRD" if self._works_on_a_copy else ""
            sentences.append(f"The work is on {run.branch.name}{copy}.")
        if skipped := [id for id, record in run.state.stories.items() if record.state == "skipped"]:
            sentences.append(f"Skipped: {listed(skipped)}.")
        still_open = [id for id, record in run.state.stories.items() if record.state == "open"]
        if others := [id for id in still_open if id in self._passed_over]:
            sentences.append(f"Not asked for: {listed(others)}.")
        return Ending("done", " ".join(sentences), commit=run.branch.tip)

    def _needs_a_person(self, left: list[Story]) -> Ending:
        given_up = list(self._given_up.items())[:5]
        with_reasons = [f"{id} was given up: {reason.rstrip('.')}." for id, reason in given_up]
        without_reasons = [f"{id} was given up." for id, _ in given_up]
        rest = []
        if waiting := [story.id for story in left if story.id not in self._given_up]:
            why = "--keep-going tries them anyway" if given_up else "they depend on a story that is skipped"
            rest.append(f"Held back: {listed(waiting)} ({why}).")
        rest.append("Mend the story or the code, then run `ralph run` again.")
        return Ending("blocked", " ".join(with_reasons + rest), brief=" ".join(without_reasons + rest))
