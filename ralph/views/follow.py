"""`ralph status --watch`: another process's run, followed through the journal until it ends."""

import json
import time
from collections.abc import Callable, Iterator

from ralph.project.status import Overview, as_json
from ralph.views import wording
from ralph.views.board import board
from ralph.views.console import Output, console
from ralph.views.live import new_live
from ralph.views.summary import print_status

_POLL = 0.5


def follow(load: Callable[[], Overview], *, as_lines_of_json: bool) -> None:
    output, screen = Output(), console()
    if output.can_redraw and not as_lines_of_json:
        with new_live(screen) as live:
            for overview in _polled(load):
                live.update(board(overview.state, {}, *screen.size, time.time()), refresh=True)
    else:
        last = ""
        for overview in _polled(load):
            line = json.dumps(as_json(overview)) if as_lines_of_json else _brief(overview)
            if line != last:
                output.write(f"{line}\n" if as_lines_of_json else f"{wording.clock(time.time())} {line}\n")
            last = line
    if not as_lines_of_json:
        print_status(overview)


def _polled(load: Callable[[], Overview]) -> Iterator[Overview]:
    """The last one is of a run that has ended."""
    while True:
        began = time.monotonic()
        overview = load()
        took = time.monotonic() - began
        yield overview
        if not overview.running:
            return
        time.sleep(max(_POLL, 5 * took))  # a long journal must not cost the run a core


def _brief(overview: Overview) -> str:
    return "; ".join([wording.tally(overview.state), *wording.in_hand(overview.state)])
