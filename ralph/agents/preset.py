"""Everything that ralph has to know about one agent CLI. Each module in clis/ fills in one `Preset`."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ralph.agents.json_stream import JsonStream


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Flags are written as in a shell. In one that takes a value, `{}` stands for the value.

    An empty string means that the CLI has no such flag, or needs none.
    """

    # Starting it

    program: str
    """The executable that is looked for on PATH."""
    other_program: str = ""
    """A second name of the executable. It is tried only if the user chose this CLI by name."""
    flags: str
    """Always given. They must make it work without questions, and print JSON lines."""
    last_flags: str = ""
    """Given after all others, even after the user's `args`."""
    hand_over: Callable[[str, Path], tuple[list[str], str]] = lambda prompt, _: ([], prompt)
    """From the prompt and a scratch folder to the last arguments and the stdin that deliver it unchanged.

    A version that refuses a flag among them is started again, with the prompt on stdin.
    """
    model: str = "--model {}"
    """Chooses the model."""

    # What it may do. Each start gets one of `working`, `bypass` and `read_only`.

    working: str = ""
    """Lets an implementer, or a judge that may add tests, edit files and run commands in the workspace."""
    bypass: str
    """Turns all permission checks off, for `bypass = true` in ralph.toml."""
    other_bypasses: tuple[str, ...] = ()
    """Other flags with which a user's `args` can do that. A judge that may add tests gets none of them."""
    bypass_variables: tuple[str, ...] = ()
    """The environment variables that can, which it does not get either."""
    read_only: str
    """Keeps a reviewer, an analyst or a planner from changing anything."""
    read_only_env: dict[str, str] = field(default_factory=dict)
    """Environment variables that do the same, for a CLI that has no flag for it."""
    read_folder: str = ""
    """Lets it see a folder outside the workspace."""
    read_folder_env: Callable[[Path, Mapping[str, str]], dict[str, str]] | None = None
    """From such a folder and the environment to variables that do the same, in the `working` mode."""
    needs_copies: bool = False
    """It reads nothing under .git, where the logs are, so it is shown copies of screenshots."""

    # Sessions

    no_session: str = ""
    """Keeps it from saving a conversation that ralph will not resume."""
    resume: str = ""
    """Resumes the conversation with this id. `--keep-session` needs it."""

    # Its output, and what it spends

    parser: type[JsonStream]
    """Reads its output."""
    reports_dollars: bool = False
    """Without dollars, --max-cost needs `prices` in ralph.toml."""
    reports_on_sigint: bool = False
    """It prints its cost on SIGINT but not on SIGTERM, so it gets SIGINT first when it has to be ended."""
    budget: str = ""
    """Tells it how many dollars it may spend."""
    usage_file: str = ""
    """Makes it write its usage to this file, which is handed to the parser's `take_usage_file`."""

    # Installing it and logging in

    install: str
    """The shell command that installs it, for error messages."""
    login: str
    """A sentence without its full stop that says how to log in, for error messages."""
    login_status: str = ""
    """Arguments that make it exit with 1 if it is not logged in, without calling a model."""
    logged_out: tuple[str, ...] = ("not logged in",)
    """It then prints one of these, in upper or lower case."""
    needs_no_login: Callable[[Mapping[str, str]], bool] | None = None
    """Says whether these environment variables give it credentials that `login_status` would overlook."""

    # The sandbox

    state: tuple[str, ...]
    """The files and folders that it writes under the home folder. The sandbox keeps them writable."""
    state_variable: str = ""
    """The environment variable with which a user moves that state elsewhere."""


def data_file(name: str) -> str:
    """The path of a file in clis/, quoted for use among a preset's flags."""
    return shlex.quote(str(Path(__file__).parent / "clis" / name))
