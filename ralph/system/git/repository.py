"""A repository's refs, trees and index."""

import contextlib
import functools
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ralph.model.errors import RalphError
from ralph.system.git import patches
from ralph.system.git.command import GitCommand, GitError, ask_in, join_fields, split_fields
from ralph.system.git.status import Status, parse_status

GITLINK, SYMLINK = "160000", "120000"
"""The modes of a submodule and of a symbolic link."""
_ABSENT = "000000"
_OBJECT_ID = re.compile("[0-9a-f]{40,}")
_ALL_SUBMODULES = "--ignore-submodules=none"  # `ignore = all` in .gitmodules hides one even from diff-tree
_STREAMED = ("core.bigFileThreshold=32m",)  # git holds a smaller file in memory while it hashes it
RALPH_AS_AUTHOR = {
    "GIT_AUTHOR_NAME": "ralph",
    "GIT_AUTHOR_EMAIL": "ralph@localhost",
    "GIT_COMMITTER_NAME": "ralph",
    "GIT_COMMITTER_EMAIL": "ralph@localhost",
}


class TreeEntry(NamedTuple):
    """A file in a tree."""

    mode: str
    blob: str


class Change(NamedTuple):
    """`old` is None for a file that was added, and `new` for one that was deleted."""

    path: str
    old: TreeEntry | None
    new: TreeEntry | None


class Git(GitCommand):
    @staticmethod
    def find(start: Path) -> "Git | None":
        """The repository that the folder lies in, if any."""
        if not start.is_dir():
            raise RalphError(f"Cannot run git in {start}, as there is no such folder. Check the path.")
        code, out, err = ask_in(
            start, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir"
        )
        if "dubious ownership" in err:
            raise GitError(err)
        if code:
            return None
        lines = os.fsdecode(out).removesuffix("\n").split("\n")
        root, git_dir, common_dir = ((start / line).resolve() for line in lines)
        return Git(root, git_dir, common_dir)

    @staticmethod
    def init(folder: Path) -> "Git":
        folder.mkdir(parents=True, exist_ok=True)
        folder = folder.resolve()
        git = Git(folder, folder / ".git", folder / ".git")
        git.run("init", "-q", "-b", "main")
        return git

    # Refs and commits

    def resolve(self, name: str) -> str | None:
        return self.try_run("rev-parse", "-q", "--verify", "--end-of-options", name)

    def tree_of(self, commit: str | None) -> str:
        """For None, which is where a repository without commits stands, the empty tree."""
        if commit is None:
            return self.run("mktree")
        return self.run("rev-parse", f"{commit}^{{tree}}")

    def branch(self) -> str | None:
        """The branch that is checked out."""
        ref = self.try_run("symbolic-ref", "-q", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    def refs(self, *prefixes: str) -> dict[str, str]:
        """Commits by ref."""
        lines = self.run("for-each-ref", "--format=%(refname) %(objectname)", *prefixes).split("\n")
        return dict(line.split(" ") for line in lines if line)

    def set_ref(self, ref: str, commit: str, old: str | None = None) -> None:
        """With `old`, only if the ref is still there."""
        expected = [] if old is None else [old]
        self.run("update-ref", "-m", "ralph", ref, commit, *expected)

    def delete_ref(self, ref: str) -> None:
        self.run("update-ref", "-d", ref)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.try_run("merge-base", "--is-ancestor", older, newer) is not None

    def commit(self, tree: str, parent: str | None, message: str, *, sign: bool = False) -> str:
        """A commit by the user, for a branch. No ref moves."""
        options = ["-p", parent] if parent else []
        if sign:
            options.append("-S")
        return self.run("commit-tree", *options, tree, stdin=message.encode(errors="replace"), as_user=sign)

    def draft(self, tree: str, parent: str | None, message: str) -> str:
        """A commit that only holds a tree for ralph. It needs no identity and no signature."""
        options = ["-p", parent] if parent else []
        text = message.encode(errors="replace")
        return self.run("commit-tree", *options, tree, stdin=text, env=RALPH_AS_AUTHOR)

    # Trees

    def read(self, tree: str, path: str) -> bytes | None:
        code, out, _ = self.call("cat-file", "blob", f"{tree}:{path}")
        return None if code else out

    def store(self, data: bytes) -> TreeEntry:
        return TreeEntry("100644", self.run("hash-object", "-w", "--stdin", stdin=data))

    def files(self, tree: str) -> list[str]:
        return split_fields(self.run("ls-tree", "-r", "-z", "--name-only", tree))

    def blobs_over(self, tree: str, limit: int) -> Iterator[tuple[str, int]]:
        """The tree's blobs of more than so many bytes, with their sizes."""
        for record in split_fields(self.run("ls-tree", "-r", "-z", "--long", tree)):
            _, kind, blob, size = record.partition("\t")[0].split()
            if kind == "blob" and int(size) > limit:
                yield blob, int(size)

    def changes(self, old: str, new: str) -> list[Change]:
        if old == new:
            return []
        are_fixed = _OBJECT_ID.fullmatch(old) and _OBJECT_ID.fullmatch(new)
        return list((_remembered_changes if are_fixed else _changes)(replace(self, index=None), old, new))

    def changed_paths(self, old: str, new: str) -> list[str]:
        return [change.path for change in self.changes(old, new)]

    def patch(self, old: str, new: str) -> str:
        return patches.patch(self, old, new)

    def grep(self, tree: str, pattern: str, pathspecs: Iterable[str], *, lines_after: int = 0) -> str:
        """The lines that match an extended regular expression."""
        return self.try_run("grep", "-hE", f"-A{lines_after}", "-e", pattern, tree, "--", *pathspecs) or ""

    def files_matching(self, tree: str, pattern: str) -> list[str]:
        """Those with a line that matches an extended regular expression."""
        found = self.try_run("grep", "-lzIE", "-e", pattern, tree, "--") or ""
        return [name.removeprefix(f"{tree}:") for name in found.split("\0") if name]

    def holds_text(self, tree: str, text: str) -> bool:
        """Whether any file in the tree has the text's longest line. It stays off the command line."""
        line = max(text.split("\n"), key=len)
        return self.try_run("grep", "-qF", "-f", "-", tree, "--", stdin=os.fsencode(line)) is not None

    def edited(self, tree: str, entries: Mapping[str, TreeEntry | None]) -> str:
        """The tree with these files replaced, added or (None) removed."""
        if not entries:
            return tree
        with self.scratch_index(tree) as git:
            git.set_entries(entries, len(tree))
            return git.write_tree()

    def rebase_tree(self, old: str, new: str, onto: str) -> tuple[str | None, list[str]]:
        """The tree of `onto` with the change from `old` to `new`; or None and the paths in conflict."""
        if old == onto:
            return new, []
        changes, theirs = self.changes(old, new), set(self.changed_paths(old, onto))
        their_folders = {folder for path in theirs for folder in _folders(path)}
        shared, apart = {}, {}
        for path, _, entry in changes:
            if path in theirs or path in their_folders or not theirs.isdisjoint(_folders(path)):
                shared[path] = entry
            else:
                apart[path] = entry
        with self.scratch_index(onto) as git:
            git.set_entries(apart, len(onto))
            if not shared or git._merge_into_index(old, self.edited(old, shared)):
                return git.write_tree(), []
        return None, list(shared)

    def _merge_into_index(self, old: str, new: str) -> bool:
        patch = Path(f"{self.index}.patch")  # it may be too large to hold in memory
        options = ("-p", "--binary", "--full-index", "--no-renames", _ALL_SUBMODULES, f"--output={patch}")
        self.run("diff-tree", *options, old, new)
        return self.try_run("apply", "--cached", "--3way", "--whitespace=nowarn", str(patch)) is not None

    # The index and the working tree

    @contextlib.contextmanager
    def scratch_index(self, tree: str) -> Iterator["Git"]:
        """This repository with a temporary index that holds the tree."""
        with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
            git = replace(self, index=Path(folder, "index"))
            git.run("read-tree", tree)
            yield git

    def write_tree(self) -> str:
        """The tree that the index holds."""
        return self.run("write-tree")

    def staged_tree(self) -> str:
        """The tree that the user's index holds. git is given a copy, as it would write to it."""
        with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
            copy = Path(folder, "index")
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(self.git_dir / "index", copy)
            return replace(self, index=copy).write_tree()

    def status(self, *, as_configured: bool = False) -> Status:
        """With `as_configured`, it lacks what the user has told git to ignore in submodules."""
        options = ["--branch", "--no-ahead-behind", "-uall", "--ignored=matching"]
        if not as_configured:
            options.append(_ALL_SUBMODULES)
        env = {} if self.index else {"GIT_OPTIONAL_LOCKS": "0"}  # leave the user's index alone
        output = self.run(
            "status", "--porcelain=v2", "-z", "--no-renames", *options, env=env, config=_STREAMED
        )
        return parse_status(split_fields(output))

    def written_files(self) -> list[str]:
        """The tracked files that were written since the index saw them, even if with the same contents."""
        return split_fields(self.run("diff-files", "--name-only", "-z", "--ignore-submodules"))

    def indexed(self) -> tuple[set[str], list[str]]:
        """The paths in the index, and those of them that are marked skip-worktree or assume-unchanged."""
        records = split_fields(self.try_run("ls-files", "-v", "-z"))
        return {record[2:] for record in records}, [record[2:] for record in records if record[0] in "Shs"]

    def files_like(self, globs: Iterable[str]) -> list[str]:
        """Tracked or not, but not ignored."""
        options = ("-z", "--cached", "--others", "--exclude-standard", "--")
        return split_fields(self.try_run("ls-files", *options, *(f":(glob){glob}" for glob in globs)))

    def tracks(self, folder: str) -> bool:
        """Whether the index has any file in it."""
        return bool(self.run("ls-files", "--", f":(literal){folder}"))

    def modified_in_index(self, tree: str) -> list[str]:
        """The files that both the index and the tree have, with different contents."""
        options = ("--cached", "-z", "--name-only", "--no-renames", "--diff-filter=M", "--ignore-submodules")
        return split_fields(self.run("diff-index", *options, tree, "--"))

    def forget_times(self, paths: Iterable[str]) -> None:
        """Have git read these files again, though they look unchanged."""
        wanted = set(paths)
        records = split_fields(self.run("ls-files", "--stage", "-z"))
        again = [record for record in records if record.partition("\t")[2] in wanted]
        self.run("update-index", "-z", "--index-info", stdin=join_fields(again))

    def ignores_case(self) -> bool:
        return self.try_run("config", "--type=bool", "core.ignorecase") == "true"

    def untracked_minding_case(self) -> list[str]:
        """The files that are neither ignored nor in the index under exactly their name."""
        options = ("-z", "--others", "--exclude-standard")
        return split_fields(self.run("ls-files", *options, config=["core.ignorecase=false"]))

    def stage(self, paths: Iterable[str]) -> str:
        """Take these paths from the working tree into the index, ignored or not, and return its tree."""
        names = list(paths)
        folders = {folder for name in names for folder in Path(name).parents[:-1]}
        links = tuple(f"{folder}/" for folder in folders if (self.root / folder).is_symlink())
        # git refuses to look for a file whose folder has become a link, or that has become a pipe.
        gone = {name for name in names if name.startswith(links) or _is_special(self.root / name)}
        if gone:
            self.run("update-index", "--force-remove", "-z", "--stdin", stdin=join_fields(gone))
        rest = [name for name in names if name not in gone]
        options = ("--add", "--remove", "--replace", "-z", "--stdin")
        self.run("update-index", *options, stdin=join_fields(rest), config=_STREAMED)
        return self.write_tree()

    def set_entries(self, entries: Mapping[str, TreeEntry | None], hash_length: int) -> None:
        """Replace, add or (None) remove files in the index alone."""
        removals = [f"0 {'0' * hash_length}\t{path}" for path, entry in entries.items() if entry is None]
        others = [f"{entry.mode} {entry.blob}\t{path}" for path, entry in entries.items() if entry]
        self.run("update-index", "-z", "--replace", "--index-info", stdin=join_fields(removals + others))

    def check_out(self, paths: Iterable[str]) -> None:
        """Write these paths from the index into the working tree."""
        self.run("checkout-index", "-f", "-u", "-z", "--stdin", stdin=join_fields(paths))

    def ignored_files(self) -> list[str]:
        """Unlike `status`, this reads no file, and so runs no filter that an agent may have set up."""
        options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return split_fields(self.try_run("ls-files", *options))

    def ignore_rules(self, paths: Iterable[str]) -> dict[str, tuple[str, str]]:
        """For each ignored path, the file and the rule that ignore it."""
        fields = split_fields(self.try_run("check-ignore", "-v", "-z", "--stdin", stdin=join_fields(paths)))
        rules = {}
        for start in range(0, len(fields), 4):
            file, _line, rule, path = fields[start : start + 4]
            rules[path] = (file, rule)
        return rules

    def ignored(self, paths: Iterable[str]) -> list[str]:
        return split_fields(self.try_run("check-ignore", "-z", "--stdin", stdin=join_fields(paths)))


def _folders(path: str) -> list[str]:
    return [path[:end] for end, char in enumerate(path) if char == "/"]


def _is_special(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return stat.S_IFMT(path.lstat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
    return False


def _changes(git: Git, old: str, new: str) -> list[Change]:
    output = git.run("diff-tree", "-r", "-z", "--no-renames", _ALL_SUBMODULES, old, new)
    return _parse_changes(split_fields(output))


_remembered_changes = functools.lru_cache(maxsize=16)(_changes)


def _parse_changes(fields: list[str]) -> list[Change]:
    changes = []
    for record, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = record.removeprefix(":").split(" ")
        changes.append(Change(path, _entry(old_mode, old_blob), _entry(new_mode, new_blob)))
    return changes


def _entry(mode: str, blob: str) -> TreeEntry | None:
    return None if mode == _ABSENT else TreeEntry(mode, blob)
