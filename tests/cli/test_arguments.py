"""The commands' arguments: how help shows them, and how they reach a run."""

import dataclasses
import inspect
import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import ralph
from ralph.cli import app
from ralph.cli.evolve import evolve
from ralph.cli.loop import loop
from ralph.cli.run import run
from ralph.runner.options import Options

DEFAULTS = {field.name: field.default for field in dataclasses.fields(Options)}


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("run", "[N]"),
        ("loop", "FILE [N]"),
        ("verify", "[ID]..."),
        ("prd reset", "ID..."),
        ("prd add", "[TITLE]"),
    ],
)
def test_help_spells_arguments_plainly(command, arguments):
    out = CliRunner().invoke(app, [*command.split(), "--help"]).output
    assert out.splitlines()[0].endswith(f"[OPTIONS] {arguments}")
    assert not re.search(r"<(int|str|list|path)|x>=", out)


def test_help_does_not_wait_for_the_libraries_that_a_run_needs():
    argv = [sys.executable, "-X", "importtime", "-m", "ralph", "--help"]
    imports = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "ralph.cli.run" in imports
    assert not re.search("pydantic|jinja2|playwright", imports)


@pytest.mark.parametrize(
    ("function", "used_by_itself"),
    [
        (run, "context iterations prd story dry_run json"),
        (loop, "context file iterations until judge promise keep_session json"),
        (evolve, "context prd generations trials most_stories adopt yes"),
        (ralph.run, "prd cwd on_event"),
    ],
)
def test_every_parameter_that_is_for_the_run_has_the_name_and_default_of_its_option(function, used_by_itself):
    defaults = {name: each.default for name, each in inspect.signature(function).parameters.items()}
    for name in used_by_itself.split():
        assert name not in DEFAULTS
        del defaults[name]
    assert defaults.items() <= DEFAULTS.items()


def test_every_public_name_can_be_imported_from_the_package():
    assert [name for name in ralph.__all__ if not hasattr(ralph, name)] == []
    assert not hasattr(ralph, "Options")
