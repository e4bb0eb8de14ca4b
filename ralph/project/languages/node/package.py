"""One package of a Node project, and how to run its scripts and programs."""

import json
import os
import shlex
from typing import Any

from ralph.project.languages.support.detecting import Folder
from ralph.project.languages.support.reading import parsed, table

MANAGERS = ("npm", "pnpm", "yarn", "bun")
_PACKAGE_BY_PROGRAM = {"tsc": "typescript"}
_MANAGER_BY_LOCKFILE = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    ".yarnrc.yml": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}


class Package:
    def __init__(self, root: Folder, folder: Folder) -> None:
        """`folder` is the root itself, or one of its workspaces."""
        self.root = root
        self.folder = folder
        self.manifest = parsed(json.loads, folder.text("package.json"))
        self.scripts = _scripts(self.manifest)
        root_manifest = parsed(json.loads, root.text("package.json"))
        self.dependencies = _dependencies(root_manifest) | _dependencies(self.manifest)
        self.manager = _manager(root, root_manifest)
        self._is_berry = self.manager == "yarn" and _is_berry(root, root_manifest)

    def from_root(self, command: str) -> str:
        """The command for a shell that starts at the root."""
        where = str(self.folder.path.relative_to(self.root.path))
        if where == ".":
            return command
        return f"cd {shlex.quote(where)} && {command}"

    def run(self, script: str, arguments: str = "") -> str:
        """The command that runs one of its scripts."""
        command = f"{self.manager} run {script}"
        if command == "npm run test":
            command = "npm test"
        if not arguments:
            return command
        if self.manager == "npm":
            return f"{command} -- {arguments}"
        return f"{command} {arguments}"

    def program(self, name: str) -> str:
        """The command for a program of an installed package. None of these ways downloads it."""
        if name == "node":
            return name
        if self.manager == "pnpm":
            return f"pnpm exec {name}"
        if self._is_berry and self.folder.path != self.root.path and not self._declares(name):
            return f"yarn run -T {name}"  # there a workspace sees only the programs that it declares itself
        if self.manager != "npm":
            return f"{self.manager} run {name}"
        if self.folder.path == self.root.path:
            return f"node_modules/.bin/{name}"
        return f"npm exec --no --offline -- {name}"

    def _declares(self, program: str) -> bool:
        return _PACKAGE_BY_PROGRAM.get(program, program) in _dependencies(self.manifest)


def _scripts(manifest: dict[str, Any]) -> dict[str, str]:
    scripts = table(manifest, "scripts")
    return {name: text.strip() for name, text in scripts.items() if text and isinstance(text, str)}


def _dependencies(manifest: dict[str, Any]) -> set[str]:
    names: set[str] = set()
    for kind in ("dependencies", "devDependencies", "optionalDependencies"):
        names.update(table(manifest, kind))
    return names


def _manager(root: Folder, manifest: dict[str, Any]) -> str:
    named = str(manifest.get("packageManager")).partition("@")[0]
    if named in MANAGERS:
        return named
    for lockfile, manager in _MANAGER_BY_LOCKFILE.items():
        if os.path.lexists(root.path / lockfile):
            return manager
    return "npm"


def _is_berry(root: Folder, manifest: dict[str, Any]) -> bool:
    """Whether its Yarn is version 2 or later."""
    named = str(manifest.get("packageManager"))
    if named.startswith("yarn@"):
        return not named.startswith("yarn@1.")
    return os.path.lexists(root.path / ".yarnrc.yml") or "\n__metadata:" in root.text("yarn.lock")
