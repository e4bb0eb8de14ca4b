"""Confining agents and checks: with bubblewrap, or with a wrapper command of the user's."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from ralph.model.config import SandboxSettings
from ralph.model.errors import RalphError
from ralph.model.text import one_line
from ralph.system.process import Shell

_CREDENTIALS = (
    "~/.ssh",
    "~/.gnupg",
    "~/.aws",
    "~/.azure",
    "~/.kube",
    "~/.oci",
    "~/.config/gcloud",
    "~/.config/doctl",
    "~/.config/gh",
    "~/.docker/config.json",
    "~/.terraform.d/credentials.tfrc.json",
    "~/.vault-token",
    "~/.git-credentials",
    "~/.netrc",
    "~/.pypirc",
)
_CREDENTIAL_VARIABLES = (
    "SSH_AUTH_SOCK",
    "AWS_SHARED_CREDENTIALS_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG",
)
# With its own process ids, nothing inside can signal the runner or reach files through the runner's /proc.
_BUBBLEWRAP = "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-pid"
# Root could otherwise undo the mounts. It needs these two for a checkout that another user owns, and for
# the sandbox that Codex starts within this one.
_AS_ROOT = "--cap-drop ALL --cap-add CAP_DAC_OVERRIDE --cap-add CAP_SETFCAP"
# Bubblewrap's flags for the three ways to mount a path.
_WRITABLE, _READ_ONLY, _HIDDEN = "--bind", "--ro-bind", "--tmpfs"
# A shell exits 127 for a program that is missing. Bubblewrap exits 1, as if the program had failed.
_EXEC = ("bash", "-pc", 'exec "$@"', "ralph")


def require(settings: SandboxSettings) -> None:
    """Raise unless a program can really be run in the sandbox."""
    if settings.command:
        name, fix = settings.command[0], "Mend `command` under [sandbox] in ralph.toml."
    elif sys.platform == "linux":
        name, fix = "bwrap", "Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`)."
    else:
        name, fix = "bwrap", "It is for Linux only: set `command` under [sandbox] in ralph.toml to a wrapper."
    if not shutil.which(name):
        raise RalphError(f"The sandbox was asked for, but `{name}` was not found. {fix}")
    here = Path.cwd()
    wrap = wrapper(settings, here, writable=[], read_only=[])
    done = Shell(here, wrap=wrap).run(["echo", "confined"], timeout=60)
    if not (done.ok and "confined" in done.stdout):
        if not settings.command:
            fix = (
                "Bubblewrap needs unprivileged user namespaces: allow them, or set `command` under [sandbox]."
            )
        words = one_line(done.output).rstrip(".") or "it did not run the program that it was given"
        raise RalphError(f"The sandbox was asked for, but `{name}` does not work here: {words}. {fix}")


def wrapper(
    settings: SandboxSettings, workspace: Path, *, writable: list[Path], read_only: list[Path]
) -> Callable[[list[str]], list[str]]:
    """For `Shell.wrap`. Paths are looked at anew for each program, since they come and go during a run."""
    if settings.command:
        prefix = [word.replace("{workspace}", str(workspace)) for word in settings.command]
        return lambda argv: [*prefix, *argv]

    def paths(names: Iterable[str | Path]) -> set[Path]:
        return {_real_path(Path(name), workspace) for name in names}

    def wrap(argv: list[str]) -> list[str]:
        asked_for = paths([*writable, *settings.writable])
        _create_folders(path for path in asked_for if not path.is_relative_to(workspace.resolve()))
        opened = asked_for | paths([workspace, "/tmp", "/var/tmp", tempfile.gettempdir()])
        hidden = (paths(_credentials()) - asked_for) | paths(settings.hidden)
        locked = paths(read_only) | (paths(["~"]) - opened)  # a home folder may lie in the temp folder

        command = _BUBBLEWRAP.split()
        if os.geteuid() == 0:
            command += _AS_ROOT.split()
        command += _mounts(_existing(opened), _existing(locked), _existing(hidden))
        return [*command, "--chdir", str(workspace), "--", *_EXEC, *argv]

    return wrap


def _real_path(path: Path, workspace: Path) -> Path:
    if path.parts[:1] == ("~",):
        path = path.expanduser()
    return Path(os.path.realpath(workspace / path))


def _credentials() -> list[str]:
    """The usual places of the user's keys, and those that the environment names."""
    named = [os.environ[variable] for variable in _CREDENTIAL_VARIABLES if os.environ.get(variable)]
    return [*_CREDENTIALS, *named]


def _existing(paths: set[Path]) -> set[Path]:
    return {path for path in paths if os.path.exists(path)}  # noqa: PTH110 (Path.exists can be refused)


def _create_folders(paths: Iterable[Path]) -> None:
    """Only what exists can be bound, and a CLI's first run has yet to make its folders."""
    for path in paths:
        if not path.suffix:
            with contextlib.suppress(OSError):
                path.mkdir(parents=True)


def _mounts(writable: set[Path], read_only: set[Path], hidden: set[Path]) -> list[str]:
    """Outer paths come first, so the rule for the nearest enclosing path is the one that holds."""
    rules = dict.fromkeys(writable, _WRITABLE)
    rules |= dict.fromkeys(read_only, _READ_ONLY)
    rules |= dict.fromkeys(hidden, _HIDDEN)

    def inherited(path: Path) -> str:
        return next((rules[parent] for parent in path.parents if parent in rules), _READ_ONLY)

    # A folder above a read-only file could be renamed, and a new one put in its place. A mount point cannot.
    for path in read_only | hidden:
        for parent in path.parents:
            if parent not in rules and inherited(parent) == _WRITABLE:
                rules[parent] = _WRITABLE

    mounts = []
    for path, rule in sorted(rules.items()):
        if rule == _HIDDEN and path.is_dir():
            mounts += [rule, str(path)]
        elif rule == _HIDDEN:
            mounts += ["--dev-bind", os.devnull, str(path)]
        elif rule == _WRITABLE or inherited(path) != _HIDDEN:
            mounts += [rule, str(path), str(path)]
    return mounts
