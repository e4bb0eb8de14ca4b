"""Works out the checks and the set-up of a Python project."""

import os
import re
import shlex
import shutil
from collections import deque
from pathlib import Path
from typing import Any

from ralph.project.languages.python.dev_server import dev_server
from ralph.project.languages.python.groups import DEVELOPMENT_GROUPS, dependency_groups
from ralph.project.languages.python.launcher import Launcher
from ralph.project.languages.python.manifests import TOOL_FILES, Manifests, entries
from ralph.project.languages.support.detecting import Folder, Part
from ralph.project.languages.support.reading import strings, table, text_of

_TOOLS = r"\b(py\.?test|unittest|mypy|pyright|ruff|manage\.py|tox|nox)\b"
_MYPY_TARGET_IN_INI = re.compile(r"^(files|packages|modules) *=", re.M)
# requirements.txt, requirements-dev.txt or requirements/base.txt, but not requirements-gpu.txt
_USUAL_REQUIREMENTS = re.compile(rf"(base|{'|'.join(DEVELOPMENT_GROUPS)}|requirements|txt|[-_./])+")
_MOST_ENTRIES = 3000


def detect(folder: Folder) -> Part | None:
    manifests = Manifests(folder)
    has_modules = any(name.endswith(".py") for name in manifests.file_names)
    first_test = _first_test(folder, everywhere=manifests.exist or has_modules)
    if not (manifests.exist or first_test or has_modules):
        return None
    launcher = Launcher(manifests)
    checks = _checks(manifests, launcher, first_test)
    server = dev_server(manifests, launcher)
    if not (manifests.exist or checks or server):
        return None
    return Part(
        name="python",
        tools=_TOOLS,
        checks=checks,
        setup=_setup(manifests, launcher, checks),
        dev_server=server,
        activate=launcher.activate,
    )


# Checks


def _checks(manifests: Manifests, launcher: Launcher, first_test: Path | None) -> dict[str, str]:
    checks = {}
    if manifests.uses("mypy"):
        checks["typecheck"] = launcher.tool("mypy")
        if not _mypy_knows_its_files(manifests):
            checks["typecheck"] += " ."
    elif manifests.uses("pyright"):
        checks["typecheck"] = launcher.tool("pyright")
    if manifests.uses("ruff"):
        checks["lint"] = launcher.tool("ruff") + " check --no-fix ."
    if first_test:
        checks["test"] = _test_command(manifests, launcher, first_test)
    return checks


def _mypy_knows_its_files(manifests: Manifests) -> bool:
    if table(manifests.pyproject, "tool", "mypy").keys() & {"files", "packages", "modules"}:
        return True
    return bool(_MYPY_TARGET_IN_INI.search(manifests.text_of_all("mypy.ini", ".mypy.ini")))


def _test_command(manifests: Manifests, launcher: Launcher, first_test: Path) -> str:
    pytest = f"{launcher.python(needing='pytest')} -m pytest"
    if manifests.uses("pytest"):
        return pytest
    if "manage.py" in manifests.file_names:
        return f"{launcher.python()} manage.py test --noinput -v 2"
    if "unittest" not in text_of(first_test) or launcher.is_installed("pytest"):
        return pytest
    discover = f"{launcher.python()} -m unittest discover -v"
    if (first_test.parent / "__init__.py").exists():
        return discover
    start = first_test.parent.relative_to(manifests.folder.path)
    return f"{discover} -s {shlex.quote(str(start))}"


def _first_test(root: Folder, *, everywhere: bool) -> Path | None:
    """Look breadth first, and not for long. Unless `everywhere`, only in the root, src and test folders."""
    queue = deque([root.path / "tests", root.path / "test", root.path])
    room = _MOST_ENTRIES
    while queue and room > 0:
        folder = queue.popleft()
        found = entries(folder)
        room -= len(found) + 1
        for entry in found:
            if _is_test_file(entry):
                return Path(entry)
            is_wanted = everywhere or folder != root.path or entry.name == "src"
            is_hidden = entry.name.startswith(".") or root.is_built(f"{entry.name}/")
            if not is_wanted or is_hidden or not entry.is_dir(follow_symlinks=False):
                continue
            if entry.name in ("tests", "test"):
                queue.appendleft(Path(entry))
            else:
                queue.append(Path(entry))
    return None


def _is_test_file(entry: os.DirEntry[str]) -> bool:
    if entry.name == "tests.py":  # Django makes an empty one for each app
        return "def test" in text_of(Path(entry))
    if entry.name.startswith("test_"):
        return entry.name.endswith(".py")
    return entry.name.endswith("_test.py")


# Set-up


def _setup(manifests: Manifests, launcher: Launcher, checks: dict[str, str]) -> str | None:
    if launcher.manager == "uv":
        return "uv sync --inexact" + launcher.uv_options
    if launcher.manager == "poetry":
        return "poetry install --no-interaction" + launcher.poetry_options
    if not launcher.venv:
        return None  # ralph never installs into a global Python
    # A fresh worktree needs the tools too, even those that the user installed without declaring them.
    commands = "\n".join(checks.values())
    wanted = _pip_arguments(manifests) + [tool for tool in TOOL_FILES if tool in commands]
    if not wanted:
        return None
    python = f"{launcher.venv}/bin/python"
    install = f"{python} -m pip install"
    if not launcher.is_installed("pip") and shutil.which("uv"):
        install = f"uv pip install --python {python}"
    return f"(test -e {python} || python3 -m venv {launcher.venv}) && {install} -q {shlex.join(wanted)}"


def _pip_arguments(manifests: Manifests) -> list[str]:
    pyproject, extras = manifests.pyproject, manifests.for_checks.extras
    arguments = []
    for name in manifests.requirements_files:
        if _USUAL_REQUIREMENTS.fullmatch(name):
            arguments += ["-r", name]
    groups = dependency_groups(pyproject)
    lists: list[Any] = [groups.get(name) for name in manifests.for_checks.groups]
    is_installable = "build-system" in pyproject or "setup.py" in manifests.file_names
    if is_installable and extras:
        arguments += ["-e", f".[{','.join(extras)}]"]
    elif is_installable:
        arguments += ["-e", "."]
    else:
        lists.append(table(pyproject, "project").get("dependencies"))
        lists += [manifests.extras[name] for name in extras]
    for requirements in lists:
        arguments += [line for line in strings(requirements) if not line.startswith("-")]
    return arguments
