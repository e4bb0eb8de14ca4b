"""Landing: put a candidate on the tip, verify it there if that is new, and make it one commit."""

from pathlib import Path

from ralph.model.ending import RUN_AGAIN, Ending, Halt
from ralph.model.errors import RalphError
from ralph.model.events import AttemptFinished, Event, Judged, StageStarted, StoryLanded
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project import file_kinds
from ralph.runner import notify
from ralph.runner.attempt import verify_again
from ralph.runner.story_attempts import StoryAttempts
from ralph.system.git import history
from ralph.verify.job import Job, Outcome


class Conflict(Exception):
    """The work no longer fits on the branch."""


class Skipped(Exception):
    """A person has set the story aside for this run."""


def verify_on_tip(attempts: StoryAttempts, job: Job, outcome: Outcome, logs: Path) -> tuple[Job, Outcome]:
    """Work from another workspace counts only once it has passed here, on the present tip."""
    run, branch, git = attempts.run, attempts.run.branch, attempts.run.project.git
    run.emit(StageStarted(story=job.story.id, stage="landing"))
    branch.follow()
    tree, conflicts = git.rebase_tree(job.base_tree, outcome.tree, branch.tree)
    if tree is None:
        attempts.start_over(conflicts)
        raise Conflict(f"another story changed {listed(conflicts)} first")
    meanwhile = [landed.story for landed in history.story_commits(git, f"{job.base}..{branch.tip}")]
    attempts.must_keep.update(meanwhile)
    on_the_tip = {
        "base": branch.tip,
        "base_tree": branch.tree,
        "toolchain": run.toolchain,
        "baseline": attempts.baseline(logs),
        "keep_green": attempts.goal.keep_green(job.story, attempts.must_keep),
    }
    job = job.model_copy(update=on_the_tip)
    branch.check_out(tree)
    outcome = verify_again(job, run.home, logs, outcome)
    if outcome.passed:
        return job, outcome
    attempts.keep(job, outcome)
    where = (
        f"together with {listed(meanwhile)}, which landed meanwhile" if meanwhile else "in the main checkout"
    )
    news = f"it passed in its own workspace, but fails {where}"
    verdicts = [
        v if v.ok else v.model_copy(update={"summary": f"{news}: {v.summary}"}) for v in outcome.verdicts
    ]
    return job, outcome.model_copy(update={"verdicts": verdicts})


def ask_person(attempts: StoryAttempts, job: Job, outcome: Outcome) -> Outcome:
    """--step. A rejection is a failed verdict like any other."""
    run, story, workspace = attempts.run, job.story, attempts.run.home.workspace
    assert run.person
    run.emit(StageStarted(story=story.id, stage="person"))
    notify.send(run, "step")
    diff = run.secrets.mask(workspace.git.patch(job.base_tree, outcome.tree))
    decision, comment = run.person.step(story, diff, outcome.verdicts, list(outcome.evidence))
    workspace.files.snapshot()
    if workspace.head.has_moved:
        workspace.fold_commits()
    workspace.restore(outcome.tree, "edits made after the checks")
    if decision == "quit":
        raise Halt(Ending("stopped", "Stopped at your request.", RUN_AGAIN))
    if decision == "skip":
        raise Skipped
    if decision == "accept":
        return outcome
    long_comment = comment if len(comment) > 300 else ""
    verdict = Verdict(
        name="person", stage="person", ok=False, summary=f"rejected: {comment}", detail=long_comment
    )
    run.emit(Judged(story=story.id, verdict=verdict))
    return outcome.model_copy(update={"verdicts": [*outcome.verdicts, verdict], "evidence": []})


def land(attempts: StoryAttempts, job: Job, outcome: Outcome) -> None:
    run, id, workspace = attempts.run, job.story.id, attempts.run.home.workspace

    def events_of(commit: str) -> list[Event]:
        summary = outcome.reply.summary
        finished = AttemptFinished(
            story=id, attempt=job.attempt, result="passed", summary=summary, files=outcome.files
        )
        landed = StoryLanded(story=id, commit=commit, evidence=outcome.evidence, **dict(outcome.findings))
        return [finished, landed]

    workspace.files.ignored.begin_next_story()
    try:
        attempts.goal.land(job.story, outcome, events_of)
    except (RalphError, OSError):
        attempts.keep(job, outcome)
        raise
    workspace.claim.set(None)
    attempts.drop()
    if run.home.hooks and run.home.hooks.see_messages:
        workspace.restore_after_checks(run.branch.tree)
    run.toolchain = outcome.toolchain or run.toolchain
    run.blank = run.blank and not any(map(file_kinds.is_source, outcome.files))
