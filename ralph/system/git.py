"""All of git. Commands run without hooks, and in their own session, so that Ctrl-C cannot cut one short."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ralph.model.errors import RalphError

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "gc.auto=0",
)
_ENV = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_TERMINAL_PROMPT": "0", "LANGUAGE": "C"}
_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "ralph"), ("EMAIL", "ralph@localhost"))
}
_ABSENT = "000000"
# A signal to ralph's process group also kills a child that has not yet left the group.
KILLED_WITH_GROUP = (-signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP)


class GitError(RalphError):
    def __init__(self, message: str, stderr: str = "") -> None:
        super().__init__(message)
        self.disk_is_full = "No space left" in stderr or "Out of diskspace" in stderr


class Entry(NamedTuple):
    """A file in a tree."""

    mode: str
    blob: str


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


@dataclass
class Status:
    """How the working tree differs from an index. Folders end with a slash."""

    head: str | None = None
    branch: str | None = None
    staged: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    submodules: list[str] = field(default_factory=list)
    """Those that hold work of their own."""


@cache
def _gitpython(root: Path) -> Any:
    from git import Git as Command  # slow to import, and `ralph status` does without

    return Command(root)


@dataclass(frozen=True)
class Git:
    """One working tree. With `index`, commands use that file instead of the user's index."""

    root: Path
    git_dir: Path
    common_dir: Path
    index: Path | None = None

    @staticmethod
    def find(start: Path) -> "Git | None":
        argv = ["git", "rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir"]
        try:
            done = subprocess.run(argv, cwd=start, capture_output=True, check=False)
        except FileNotFoundError as error:
            raise RalphError(f"Cannot run git in {start}: {error}. Install git, or check the path.") from None
        if done.returncode in KILLED_WITH_GROUP:
            return Git.find(start)
        if b"dubious ownership" in done.stderr:
            raise GitError(os.fsdecode(done.stderr).strip())
        if done.returncode:
            return None
        root, git_dir, common_dir = (
            (start / line).resolve() for line in os.fsdecode(done.stdout).splitlines()
        )
        return Git(root, git_dir, common_dir)

    @staticmethod
    def init(folder: Path) -> "Git":
        folder.mkdir(parents=True, exist_ok=True)
        folder = folder.resolve()
        git = Git(folder, folder / ".git", folder / ".git")
        git.run("init", "-q", "-b", "main")
        return git

    # Commands

    def call(
        self,
        *args: str,
        stdin: bytes | None = None,
        env: Mapping[str, str] = {},
        as_user: bool = False,
        config: Iterable[str] = (),
    ) -> tuple[int, bytes, str]:
        """Exit code, stdout and stderr. `as_user` keeps the user's hooks and terminal."""
        settings = [] if as_user else [word for setting in (*_SETTINGS, *config) for word in ("-c", setting)]
        index = {"GIT_INDEX_FILE": str(self.index)} if self.index else {}
        for _ in range(3):
            handle = _gitpython(self.root).execute(
                ["git", *settings, *args],
                as_process=True,
                istream=subprocess.PIPE if stdin else subprocess.DEVNULL,
                env={**_ENV, **index, **env},
                start_new_session=not as_user,
            )
            out, err = handle.proc.communicate(stdin or None)
            if as_user or out or err or handle.proc.returncode not in KILLED_WITH_GROUP:
                break
        return handle.proc.returncode, out, err.decode(errors="replace").strip()

    def raw(self, *args: str, **options: Any) -> bytes:
        code, out, err = self.call(*args, **options)
        if code:
            raise GitError(f"git {args[0]} failed in {self.root}: {err}", err)
        return out

    def run(self, *args: str, **options: Any) -> str:
        return os.fsdecode(self.raw(*args, **options)).removesuffix("\n")

    def try_run(self, *args: str, **options: Any) -> str | None:
        """The output, or None if git says no."""
        code, out, _ = self.call(*args, **options)
        return None if code else os.fsdecode(out).removesuffix("\n")

    def paths(self, *args: str, **options: Any) -> list[str]:
        """The output of a command that was given -z."""
        return os.fsdecode(self.raw(*args, **options)).split("\0")[:-1]

    # Refs and history

    def resolve(self, name: str) -> str | None:
        return self.try_run("rev-parse", "-q", "--verify", "--end-of-options", name)

    def tree_of(self, commit: str) -> str:
        return self.run("rev-parse", f"{commit}^{{tree}}")

    def branch(self) -> str | None:
        ref = self.try_run("symbolic-ref", "-q", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def refs(self, prefix: str) -> dict[str, str]:
        lines = self.run("for-each-ref", "--format=%(refname) %(objectname)", prefix).splitlines()
        return dict(line.split(" ") for line in lines)

    def set_ref(self, ref: str, commit: str, old: str | None = None) -> None:
        """With `old`, only if the ref is still there."""
        self.run("update-ref", "-m", "ralph", ref, commit, *([] if old is None else [old]))

    def delete_ref(self, ref: str) -> None:
        self.run("update-ref", "-d", ref)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.try_run("merge-base", "--is-ancestor", older, newer) is not None

    def signs(self) -> bool:
        return self.try_run("config", "--type=bool", "commit.gpgsign") == "true"

    def commit(self, tree: str, parent: str | None, message: str, *, sign: bool = False) -> str:
        """A commit by the user, for a branch. No ref moves."""
        options = [*(["-p", parent] if parent else []), *(["-S"] if sign else [])]
        return self.run("commit-tree", *options, tree, stdin=message.encode(errors="replace"), as_user=sign)

    def draft(self, tree: str, parent: str | None, message: str) -> str:
        """A commit that only holds a tree for ralph. It needs no identity and no signature."""
        options = ["-p", parent] if parent else []
        return self.run("commit-tree", *options, tree, stdin=message.encode(errors="replace"), env=_IDENTITY)

    def landed(self, revision: str = "HEAD") -> list[tuple[str, str, str, list[str]]]:
        """Commit, story id, subject and evidence of each story in the history, newest first."""
        fields = "%H%n%(trailers:key=Ralph-Story,valueonly,separator=%x2C)%n%s%n"
        fields += "%(trailers:key=Ralph-Evidence,valueonly,separator=%x2C)"
        log = self.try_run(
            "log", "-z", "--no-show-signature", "--grep=^Ralph-Story: ", f"--format={fields}", revision, "--"
        )
        records = [record.split("\n") for record in (log or "").split("\0") if record]
        return [
            (commit, story, subject, [label for label in labels.replace(",", " ").split() if label != "none"])
            for commit, story, subject, labels in records
        ]

    # Trees

    def empty_tree(self) -> str:
        return self.run("mktree")

    def read(self, tree: str, path: str) -> bytes | None:
        code, out, _ = self.call("cat-file", "blob", f"{tree}:{path}")
        return None if code else out

    def size(self, blob: str) -> int:
        return int(self.run("cat-file", "-s", blob))

    def store(self, data: bytes, mode: str = "100644") -> Entry:
        return Entry(mode, self.run("hash-object", "-w", "--stdin", stdin=data))

    def files(self, tree: str) -> list[str]:
        return self.paths("ls-tree", "-r", "-z", "--name-only", tree)

    def changes(self, old: str, new: str) -> list[Change]:
        return [] if old == new else _changes(self.paths("diff-tree", "-r", "-z", "--no-renames", old, new))

    def diff(self, old: str, new: str) -> tuple[list[Change], str]:
        """The changes and their patch, for the price of one process. Huge files count as binary."""
        if old == new:
            return [], ""
        options = ("-r", "-z", "--raw", "-p", "--no-renames", "--no-ext-diff", "--no-textconv")
        output = self.raw("diff-tree", *options, old, new, config=["core.bigFileThreshold=4m"])
        records, _, patch = output.partition(b"\0\0")
        return _changes(os.fsdecode(records).split("\0") if records else []), patch.decode(errors="replace")

    def patch(self, old: str, new: str) -> str:
        return self.diff(old, new)[1]

    def holds_text(self, tree: str, text: str) -> bool:
        """Whether any file in the tree has the text's longest line. It stays off the command line."""
        line = max(text.splitlines(), key=len)
        return self.try_run("grep", "-qF", "-f", "-", tree, "--", stdin=os.fsencode(line)) is not None

    def edited(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """The tree with these files replaced, added or (None) removed."""
        if not entries:
            return tree
        with self.scratch_index(tree) as git:
            git.set_entries(entries, len(tree))
            return git.run("write-tree")

    def rebase_tree(self, old: str, new: str, onto: str) -> tuple[str | None, list[str]]:
        """The tree of `onto` with the change from `old` to `new`; or None and the paths in conflict."""
        if old == onto:
            return new, []
        with self.scratch_index(onto) as git:
            patch = f"{git.index}.patch"  # it may be too large to hold
            self.run(
                "diff-tree", "-p", "--binary", "--full-index", "--no-renames", f"--output={patch}", old, new
            )
            if (
                not Path(patch).stat().st_size
                or git.try_run("apply", "--cached", "--3way", "--whitespace=nowarn", patch) is not None
            ):
                return git.run("write-tree"), []
        theirs = {change.path for change in self.changes(old, onto)}
        return None, [change.path for change in self.changes(old, new) if change.path in theirs]

    # The index and the working tree

    @contextlib.contextmanager
    def scratch_index(self, tree: str) -> Iterator["Git"]:
        with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
            git = replace(self, index=Path(folder, "index"))
            git.run("read-tree", tree)
            yield git

    def status(self) -> Status:
        options = ("--branch", "--no-ahead-behind", "-uall", "--ignored=matching", "--ignore-submodules=none")
        env = {} if self.index else {"GIT_OPTIONAL_LOCKS": "0"}
        status = Status()
        for line in self.paths("status", "--porcelain=v2", "-z", "--no-renames", *options, env=env):
            kind, rest = line.split(" ", 1)
            if rest.startswith("branch.oid ") and kind == "#":
                status.head = None if "(" in rest else rest.split()[1]
            elif rest.startswith("branch.head ") and kind == "#":
                status.branch = None if rest.endswith(" (detached)") else rest.split(" ", 1)[1]
            elif kind in "?!":
                (status.untracked if kind == "?" else status.ignored).append(rest)
            elif kind in "1u":
                codes, submodule, *_, path = rest.split(" ", 7 if kind == "1" else 9)
                staged, changed = codes[0], codes[1]
                if staged != ".":
                    status.staged.append(path)
                if submodule[0] == "S" and changed not in ".D":
                    status.submodules.append(path)
                elif changed != ".":
                    status.changed.append(path)
        return status

    def stage(self, paths: Iterable[str]) -> str:
        """Take these paths from the working tree into the index, ignored or not, and return its tree."""
        names = list(paths)
        folders = {folder for name in names for folder in Path(name).parents[:-1]}
        links = tuple(f"{folder}/" for folder in folders if (self.root / folder).is_symlink())
        if links:  # git refuses to look for a file whose folder has become a link
            gone = [name for name in names if name.startswith(links)]
            self.run("update-index", "--force-remove", "-z", "--stdin", stdin=_nul(gone))
        rest = [name for name in names if not name.startswith(links)]
        self.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=_nul(rest))
        return self.run("write-tree")

    def set_entries(self, entries: Mapping[str, Entry | None], hash_length: int) -> None:
        """Replace, add or (None) remove files in the index alone."""
        nothing = Entry("0", "0" * hash_length)
        ordered = sorted(entries.items(), key=lambda item: item[1] is not None)
        lines = ["{} {}\t{}".format(*(entry or nothing), path) for path, entry in ordered]
        self.run("update-index", "-z", "--replace", "--index-info", stdin=_nul(lines))

    def check_out(self, paths: Iterable[str]) -> None:
        self.run("checkout-index", "-f", "-u", "-z", "--stdin", stdin=_nul(paths))

    def ignore_rules(self, paths: Iterable[str]) -> dict[str, tuple[str, str]]:
        """For each ignored path, the file and the rule that ignore it."""
        fields = (self.try_run("check-ignore", "-v", "-z", "--stdin", stdin=_nul(paths)) or "").split("\0")[
            :-1
        ]
        return dict(zip(fields[3::4], zip(fields[::4], fields[2::4], strict=True), strict=True))

    def ignored(self, paths: Iterable[str]) -> list[str]:
        return (self.try_run("check-ignore", "-z", "--stdin", stdin=_nul(paths)) or "").split("\0")[:-1]


def _nul(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def _changes(fields: list[str]) -> list[Change]:
    changes = []
    for record, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = record[1:].split(" ")
        before = None if old_mode == _ABSENT else Entry(old_mode, old_blob)
        changes.append(Change(path, before, None if new_mode == _ABSENT else Entry(new_mode, new_blob)))
    return changes
