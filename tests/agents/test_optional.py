"""Requests that a run can do without, with `Agents` called directly."""

import json
import time

import pytest
from agents.support import HANG, plays, prints, program

from ralph.agents import Agents, Request, client, outages
from ralph.model.budget import Budget
from ralph.model.config import AgentSettings, Limits
from ralph.model.ending import Halt
from ralph.model.events import Notice, Waiting
from ralph.system.process import Shell

OPTIONAL, NEEDED = Request("review", "Look", optional=True), Request("implement", "Work")
BUSY = "echo Busy >&2; exit 75"


def answers(**reply):
    return f"cat <<'END'\n```json\n{json.dumps({'ok': True, **reply})}\n```\nEND\n"


class Bench:
    def __init__(self, folder):
        self.folder, self.events = folder, []

    def agent(self, script, name=None, **settings):
        program(self.folder / (name or "mine"), f"echo >> starts\n{script}")
        return AgentSettings(name=name, **settings) if name else AgentSettings(command=["mine"], **settings)

    def agents(self, backoff="20ms", **budget):
        shell = Shell(self.folder).with_env({"PATH": f"{self.folder}:/usr/bin:/bin"})
        limits = Limits(backoff=backoff, cost=budget.get("dollars"))
        return Agents(shell, limits, self.events.append, budget=Budget(**budget))

    @property
    def starts(self):
        path = self.folder / "starts"
        return len(path.read_text()) if path.exists() else 0

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.mark.parametrize(
    ("name", "script", "why"),
    [
        (None, "exit 127", "mine would not start"),
        (None, BUSY, "mine is unavailable: Busy."),
        ("codex", plays("codex-quota", 1), "codex is out of credit"),
        ("claude", "echo 'Not logged in' >&2; exit 1", "claude could not log in"),
    ],
)
def test_an_agent_that_cannot_answer_gives_a_reason_and_no_reply(bench, name, script, why):
    response = bench.agents().ask(bench.agent(script, name), OPTIONAL)
    assert (response.trouble, response.reply) == ("unavailable", None)
    assert why in response.message
    assert "run again" not in response.message.lower()
    assert bench.starts == (3 if script == BUSY else 1)


def test_a_program_that_is_not_installed_gives_way_to_its_fallback(bench):
    missing = AgentSettings(name="gemini")
    assert "gemini would not start" in bench.agents().ask(missing, OPTIONAL).message
    with_fallback = AgentSettings(name="gemini", fallback=bench.agent(answers()))
    assert bench.agents().ask(with_fallback, OPTIONAL).reply == {"ok": True}


def test_a_short_outage_is_waited_out(bench):
    agent = bench.agent(f"[ $(wc -l < starts) -gt 2 ] || exit 75\n{answers()}")
    assert bench.agents().ask(agent, OPTIONAL).reply == {"ok": True}


@pytest.mark.parametrize("seconds_left", [60, 10**6])
def test_a_long_outage_is_not_waited_for_and_holds_up_no_other_request(bench, seconds_left):
    agents = bench.agents(backoff="1h", deadline=time.time() + seconds_left)
    agent = bench.agent(f'[ "$RALPH_ROLE" = implement ] || exit 75\n{answers()}')
    assert agents.ask(agent, OPTIONAL).trouble == "unavailable"
    assert agents.ask(agent, OPTIONAL).trouble == "unavailable"
    assert bench.starts == 1
    assert agents.ask(agent, NEEDED).reply == {"ok": True}
    agents.ask(agent, OPTIONAL)  # it has answered since, so it is worth a try
    assert bench.starts == 3
    assert not bench.seen(Waiting)


def test_a_cli_that_retries_for_ever_is_ended_and_then_left_alone(bench, monkeypatch):
    for module in (client, outages):
        monkeypatch.setattr(module, "PATIENCE_IF_OPTIONAL", 0.3)
    retries = prints({"type": "error", "message": "Reconnecting... waiting for network"})
    agents, codex = bench.agents(), bench.agent(retries + HANG, "codex")
    assert "waiting for network" in agents.ask(codex, OPTIONAL).message
    assert agents.ask(codex, OPTIONAL).trouble == "unavailable"
    assert bench.starts == 1


def test_a_slow_answer_leaves_time_to_land_the_work(bench):
    deadline = time.time() + 4
    response = bench.agents(deadline=deadline).ask(bench.agent("exec sleep 600"), OPTIONAL)
    assert (response.trouble, response.message) == (
        "unavailable",
        "The time limit ran out while mine worked.",
    )
    assert time.time() < deadline


def test_missing_usage_is_warned_of_and_stops_nothing(bench):
    agents, agent = bench.agents(dollars=1), bench.agent(answers())
    assert agents.ask(agent, OPTIONAL).reply == {"ok": True}
    assert agents.unaccounted is None
    [warning] = bench.seen(Notice)
    assert warning.message == "mine (role: review) did not report its cost, so the total may be low."
    assert agents.ask(agent, NEEDED).reply == {"ok": True}


def test_known_usage_counts_and_a_used_up_budget_starts_nobody(bench):
    agents, agent = bench.agents(dollars=1), bench.agent(answers(usage={"costUsd": 1.5}))
    assert agents.ask(agent, OPTIONAL).reply
    assert agents.spent.cost_usd == 1.5
    assert agents.ask(agent, OPTIONAL).message == "the limit on cost is reached."
    assert bench.starts == 1
    with pytest.raises(Halt, match="limit on cost"):
        agents.ask(agent, NEEDED)


def test_a_cli_that_is_known_to_report_no_dollars_is_not_started_under_a_cost_limit(bench):
    response = bench.agents(dollars=1).ask(bench.agent(plays("codex-success"), "codex"), OPTIONAL)
    assert "codex reports no dollars" in response.message
    assert bench.starts == 0
