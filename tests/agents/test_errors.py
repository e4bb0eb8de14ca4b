"""Sorting the errors of a CLI, and reading when an outage ends."""

import time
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


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("You hit your spend cap set by the owner of your workspace. Ask an owner to increase it.", "cap"),
        ("Your billing account has exceeded its monthly spending cap.", "cap"),
        ("You have reached your specified API usage limits. You will regain access on 2030-02-01.", "cap"),
        ("Billing hard limit has been reached", "cap"),
        ("No Usage Available Your included usage is at its monthly limit.", "cap"),
        ("You've exceeded your usage quota of $50.", "cap"),
        ("Monthly usage limit reached. Resets in 3 days.", "cap"),
        ("You've hit your usage limit. Try again in 26 days 3 hours.", "cap"),
        ("Quota exceeded for metric: requests, limit: 0, model: pro. Please retry in 31s.", "credit"),
        ("To use Codex with your ChatGPT plan, upgrade to Plus: see the plans.", "credit"),
        ("Quota exceeded for metric: requests, limit: 50, model: pro. Please retry in 31s.", "outage"),
        ("You've hit your usage limit. Try again in 6 days 3 hours.", "outage"),
        ("You have exhausted your daily quota on this model.", "outage"),
    ],
)
def test_a_limit_is_waited_for_only_if_it_resets_by_itself_within_a_week(message, kind):
    assert classify(message, 429).kind == kind


def test_a_monthly_limit_on_extra_usage_is_an_outage_if_the_plans_own_limit_resets_soon():
    assert classify("You've hit your monthly spend limit", 429, until=time.time() + 7200).kind == "outage"


@pytest.mark.parametrize(
    "message",
    [
        "Model Stream Timed Out The model stopped sending data before finishing. Try again in a few seconds.",
        "Stream stalled: no data received for 120 seconds",
        "Cannot reach Amp servers. Are you offline?",
        "terminated",
    ],
)
def test_a_broken_connection_is_an_outage(message):
    assert classify(message).kind == "outage"


def test_a_rate_limit_that_mentions_logging_in_is_an_outage():
    assert classify("Resource has been exhausted. Wait, or switch to another /auth method").kind == "outage"
