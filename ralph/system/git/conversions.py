"""What git does to a file between the disk and a commit: line ends, filters, LFS, ident and encodings."""

import contextlib
import filecmp
import hashlib
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from ralph.system.git.command import join_fields, split_fields
from ralph.system.git.repository import Git

_CONVERTING = ("text", "crlf", "eol", "filter", "ident", "working-tree-encoding")


def attributes(git: Git, paths: Collection[str], *, of_index: bool = False) -> dict[str, dict[str, str]]:
    """The attributes that convert each path, if it has any. `of_index` reads .gitattributes from there."""
    if not paths:
        return {}
    options = ["--cached"] if of_index else []
    fields = split_fields(git.run("check-attr", "--all", "-z", "--stdin", *options, stdin=join_fields(paths)))
    found: dict[str, dict[str, str]] = {}
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        if name in _CONVERTING and value != "unset":
            found.setdefault(path, {})[name] = value
    return found


def in_lfs(git: Git, paths: Collection[str]) -> set[str]:
    """Those of which git would store only a pointer. Where LFS is not installed, it stores the whole file."""
    marked = {path for path, found in attributes(git, paths).items() if found.get("filter") == "lfs"}
    if marked and git.try_run("config", "--get-regexp", r"^filter\.lfs\.(clean|process)$", "."):
        return marked
    return set()


def unedited(git: Git, blobs: Mapping[str, str]) -> set[str]:
    """Of files that git calls modified, those that hold just what a checkout of these blobs writes.

    That happens to a file that was committed before the rule that converts it. git then calls it modified
    however often it is checked out. The blobs are those of the index.
    """
    converted = attributes(git, blobs)
    found = {path for path in converted if is_verbatim(git.root / path, blobs[path])}
    rest = [path for path in converted if path not in found and _may_differ_on_checkout(converted[path])]
    return found | _as_checked_out(git, rest) if rest else found


def is_verbatim(file: Path, blob: str) -> bool:
    """Whether the file's bytes are the blob's, with no conversion."""
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    with contextlib.suppress(FileNotFoundError):
        if file.is_file():
            header = b"blob %d\0" % file.stat().st_size
            with file.open("rb") as stream:
                return hashlib.file_digest(stream, lambda: hashlib.new(algorithm, header)).hexdigest() == blob
    return False


def _may_differ_on_checkout(found: dict[str, str]) -> bool:
    """LFS writes a blob that is no pointer as it is, and would download the file of one that is."""
    if found.get("filter") == "lfs":
        return False
    return found.get("text") != "auto" or not found.keys() <= {"text", "eol"}


def _as_checked_out(git: Git, paths: Collection[str]) -> set[str]:
    same = set()
    with tempfile.TemporaryDirectory(prefix="ralph-", dir=git.git_dir) as folder:
        git.try_run("checkout-index", "-z", "--stdin", f"--prefix={folder}/", stdin=join_fields(paths))
        for path in paths:
            with contextlib.suppress(FileNotFoundError):
                if filecmp.cmp(git.root / path, Path(folder, path), shallow=False):
                    same.add(path)
    return same
