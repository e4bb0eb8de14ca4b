"""`ralph status --watch`: another process's run, followed through the journal until it ends."""

import json
import time
from collections.abc import Callable, Iterator

from ralph.project import status
from ralph.project.status import Overview
from ralph.views import wording
from ralph.views.board import board
from ralph.views.console import console
from ralph.views.live import new_live
from ralph.views.output import Output
from ralph.views.summary import print_status

Load = Callable[[], Overview]

_SECONDS_BETWEEN_LOOKS = 0.5


def follow(load: Load, *, as_json: bool) -> None:
    if as_json:
        _follow_as_json(load)
    elif Output().can_redraw:
        print_status(_follow_on_the_board(load))
    else:
        print_status(_follow_in_lines(load))


def _follow_as_json(load: Load) -> None:
    """Print the whole status on one line, whenever it changes."""
    last = ""
    for overview in _until_the_run_ends(load):
        line = json.dumps(status.as_json(overview))
        if line != last:
            Output().write(f"{line}\n")
        last = line


def _follow_on_the_board(load: Load) -> Overview:
    """Draw the live view, and return how the run ended. The journal has no activity to show on it."""
    screen = console()
    with new_live(screen) as live:
        for overview in _until_the_run_ends(load):
            width, height = screen.size
            live.update(board(overview.state, {}, width, height, time.time()), refresh=True)
    return overview


def _follow_in_lines(load: Load) -> Overview:
    """Print a short line whenever something changes, and return how the run ended."""
    last = ""
    for overview in _until_the_run_ends(load):
        line = "; ".join([wording.tally(overview.state), *wording.in_hand(overview.state)])
        if line != last:
            Output().write(f"{wording.clock(time.time())} {line}\n")
        last = line
    return overview


def _until_the_run_ends(load: Load) -> Iterator[Overview]:
    """A fresh overview again and again. The last one is of a run that has ended."""
    while True:
        began = time.monotonic()
        overview = load()
        took = time.monotonic() - began
        yield overview
        if not overview.running:
            return
        time.sleep(max(_SECONDS_BETWEEN_LOOKS, 5 * took))  # a long journal must not cost the run a core
