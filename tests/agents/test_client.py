"""Outages, fallbacks and unreported usage, with `Agents` called directly."""

import pytest
from agents.support import TRANSCRIPTS, program

from ralph.agents import Agents, Request, client
from ralph.model.budget import Budget
from ralph.model.config import AgentSettings, Limits
from ralph.model.ending import Halt
from ralph.model.events import Notice
from ralph.system.process import Shell


def ask(folder, settings, **options):
    """The agents after one request, and their warnings."""
    events = []
    shell = Shell(folder).with_env({"PATH": f"{folder}:/usr/bin:/bin"})
    agents = Agents(shell, Limits(backoff="50ms"), events.append, **options)
    assert agents.ask(settings, Request("review", "Look")).trouble is None
    return agents, [event.message for event in events if isinstance(event, Notice)]


def test_an_outage_in_mid_attempt_is_waited_out_under_a_token_limit(tmp_path):
    outage = f"echo >> n; [ $(wc -l < n) -gt 2 ] || {{ cat {TRANSCRIPTS}/codex-429-midrun.jsonl; exit 1; }}"
    program(tmp_path / "codex", f"{outage}; cat {TRANSCRIPTS}/codex-success.jsonl")
    agents, warnings = ask(tmp_path, AgentSettings(name="codex"), budget=Budget(tokens=10**6))
    assert agents.unaccounted is None
    assert sum("may be low" in warning for warning in warnings) == 1


def test_an_agent_that_reports_nothing_is_named_with_its_role(tmp_path):
    agents, _ = ask(tmp_path, AgentSettings(command=["true"]), budget=Budget(dollars=1))
    assert "true (role: review) did not report its cost" in agents.unaccounted.detail


def test_an_outage_that_never_ends_is_left_to_a_person(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "LONGEST_OUTAGE", 0.1)
    with pytest.raises(Halt, match=r"sh is unavailable: Busy\. That has lasted for") as halt:
        ask(tmp_path, AgentSettings(command=["sh", "-c", "echo Busy >&2; exit 75"]))
    assert halt.value.ending.exit_code == 3


def test_a_fallback_without_credit_is_dropped(tmp_path):
    program(tmp_path / "codex", f"cat {TRANSCRIPTS}/codex-quota.jsonl; exit 1")
    command = ["sh", "-c", "echo >> n; [ $(wc -l < n) -gt 2 ] || exit 75"]
    _, warnings = ask(tmp_path, AgentSettings(command=command, fallback=AgentSettings(name="codex")))
    assert sum("dropped for this run, as codex is out of credit" in warning for warning in warnings) == 1
