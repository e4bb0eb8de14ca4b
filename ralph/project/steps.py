"""Follows a command as tracing.py does, to learn which of its programs a failure would keep from running."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ralph.project.languages import gather
from ralph.project.languages.base import Tool
from ralph.project.languages.support.following import CommandTrace, is_inside, join
from ralph.project.languages.support.reading import reader
from ralph.project.languages.support.shell_syntax import Block, Line, parse
from ralph.project.languages.support.steps import Order, Step, Steps, each_step, grouped
from ralph.project.tracing import LONGEST_SCRIPT, ShellTracer, with_folders_spelled_out

_TOOLS = gather(lambda language: language.tools)
_JUDGE_NOTHING = {
    *("true", "false", ":", "exit", "return", "break", "continue", "shift", "read", "wait", "trap", "kill"),
    *("set", "unset", "shopt", "umask", "ulimit", "declare", "popd", "source", ".", "which", "type", "hash"),
    *("echo", "printf", "sleep", "date", "pwd", "dirname", "basename", "realpath", "readlink", "uname"),
    *("mkdir", "mktemp", "rm", "cp", "mv", "ln", "touch", "chmod", "nproc", "seq"),
    *("cat", "tee", "sed", "sort", "uniq", "cut", "tr", "wc"),
}
# set -e, bash -euo pipefail, set -o errexit
_STOP_AT_ERRORS = re.compile(r"-[a-z]*e[a-z]*|errexit")
_SHEBANG_THAT_STOPS = re.compile(r"#!.*sh -[a-z]*e")
_SHELL = re.compile(r"(ba|z|da)?sh")
_DEEPEST_SCRIPT = 20
_MOST_COMMANDS = 5000


class _TooLong(Exception):
    pass


def steps_of(command: str, root: Path) -> Steps | None:
    """None if it starts no program that judges anything."""
    tracer = _StepTracer(root)
    try:
        with tracer.collecting() as found:
            tracer.follow_shell(command, ".")
        steps = grouped("in turn", found)
        tracer.count(len(list(each_step(steps))))
    except (_TooLong, RecursionError):
        return Step(("sh", "-c", command))  # one program of which nothing is known
    return steps


def tool_of(step: Step) -> Tool | None:
    return next((tool for tool in _TOOLS if re.match(rf"(?:{tool.command})(?!\S)", step.text)), None)


def trace_on_disk(command: str, root: Path) -> CommandTrace:
    """Unlike the trace of a commit's files, this reaches the scripts of all workspaces."""
    tracer = _FolderTracer(root)
    tracer.follow_shell(command, ".")
    return tracer.trace


class _FolderTracer(ShellTracer):
    def __init__(self, root: Path) -> None:
        super().__init__(reader(root))
        self._root = root

    def folder(self, cwd: str) -> Path | None:
        return self._root / cwd if is_inside(cwd) else None


@dataclass
class _Shell:
    """What a shell remembers from one line to the next."""

    cwd: str
    stops_at_errors: bool
    reads_codes: bool


@dataclass(frozen=True)
class _Effect:
    """Of some shell text."""

    steps: Steps | None = None
    exits: bool = False
    """It may end the script by itself."""
    fails: bool = False
    """A step's failure is also its own, as opposed to being handled within it."""


class _StepTracer(_FolderTracer):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._found: list[Steps | None] = []
        self._next_shell_stops = False
        self._functions: dict[str, _Effect] = {}
        self._commands = 0
        self._script = ""
        self._loops = 0

    def count(self, commands: int) -> None:
        self._commands += commands
        if self._commands > _MOST_COMMANDS:
            raise _TooLong

    @contextlib.contextmanager
    def collecting(self) -> Iterator[list[Steps | None]]:
        outer, self._found = self._found, []
        yield self._found
        self._found = outer

    @contextlib.contextmanager
    def group(self, order: Order, runner: str = "") -> Iterator[None]:
        with self.collecting() as members:
            yield
        if members:
            self._found.append(grouped(order, members, runner))

    def follow_command(self, words: list[str], cwd: str) -> None:
        if not words:
            return
        program = posixpath.basename(words[0])
        if program in ("source", ".") and words[-1].endswith("/activate"):
            return
        if _SHELL.fullmatch(program):
            self._next_shell_stops = any(_STOP_AT_ERRORS.fullmatch(word) for word in words[1:])
        self._script = ""
        with self.collecting() as within:
            super().follow_command(words, cwd)
        self._next_shell_stops = False
        if within:
            self._found.append(grouped("in turn", within))
        elif program in _JUDGE_NOTHING or words[:2] == ["command", "-v"]:
            self._found.append(None)
        else:
            self._found.append(Step(tuple(words), self._script, is_repeated=self._loops > 0))

    def follow_script(self, name: str, cwd: str, *, is_shell: bool = False) -> None:
        super().follow_script(name, cwd, is_shell=is_shell)
        self._script = self.text(join(cwd, name)) or ""

    def follow_shell(self, text: str, cwd: str) -> None:
        if (text, cwd) in self._seen or self._depth > _DEEPEST_SCRIPT:
            return
        if len(text) > LONGEST_SCRIPT:
            raise _TooLong
        self._seen.add((text, cwd))
        self._depth += 1
        stops = self._next_shell_stops or bool(_SHEBANG_THAT_STOPS.match(text))
        self._next_shell_stops = False
        shell = _Shell(cwd, stops_at_errors=stops, reads_codes="$?" in text)
        self._found.append(self._lines(parse(with_folders_spelled_out(text)), shell).steps)
        self._depth -= 1
        self._seen.remove((text, cwd))  # a script that runs twice has its steps twice

    def _lines(self, lines: list[Line], shell: _Shell) -> _Effect:
        effects, orders = [], []
        for line in lines:
            effect = self._line(line, shell)
            effects.append(effect)
            orders.append(_bearing(effect, shell))
        rest: Steps | None = None
        for effect, order in zip(reversed(effects), reversed(orders), strict=True):
            if order or not rest:
                rest = grouped(order or "all", [effect.steps, rest])
        return _Effect(rest, any(each.exits for each in effects), any(each.fails for each in effects))

    def _line(self, line: Line, shell: _Shell) -> _Effect:
        so_far = _Effect()
        for operator, command in line.commands:
            if isinstance(command, Block):
                effect = self._block(command, shell)
            else:
                effect = self._simple(command, shell)
            order: Order = "in turn" if operator == "&&" else "all"
            fails = effect.fails or (so_far.fails and operator != "||")
            so_far = _Effect(
                grouped(order, [so_far.steps, effect.steps]), so_far.exits or effect.exits, fails
            )
        return _Effect(so_far.steps, so_far.exits, so_far.fails and not line.is_condition)

    def _block(self, block: Block, shell: _Shell) -> _Effect:
        if block.kind == "subshell":
            inner = _Shell(shell.cwd, shell.stops_at_errors, shell.reads_codes)
            effect = self._lines(block.branches[0], inner)
            return _Effect(effect.steps, fails=effect.steps is not None)
        self._loops += block.kind == "loop"
        branches = [self._lines(lines, shell) for lines in block.branches]
        self._loops -= block.kind == "loop"
        exits, fails = any(each.exits for each in branches), any(each.fails for each in branches)
        steps = grouped("all", _without_alternatives([each.steps for each in branches]))
        if block.kind == "function":
            self._functions[block.name] = _Effect(steps, exits, fails)
            return _Effect()
        if block.kind == "loop" and (exits or (fails and shell.stops_at_errors)):
            steps = grouped("loop", [steps])
        return _Effect(steps, exits, fails)

    def _simple(self, written: list[str], shell: _Shell) -> _Effect:
        words = self._skip_to_program([self._expand(word) for word in written])
        self.count(1)
        if not words or (words[-1] == "]]" and words[0] != "[["):  # the rest of [[ a && b ]]
            return _Effect()
        if words[0] in self._functions:
            self.count(len(list(each_step(self._functions[words[0]].steps))))
            return self._functions[words[0]]
        if words[0] in ("cd", "pushd"):
            shell.cwd = join(shell.cwd, words[-1])
            return _Effect()
        if words[0] == "set" and any(_STOP_AT_ERRORS.fullmatch(word) for word in words):
            shell.stops_at_errors = True
        elif words[:2] == ["set", "+e"]:
            shell.stops_at_errors = False
        with self.collecting() as found:
            self.follow_command(words, shell.cwd)
        steps = grouped("in turn", found)
        return _Effect(steps, exits=words[0] in ("exit", "return", "break"), fails=steps is not None)


def _bearing(line: _Effect, shell: _Shell) -> Order | None:
    """How a line's failure bears on the later lines. None if the script takes no notice of it."""
    if line.exits or (line.fails and shell.stops_at_errors):
        return "in turn"
    if line.fails and not shell.reads_codes:
        return None
    return "all"


def _without_alternatives(branches: list[Steps | None]) -> list[Steps | None]:
    """Of the branches of an `if` that end by starting the same program in different ways, the first."""
    by_program: dict[str, Steps | None] = {}
    for branch in branches:
        programs = [step.program for step in each_step(branch)]
        by_program.setdefault("".join(programs[-1:]), branch)
    return list(by_program.values())
