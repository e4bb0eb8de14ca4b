"""Keeps a workspace from writing to, or answering from, a place that another checkout uses.

ralph inherits variables that were set for the user's checkout: an activated environment, a search path with
the project's source on it, one folder for all builds. Each language knows its own.
"""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from ralph.project.file_kinds import is_manifest
from ralph.project.languages import LANGUAGES
from ralph.project.languages.support.places import Places
from ralph.system import files
from ralph.system.git import Git, relatives
from ralph.verify.checks.runtime import cache_folder


def own_variables(inherited: Mapping[str, str], git: Git, *, fresh: bool) -> dict[str, str]:
    """The environment for all that runs in this checkout. A `fresh` one was made by ralph."""
    original = relatives.original(git)
    checkouts = [original] if original else relatives.other_worktrees(git)
    key = hashlib.sha256(bytes(git.root)).hexdigest()[:16]
    places = Places(
        root=git.root,
        variables=inherited,
        checkouts=[path for path in checkouts if not Path.home().is_relative_to(path)],
        is_temporary=fresh or original is not None,
        private=cache_folder() / ".workspaces" / key,
    )
    variables = dict(inherited)
    if places.is_temporary:
        _renew_private_folder(places.private, git)
    for language in LANGUAGES:
        if language.runtime.own_places:
            for name, value in language.runtime.own_places(places).items():
                variables.pop(name, None)
                if value is not None:
                    variables[name] = value
    if places.is_temporary:
        return {name: _pointing_here(name, value, places) for name, value in variables.items()}
    return variables


def _renew_private_folder(folder: Path, git: Git) -> None:
    """Each such folder has a link beside it, to a mark that goes when git forgets the workspace."""
    for link in folder.parent.glob("*.owner"):
        if not link.exists():
            files.remove(link.with_suffix(""))
            files.remove(link)
    mark, link = git.git_dir / "ralph-workspace", folder.with_suffix(".owner")
    mark.touch()
    folder.mkdir(parents=True, exist_ok=True)
    if not link.is_symlink():
        link.symlink_to(mark)


def _pointing_here(name: str, value: str, places: Places) -> str:
    """A search path, the project's root or one of its manifests, as this workspace has it."""
    if not name.endswith("PATH"):
        here = places.counterpart(value)
        return str(here) if here and (here == places.root or is_manifest(here.name)) else value
    entries = []
    for entry in value.split(os.pathsep):
        here = places.counterpart(entry)
        if here is None or not os.path.lexists(here):
            entries.append(entry)
        elif name == "PATH":  # the agent itself may be a program that git does not hold
            entries += [str(here), entry]
        else:
            entries.append(str(here))
    return os.pathsep.join(entries)
