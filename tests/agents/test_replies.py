"""Finding an agent's reply in its final message."""

import json

import pytest

from ralph.agents.protocol import find_reply, without_echo


def fenced(text):
    return f"```json\n{text}\n```"


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        (fenced('{"a": 1}') + "\nThen:\n" + fenced('{"a": 2}') + "\nBye\n```sh\nls\n```", {"a": 2}),
        (fenced(json.dumps({"a": fenced("{}")})), {"a": fenced("{}")}),
        ('Here: ```JSON\r\n{"a": 1}```', {"a": 1}),
        (fenced('{"a": 1}') + '\n```json\n{"a": 2}', None),
        (fenced('{"a": 1}') + "\n```json", None),
        (fenced('{"a": 1}') + "\n" + fenced('{"a": 2,}'), None),
        (fenced('{"met": false, "met": true}'), None),
        (fenced('{"a": NaN}'), None),
        (fenced("[1]"), None),
        ('{"a": 1}', None),
    ],
)
def test_the_reply_is_the_last_json_block_or_nothing(text, reply):
    assert find_reply(without_echo(text, "The prompt"), "The prompt") == reply


def test_an_echo_of_the_prompt_is_never_a_reply():
    example, own = fenced('{"blocked": "why"}'), fenced('{"summary": "Mine"}')
    prompt = f"Do it, and end like this:\n{example}\n<promise>DONE</promise>\n"
    assert without_echo(f"{own}\n{prompt}", prompt) == own
    assert find_reply(f"like this:\n{example}", prompt) is None
