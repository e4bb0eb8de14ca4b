"""Follows a shell command through wrappers, interpreters and shell scripts, without running anything.

Where it meets a program that a language knows, such as a package manager, that language follows it further.
"""

import functools
import posixpath
import re
import shlex

from ralph.model.text import decode
from ralph.project import file_kinds
from ralph.project.languages import gather
from ralph.project.languages.support.following import (
    ROOT,
    CommandTrace,
    Invocation,
    Tracer,
    is_inside,
    join,
    working_folder,
)
from ralph.project.languages.support.patterns import any_of, any_path
from ralph.project.languages.support.reading import FileReader
from ralph.project.languages.support.shell_words import simple_commands, split_options

# The shell
_SHELLS = {"sh", "bash", "zsh", "dash", "source"}
_SHELL_SHEBANG = re.compile(r"#!.*\b(ba|z|da)?sh\b")
_SHELL_OPTION_WITH_VALUE = re.compile(r"-[a-z]*o")  # -euo pipefail
_KEYWORDS = {"if", "then", "else", "elif", "while", "until", "do", "!", "{", "export", "local", "readonly"}
_ASSIGNMENT = re.compile(r"(?P<name>[A-Za-z_]\w*)=(?P<value>.*)", re.S)
# ${NAME}, ${NAME:-default} or $NAME
_VARIABLE = re.compile(r"\$\{(?P<braced>\w+)(?::?-(?P<default>[^}]*))?\}|\$(?P<bare>\w+)")
_OWN_FOLDER = re.compile(
    r"""
      \$\(dirname[ ] (--[ ])? "? \$\{? (0|BASH_SOURCE(\[0\])?) \}? "? \)    # $(dirname "$0")
    | \$\{0%/\*\}
    """,
    re.VERBOSE,
)
# $(cd "FOLDER" && pwd)
_CD_AND_PWD = re.compile(r"""\$\(cd (?:-- )?"?(?P<folder>[^"&;]+?)"? *&& *pwd(?: -P)?\)""")
_DEEPEST_SCRIPT = 20
LONGEST_SCRIPT = 200_000
_LONGEST_WORD = 4096

# Wrappers
_WRAPPER = any_of(
    [
        *("env", "dotenv", "exec", "time", "timeout", "nice", "nohup", "xvfb-run"),
        *gather(lambda language: language.commands.wrappers),
    ]
)
_WRAPPER_OPTIONS_WITH_VALUE = {
    *("--with", "--extra", "--group", "--python", "--package", "--project", "--directory"),
    *("--env-file", "--from", "--signal", "-p", "-u", "-e", "-n", "-k", "-s"),
}

# Interpreters
_INTERPRETERS = gather(lambda language: language.commands.interpreters)
_INTERPRETER = any_of(interpreter.program for interpreter in _INTERPRETERS)
_PRELOAD_OPTIONS = {"-r", "--require", "--import", "--loader"}
_INTERPRETER_OPTIONS_WITH_VALUE = {
    "-m",
    "-W",
    "-X",
    "--env-file",
    "--source",
    "--test-reporter",
    *_PRELOAD_OPTIONS,
}
_OPTIONS_THAT_RUN_NO_FILE = {"-c", "-e", "-p", "-l", "--eval", "--print", "--test", "--check"}

# Other programs
_FOLLOWERS = dict(gather(lambda language: language.commands.followers.items()))
_INSTALLED = any_path(gather(lambda language: language.commands.installed_in))
_CONFIG_OPTIONS = {
    *("--config", "--config-file", "--configuration", "--project", "--rcfile"),
    *gather(lambda language: language.commands.config_options),
}
_SHORT_CONFIG_OPTIONS = {"-c", "-p", "-b"}
_PROJECT_OPTIONS = {"-p", "-b", "--project"}
_PROJECT_FILES = gather(lambda language: language.commands.project_files)
_CONFIG_NAME = re.compile(r"\.(jsonc?|toml|ini|cfg|ya?ml|xml)$|conf|rc$|rc\.")
_TAKE_NO_CONFIG = {
    "grep",
    "wc",
    "cp",
    "mkdir",
    "head",
    "tail",
    "jq",
    "test",
    "[",
    "diff",
    "cut",
    "echo",
    "sort",
}


def trace_command(command: str, read: FileReader) -> CommandTrace:
    """All that the command would run, if started at the root of the files that `read` gives."""
    tracer = ShellTracer(read)
    tracer.follow_shell(command, ".")
    return tracer.trace


class ShellTracer(Tracer):
    def __init__(self, read: FileReader) -> None:
        self.trace = CommandTrace()
        self._read = functools.cache(read)
        self._seen: set[tuple[str, str]] = set()
        self._variables = {"PWD": "."}
        self._depth = 0

    def text(self, path: str) -> str | None:
        if path == "." or not is_inside(path):
            return None
        data = self._read(path)
        if data is None:
            return None
        return decode(data, "replace")

    # Shell text

    def follow_shell(self, text: str, cwd: str) -> None:
        if (text, cwd) in self._seen or self._depth > _DEEPEST_SCRIPT:
            return
        self._seen.add((text, cwd))
        self._depth += 1
        outside_subshells = []
        for written in simple_commands(with_folders_spelled_out(text[:LONGEST_SCRIPT])):
            words = self._skip_to_program([self._expand(word) for word in written])
            if not words:
                continue
            if words == ["("]:
                outside_subshells.append(cwd)
            elif words == [")"]:
                if outside_subshells:
                    cwd = outside_subshells.pop()
            elif words[0] in ("cd", "pushd"):
                cwd = join(cwd, words[-1])
            else:
                self.trace.commands.append(shlex.join(words).replace(ROOT, "."))
                self.follow_command(words, cwd)
        self._depth -= 1

    def _expand(self, word: str) -> str:
        """The word with the values of the variables that are known, or have a default."""

        def value(variable: re.Match[str]) -> str:
            name = variable["braced"] or variable["bare"]
            return self._variables.get(name, variable["default"] or variable[0])

        return _VARIABLE.sub(value, word)[:_LONGEST_WORD]

    def _skip_to_program(self, words: list[str]) -> list[str]:
        """The words after any keywords and assignments. The assignments are remembered."""
        for index, word in enumerate(words):
            if assignment := _ASSIGNMENT.fullmatch(word):
                self._variables[assignment["name"]] = assignment["value"]
            elif word not in _KEYWORDS:
                return words[index:]
        return []

    # One command

    def follow_command(self, words: list[str], cwd: str) -> None:
        if not words:
            return
        self._note_folder(cwd)
        path, *arguments = words
        program = posixpath.basename(path)
        if "/" in path and not _INSTALLED.search(path):
            self.follow_script(path, cwd)

        if _WRAPPER.fullmatch(program):
            self._follow_wrapper(program, arguments, cwd)
        elif arguments and _WRAPPER.fullmatch(f"{program} {arguments[0]}"):
            self._follow_wrapper(program, arguments[1:], cwd)
        elif program in _SHELLS or path == ".":
            self._follow_new_shell(arguments, cwd)
        elif program in _FOLLOWERS:
            _FOLLOWERS[program](self, Invocation(program, arguments, cwd))
        elif _INTERPRETER.fullmatch(program):
            self._follow_interpreter(arguments, cwd)
        elif program not in _TAKE_NO_CONFIG:
            self.note_configs(arguments, cwd)

    def _note_folder(self, cwd: str) -> None:
        if is_inside(cwd):
            self.trace.folders.add(cwd)

    def _follow_wrapper(self, program: str, arguments: list[str], cwd: str) -> None:
        options, rest = split_options(arguments, _WRAPPER_OPTIONS_WITH_VALUE)
        if program == "timeout":
            rest = rest[1:]  # after the duration
        words = self._skip_to_program(rest)
        if not words:
            return
        cwd = working_folder(cwd, options)
        self._note_folder(cwd)
        if "-m" in dict(options):
            self._follow_interpreter(["-m", *words], cwd)
        elif any(words[0].endswith(interpreter.wrapped_scripts) for interpreter in _INTERPRETERS):
            self._follow_interpreter(words, cwd)
        else:
            self.follow_command(words, cwd)

    def _follow_new_shell(self, arguments: list[str], cwd: str) -> None:
        with_value = {word for word in arguments if _SHELL_OPTION_WITH_VALUE.fullmatch(word)}
        options, rest = split_options(arguments, with_value)
        if not rest:
            return
        letters = "".join(name for name, _ in options if not name.startswith("--"))
        if "c" in letters:
            self.follow_shell(rest[0], cwd)
        elif "n" not in letters:  # -n only checks the syntax
            self.follow_script(rest[0], cwd, is_shell=True)

    def _follow_interpreter(self, arguments: list[str], cwd: str) -> None:
        if arguments[:1] == ["run"]:  # as in `deno run` and `coverage run`
            arguments = arguments[1:]
        if "-m" in arguments:  # what follows the module is the module's
            end = arguments.index("-m") + 2
            arguments = [*arguments[:end], "--", *arguments[end:]]
        options, rest = split_options(arguments, _INTERPRETER_OPTIONS_WITH_VALUE)
        for name, value in options:
            if name in _PRELOAD_OPTIONS and value.startswith("."):
                self.follow_script(value, cwd)
        if module := dict(options).get("-m"):
            for interpreter in _INTERPRETERS:
                if interpreter.follow_module:
                    interpreter.follow_module(self, Invocation(module, rest, cwd))
        elif rest and rest[0] != "-" and _OPTIONS_THAT_RUN_NO_FILE.isdisjoint(dict(options)):
            self.follow_script(rest[0], cwd)
            self.note_configs(rest[1:], cwd)

    # Files

    def follow_script(self, name: str, cwd: str, *, is_shell: bool = False) -> None:
        path = join(cwd, name)
        candidates = [path]
        if not is_shell and "." not in posixpath.basename(path):
            candidates += _with_implied_endings(path)
        for candidate in candidates:
            text = self.text(candidate)
            if text is None:
                continue
            self.trace.executed.add(candidate)
            if is_shell or path.endswith(".sh") or _SHELL_SHEBANG.match(text):
                self.follow_shell(_with_own_folder(text, path), cwd)
            return
        if is_inside(path) and not file_kinds.is_built(path) and path != ".":
            self.trace.missing.add(path)

    def note_configs(self, arguments: list[str], cwd: str) -> None:
        for word, next_word in zip(arguments, [*arguments[1:], ""], strict=False):
            option, equals, value = word.partition("=")
            if not equals:
                value = next_word
            for name in _possible_configs(option, value):
                path = join(cwd, name)
                if self.text(path) is not None:
                    self.trace.configs.add(path)


def with_folders_spelled_out(text: str) -> str:
    text = text.replace("$(git rev-parse --show-toplevel)", ROOT)
    return _CD_AND_PWD.sub(r"\g<folder>", text)


def _with_implied_endings(path: str) -> list[str]:
    """What an interpreter would run for a name without an extension: a file, or else one in that folder."""
    paths = []
    for interpreter in _INTERPRETERS:
        paths += [path + ending for ending in interpreter.implied_endings]
    return sorted(paths, key=len)


def _with_own_folder(script: str, path: str) -> str:
    """The script's text, with its folder filled in wherever it works that out."""
    folder = f"{ROOT}/{posixpath.dirname(path)}"
    return _OWN_FOLDER.sub(lambda _: folder, script)


def _possible_configs(option: str, value: str) -> list[str]:
    """The files that this option may name. A short one means many things, so its value must look the part."""
    if not value:
        return []
    names = []
    if option in _CONFIG_OPTIONS or (option in _SHORT_CONFIG_OPTIONS and _CONFIG_NAME.search(value)):
        names.append(value)
    if option in _PROJECT_OPTIONS:
        names += [f"{value}/{name}" for name in _PROJECT_FILES]
    return names
