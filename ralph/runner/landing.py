"""Landing: put a candidate on the tip, verify it there if that is new, and make it one commit."""

from pathlib import Path

from ralph.attempt import verify_again
from ralph.errors import Halt
from ralph.events import AttemptFinished, Event, Judged, Result, StageStarted, StoryLanded, StorySkipped
from ralph.job import Job, Outcome
from ralph.runner import notify
from ralph.runner.effort import Effort
from ralph.verdict import Verdict
from ralph.verify.standing import is_blank


class Unlanded(Exception):
    """The attempt is over, and neither passed nor failed."""

    def __init__(self, result: Result, reason: str, then: Event | None = None) -> None:
        self.result, self.reason, self.then = result, reason, then


def bring_home(effort: Effort, job: Job, outcome: Outcome, logs: Path) -> tuple[Job, Outcome]:
    """Work from another workspace counts only once it has passed here, on the present tip."""
    run, branch = effort.run, effort.run.branch
    run.emit(StageStarted(story=job.story.id, stage="landing"))
    branch.follow()
    branch.check_out()
    git = run.home.workspace.git
    tree, conflicts = git.transplant(job.base_tree, outcome.tree, branch.tree)
    if tree is None:
        effort.keep(job, outcome.tree)
        effort.start_over(conflicts)
        raise Unlanded("conflict", effort.conflict)
    effort.must_keep |= {id for _, id, _, _ in git.landed(f"{job.base}..{branch.tip}")}
    job = job.model_copy(
        update={
            "base": branch.tip,
            "base_tree": branch.tree,
            "tools": run.tools,
            "baseline": effort.baseline(logs),
            "keep_green": effort.goal.keep_green(job.story, effort.must_keep),
        }
    )
    run.home.workspace.switch(tree)
    return job, verify_again(job, run.home, logs, outcome)


def ask_person(effort: Effort, job: Job, outcome: Outcome) -> Outcome:
    """--step. A rejection is a failed verdict like any other."""
    run, story = effort.run, job.story
    assert run.person
    run.emit(StageStarted(story=story.id, stage="person"))
    notify.send(run, "step")
    diff = run.home.shell.secrets.mask(run.project.git.patch(job.base_tree, outcome.tree))
    decision, comment = run.person.step(story, diff, outcome.verdicts, list(outcome.evidence))
    workspace = run.home.workspace
    workspace.snapshot()
    if workspace.head_moved:
        workspace.fold_commits()
    workspace.clear_edits(outcome.tree, "edits made after the checks")
    if decision == "quit":
        raise Halt("stopped", "Stopped at your request. Run the command again to go on.")
    if decision == "skip":
        raise Unlanded("interrupted", "skipped by a person", StorySkipped(story=story.id))
    if decision == "accept":
        return outcome
    verdict = Verdict(
        name="person",
        stage="person",
        ok=False,
        summary=f"rejected: {comment}",
        detail=comment if len(comment) > 300 else "",
    )
    run.emit(Judged(story=story.id, verdict=verdict))
    return outcome.model_copy(update={"verdicts": [*outcome.verdicts, verdict], "evidence": []})


def land(effort: Effort, job: Job, outcome: Outcome) -> None:
    run, id = effort.run, job.story.id

    def events(commit: str) -> list[Event]:
        return [
            AttemptFinished(
                story=id,
                attempt=job.attempt,
                result="passed",
                summary=outcome.reply.summary,
                files=outcome.files[:200],
            ),
            StoryLanded(
                story=id,
                commit=commit,
                evidence=outcome.evidence,
                flags=outcome.flags,
                changed_tests=outcome.changed_tests,
                browser_unverified=outcome.browser_unverified,
                known_failures=outcome.known_failures,
                page_errors=outcome.page_errors,
            ),
        ]

    workspace = run.home.workspace
    workspace.accept_hidden()
    effort.goal.land(job.story, outcome, events)
    workspace.set_claim(None)
    effort.drop()
    if run.home.hooks and (run.home.hooks.has("commit-msg") or run.home.hooks.has("prepare-commit-msg")):
        workspace.tidy(run.branch.tree)
    run.tools = outcome.tools or run.tools
    run.blank = run.blank and is_blank(outcome.files)
