"""What a check has around it: variables, the project's own tools on PATH, and caches that are not stale."""

import atexit
import contextlib
import functools
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ralph.project.detection import ProjectFolder
from ralph.project.languages import LANGUAGES, gather
from ralph.system import files

_NOT_INHERITED = {"FORCE_COLOR", "CLICOLOR_FORCE", *gather(lambda language: language.runtime.not_inherited)}
_VARIABLES = {"CI": "true", "NO_COLOR": "1"} | dict(
    gather(lambda language: language.runtime.variables.items())
)


def check_variables(inherited: Mapping[str, str]) -> dict[str, str]:
    """The environment of a check: as in CI, and without colours."""
    kept = {name: value for name, value in inherited.items() if name not in _NOT_INHERITED}
    return kept | _VARIABLES


def with_own_tools_first(command: str, root: Path, shims: Path | None = None) -> str:
    """PATH is set in the command's text, so that ralph never finds bash or the sandbox in these folders."""
    folders = [str(shims)] if shims else []
    for language in LANGUAGES:
        if language.runtime.program_folders:
            folders += [str(folder) for folder in language.runtime.program_folders(root) if folder.is_dir()]
    if not folders:
        return command
    return f'PATH={shlex.quote(":".join(folders))}:"$PATH"; {command}'


@contextlib.contextmanager
def fresh_caches(root: Path, command: str) -> Iterator[dict[str, str]]:
    """The variables with which no cache answers for code that has since changed. Run the command inside."""
    variables: dict[str, str] = {}
    with contextlib.ExitStack() as stack:
        for language in LANGUAGES:
            if language.runtime.fresh_caches:
                caches = language.runtime.fresh_caches(ProjectFolder(root), command, cache_folder())
                variables.update(stack.enter_context(caches))
        yield variables


def writable_caches() -> list[Path]:
    """The caches that tools must be able to write, even in the sandbox."""
    in_home = [".cache", *gather(lambda language: language.runtime.package_caches)]
    return [cache_folder(), *(Path.home() / name for name in in_home)]


def drop_caches(root: Path) -> None:
    """Remove what checks have cached under a project's own path, once that project is gone."""
    files.remove(cache_folder() / root.relative_to("/"))


def cache_folder() -> Path:
    """The one folder of ralph's own that the sandbox leaves writable. All languages share it."""
    return _or_a_spare(files.cache_dir() / "pycache")


@functools.cache
def _or_a_spare(folder: Path) -> Path:
    """`ralph check` may run in an agent's own sandbox, which leaves only the temporary folder writable."""
    try:
        folder.mkdir(exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="ralph-cache-")).resolve()
        atexit.register(files.remove, folder)
    return folder
