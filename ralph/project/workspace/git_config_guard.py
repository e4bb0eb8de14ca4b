"""git's configuration and hooks as they were when the run began, and putting them back."""

import contextlib
import os
import shlex
import shutil
import stat
import threading
import time
from pathlib import Path

from ralph.model.events import Emit, Notice
from ralph.model.text import listed
from ralph.system import bounded, files
from ralph.system.git import Git, lfs, settings

_FILES = ("config", "config.worktree", "info/exclude", "info/attributes")
_HARMLESS = ("branch.", "submodule.", "lfs.", "core.hookspath\n.husky")
_RUN_BY_LFS = ("lfs.extension.", "lfs.customtransfer.")
_LFS_HOOKS = {f"hooks/{name}": name for name in lfs.HOOKS}
_USUAL_FOR_A_PERSON = ("remote.", "user.", "push.", "pull.", "fetch.", "rebase.", "rerere.", "gui.")
_LINK = 0
_GROWTH = 1 << 16  # bytes

GitFile = tuple[str, int]
"""Contents and mode, or a link's target and `_LINK`. The text is Latin-1, which keeps any bytes in JSON."""


class GitConfigGuard:
    """One for the whole repository, as all its worktrees share these files.

    With `person_at_work`, somebody is using another checkout, and the changes that people make may stay.
    So does exactly what Git LFS installs: without it, a push would send pointers and not the files.
    """

    def __init__(
        self, git: Git, frozen: dict[str, GitFile] | None = None, *, person_at_work: bool = False
    ) -> None:
        self._git, self._folder, self._person_at_work = git, git.common_dir, person_at_work
        self._lock = threading.Lock()
        self.frozen = self._read() if frozen is None else frozen
        """By name within git's folder."""
        self._lfs_is_new = not lfs.holds_files(git)

    def repair(self, emit: Emit, story: str | None = None, before: float | None = None) -> None:
        """With `before`, leave alone what was changed after that time."""
        with self._lock:
            found = self._read(self.frozen)
            if changed := self._changed(found, before):
                backup = self._back_up([name for name in changed if name in found])
                lost = self._put_back(found, changed)
                for name in set(changed) - set(lost):
                    files.remove(backup / name)
                if lost:
                    undo = shlex.join(["cp", "-RP", f"{backup}/.", str(self._folder)])
                    what = f"Put back git's own files, which changed during the run: {listed(lost)}."
                    message = f"{what} To undo that: {undo}"
                    emit(Notice(story=story, level="warning", message=message, command=undo))
                else:
                    files.remove(backup)
            if lfs.holds_files(self._git) and (self._lfs_is_new or "hooks/pre-push" not in self.frozen):
                self._hook_up_lfs(emit)

    def _put_back(self, found: dict[str, GitFile], changed: list[str]) -> list[str]:
        """Returns the files that have lost a change by it."""
        wanted, kept = self._settings(), self._written_by_lfs(found, changed)
        self.frozen.update({name: found[name] for name in kept})
        lost = [name for name in changed if name not in kept]
        for name in lost:
            _write(self._folder / name, self.frozen.get(name))
        if "config" in lost and self._keep_harmless(wanted):
            lost.remove("config")
        if config := _read_file(self._folder / "config"):
            self.frozen["config"] = config
        return lost

    def _written_by_lfs(self, found: dict[str, GitFile], changed: list[str]) -> list[str]:
        """The hooks that are byte for byte what LFS makes of those that were there."""
        names = [name for name in changed if name in _LFS_HOOKS and name in found]
        if not names:
            return []
        old = {hook: _contents(self.frozen[name]) for name, hook in _LFS_HOOKS.items() if name in self.frozen}
        hooks = lfs.installation(old).hooks
        is_a_script = {name: found[name][1] & stat.S_IXUSR for name in names}
        return [
            name
            for name in names
            if is_a_script[name] and _contents(found[name]) == hooks.get(_LFS_HOOKS[name])
        ]

    def _hook_up_lfs(self, emit: Emit) -> None:
        """LFS installs its hooks as it stores a file, but not under ralph's git, which has no hooks."""
        folder = settings.hooks_folder(self._git)
        if folder.resolve() == (self._folder / "hooks").resolve():
            for hook, data in lfs.installation({}).hooks.items():
                if not os.path.lexists(folder / hook):
                    self.frozen[f"hooks/{hook}"] = file = (data.decode("latin-1"), stat.S_IFREG | 0o755)
                    _write(folder / hook, file)
        is_new, self._lfs_is_new = self._lfs_is_new, False
        if is_new and not lfs.is_hooked_up(self._git):
            message = (
                "The repository now has files in Git LFS, but your pre-push hook does not upload them. "
                "Before you push, see `git lfs update --manual`."
            )
            emit(Notice(level="warning", message=message))

    def _changed(self, found: dict[str, GitFile], before: float | None) -> list[str]:
        changed = [name for name in found | self.frozen if found.get(name) != self.frozen.get(name)]
        if self._person_at_work:
            changed = [name for name in changed if name != "info/exclude"]
        if before:
            changed = [name for name in changed if not files.changed_since(self._folder / name, before)]
        return changed

    def _back_up(self, names: list[str]) -> Path:
        backup = self._folder / "ralph" / "git-files" / str(time.time_ns())
        for name in names:
            (backup / name).parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileNotFoundError):  # an agent may be at work in another worktree
                shutil.copy(self._folder / name, backup / name, follow_symlinks=False)
        return backup

    def _keep_harmless(self, wanted: set[str]) -> bool:
        """Set again what does no harm, such as husky's hooks. True if nothing else had changed."""
        present = self._settings()
        differences = wanted ^ present
        allowed = _HARMLESS + _USUAL_FOR_A_PERSON if self._person_at_work else _HARMLESS
        harmless = {setting for setting in differences if setting.startswith(allowed)}
        harmless -= {setting for setting in harmless if setting.startswith(_RUN_BY_LFS)}
        keep = harmless & wanted
        if any(setting.startswith("filter.lfs.") for setting in wanted - present):
            lfs_filter = lfs.installation({}).filter
            if lfs_filter & (wanted - present):  # all of it, as git fails on a filter that is set in part
                harmless |= lfs_filter & differences
                keep |= lfs_filter
        for setting in keep:
            settings.put_in_file(self._git, self._folder / "config", setting)
        return differences == harmless

    def _settings(self) -> set[str]:
        return settings.in_file(self._git, self._folder / "config")

    def _read(self, earlier: dict[str, GitFile] | None = None) -> dict[str, GitFile]:
        """With `earlier`, a file that has grown a lot since is read only far enough to differ."""
        hooks = [
            f"hooks/{path.name}" for path in (self._folder / "hooks").glob("*") if path.suffix != ".sample"
        ]
        found = {}
        for name in [*_FILES, *hooks]:
            most = None if earlier is None else len(earlier.get(name, ("", 0))[0]) + _GROWTH
            if file := _read_file(self._folder / name, most):
                found[name] = file
        return found


def _read_file(path: Path, most: int | None = None) -> GitFile | None:
    if path.is_symlink():
        return os.fsencode(path.readlink()).decode("latin-1"), _LINK
    data = files.read(path) if most is None else bounded.start_of(path, most)
    return None if data is None else (data.decode("latin-1"), path.stat().st_mode)


def _contents(file: GitFile) -> bytes:
    return file[0].encode("latin-1")


def _write(path: Path, file: GitFile | None) -> None:
    if file is None:
        files.remove(path)
        return
    text, mode = file
    if mode == _LINK:
        files.remove(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(text.encode("latin-1")))
    else:
        files.write(path, text.encode("latin-1"))
        path.chmod(mode & 0o777)
