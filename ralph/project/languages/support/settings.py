"""Helpers for recognizing the settings of a check, and for putting them back."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

SET_TO = r"""["']?\s*[:=]\s*"""
"""A regular expression for what stands between a setting's name and its value, in JSON, TOML or INI."""


@dataclass(frozen=True)
class SettingsEdit:
    """A file's text before and after an attempt."""

    old: str
    new: str
    scripts: Collection[str]
    """The names of the package scripts that the check runs."""


def copy_keys(source: dict[str, Any], target: dict[str, Any], keys: Iterable[str]) -> None:
    """Make `target` agree with `source` on these keys, also where `source` lacks one."""
    for key in keys:
        if key in source:
            target[key] = source[key]
        else:
            target.pop(key, None)


def shadows_a_folder(old: Sequence[str], new: Sequence[str]) -> bool:
    """Whether a search path has a new folder ahead of one that it had."""
    kept = [index for index, folder in enumerate(new) if folder in old]
    ahead = new[: max(kept, default=0)]
    return any(folder not in old for folder in ahead)
