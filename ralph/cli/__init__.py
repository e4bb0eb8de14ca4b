"""The command line. Each module declares one command's arguments and help, and calls into `commands`.

A command imports its implementation only when it runs, so that `--help` and completion stay quick.
"""

import gc
import sys
import threading
from typing import Annotated

from ralph.model import windows

if windows.is_native():
    print(f"error: {windows.REFUSAL}", file=sys.stderr)
    sys.exit(2)

import typer

from ralph.cli import (
    audit,
    check,
    clean,
    demo,
    doctor,
    evolve,
    feedback,
    init,
    log,
    loop,
    note,
    prd,
    prompt,
    report,
    run,
    status,
    stop,
    verify,
)
from ralph.cli.help import Command
from ralph.model.version import VERSION

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # imports make many, and no garbage

app = typer.Typer(
    name="ralph",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

# `ralph --help` lists them in this order.
for command in (
    demo.demo,
    init.init,
    doctor.doctor,
    run.run,
    loop.loop,
    check.check,
    verify.verify,
    audit.audit,
    feedback.feedback,
    prompt.prompt,
    evolve.evolve,
    status.status,
    log.log,
    report.report,
    note.note,
    stop.stop,
    clean.clean,
):
    app.command(cls=Command)(command)
app.add_typer(prd.app, name="prd")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ralph {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run coding agents through a PRD, and believe only what the checks prove.

    Start with `ralph demo`, or in your project with `ralph prd init "IDEA"` and then `ralph run`.
    """


def main() -> None:
    """Typer itself deals with wrong arguments, Ctrl-C and a closed pipe."""
    threading.excepthook = _on_error_in_thread
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        app(prog_name="ralph")
    except Exception as error:
        sys.exit(_handle(error))
    finally:
        gc.freeze()  # or Python would go through all objects once more, only to exit


def _on_error_in_thread(failure: threading.ExceptHookArgs) -> None:
    """Only a helper thread, such as the one that draws the live view, dies this way. The command goes on."""
    if isinstance(failure.exc_value, Exception):
        _handle(failure.exc_value)


def _handle(error: Exception) -> int:
    from ralph.cli.errors import handle

    return handle(error)
