"""A copy of this is loaded into the project's pytest, to make it go on whatever its command line says.

It runs in the project's Python, and so imports nothing of ralph's.
"""

import os
from typing import Any


def pytest_cmdline_main(config: Any) -> None:
    config.option.maxfail = 0
    for name in ("stepwise", "stepwise_skip", "stepwise_reset"):
        setattr(config.option, name, False)


def pytest_collection() -> None:
    """By now xdist's workers have started. A pytest that one of the tests starts is no part of the check."""
    os.environ["PYTEST_ADDOPTS"] = os.environ.get("PYTEST_ADDOPTS", "").replace(f" -p{__name__}", "")
