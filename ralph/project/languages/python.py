"""Python projects: with uv, with Poetry, with a venv, or with the interpreter on PATH."""

import os
import re
import shlex
import shutil
import tomllib
from collections import deque
from pathlib import Path
from typing import Any

from ralph.project.file_kinds import is_built
from ralph.project.languages.part import Part, parsed, strings, table, text_of

VENVS = (".venv", "venv", "env")
_TOOLS = r"\b(py\.?test|unittest|mypy|pyright|ruff|manage\.py|tox|nox)\b"
_TEST = re.compile(r"(test_.*|.*_test|tests)\.py")
_APPS = ("app.py", "main.py", "server.py", "wsgi.py", "asgi.py", "__init__.py")
_APP = re.compile(
    r"^(\w+)(?:: *[\w.]+)? *= *(?:\w+\.)?(?:Flask|FastAPI|Starlette)\(|^def (create_app)\(", re.M
)
_DEVELOPMENT = ("dev", "test", "tests", "testing", "lint", "typing")
_CONFIG_FILES = {
    "pytest": ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pyright": ("pyrightconfig.json",),
    "ruff": ("ruff.toml", ".ruff.toml"),
}
_MOST_ENTRIES = 3000


def is_telling(path: str) -> bool:
    """A source file that may be the project's first test, or hold its web app."""
    name = path.rpartition("/")[2]
    return name in _APPS or bool(_TEST.fullmatch(name))


def find(folder: Path) -> Part | None:
    project = _Project(folder)
    if not (
        project.has_manifest or project.first_test or any(name.endswith(".py") for name in project.names)
    ):
        return None
    checks, server = project.checks(), project.dev_server()
    if not (project.has_manifest or checks or server):
        return None
    return Part("python", _TOOLS, checks, project.setup(checks), server, project.activate())


class _Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names = {entry.name for entry in _entries(folder)}
        self.pyproject = parsed(tomllib.loads, text_of(folder / "pyproject.toml"))
        self.extras = table(self.pyproject, "project", "optional-dependencies")
        self.requirements = sorted(
            [name for name in self.names if re.fullmatch(r"(\w+-)?requirements([-_.]\w+)?\.txt", name)]
            + [f"requirements/{entry.name}" for entry in _entries(folder / "requirements")]
        )
        manifests = {"pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "manage.py", "pytest.ini"}
        self.has_manifest = bool(self.requirements or self.names & manifests)
        self.declared = self._declared()
        self.venv = next((name for name in VENVS if self._is_venv(name)), None)
        self.manager = self._manager()
        self.first_test = _first_test([folder / "tests", folder / "test", folder], deep=self.has_manifest)

    def checks(self) -> dict[str, str]:
        checks = {}
        if self._uses("mypy"):
            checks["typecheck"] = self._tool("mypy") + ("" if self._mypy_knows_its_files() else " .")
        elif self._uses("pyright"):
            checks["typecheck"] = self._tool("pyright")
        if self._uses("ruff"):
            checks["lint"] = self._tool("ruff") + " check --no-fix ."
        if self.first_test:
            checks["test"] = self._test_command(self.first_test)
        return checks

    def setup(self, checks: dict[str, str]) -> str | None:
        if self.manager == "uv":
            return "uv sync --inexact" + self._uv_extras()
        if self.manager == "poetry":
            return "poetry install --no-interaction"
        # A fresh worktree needs the tools too, even those that the user installed without declaring them.
        tools = [tool for tool in _CONFIG_FILES if any(tool in command for command in checks.values())]
        if not self.venv or not (wanted := [*self._pip_arguments(), *tools]):
            return None
        python = f"{self.venv}/bin/python"
        pip = f"{python} -m pip install"
        if not os.path.lexists(self.folder / self.venv / "bin/pip") and shutil.which("uv"):
            pip = f"uv pip install --python {python}"
        return f"(test -e {python} || python3 -m venv {self.venv}) && {pip} -q {shlex.join(wanted)}"

    def dev_server(self) -> str | None:
        if "manage.py" in self.names:
            return f"{self._python()} manage.py runserver 127.0.0.1:{{port}} --noreload"
        packages = [entry.name for entry in _entries(self.folder / "src") if entry.name.isidentifier()]
        own = str(table(self.pyproject, "project").get("name", "app")).replace("-", "_")
        for package in dict.fromkeys(
            ["", "app/", f"{own}/", "src/", *(f"src/{name}/" for name in packages[:5])]
        ):
            for name in _APPS:
                if command := self._server_of(package + name):
                    return f"{self._python()} -m {command} --host 127.0.0.1 --port {{port}}"
        return None

    def activate(self) -> str:
        if self.manager:
            return f"uv run{self._uv_extras()} " if self.manager == "uv" else "poetry run "
        return f'PATH="$PWD/{self.venv}/bin:$PATH" ' if self.venv else ""

    def _server_of(self, path: str) -> str | None:
        source = text_of(self.folder / path)
        if not (app := _APP.search(source)):
            return None
        if "Flask(" in source:
            return f"flask --app {shlex.quote(path.removesuffix('/__init__.py'))} run"
        if not re.search(r"(FastAPI|Starlette)\(", source):
            return None
        module = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        options = (" --factory" if app[2] else "") + (" --app-dir src" if path.startswith("src/") else "")
        return f"uvicorn {shlex.quote(f'{module}:{app[1] or app[2]}')}{options}"

    def _test_command(self, test: Path) -> str:
        if not self._uses("pytest"):
            if "manage.py" in self.names:
                return f"{self._python()} manage.py test --noinput -v 2"
            if "unittest" in text_of(test) and not self._is_installed("pytest"):
                start = test.parent.relative_to(self.folder)
                where = "" if (test.parent / "__init__.py").exists() else f" -s {shlex.quote(str(start))}"
                return f"{self._python()} -m unittest discover -v{where}"
        return f"{self._python('pytest')} -m pytest"

    def _python(self, tool: str = "") -> str:
        if self.manager:
            return self._managed(tool) + "python"
        if self.venv:
            return f"{self.venv}/bin/python"
        return "python" if shutil.which("python") else "python3"

    def _tool(self, tool: str) -> str:
        if self.manager:
            return self._managed(tool) + tool
        if shutil.which(tool) and not (self.venv and self._is_installed(tool)):
            return tool
        return f"{self._python()} -m {tool}"

    def _managed(self, tool: str) -> str:
        borrowed = self.manager == "uv" and tool and tool not in self.declared
        return self.activate() + (f"--with {tool} " if borrowed else "")

    def _is_installed(self, tool: str) -> bool:
        return (
            os.path.lexists(self.folder / self.venv / "bin" / tool) if self.venv else bool(shutil.which(tool))
        )

    def _is_venv(self, name: str) -> bool:
        return name in self.names and os.access(self.folder / name / "bin/python", os.F_OK)

    def _manager(self) -> str | None:
        for name in ("uv", "poetry"):
            if f"{name}.lock" in self.names or name in table(self.pyproject, "tool"):
                return name if shutil.which(name) or not self.venv else None
        return None

    def _uv_extras(self) -> str:
        return "".join(f" --extra {name}" for name in _DEVELOPMENT if name in self.extras)

    def _uses(self, tool: str) -> bool:
        return bool(
            tool in self.declared
            or tool in table(self.pyproject, "tool")
            or self.names.intersection(_CONFIG_FILES[tool])
            or re.search(rf"^\[(tool:)?{tool}\]", self._texts("setup.cfg", "tox.ini"), re.M)
        )

    def _mypy_knows_its_files(self) -> bool:
        in_ini = re.search(r"^(files|packages|modules) *=", self._texts("mypy.ini", ".mypy.ini"), re.M)
        return bool(in_ini or table(self.pyproject, "tool", "mypy").keys() & {"files", "packages", "modules"})

    def _declared(self) -> set[str]:
        """The names of all packages that the project depends on."""
        tool = table(self.pyproject, "tool")
        lists: list[Any] = [
            table(self.pyproject, "project").get("dependencies"),
            table(tool, "uv").get("dev-dependencies"),
            *self.extras.values(),
            *table(self.pyproject, "dependency-groups").values(),
            *(list(table(tool, "poetry", key)) for key in ("dependencies", "dev-dependencies")),
            *(list(table(group, "dependencies")) for group in table(tool, "poetry", "group").values()),
            self._texts("Pipfile", *self.requirements).splitlines(),
        ]
        names = {re.split(r"[^\w-]", line.strip().lower())[0] for items in lists for line in strings(items)}
        return names | ({"pytest"} if any(name.startswith("pytest-") for name in names) else set())

    def _pip_arguments(self) -> list[str]:
        usual = rf"((base|{'|'.join(_DEVELOPMENT)})|requirements|txt|[-_./])+"
        wanted = [word for name in self.requirements if re.fullmatch(usual, name) for word in ("-r", name)]
        extras = [name for name in _DEVELOPMENT if name in self.extras]
        lists = [table(self.pyproject, "dependency-groups").get(name) for name in _DEVELOPMENT]
        if "build-system" in self.pyproject or "setup.py" in self.names:
            wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
        else:
            lists += [table(self.pyproject, "project").get("dependencies"), *map(self.extras.get, extras)]
        return wanted + [line for items in lists for line in strings(items) if not line.startswith("-")]

    def _texts(self, *names: str) -> str:
        return "\n".join(text_of(self.folder / name) for name in names)


def _first_test(folders: list[Path], *, deep: bool) -> Path | None:
    """Look breadth first, and not for long. Unless `deep`, only in the root, src and test folders."""
    queue, room = deque(folders), _MOST_ENTRIES
    while queue and room > 0:
        folder = queue.popleft()
        entries = _entries(folder)
        room -= len(entries) + 1
        deep = deep or (folder == folders[-1] and any(entry.name.endswith(".py") for entry in entries))
        for entry in entries:
            if _TEST.fullmatch(entry.name) and (
                entry.name != "tests.py" or "def test" in text_of(Path(entry))
            ):
                return Path(entry)
            wanted = deep or folder != folders[-1] or entry.name == "src"
            hidden = entry.name.startswith(".") or is_built(f"{entry.name}/")
            if wanted and not hidden and entry.is_dir(follow_symlinks=False):
                (queue.appendleft if entry.name in ("tests", "test") else queue.append)(Path(entry))
    return None


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
