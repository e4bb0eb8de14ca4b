"""Makes checks of a Makefile's targets."""

import re
import shlex
from dataclasses import replace

from ralph.project.languages.make.makefile import MAKEFILES, Makefile
from ralph.project.languages.support.detecting import SCRIPT_NAMES, Folder, Part

_TARGETS = {**SCRIPT_NAMES, "test": (*SCRIPT_NAMES["test"], "check")}


def targets(folder: Folder) -> list[str]:
    text = next(filter(None, map(folder.text, MAKEFILES)), "")
    return [shlex.join(["make", name]) for name in Makefile(text, include=folder.text).tasks]


def with_targets(root: Folder, parts: list[Part]) -> list[Part]:
    """A target knows best how to run a tool, so it takes the place of a language's guess at the same."""
    if not any(root.text(name) for name in MAKEFILES):
        return parts
    parts = [replace(part, checks=dict(part.checks)) for part in parts]
    activate = "".join(part.activate for part in parts)
    own_checks = {}
    for kind in _TARGETS:
        found = _target_for(kind, root)
        if found is None:
            continue
        command, recipe = found
        covered = [part for part in parts if kind in part.checks and re.search(part.tools, recipe)]
        for part in covered:
            del part.checks[kind]
        if covered:
            covered[0].checks[kind] = activate + command
        else:
            own_checks[kind] = activate + command
    return _with_own_checks(parts, own_checks)


def _target_for(kind: str, root: Folder) -> tuple[str, str] | None:
    """The command of the first target that makes this kind of check, and the lines that it runs."""
    for target in _TARGETS[kind]:
        command = f"make {target}"
        trace = root.trace(command)
        if command not in trace.missing and root.is_fit(trace):
            return command, "\n".join(trace.commands[1:])
    return None


def _with_own_checks(parts: list[Part], checks: dict[str, str]) -> list[Part]:
    """Targets that replace nothing join the only part if their names are free, and else are a part."""
    if not checks:
        return parts
    if len(parts) == 1 and checks.keys().isdisjoint(parts[0].checks):
        return [replace(parts[0], checks=parts[0].checks | checks)]
    return [*parts, Part(name="make", tools="", checks=checks)]
