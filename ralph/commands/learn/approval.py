"""Showing a proposal, until the person lets its commands run. They can edit it first."""

import json
import tomllib
from collections.abc import Iterator
from typing import Any

from rich.text import Text

from ralph.commands.learn.proposal import Entry, Proposal, laid_over, read_proposal
from ralph.commands.learn.toml_text import as_toml
from ralph.model.config import Config
from ralph.model.errors import RalphError
from ralph.model.text import decode, listed, one_line, spelled_out
from ralph.views import ask
from ralph.views.console import say, show, warn
from ralph.views.rows import beside
from ralph.views.wrapping import margin

_COMMAND_KEYS = ("run", "setup", "start")


def approved(proposal: Proposal, config: Config, *, may_ask: bool) -> list[Entry]:
    """Raises Cancelled."""
    pending_edit = None  # the person's text, kept for as long as it cannot be used
    while True:
        _show(proposal, config)
        if not may_ask:
            return proposal.entries
        say("\nRun the lines marked $ in your shell, to try them? None has been run yet.")
        choice, _ = ask.choice(["yes", "edit", "no"])
        if choice == "yes":
            return proposal.entries
        if choice == "no":
            raise ask.Cancelled
        try:
            text = as_toml(laid_over({}, proposal.entries))
            pending_edit = ask.in_editor("proposal.toml", pending_edit or text.encode())
            proposal, pending_edit = _read_edit(pending_edit, config), None
        except RalphError as error:
            warn(f"{one_line(str(error), 600)} The proposal is as it was. Choose edit to go on.")


def _read_edit(data: bytes, config: Config) -> Proposal:
    try:
        proposal = read_proposal(tomllib.loads(decode(data)), config)
    except ValueError as error:
        raise RalphError(f"That is not valid TOML: {error}.") from None
    if proposal.faults:
        raise RalphError(proposal.faults[0])
    return proposal


def _show(proposal: Proposal, config: Config) -> None:
    """Nothing is cut: the person approves what they see."""
    if proposal.ignored:
        warn(f"Ignored, as --learn does not set them: {one_line(listed(proposal.ignored), 600)}")
    settings = config.model_dump(exclude_unset=True)
    rows = [row for entry in proposal.entries for row in _rows(entry, _at(settings, entry.path))]
    width = max(len(label) for label, _, _ in rows)
    show(Text())
    for label, text, style in rows:
        show(beside(margin((f"{label:<{width}}  ", "bold")), spelled_out(text), style))
    if config.checks:
        say("\nThe checks that ralph.toml has already are tried too, unless one of these replaces them.")


def _rows(entry: Entry, old: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The label, the text and the style of each."""
    for key, value in entry.values.items():
        label = one_line(".".join(entry.path if key == "run" else (*entry.path, key)), 40)
        if key not in _COMMAND_KEYS:
            yield label, _as_text(value), ""
            continue
        yield label, f"$ {value}", "cyan"
        if old.get(key) and old[key] != value:
            yield "", f"in place of: {old[key]}", "dim"


def _at(settings: dict[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
    for key in path:
        settings = settings.get(key) or {}
    return settings


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
