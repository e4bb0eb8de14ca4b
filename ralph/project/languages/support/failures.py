"""What a test runner says of a failure, in terms that all languages share."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from ralph.model.text import clip, plain

FailureKind = Literal[
    "assertion",
    "missing-name",  # an import or an argument that is not there
    "missing-member",  # an object lacks what was asked of it
    "bad-code",  # the code that raised it could never work, as with a name that it does not define
    "other",
]
_MOST_LINES = 6
_MOST_BYTES = 500


class Failure(NamedTuple):
    kind: FailureKind = "other"
    message: str = ""
    raised_in: str = ""
    """The innermost of the project's own files that was running, from the root. Empty if unknown."""
    missing_name: str = ""
    """The last part of the name that is missing, if the message has it."""


@dataclass(frozen=True)
class FailureSite:
    """Where a test failed."""

    root: Path
    file: str
    """The test's, from the root. Empty if unknown."""
    is_loading: bool = False
    """The file failed before any of its tests could run."""
    folders: tuple[Path, ...] = ()
    """Those besides the root from which the runner's paths may start, likeliest first."""

    def first_in_project(self, paths: Iterable[str]) -> str:
        for path in paths:
            for folder in (*self.folders, self.root):
                file = Path(os.path.normpath(folder / path))
                if file.is_relative_to(self.root) and os.path.isfile(file):  # noqa: PTH113  (never raises)
                    return str(file.relative_to(self.root))
        return ""

    def shortened(self, message: str) -> str:
        lines = plain(message).replace(f"{self.root}/", "").split("\n")
        return clip("\n".join([line.rstrip() for line in lines if line.strip()][:_MOST_LINES]), _MOST_BYTES)


FailureReader = Callable[[str, FailureSite], Failure | None]
"""Takes an error as the runner prints it, with its stack. None if it is not of this language."""


def first_capture(patterns: Iterable[str], message: str) -> str:
    return next((found[1] for pattern in patterns if (found := re.search(pattern, message))), "")
