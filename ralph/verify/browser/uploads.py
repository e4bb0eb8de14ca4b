"""Reads the files that steps upload. The browser gets their contents, and never a path."""

import os
from pathlib import Path

from ralph.model.browser_steps import Step, uploaded_files
from ralph.model.text import decode
from ralph.project.workspace.workspace import Workspace
from ralph.system.secrets import Secrets
from ralph.verify.browser.protocol import Upload

Uploads = dict[str, Upload]
"""By their names in the steps."""

_MOST_MEGABYTES = 48  # Playwright takes no more in one piece


def persons_uploads(steps: list[Step], root: Path) -> Uploads:
    return {name: _read(name, root / name) for name in uploaded_files(steps)}


def agents_uploads(steps: list[Step], workspace: Workspace) -> Uploads:
    """Only what would be committed, so that the steps can run again anywhere, and carry nothing private."""
    return {name: _from_the_work(name, workspace) for name in uploaded_files(steps)}


def first_problem(uploads: Uploads) -> str | None:
    return next((upload.problem for upload in uploads.values() if upload.problem), None)


def _from_the_work(name: str, workspace: Workspace) -> Upload:
    root = workspace.root.resolve()
    as_named = Path(os.path.normpath(root / name))
    real = Path(os.path.realpath(root / name))
    if Path(name).is_absolute() or not as_named.is_relative_to(root) or not real.is_relative_to(root):
        return Upload(problem=f"{name} leads out of the project. Give a path from the project's root")
    in_git = {root / path for path in workspace.git.files(workspace.tree)}
    upload = _read(name, real)
    if real not in in_git and not upload.problem:
        return Upload(
            problem=f"{name} is not among the project's files in git. Upload one that is not ignored"
        )
    if found := Secrets.of(workspace.git).find(decode(upload.data, "replace")):
        return Upload(problem=f"{name} holds {next(iter(found.values()))}. Upload a file without secrets")
    return upload


def _read(name: str, path: Path) -> Upload:
    try:
        if not path.is_file():
            return Upload(problem=f"there is no file {name}. Its path starts at the project's root")
        if path.stat().st_size > _MOST_MEGABYTES << 20:
            return Upload(problem=f"{name} is larger than the {_MOST_MEGABYTES} MB that a step can upload")
        return Upload(data=path.read_bytes())
    except OSError as error:
        return Upload(problem=f"{name} cannot be read: {error.strerror}")
