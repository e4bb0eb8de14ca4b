"""Starting git. It runs without hooks, and in its own session, so that Ctrl-C cannot cut a command short.

Any command raises GitStuck at its deadline, and Halt if it goes on waiting once the run is cancelled.
"""

import contextlib
import errno
import os
import signal
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ralph.model.errors import RalphError
from ralph.system import disk
from ralph.system.cancel import Cancel
from ralph.system.git import hook_config, variables, waiting
from ralph.system.git.version import require_git

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "gc.auto=0",
    # Large files are streamed, and not held in memory.
    "core.bigFileThreshold=16m",
    "core.packedGitLimit=64m",
    "core.packedGitWindowSize=16m",
)
_ENV = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_TERMINAL_PROMPT": "0", "LANGUAGE": "C", "LC_ALL": "C"}

KILLED_WITH_GROUP = (-signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP)
"""A signal to ralph's process group also kills a child that has not yet left the group."""
_TRIES = 3
_SIGNAL_DELAY = 0.5  # seconds by which such a signal may reach ralph later than its child
_ADVICE = {
    "commit-tree": "Unlock the signing key, or turn commit.gpgsign off",
    "push": "Check the network, the login and the pre-push hook",
    "submodule": "Check that the submodules can be fetched without a question",
}
_GENERAL_ADVICE = "See that it ends by itself: a filter in .gitattributes may hang, or a file be a named pipe"


class GitError(RalphError):
    """`no_room` is one of `disk.NO_ROOM` if that is why git failed, and `places` are where it writes."""

    def __init__(
        self, message: str, stderr: str = "", *, no_room: int | None = None, places: Iterable[Path] = ()
    ) -> None:
        super().__init__(message)
        self.no_room, self.places = no_room or _no_room(0, stderr), tuple(places)

    @property
    def disk_is_full(self) -> bool:
        return self.no_room is not None


class GitStuck(GitError):
    """git was ended before it gave an answer, so nothing follows from it about the repository."""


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
        require_git()
        import git  # GitPython cannot be imported where git is missing

        argv = self._argv(as_user, config)
        env = {**self._env, **env}
        if unwanted := [name for name in variables.inherited() if name not in env]:  # GitPython only adds
            argv = ["env", *(f"-u{name}" for name in unwanted), *argv]
        for _ in range(_TRIES):
            handle: Any = git.Git(self.root).execute(
                [*argv, *args],
                as_process=True,
                istream=subprocess.PIPE if stdin else subprocess.DEVNULL,
                env=env,
                start_new_session=not as_user,
            )
            code, out, err = _outcome(handle.proc, args, stdin or b"")
            if as_user or not _was_killed_before_it_began(code, out, err):
                break
        if as_user and code in KILLED_WITH_GROUP:
            Cancel.current().sleep(_SIGNAL_DELAY)  # if the signal was meant for ralph, this is no failure
        return code, out, err

    def start(self, *args: str, config: Iterable[str] = ()) -> subprocess.Popen[bytes]:
        """For output that is too large to hold. All three streams are pipes, and the caller ends the process.

        At its deadline git is ended, which the caller sees as a failure.
        """
        require_git()
        process = subprocess.Popen(
            [*self._argv(False, config), *args],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**variables.own_environment(), **self._env},
            start_new_session=True,
        )
        waiting.guard(process, _name(args))
        return process

    def raw(self, *args: str, **options: Any) -> bytes:
        """The output as it is. Raises GitError if git fails."""
        code, out, err = self.call(*args, **options)
        if code:
            no_room = _no_room(code, err)
            if not no_room and (refusal := disk.refusal(self._places)):  # git does not always say why
                no_room = refusal.errno
            raise self._error(args, code, err, no_room)
        return out

    def run(self, *args: str, **options: Any) -> str:
        """The output as text. Raises GitError if git fails."""
        return os.fsdecode(self.raw(*args, **options)).removesuffix("\n")

    def try_run(self, *args: str, **options: Any) -> str | None:
        """The output as text, or None if git fails. A full disk is no answer, and raises GitError."""
        code, out, err = self.call(*args, **options)
        if code and (no_room := _no_room(code, err)):
            raise self._error(args, code, err, no_room)
        return None if code else os.fsdecode(out).removesuffix("\n")

    def _argv(self, as_user: bool, config: Iterable[str]) -> list[str]:
        argv = ["git", "-C", str(self.root)]  # if the root is gone, GitPython starts git in our own folder
        if not as_user:
            with _stuck_as_error("config"):
                without_hooks = hook_config.switched_off(self.git_dir)
            for setting in (*_SETTINGS, *without_hooks, *config):
                argv += ["-c", setting]
        return argv

    @property
    def _env(self) -> dict[str, str]:
        return {**_ENV, "GIT_INDEX_FILE": str(self.index)} if self.index else _ENV

    @property
    def _places(self) -> list[Path]:
        """Where git writes. One place stands for its whole disk."""
        places = [self.common_dir, *([self.index.parent] if self.index else [])]
        return places if _on_one_disk(self.root, self.common_dir) else [*places, self.root]

    def _error(self, args: Sequence[str], code: int, err: str, no_room: int | None) -> GitError:
        why = err or (signal.strsignal(-code) if code < 0 else f"exit code {code}")
        return GitError(
            f"git {_name(args)} failed in {self.root}: {why}", no_room=no_room, places=self._places
        )


def ask_in(folder: Path, *args: str) -> tuple[int, bytes, str]:
    """Exit code, stdout and stderr of a command in a folder that may belong to no repository."""
    require_git()
    for _ in range(_TRIES):
        process = subprocess.Popen(
            ["git", "-C", str(folder), *args],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**variables.own_environment(), **_ENV},
            start_new_session=True,
        )
        code, out, err = _outcome(process, args, b"")
        if not _was_killed_before_it_began(code, out, err):
            break
    return code, out, err


def _outcome(process: subprocess.Popen[bytes], args: Sequence[str], stdin: bytes) -> tuple[int, bytes, str]:
    name = _name(args)
    with _stuck_as_error(name):
        out, err = waiting.see_through(process, name, stdin)
    return process.returncode, out, err.decode(errors="replace").strip()


@contextlib.contextmanager
def _stuck_as_error(name: str) -> Iterator[None]:
    try:
        yield
    except waiting.Stuck as stuck:
        raise GitStuck(f"{stuck}. {_ADVICE.get(name, _GENERAL_ADVICE)}.") from None


def _name(args: Sequence[str]) -> str:
    return next((word for word in args if not word.startswith("-")), args[0])


def _was_killed_before_it_began(code: int, out: bytes, err: str) -> bool:
    return code in KILLED_WITH_GROUP and not (out or err)


def _no_room(code: int, err: str) -> int | None:
    if code == -signal.SIGXFSZ:
        return errno.EFBIG
    if "Out of diskspace" in err:
        return errno.ENOSPC
    return disk.reason_in(err)


def _on_one_disk(one: Path, other: Path) -> bool:
    try:
        return one.stat().st_dev == other.stat().st_dev
    except OSError:
        return False


def join_fields(items: Iterable[str]) -> bytes:
    """The input for a command that is given -z."""
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def split_fields(output: str | None) -> list[str]:
    """The output of a command that was given -z."""
    return (output or "").split("\0")[:-1]
