"""The files by which a server tells a second one that it is running, as Vite and Rails do."""

import contextlib
import re
from collections.abc import Collection

from ralph.project import file_kinds
from ralph.project.workspace.workspace import Workspace
from ralph.system import files

_NAME = re.compile(r"lock|pid", re.IGNORECASE)
_LARGEST = 4096
_IN_DEPENDENCIES = ("*", ".*/*", ".*/*/*")  # tools keep their state in hidden folders, near the top


def written_by(
    pids: Collection[int], since: float, workspace: Workspace, untracked: list[str]
) -> dict[str, bytes]:
    """The name and the contents of each. `untracked` holds files and folders, ignored or not."""
    root = workspace.root
    names = workspace.files.ignored.written_since(since, untracked)
    for name in filter(file_kinds.is_never_committed, untracked):
        inside = (path for pattern in _IN_DEPENDENCIES for path in (root / name).glob(pattern))
        names += [name, *(str(path.relative_to(root)) for path in inside)]
    found, ours = {}, {str(pid).encode() for pid in pids}
    for name in filter(_NAME.search, names):
        path = root / name
        with contextlib.suppress(OSError):
            if path.is_file() and files.changed_since(path, since) and path.stat().st_size <= _LARGEST:
                contents = path.read_bytes()
                if ours & set(re.findall(rb"\w+", contents)):
                    found[name] = contents
    return found
