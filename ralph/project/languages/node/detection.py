"""Works out the checks and the set-up of a Node project."""

import os
import re
import shlex
import shutil

from ralph.project.languages.node.dev_server import dev_server
from ralph.project.languages.node.package import Package
from ralph.project.languages.node.playwright.detection import runs_specs, specs_check
from ralph.project.languages.node.workspaces import workspace_folders, workspace_patterns
from ralph.project.languages.support.detecting import CHECK_KINDS, SCRIPT_NAMES, Folder, Part

FAILED_IN = "Failed in workspace "
_TOOLS = r"\b(npm|npx|pnpm|yarn|bunx?|node|tsc|vitest|jest|eslint)\b"
_INSTALL = {
    "npm": "npm install --no-audit --no-fund",
    "pnpm": "pnpm install --no-frozen-lockfile",
    "yarn": "yarn install",
    "bun": "bun install",
}
_RUN_IN_WORKSPACES = {
    "npm": "npm run {} --workspaces --if-present",
    "pnpm": "pnpm -r --no-bail run {}",
    "bun": "bun run --filter '*' {}",
}
_LIFECYCLE = ("install", "prepare", "pack", "publish", "prepublishOnly", "version")
_TYPECHECKER = re.compile(r"\b(tsc|svelte-check|astro check)\b")
_VITEST_WITHOUT_RUN = re.compile(r"vitest(?!.*\brun\b)( [^;&|]*)?")
# A script that starts one tool, and has no shell syntax.
_ONE_TOOL = re.compile(r"(vitest|jest|mocha|ava|tsc|eslint|node)( [^;&|<>`$\n]*)?")
_UNFIT_ARGUMENT = re.compile(
    r"""
      [ ] (--(watch|watchAll|ui|fix)(=true)? | -w) (?!\S)
    | (?<=^vitest) [ ] (watch|dev|run) (?!\S)
    """,
    re.VERBOSE,
)
_HAS_REFERENCES = re.compile(r'"references"\s*:\s*\[\s*\{')


def detect(folder: Folder) -> Part | None:
    if not folder.text("package.json"):
        return None
    root = Package(folder, folder)
    members = _members(root)
    checks = {}
    for kind in CHECK_KINDS:
        if command := _project_check(kind, root, members):
            checks[kind] = command
    if "e2e" in checks and runs_specs(root, checks.get("test", "")):
        del checks["e2e"]
    return Part(
        name="node",
        tools=_TOOLS,
        checks=checks,
        setup=_setup(root, members),
        dev_server=dev_server([root, *members]),
        is_front_end=True,
    )


def scripts(folder: Folder) -> list[str]:
    """Less those that the package manager runs by itself, such as `prepare` and `pretest`."""
    root = Package(folder, folder)
    commands = []
    for package in (root, *_members(root)):
        hooks = {when + name for when in ("pre", "post") for name in (*package.scripts, *_LIFECYCLE)}
        names = [name for name in package.scripts if name not in hooks and name not in _LIFECYCLE]
        commands += [package.from_root(package.run(shlex.quote(name))) for name in names]
    return commands


def _members(root: Package) -> list[Package]:
    folder = root.folder
    patterns = workspace_patterns(root.manifest, folder.text("pnpm-workspace.yaml"))
    return [Package(folder, folder.at(path)) for path in workspace_folders(folder.path, patterns)]


def _setup(root: Package, members: list[Package]) -> str | None:
    if not members and not root.dependencies:
        return None
    install = _INSTALL[root.manager]
    if root.manager == "npm" and not os.path.lexists(root.folder.path / "package-lock.json"):
        return f"{install} --no-package-lock"
    return install


def _project_check(kind: str, root: Package, members: list[Package]) -> str | None:
    """The root's script for this kind of check, or else the checks of all workspaces that have one."""
    if command := _script_check(kind, root):
        return command
    commands = {}
    for member in members:
        if command := _package_check(kind, member):
            commands[member] = command
    if not commands:
        return _package_check(kind, root)
    plain_scripts = {member: root.run(kind) for member in members if kind in member.scripts}
    if commands == plain_scripts and root.manager in _RUN_IN_WORKSPACES:
        return _RUN_IN_WORKSPACES[root.manager].format(kind)
    return _one_after_another(commands)


def _one_after_another(commands: dict[Package, str]) -> str:
    """All of them run, even if one fails."""
    if len(commands) == 1:
        [(member, command)] = commands.items()
        return f"({member.from_root(command)})"
    lines = []
    for member, command in commands.items():
        notice = shlex.quote(f"{FAILED_IN}{member.folder.path.relative_to(member.root.path)}")
        lines.append(f"({member.from_root(command)}) || {{ echo {notice}; failed=1; }}")
    return "; ".join(["failed=0", *lines, "[ $failed = 0 ]"])


def _package_check(kind: str, package: Package) -> str | None:
    command = _script_check(kind, package)
    if not command and kind == "typecheck":
        return _tsc(package)
    return command


def _script_check(kind: str, package: Package) -> str | None:
    """The first script that is fit to be this check, or else the first that can be made fit."""
    if kind == "e2e":
        return specs_check(package)
    names = [name for name in SCRIPT_NAMES[kind] if name in package.scripts]
    if kind == "typecheck" and _TYPECHECKER.search(package.scripts.get("check", "")):
        names.append("check")
    for name in names:
        if not package.folder.is_fit(package.folder.trace(f"npm run {name}")):
            continue
        # A bare `vitest` watches in a terminal, where agents and people will also try the command.
        if _VITEST_WITHOUT_RUN.fullmatch(package.scripts[name]):
            return package.run(name, "--run")
        return package.run(name)
    for name in names:
        if _ONE_TOOL.fullmatch(package.scripts[name]):
            return _made_fit(package.scripts[name], package)
    return None


def _made_fit(script: str, package: Package) -> str:
    """The script's own command, without the arguments that make it watch or rewrite."""
    tool, _, arguments = _UNFIT_ARGUMENT.sub("", script).partition(" ")
    if tool == "vitest":
        arguments = f"run {arguments}"
    return f"{package.program(tool)} {arguments}".strip()


def _tsc(package: Package) -> str | None:
    config = package.folder.text("tsconfig.json")
    if not config:
        return None
    # A tsconfig.json that only refers to others checks nothing, except in build mode.
    mode = "-b" if _HAS_REFERENCES.search(config) else "--noEmit"
    if "typescript" in package.dependencies or os.path.lexists(package.root.path / "node_modules/.bin/tsc"):
        return f"{package.program('tsc')} {mode}"
    if shutil.which("tsc"):
        return f"tsc {mode}"
    return None
