"""A CLI that is some versions behind its preset, played by a script."""

import pytest
from agents.support import WORK, notices, plan, plays, run, stop

pytestmark = pytest.mark.slow

HELP = "Usage: gemini [options]\n" + "  --api-key  Log in with this key  [string]\n" * 80


def refuses(flag):
    """As Gemini does, it names the flag first, and then prints its whole help."""
    return f"echo 'Unknown arguments: {flag}\n{HELP}' >&2; exit 1"


def test_a_gemini_without_session_files_gets_its_prompts_on_stdin(repo):
    works = WORK + plays("gemini-success")
    plan(repo, refuses("session-file, sessionFile"), works, stories=2, agent={"name": "gemini"})
    repo.script(works, story="US-002")
    repo.ralph("note", "Write to admin@example.com")

    result = run(repo)

    starts = (repo.outside / "arguments").read_text().splitlines()
    assert ["--session-file" in arguments for arguments in starts] == [True, False, False]
    assert "Write to admin@example.com" in repo.prompts()[1]
    assert notices(result).count("too old for --session-file") == 1
    assert len(result.events("attempt_started")) == 2
    assert repo.passes() == [True, True]


def test_another_unknown_flag_is_named_instead_of_the_help_that_follows_it(repo):
    plan(repo, refuses("skip-trust, skipTrust"), agent={"name": "gemini"})
    repo.ralph("note", "Write to admin@example.com")

    reason, detail = stop(run(repo, expect=3))

    assert reason == "agent"
    assert "gemini would not start: Unknown arguments: skip-trust, skipTrust." in detail
    assert "npm install -g @google/gemini-cli" in detail
    assert len(repo.prompts()) == 1
