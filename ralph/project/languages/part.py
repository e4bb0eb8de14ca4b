"""What is found for one ecosystem in one folder, and the helpers for finding it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ralph.model.text import decode

SCRIPT_NAMES = {
    "typecheck": ("typecheck", "type-check", "check-types", "check:types", "test:types", "tsc", "mypy"),
    "lint": ("lint", "lint:check", "lint:ci"),
    "test": ("test", "test:ci", "test:run", "test:unit", "tests"),
}
"""The kinds of check in running order, each with the usual names of its package script or Make target."""

_UNFIT = re.compile(
    r"\s--(watch(All)?|ui|fix|write|apply|updateSnapshot)(=true)?(?!\S)|no tests? specified"
    r"|\b(tsc|vitest|ava|mocha)\b.*\s-w\b|\b(vitest|cargo) (watch|dev)\b|\b(nodemon|ptw|watchexec|entr)\b"
    r"|\bcypress open\b|\b(ng test|karma start)\b(?!.*(watch=false|no-watch|single-run))"
    r"|\b(black|isort|ruff format) (?!.*--(check|diff))|\bgofmt .*-w\b"
)


@dataclass(frozen=True)
class Part:
    name: str
    tools: str
    """A pattern for the command lines that belong to this ecosystem."""
    checks: dict[str, str]
    setup: str | None = None
    dev_server: str | None = None
    activate: str = ""
    """Put before a command, it makes the project's own tools the ones that are found."""

    def within(self, folder: str) -> "Part":
        """The same, for a shell that starts one folder up."""
        go = f"cd {folder} && "
        checks = {kind: go + command for kind, command in self.checks.items()}
        setup, server = (command and go + command for command in (self.setup, self.dev_server))
        return Part(folder, self.tools, checks, setup, server)


def is_fit(commands: list[str]) -> bool:
    """Whether these make a check: they end by themselves, rewrite no code, and are no placeholder."""
    return not any(_UNFIT.search(command[:2000]) for command in commands)


def reader(folder: Path) -> Callable[[str], bytes | None]:
    def read(name: str) -> bytes | None:
        try:
            return (folder / name).read_bytes() if (folder / name).is_file() else None
        except (OSError, ValueError):
            return None

    return read


def text_of(path: Path) -> str:
    """Empty if the file is missing or cannot be read."""
    return decode(reader(path.parent)(path.name) or b"", "replace")


def parsed(parse: Callable[[str], Any], text: str) -> dict[str, Any]:
    """A manifest's content. A broken one has none."""
    try:
        return table(parse(text))
    except (ValueError, RecursionError):
        return {}


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The table under these keys, or an empty one, whatever shape the document has."""
    for key in keys:
        value = table(value).get(key)
    return value if isinstance(value, dict) else {}


def strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
