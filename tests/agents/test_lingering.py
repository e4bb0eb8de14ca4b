"""A CLI that does not exit after its final result, and one that only seems to have finished."""

import json

import pytest
from agents.support import HANG, TRANSCRIPTS, WORK, notices, plan, plays, prints, program, result, run
from harness import story

from ralph.agents import Agents, Request, json_stream
from ralph.agents.clis import PRESETS, claude, opencode
from ralph.model.config import AgentSettings, Limits
from ralph.system.process import Shell

FINAL = "Created hello.txt. <promise>COMPLETE</promise>"
CHATTER = """while sleep 0.05; do echo '{"type": "keep_alive"}'; echo closing >&2; done\n"""


def logs(message):
    return f"""echo 'timestamp=2030-01-01T00:00:00Z level=INFO run=1 message="{message}"' >&2\n"""


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Asks a scripted CLI, which has a fifth of a second to exit."""
    monkeypatch.setattr(json_stream, "TIME_TO_EXIT", 0.2)
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")

    def ask(name, script):
        program(tmp_path / PRESETS[name].program, script)
        agents = Agents(Shell(tmp_path), Limits(backoff="10ms"), lambda event: None)
        return agents.ask(AgentSettings(name=name, timeout="60s"), Request("review", "Look"))

    return ask


@pytest.mark.parametrize("name", PRESETS)
def test_a_cli_that_chatters_on_after_its_result_is_ended_and_has_not_failed(ask, name, tmp_path):
    output = prints(result(FINAL)) if name in ("amp", "cursor") else plays(f"{name}-success", None)
    response = ask(name, f"(sleep 30; touch waited) &\n{output}{CHATTER}")
    assert (response.text, response.trouble) == (FINAL, None)
    assert not (tmp_path / "waited").exists()


def test_what_a_cli_says_on_being_ended_does_not_undo_its_result(ask):
    last_words = json.dumps({"type": "result", "subtype": "error_during_execution", "is_error": True})
    trap = f"ended() {{ echo '{last_words}'; exit 1; }}; trap ended INT\n"
    response = ask("claude", trap + plays("claude-success", None) + CHATTER)
    assert (response.text, response.trouble, response.usage.cost_usd) == (FINAL, None, 0.0382)


def test_a_cli_that_lingers_after_an_error_is_judged_by_that_error(ask):
    first = f"[ -e tried ] || {{ touch tried; {plays('codex-429', None)}{HANG}}}\n"
    assert ask("codex", first + plays("codex-success")).text == FINAL


def test_claude_is_left_to_wait_for_its_background_command_and_both_turns_are_counted(ask):
    recording = TRANSCRIPTS / "claude-background.jsonl"
    response = ask("claude", f"head -n 6 {recording}; sleep 1; tail -n +7 {recording}")
    assert (response.trouble, response.usage.input_tokens) == (None, 5000)


@pytest.mark.parametrize(("task_type", "text"), [("local_bash", "Done"), ("local_agent", "Later")])
def test_after_claudes_reply_a_subagent_is_waited_for_but_a_server_is_not(ask, monkeypatch, task_type, text):
    monkeypatch.setattr(claude, "_TIME_FOR_LEFTOVERS", 0.2)
    task = {"type": "system", "subtype": "task_started", "task_id": "1", "task_type": task_type}
    pause = HANG if task_type == "local_bash" else "sleep 1\n"
    script = prints(task, result("Done\n```json\n{}\n```")) + pause + prints(result("Later"))
    assert ask("claude", script).text.startswith(text)


@pytest.mark.parametrize(
    ("name", "next_turn"),
    [
        ("claude", prints({"type": "system", "subtype": "init"})),
        ("codex", prints({"type": "turn.started"})),
        ("opencode", logs("stream")),
    ],
    ids=["claude", "codex", "opencode"],
)
def test_a_cli_that_begins_another_turn_may_take_its_time(ask, monkeypatch, name, next_turn):
    monkeypatch.setattr(json_stream, "TIME_TO_EXIT", 0.7)
    turn = f"{TRANSCRIPTS}/{name}-success.jsonl"
    response = ask(name, f"cat {turn}\n{next_turn}sleep 1.2; sed s/Created/Changed/ {turn}")
    assert response.text.startswith("Changed")


def test_opencode_is_not_left_to_sleep_long_between_its_tries(ask, monkeypatch, tmp_path):
    monkeypatch.setattr(opencode, "LONGEST_SLEEP", 0.2)
    asleep = f"cat {TRANSCRIPTS}/opencode-retrying.stderr >&2; sleep 30; touch slept"
    response = ask("opencode", f"[ -e tried ] || {{ touch tried; {asleep}; }}\n" + plays("opencode-success"))
    assert (response.text, response.trouble) == (FINAL, None)
    assert not (tmp_path / "slept").exists()


@pytest.mark.slow
def test_the_work_of_a_cli_that_never_exits_lands_with_its_reply_and_usage(repo):
    final = result('```json\n{"summary": "All mine"}\n```', total_cost_usd=0.5)
    plan(repo, WORK + prints(final) + HANG, agent={"name": "claude"}, attempts=1, cost=5)
    assert "claude did not exit after its final result" in notices(run(repo))
    assert "All mine" in repo.read("progress.txt")
    assert repo.status()["usage"]["costUsd"] == 0.5


@pytest.mark.slow
def test_a_reviewer_that_never_exits_is_heard_even_if_its_time_runs_out_first(repo):
    plan(repo, WORK + prints(result("Done")), agent={"name": "claude"})
    repo.prd(story())
    repo.configure(
        agent={"name": "claude", "timeout": "2s"}, checks={"test": "true"}, review={"when": "always"}
    )
    repo.commit()
    ruling = {"criteria": [{"index": 1, "met": True, "reason": "Seen"}]}
    repo.script(prints(result(f"```json\n{json.dumps(ruling)}\n```")) + HANG, role="review")
    run(repo, "1")
    assert len(repo.prompts(role="review")) == 1
