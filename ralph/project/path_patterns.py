"""The patterns for paths that people write in the PRD and the settings."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

# As an escape, a backslash before a letter would mean nothing.
_WINDOWS_SEPARATOR = re.compile(r"\\(?=[\w.])")


def matcher(patterns: list[str]) -> Callable[[str], bool]:
    """Patterns as in .gitignore. A path also matches itself, whatever characters it has."""
    exact = {pattern.removeprefix("./") for pattern in patterns}
    lines = [_as_line(pattern) for pattern in patterns if fault_as_in_gitignore(pattern) is None]
    matches = _compiled(lines)
    return lambda path: path in exact or matches(path)


def fault_as_in_gitignore(pattern: str) -> str | None:
    """What is wrong with the pattern, and the fix."""
    try:
        _compiled([_as_line(pattern)])
    except (ValueError, re.error):
        if "\\" in pattern:
            return _use_slashes(pattern)
        return f'"{pattern}" is not a valid pattern. Write it as in .gitignore, such as "tests/" or "*.snap"'
    return None


def fault_as_a_glob(pattern: str) -> str | None:
    """The same for a pattern by which files are looked for below the repository's root."""
    parts = PurePosixPath(pattern.strip("/")).parts
    if not parts or ".." in parts or "\0" in pattern:
        return f'"{pattern}" names nothing inside the repository. Name a file or folder in it, such as ".env"'
    if "\\" in pattern:
        return _use_slashes(pattern)
    if any("**" in part and part != "**" for part in parts):
        return f'"{pattern}" is not a valid pattern. ** stands alone between slashes, as in "**/.env"'
    return None


def _compiled(lines: list[str]) -> Callable[[str], bool]:
    if not lines:
        return lambda _: False
    from pathspec import GitIgnoreSpec  # slow to load, and most projects have no pattern

    return GitIgnoreSpec.from_lines(lines).match_file


def _use_slashes(pattern: str) -> str:
    with_slashes = pattern.replace("\\", "/")
    return f'"{pattern}" is not a valid pattern. Write folders with slashes: "{with_slashes}"'


def _as_line(pattern: str) -> str:
    if _WINDOWS_SEPARATOR.search(pattern) and "/" not in pattern:
        pattern = pattern.replace("\\", "/")
    return pattern.removeprefix("./")
