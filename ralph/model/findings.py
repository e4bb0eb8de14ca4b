"""What came to light while a story was verified, beyond whether it passed."""

from ralph.model.base import Model
from ralph.model.browser_steps import Step
from ralph.model.criteria import Criterion
from ralph.model.text import listed


class Findings(Model):
    flags: list[str] = []
    """Sentences on what was let through: a change that the reviewer allowed, or a check that still fails."""
    changed_tests: list[str] = []
    """Existing tests and settings of the checks that the story changed."""
    extended_tests: list[str] = []
    """Those of `changed_tests` that only gained tests, with what these need. They call for no warning."""
    browser_unverified: bool = False
    """A criterion asks for a look in the browser, but there is no dev server."""
    known_failures: dict[str, list[str]] = {}
    """By check: what failed before the story, and still does."""
    page_errors: list[str] = []
    """The errors that the page had before the story, and still has."""
    criteria: list[Criterion] = []
    """Each acceptance criterion with its evidence. Empty if the story landed before ralph kept that."""
    steps: list[list[Step]] = []
    """The reviewers' passing browser steps that belong to no criterion, but to a problem that was mended."""
    untested: list[str] = []
    """As "FILE::NAME": the new or changed functions that no test of the story missed when emptied."""
    skipped_tests: list[str] = []
    """Tests that the story added or changed, and that were skipped."""
    notes: list[str] = []
    """Sentences from the reviews: remarks that did not block, objections that were withdrawn."""

    def with_criteria(self, criteria: list[Criterion]) -> "Findings":
        return self.model_copy(update={"criteria": criteria})

    @property
    def lasting(self) -> "Findings":
        """What is committed beside the PRD: all but the failures that the story found, and left."""
        names = Findings.model_fields.keys() - {"known_failures", "page_errors"}
        return Findings(**{name: getattr(self, name) for name in names})

    @property
    def warnings(self) -> list[str]:
        """What was let through. progress.txt has these, and attention.py adds the rest for the person."""
        warnings = list(self.flags)
        if changed := [path for path in self.changed_tests if path not in self.extended_tests]:
            warnings.append(f"Changed existing tests: {listed(changed)}")
        if self.browser_unverified:
            warnings.append("A criterion asks for a look in the browser: browser not verified")
        return warnings
