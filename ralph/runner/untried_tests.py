"""A reviewer's tests land after a run by themselves, and meet the whole suite in its next round.

If that round is red because of them, they are taken out again. That never fails a story.
"""

from collections.abc import Collection

from ralph.model.events import Notice, StageStarted, StoryReviewed
from ralph.model.objections import Addition
from ralph.model.text import listed
from ralph.runner.context import Run
from ralph.runner.goals.base import Goal
from ralph.verify.checks import rules
from ralph.verify.flaky import Reruns
from ralph.verify.review.additions import LEFT_OUT, without_additions


def are_at_fault(run: Run, passed: Collection[str] = ()) -> bool:
    """After a red round: whether the last story's commit fails with its reviewer's tests, and not without.

    Only the last story's can be untried, as each story lands after a round of its own.
    The checks that have `passed` in the red round are not run for this.
    """
    landed, workspace = run.state.last_landed, run.home.workspace
    if landed is None or not _untried(run) or not workspace.git.is_ancestor(landed.commit, run.branch.tip):
        return False
    known = run.faulty_tests.setdefault(landed.commit, {})
    if names := [name for name in run.toolchain.checks if name not in passed and name not in known]:
        run.branch.check_out()
        tree = workspace.git.tree_of(landed.commit)
        red = _red_checks(run, tree, names, landed.known_failures)
        without = without_additions(workspace.git, tree, _untried(run))
        still_red = red and _red_checks(run, without, red, landed.known_failures)
        known |= {name: name in red and name not in still_red for name in names}
    return any(known.values())


def leave_out(run: Run, goal: Goal) -> None:
    """Commit their removal, if they have been found at fault."""
    landed, additions, branch = run.state.last_landed, _untried(run), run.branch
    if not (landed and landed.story and additions and any(run.faulty_tests.get(landed.commit, {}).values())):
        return
    branch.follow()
    written, events = goal.without_evidence_of([test for each in additions for test in each.tests], LEFT_OUT)
    objections = run.state.stories[landed.story].objections.without(additions)
    events = [
        *events,
        StoryReviewed(story=landed.story, objections=objections),
        left_out(landed.story, additions),
    ]
    branch.check_out(without_additions(run.project.git, branch.tree, additions))
    branch.commit(written, branch.messages.for_chore("leave out the reviewer's tests"), lambda _: events)


def left_out(story: str, additions: list[Addition]) -> Notice:
    paths = listed([addition.path for addition in additions])
    message = f"The reviewer's tests in {paths} are left out, as the project's checks do not pass with them"
    return Notice(story=story, level="warning", message=message, in_summary=True)


def _untried(run: Run) -> list[Addition]:
    record = run.state.stories.get(run.state.untried or "")
    return record.objections.latest_additions if record and record.landed else []


def _red_checks(run: Run, tree: str, names: list[str], known: dict[str, list[str]]) -> list[str]:
    runner, red = run.checks(run.logs("reviewers-tests")), []
    runner.logs.mkdir(parents=True, exist_ok=True)
    with runner.workspace.swapped(tree):
        for name in names:
            run.emit(StageStarted(stage="base", name=f"{name}, for the reviewer's tests"))
            reruns = Reruns(runner, expected=known.get(name, []), without_tests=True)
            result = reruns.run(run.toolchain.checks[name], name, again=True)
            if rules.fault(result) and not rules.within(rules.failures(result), known.get(name, [])):
                red.append(name)
    return red
