"""A workspace, and the places outside it to which the environment that ralph inherited may point."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

Changes = dict[str, str | None]
"""To variables. None unsets one."""


@dataclass(frozen=True)
class Places:
    root: Path
    variables: Mapping[str, str]
    """As inherited."""
    checkouts: list[Path]
    """The other folders that hold the project, such as the one in which ralph was started."""
    is_temporary: bool
    """ralph made the workspace, and will delete it. Otherwise it is the user's own."""
    private: Path
    """A name for a folder of a temporary workspace's own, outside it. It does not outlast it for long."""

    def is_outside(self, path: str | Path) -> bool:
        """A relative path starts at the root."""
        return not _real(self.root / path).is_relative_to(_real(self.root))

    def counterpart(self, path: str | Path) -> Path | None:
        """Where the workspace has what this absolute path names in another checkout."""
        if not Path(path).is_absolute() or not self.is_outside(path):
            return None
        real = _real(Path(path))
        for checkout in sorted(map(_real, self.checkouts), reverse=True):  # one may lie within another
            if real.is_relative_to(checkout):
                return self.root / real.relative_to(checkout)
        return None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
