"""A PRD's goal, with its last part: the audit of the finished feature, and the fixes that come of it.

A fix is a story like any other, except that nothing waits for it. The run is done without it.
"""

from collections.abc import Collection
from dataclasses import replace

from ralph.model import schedule
from ralph.model.ending import Ending, Halt
from ralph.model.errors import RalphError
from ralph.model.events import Audited, StoryAdded, StoryLanded, StorySkipped
from ralph.model.story import Story, Task
from ralph.model.text import listed
from ralph.runner.branch import EventsOf
from ralph.runner.context import Run
from ralph.runner.goals import prd_audit, prd_evidence, prd_fixes
from ralph.runner.goals.prd import PrdGoal
from ralph.verify.job import Outcome


class AuditedPrdGoal(PrdGoal):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._is_asked_to_audit = run.options.audit
        self._wanted.update(fix.id for fix in self._open_fixes())
        self._verified_after: StoryLanded | None = None
        """The story that had landed last when the final checks passed."""

    def check(self) -> list[str]:
        if self._is_asked_to_audit:
            if left := [story.id for story in self._open_stories()]:
                raise RalphError(
                    f"The feature is not finished: {listed(left)} must pass first. Run `ralph run`."
                )
            if self.run.config.review.when == "never":
                raise RalphError(
                    'An audit needs the reviewer. Under [review] in ralph.toml, set `when = "auto"`.'
                )
        return super().check()

    def _open_stories(self) -> list[Story]:
        chosen = self.run.options.stories
        return [story for story in super()._open_stories() if not story.is_fix or story.id in chosen]

    def _open_fixes(self) -> list[Story]:
        set_aside = {*self._given_up, *self._passed_over}
        fixes = [story for story in self._prd.stories if story.is_fix and story.id not in set_aside]
        return [fix for fix in fixes if not fix.passes and not fix.skipped]

    def next(self, busy: Collection[str]) -> Story | None:
        """Fixes come last, and one at a time, as their tests may share a file."""
        fixes = {story.id for story in self._prd.stories if story.is_fix}
        ready = schedule.ready(
            self._prd.stories,
            busy=busy,
            blocked=self._given_up,
            skipped=self._passed_over | fixes,
            keep_going=self.run.options.keep_going,
        )
        story = next(ready, None)
        if story or busy or any(not story.is_fix for story in self._open_stories()):
            return story
        return next(iter(self._open_fixes()), None)

    def head_start(self, task: Task) -> str | None:
        return prd_fixes.head_start(self.run, task) if self._prd.story(task.id).is_fix else None

    def land(self, task: Task, outcome: Outcome, events_of: EventsOf) -> None:
        if not self._prd.story(task.id).is_fix:
            super().land(task, outcome, events_of)
        elif outcome.objections and outcome.objections.first_is_withdrawn:
            prd = self._prd.with_fields(task.id, {"skipped": True})
            events = [event for event in events_of("") if not isinstance(event, StoryLanded)]
            self.run.branch.chore(
                f"withdraw {task.id}", {self._path: prd.data}, [*events, StorySkipped(story=task.id)]
            )
            self._prd = prd
        else:
            super().land(task, outcome, events_of)
            prd_fixes.forget(self.run, task.id)

    def conclude(self) -> Ending | None:
        """The final checks come first, so that a run which ends during the audit is done all the same."""
        ending = self._verified()
        if ending is None or ending.reason != "done":
            return ending
        if not self._wants_an_audit():
            return ending
        if limit := self.run.budget.ending_after(self.run.state.run_usage):
            self._postpone_the_audit(limit)
            return ending
        self._audit()
        return None if self._open_fixes() else self._done()

    def _wants_an_audit(self) -> bool:
        return self._is_asked_to_audit or prd_audit.is_due(self.run, self._prd)

    def _postpone_the_audit(self, limit: Ending) -> None:
        self.run.emit(Audited(problem=limit.message, postponed=True))

    def _verified(self) -> Ending | None:
        """The final checks, unless only ralph's own files have changed since they passed."""
        landed = self.run.state.last_landed
        if (
            landed
            and landed is self._verified_after
            and not self._open_stories()
            and self._has_only_chores_since(landed)
        ):
            return self._done()
        ending = super().conclude()
        if ending and ending.reason == "done":
            self._verified_after = landed
        return ending

    def _has_only_chores_since(self, landed: StoryLanded) -> bool:
        run = self.run
        return all(
            path in run.spec.own for path in run.project.git.changed_paths(landed.commit, run.branch.tip)
        )

    def _audit(self) -> None:
        run = self.run
        prd, audit = prd_fixes.with_fixes(run, self._prd, prd_audit.audit(run, self._prd))
        self._is_asked_to_audit = False
        audited = Audited(stories=[story.id for story in prd_audit.planned(prd)], **dict(audit))
        written = prd_evidence.on_audit(run, audited)
        fixes = prd.stories[len(self._prd.stories) :]
        if fixes:
            added = [StoryAdded(story=fix.id, info=fix.info()) for fix in fixes]
            written[self._path] = prd.data
            run.branch.chore("add stories for what the audit found", written, [audited, *added])
        elif written:
            run.branch.chore("note what the audit found", written, [audited])
        else:
            run.emit(audited)
        self._prd = prd
        self._wanted.update(fix.id for fix in fixes)

    def beyond_the_budget(self, ending: Ending) -> Ending:
        if self._open_stories() or not (self._verified_after or self._open_fixes()):
            return ending
        try:
            verified = self._verified()
        except Halt:  # there is no time left for the final checks
            return ending
        if verified is None or verified.reason != "done":
            return verified or ending
        if self._wants_an_audit():
            self._postpone_the_audit(ending)
        left = listed([fix.id for fix in self._open_fixes()]) or "the audit"
        return replace(
            verified, message=f"{verified.message} {ending.message} That leaves {left} for another run."
        )
