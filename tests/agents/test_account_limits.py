"""Limits on the account, through `ralph run`: which are waited for, and which need a person."""

import pytest
from agents.support import HANG, TRANSCRIPTS, WORK, plan, plays, prints, result, run, stop

pytestmark = pytest.mark.slow

# Cursor's errors and usage are written after its users' reports, and Amp's after its program's text.
CURSOR_MONTH = """cat >&2 <<'END'
Error: You've hit your usage limit
  spendLimitHit: false
  chatMessage: Your usage limits will reset when your monthly cycle ends on 1/17/2030.
END
exit 1
"""
AMP_TIMEOUT = "Model Stream Timed Out The model stopped sending data before finishing."
AMP_WORKS = {"type": "assistant", "message": {"content": [{"type": "text", "text": "Working"}]}}


@pytest.mark.parametrize(
    ("name", "step", "words"),
    [
        ("codex", plays("codex-success", None, lines=5) + plays("codex-cap", 1), "spend cap"),
        ("gemini", plays("gemini-cap", 173), "monthly spending cap"),
        ("cursor", CURSOR_MONTH, "monthly cycle"),
        ("cursor", """echo "Error: You've hit your usage limit" >&2; exit 1""", "usage limit"),
    ],
    ids=["codex", "gemini", "cursor", "cursor-short"],
)
def test_a_spending_cap_needs_a_person_and_costs_neither_an_attempt_nor_the_work(repo, name, step, words):
    plan(repo, "touch half.txt\n" + step, "test -e half.txt && " + WORK, agent={"name": name}, attempts=1)
    reason, detail = stop(run(repo, expect=3))
    assert reason == "agent"
    assert words in detail
    assert "Raise the limit" in detail
    run(repo)
    assert repo.status("US-001")["attempts"] == 1


def test_opencodes_usage_limit_is_read_from_its_log_and_waited_for_until_it_resets(repo):
    plan(repo, f"cat {TRANSCRIPTS}/opencode-limit.stderr >&2\n" + HANG, agent={"name": "opencode"}, time="1h")
    reason, detail = stop(run(repo, expect=1))
    assert reason == "time"
    assert "The next try, in 3h20m" in detail
    assert "--print-logs" in (repo.outside / "arguments").read_text()


def test_amps_stream_time_out_is_an_outage(repo):
    error = {"type": "result", "subtype": "error_during_execution", "is_error": True, "error": AMP_TIMEOUT}
    plan(repo, prints(AMP_WORKS, error), WORK + prints(result("Done")), agent={"name": "amp"}, attempts=1)
    assert len(run(repo).events("waiting")) == 1


def test_cursors_tokens_count_towards_the_limit(repo):
    usage = {"inputTokens": 30, "outputTokens": 45, "cacheReadTokens": 900, "cacheWriteTokens": 70}
    agent = {"name": "cursor", "prices": {"input": 1000, "cached_input": 100, "output": 2000}}
    plan(repo, WORK + prints(result("Done", usage=usage)), stories=3, agent=agent)
    assert stop(run(repo, "--max-tokens", "1500", expect=1))[0] == "tokens"
    assert repo.passes() == [True, True, False]
    assert repo.status()["usage"] == {"inputTokens": 2000, "outputTokens": 90, "costUsd": pytest.approx(0.56)}


def test_a_cursor_too_old_to_report_tokens_does_not_work_for_free(repo):
    plan(repo, WORK + prints(result("Done")), stories=2, agent={"name": "cursor"})
    reason, detail = stop(run(repo, "--max-tokens", "1500", expect=1))
    assert (reason, repo.passes()) == ("tokens", [True, False])
    assert "did not report its tokens" in detail
    assert "cut short" not in detail
