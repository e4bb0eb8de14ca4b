"""GitHub, through the `gh` program. Nothing here runs without `--github` or `--pr`."""

from ralph.runner.github.gh import open_issues
from ralph.runner.github.pull import prepare, publish

__all__ = ["open_issues", "prepare", "publish"]
