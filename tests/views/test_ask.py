"""Reading a choice."""

import io

import pytest

from ralph.views import ask


@pytest.mark.parametrize(
    ("typed", "rules", "expected"),
    [
        ("ACC\n", {}, ("accept", "")),
        ("\nhelp\nr\n", {}, ("reject", "")),
        ("", {}, ("quit", "")),
        ("y\n", {}, ("quit", "")),
        ("y\n", {"yes_means": "accept"}, ("accept", "")),
        ("r too slow\n", {}, ("quit", "")),
        ("a bit slow\nr too slow\n", {"takes_comment": "reject"}, ("reject", "too slow")),
    ],
)
def test_a_choice_is_asked_for_until_it_is_clear_and_the_end_of_input_picks_the_last(
    monkeypatch, typed, rules, expected
):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert ask.choice(["accept", "reject", "quit"], **rules) == expected
