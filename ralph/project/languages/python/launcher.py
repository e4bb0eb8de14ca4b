"""How a project starts Python and its tools: through uv or Poetry, from a venv, or from PATH."""

import os
import shlex
import shutil
from pathlib import Path

from ralph.project.languages.python.manifests import Manifests
from ralph.project.languages.support.reading import table

_VENVS = (".venv", "venv", "env")


def venv_programs(root: Path) -> list[Path]:
    """The folder of programs of the project's venv, if it has one."""
    for name in _VENVS:
        if (root / name / "bin/python").exists():
            return [root / name / "bin"]
    return []


class Launcher:
    def __init__(self, manifests: Manifests) -> None:
        self._manifests = manifests
        self._root = manifests.folder.path
        self.venv = self._find_venv()
        self.manager = self._find_manager()

    @property
    def uv_options(self) -> str:
        """For the extras and groups that the checks need, each with a space before it."""
        needed = self._manifests.for_checks
        options = [f" --extra {shlex.quote(name)}" for name in needed.extras]
        options += [
            f" --group {shlex.quote(name)}" for name in needed.groups if name not in needed.uv_defaults
        ]
        return "".join(options)

    @property
    def poetry_options(self) -> str:
        """The same for `poetry install`, which leaves out only the groups that are marked as optional."""
        needed, groups = (
            self._manifests.for_checks,
            table(self._manifests.pyproject, "tool", "poetry", "group"),
        )
        options = [f" --extras {shlex.quote(name)}" for name in needed.extras]
        options += [
            f" --with {shlex.quote(name)}" for name in needed.groups if table(groups, name).get("optional")
        ]
        return "".join(options)

    @property
    def activate(self) -> str:
        """Put before a command, it makes the project's own tools the ones that are found."""
        if self.manager == "uv":
            return f"uv run{self.uv_options} "
        if self.manager == "poetry":
            return "poetry run "
        if self.venv:
            return f'PATH="$PWD/{self.venv}/bin:$PATH" '
        return ""

    def python(self, needing: str = "") -> str:
        """The command for an interpreter, which can import the tool that is named."""
        if self.manager:
            return self._through_manager("python", needing)
        if self.venv:
            return f"{self.venv}/bin/python"
        if shutil.which("python"):
            return "python"
        return "python3"

    def tool(self, name: str) -> str:
        """The command for a tool such as mypy."""
        if self.manager:
            return self._through_manager(name, needing=name)
        is_in_venv = self.venv is not None and self.is_installed(name)
        if shutil.which(name) and not is_in_venv:
            return name
        return f"{self.python()} -m {name}"

    def is_installed(self, tool: str) -> bool:
        """In the venv, if the project has one; else on PATH."""
        if self.venv:
            return os.path.lexists(self._root / self.venv / "bin" / tool)
        return bool(shutil.which(tool))

    def _through_manager(self, program: str, needing: str) -> str:
        installed = self._manifests.dependencies - self._manifests.for_checks.out_of_reach
        if self.manager == "uv" and needing and needing not in installed:
            return f"{self.activate}--with {needing} {program}"
        return self.activate + program

    def _find_venv(self) -> str | None:
        for name in _VENVS:
            if name in self._manifests.file_names and os.access(self._root / name / "bin/python", os.F_OK):
                return name
        return None

    def _find_manager(self) -> str | None:
        tools = table(self._manifests.pyproject, "tool")
        for name in ("uv", "poetry"):
            if f"{name}.lock" not in self._manifests.file_names and name not in tools:
                continue
            if self.venv and not shutil.which(name):
                return None  # the venv can do without it
            return name
        return None
