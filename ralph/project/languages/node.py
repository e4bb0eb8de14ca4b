"""Node projects: with npm, pnpm, Yarn or Bun, as one package or as workspaces."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

from ralph.project.languages.part import SCRIPT_NAMES, Part, is_fit, parsed, reader, table, text_of
from ralph.project.languages.shell import reach, workspace_patterns

TOOLS = r"\b(npm|npx|pnpm|yarn|bunx?|node|tsc|vitest|jest|eslint)\b"
_LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_INSTALL = {
    "npm": "npm install --no-audit --no-fund",
    "pnpm": "pnpm install --no-frozen-lockfile",
    "yarn": "yarn install",
    "bun": "bun install",
}
_IN_WORKSPACES = {
    "npm": "npm run {} --workspaces --if-present",
    "pnpm": "pnpm -r --no-bail run {}",
    "bun": "bun run --filter '*' {}",
}
_SERVERS = {
    r"vite( dev| serve)?": "--host 127.0.0.1 --port {port} --strictPort",
    r"next( dev)?": "--hostname 127.0.0.1 --port {port}",
    r"(astro|nuxt|nuxi|react-router) dev|ng serve|webpack serve": "--host 127.0.0.1 --port {port}",
}
_NO_SERVER = re.compile(
    r"(tsc|tsup|rollup|esbuild|electron|expo|react-native|vitest|jest|echo|\S+ build)\b[^&]*"
)
_ONE_TOOL = re.compile(r"(vitest|jest|mocha|ava|tsc|eslint|node)( [^;&|<>`$\n]*)?")
_UNFIT_WORD = re.compile(r" (--(watch(All)?|ui|fix)(=true)?|-w)(?!\S)|(?<=^vitest) (watch|dev|run)(?!\S)")


def find(folder: Path) -> Part | None:
    if not text_of(folder / "package.json"):
        return None
    root = _Package(folder, folder)
    members = [_Package(folder, path) for path in root.workspaces()]
    checks = {kind: command for kind in SCRIPT_NAMES if (command := _check(kind, root, members))}
    servers = (package.from_root(command) for package in (root, *members) if (command := package.server()))
    setup = _INSTALL[root.manager] if members or root.dependencies else None
    if setup and root.manager == "npm" and not os.path.lexists(folder / "package-lock.json"):
        setup += " --no-package-lock"
    return Part("node", TOOLS, checks, setup, next(servers, None))


def _check(kind: str, root: "_Package", members: list["_Package"]) -> str | None:
    if command := root.script_check(kind):
        return command
    commands = {member: command for member in members if (command := member.check(kind))}
    if not commands:
        return root.check(kind)
    having = [member for member in members if kind in member.scripts]
    if root.manager in _IN_WORKSPACES and commands == dict.fromkeys(having, root.run(kind)):
        return _IN_WORKSPACES[root.manager].format(kind)
    return " && ".join(f"({member.from_root(command)})" for member, command in commands.items())


class _Package:
    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder
        self.manifest = parsed(json.loads, text_of(folder / "package.json"))
        scripts = table(self.manifest, "scripts")
        self.scripts = {
            name: text.strip() for name, text in scripts.items() if text and isinstance(text, str)
        }
        top = parsed(json.loads, text_of(root / "package.json"))
        kinds = ("dependencies", "devDependencies", "optionalDependencies")
        self.dependencies = {
            name for each in (top, self.manifest) for kind in kinds for name in table(each, kind)
        }
        named = str(top.get("packageManager")).partition("@")[0]
        locked = (manager for name, manager in _LOCKFILES.items() if os.path.lexists(root / name))
        self.manager = named if named in _INSTALL else next(locked, "npm")

    def workspaces(self) -> list[Path]:
        patterns = workspace_patterns(self.manifest, text_of(self.folder / "pnpm-workspace.yaml"))
        found: set[Path] = set()
        for pattern in patterns:
            # `**` would walk all of node_modules, so it stands for one level or two.
            for depth in {pattern.lstrip("!").replace("**", stars) for stars in ("*", "*/*")}:
                folders = {path.parent for path in self.folder.glob(f"{depth}/package.json")}
                found = found - folders if pattern.startswith("!") else found | folders
        return sorted(path for path in found if "node_modules" not in path.relative_to(self.folder).parts)

    def from_root(self, command: str) -> str:
        where = str(self.folder.relative_to(self.root))
        return command if where == "." else f"cd {shlex.quote(where)} && {command}"

    def run(self, script: str, arguments: str = "") -> str:
        command = "npm test" if (self.manager, script) == ("npm", "test") else f"{self.manager} run {script}"
        return f"{command}{' --' if self.manager == 'npm' else ''} {arguments}" if arguments else command

    def check(self, kind: str) -> str | None:
        return self.script_check(kind) or (self._tsc() if kind == "typecheck" else None)

    def script_check(self, kind: str) -> str | None:
        names = [name for name in SCRIPT_NAMES[kind] if name in self.scripts]
        if kind == "typecheck" and re.search(
            r"\b(tsc|svelte-check|astro check)\b", self.scripts.get("check", "")
        ):
            names.append("check")
        for name in names:
            if is_fit(reach(f"npm run {name}", reader(self.folder)).commands):
                # A bare `vitest` watches in a terminal, where agents and people will also try the command.
                watches = re.fullmatch(r"vitest(?!.*\brun\b)( [^;&|]*)?", self.scripts[name])
                return self.run(name, "--run" if watches else "")
        for name in names:
            if _ONE_TOOL.fullmatch(self.scripts[name]):
                tool, _, arguments = _UNFIT_WORD.sub("", self.scripts[name]).partition(" ")
                return f"{self._program(tool)}{' run' if tool == 'vitest' else ''} {arguments}".strip()
        return None

    def server(self) -> str | None:
        for name in ("dev", "start", "serve"):
            if not (script := self.scripts.get(name)):
                continue
            last = script.rpartition("&&")[2].strip()
            for program, options in _SERVERS.items():
                if re.fullmatch(rf"(?:cross-env |\w+=\S+ )*(?:{program})( -[^;&|]*)?", last):
                    return self.run(name, options)
            if not _NO_SERVER.fullmatch(last) and "bin" not in self.manifest:
                return f"PORT={{port}} HOST=127.0.0.1 BROWSER=none {self.run(name)}"
        if "vite" in self.dependencies and text_of(self.folder / "index.html"):
            return f"{self._program('vite')} --host 127.0.0.1 --port {{port}} --strictPort"
        return None

    def _tsc(self) -> str | None:
        if not (config := text_of(self.folder / "tsconfig.json")):
            return None
        local = "typescript" in self.dependencies or os.path.lexists(self.root / "node_modules/.bin/tsc")
        if not local and not shutil.which("tsc"):
            return None
        # A tsconfig.json that only refers to others checks nothing, except in build mode.
        mode = "-b" if re.search(r'"references"\s*:\s*\[\s*\{', config) else "--noEmit"
        return f"{self._program('tsc') if local else 'tsc'} {mode}"

    def _program(self, name: str) -> str:
        """A program of an installed package. None of these ways downloads it."""
        if name == "node":
            return name
        if self.manager == "npm":
            return (
                f"node_modules/.bin/{name}"
                if self.folder == self.root
                else f"npm exec --no --offline -- {name}"
            )
        return f"{self.manager} {'exec' if self.manager == 'pnpm' else 'run'} {name}"
