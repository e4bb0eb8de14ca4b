"""How answers to the planner's questions are read."""

import pytest

from ralph.commands.plan.questions import Question, read_answers


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("1A 2B", ["a", "d"]),
        ("2a;1ab", ["a; b", "c"]),
        ("1. B, 2) a", ["b", "c"]),
        ("", ["", ""]),
        ("1B but only 2 a day", ["b", "", "1B but only 2 a day"]),
        ("keep it simple", ["", "", "keep it simple"]),
    ],
)
def test_answers_are_letters_or_free_text(typed, expected):
    answers = read_answers(typed, [Question("One?", ["a", "b"]), Question("Two?", ["c", "d"])])
    assert [answer for _, answer in answers] == expected
