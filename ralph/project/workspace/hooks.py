"""The user's commit hooks, as they were when the run began."""

import os
import shutil
import tempfile
from pathlib import Path

from ralph.system import files
from ralph.system.git import Git, settings
from ralph.system.process import Finished, Shell

_TIMEOUT = 15 * 60


class Hooks:
    """Hooks run where they lie, unless they have changed since: then a copy of the old ones runs."""

    def __init__(self, git: Git) -> None:
        self._folder = settings.hooks_folder(git)
        # husky's hooks only call the scripts in the folder above them.
        self._top = self._folder.parent if self._folder.name == "_" else self._folder
        self._frozen = self._read()
        self._active = {path.name for path in self._folder.glob("*") if os.access(path, os.X_OK)}
        if self._top != self._folder:
            self._active &= {path.name for path in self._top.glob("*")}

    def has(self, name: str) -> bool:
        return name in self._active

    @property
    def see_messages(self) -> bool:
        return self.has("prepare-commit-msg") or self.has("commit-msg")

    def source(self, name: str) -> str:
        """The hook's text, if it is a shell script."""
        text = self._frozen.get(Path(name), b"").decode(errors="replace")
        return text if not text.startswith("#!") or "sh" in text.partition("\n")[0] else ""

    def pre_commit(self, shell: Shell, git: Git, log: Path) -> Finished:
        """Run it with a copy of git's index as what is staged."""
        assert git.index
        with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
            index = shutil.copy2(git.index, folder)
            return self._run(shell.with_env({"GIT_INDEX_FILE": str(index)}), "pre-commit", log=log)

    def message(self, shell: Shell, text: str) -> tuple[str, Finished | None]:
        """The commit message as the hooks leave it, and the run of the one that refused it, if any."""
        for name, more in (("prepare-commit-msg", ["message"]), ("commit-msg", [])):
            if self.has(name):
                with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
                    draft = Path(folder, "COMMIT_EDITMSG")
                    draft.write_text(text, "utf-8", errors="replace")
                    if not (done := self._run(shell, name, str(draft), *more)).ok:
                        return text, done
                    text = draft.read_text("utf-8", errors="replace")
        return text, None

    def _run(self, shell: Shell, name: str, *args: str, log: Path | None = None) -> Finished:
        shell = shell.with_env({"GIT_EDITOR": ":"})
        hook = self._folder / name
        with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
            if self._read() != self._frozen or not os.access(hook, os.X_OK):
                copy = Path(folder, self._top.name)
                for path, data in self._frozen.items():
                    files.write(copy / path, data)
                    (copy / path).chmod(0o755)
                hook = copy / hook.relative_to(self._top)
            return shell.run([str(hook), *args], log=log, timeout=_TIMEOUT)

    def _read(self) -> dict[Path, bytes]:
        found = (path for folder in {self._top, self._folder} for path in folder.glob("*") if path.is_file())
        return {path.relative_to(self._top): path.read_bytes() for path in found if path.suffix != ".sample"}
