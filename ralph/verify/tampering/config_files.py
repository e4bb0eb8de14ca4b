"""Files that hold both what any story may change and what judges it. Each can be put back in part."""

import json
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from ralph.project.jsonc import as_plain_json

_PACKAGE_KEYS = ("jest", "vitest", "mocha", "ava", "eslintConfig", "c8", "nyc")
_PYPROJECT_TOOLS = ("pytest", "mypy", "pyright", "basedpyright", "ruff", "coverage", "tox", "ty", "poe")
# These say where code is and what it may use. They excuse nothing.
_PYTEST_PLUMBING = ("pythonpath", "markers", "asyncio_mode", "DJANGO_SETTINGS_MODULE")
_TSCONFIG_PLUMBING = (
    *("target", "lib", "jsx", "jsxImportSource", "module", "moduleResolution", "paths", "baseUrl", "types"),
    *("esModuleInterop", "resolveJsonModule", "allowImportingTsExtensions", "outDir", "declaration"),
)
_UNTYPED = {"module", "ignore_missing_imports", "follow_untyped_imports"}
_RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ *\{", re.M)


def with_old_settings(path: str, old: str, new: str, scripts: Collection[str]) -> str:
    """The new file with its settings of the checks as they were: `new` itself, if they still are.

    `scripts` are the package scripts that the check runs. A file of any other kind is all settings.
    """
    name = PurePosixPath(path).name
    try:
        if name == "package.json":
            return _package(old, new, scripts)
        if name == "pyproject.toml":
            return _pyproject(old, new)
        if re.fullmatch(r"tsconfig.*\.json", name):
            return _tsconfig(old, new)
    except (ValueError, AttributeError, TypeError):
        return old
    return new if name.startswith("vite.config.") and _test_block(old) == _test_block(new) else old


def rust_parts(text: str) -> tuple[str, str]:
    """The code, and the module of tests that by convention ends the file."""
    start = found.start() if (found := _RUST_TESTS.search(text)) else len(text)
    return text[:start], text[start:]


def _package(old: str, new: str, scripts: Collection[str]) -> str:
    before, merged = json.loads(old), json.loads(new)
    _copy(before, merged, _PACKAGE_KEYS)
    if existing := before.get("scripts", {}).keys() & scripts:
        with_hooks = [when + script for script in existing for when in ("pre", "", "post")]
        _copy(before["scripts"], merged.setdefault("scripts", {}), with_hooks)
    return new if merged == json.loads(new) else json.dumps(merged, indent=2)


def _pyproject(old: str, new: str) -> str:
    def pytest_options(tools: Any) -> Any:
        return tools.get("pytest", {}).get("ini_options", {})

    before, merged = tomllib.loads(old).get("tool", {}), tomllib.loads(new)
    tools = merged.setdefault("tool", {})
    plumbing = {key: value for key, value in pytest_options(tools).items() if key in _PYTEST_PLUMBING}
    if _shadows(pytest_options(before).get("pythonpath", []), plumbing.get("pythonpath", [])):
        del plumbing["pythonpath"]
    if plumbing:
        before.setdefault("pytest", {}).setdefault("ini_options", {}).update(plumbing)
    known = before.get("mypy", {}).get("overrides", [])
    if untyped := [override for override in _for_untyped_dependencies(merged) if override not in known]:
        before.setdefault("mypy", {})["overrides"] = known + untyped
    if all(before.get(tool) == tools.get(tool) for tool in _PYPROJECT_TOOLS):
        return new
    import tomlkit

    _copy(before, tools, _PYPROJECT_TOOLS)
    return tomlkit.dumps(merged)


def _for_untyped_dependencies(pyproject: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """mypy's overrides that only let a declared dependency be imported without types."""
    project, tools = pyproject.get("project", {}), pyproject["tool"]
    lists = [project.get("dependencies"), project.get("optional-dependencies")]
    lists += [pyproject.get("dependency-groups"), tools.get("poetry", {}).get("dependencies")]
    declared = str(list(filter(None, lists))).lower().replace("-", "_")
    for override in tools.get("mypy", {}).get("overrides", []):
        modules = override.get("module", [])
        packages = [name.partition(".")[0] for name in ([modules] if isinstance(modules, str) else modules)]
        if override.keys() <= _UNTYPED and all(name and name.lower() in declared for name in packages):
            yield override


def _shadows(old: Sequence[str], new: Sequence[str]) -> bool:
    """Whether a search path has a new folder ahead of one that it had."""
    kept = [index for index, folder in enumerate(new) if folder in old]
    return any(folder not in old for folder in new[: max(kept, default=0)])


def _tsconfig(old: str, new: str) -> str:
    merged, now = (json.loads(as_plain_json(text)) for text in (old, new))
    options, before = now.setdefault("compilerOptions", {}), merged.setdefault("compilerOptions", {})
    aliases = before.get("paths", {}).items()
    is_shadowed = any(
        _shadows(folders, options.get("paths", {}).get(alias, [])) for alias, folders in aliases
    )
    _copy(options, before, set(_TSCONFIG_PLUMBING) - ({"paths"} if is_shadowed else set()))
    return new if merged == now else json.dumps(merged, indent=2)


def _test_block(config: str) -> str:
    """Vitest's part of a Vite configuration; all from there on, if its end cannot be told."""
    if not (found := re.search(r"\btest\b[\"']?\s*[:,}]", config)):
        return ""
    rest, depth = config[found.start() :], 0
    for brace in re.finditer("[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return rest[: brace.end()]
    return rest


def _copy(source: dict[str, Any], target: dict[str, Any], keys: Iterable[str]) -> None:
    for key in keys:
        if key in source:
            target[key] = source[key]
        else:
            target.pop(key, None)
