"""Output that waits for its reader, so that the run need not: a pager, a frozen terminal, a stalled pipe."""

import os
import select
import threading
import time
from collections.abc import Callable

from ralph.system.cancel import TICK

_MOST_BYTES = 16 << 20
_PATIENCE = 30.0
"""Seconds for which a reader may take nothing, once ralph has to wait for it."""
_PATIENCE_IN_A_HURRY = 5.0
_LONGEST_IN_A_HURRY = 20.0
_LAST_CHANCE = 1.0
_HANDOVER = 0.02


class Spool:
    """A thread writes to the descriptor, in order. A reader that is given up gets nothing more."""

    def __init__(self, descriptor: int) -> None:
        self.was_given_up = False
        self._descriptor = descriptor
        self._backlog = bytearray()
        self._is_open = True
        self._moved_at = time.monotonic()
        self._hurried_at: float | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._keep_writing, name="output", daemon=True).start()

    @property
    def is_behind(self) -> bool:
        return bool(self._backlog) or self.was_given_up

    def write(self, data: bytes, in_a_hurry: Callable[[], bool]) -> None:
        """It waits only if the backlog is full."""
        with self._changed:
            self._wait_until_at_most(_MOST_BYTES, in_a_hurry)
            if not self._is_open:
                return
            was_empty = not self._backlog
            self._backlog += data
            if was_empty:  # a reader that keeps up has it before ralph goes on, as without a spool
                self._moved_at = time.monotonic()
                self._changed.notify_all()
                self._changed.wait_for(lambda: not self._backlog, _HANDOVER)

    def drain(self, in_a_hurry: Callable[[], bool]) -> None:
        with self._changed:
            self._wait_until_at_most(0, in_a_hurry)

    def _wait_until_at_most(self, size: int, in_a_hurry: Callable[[], bool]) -> None:
        began = time.monotonic()
        while len(self._backlog) > size:
            now = time.monotonic()
            if self._hurried_at is None and in_a_hurry():
                self._hurried_at = now
            deadline = self._moved_at + (_PATIENCE if self._hurried_at is None else _PATIENCE_IN_A_HURRY)
            deadline = max(deadline, began + _LAST_CHANCE)
            if self._hurried_at is not None:
                deadline = min(deadline, self._hurried_at + _LONGEST_IN_A_HURRY)
            if now > deadline:
                self.was_given_up = True
                self._close()
            else:
                self._changed.wait(TICK)

    def _close(self) -> None:
        self._is_open = False
        self._backlog.clear()
        self._changed.notify_all()

    def _keep_writing(self) -> None:
        while piece := self._next_piece():
            written = self._send(piece)
            with self._changed:
                if written is None:
                    self._close()
                elif written:
                    del self._backlog[:written]
                    self._moved_at = time.monotonic()
                    self._changed.notify_all()

    def _next_piece(self) -> bytes:
        """Whole lines if possible, and no more than a pipe takes in one go. Empty once it is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._backlog or not self._is_open)
            piece = bytes(self._backlog[: select.PIPE_BUF])
            is_all = len(piece) == len(self._backlog)
        return piece if is_all else piece[: piece.rfind(b"\n") + 1] or piece

    def _send(self, piece: bytes) -> int | None:
        """How much was written. None if the reader has gone, as after `| head`."""
        try:
            return os.write(self._descriptor, piece)
        except BlockingIOError:  # whoever shares the pipe or the terminal has made it non-blocking
            time.sleep(TICK / 5)
            return 0
        except OSError:
            return None
