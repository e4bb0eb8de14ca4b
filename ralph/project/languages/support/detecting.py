"""The folder that a language is given to look at, and what it detects there."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ralph.project.languages.support.following import CommandTrace

CHECK_KINDS = ("typecheck", "lint", "test", "e2e")
"""In running order."""

SCRIPT_NAMES = {
    "typecheck": ("typecheck", "type-check", "check-types", "check:types", "test:types", "tsc", "mypy"),
    "lint": ("lint", "lint:check", "lint:ci"),
    "test": ("test", "test:ci", "test:run", "test:unit", "tests"),
}
"""For most kinds of check, the usual names of its package script or Make target, likeliest first."""


@dataclass(frozen=True)
class Part:
    """What one language has found in one folder."""

    name: str
    """In a project of several parts, it stands before the names of this one's checks, as in `go-test`."""
    tools: str
    """A regular expression for commands that start its tools. A Make target that has one replaces a check."""
    checks: dict[str, str]
    """A command for any of CHECK_KINDS."""
    setup: str | None = None
    dev_server: str | None = None
    """A command with `{port}` in it."""
    is_front_end: bool = False
    """Where two parts have a dev server, the browser visits the front end's. The other is its API."""
    activate: str = ""
    """Put before a command, it makes the project's own tools the ones that are found."""


class Folder(Protocol):
    """A folder of the project. Its judgements draw on all languages."""

    @property
    def path(self) -> Path:
        """Ask this whether a file exists, if that may be empty."""

    def text(self, name: str) -> str:
        """The text of a file in it. Empty if that is missing or cannot be read."""

    def at(self, path: Path) -> "Folder":
        """Another folder of the project."""

    def trace(self, command: str) -> CommandTrace:
        """What the command would do if it were run here."""

    def is_fit(self, trace: CommandTrace) -> bool:
        """Whether that makes a check: it ends by itself, rewrites no code, and is no placeholder."""

    def is_built(self, path: str) -> bool:
        """Whether such a path is usually installed or built."""

    def is_never_committed(self, path: str) -> bool:
        """Whether such a path is a dependency or a cache."""
