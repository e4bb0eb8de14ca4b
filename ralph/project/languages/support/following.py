"""What a language works with when it follows a command into the project's scripts and targets."""

import posixpath
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from ralph.project.languages.support.shell_words import Options
from ralph.project.languages.support.steps import Order

ROOT = "/\0"
"""Stands for the project's root in a path that a script works out for itself."""
FOLDER_OPTIONS = {"-C", "--prefix", "--dir", "--cwd", "--directory"}
"""Options that make a program work in another folder."""

_OUTSIDE = re.compile(r"/|~|\.\.(/|$)")
_NOT_SPELLED_OUT = re.compile(r"[$*?\n\0]")


@dataclass
class CommandTrace:
    """All that a command would run. Paths are relative to the root."""

    commands: list[str] = field(default_factory=list)
    executed: set[str] = field(default_factory=set)
    """Existing files that are run as scripts, as opposed to being arguments of a tool."""
    configs: set[str] = field(default_factory=set)
    """Existing files that options such as --config name."""
    scripts: set[tuple[str, str]] = field(default_factory=set)
    """Package scripts, as the manifest's path and the script's name."""
    missing: set[str] = field(default_factory=set)
    """What would be run but does not exist: a script's path, "npm run NAME" or "make TARGET"."""
    folders: set[str] = field(default_factory=set)
    """Where the commands run."""
    workspace_scripts: set[str] = field(default_factory=set)
    """Names of scripts that are run in workspaces which only a listing of folders could find."""


class Invocation(NamedTuple):
    """One simple command, and the folder in which it runs."""

    program: str
    arguments: list[str]
    cwd: str


class Tracer(Protocol):
    """Follows commands, and notes in `trace` what it finds."""

    trace: CommandTrace

    def text(self, path: str) -> str | None:
        """The text of a file by its path from the root, or None if the project has no such file."""

    def follow_shell(self, text: str, cwd: str) -> None:
        """Follow each command in this shell text."""

    def follow_command(self, words: list[str], cwd: str) -> None:
        """Follow one simple command."""

    def follow_script(self, name: str, cwd: str) -> None:
        """Note that this file is run, and follow it if it is a shell script."""

    def note_configs(self, arguments: list[str], cwd: str) -> None:
        """Note the files that options such as --config name."""

    def group(self, order: Order, runner: str = "") -> AbstractContextManager[None]:
        """Say how the things that are followed within this are run. Otherwise it is taken to be in turn."""
        return nullcontext()

    def folder(self, cwd: str) -> Path | None:
        """Where this folder can be listed. None if the files are those of a commit."""
        return None


Follower = Callable[[Tracer, Invocation], None]


def join(cwd: str, path: str) -> str:
    """The path from the root of what a command in `cwd` calls `path`."""
    if path.startswith(ROOT):
        return posixpath.normpath("." + path.removeprefix(ROOT))
    return posixpath.normpath(posixpath.join(cwd, path))


def working_folder(cwd: str, options: Options) -> str:
    """Where a program works that is started in `cwd` with these options."""
    for name, value in options:
        if name in FOLDER_OPTIONS:
            cwd = join(cwd, value)
    return cwd


def is_inside(path: str) -> bool:
    """Whether the path is in the project, and has no variable or wildcard in it."""
    return not _OUTSIDE.match(path) and not _NOT_SPELLED_OUT.search(path)
