import sys

if not sys.flags.safe_path:
    del sys.path[0]  # the current folder, in which an agent's file could pass for a library

from ralph.cli import main

main()
