"""What the stages of verification find. These are facts; `decide` says what follows from them."""

from dataclasses import dataclass, field, fields
from typing import Any

from ralph.model.browser_steps import Step
from ralph.model.review import Review
from ralph.model.verdict import Verdict
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import named, without_case


@dataclass(frozen=True)
class Dispute:
    """A change to what judges the work. Without the reviewer's consent, `paths` are put back."""

    summary: str
    paths: list[str]
    detail: str = ""


@dataclass(frozen=True)
class Replacement:
    """A test that was moved, retitled, merged or turned into a table, and the tests now in its place."""

    old: str
    new: tuple[str, ...]

    def __str__(self) -> str:
        """The same for all the rows of a table, where their ids allow."""
        new = list(dict.fromkeys(map(without_case, self.new)))
        return f"{named([without_case(self.old)])} is now {named(new, 2)}"


@dataclass(frozen=True)
class Results:
    """Each stage fills in its own fields and leaves the others empty. `+` joins what two stages found."""

    verdicts: tuple[Verdict, ...] = ()
    rewritten: tuple[str, ...] = ()
    """Files that set-up, a hook or a check changed. Then the work has to be verified again."""

    # Known from the start
    has_changes: bool = False
    has_own_checks: bool = False
    """The story comes with checks or browser steps."""
    has_open_objections: bool = False
    """From an earlier review."""

    # The checks
    check_results: dict[str, CheckResult] = field(default_factory=dict)
    project_checks_ran: bool = False
    """At least one did more than report that it found no tests."""
    known_failures: dict[str, list[str]] = field(default_factory=dict)
    """By check: what fails just as it did on the base."""
    verifiers_ran: bool = False

    # The browser and the cross-runs
    own_checks_failed_before: bool = False
    """At least one of the story's own checks, or its browser steps, failed on the base and passes now.

    It does not count if the attempt wrote that check, or if it passes only with the attempt's edits to tests.
    """
    proving_checks: tuple[str, ...] = ()
    """The names of those checks, and "browser" for the steps."""
    new_tests_failed_before: bool = False
    """Tests or steps that the attempt wrote pass now, and fail on the old code.

    Tests that only miss a name there must also notice an emptied function, if one can be emptied.
    """
    waiting_tests: tuple[str, ...] = ()
    """Tests of the attempt's that meet the old code only after the review, together with the reviewer's."""
    untested: tuple[str, ...] = ()
    """Changed functions, as FILE::NAME, that can be emptied without any of the attempt's tests failing."""
    skipped_tests: tuple[str, ...] = ()
    """Tests that the attempt added or changed, and that did not run."""
    changed_tests: frozenset[str] = frozenset()
    old_test_results: dict[str, CheckResult] = field(default_factory=dict)
    """By check: how it did on the new code, with the tests and settings as they were."""
    replacements: tuple[Replacement, ...] = ()
    comparisons: tuple[str, ...] = ()
    """For each old test that the work changed, its old assertions beside the new ones."""
    disputes: tuple[Dispute, ...] = ()
    browser_unverified: bool = False
    page_errors: tuple[str, ...] = ()
    agents_steps: tuple[Step, ...] = ()
    """Browser steps that the agent wrote, and that are worth keeping."""

    # The reviewer
    review: Review | None = None
    void_review: str = ""
    """Why the reviewer's reply does not count."""

    @property
    def has_failed(self) -> bool:
        return not all(verdict.ok for verdict in self.verdicts)

    def __add__(self, later: "Results") -> "Results":
        names = [each.name for each in fields(self)]
        return Results(**{name: _joined(getattr(self, name), getattr(later, name)) for name in names})


def _joined(earlier: Any, later: Any) -> Any:
    """Collections are put together. A fact is true if either stage found it so."""
    match earlier:
        case tuple():
            return earlier + later
        case dict() | frozenset():
            return earlier | later
    return later or earlier
