"""Gives a temporary workspace a Python environment of its own, in place of one that the user has activated.

Installing the project into the user's would point that at the workspace, which is later deleted. And what
the user installed there imports the user's checkout, not the work.
"""

import json
import os
import shlex
from pathlib import Path
from urllib.parse import unquote, urlparse

from ralph.model.errors import RalphError
from ralph.model.text import one_line
from ralph.project.languages.support.places import Changes, Places
from ralph.project.languages.support.reading import parsed, table, text_of
from ralph.system import files
from ralph.system.bounded import start_of
from ralph.system.process import Shell

_SITE_PACKAGES = "lib/*/site-packages"
_INHERITED = "zz_inherited.pth"


def own_places(places: Places) -> Changes:
    if not places.is_temporary:
        return {}
    changes: Changes = dict.fromkeys(("VIRTUAL_ENV", "POETRY_ACTIVE", "PIPENV_ACTIVE"))
    changes |= {"POETRY_VIRTUALENVS_CREATE": "true", "POETRY_VIRTUALENVS_IN_PROJECT": "true"}
    if places.variables.get("CONDA_DEFAULT_ENV") != "base":  # no tool installs into that one unasked
        changes |= dict.fromkeys(("CONDA_PREFIX", "CONDA_DEFAULT_ENV"))
    if places.is_outside(places.variables.get("UV_PROJECT_ENVIRONMENT", ".")):
        changes["UV_PROJECT_ENVIRONMENT"] = None

    path = places.variables.get("PATH", "").split(os.pathsep)
    programs = next((folder for folder in path if os.access(Path(folder, "python"), os.X_OK)), None)
    if programs and _is_for_the_project(Path(programs).parent, places):
        layer = places.private / "venv"
        _lay_over(Path(programs).parent, layer, places)
        path.insert(path.index(programs), str(layer / "bin"))
        changes["PATH"] = os.pathsep.join(path)
    return changes


def _is_for_the_project(environment: Path, places: Places) -> bool:
    """Whether it is activated, lies in a checkout, has one installed, or is another workspace's own."""
    if not environment.is_absolute() or not any(environment.glob(_SITE_PACKAGES)):
        return False
    if any(environment.glob(f"{_SITE_PACKAGES}/{_INHERITED}")):
        return True
    activated = [Path(places.variables.get(name, "")) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    return environment in activated or bool(places.counterpart(environment) or _sources(environment, places))


def _sources(environment: Path, places: Places) -> list[Path]:
    """The workspace's own folders for those of a checkout that are installed there as editable."""
    folders = []
    for file in sorted(environment.glob(f"{_SITE_PACKAGES}/*.pth")):
        folders += text_of(file).splitlines()
    for file in sorted(environment.glob(f"{_SITE_PACKAGES}/*.dist-info/direct_url.json")):
        origin = parsed(json.loads, text_of(file))
        if table(origin, "dir_info").get("editable"):
            folders.append(unquote(urlparse(str(origin.get("url"))).path))
    return [here for folder in dict.fromkeys(folders) if (here := places.counterpart(folder))]


def _lay_over(outer: Path, layer: Path, places: Places) -> None:
    """Make a venv that has all the packages and programs of `outer`, and keeps new ones to itself."""
    if not (layer / "pyvenv.cfg").exists():
        done = Shell(places.private).run(
            [str(outer / "bin/python"), "-m", "venv", "--without-pip", str(layer)], timeout=120
        )
        if not done.ok:
            raise RalphError(
                f"The workspace needs a Python environment of its own, and {outer} could not make one: "
                f"{one_line(done.output)}. Deactivate that environment, and run again."
            )
    lines = [str(folder) for folder in _sources(outer, places)]
    lines += [f"import site; site.addsitedir({str(folder)!a})" for folder in outer.glob(_SITE_PACKAGES)]
    for packages in layer.glob(_SITE_PACKAGES):
        files.write(packages / _INHERITED, os.fsencode("\n".join(lines) + "\n"))
    for script in (outer / "bin").iterdir():
        own = layer / "bin" / script.name
        if not os.path.lexists(own) and (program := _python_program(outer, script)):
            own.write_bytes(_starter(layer) + program)
            own.chmod(0o755)


def _starter(layer: Path) -> bytes:
    return os.fsencode(f"#!/bin/sh\nexec {shlex.quote(str(layer / 'bin/python'))} ")


def _python_program(environment: Path, script: Path) -> bytes | None:
    """What follows the starter, if the script is one for this environment's Python."""
    if _starts_python_of(environment, script):
        return os.fsencode(f'{shlex.quote(str(script))} "$@"\n')
    text = start_of(script, 10_000) or b""  # the environment may be a layer itself
    return text.removeprefix(_starter(environment)) if text.startswith(_starter(environment)) else None


def _starts_python_of(environment: Path, script: Path) -> bool:
    try:
        with script.open("rb") as file:
            first, second = file.readline(1000), file.readline(1000)
    except OSError:
        return False
    if second.startswith(b"'''exec'"):  # how installers get round a path that is too long for a #! line
        first += second
    return first.startswith(b"#!") and bytes(environment / "bin/python") in first
