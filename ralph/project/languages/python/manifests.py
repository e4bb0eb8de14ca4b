"""What a Python project says about itself: in pyproject.toml, in requirements files, and in tools' files."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from ralph.project.languages.python.groups import Choice, package_names
from ralph.project.languages.support.detecting import Folder
from ralph.project.languages.support.reading import parsed, table

TOOL_FILES = {
    "pytest": ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pyright": ("pyrightconfig.json",),
    "ruff": ("ruff.toml", ".ruff.toml"),
}
"""The tools that checks are made of, each with the files which show that a project uses it."""

_MANIFESTS = {"pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "manage.py", "pytest.ini"}
_REQUIREMENTS_FILE = re.compile(r"(\w+-)?requirements([-_.]\w+)?\.txt")


class Manifests:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.file_names = {entry.name for entry in entries(folder.path)}
        self.pyproject = parsed(tomllib.loads, folder.text("pyproject.toml"))
        self.extras = table(self.pyproject, "project", "optional-dependencies")
        self.for_checks = Choice(self.pyproject, TOOL_FILES)
        self.requirements_files = self._requirements_files()
        self.exist = bool(self.requirements_files or self.file_names & _MANIFESTS)
        self.dependencies = self._dependencies()

    def uses(self, tool: str) -> bool:
        """Whether the project depends on one of TOOL_FILES' tools, or has settings for it."""
        if tool in self.dependencies or tool in table(self.pyproject, "tool"):
            return True
        if self.file_names.intersection(TOOL_FILES[tool]):
            return True
        return bool(re.search(rf"^\[(tool:)?{tool}\]", self.text_of_all("setup.cfg", "tox.ini"), re.M))

    def text_of_all(self, *names: str) -> str:
        return "\n".join(self.folder.text(name) for name in names)

    def _requirements_files(self) -> list[str]:
        beside = [name for name in self.file_names if _REQUIREMENTS_FILE.fullmatch(name)]
        below = [f"requirements/{entry.name}" for entry in entries(self.folder.path / "requirements")]
        return sorted(beside + below)

    def _dependencies(self) -> set[str]:
        """The names of all packages that the project depends on."""
        return set().union(*map(package_names, self._lists_of_requirements()))

    def _lists_of_requirements(self) -> list[Any]:
        poetry = table(self.pyproject, "tool", "poetry")
        return [
            table(self.pyproject, "project").get("dependencies"),
            table(self.pyproject, "tool", "uv").get("dev-dependencies"),
            *self.extras.values(),
            *table(self.pyproject, "dependency-groups").values(),
            list(table(poetry, "dependencies")),
            list(table(poetry, "dev-dependencies")),
            *(list(table(group, "dependencies")) for group in table(poetry, "group").values()),
            self.text_of_all("Pipfile", *self.requirements_files).splitlines(),
        ]


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """What is in the folder, by name. One that cannot be listed has nothing."""
    try:
        with os.scandir(folder) as found:
            return sorted(found, key=lambda entry: entry.name)
    except OSError:
        return []
