"""The evidence for each criterion: how its citations did on the new code, and on the old."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ralph.model.browser_steps import Step
from ralph.model.criteria import BROWSER, Criterion, Strength
from ralph.model.text import clip, listed
from ralph.project import syntax
from ralph.verify.checks import rules
from ralph.verify.noticing.changed_code import ChangedCode, words_in
from ralph.verify.noticing.weigh import Weight, weigh
from ralph.verify.review import unreported
from ralph.verify.review.additions import LEFT_OUT
from ralph.verify.review.reply import OnCriterion
from ralph.verify.review.trial import Trial
from ralph.verify.tampering.checked_work import CheckedWork

_COUNTS = ("shows", "holds")


@dataclass(frozen=True)
class Weighing:
    criteria: list[Criterion]
    noticed: list[str]


def evidence_of(trial: Trial, left_out: bool) -> Weighing:
    """For a review that approves. `left_out`: some of the reviewer's tests could not be committed."""
    subject = trial.subject
    rulings = list(zip(subject.criteria, trial.reply.criteria, strict=True))
    tests = {ruling.index: _passing_tests(trial, text, ruling) for text, ruling in rulings}
    cited = list(dict.fromkeys(test for each in tests.values() for test in each))
    reported = [test for test in cited if test not in trial.unreported_files]
    weighed = weigh(trial.work, reported, untested=subject.found.untested)
    weights: dict[str, Weight] = dict(weighed.weights)
    hollow = [test for test, weight in weights.items() if weight == "hollow"]
    weights |= dict.fromkeys(_passing_alone_on_the_old_code(trial.work, hollow), "holds")
    for path, check in trial.unreported_files.items():
        if path in cited:
            weights[path] = unreported.weight_of(trial.work, check, path)
    criteria = [
        _criterion(trial, text, ruling, {test: weights[test] for test in tests[ruling.index]}, left_out)
        for text, ruling in rulings
    ]
    return Weighing(criteria, list(weighed.noticed))


def _passing_alone_on_the_old_code(work: CheckedWork, tests: list[str]) -> Iterator[str]:
    """Those that failed there only because their file imports a new name for its other tests."""
    new_names = ChangedCode(work).new_names if tests else set()
    for name, result in work.results.items():
        for path in {rules.file_of(test) for test in tests if test in (result.tests or ())} & set(
            work.diff.changes
        ):
            text, ids = (
                work.diff.texts(path)[1],
                [id for id in result.tests or () if rules.file_of(id) == path],
            )
            found = {id: syntax.find_test(path, text, id) for id in ids if id in tests}
            old_ones = [
                id for id, test in found.items() if test and new_names.isdisjoint(words_in(test.code))
            ]
            alone = old_ones and syntax.without_tests(path, text, [id for id in ids if id not in old_ones])
            if alone and alone != text:
                files = work.files.old_code(name) | {path: work.diff.git.store(alone.encode())}
                before = work.cross_run(name, "old code, fewer tests", files, only=[path])
                yield from (id for id in rules.tests_that(before, "passed") if id in old_ones)


def _passing_tests(trial: Trial, text: str, ruling: OnCriterion) -> list[str]:
    """A story's check that the attempt wrote itself stands for its tests."""
    tests = trial.tests_of(
        [*ruling.tests, *(test for each in trial.objections_to(text) for test in each.tests)]
    )
    for name in _cited_checks(trial, ruling):
        if name in trial.work.own_checks and name not in trial.subject.found.proving_checks:
            tests += rules.tests_that(trial.runs.results[name], "passed")
    return [test for test in dict.fromkeys(tests) if trial.outcomes[test] == "passed"]


def _cited_checks(trial: Trial, ruling: OnCriterion) -> Iterator[str]:
    """By their names or their commands, as far as they pass."""
    cited = [each.strip() for each in ruling.checks]
    for name, check in trial.work.checks.items():
        if (name in cited or check.run in cited) and not rules.fault(trial.runs.results[name]):
            yield name
    if BROWSER in cited and trial.subject.steps_that_ran:
        yield BROWSER


def _criterion(
    trial: Trial, text: str, ruling: OnCriterion, tests: Mapping[str, Weight], left_out: bool
) -> Criterion:
    checks = {name: _weight_of_check(trial, name) for name in _cited_checks(trial, ruling)}
    steps, weight_of_steps = _best_steps(trial, text, ruling)
    particular = [*tests.values(), *([weight_of_steps] if steps else [])]
    lost_its_tests = left_out and bool(ruling.tests) and not tests
    evidence: Strength = "read"
    if "shows" in (*particular, *checks.values()):
        evidence = "shown"
    elif "holds" in particular or ("holds" in checks.values() and not particular and not lost_its_tests):
        evidence = "holds"

    criterion = Criterion(index=ruling.index, text=text, evidence=evidence, reason=clip(ruling.reason, 600))
    if evidence == "read":
        return criterion.model_copy(update={"caveat": _caveat(ruling, tests, bool(steps), lost_its_tests)})
    counting: dict[str, object] = {
        "tests": [test for test, weight in tests.items() if weight in _COUNTS],
        "checks": [name for name, weight in checks.items() if weight in _COUNTS],
        "browser": steps if weight_of_steps in _COUNTS else [],
    }
    if evidence == "shown":
        weights = {BROWSER: weight_of_steps, **checks, **tests}
        if weight_of_steps == "shows":  # whatever the story's own steps do
            del weights[BROWSER]
        counting["holding"] = [name for name, weight in weights.items() if weight == "holds"]
    return criterion.model_copy(update=counting)


def _weight_of_check(trial: Trial, name: str) -> Weight:
    found, job = trial.subject.found, trial.work.job
    if name in found.proving_checks:
        return "shows"
    if name not in trial.work.checks:  # the browser steps: an agent's are kept only if they failed before
        return "holds" if job.task.browser else "shows"
    before, now = job.baseline.results.get(name), trial.runs.results[name]
    is_own = name in trial.work.own_checks
    if before is None or job.baseline.blank or not rules.fault(before, own=is_own):
        return "holds"
    if is_own:  # the attempt wrote it, or changed it
        return "shows" if now.tests is None and found.new_tests_failed_before else "unknown"
    return "holds" if rules.found_no_tests(before) or before.timed_out else "shows"


def _best_steps(trial: Trial, text: str, ruling: OnCriterion) -> tuple[list[Step], Weight]:
    best: tuple[list[Step], Weight] = [], "unknown"
    for steps in (ruling.browser, *(objection.browser for objection in trial.objections_to(text))):
        if not steps or trial.steps.on_the_work(steps).outcome != "passed":
            continue
        if trial.work.job.baseline.blank or not trial.work.job.toolchain.has_server:  # there was no app
            return steps, "shows"
        before = trial.steps.on_the_old_code(steps)
        if before.started and before.failure:
            return steps, "shows"
        if best[1] == "unknown":
            best = steps, "holds" if before.started else "unknown"
    return best


def _caveat(ruling: OnCriterion, tests: Mapping[str, Weight], has_steps: bool, lost_its_tests: bool) -> str:
    if hollow := [test for test, weight in tests.items() if weight == "hollow"]:
        return (
            f"{rules.named(hollow, 2)} failed before only for a missing name, and misses no emptied function"
        )
    if tests or has_steps:
        return "what the reviewer cites could not be run on the old code"
    if lost_its_tests:
        return LEFT_OUT
    if cited := [*ruling.tests, *ruling.checks, *([BROWSER] if ruling.browser else [])]:
        return f"what the reviewer cites was not seen to pass: {listed(cited, 2)}"
    return ""
