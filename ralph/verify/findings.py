"""What a person should know of a story beyond whether it passed."""

from collections.abc import Iterator

from ralph.model.criteria import Criterion
from ralph.model.findings import Findings
from ralph.model.review import Review
from ralph.model.text import listed
from ralph.project import syntax
from ralph.project.plans import documents
from ralph.verify.checks.rules import file_of
from ralph.verify.decide import Decision
from ralph.verify.explain import disputed_paths, summaries_of
from ralph.verify.review.citations import all_outcomes, is_reportable
from ralph.verify.stage_results import Results
from ralph.verify.verification import Verification

_MOST_REPLACEMENTS = 3


def findings(verification: Verification, results: Results, decision: Decision) -> Findings:
    flags, changed_tests, review = [], set(results.changed_tests), results.review
    if decision.refusal not in ("failed", "known-failures"):
        for name in results.known_failures:
            flags.append(f"`{verification.checks[name].run}` still fails, as it did before this story")
        if review and review.test_changes_justified:
            flags += [f"Allowed by the reviewer: {summary}" for summary in summaries_of(results.disputes)]
            changed_tests.update(disputed_paths(results.disputes))
    if decision.passes and results.replacements:
        replaced = list(dict.fromkeys(map(str, results.replacements)))
        if len(replaced) > _MOST_REPLACEMENTS:
            replaced[_MOST_REPLACEMENTS:] = [f"and {len(replaced) - _MOST_REPLACEMENTS} more"]
        flags.append(f"Other tests have taken the place of old ones: {'; '.join(replaced)}")
    if decision.passes and results.void_review:
        flags.append(f"It landed without a ruling on its criteria: {results.void_review}")
    if decision.passes and (before := verification.job.broken_app):
        flags.append(f"Browser steps prove nothing, as the app did not come up before it: {before.failure}")
    if decision.passes:
        flags += _changes_of_criteria(verification)
    objections = review.objections if review else verification.job.objections
    return Findings(
        flags=flags,
        changed_tests=sorted(changed_tests),
        extended_tests=sorted(_only_gained_tests(verification, results, changed_tests)),
        browser_unverified=results.browser_unverified,
        known_failures=results.known_failures,
        page_errors=list(dict.fromkeys(results.page_errors)),
        criteria=_criteria(verification, results) if decision.passes else [],
        untested=[function for function in results.untested if not (review and function in review.noticed)],
        skipped_tests=list(results.skipped_tests),
        notes=[*objections.notes, *_old_replacements(verification, review)],
        steps=[each.browser for each in objections.standing if each.browser and each.criterion is None],
    )


def _only_gained_tests(verification: Verification, results: Results, paths: set[str]) -> Iterator[str]:
    """Those that are as they were, but for blank lines, once their new tests are taken out."""
    if not paths:
        return
    diff, old = verification.diff, all_outcomes(verification.job.baseline.results.values())
    new: dict[str, list[str]] = {}
    for test in all_outcomes(results.check_results.values()).keys() - old.keys():
        new.setdefault(file_of(test), []).append(test)
    for path in paths & new.keys() & diff.changes.keys():
        before, after = diff.texts(path)
        rest = None if diff.is_large(path) else syntax.without_tests(path, after, new[path])
        if rest is not None and _lines(rest) == _lines(before):
            yield path


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _changes_of_criteria(verification: Verification) -> Iterator[str]:
    """They may be the story's task. But importing the plan again would adopt them, so a person must know."""
    own, diff = verification.job.own, verification.diff
    for name in diff.changes:
        if own.plan and documents.holds_criteria(own.plan, own.source, name):
            before, after = (text.encode(errors="replace") for text in diff.texts(name))
            if change := documents.change_of_criteria(own.plan, name, before, after):
                yield f"It changed {change}"


def _old_replacements(verification: Verification, review: Review | None) -> Iterator[str]:
    """Only the reviewer's word says that a test which was there already checks the same."""
    for old, new in review.replaced.items() if review else ():
        if new and not any(file_of(test) in verification.diff.changes for test in new):
            removed = f"It removed {old}, an earlier story's evidence"
            yield f"{removed}. The reviewer says that {listed(new, 3)} covers it"


def _criteria(verification: Verification, results: Results) -> list[Criterion]:
    """On landing, the review is an earlier one. Only what has passed here too is still evidence."""
    job = verification.job
    if not job.policy.needs_evidence or not job.task.acceptance_criteria:
        return []
    if results.review is None:
        return [
            Criterion(index=index, text=text) for index, text in enumerate(job.task.acceptance_criteria, 1)
        ]
    outcomes = all_outcomes(results.check_results.values())

    def is_gone(test: str) -> bool:
        if is_reportable(file_of(test), outcomes):
            return outcomes.get(test) != "passed"
        return verification.diff.new(file_of(test)) is None

    caveat = "its test did not pass on the branch as it is now"
    return [each.without(list(filter(is_gone, each.tests)), caveat) for each in results.review.criteria]
