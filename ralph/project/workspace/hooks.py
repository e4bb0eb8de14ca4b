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
        self._folder = self._scripts = settings.hooks_folder(git)
        self._active = {path.name for path in self._folder.glob("*") if os.access(path, os.X_OK)}
        if self._folder.name == "_":  # husky has a stub there for every hook, which calls the script above
            self._scripts = self._folder.parent
            self._active &= {path.name for path in self._scripts.glob("*")}
        self._at_start = self._read()

    def has(self, name: str) -> bool:
        return name in self._active

    @property
    def see_messages(self) -> bool:
        return self.has("prepare-commit-msg") or self.has("commit-msg")

    def source(self, name: str) -> str:
        """The hook's text, if it is a shell script."""
        text = self._at_start.get(Path(name), b"").decode(errors="replace")
        first_line = text.partition("\n")[0]
        if first_line.startswith("#!") and "sh" not in first_line:
            return ""
        return text

    def pre_commit(self, shell: Shell, git: Git, log: Path) -> Finished:
        """Run it with a copy of git's index as what is staged."""
        assert git.index
        with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
            index = shutil.copy2(git.index, folder)
            return self._run(shell.with_env({"GIT_INDEX_FILE": str(index)}), "pre-commit", log=log)

    def message(self, shell: Shell, text: str) -> tuple[str, Finished | None]:
        """The commit message as the hooks leave it, and the run of the one that refused it, if any."""
        for name, arguments in (("prepare-commit-msg", ["message"]), ("commit-msg", [])):
            if not self.has(name):
                continue
            with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
                draft = Path(folder, "COMMIT_EDITMSG")
                draft.write_text(text, "utf-8", errors="replace")
                done = self._run(shell, name, str(draft), *arguments)
                if not done.ok:
                    return text, done
                text = draft.read_text("utf-8", errors="replace")
        return text, None

    def _run(self, shell: Shell, name: str, *args: str, log: Path | None = None) -> Finished:
        hook = self._folder / name
        with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
            if self._read() != self._at_start or not os.access(hook, os.X_OK):
                copy = Path(folder, self._scripts.name)
                for path, data in self._at_start.items():
                    files.write(copy / path, data)
                    (copy / path).chmod(0o755)
                hook = copy / hook.relative_to(self._scripts)
            return shell.with_env({"GIT_EDITOR": ":"}).run([str(hook), *args], log=log, timeout=_TIMEOUT)

    def _read(self) -> dict[Path, bytes]:
        found = {}
        for path in {*self._scripts.glob("*"), *self._folder.glob("*")}:
            if path.is_file() and path.suffix != ".sample":
                found[path.relative_to(self._scripts)] = path.read_bytes()
        return found
