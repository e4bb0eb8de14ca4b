"""Works out a project's checks, set-up and dev server from its files, without starting a program."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ralph.model.config import Check
from ralph.project.file_kinds import is_never_committed
from ralph.project.languages import node, python
from ralph.project.languages.make import MAKEFILES
from ralph.project.languages.part import SCRIPT_NAMES, Part, is_fit, reader, text_of
from ralph.project.languages.shell import reach

__all__ = ["Detected", "affects_detection", "detect", "is_manifest"]

_FOLDERS = ("backend", "server", "api", "app", "frontend", "client", "web", "ui")
_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|[^/]*requirements[^/]*\.(txt|in)|requirements/[^/]+\.(txt|in)"
    r"|(uv|poetry|pdm|yarn|bun|Cargo|composer)\.lock|(Pip|Gem)file(\.lock)?|package(-lock)?\.json|bun\.lockb"
    r"|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|go\.(mod|sum|work)|Cargo\.toml|composer\.json)$"
)
_SETTINGS = re.compile(
    r"(^|/)((GNUm|[Mm])akefile|[^/]+\.mk|tsconfig\.json|pyvenv\.cfg|pyrightconfig\.json|\.?mypy\.ini"
    r"|\.?pytest\.(ini|toml)|tox\.ini|\.?ruff\.toml|\.?clippy\.toml|conftest\.py|manage\.py)$"
)


@dataclass(frozen=True)
class Detected:
    checks: dict[str, Check]
    """In running order."""
    setup: str | None = None
    dev_server: str | None = None
    primary: str | None = None
    """The part of the project whose checks have the plain names."""


def detect(root: Path, primary: str | None = None) -> Detected:
    """Pass the last result's `primary`, and a language that joins the project takes no check's name."""
    parts = sorted(_with_make(root, list(_parts(root))), key=lambda part: part.name != primary)
    checks = {
        kind if part is parts[0] else f"{part.name}-{kind}": Check(run=part.checks[kind])
        for kind in SCRIPT_NAMES
        for part in parts
        if kind in part.checks
    }
    setups = [
        f"({part.setup})" if part.setup.startswith("cd ") else part.setup for part in parts if part.setup
    ]
    # Where there are two servers, the one for the browser is Node's, and the other is its API.
    servers = [part.dev_server for part in sorted(parts, key=lambda part: part.tools != node.TOOLS)]
    return Detected(
        checks=checks,
        setup=" && ".join(setups) or None,
        dev_server=next(filter(None, servers), None),
        primary=parts[0].name if parts else None,
    )


def is_manifest(path: str) -> bool:
    """A manifest or lockfile of the project's own, at any depth."""
    return bool(_MANIFEST.search(path)) and not is_never_committed(path)


def affects_detection(path: str) -> bool:
    """Whether adding or changing this path could change what `detect` says."""
    return is_manifest(path) or bool(_SETTINGS.search(path)) or python.is_telling(path)


def _parts(root: Path) -> Iterator[Part]:
    """Each ecosystem at the root; failing that, in the folders where halves of an app usually live."""
    at_root = {find: find(root) for find in (python.find, node.find, _go, _rust)}
    yield from filter(None, at_root.values())
    for folder in _FOLDERS:
        if not (root / folder).is_dir():
            continue
        for find, above in at_root.items():
            if not (above and above.checks) and (part := find(root / folder)):
                yield part.within(folder)
                break


def _go(folder: Path) -> Part | None:
    if not text_of(folder / "go.mod"):
        return None
    return Part("go", r"\bgo\b", {"typecheck": "go vet ./...", "test": "go test -v ./..."})


def _rust(folder: Path) -> Part | None:
    if not (manifest := text_of(folder / "Cargo.toml")):
        return None
    scope = " --workspace" if "[workspace]" in manifest else ""
    checks = {"typecheck": f"cargo check{scope}", "test": f"cargo test{scope} --no-fail-fast"}
    if "lints.clippy" in manifest or any(text_of(folder / name) for name in ("clippy.toml", ".clippy.toml")):
        checks["lint"] = f"cargo clippy{scope}"
    return Part("rust", r"\bcargo\b", checks)


def _with_make(root: Path, parts: list[Part]) -> list[Part]:
    """A Make target knows best how to run a tool, so it takes the place of our guess at the same."""
    if not any(text_of(root / name) for name in MAKEFILES):
        return parts
    prefix = "".join(part.activate for part in parts)
    read = reader(root)
    own: dict[str, str] = {}
    for kind, targets in SCRIPT_NAMES.items():
        for target in (*targets, "check") if kind == "test" else targets:
            found = reach(f"make {target}", read)
            if f"make {target}" in found.missing or not is_fit(found.commands):
                continue
            lines = "\n".join(found.commands[1:])
            covered = [part for part in parts if kind in part.checks and re.search(part.tools, lines)]
            for part in covered:
                del part.checks[kind]
            (covered[0].checks if covered else own)[kind] = f"{prefix}make {target}"
            break
    if len(parts) == 1 and not own.keys() & parts[0].checks.keys():
        return [replace(parts[0], checks=parts[0].checks | own)]
    return [*parts, Part("make", "", own)] if own else parts
