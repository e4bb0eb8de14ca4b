"""git's configuration and hooks as they were when the run began, and putting them back."""

import os
import shlex
import threading
import time
from pathlib import Path

from ralph.model.events import Emit, Notice
from ralph.model.text import listed
from ralph.system import files
from ralph.system.git import Git, settings

_FILES = ("config", "config.worktree", "info/exclude", "info/attributes")
_HARMLESS = ("branch.", "submodule.", "lfs.", "core.hookspath\n.husky")
_A_PERSONS = ("remote.", "user.", "push.", "pull.", "fetch.", "rebase.", "rerere.", "gui.")

Frozen = dict[str, tuple[str, int]]
"""Contents (a link's target for a link) and mode, by name within git's folder. Latin-1 keeps any bytes."""


class GitConfigGuard:
    """One for the whole repository, as all its worktrees share these files."""

    def __init__(self, git: Git, frozen: Frozen | None = None) -> None:
        self._git, self._folder = git, git.common_dir
        self._lock = threading.Lock()
        self.shared = False
        """Whether a person is at work in another checkout, and so may have made the usual changes."""
        self.frozen = self._read() if frozen is None else frozen

    def repair(self, emit: Emit, story: str | None = None, before: float | None = None) -> None:
        """With `before`, leave alone what was changed after that time."""
        with self._lock:
            now = self._read()
            changed = [name for name in now | self.frozen if now.get(name) != self.frozen.get(name)]
            if self.shared:
                changed = [name for name in changed if name != "info/exclude"]
            if before:
                changed = [name for name in changed if not files.changed_since(self._folder / name, before)]
            if not changed:
                return
            wanted = self._settings()
            for name in changed:
                _write(self._folder / name, self.frozen.get(name))
            if "config" in changed and self._keep_harmless(wanted):
                changed.remove("config")
            self.frozen["config"] = self._read()["config"]
            if changed:
                kept = self._folder / "ralph" / "git-files" / str(time.time_ns())
                for name in changed:
                    _write(kept / name, now.get(name))
                undo = shlex.join(["cp", "-RP", f"{kept}/.", str(self._folder)])
                message = f"Put back git's own files, which changed during the run: {listed(changed)}."
                emit(
                    Notice(
                        story=story, level="warning", message=f"{message} To undo that: {undo}", command=undo
                    )
                )

    def _keep_harmless(self, wanted: set[str]) -> bool:
        """Set again what does no harm, such as husky's hooks. True if nothing else had changed."""
        differences = wanted ^ self._settings()
        usual = _HARMLESS + _A_PERSONS if self.shared else _HARMLESS
        harmless = {setting for setting in differences if setting.startswith(usual)}
        for setting in harmless & wanted:
            settings.put_in_file(self._git, self._folder / "config", setting)
        return differences == harmless

    def _settings(self) -> set[str]:
        return settings.in_file(self._git, self._folder / "config")

    def _read(self) -> Frozen:
        hooks = (self._folder / "hooks").glob("*")
        frozen = {}
        for name in [*_FILES, *(f"hooks/{hook.name}" for hook in hooks if hook.suffix != ".sample")]:
            path = self._folder / name
            if path.is_symlink():
                frozen[name] = (os.fsencode(path.readlink()).decode("latin-1"), 0)
            elif (data := files.read(path)) is not None:
                frozen[name] = (data.decode("latin-1"), path.stat().st_mode)
        return frozen


def _write(path: Path, frozen: tuple[str, int] | None) -> None:
    if frozen is None:
        files.remove(path)
    elif frozen[1]:
        files.write(path, frozen[0].encode("latin-1"))
        path.chmod(frozen[1] & 0o777)
    else:
        files.remove(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(frozen[0].encode("latin-1")))
