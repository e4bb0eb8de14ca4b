"""The command line: parse, wire, call. Commands import what they need when they run, to start quickly."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from ralph.cli.help import Command
from ralph.model.ending import Halt
from ralph.model.errors import RalphError
from ralph.model.text import plain
from ralph.model.version import VERSION

# Each command is the function of its name in the module of its name. `ralph --help` lists them in this order.
_COMMANDS = "demo init doctor prd run loop verify prompt evolve status log report note stop clean".split()  # noqa: SIM905


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ralph {VERSION}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run coding agents through a PRD, and believe only what the checks prove.

    Start with `ralph demo`, or in your project with `ralph prd init "IDEA"` and then `ralph run`.
    """


def build_app(only: str | None = None) -> typer.Typer:
    """With `only`, just that command, if there is one of that name: building the others takes time."""
    app = typer.Typer(
        name="ralph",
        no_args_is_help=True,
        add_completion=only not in _COMMANDS,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name in [only] if only and only in _COMMANDS else _COMMANDS:
        module = import_module(f"ralph.cli.{name}")
        if name == "prd":
            app.add_typer(module.app, name=name)
        else:
            app.command(cls=Command)(getattr(module, name))
    return app


def main() -> None:
    # By default a fifth of a short command goes to looking for garbage among what the imports have made.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        build_app(sys.argv[1] if sys.argv[1:] else None)(prog_name="ralph")
    except RalphError as error:
        _fail(str(error), error.exit_code)
    except Halt as halt:
        _fail(halt.ending.detail, halt.ending.exit_code)
    except OSError as error:
        _fail(f"{error.filename or 'ralph'}: {error.strerror or error}.", 2)


def _fail(message: str, exit_code: int) -> None:
    from ralph.system.secrets import Secrets

    print(f"error: {Secrets.of(None).mask(plain(message))}", file=sys.stderr)
    sys.exit(exit_code)
