"""Outages, limits and time-outs through `ralph run`, with scripted commands and replayed recordings."""

import json
import signal
import time

import pytest
from agents.support import HANG, TRANSCRIPTS, WORK, notices, plan, plays, run, stop
from harness import replies, wait_for


def test_an_outage_is_waited_out_with_doubling_and_spends_no_attempt(repo):
    plan(repo, *["echo Busy >&2; exit 75"] * 3, WORK, attempts=1, backoff="100ms")
    result = run(repo, "1")
    starts = [event["time"] for event in result.events("stage_started") if event["stage"] == "agent"]
    waits = result.events("waiting")
    assert len(waits) == 3
    assert "Busy" in waits[0]["reason"]
    for number, wait in enumerate(waits):
        assert starts[number] + 0.1 * 2**number - 0.01 <= wait["until"] <= starts[number + 1] + 0.01
    assert len(result.events("attempt_started")) == 1


def limited_until(reset):
    return f"""sed 's/"resetsAt":[0-9]*/"resetsAt":{reset}/' {TRANSCRIPTS}/claude-limit.jsonl; exit 1"""


def test_a_stated_reset_is_waited_for_and_the_wait_can_be_interrupted(repo):
    reset = int(time.time()) + 3600
    plan(repo, limited_until(reset), agent={"name": "claude"})
    process = repo.start("run", "--json")
    waiting = next(event for event in map(json.loads, process.stdout) if event["type"] == "waiting")
    process.send_signal(signal.SIGTERM)
    repo.finish(process, expect=143)
    assert reset <= waiting["until"] <= reset + 1
    assert "5-hour limit" in waiting["reason"]


def test_a_reset_past_the_time_limit_stops_the_run_at_once(repo):
    plan(repo, limited_until(int(time.time()) + 7200), agent={"name": "claude"}, time="1h")
    reason, detail = stop(run(repo, expect=1))
    assert reason == "time"
    assert "5-hour limit" in detail


def test_a_fallback_works_for_as_long_as_the_first_agent_is_out(repo):
    fallback = {"command": ["sh", "-c", WORK]}
    plan(repo, "exit 75", stories=2, agent={"fallback": fallback}, backoff="1h")
    result = run(repo)
    assert [event["agent"] for event in result.events("agent_finished")] == ["agent", "sh", "sh"]
    assert "Falling back to sh" in notices(result)


def test_a_cli_that_hangs_in_its_own_retries_is_an_outage(repo):
    agent = {"name": "codex", "idle_timeout": "1s"}
    plan(repo, plays("codex-down", None) + HANG, WORK + plays("codex-success"), agent=agent, attempts=1)
    assert len(run(repo).events("agent_finished")) == 2


@pytest.mark.parametrize(
    ("name", "step", "words"),
    [
        ("claude", plays("claude-401", None, lines=3) + HANG, "claude auth login"),
        ("claude", plays("claude-quota", 1), "Credit balance is too low"),
        (
            "codex",
            f"cat {TRANSCRIPTS}/codex-fullauto.stderr >&2; exit 2",
            "unexpected argument '--full-auto'",
        ),
        (None, "no-such-program", "no-such-program"),
    ],
    ids=["login", "credit", "flag", "command"],
)
def test_what_only_a_person_can_mend_stops_the_run_at_once(repo, name, step, words):
    plan(repo, step, agent=name and {"name": name})
    reason, detail = stop(run(repo, expect=3))
    assert reason == "agent"
    assert words in detail
    assert len(repo.prompts()) == 1


@pytest.mark.parametrize(
    ("key", "step", "words"),
    [
        ("timeout", "while echo busy; do sleep 0.05; done", "timed out"),
        ("idle_timeout", HANG, "printed nothing"),
    ],
)
def test_an_agent_that_runs_on_is_ended_and_the_next_is_told(repo, key, step, words):
    plan(repo, step, WORK, agent={key: "1s"})
    run(repo)
    assert words in repo.prompts()[1]


def test_good_work_lands_despite_a_crash_and_talk_of_rate_limits(repo):
    plan(repo, WORK + "echo 'Error: 429 rate limit exceeded' >&2; exit 1", attempts=1)
    assert not run(repo).events("waiting")


@pytest.mark.parametrize(
    "step", [plays("claude-overflow", 1), plays("claude-success", None, lines=8) + HANG], ids=["api", "limit"]
)
def test_a_full_context_hands_the_work_to_a_fresh_agent(repo, step):
    done = """echo '{"type": "result", "is_error": false, "result": "Done"}'"""
    steps = "touch half.txt\n" + step, "test -e half.txt && " + WORK + done
    plan(repo, *steps, agent={"name": "claude"}, context_tokens=2500)
    run(repo)
    assert "ran out of context" in repo.prompts()[1]


def test_denied_commands_are_named_and_activity_is_shown(repo):
    plan(repo, WORK + plays("claude-editsonly"), agent={"name": "claude"})
    result = run(repo)
    assert "was denied `python3 -c 'print(6*7)'`" in notices(result)
    assert "Write /project/hello.txt" in [event["text"] for event in result.events("activity")]


def test_claude_is_given_what_is_left_of_the_cost_limit(repo):
    plan(repo, WORK + plays("claude-success"), stories=3, agent={"name": "claude"}, cost=0.05)
    assert stop(run(repo, expect=1))[0] == "cost"
    first, second = (repo.outside / "arguments").read_text().splitlines()
    assert first.endswith("--max-budget-usd 0.05")
    assert second.endswith("--max-budget-usd 0.0118")
    assert repo.passes() == [True, True, False]


def test_the_token_limit_ends_an_agent_in_mid_attempt(repo):
    plan(repo, plays("claude-success", None, lines=4) + HANG, agent={"name": "claude"}, tokens=2000)
    assert stop(run(repo, expect=1))[0] == "tokens"
    assert repo.status()["usage"]["inputTokens"] == 3000


def test_prices_turn_tokens_into_dollars(repo):
    agent = {"name": "codex", "prices": {"input": 10, "output": 100}}
    plan(repo, WORK + plays("codex-success"), stories=2, agent=agent, cost=0.1)
    assert stop(run(repo, expect=1))[0] == "cost"
    assert repo.status()["usage"]["costUsd"] == pytest.approx(0.11)


@pytest.mark.parametrize(
    ("agent", "flag", "words"),
    [
        ({"name": "codex"}, "--max-cost", "prices"),
        (
            {"name": "codex", "prices": {"input": 1, "output": 1}, "fallback": {"name": "codex"}},
            "--max-cost",
            "prices",
        ),
        ({"name": "cursor"}, "--max-cost", "prices"),
    ],
)
def test_a_limit_that_cannot_be_kept_is_refused(repo, agent, flag, words):
    plan(repo, WORK, agent=agent)
    assert words in repo.ralph("run", flag, "5", expect=2).text
    assert not repo.prompts()


@pytest.mark.parametrize("reply", [{}, {"usage": {"costUsd": -1}}])
def test_an_unknown_cost_is_not_counted_as_nothing(repo, reply):
    plan(repo, WORK + replies(**reply), stories=2, cost=5)
    reason, detail = stop(run(repo, expect=1))
    assert reason == "cost"
    assert "costUsd" in detail
    assert repo.passes() == [True, False]
    assert repo.status()["usage"]["costUsd"] is None


def test_an_interrupted_agents_usage_is_still_counted(repo):
    plan(repo, plays("claude-sigterm", None) + HANG, agent={"name": "claude"})
    process = repo.start("run", "--json")
    next(line for line in process.stdout if '"activity"' in line)
    process.send_signal(signal.SIGTERM)
    wait_for(lambda: process.poll() is not None)
    assert repo.status()["usage"]["inputTokens"] == 1000


def test_an_ignored_script_is_found_from_a_worktree_and_gets_the_protocol(repo):
    said = "$RALPH_ROLE $RALPH_STORY_ID $RALPH_ATTEMPT $RALPH_MODEL $*"
    repo.write({".gitignore": "my-agent\n", "my-agent": f'#!/bin/sh\necho "{said}" > US-001.txt\n'})
    (repo.root / "my-agent").chmod(0o755)
    plan(repo, "", agent={"command": ["./my-agent"], "args": ["--fast"], "model": "big"})
    run(repo, "--worktree")
    assert repo.git("show", "ralph/feature:US-001.txt") == "implement US-001 1 big --fast"


@pytest.mark.parametrize(
    ("agent", "words"),
    [({"name": "gemini"}, "npm install -g @google/gemini-cli"), ({"command": ["./prd.json"]}, "chmod +x")],
)
def test_an_agent_that_cannot_be_run_is_refused_with_the_fix(repo, agent, words):
    plan(repo, WORK)
    repo.configure(agent=agent, checks={"test": "true"})
    assert words in repo.ralph("run", expect=2).text
