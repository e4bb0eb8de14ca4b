"""Puts back the checks' settings in pyproject.toml, and keeps the rest of an edit."""

import tomllib
from typing import Any

from ralph.project.languages.support.settings import SettingsEdit, copy_keys, shadows_a_folder

_CHECKING_TOOLS = ("pytest", "mypy", "pyright", "basedpyright", "ruff", "coverage", "tox", "ty", "poe")
# These say where code is and what it may use. They excuse nothing.
_HARMLESS_PYTEST_OPTIONS = ("pythonpath", "markers", "asyncio_mode", "DJANGO_SETTINGS_MODULE")
_UNTYPED_IMPORT_KEYS = {"module", "ignore_missing_imports", "follow_untyped_imports"}


def restore_pyproject(edit: SettingsEdit) -> str:
    """The tables of the checking tools go back, but for their harmless changes."""
    allowed = tomllib.loads(edit.old).get("tool", {})
    pyproject = tomllib.loads(edit.new)
    tools = pyproject.setdefault("tool", {})
    _allow_harmless_pytest_options(allowed, tools)
    _allow_untyped_dependencies(allowed, pyproject)
    if all(allowed.get(tool) == tools.get(tool) for tool in _CHECKING_TOOLS):
        return edit.new
    copy_keys(allowed, tools, _CHECKING_TOOLS)
    import tomlkit  # slow to load, and seldom needed

    return tomlkit.dumps(pyproject)


def _allow_harmless_pytest_options(allowed: dict[str, Any], tools: dict[str, Any]) -> None:
    old_options = allowed.get("pytest", {}).get("ini_options", {})
    new_options = tools.get("pytest", {}).get("ini_options", {})
    harmless = {key: value for key, value in new_options.items() if key in _HARMLESS_PYTEST_OPTIONS}
    if shadows_a_folder(old_options.get("pythonpath", []), harmless.get("pythonpath", [])):
        del harmless["pythonpath"]
    if harmless:
        allowed.setdefault("pytest", {}).setdefault("ini_options", {}).update(harmless)


def _allow_untyped_dependencies(allowed: dict[str, Any], pyproject: dict[str, Any]) -> None:
    """Allow those of mypy's overrides that only let a declared dependency be imported without types."""
    known = allowed.get("mypy", {}).get("overrides", [])
    dependencies = _dependencies_as_text(pyproject)
    added = []
    for override in pyproject["tool"].get("mypy", {}).get("overrides", []):
        if _only_admits_untyped(override, dependencies) and override not in known:
            added.append(override)
    if added:
        allowed.setdefault("mypy", {})["overrides"] = known + added


def _only_admits_untyped(override: dict[str, Any], dependencies: str) -> bool:
    modules = override.get("module", [])
    if isinstance(modules, str):
        modules = [modules]
    packages = [module.partition(".")[0].lower() for module in modules]
    are_declared = all(package and package in dependencies for package in packages)
    return are_declared and override.keys() <= _UNTYPED_IMPORT_KEYS


def _dependencies_as_text(pyproject: dict[str, Any]) -> str:
    """Text to search, since a module's name is often only part of its package's, as yaml is of PyYAML."""
    project = pyproject.get("project", {})
    declarations = [
        project.get("dependencies"),
        project.get("optional-dependencies"),
        pyproject.get("dependency-groups"),
        pyproject["tool"].get("poetry", {}).get("dependencies"),
    ]
    return str([declared for declared in declarations if declared]).lower().replace("-", "_")
