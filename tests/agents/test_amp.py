"""Amp's read-only settings. test_real_agents.py puts the same commands to Amp itself."""

import json
import re

import pytest
from agents.amp_commands import AMP_SETTINGS, READING, WRITING


def action(tool, command=""):
    """The ruling of the first rule that fits, with patterns matched as Amp matches them."""
    for rule in json.loads(AMP_SETTINGS.read_text())["amp.permissions"]:
        pattern = rule.get("matches", {}).get("command", "//")[1:-1]
        if rule["tool"] in (tool, "*") and re.search(pattern, command, re.MULTILINE):
            return rule["action"]
    return None


@pytest.mark.parametrize("command", READING)
def test_amps_reviewer_can_read_through_the_shell(command):
    assert action("shell_command", command) == "allow"


@pytest.mark.parametrize("command", WRITING)
def test_amps_reviewer_cannot_write_through_the_shell(command):
    assert action("shell_command", command) == "reject"


def test_amps_reviewer_can_look_at_a_screenshot_but_not_apply_a_patch():
    assert (action("view_media"), action("apply_patch")) == ("allow", "reject")
