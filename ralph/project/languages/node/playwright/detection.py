"""Finds the command that runs a package's Playwright specs."""

import re
import shlex

from ralph.project.languages.node.package import Package
from ralph.project.languages.node.playwright.probe import COMMAND

_CONFIGS = [f"playwright.config.{ending}" for ending in ("ts", "js", "mts", "mjs", "cts", "cjs")]
_SCRIPT_NAMES = ("test:e2e", "e2e", "e2e:test", "test:playwright", "playwright", "test:browser")
_UNFIT = re.compile(r"\bplaywright (install|show-report|test.* (--(debug|headed|ui|update-snap|list)|-u\b))")
_COMMENT = re.compile(r"^\s*(//|/?\*).*", re.M)


def runs_specs(package: Package, command: str) -> bool:
    return any(COMMAND.search(each) for each in package.folder.trace(command).commands)


def specs_check(package: Package) -> str | None:
    """A script with a usual name, else Playwright itself, else any script that starts it."""
    if not any("playwright" in name for name in package.dependencies):
        return None
    scripts = [name for name in package.scripts if _is_fit(package, name)]
    candidates = [package.run(name) for name in _SCRIPT_NAMES if name in scripts]
    config = _COMMENT.sub("", next(filter(None, map(package.folder.text, _CONFIGS)), ""))
    if _needs_a_running_app(config):
        return None
    if config:
        candidates.append(f"{package.program('playwright')} test")
    candidates += [package.run(shlex.quote(name)) for name in scripts]
    return next(iter(candidates), None)


def _is_fit(package: Package, script: str) -> bool:
    command = f"npm run {shlex.quote(script)}"
    trace = package.folder.trace(command)
    is_unfit = any(_UNFIT.search(each) for each in trace.commands) or not package.folder.is_fit(trace)
    return runs_specs(package, command) and not is_unfit


def _needs_a_running_app(config: str) -> bool:
    """Its specs would judge whatever answers at that address, and not this tree."""
    return "baseURL" in config and "webServer" not in config and "globalSetup" not in config
