"""Verifying a commit with no agent: at the end of a run, and for `ralph verify`."""

import bisect
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ralph.model.browser_steps import Step, validate_steps
from ralph.model.errors import RalphError
from ralph.model.events import Judged, Notice, StageStarted
from ralph.model.findings import Findings
from ralph.model.state import RunState
from ralph.model.story import Story, in_force
from ralph.model.text import decode, listed
from ralph.model.verdict import Verdict
from ralph.project.evidence import StoredEvidence
from ralph.project.prd.file import Prd
from ralph.project.toolchain import story_checks
from ralph.system.git import history
from ralph.verify.baseline import install
from ralph.verify.check_runner import CheckRunner
from ralph.verify.checks.rules import failing
from ralph.verify.flaky import Reruns
from ralph.verify.job import PassedStory
from ralph.verify.recheck import recheck_project, recheck_story


@dataclass(frozen=True)
class Failures:
    of_project: list[Verdict]
    of_stories: dict[str, list[Verdict]]


def kept_steps(data: bytes | None) -> dict[str, list[Step]]:
    """The contents of browser-steps.json, by story id."""
    try:
        return {id: validate_steps(steps) for id, steps in json.loads(decode(data or b"{}")).items()}
    except (ValueError, AttributeError, RecursionError) as error:
        raise RalphError(
            f"browser-steps.json cannot be read: {error}. Mend it, or restore it from git."
        ) from None


def stories_to_recheck(
    prd: Prd,
    state: RunState,
    steps_file: bytes | None,
    evidence: StoredEvidence,
    ids: list[str] | None = None,
) -> list[PassedStory]:
    """The stories with these ids; by default those in force. Any with nothing to run are left out."""
    stories = [prd.story(id) for id in ids] if ids else in_force(prd.stories)
    steps = kept_steps(steps_file)
    page_errors = {id: record.landed.page_errors for id, record in state.stories.items() if record.landed}
    passed = []
    for story in stories:
        own = {"steps": steps.get(story.id, []), "page_errors": page_errors.get(story.id)}
        passed.append(with_reviewers_steps(story, evidence).model_copy(update=own))
    return [each for each in passed if each.story.has_proof or each.steps or each.criteria or each.more_steps]


def with_reviewers_steps(story: Story, evidence: StoredEvidence) -> PassedStory:
    findings = evidence.of(story) or Findings()
    criteria = [criterion for criterion in findings.criteria if criterion.browser]
    return PassedStory(story=story, criteria=criteria, more_steps=findings.steps)


def verify(
    runner: CheckRunner,
    stories: list[PassedStory],
    known: dict[str, list[str]] | None,
    *,
    confirm: bool = False,
) -> Failures:
    """A project check may keep its `known` failures; None stands for whatever it fails for now.

    With `confirm`, a story's browser steps, and checks that name no failing test, have to fail twice.
    Raises Disturbed if HEAD moves meanwhile.
    """
    workspace, tree, failures = runner.workspace, runner.workspace.tree, Failures([], {})
    checks = runner.toolchain.checks

    def begin(names: str) -> None:
        workspace.emit(StageStarted(stage="final", name=names))

    runner.logs.mkdir(parents=True, exist_ok=True)
    install(runner)
    try:
        for name in runner.in_turn(checks, begin, again=True):
            may_keep = None if known is None else known.get(name, [])
            verdict = recheck_project(runner, name, checks[name], may_keep)
            workspace.emit(Judged(phase="final", verdict=verdict))
            if not verdict.ok:
                failures.of_project.append(verdict)
        reruns = Reruns(runner, without_tests=not confirm)
        verdicts = {passed.story.id: _recheck(reruns, passed) for passed in stories}
        if confirm and runner.config.limits.reruns:
            verdicts |= _second_opinions(runner, stories, verdicts)
        for id, of_story in verdicts.items():
            for verdict in of_story:
                workspace.emit(Judged(story=id, phase="final", verdict=verdict))
                if not verdict.ok:
                    failures.of_stories.setdefault(id, []).append(verdict)
    finally:
        workspace.restore_after_checks(tree)
    return failures


def _recheck(reruns: Reruns, passed: PassedStory) -> list[Verdict]:
    reruns.runner.workspace.emit(StageStarted(stage="final", name=passed.story.id))
    return list(recheck_story(reruns, passed))


def _has_failing_tests(runner: CheckRunner, story: Story) -> bool:
    """Those have had their reruns."""
    return any(failing(runner.recall(check)) for check in story_checks(story, runner.config).values())


def _second_opinions(
    runner: CheckRunner, stories: list[PassedStory], first: dict[str, list[Verdict]]
) -> dict[str, list[Verdict]]:
    """New verdicts on the stories that failed. The person is told of those that pass now."""
    failed = [passed for passed in stories if not _all_ok(first[passed.story.id])]
    failed = [passed for passed in failed if not _has_failing_tests(runner, passed.story)]
    if not failed:
        return {}
    runner.environment.results.clear()
    second = {}
    for passed in failed:
        id = passed.story.id
        second[id] = _recheck(Reruns(runner), passed)
        if _all_ok(second[id]):
            flaky = [verdict.name for verdict in first[id] if not verdict.ok]
            message = f"On the final commit, {listed(flaky)} is flaky: it failed, then passed."
            runner.workspace.emit(Notice(story=id, level="warning", message=message, flaky=flaky))
    return second


def _all_ok(verdicts: Iterable[Verdict]) -> bool:
    return all(verdict.ok for verdict in verdicts)


def find_culprit(runner: CheckRunner, broken: PassedStory) -> str | None:
    """The later story whose commit broke this one, found by bisection."""
    workspace, id = runner.workspace, broken.story.id
    newest_first = history.story_commits(workspace.git)
    ids = [landed.story for landed in newest_first]
    if id not in ids:
        return None
    later = newest_first[: ids.index(id)][::-1]
    runner = replace(runner, logs=runner.logs / "bisect")

    def is_broken_at(commit: str) -> bool:
        runner.environment.results.clear()  # a result from another time would put a flaky check on a story
        with workspace.swapped(workspace.git.tree_of(commit)):
            return not _all_ok(list(recheck_story(Reruns(runner), broken)))

    workspace.emit(StageStarted(stage="final", name=f"what broke {id}"))
    index = bisect.bisect_left(later, True, key=lambda landed: is_broken_at(landed.commit))
    if index == len(later) or is_broken_at(f"{later[index].commit}^"):  # then it was a person's commit
        return None
    return later[index].story if is_broken_at(later[index].commit) else None
