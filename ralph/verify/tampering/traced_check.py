"""What a check's command runs and names, before the attempt and after it."""

import re
from functools import cached_property

from ralph.project.languages import LANGUAGES, gather
from ralph.project.languages.support.following import CommandTrace
from ralph.project.languages.support.patterns import either
from ralph.project.tracing import trace_command
from ralph.verify.diff import Diff

_DOES_NOTHING = re.compile(r"\s*(true|false|:|exit|echo|printf|set|cd|#.*|)(\s|$)")
_LOOKS_AT_FILES = re.compile(r"(grep|test|'?\[|cat|wc|ls)\W")
_LAUNCHER = either(gather(lambda language: language.commands.analyzer_launchers))
_ANALYZER = either(gather(lambda language: language.commands.analyzers))
_ANALYZES_CODE = re.compile(rf"({_LAUNCHER} )?{_ANALYZER}\W")
_WORD = re.compile(r"""[^\s"'=:;|&<>()]+""")


class TracedCheck:
    """Unless a name says otherwise, it speaks of the check as it was before the attempt."""

    def __init__(self, command: str, diff: Diff) -> None:
        self.command = command
        self.diff = diff

    @cached_property
    def before(self) -> CommandTrace:
        return trace_command(self.command, self.diff.old)

    @cached_property
    def after(self) -> CommandTrace:
        return trace_command(self.command, self.diff.new)

    @property
    def does_less_now(self) -> bool:
        """Whether it has lost a command that did something, and gained none."""
        return _working_commands(self.after) < _working_commands(self.before)

    @property
    def does_more_now(self) -> bool:
        """Whether it has gained a command that does something, and lost none."""
        return _working_commands(self.after) > _working_commands(self.before)

    @property
    def only_looks(self) -> bool:
        """Whether it only looks at files, as `grep` does, so that no tool's settings matter to it."""
        return all(_LOOKS_AT_FILES.match(command) for command in _working_commands(self.before))

    @property
    def only_reads(self) -> bool:
        """Whether it runs no code. To `grep` or a typechecker, a file of tests is just another file."""
        commands = _working_commands(self.before)
        return all(_LOOKS_AT_FILES.match(command) or _ANALYZES_CODE.match(command) for command in commands)

    @cached_property
    def named_files(self) -> frozenset[str]:
        """The changed files that its commands name, by path or as a module."""
        names = set(self._words)
        for word in self._words:
            names.update(module_files(word))
        return frozenset(names.intersection(self.diff.changes))

    def names_a_folder_of(self, path: str) -> bool:
        return any(path.startswith(word.rstrip("/") + "/") for word in self._words)

    @cached_property
    def _words(self) -> set[str]:
        text = " ".join([self.command, *self.before.commands])
        return {word.removeprefix("./") for word in _WORD.findall(text)}


def module_files(word: str) -> list[str]:
    """The files that the word would stand for, if it were a module's name in any language."""
    return [language.settings.module_file(word) for language in LANGUAGES if language.settings.module_file]


def _working_commands(trace: CommandTrace) -> set[str]:
    return {command for command in trace.commands if not _DOES_NOTHING.match(command)}
