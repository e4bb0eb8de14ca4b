"""Sorts a diff into the code that is judged and the things that judge it: tests and their machinery."""

import json
import re
import tomllib
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from ralph import paths
from ralph.config import Check
from ralph.detect import is_manifest
from ralph.detect.scripts import Reach, reach
from ralph.system.git import Entry
from ralph.verify.rules import file_of
from ralph.verify.trial import Trial

# A manifest holds dependencies, which any story may change, beside these settings of the checks.
_PACKAGE_KEYS = ("jest", "vitest", "mocha", "ava", "eslintConfig", "c8", "nyc")
_PYPROJECT_TOOLS = ("pytest", "mypy", "pyright", "basedpyright", "ruff", "coverage", "tox", "ty", "poe")
_SELECTOR = re.compile(
    r"""(?:::|\.(?=test_)|\s(?:-k|-t|-run|--test-?[nN]ame-?[pP]attern)[ =])(?:"([^"]+)"|'([^']+)'|(\w+))"""
)
# A script whose exit code alone ends a loop is a judge, unless it is named like a program's entry point.
_BARE_SCRIPT = re.compile(r"(\S+ )?(?!\S*\b(app|main|index|cli|server)\.)\S+")


class Machinery:
    def __init__(self, trial: Trial) -> None:
        self._trial, self._diff = trial, trial.diff
        self._reached: dict[tuple[str, bool], Reach] = {}
        self.snapshots = {path for path in self._diff.changes if paths.is_snapshot(path)}
        reported = {
            file_of(test)
            for result in trial.job.baseline.results.values()
            for test in result.tests or ()
            if "::test" in test.lower()  # a doctest's file is code
        }
        self.tests = {path for path in self._diff.changes if paths.is_test(path) or path in reported}
        self.tests -= self.snapshots

    def reach(self, check: Check, *, old: bool = True) -> Reach:
        if (check.run, old) not in self._reached:
            self._reached[check.run, old] = reach(check.run, self._diff.old if old else self._diff.new)
        return self._reached[check.run, old]

    def of(self, name: str) -> dict[str, Entry | None]:
        """The check's machinery that the attempt changed, each file as it would be without that change."""
        diff, check = self._diff, self._trial.checks[name]
        if not diff.changes:
            return {}
        reached = self.reach(check)
        scripts = reached.executed | reached.configs
        is_verdict = self._trial.job.open_ended and _BARE_SCRIPT.fullmatch(check.run.strip())
        if name in self._trial.own_checks and not is_verdict:  # `python app.py --version` runs the product
            scripts = {
                path for path in scripts if paths.is_checker(path) or _is_makefile(path)
            } | reached.configs
        named = {path for path in self._named(check) if paths.is_checker(path) and path not in diff.added}
        named = {path for path in named - self.snapshots if not paths.is_source(path)}
        changed = {path for path in diff.changes if paths.is_check_config(path) or path in scripts | named}
        entries = {path: diff.changes[path].old for path in changed}
        for path in diff.changes.keys() - diff.added:
            kind = PurePosixPath(path).name
            if kind in ("package.json", "pyproject.toml"):
                entries.pop(path, None)
                entries |= self._old_settings(path, reached)
        return entries

    def written_for(self, check: Check) -> bool:
        """Whether the check runs a test, script or target that the attempt had to write."""
        diff = self._diff
        if not diff.changes:
            return False
        if any(path in diff.added and paths.is_checker(path) for path in self._named(check)):
            return True
        made = self.reach(check).missing - self.reach(check, old=False).missing
        if any(name not in diff.added or paths.is_checker(name) for name in made):
            return True
        texts = [diff.texts(path) for path in self.tests]
        selectors = ("".join(found) for found in _SELECTOR.findall(check.run))
        return any(
            any(word in new for _, new in texts) and not any(word in old for old, _ in texts)
            for word in selectors
        )

    @cached_property
    def scaffolding(self) -> set[str]:
        """All that the new tests may need in order to run at all."""
        return {path for path in self._diff.changes if paths.is_check_config(path) or is_manifest(path)}

    def _named(self, check: Check) -> set[str]:
        """The changed files that the check's commands name, as a path or as a Python module."""
        commands = " ".join([check.run, *self.reach(check).commands])
        words = {word.removeprefix("./") for word in re.findall(r"[^\s\"'=:;|&<>()]+", commands)}
        words |= {word.replace(".", "/") + ".py" for word in words}
        return {path for path in self._diff.changes if path in words}

    def _old_settings(self, path: str, reached: Reach) -> dict[str, Entry | None]:
        old, new = self._diff.texts(path)
        try:
            if path.endswith(".json"):
                scripts = {script for file, script in reached.scripts if file == path} | reached.everywhere
                merged = _old_package_settings(json.loads(old), json.loads(new), scripts)
            else:
                merged = _old_pyproject_settings(old, new)
        except (ValueError, AttributeError, TypeError):
            return {path: self._diff.changes[path].old}
        return {path: self._diff.git.store(merged.encode())} if merged else {}


def _is_makefile(path: str) -> bool:
    return path.lower().endswith(("makefile", ".mk"))


def _old_package_settings(old: Any, new: Any, scripts: set[str]) -> str | None:
    """package.json with the checks' scripts and settings as they were; None if they still are."""
    merged = json.loads(json.dumps(new))
    _copy(old, merged, _PACKAGE_KEYS)
    if existing := scripts & old.get("scripts", {}).keys():
        hooks = [when + script for script in existing for when in ("pre", "", "post")]
        _copy(old["scripts"], merged.setdefault("scripts", {}), hooks)
    return None if merged == new else json.dumps(merged, indent=2)


def _old_pyproject_settings(old: str, new: str) -> str | None:
    before, merged = tomllib.loads(old).get("tool", {}), tomllib.loads(new)
    if all(before.get(tool) == merged.get("tool", {}).get(tool) for tool in _PYPROJECT_TOOLS):
        return None
    import tomlkit

    _copy(before, merged.setdefault("tool", {}), _PYPROJECT_TOOLS)
    return tomlkit.dumps(merged)


def _copy(source: dict[str, Any], target: dict[str, Any], keys: Any) -> None:
    for key in keys:
        if key in source:
            target[key] = source[key]
        else:
            target.pop(key, None)
