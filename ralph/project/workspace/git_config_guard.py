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
_USUAL_FOR_A_PERSON = ("remote.", "user.", "push.", "pull.", "fetch.", "rebase.", "rerere.", "gui.")
_LINK = 0

GitFile = tuple[str, int]
"""Contents and mode, or a link's target and `_LINK`. The text is Latin-1, which keeps any bytes in JSON."""


class GitConfigGuard:
    """One for the whole repository, as all its worktrees share these files.

    With `person_at_work`, somebody is using another checkout, and the changes that people make may stay.
    """

    def __init__(
        self, git: Git, frozen: dict[str, GitFile] | None = None, *, person_at_work: bool = False
    ) -> None:
        self._git, self._folder, self._person_at_work = git, git.common_dir, person_at_work
        self._lock = threading.Lock()
        self.frozen = self._read() if frozen is None else frozen
        """By name within git's folder."""

    def repair(self, emit: Emit, story: str | None = None, before: float | None = None) -> None:
        """With `before`, leave alone what was changed after that time."""
        with self._lock:
            found = self._read()
            changed = self._changed(found, before)
            if not changed:
                return
            wanted = self._settings()
            for name in changed:
                _write(self._folder / name, self.frozen.get(name))
            if "config" in changed and self._keep_harmless(wanted):
                changed.remove("config")
            self.frozen["config"] = self._read()["config"]
            if changed:
                undo = self._back_up({name: found.get(name) for name in changed})
                what = f"Put back git's own files, which changed during the run: {listed(changed)}."
                emit(
                    Notice(story=story, level="warning", message=f"{what} To undo that: {undo}", command=undo)
                )

    def _changed(self, found: dict[str, GitFile], before: float | None) -> list[str]:
        changed = [name for name in found | self.frozen if found.get(name) != self.frozen.get(name)]
        if self._person_at_work:
            changed = [name for name in changed if name != "info/exclude"]
        if before:
            changed = [name for name in changed if not files.changed_since(self._folder / name, before)]
        return changed

    def _back_up(self, found: dict[str, GitFile | None]) -> str:
        """Keep these files, and return the command that brings them back."""
        backup = self._folder / "ralph" / "git-files" / str(time.time_ns())
        for name, file in found.items():
            _write(backup / name, file)
        return shlex.join(["cp", "-RP", f"{backup}/.", str(self._folder)])

    def _keep_harmless(self, wanted: set[str]) -> bool:
        """Set again what does no harm, such as husky's hooks. True if nothing else had changed."""
        differences = wanted ^ self._settings()
        allowed = _HARMLESS + _USUAL_FOR_A_PERSON if self._person_at_work else _HARMLESS
        harmless = {setting for setting in differences if setting.startswith(allowed)}
        for setting in harmless & wanted:
            settings.put_in_file(self._git, self._folder / "config", setting)
        return differences == harmless

    def _settings(self) -> set[str]:
        return settings.in_file(self._git, self._folder / "config")

    def _read(self) -> dict[str, GitFile]:
        hooks = [
            f"hooks/{path.name}" for path in (self._folder / "hooks").glob("*") if path.suffix != ".sample"
        ]
        found = {}
        for name in [*_FILES, *hooks]:
            path = self._folder / name
            if path.is_symlink():
                found[name] = (os.fsencode(path.readlink()).decode("latin-1"), _LINK)
            elif (data := files.read(path)) is not None:
                found[name] = (data.decode("latin-1"), path.stat().st_mode)
        return found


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
