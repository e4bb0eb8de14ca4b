"""From Python's dotted names to files."""

import os
from pathlib import Path

from ralph.project.languages.support.junit import is_file


def file_of_module(dotted: str) -> str:
    return dotted.replace(".", "/") + ".py"


def locate(dotted: str, base: Path, stated_file: str = "") -> tuple[str, list[str]] | None:
    """The file under `base` that a dotted name starts with, and the names that are left."""
    if stated_file.endswith(".py"):
        module = stated_file.removesuffix(".py").replace("/", ".")
        if f"{dotted}.".startswith(f"{module}.") and is_file(base / stated_file):
            return stated_file, dotted.removeprefix(module).split(".")[1:]
    names, path = dotted.split("."), ""
    for index, name in enumerate(names):
        path += name
        if is_file(base / f"{path}.py"):
            return f"{path}.py", names[index + 1 :]
        if os.path.isdir(base / path):  # noqa: PTH112  (Path.is_dir may raise)
            path += "/"
        else:
            path += "."  # the dot is part of a folder's name, as in tests/v1.2
    return None
