"""Reading files out of git: any number of them through one process, and any size of them in chunks."""

import os
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph.system.git.command import KILLED_WITH_GROUP, GitCommand, GitError

CHUNK = 1 << 20


class Blob(NamedTuple):
    id: str
    size: int
    head: bytes
    """Its first bytes, or all of them."""


class BlobReader:
    """Its process starts with the first read, and ends when the reader is dropped. It is for one thread."""

    def __init__(self, git: GitCommand) -> None:
        self._git = git
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, name: str, most: int) -> Blob | None:
        """`name` is an id or TREE:PATH. None if it names no file."""
        if "\n" in name or "\0" in name or name.endswith("\r"):  # it does not fit on a line of its own
            id = None if "\0" in name else self._git.try_run("rev-parse", "-q", "--verify", name)
            return self.read(id, most) if id else None
        process, header = self._ask(name)
        assert process.stdout
        if not header[-1].isdigit():  # "missing"
            return None
        id, kind, size = header[0].decode(), header[1], int(header[2])
        head = process.stdout.read(min(size, most))
        if len(head) < min(size, most):
            raise self._failure(process)
        if size - len(head) < CHUNK:
            process.stdout.read(size - len(head) + 1)
        else:  # a new process costs less than waiting for the rest
            self._close()
        return Blob(id, size, head) if kind == b"blob" else None

    def _ask(self, name: str) -> tuple[subprocess.Popen[bytes], list[bytes]]:
        if self._process is None:
            self._process = self._git.start("cat-file", "--batch")
            self._end = weakref.finalize(self, _end, self._process)
        process = self._process
        assert process.stdin and process.stdout
        try:
            os.write(process.stdin.fileno(), os.fsencode(name) + b"\n")
            header = process.stdout.readline()
        except BrokenPipeError:
            header = b""
        if header:
            return process, header.split()
        failure = self._failure(process)
        if process.returncode in KILLED_WITH_GROUP:
            return self._ask(name)
        raise failure

    def _failure(self, process: subprocess.Popen[bytes]) -> GitError:
        failure = _failure(self._git, "cat-file", process)
        self._close()
        return failure

    def _close(self) -> None:
        self._end()
        self._process = None


_readers: weakref.WeakValueDictionary[tuple[int, int], BlobReader] = weakref.WeakValueDictionary()


def reader_of(git: GitCommand) -> BlobReader:
    """This thread's. Holders share it, or each that awaits the garbage collector would keep a process."""
    return _readers.setdefault((threading.get_ident(), id(git)), BlobReader(git))


def chunks(git: GitCommand, id: str) -> Iterator[bytes]:
    """All of a blob."""
    return output(git, "cat-file", "blob", id)


def store_files(git: GitCommand, paths: Sequence[Path]) -> list[str]:
    """The ids of these files' bytes as they are on the disk, which git reads by itself."""
    if not paths:
        return []
    quoted = ('"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"\n' for path in paths)
    options = ("-w", "--no-filters", "--stdin-paths")
    return git.run("hash-object", *options, stdin="".join(quoted).encode()).split()


def store_all(git: GitCommand, contents: Iterable[bytes]) -> list[str]:
    """Their ids. Only one is held at a time."""
    with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
        paths: list[Path] = []
        for data in contents:
            paths.append(Path(folder, str(len(paths))))
            paths[-1].write_bytes(data)
        return store_files(git, paths)


def output(git: GitCommand, *args: str) -> Iterator[bytes]:
    """What a command prints, in chunks. Raises GitError if it fails."""
    process, has_begun = git.start(*args), False
    assert process.stdout
    try:
        while chunk := process.stdout.read(CHUNK):
            has_begun = True
            yield chunk
        failure = _failure(git, args[0], process)
    finally:
        _end(process)
    if process.returncode in KILLED_WITH_GROUP and not has_begun:
        yield from output(git, *args)
    elif process.returncode:
        raise failure


def _failure(git: GitCommand, command: str, process: subprocess.Popen[bytes]) -> GitError:
    """For a process whose output has ended."""
    message = process.communicate()[1].decode(errors="replace").strip()
    return GitError(f"git {command} failed in {git.root}: {message}")


def _end(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
