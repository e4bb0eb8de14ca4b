"""The one handler for whatever a command raises. It prints one line, and for a bug it also leaves a log."""

import argparse
import os
import platform
import shlex
import sys
import tempfile
import time
import traceback
from pathlib import Path

from ralph.model.ending import EXIT_CODES, Ending, Halt
from ralph.model.errors import RalphError
from ralph.model.text import one_line, plain
from ralph.model.version import VERSION
from ralph.project.locations import Project
from ralph.runner import full_disk
from ralph.system import files
from ralph.system.cancel import Cancel
from ralph.system.git import Git, settings
from ralph.system.secrets import Secrets
from ralph.views.output import Output, spooled


def handle(error: Exception) -> int:
    """Tell the user of the error, with secrets masked. Returns the exit code."""
    leaving = Cancel()
    leaving.set(Ending("error", "The command has failed."))
    with leaving.as_current():  # git may be stuck, and is not waited for a second time
        return _tell(error)


def _tell(error: Exception) -> int:
    secrets = _find_secrets()
    match error:
        case RalphError():
            message, exit_code = str(error), error.exit_code
        case Halt():
            message, exit_code = error.ending.detail, error.ending.exit_code
        case OSError():
            message = f"{error.filename or 'ralph'}: {error.strerror or error}."
            exit_code = EXIT_CODES["refused"]
        case _:
            # Python would exit with 1, which tells a script that a limit was reached. A bug needs a person.
            message, exit_code = _report_bug(error, secrets), EXIT_CODES["error"]
    if full := full_disk.explain(error):
        message = full
    with spooled():
        Output(sys.stderr).write(f"error: {_masked(message, secrets)}\n")
    return exit_code


def _find_secrets() -> Secrets:
    """The project's secrets, or only the environment's if the project cannot be found."""
    # The error may have come before Typer parsed the arguments, and --prd can name another repository.
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--prd", type=Path)
    try:
        arguments, _ = parser.parse_known_args()
        return Project.find(Path.cwd(), arguments.prd).secrets
    except Exception:  # it may be the very error that is being handled
        return Secrets.of(None)


def _masked(text: str, secrets: Secrets) -> str:
    return secrets.mask(plain(text))


def _report_bug(error: Exception, secrets: Secrets) -> str:
    """Write the log, and return the message that names it. If that fails, the message holds the log."""
    summary = type(error).__name__
    # Masked before it is shortened, as a secret that is cut in two would not be recognized.
    if said := one_line(_masked(str(error), secrets)):
        summary += f": {said}"
    log = _log_text(error, secrets)
    try:
        path = _write_private(log)
    except OSError:
        return f"ralph hit a bug ({summary}). No log could be written, so put this in a bug report:\n{log}"
    return f"ralph hit a bug ({summary}). Attach this log to a bug report: {path}"


def _log_text(error: Exception, secrets: Secrets) -> str:
    # Masked before they are quoted, which changes how a secret is spelled.
    arguments = [secrets.mask(argument) for argument in sys.argv[1:]]
    lines = [
        f"ralph: {VERSION}",
        f"Python: {platform.python_version()} ({sys.executable})",
        f"git: {_git_version()}",
        f"Platform: {platform.platform()}",
        f"Command: {shlex.join(['ralph', *arguments])}",
        "",
        "".join(traceback.format_exception(error)).rstrip(),
    ]
    return _masked("\n".join(lines), secrets)


def _git_version() -> str:
    anywhere = Path("/")  # asking for the version needs no repository
    try:
        return settings.version(Git(anywhere, anywhere, anywhere))
    except Exception:  # git may be missing, or the bug may lie in how ralph calls it
        return "unknown"


def _write_private(log: str) -> Path:
    """Write a new file in ralph's cache folder, which only the user can read."""
    descriptor, name = tempfile.mkstemp(".log", time.strftime("bug-%Y%m%d-%H%M%S-"), files.cache_dir())
    path = Path(name)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            print(log, file=file)
    except OSError:
        path.unlink()
        raise
    return path
