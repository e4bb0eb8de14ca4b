"""What a run needs only after its first agent is loaded while that works, so that it starts sooner.

So the modules in `_NEEDED_LATER` are imported inside the functions that use them.
"""

import importlib
import threading

_SECONDS_TO_START = 1
_NEEDED_LATER = (
    "ralph.runner.judging",
    "ralph.verify.audit",
    "ralph.views.summary",
    "ralph.views.report.page",
)


def warm_up() -> None:
    """In the background, once the run has got as far as waiting for others."""
    timer = threading.Timer(_SECONDS_TO_START, _load)
    timer.daemon = True
    timer.start()


def _load() -> None:
    for name in _NEEDED_LATER:
        importlib.import_module(name)
    from ralph.views.report.page import compile_templates

    compile_templates()
