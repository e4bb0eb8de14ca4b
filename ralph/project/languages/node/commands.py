"""Knows Node's programs, and follows the package managers and task runners into package scripts."""

import fnmatch
import json
import re
import shlex
from dataclasses import dataclass
from typing import Any

from ralph.project.languages.base import Commands, Interpreter
from ralph.project.languages.node.package import MANAGERS
from ralph.project.languages.node.workspaces import workspace_folders, workspace_patterns
from ralph.project.languages.support.following import (
    FOLDER_OPTIONS,
    Invocation,
    Tracer,
    is_inside,
    join,
    working_folder,
)
from ralph.project.languages.support.reading import parsed, table
from ralph.project.languages.support.shell_words import pick_options
from ralph.project.languages.support.steps import Order

_ONE_WORKSPACE_OPTIONS = {"-w", "--workspace", "-F", "--filter"}
_ALL_WORKSPACES_OPTIONS = {"-ws", "--workspaces", "-r", "--recursive"}
_FOREACH_OPTIONS_WITH_VALUE = {"--include", "--exclude", "--from", "-j", "--jobs"}
_RUN = {"run", "run-script"}
_STARS = re.compile(r"\*+")


@dataclass(frozen=True)
class _ScriptCall:
    """What a command such as `npm --prefix web run test -- -t adds` asks for."""

    name: str
    """Of a script. Some managers also take the name of a file or of an installed program."""
    arguments: list[str]
    cwd: str
    says_run: bool
    is_optional: bool
    workspaces: list[str]
    in_all_workspaces: bool


def _follow_package_manager(tracer: Tracer, call: Invocation) -> None:
    manager, script = call.program, _parse_script_call(call)
    if script is None:
        return
    cwd = _nearest_package(tracer, script.cwd)
    if script.workspaces or script.in_all_workspaces:
        goes_on = manager == "npm" or "--no-bail" in call.arguments
        with tracer.group("all" if goes_on else "any order", manager):
            _follow_in_workspaces(tracer, script.name, script.workspaces, cwd)
        return
    if _follow_package_script(tracer, script.name, script.arguments, cwd):
        return
    must_be_a_script = script.name == "test" or (script.says_run and manager in ("npm", "pnpm"))
    if manager == "bun" and "." in script.name:
        tracer.follow_script(script.name, cwd)
    elif must_be_a_script:
        if not script.is_optional:
            tracer.trace.missing.add(f"npm run {script.name}")
    elif manager != "npm":
        tracer.follow_command([script.name, *script.arguments], cwd)


def _parse_script_call(call: Invocation) -> _ScriptCall | None:
    manager, arguments = call.program, call.arguments
    with_value = FOLDER_OPTIONS | _ONE_WORKSPACE_OPTIONS
    if manager == "pnpm":
        with_value.remove("-w")  # there it means the workspaces' root
    if manager == "yarn" and "foreach" in arguments:
        with_value |= _FOREACH_OPTIONS_WITH_VALUE
    own, passed_on = _split_at_dashes(arguments)
    options, words = pick_options(own, with_value)
    option_names = {name for name, _ in options}

    workspaces = [value for name, value in options if name in _ONE_WORKSPACE_OPTIONS and value]
    if words[:1] == ["workspace"]:  # yarn workspace NAME SCRIPT
        workspaces, words = words[1:2], words[2:]
    says_run = not _RUN.isdisjoint(words[:3])
    names = [word for word in words if word not in (*_RUN, "workspaces", "foreach")]
    if not names:
        return None
    name = names[0]
    if manager == "bun" and name == "test" and not says_run:  # Bun's own test runner
        return None
    if manager != "npm":  # the others pass on all that follows the name
        passed_on = [word for word in arguments[arguments.index(name) + 1 :] if word != "--"]
    return _ScriptCall(
        name="test" if name == "t" else name,
        arguments=passed_on,
        cwd=working_folder(call.cwd, options),
        says_run=says_run,
        is_optional="--if-present" in option_names,
        workspaces=workspaces,
        in_all_workspaces=words[:1] == ["workspaces"] or bool(option_names & _ALL_WORKSPACES_OPTIONS),
    )


def _split_at_dashes(arguments: list[str]) -> tuple[list[str], list[str]]:
    if "--" not in arguments:
        return arguments, []
    dashes = arguments.index("--")
    return arguments[:dashes], arguments[dashes + 1 :]


def _nearest_package(tracer: Tracer, cwd: str) -> str:
    while tracer.text(join(cwd, "package.json")) is None and is_inside(cwd) and cwd != ".":
        cwd = join(cwd, "..")
    return cwd


def _follow_in_workspaces(tracer: Tracer, script: str, chosen: list[str], cwd: str) -> None:
    """Follow a script in the chosen workspaces, or in all. Folders that cannot be listed are guessed."""
    if _follow_in_listed_workspaces(tracer, [script], chosen, cwd):
        return
    patterns = _workspace_patterns(tracer, cwd)

    def follow_in(folders: list[str]) -> list[bool]:
        return [_follow_package_script(tracer, script, [], join(cwd, folder)) for folder in folders]

    if chosen:
        is_found = any(follow_in([*chosen, *_guess_folders(chosen, patterns)]))
    else:
        is_found = all(follow_in(patterns))
    if not is_found:
        tracer.trace.workspace_scripts.add(script)


def _follow_in_listed_workspaces(tracer: Tracer, scripts: list[str], chosen: list[str], cwd: str) -> bool:
    """Returns whether the workspaces could be listed."""
    top = tracer.folder(cwd)
    if top is None:
        return False
    for path in workspace_folders(top, _workspace_patterns(tracer, cwd)):
        folder = str(path.relative_to(top))
        names = (str(_manifest(tracer, join(cwd, folder)).get("name")), folder, f"./{folder}")
        if not chosen or any(fnmatch.filter(names, pattern) for pattern in chosen):
            for script in scripts:
                _follow_package_script(tracer, script, [], join(cwd, folder))
    return True


def _workspace_patterns(tracer: Tracer, cwd: str) -> list[str]:
    return workspace_patterns(_manifest(tracer, cwd), tracer.text(join(cwd, "pnpm-workspace.yaml")) or "")


def _guess_folders(packages: list[str], patterns: list[str]) -> list[str]:
    """The package @shop/cart, with the pattern packages/*, is likely to be in packages/cart."""
    guesses = []
    for package in packages:
        for pattern in patterns:
            guesses.append(_STARS.sub(package.rpartition("/")[2], pattern))
    return [guess for guess in guesses if guess not in patterns]


def _follow_package_script(tracer: Tracer, name: str, arguments: list[str], cwd: str) -> bool:
    """Follow the script and its hooks. Returns whether the package has it."""
    scripts = table(_manifest(tracer, cwd), "scripts")
    if name not in scripts:
        return False
    with tracer.group("in turn"):
        for script, its_arguments in ((f"pre{name}", []), (name, arguments), (f"post{name}", [])):
            if isinstance(scripts.get(script), str):
                tracer.trace.scripts.add((join(cwd, "package.json"), script))
                tracer.follow_shell(f"{scripts[script]} {shlex.join(its_arguments)}", cwd)
    return True


def _follow_several_scripts(tracer: Tracer, call: Invocation) -> None:
    """As in `run-s lint test:*`, or `concurrently npm:lint "jest --ci"`."""
    options, words = pick_options(call.arguments, with_value={"--names", "--prefix-colors"})
    with tracer.group(_order_of_scripts(call.program, set(dict(options))), call.program):
        for word in words:
            if call.program == "concurrently" and not word.startswith("npm:"):
                tracer.follow_shell(word, call.cwd)
                continue
            literal_parts = _STARS.split(word.removeprefix("npm:"))
            pattern = ".*".join(re.escape(part) for part in literal_parts)
            for name in table(_manifest(tracer, call.cwd), "scripts"):
                if re.fullmatch(pattern, name):
                    _follow_package_script(tracer, name, [], call.cwd)


def _order_of_scripts(program: str, options: set[str]) -> Order:
    if program == "concurrently":
        return "any order" if options & {"-k", "--kill-others", "--kill-others-on-fail"} else "all"
    if options & {"-c", "--continue-on-error"}:
        return "all"
    return "any order" if program == "run-p" or options & {"-p", "--parallel"} else "in turn"


def _follow_monorepo_tool(tracer: Tracer, call: Invocation) -> None:
    options, words = pick_options(call.arguments, with_value=("-F", "--filter", "--scope"))
    scripts = [word for word in words if word not in ("run", "run-many")]
    tracer.trace.workspace_scripts.update(scripts)
    chosen = [value for name, value in options if name in ("-F", "--filter", "--scope")]
    with tracer.group("all" if "--no-bail" in call.arguments else "any order", call.program):
        _follow_in_listed_workspaces(tracer, scripts, chosen, call.cwd)


def _manifest(tracer: Tracer, folder: str) -> dict[str, Any]:
    return parsed(json.loads, tracer.text(join(folder, "package.json")) or "")


COMMANDS = Commands(
    wrappers=("(npm|pnpm|yarn) exec", "(pnpm|yarn) dlx", "npx", "bunx", "cross-env", "bun x", "c8", "nyc"),
    interpreters=(Interpreter("node|tsx|ts-node|deno", implied_endings=(".js", "/index.js")),),
    followers={
        **dict.fromkeys(MANAGERS, _follow_package_manager),
        **dict.fromkeys(("run-s", "run-p", "npm-run-all", "concurrently"), _follow_several_scripts),
        **dict.fromkeys(("turbo", "lerna", "nx"), _follow_monorepo_tool),
    },
    task_runners=("npm run",),
    placeholders=("no test specified",),
    installed_in=("node_modules/",),
    config_options=("--tsconfig",),
    project_files=("tsconfig.json",),
    unfit=(
        r"\s--(watchAll|updateSnapshot)(=true)?(?!\S)",
        r"no tests? specified",
        r"\b(tsc|vitest|ava|mocha)\b.*\s-w\b",
        r"\b(vitest watch|vitest dev|nodemon|cypress open)\b",
        r"\b(ng test|karma start)\b(?!.*(watch=false|no-watch|single-run))",
    ),
    analyzers=("tsc",),
    analyzer_launchers=("npx",),
    static_check_names=("tsc",),
    usual_programs=("node", "npx", "bun"),
    tool_names=("npm", "pnpm", "yarn", "tsc", "eslint"),
)
