"""How other commands reach a run: their requests wait as files in its inbox."""

import contextlib
import json
import os
import time
from pathlib import Path
from typing import Any, Literal

from ralph.system import files

RequestKind = Literal["stop", "stop-now", "note", "story"]


class Inbox:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "inbox"

    def post(self, kind: RequestKind, body: Any = None) -> None:
        """A note's body is its text; a story's is its object as prd.json spells it."""
        files.write(self._folder / f"{time.time_ns()}-{os.getpid()}.{kind}", json.dumps(body).encode())

    def pending(self, kind: RequestKind) -> list[tuple[Path, Any]]:
        """Requests, oldest first. Whoever has dealt with one deletes its file."""
        requests = []
        for path in sorted(self._folder.glob(f"*.{kind}")):
            with contextlib.suppress(OSError, ValueError):
                requests.append((path, json.loads(files.read(path) or b"")))
        return requests
