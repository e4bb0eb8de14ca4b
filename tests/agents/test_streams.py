"""The parsers, on trimmed recordings of the real CLIs. In exit-codes.json, null is a CLI that hung."""

import json

import pytest
from harness import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.agents.clis import PRESETS
from ralph.agents.stream import Stream
from ralph.model.config import Prices
from ralph.system.process import Finished

TRANSCRIPTS = ROOT / "tests/fixtures/transcripts"
EXIT_CODES = json.loads((TRANSCRIPTS / "exit-codes.json").read_text())
FINAL = "Created hello.txt. <promise>COMPLETE</promise>"
COMMANDS = ["python3 -c 'print(6*7)'", "git add -A && git commit -m 'add hello'"]
FAULTS = {
    None: "claude-success claude-editsonly claude-hang claude-sigterm codex-success codex-text-codexkey "
    "codex-hang gemini-success gemini-editsonly opencode-success opencode-ask opencode-readonly "
    "copilot-success copilot-readonly claude-background",
    "outage": "claude-429-noretry-midrun claude-500 claude-529 claude-down claude-limit codex-429 "
    "codex-429-midrun codex-429-retryafter codex-500 codex-529 codex-down codex-limit gemini-429 gemini-500 "
    "gemini-529 opencode-429 opencode-500 copilot-429 copilot-500 opencode-limit opencode-retrying",
    "login": "claude-401 claude-nologin codex-401 codex-nokey gemini-401 gemini-nologin opencode-401 "
    "copilot-401 copilot-nologin amp-nologin",
    "credit": "claude-quota codex-quota",
    "cap": "codex-cap codex-cap-project gemini-cap",
    "refusal": "claude-sandbox-missing claude-bypass-root claude-noverbose codex-fullauto "
    "gemini-bypass-untrusted opencode-nologin",
    "overflow": "claude-overflow codex-overflow gemini-overflow opencode-overflow copilot-overflow",
    "budget": "claude-budget",
    "other": "claude-maxturns claude-auto gemini-maxturns",
}


def recorded(case, suffix=".jsonl"):
    path = TRANSCRIPTS / f"{case}{suffix}"
    return path.read_text() if path.exists() else ""


def parse(name, out, code=0, err="", show=lambda text: None):
    stream = PRESETS[name].parser(show) if name else Stream(show)
    for line in out.split("\n"):
        stream.feed(line)
    for line in err.split("\n"):
        stream.feed_stderr(line)
    ending = "timeout" if code is None else "exit"
    stream.close(Finished(-15 if code is None else code, ending, 1, out + err, out, err), "The prompt")
    return stream


def replay(case, **options):
    return parse(case.split("-")[0], recorded(case), EXIT_CODES[case], recorded(case, ".stderr"), **options)


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def fenced(text):
    return f"```json\n{text}\n```"


@pytest.mark.parametrize("case", EXIT_CODES)
def test_each_recording_is_sorted_by_what_to_do_about_it(case):
    [expected] = [kind for kind, cases in FAULTS.items() if case in cases.split()]
    fault = replay(case).fault
    assert (fault and fault.kind) == expected
    assert fault is None or fault.message


@pytest.mark.parametrize(
    ("name", "tokens", "cost"),
    [
        ("claude", 10100, 0.0382),
        ("codex", 10100, None),
        ("gemini", 10100, None),
        ("opencode", 10100, 0.0285),
        ("copilot", None, None),  # its tokens are in a file
    ],
)
def test_a_good_run_gives_its_final_message_usage_and_activity(name, tokens, cost):
    shown = []
    stream = replay(f"{name}-success", show=shown.append)
    assert (stream.text, stream.usage().tokens, stream.usage().cost_usd) == (FINAL, tokens, cost)
    assert any(COMMANDS[0] in line for line in shown)


def test_prices_tell_cached_tokens_apart_and_never_replace_a_reported_cost():
    prices = Prices(input=10, output=100, cached_input=1)
    assert replay("codex-success").usage(prices).cost_usd == 0.101
    assert replay("claude-success").usage(prices).cost_usd == 0.0382


def test_a_model_whose_price_opencode_does_not_know_is_not_free():
    assert parse("opencode", recorded("opencode-success").replace('"cost":', '"cost":0,"x":')).cost is None


def test_a_killed_claude_has_the_tokens_seen_so_far_and_no_cost():
    usage = replay("claude-sigterm").usage()
    assert (usage.input_tokens, usage.cost_usd) == (1000, None)


@pytest.mark.parametrize("case", ["claude-editsonly", "gemini-editsonly", "copilot-readonly", "opencode-ask"])
def test_a_command_that_the_cli_denied_is_named_once(case):
    assert replay(case).denied.count(COMMANDS[0]) == 1


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode", "copilot"])
@pytest.mark.parametrize("code", [0, 1])
def test_a_story_about_rate_limits_is_not_a_rate_limit(name, code):
    words = "API Error: 429 rate limit, overloaded, not logged in, prompt is too long"
    stream = parse(name, recorded(f"{name}-success").replace("Created hello.txt.", words), code, words)
    assert words in stream.text
    assert stream.fault is None


def test_a_hang_is_an_outage_only_while_the_cli_is_retrying():
    retry, answer = recorded("codex-429-retryafter"), recorded("codex-success").splitlines()[4]
    gemini = recorded("gemini-429").splitlines()[0] + "\n"
    assert parse("codex", retry + answer, None).fault is None
    assert parse("gemini", gemini, None, recorded("gemini-429", ".stderr")).fault.kind == "outage"
    assert parse("gemini", gemini, None).fault is None


def test_claudes_result_on_being_interrupted_does_not_hide_what_it_was_retrying():
    retry = {"type": "system", "subtype": "api_retry", "error": "server_error", "error_status": 500}
    interrupted = {"type": "result", "subtype": "error_during_execution", "is_error": True}
    assert parse("claude", lines(retry, interrupted), None).fault.kind == "outage"


def test_a_subagents_context_and_words_are_not_the_agents():
    def message(id, text, size, **more):
        content = [{"type": "text", "text": text}]
        body = {"id": id, "content": content, "usage": {"input_tokens": size}}
        return {"type": "assistant", "message": body, **more}

    aside = message("b", "Aside", 900, parent_tool_use_id="t")
    stream = parse("claude", lines(message("a", "One", 10), message("a", "Two", 10), aside))
    assert (stream.text, stream.context, stream.usage().input_tokens) == ("Two", 10, 910)


def test_cursors_documented_output_gives_its_message_denials_and_errors():
    call = {"shellToolCall": {"args": {"command": "rm -r old"}, "result": {"rejected": {}}}}
    work = lines(*({"type": "tool_call", "subtype": s, "tool_call": call} for s in ("started", "completed")))
    stream = parse("cursor", work + lines({"type": "result", "is_error": False, "result": "Done"}))
    assert (stream.text, stream.denied, stream.fault) == ("Done", ["rm -r old"], None)
    assert parse("cursor", work, 1, "Error: 429 Too Many Requests").fault.kind == "outage"
    assert parse("cursor", "", 1, "Authentication required").fault.kind == "login"


KEYS = "type subtype message content usage item part data error stats result is_error errors text tool_call"
KINDS = "assistant result system api_retry item.completed turn.completed error tool_use step_finish tool_call"
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*KINDS.split(), "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=6,
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(KINDS.split()), st.dictionaries(st.sampled_from(KEYS.split()), junk, max_size=4))
def test_unknown_events_wrong_shapes_and_plain_lines_break_no_parser(kind, fields):
    noise = (
        lines({**fields, "type": kind}, {"type": "new"}, [1]) + 'Warning\n{"torn\n{"a":' + "[" * 5000 + "\n"
    )
    for name in PRESETS:
        assert (parse(name, noise, 1).usage().tokens or 0) >= 0
    for name in ("claude", "codex", "gemini", "opencode", "copilot"):
        assert parse(name, noise + recorded(f"{name}-success")).text == FINAL


@pytest.mark.parametrize("amount", [-1, "3", True, None, [1], 1e300])
def test_a_commands_usage_must_be_real_amounts(amount):
    usage = {"inputTokens": amount, "outputTokens": 1, "costUsd": amount}
    seen = parse(None, fenced(json.dumps({"usage": usage}))).usage()
    assert (seen.tokens, seen.cost_usd) == (None, None)
