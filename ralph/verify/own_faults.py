"""A formatter or a spell checker may find fault with ralph's own files. That is never the agent's fault.

Striking out its complaints would not do: what follows a failed step has not run. So it runs without them.
"""

import glob
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Protocol, TypeVar

from ralph.model.events import Notice
from ralph.model.text import decode, listed, plain
from ralph.project import file_kinds
from ralph.project.runner_files import RunnerFiles
from ralph.project.workspace.workspace import Workspace
from ralph.system import files
from ralph.system.bounded import start_of

_MOST_OUTPUT_READ = 4_000_000


class _Ended(Protocol):
    @property
    def code(self) -> int: ...


T = TypeVar("T", bound=_Ended)


class OwnFaults:
    def __init__(self, workspace: Workspace, own: RunnerFiles) -> None:
        self._workspace, self._own = workspace, own
        self._objecting: set[str] = set()
        """The commands that are known to fail on ralph's files."""

    def are_left_out_of(self, command: str) -> bool:
        return command in self._objecting

    def left_out_of(self, command: str, log: Path, run: Callable[[], T]) -> T:
        """The result of `run`, which runs the command and writes the log."""
        set_aside = self._workspace.files.set_aside
        if command in self._objecting:
            with set_aside.without(self._files_for(command)):
                return run()
        result = run()
        names = self._files_for(command) if result.code else []
        blamed = _named_in(_output(log), names)
        if not blamed:
            return result

        first_log = files.read(log)
        with set_aside.without(names):
            without = run()
        if without.code and _named_in(_output(log), names):  # it reads them, and now misses them
            files.write(log, first_log)
            return result
        if without.code:
            return without
        self._objecting.add(command)
        message = (
            f"`{command}` finds fault with {listed(blamed)}, which no agent may change, so ralph runs it "
            "without its own files. Have the tool ignore them, or it will fail in your CI too."
        )
        self._workspace.emit(Notice(level="warning", message=message, in_summary=True))
        return without

    def _files_for(self, command: str) -> list[str]:
        """All that are in the workspace, but for those that the command names: it is about them."""
        own, root = self._own, self._workspace.root
        documents = [name for name in own.documents or () if not name.endswith("/")]
        replaced = [f"{name}replaced" for name in own.documents or () if name.endswith("/")]
        places = [root / name for name in own.all + documents + replaced]
        places += [path for prefix in own.prefixes for path in root.glob(f"{glob.escape(prefix)}*")]
        paths = [path for place in places for path in (place, *place.rglob("*")) if path.is_file()]
        names = [path.relative_to(root).as_posix() for path in dict.fromkeys(paths)]
        meant = _named_in(command, names)
        return [name for name in names if name not in meant and not file_kinds.is_source(name)]


def _output(log: Path) -> str:
    return plain(decode(start_of(log, _MOST_OUTPUT_READ) or b"", "replace"))


def _named_in(text: str, names: list[str]) -> list[str]:
    """By their last part, as a tool may run in another folder."""
    return [name for name in names if re.search(rf"(?<![\w.-]){re.escape(PurePosixPath(name).name)}\b", text)]
