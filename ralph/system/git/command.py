"""Starting git. It runs without hooks, and in its own session, so that Ctrl-C cannot cut a command short."""

import os
import signal
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ralph.model.errors import RalphError

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "gc.auto=0",
)
_ENV = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_TERMINAL_PROMPT": "0", "LANGUAGE": "C"}

KILLED_WITH_GROUP = (-signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP)
"""A signal to ralph's process group also kills a child that has not yet left the group."""


class GitError(RalphError):
    def __init__(self, message: str, stderr: str = "") -> None:
        super().__init__(message)
        self.disk_is_full = "No space left" in stderr or "Out of diskspace" in stderr


@dataclass(frozen=True)
class GitCommand:
    """Runs git in one working tree. With `index`, git uses that file instead of the user's index."""

    root: Path
    git_dir: Path
    common_dir: Path
    index: Path | None = None

    def call(
        self,
        *args: str,
        stdin: bytes | None = None,
        env: Mapping[str, str] = {},
        as_user: bool = False,
        config: Iterable[str] = (),
    ) -> tuple[int, bytes, str]:
        """Exit code, stdout and stderr. `as_user` keeps the user's hooks and terminal."""
        import git  # GitPython cannot be imported where git is missing, and `ralph doctor` must say so

        argv = ["git"]
        if not as_user:
            for setting in (*_SETTINGS, *config):
                argv += ["-c", setting]
        index = {"GIT_INDEX_FILE": str(self.index)} if self.index else {}
        for _ in range(3):
            handle: Any = git.Git(self.root).execute(
                [*argv, *args],
                as_process=True,
                istream=subprocess.PIPE if stdin else subprocess.DEVNULL,
                env={**_ENV, **index, **env},
                start_new_session=not as_user,
            )
            out, err = handle.proc.communicate(stdin or None)
            killed_before_it_began = handle.proc.returncode in KILLED_WITH_GROUP and not (out or err)
            if as_user or not killed_before_it_began:
                break
        return handle.proc.returncode, out, err.decode(errors="replace").strip()

    def raw(self, *args: str, **options: Any) -> bytes:
        """The output as it is. Raises GitError if git fails."""
        code, out, err = self.call(*args, **options)
        if code:
            raise GitError(f"git {args[0]} failed in {self.root}: {err}", err)
        return out

    def run(self, *args: str, **options: Any) -> str:
        """The output as text. Raises GitError if git fails."""
        return os.fsdecode(self.raw(*args, **options)).removesuffix("\n")

    def try_run(self, *args: str, **options: Any) -> str | None:
        """The output as text, or None if git fails."""
        code, out, _ = self.call(*args, **options)
        return None if code else os.fsdecode(out).removesuffix("\n")


def join_fields(items: Iterable[str]) -> bytes:
    """The input for a command that is given -z."""
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def split_fields(output: str | None) -> list[str]:
    """The output of a command that was given -z."""
    return (output or "").split("\0")[:-1]
