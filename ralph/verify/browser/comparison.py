"""Puts the page as it was before the work beside the page as it is now."""

import contextlib
import shutil
from pathlib import Path

from ralph.model.verdict import Verdict
from ralph.verify.browser.run import BrowserResult


def beside(verdict: Verdict, before: BrowserResult | None, logs: Path) -> Verdict:
    """The verdict on some steps, with how they went on the old code. Its screenshots come into `logs`."""
    if before is None or not verdict.walkthroughs:
        return verdict
    files = [shot.file for shot in before.screenshots]
    for name in files:
        with contextlib.suppress(OSError):  # they are there already, or on another machine
            shutil.copyfile(Path(before.logs, name), logs / name)
    walkthroughs = [each.model_copy(update={"before": before.showing}) for each in verdict.walkthroughs]
    return verdict.model_copy(update={"walkthroughs": walkthroughs, "files": [*verdict.files, *files]})
