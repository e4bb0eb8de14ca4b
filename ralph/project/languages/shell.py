"""Follows a shell command through wrappers, package scripts, Make targets and shell scripts."""

import functools
import json
import posixpath
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ralph.model.text import decode
from ralph.project.file_kinds import is_built
from ralph.project.languages.make import MAKEFILES, Makefile
from ralph.project.languages.part import parsed, strings, table
from ralph.project.languages.shell_words import commands, pick_options, split_options

_KEYWORDS = {"if", "then", "else", "elif", "while", "until", "do", "!", "{", "export", "local", "readonly"}
_WRAPPER = re.compile(
    r"(uv|poetry|pipenv|pdm|hatch|rye|pipx) run|(npm|pnpm|yarn|bundle) exec|(pnpm|yarn) dlx"
    r"|npx|bunx|uvx|env|cross-env|dotenv|exec|time|timeout|nice|nohup|xvfb-run|c8|nyc"
)
_WRAPPER_VALUES = {"--with", "--extra", "--group", "--python", "--package", "--project", "--directory"}
_WRAPPER_VALUES |= {"--env-file", "--from", "--signal", "-p", "-u", "-e", "-n", "-k", "-s"}
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|node|tsx|ts-node|deno|ruby|perl|php|coverage")
_PRELOADS = {"-r", "--require", "--import", "--loader"}
_INTERPRETER_VALUES = {"-m", "-W", "-X", "--env-file", "--source", "--test-reporter", *_PRELOADS}
_RUNS_NO_FILE = {"-c", "-e", "-p", "-l", "--eval", "--print", "--test", "--check"}
_PYTHON_TOOLS = {"pytest", "unittest", "mypy", "pyright", "ruff", "pip", "coverage", "flask", "uvicorn"}
_FOLDER_OPTIONS = {"-C", "--prefix", "--dir", "--cwd", "--directory"}
_WORKSPACE_OPTIONS = {"-w", "--workspace", "-F", "--filter"}
_CONFIG_OPTION = re.compile(r"--(config(-file|uration)?|project|rcfile|tsconfig)|(?P<short>-[cpb])")
_CONFIG_NAME = re.compile(r"\.(jsonc?|toml|ini|cfg|ya?ml|xml)$|conf|rc$|rc\.")
_NO_CONFIG = {"grep", "wc", "cp", "mkdir", "head", "tail", "jq", "test", "[", "diff", "cut", "echo", "sort"}
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_OWN_FOLDER = re.compile(r"""\$\(dirname (-- )?"?\$\{?(0|BASH_SOURCE(\[0\])?)\}?"?\)|\$\{0%/\*\}""")
_CD_AND_PWD = re.compile(r"""\$\(cd (?:-- )?"?([^"&;]+?)"? *&& *pwd(?: -P)?\)""")
_ROOT = "/\0"  # stands for the project's root in a path that a script works out for itself


@dataclass
class CommandTrace:
    """Paths are relative to the root."""

    commands: list[str] = field(default_factory=list)
    executed: set[str] = field(default_factory=set)
    """Existing files that are run as scripts, as opposed to being arguments of a tool."""
    configs: set[str] = field(default_factory=set)
    """Existing files that options such as --config name."""
    scripts: set[tuple[str, str]] = field(default_factory=set)
    """Package scripts, as the package.json's path and the script's name."""
    missing: set[str] = field(default_factory=set)
    """What would be run but does not exist: a script's path, "npm run NAME" or "make TARGET"."""
    folders: set[str] = field(default_factory=set)
    """Where the commands run."""
    everywhere: set[str] = field(default_factory=set)
    """Names of scripts that are run in workspaces which only a listing of folders could find."""


def reach(command: str, read: Callable[[str], bytes | None]) -> CommandTrace:
    """`read` gives the bytes of a file by its path from the root, or None. No path is read twice."""
    follower = _Follower(read)
    follower.shell(command, ".")
    return follower.found


def workspace_patterns(manifest: dict[str, Any], pnpm_workspace: str) -> list[str]:
    listed = strings(manifest.get("workspaces")) or strings(table(manifest, "workspaces").get("packages"))
    if section := re.search(r"^packages:(.*(?:\n[ \t#-].*|\n$)*)", pnpm_workspace, re.M):
        listed = re.findall(r"""(?:- +|[\[,] *)['"]?([^\s'",\]#]+)""", section[1])
    patterns = [posixpath.normpath(pattern) for pattern in listed]
    return [
        pattern for pattern in patterns if not pattern.lstrip("!").startswith(("/", ".")) and pattern != "!"
    ]


class _Follower:
    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self.found = CommandTrace()
        self._read = functools.cache(read)
        self._seen: set[tuple[str, str]] = set()
        self._variables = {"PWD": "."}
        self._depth = 0

    def shell(self, text: str, cwd: str) -> None:
        if (text, cwd) in self._seen or self._depth > 20:
            return
        self._seen.add((text, cwd))
        self._depth += 1
        outer = []
        for words in commands(
            _CD_AND_PWD.sub(r"\1", text.replace("$(git rev-parse --show-toplevel)", _ROOT))
        ):
            words = self._without_prelude([self._expand(word) for word in words])
            if words == ["("]:
                outer.append(cwd)
            elif words == [")"]:
                cwd = outer.pop() if outer else cwd
            elif words and words[0] in ("cd", "pushd"):
                cwd = _join(cwd, words[-1])
            elif words:
                self.found.commands.append(shlex.join(words).replace(_ROOT, "."))
                self._command(words, cwd)
        self._depth -= 1

    def _expand(self, word: str) -> str:
        def value(match: re.Match[str]) -> str:
            return self._variables.get(match[1] or match[3], match[2] or match[0])

        return re.sub(r"\$\{(\w+)(?::?-([^}]*))?\}|\$(\w+)", value, word)[:4096]

    def _without_prelude(self, words: list[str]) -> list[str]:
        for index, word in enumerate(words):
            if assignment := _ASSIGNMENT.fullmatch(word):
                self._variables[assignment[1]] = assignment[2]
            elif word not in _KEYWORDS:
                return words[index:]
        return []

    def _command(self, words: list[str], cwd: str) -> None:
        if not words:
            return
        if _is_inside(cwd):
            self.found.folders.add(cwd)
        program, arguments = posixpath.basename(words[0]), words[1:]
        if "/" in words[0] and not re.search(r"(^|/)(node_modules|\.?v?env)/", words[0]):
            self._execute(words[0], cwd)
        if _WRAPPER.fullmatch(" ".join([program, *arguments[:1]])) or _WRAPPER.fullmatch(program):
            self._wrapped(program, arguments if _WRAPPER.fullmatch(program) else arguments[1:], cwd)
        elif program in ("sh", "bash", "zsh", "dash", "source") or words[0] == ".":
            self._sh(arguments, cwd)
        elif program in ("npm", "pnpm", "yarn", "bun"):
            self._package_manager(program, arguments, cwd)
        elif program in ("make", "gmake"):
            self._make(arguments, cwd)
        elif program in ("run-s", "run-p", "npm-run-all", "concurrently"):
            self._several(program, arguments, cwd)
        elif _INTERPRETER.fullmatch(program):
            self._interpreter(arguments[1:] if arguments[:1] == ["run"] else arguments, cwd)
        elif program in ("turbo", "lerna", "nx"):
            self.found.everywhere.update(set(pick_options(arguments, set())[1]) - {"run", "run-many"})
        elif program not in _NO_CONFIG:
            self._configs(arguments, cwd)

    def _wrapped(self, program: str, arguments: list[str], cwd: str) -> None:
        options, rest = split_options(arguments, _WRAPPER_VALUES)
        rest = self._without_prelude(rest[1:] if program == "timeout" else rest)
        if rest and (rest[0].endswith(".py") or "-m" in dict(options)):
            rest = ["python", *(["-m"] if "-m" in dict(options) else []), *rest]
        self._command(rest, _folder(cwd, options))

    def _sh(self, arguments: list[str], cwd: str) -> None:
        valued = {word for word in arguments if re.fullmatch(r"-[a-z]*o", word)}
        options, rest = split_options(arguments, valued)
        flags = "".join(name for name, _ in options if not name.startswith("--"))
        if rest and "c" in flags:
            self.shell(rest[0], cwd)
        elif rest and "n" not in flags:
            self._execute(rest[0], cwd, shell=True)

    def _interpreter(self, arguments: list[str], cwd: str) -> None:
        if "-m" in arguments:  # what follows the module is the module's
            end = arguments.index("-m") + 2
            arguments = [*arguments[:end], "--", *arguments[end:]]
        options, rest = split_options(arguments, _INTERPRETER_VALUES)
        for name, value in options:
            if name in _PRELOADS and value.startswith("."):
                self._execute(value, cwd)
        if module := dict(options).get("-m"):
            self._module(module, rest, cwd)
        elif rest and rest[0] != "-" and not _RUNS_NO_FILE.intersection(dict(options)):
            self._execute(rest[0], cwd)
            self._configs(rest[1:], cwd)

    def _module(self, module: str, arguments: list[str], cwd: str) -> None:
        if module in _PYTHON_TOOLS:
            self._command([module, *arguments], cwd)
            return
        stem = module.replace(".", "/")
        paths = (_join(cwd, f"{top}{stem}{end}") for top in ("", "src/") for end in (".py", "/__main__.py"))
        if path := next((path for path in paths if self._text(path) is not None), None):
            self.found.executed.add(path)
        self._configs(arguments, cwd)

    def _execute(self, name: str, cwd: str, *, shell: bool = False) -> None:
        path = _join(cwd, name)
        endings = (
            ("",) if shell or "." in posixpath.basename(path) else ("", ".js", "/index.js", "/__main__.py")
        )
        for ending in endings:
            if (text := self._text(path + ending)) is not None:
                self.found.executed.add(path + ending)
                if shell or path.endswith(".sh") or re.match(r"#!.*\b(ba|z|da)?sh\b", text):
                    self.shell(_OWN_FOLDER.sub(lambda _: f"{_ROOT}/{posixpath.dirname(path)}", text), cwd)
                return
        if _is_inside(path) and not is_built(path) and path != ".":
            self.found.missing.add(path)

    def _configs(self, arguments: list[str], cwd: str) -> None:
        for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
            name, equals, value = word.partition("=")
            if (option := _CONFIG_OPTION.fullmatch(name)) and (value := value if equals else following):
                paths = [value] if _CONFIG_NAME.search(value) or not option["short"] else []
                paths += [f"{value}/tsconfig.json"] if name in ("-p", "-b", "--project") else []
                paths = [_join(cwd, path) for path in paths]
                self.found.configs.update(path for path in paths if self._text(path) is not None)

    def _package_manager(self, manager: str, arguments: list[str], cwd: str) -> None:
        valued = _FOLDER_OPTIONS | _WORKSPACE_OPTIONS - ({"-w"} if manager == "pnpm" else set())
        own = arguments[: arguments.index("--")] if "--" in arguments else arguments
        options, words = pick_options(own, valued)
        cwd, flags = _folder(cwd, options), dict(options)
        chosen = [value for name, value in options if name in _WORKSPACE_OPTIONS and value]
        if words[:1] == ["workspace"]:
            chosen, words = words[1:2], words[2:]
        every = words[:1] == ["workspaces"] or flags.keys() & {"-ws", "--workspaces", "-r", "--recursive"}
        explicit = bool({"run", "run-script"}.intersection(words[:3]))
        names = [word for word in words if word not in ("run", "run-script", "workspaces", "foreach")]
        if not names or (manager, names[0], explicit) == ("bun", "test", False):
            return
        name = "test" if names[0] == "t" else names[0]
        rest = [word for word in arguments[arguments.index(names[0]) + 1 :] if word != "--"]
        while self._text(_join(cwd, "package.json")) is None and _is_inside(cwd) and cwd != ".":
            cwd = _join(cwd, "..")
        if chosen or every:
            self._in_workspaces(name, chosen, cwd)
        elif not self._script(name, arguments[len(own) + 1 :] if manager == "npm" else rest, cwd):
            if manager == "bun" and "." in name:
                self._execute(name, cwd)
            elif name == "test" or (explicit and manager in ("npm", "pnpm")):
                self.found.missing.update([] if "--if-present" in flags else [f"npm run {name}"])
            elif manager != "npm":
                self._command([name, *rest], cwd)

    def _in_workspaces(self, script: str, chosen: list[str], cwd: str) -> None:
        patterns = workspace_patterns(
            self._manifest(cwd), self._text(_join(cwd, "pnpm-workspace.yaml")) or ""
        )
        guesses = [
            re.sub(r"\*+", name.rpartition("/")[2], pattern) for name in chosen for pattern in patterns
        ]
        folders = [*chosen, *(guess for guess in guesses if guess not in patterns)] if chosen else patterns
        followed = [self._script(script, [], _join(cwd, folder)) for folder in folders]
        if not (any(followed) if chosen else all(followed)):
            self.found.everywhere.add(script)

    def _script(self, name: str, arguments: list[str], cwd: str) -> bool:
        scripts = table(self._manifest(cwd), "scripts")
        if name not in scripts:
            return False
        for each, more in ((f"pre{name}", []), (name, arguments), (f"post{name}", [])):
            if isinstance(scripts.get(each), str):
                self.found.scripts.add((_join(cwd, "package.json"), each))
                self.shell(f"{scripts[each]} {shlex.join(more)}", cwd)
        return True

    def _several(self, program: str, arguments: list[str], cwd: str) -> None:
        for word in pick_options(arguments, {"--names", "--prefix-colors"})[1]:
            if program == "concurrently" and not word.startswith("npm:"):
                self.shell(word, cwd)
                continue
            pattern = ".*".join(map(re.escape, re.split(r"\*+", word.removeprefix("npm:"))))
            for name in table(self._manifest(cwd), "scripts"):
                if re.fullmatch(pattern, name):
                    self._script(name, [], cwd)

    def _make(self, arguments: list[str], cwd: str) -> None:
        options, words = pick_options(arguments, {"-C", "--directory", "-f", "--file"})
        cwd = _folder(cwd, options)
        names = [value for name, value in options if name in ("-f", "--file")] or MAKEFILES[::-1]

        def load(name: str) -> str:
            if (text := self._text(_join(cwd, name))) is not None:
                self.found.executed.add(_join(cwd, name))
            return text or ""

        makefile = Makefile(next(filter(None, map(load, names)), ""), load)
        targets = [word for word in words if "=" not in word and not word.isdigit()]
        for target in targets or [makefile.default]:
            if not makefile.has(target) and _is_inside(_join(cwd, target)):
                self.found.missing.add(f"make {target}")
            for line in makefile.recipe(target, set()):
                self.shell(line, cwd)

    def _manifest(self, folder: str) -> dict[str, Any]:
        return parsed(json.loads, self._text(_join(folder, "package.json")) or "")

    def _text(self, path: str) -> str | None:
        data = self._read(path) if _is_inside(path) and path != "." else None
        return None if data is None else decode(data, "replace")


def _join(cwd: str, path: str) -> str:
    return posixpath.normpath(
        "." + path.removeprefix(_ROOT) if path.startswith(_ROOT) else posixpath.join(cwd, path)
    )


def _folder(cwd: str, options: list[tuple[str, str]]) -> str:
    return functools.reduce(_join, (value for name, value in options if name in _FOLDER_OPTIONS), cwd)


def _is_inside(path: str) -> bool:
    """In the project, and spelled out in full."""
    return not re.search(r"^(/|~|\.\.(/|$))|[$*?\n\0]", path)
