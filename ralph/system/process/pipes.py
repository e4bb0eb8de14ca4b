"""Reading a running program's stdout and stderr."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable
from typing import IO

from ralph.system.capture import Capture, Lines
from ralph.system.secrets import Secrets

OnLine = Callable[[str], bool | None]
"""Takes in a line. By returning True, it asks that the program be ended."""


class Pipes:
    """A child's two pipes. `both` gets the text of the two, and each has its own reader of lines."""

    def __init__(
        self, secrets: Secrets, both: Capture, on_stdout: OnLine | None, on_stderr: OnLine | None
    ) -> None:
        self._secrets, self._both = secrets, both
        self._on_stdout, self._on_stderr = on_stdout, on_stderr
        self._stdout, self._stderr = Capture(head=both.head), Capture(head=both.head)
        self._selector = selectors.PollSelector()
        self._pipes: list[IO[bytes]] = []
        self.asked_to_end = False

    @property
    def open(self) -> bool:
        return bool(self._selector.get_map())

    def attach(self, child: subprocess.Popen[bytes]) -> None:
        for pipe, capture in ((child.stdout, self._stdout), (child.stderr, self._stderr)):
            assert pipe
            self._pipes.append(pipe)
            self._selector.register(pipe, selectors.EVENT_READ, (Lines(self._secrets), capture))

    def read(self, timeout: float) -> bool:
        """Take in what arrives within `timeout` seconds. Returns whether anything did."""
        ready = self._selector.select(timeout)
        for key, _ in ready:
            self._take(key, os.read(key.fd, 1 << 16))
        return bool(ready)

    def drain(self) -> None:
        """Take in what is left, for at most a second: something that escaped may write on for ever."""
        end = time.monotonic() + 1
        while self.open and self.read(0) and time.monotonic() < end:
            pass
        for key in list(self._selector.get_map().values()):
            self._take(key, b"")

    def stop_passing_lines(self) -> None:
        self._on_stdout = self._on_stderr = None

    def texts(self) -> tuple[str, str, str]:
        """Both together, stdout, and stderr."""
        return self._both.text(), self._stdout.text(), self._stderr.text()

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()
        self._both.close()

    def _take(self, key: selectors.SelectorKey, chunk: bytes) -> None:
        lines, capture = key.data
        if not chunk:
            self._selector.unregister(key.fileobj)
        text = lines.feed(chunk)
        if not text:
            return
        capture.add(text)
        self._both.add(text)
        on_line = self._on_stdout if capture is self._stdout else self._on_stderr
        if on_line:
            for line in text.removesuffix("\n").split("\n"):
                if on_line(line):
                    self.asked_to_end = True
