"""The user's commit hooks, from git's config and from its hooks folder, as they were when the run began."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ralph.model.errors import RalphError
from ralph.system import bounded, files
from ralph.system.git import Git, hook_config, lfs, settings
from ralph.system.process import Finished, Shell

_EVENTS = ("pre-commit", "prepare-commit-msg", "commit-msg")
_PRE_COMMIT_TIMEOUT = 15 * 60
_MESSAGE_TIMEOUT = 5 * 60


class Hooks:
    """Scripts run where they lie, unless they have changed since: then a copy of the old ones runs.

    Configured hooks run under any git, also under one so old that `git commit` ignores them.
    """

    def __init__(self, git: Git) -> None:
        self._folder = self._scripts = settings.hooks_folder(git)
        self._active = {path.name for path in self._folder.glob("*") if os.access(path, os.X_OK)}
        if self._folder.name == "_":  # husky has a stub there for every hook, which calls the script above
            self._scripts = self._folder.parent
            self._active &= {path.name for path in self._scripts.glob("*")}
        self._at_start = {name: (self._scripts / name).read_bytes() for name in self._names()}
        self._commands = _configured_commands(git)

    def has(self, name: str) -> bool:
        return name in self._active or bool(self._commands[name])

    @property
    def see_messages(self) -> bool:
        return self.has("prepare-commit-msg") or self.has("commit-msg")

    def source(self, name: str) -> str:
        """What the hook runs, as far as that is shell text."""
        text = self._at_start.get(Path(name), b"").decode(errors="replace")
        first_line = text.partition("\n")[0]
        if first_line.startswith("#!") and "sh" not in first_line:
            text = ""
        return "\n".join([*self._commands[name], text])

    def pre_commit(self, shell: Shell, git: Git, log: Path) -> Finished:
        with _with_staged_work(shell, git) as staged:
            return self._run(staged, "pre-commit", timeout=_PRE_COMMIT_TIMEOUT, log=log)

    def message(self, shell: Shell, git: Git, text: str) -> tuple[str, Finished | None]:
        """The commit message as the hooks leave it, and the run of the one that refused it, if any."""
        draft = git.git_dir / "COMMIT_EDITMSG"  # `commitlint --edit` looks here, whatever it is given
        files.remove(draft)  # it may have been made a link
        files.write(draft, text.encode(errors="replace"))
        for name, arguments in (("prepare-commit-msg", ["message"]), ("commit-msg", [])):
            if not self.has(name):
                continue
            with _with_staged_work(shell, git) as staged:
                done = self._run(staged, name, str(draft), *arguments, timeout=_MESSAGE_TIMEOUT)
            if not done.ok:
                return text, done
        return (files.read(draft) or b"").decode(errors="replace").replace("\0", ""), None

    def _run(self, shell: Shell, name: str, *args: str, timeout: float, log: Path | None = None) -> Finished:
        """Run the event's hooks in git's order, up to the first that fails."""
        with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
            programs = []
            for command in self._commands[name]:
                programs.append(["sh", "-c", f'{command} "$@"' if args else command, command])
            if name in self._active:  # like git, sh also runs a script that has no "#!" line
                programs.append(["sh", "-c", '"$0" "$@"', str(self._script(name, Path(folder)))])
            for program in programs:
                done = shell.run([*program, *args], log=log, timeout=timeout)
                if not done.ok:
                    break
            return done

    def _script(self, name: str, spare_folder: Path) -> Path:
        hook = self._folder / name
        if self._is_unchanged() and os.access(hook, os.X_OK):
            return hook
        copy = spare_folder / self._scripts.name
        for path, data in self._at_start.items():
            files.write(copy / path, data)
            (copy / path).chmod(0o755)
        return copy / hook.relative_to(self._scripts)

    def _is_unchanged(self) -> bool:
        """LFS may add its hooks at any time. They are for events that ralph does not run."""
        for name in {*self._names(), *self._at_start}:
            old = self._at_start.get(name)
            if (
                name.name not in lfs.HOOKS
                and bounded.start_of(self._scripts / name, len(old or b"") + 1) != old
            ):
                return False
        return True

    def _names(self) -> list[Path]:
        paths = {*self._scripts.glob("*"), *self._folder.glob("*")}
        return [
            path.relative_to(self._scripts) for path in paths if path.is_file() and path.suffix != ".sample"
        ]


def _configured_commands(git: Git) -> dict[str, list[str]]:
    """By event."""
    commands: dict[str, list[str]] = {event: [] for event in _EVENTS}
    for name, command, events in hook_config.enabled(git.git_dir):
        for event in commands.keys() & events:
            if command is None:
                raise RalphError(
                    f'git\'s config has a {event} hook "{name}" without a command. '
                    f"Set hook.{name}.command, or remove hook.{name}.event."
                )
            commands[event].append(command)
    return commands


@contextlib.contextmanager
def _with_staged_work(shell: Shell, git: Git) -> Iterator[Shell]:
    """A shell in which a copy of git's index is what is staged."""
    assert git.index
    with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
        index = shutil.copy2(git.index, folder)
        yield shell.with_env({"GIT_INDEX_FILE": str(index), "GIT_EDITOR": ":"})
