"""Keeps the apps of one ralph apart. Each gets free ports, and they take turns at those that are fixed."""

import contextlib
import threading
from collections.abc import Collection, Iterator

from ralph.system.cancel import TICK, Cancel
from ralph.system.ports import free_port

_claimed: set[int] = set()
_claiming = threading.Lock()


@contextlib.contextmanager
def claim(fixed: Collection[int], free: int, cancel: Cancel) -> Iterator[list[int]]:
    """Wait until no other app has one of the `fixed` ports. Yields that many `free` ones."""
    while True:
        found = [free_port() for _ in range(free)]
        wanted = {*fixed, *found}
        with _claiming:
            if len(wanted) == len(fixed) + free and not wanted & _claimed:
                _claimed.update(wanted)
                break
        cancel.sleep(TICK)
    try:
        yield found
    finally:
        _claimed.difference_update(wanted)


def claimed() -> set[int]:
    with _claiming:
        return set(_claimed)
