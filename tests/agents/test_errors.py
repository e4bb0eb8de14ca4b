"""Sorting the errors of a CLI, and reading when an outage ends."""

from datetime import datetime

import pytest

from ralph.agents.errors import classify, stated_reset


@pytest.mark.parametrize(
    ("message", "status", "kind"),
    [
        ("You exceeded your current quota, please check your plan and billing details.", 429, "outage"),
        ("insufficient_quota", 429, "credit"),
        ("API key not valid.", 400, "login"),
        ("The authentication service is down", 503, "outage"),
        ("error: unknown option '--rate-limit'", None, "refusal"),
        ("The model `gpt-nope` does not exist", 404, "other"),
    ],
)
def test_an_error_is_sorted_rightly_where_its_status_or_words_alone_would_mislead(message, status, kind):
    assert classify(message, status).kind == kind


@pytest.mark.parametrize(
    ("words", "reset"),
    [
        ("or try again at 7:30 PM.", datetime(2030, 1, 1, 19, 30)),
        ("or try again at 7:30 AM.", datetime(2030, 1, 2, 7, 30)),
        ("or try again at 11:59 AM.", datetime(2030, 1, 1, 11, 59)),
        ("Try again at Jan 3rd, 2030 12:05 AM.", datetime(2030, 1, 3, 0, 5)),
        ("Try again in 2 hours 5 minutes.", datetime(2030, 1, 1, 14, 5)),
        ("Please retry in 30s", datetime(2030, 1, 1, 12, 0, 30)),
        ("try again at 77:30 AM", None),
        ("Try again in a moment", None),
    ],
)
def test_a_stated_reset_is_read(words, reset):
    assert stated_reset(words, datetime(2030, 1, 1, 12)) == (reset and reset.timestamp())


def test_a_rate_limit_that_mentions_logging_in_is_an_outage():
    assert classify("Resource has been exhausted. Wait, or switch to another /auth method").kind == "outage"
