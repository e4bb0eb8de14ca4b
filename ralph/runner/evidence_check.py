"""Runs again what each passed criterion cites: `ralph verify --junit` and `--json`. It needs no journal."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from ralph.model.criteria import BROWSER, Criterion, as_worded
from ralph.model.findings import Findings
from ralph.model.story import Story
from ralph.model.text import one_line
from ralph.project.evidence import StoredEvidence
from ralph.project.toolchain import story_checks
from ralph.system.secrets import Secrets
from ralph.verify.check_runner import CheckRunner
from ralph.verify.checks import rules
from ralph.verify.checks.results import CheckResult
from ralph.verify.flaky import Reruns
from ralph.verify.job import PassedStory
from ralph.verify.recheck import recheck_story
from ralph.verify.review.citations import all_outcomes, is_reportable

Status = Literal["passed", "failed", "read", "reworded", "no-evidence"]


@dataclass(frozen=True)
class CheckedCriterion:
    story: Story
    criterion: Criterion
    status: Status
    problems: list[str]


def check_evidence(
    runner: CheckRunner,
    stories: list[Story],
    evidence: StoredEvidence,
    passed: list[PassedStory],
    secrets: Secrets,
) -> list[CheckedCriterion]:
    """After the final checks, whose results the runner remembers. `passed` has the stories' browser steps."""
    tree, checked = runner.workspace.tree, []
    for story in stories:
        known = (evidence.of(story) or Findings()).criteria
        with_steps = next((each for each in passed if each.story.id == story.id), PassedStory(story=story))
        checks = runner.toolchain.checks | story_checks(story, runner.config)
        results = {name: runner.run(check, name) for name, check in checks.items()}
        for criterion in as_worded(story.acceptance_criteria, known):
            problems = [*_of_tests(runner, criterion, results), *_of_checks(criterion, results)]
            problems += _of_steps(runner, criterion, with_steps)
            problems = [one_line(secrets.mask(problem), 600) for problem in problems]
            status = "failed" if problems else _status(criterion, story, evidence)
            checked.append(CheckedCriterion(story, criterion, status, problems))
    runner.workspace.restore_after_checks(tree)
    return checked


def _status(criterion: Criterion, story: Story, evidence: StoredEvidence) -> Status:
    if criterion.evidence:
        return "passed" if criterion.by else "read"
    entry = evidence.entries.get(story.id)
    had_evidence = entry is not None and any(each.evidence for each in entry.findings.criteria)
    return "reworded" if had_evidence and evidence.of(story) else "no-evidence"


def _of_tests(runner: CheckRunner, criterion: Criterion, results: Mapping[str, CheckResult]) -> Iterator[str]:
    outcomes = all_outcomes(results.values())
    for test in _with_cases(criterion.tests, outcomes):
        file = rules.file_of(test)
        outcome = outcomes.get(test) or outcomes.get(file)
        if outcome == "skipped":
            yield f"{test} is skipped"
        elif outcome in ("failed", "broken"):
            said = [result.messages.get(test) or result.messages.get(file) for result in results.values()]
            yield f"{test} fails: {next(filter(None, said), '')}".removesuffix(": ")
        elif outcome is None and (test != file or is_reportable(file, outcomes)):
            yield f"{test} is gone, or no check ran it"
        elif outcome is None:  # its check reports no single tests
            if not (runner.workspace.root / file).exists():
                yield f"{test} is gone"
            elif red := [
                name for name, result in results.items() if result.tests is None and rules.fault(result)
            ]:
                yield f"{test} may fail, as the check {red[0]} does"


def _with_cases(tests: list[str], reported: Collection[str]) -> Iterator[str]:
    """A test that has been given parameters since is followed to its cases."""
    for test in tests:
        cases = [] if test in reported else [each for each in reported if each.startswith(f"{test}[")]
        yield from cases or [test]


def _of_checks(criterion: Criterion, results: Mapping[str, CheckResult]) -> Iterator[str]:
    for name in criterion.checks:
        if name in results:
            if problem := rules.fault(results[name]):
                yield f"the check {name} fails: {problem}"
        elif name != BROWSER:
            yield f"the check {name} is gone"


def _of_steps(runner: CheckRunner, criterion: Criterion, passed: PassedStory) -> Iterator[str]:
    cites_the_storys = BROWSER in criterion.checks and BROWSER not in runner.toolchain.checks
    if not cites_the_storys and not criterion.browser:
        return
    if not runner.toolchain.has_server:
        yield "its browser steps cannot run, as there is no dev server"
        return
    if cites_the_storys and not (passed.story.browser or passed.steps):
        yield "the story's browser steps are gone"
    cited = PassedStory(
        story=passed.story.model_copy(update={"checks": []} | ({} if cites_the_storys else {"browser": []})),
        steps=passed.steps if cites_the_storys else [],
        page_errors=passed.page_errors,
        criteria=[criterion] if criterion.browser else [],
    )
    for verdict in recheck_story(Reruns(runner), cited):
        if not verdict.ok:
            yield f"its browser steps fail: {verdict.summary}"
