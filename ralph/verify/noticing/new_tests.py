"""Whether the tests that the attempt added or changed would notice if its work were missing."""

from collections.abc import Collection

from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project import file_kinds, syntax
from ralph.project.languages import LANGUAGES
from ralph.project.languages.support.patterns import any_path
from ralph.verify.checks.rules import fault, file_of, named, tests_that
from ralph.verify.noticing.trials import Witness, trials_of
from ralph.verify.noticing.weigh import HANDFUL, Scales, Weight, witnesses_for
from ralph.verify.noticing.written_tests import edited_test_files
from ralph.verify.stage_results import Results
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.old_tests import runs_tests
from ralph.verify.tampering.written_checks import written_for
from ralph.verify.verification import Verification

_SOURCE_BY_LANGUAGE = [any_path(language.files.source) for language in LANGUAGES if language.files.source]


def judge_new_tests(work: CheckedWork, *, steps_failed_before: bool, may_wait: bool) -> Results:
    """With `may_wait`, tests of which a reviewer needs no warning are left to `judge_waiting_tests`.

    One run on the old code then serves them and the reviewer's tests.
    """
    own = [name for name, check in work.own_checks.items() if written_for(work.files, check)]
    projects = [name for name in work.verification.toolchain.checks if runs_tests(work, name)]
    if not own and not (projects and edited_test_files(work)):
        return Results()

    with trials_of(work) as trials:
        scales = Scales(work, trials)
        tests, whole_checks = witnesses_for(work, scales.written), _whole_checks(work, own, projects)
        functions = [each for each in scales.code.functions if not each.is_empty]
        if steps_failed_before or work.job.task.browser:  # a page's scripts are then the steps' to try
            functions = [each for each in functions if _has_tests_in_its_language(work, each.path)]
        # These runs come first, as they answer most of what weighing would ask.
        largest = functions[:HANDFUL]
        untested = [each.id for each in largest if scales.is_noticed(each, tests + whole_checks) is False]
        skipped = _skipped(work, scales.written) + ([] if whole_checks else _skipped_files(work))
        is_plain = not (whole_checks or skipped or steps_failed_before)
        if may_wait and is_plain and scales.are_likely_to_show(tests):
            return Results(untested=tuple(untested), waiting_tests=tuple(each.test for each in tests))
        weights = set(scales.weights(tests, one_is_enough=True).values())
        for check in whole_checks:
            if "shows" not in weights:
                weights.update(scales.weights([check]).values())

    summary = _summary({"shows"} if steps_failed_before else weights, skipped)
    results = Results(
        new_tests_failed_before="shows" in weights, untested=tuple(untested), skipped_tests=tuple(skipped)
    )
    return results + _report(work, summary, untested, skipped if weights else [])


def judge_waiting_tests(verification: Verification, found: Results) -> Results:
    work = CheckedWork.of(verification, found)
    with trials_of(work) as trials:
        tests = witnesses_for(work, found.waiting_tests)
        weights = set(Scales(work, trials).weights(tests, one_is_enough=True).values())
    untested = [each for each in found.untested if not (found.review and each in found.review.noticed)]
    return Results(new_tests_failed_before="shows" in weights) + _report(
        work, _summary(weights, []), untested, []
    )


def _report(work: CheckedWork, summary: str, untested: list[str], skipped: list[str]) -> Results:
    if untested:
        summary += f"; untested: {listed(untested, HANDFUL)}"
    if skipped:
        summary += f"; skipped: {named(skipped, 3)}"
    return work.verification.report(Verdict(name="cross-run", stage="cross-run", ok=True, summary=summary))


def _has_tests_in_its_language(work: CheckedWork, path: str) -> bool:
    languages = [source for source in _SOURCE_BY_LANGUAGE if source.search(path)]
    return any(source.search(test) for source in languages for test in edited_test_files(work))


def _whole_checks(work: CheckedWork, own: list[str], projects: list[str]) -> list[Witness]:
    """The checks that may run the attempt's tests without reporting them one by one."""
    edited, unreported = edited_test_files(work), _unreported_files(work)
    names = list(own)
    if any(map(file_kinds.is_test_case, unreported)) or (edited and unreported == edited):
        before = work.job.baseline.results
        names += [name for name in projects if name not in before or not fault(before[name])]
    results = {name: work.results[name] for name in names}
    return [Witness(name, "") for name, now in results.items() if now.tests is None and not fault(now)]


def _unreported_files(work: CheckedWork) -> set[str]:
    reported = {file_of(test) for result in work.results.values() for test in result.tests or ()}
    return edited_test_files(work) - reported


def _skipped_files(work: CheckedWork) -> list[str]:
    """Those with new tests of which no runner says a word, as when a file is skipped as a whole."""
    if any(not file_of(test) for result in work.results.values() for test in result.tests or ()):
        return []  # such a test may be in any file
    files = filter(file_kinds.is_test_case, _unreported_files(work))
    return sorted(path for path in files if syntax.changed_tests(path, *work.diff.texts(path), [path]))


def _skipped(work: CheckedWork, written: set[str]) -> list[str]:
    skipped, ran = set[str](), set[str]()
    for result in work.results.values():
        skipped.update(tests_that(result, "skipped"))
        ran.update(tests_that(result, "passed", "failed"))
    return sorted(written & skipped - ran)


def _summary(weights: Collection[Weight], skipped: list[str]) -> str:
    if "shows" in weights:
        return "the new tests fail on the old code"
    if "unknown" in weights:
        return "it is not known what the new tests prove: a run gave no result"
    if "hollow" in weights:
        return "the new tests prove only that a name exists"
    if "holds" in weights:
        return "the new tests prove nothing: the old code passes them"
    if skipped:
        return f"the new tests were skipped: {named(skipped, 3)}"
    return "no test that the checks ran is new or changed"
