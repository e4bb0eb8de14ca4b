"""What there is to see of browser steps that ran."""

from typing import NamedTuple

from ralph.model.base import Model
from ralph.model.browser_steps import Step


class Screenshot(Model):
    file: str
    """Its name within the attempt's log folder."""
    step: int | None = None
    """The index of the `screenshot` step. None for the page as the steps left it."""
    name: str = ""
    """As the step gave it."""


class Showing(Model):
    """How the steps went on one version of the code."""

    failure: str = ""
    """One sentence. Empty if all steps passed."""
    failed_step: int | None = None
    screenshots: list[Screenshot] = []
    had_data: bool = False
    """Earlier steps may have left data in the app, which the screenshots would then show."""

    def caption(self, words: str) -> str:
        """For one of its screenshots."""
        return f"{words} (may show data that earlier steps left)" if self.had_data else words


class Scene(NamedTuple):
    """One moment of the steps, before the work and after it."""

    before: Screenshot | None
    after: Screenshot

    @property
    def name(self) -> str:
        return self.after.name or "The page after the steps"


class Walkthrough(Model):
    """A list of steps, on the work and, if they ran there, on the old code."""

    steps: list[Step]
    after: Showing
    before: Showing | None = None

    @property
    def files(self) -> list[str]:
        earlier = self.before.screenshots if self.before else []
        return [shot.file for shot in (*earlier, *self.after.screenshots)]

    @property
    def scenes(self) -> list[Scene]:
        """Where the old code stopped early, its last page stands for the first screenshot that it missed."""
        before = {shot.step: shot for shot in (self.before.screenshots if self.before else [])}
        return [
            Scene(before.pop(shot.step, None) or before.pop(None, None), shot)
            for shot in self.after.screenshots
        ]

    def note_on(self, index: int) -> str:
        """What is special about this step, if anything."""
        if index == self.after.failed_step:
            return "fails"
        if self.before and index == self.before.failed_step:
            return "failed before the work"
        return ""

    @property
    def on_the_old_code(self) -> str:
        """A sentence, unless the note on a step says it."""
        if self.before is None or self.before.failed_step is not None:
            return ""
        if self.before.failure:
            return f"Before the work: {self.before.failure}"
        return "The steps passed before the work too."
