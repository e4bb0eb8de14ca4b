"""The settings that an agent proposes, taken from its reply."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from ralph.model.config import Check, Config
from ralph.model.text import one_line
from ralph.project import config_errors

_OF_A_CHECK = Check.model_fields.keys() - {"runs_to_end"}  # that one is the person's word
_MAY_SET = {
    "workspace": {"setup"},
    "checks": _OF_A_CHECK,
    "services": {"start", "ready", "env"},
    "browser": {"start", "url", "env", "start_timeout", "setup", "login"},
}
"""The keys of each table that are the agent's to propose. The tables are in the order of their trials."""
_BY_NAME = {"checks": "run", "services": "start"}
"""Tables that hold entries by name, each with the key that a bare string stands for."""
_THIS_MACHINE = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Entry:
    """What is tried as a whole, and then is written or not: the set-up, a check, a service or the app."""

    table: str
    name: str | None
    """Only in a table that holds entries by name."""
    values: dict[str, Any]

    @property
    def path(self) -> tuple[str, ...]:
        """Where its values stand in ralph.toml."""
        return (self.table,) if self.name is None else (self.table, self.name)

    @property
    def short_form(self) -> Any:
        """Of an entry with a name: only its command, if that is all that it has."""
        key = _BY_NAME[self.table]
        return self.values[key] if self.values.keys() == {key} else self.values


@dataclass
class Proposal:
    entries: list[Entry] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """The dotted keys that are not the agent's to set."""
    faults: list[str] = field(default_factory=list)
    """With any of these, the proposal cannot be used."""


def read_proposal(reply: dict[str, Any], config: Config) -> Proposal:
    """`config` is what it will be laid over."""
    proposal = Proposal(ignored=[key for key in _given(reply) if key not in (*_MAY_SET, "usage")])
    for table, name, values in _found_in(reply):
        where = table if name is None else f"{table}.{name}"
        if not isinstance(values, dict):
            proposal.faults.append(f"{where} must be an object{' or a command' if name else ''}.")
            continue
        given = _given(values)
        proposal.ignored += [f"{where}.{key}" for key in given if key not in _MAY_SET[table]]
        entry = Entry(table, name, {key: value for key, value in given.items() if key in _MAY_SET[table]})
        if entry.values or name is not None:
            entry = _under_its_old_name(entry, config)
            services = [
                *config.services,
                *(each.path[-1] for each in proposal.entries if each.table == "services"),
            ]
            proposal.entries.append(entry)
            proposal.faults += _faults(entry, services)
    if not proposal.entries and not proposal.faults:
        proposal.faults.append("It proposes no check, no set-up and no dev server.")
    proposal.faults = [one_line(fault, 400) for fault in proposal.faults]
    return proposal


def laid_over(settings: dict[str, Any], entries: list[Entry]) -> dict[str, Any]:
    """Settings in the shape of ralph.toml, with these entries. Keys that those do not have stay."""
    settings = dict(settings)
    for entry in entries:
        table = settings[entry.table] = dict(settings.get(entry.table) or {})
        if entry.name is None:
            table.update(entry.values)
        elif isinstance(old := table.get(entry.name), dict):
            table[entry.name] = old | entry.values
        else:
            table[entry.name] = entry.short_form
    return settings


def _given(values: dict[str, Any]) -> dict[str, Any]:
    """An agent that has nothing to say of a key may still spell it out, and leave it empty."""
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def _found_in(reply: dict[str, Any]) -> Iterator[tuple[str, str | None, Any]]:
    """The table, the name and the values of each entry."""
    for table in _MAY_SET:
        content = reply.get(table) or {}
        if table not in _BY_NAME or not isinstance(content, dict):
            yield table, None, content
            continue
        for name, values in _given(content).items():
            yield table, name, {_BY_NAME[table]: values} if isinstance(values, str) else values


def _under_its_old_name(entry: Entry, config: Config) -> Entry:
    """A command that is a check already must not come to run twice."""
    checks = config.checks or {}
    if entry.table == "checks" and entry.name not in checks:
        for name, check in checks.items():
            if check.run == entry.values.get("run"):
                return Entry(entry.table, name, entry.values)
    return entry


def _faults(entry: Entry, services: list[str]) -> list[str]:
    """`services` are those whose ports it may use."""
    where = ".".join(entry.path)
    try:
        Config.model_validate(laid_over({"services": dict.fromkeys(services, "true")}, [entry]))
    except ValidationError as error:
        return [config_errors.explain(each) for each in error.errors()]
    if any(value is None or "\0" in str(value) for value in _leaves([entry.name or "", entry.values])):
        return [f"{where} holds a null or a NUL character."]
    if any(isinstance(value, str) and value.isspace() for value in entry.values.values()):
        return [f"{where} is blank."]
    if entry.table == "browser" and "start" not in entry.values:
        return ["browser.start is missing."]
    for key in entry.values.keys() & {"url", "ready"}:
        if not _is_local(entry.values[key]):
            return [f'{where}.{key} must be on this machine, such as "http://127.0.0.1:{{port}}".']
    return []


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _is_local(url: str) -> bool:
    try:
        parts = urlsplit(url.replace("{port}", "1"))
        return parts.scheme in ("http", "https") and parts.hostname in _THIS_MACHINE and parts.port != 0
    except ValueError:
        return False
