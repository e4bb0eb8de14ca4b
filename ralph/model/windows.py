"""ralph needs POSIX. On Windows even its imports fail, so the ways in ask here first."""

import os
import sys

REFUSAL = "ralph does not run on native Windows. Install and run it in WSL: `wsl --install`."


def is_native() -> bool:
    return sys.platform == "win32" or os.name == "nt"
