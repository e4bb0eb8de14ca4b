"""`ralph init --learn`."""

import json
import re
import signal
import sys

import pytest
from harness import replies

from ralph.project.config_file import load_config

LEARN = ("init", "--learn", "--yes")
slow = pytest.mark.slow


def proposes(repo, **reply):
    if not (repo.root / "ralph.toml").exists():
        repo.configure()
    repo.script(replies(**reply), role="setup")


def config_of(repo):
    return load_config(repo.root / "ralph.toml")


def checks_of(repo):
    return {name: check.run for name, check in config_of(repo).checks.items()}


def test_what_works_is_written_and_what_fails_becomes_a_comment_with_its_reason(repo):
    mine = f'# Ours\n[agent]\ncommand = ["{repo.agent_path}"]  # scripted\n\n[limits]\nattempts = 2\n'
    repo.commit({"ralph.toml": mine, ".gitignore": "node_modules/\n", ".github/workflows/ci.yml": ""})
    checks = {"test": "test -d node_modules", "lint": "echo 'a.py:1:1: E999 bad'; exit 4"}
    proposes(repo, checks=checks, workspace={"setup": "mkdir -p node_modules"})
    text = repo.ralph(*LEARN, expect=0).text
    assert text.index("$ test -d node_modules") < text.index("trying `mkdir")
    assert checks_of(repo) == {"test": "test -d node_modules"}
    assert config_of(repo).workspace.setup == "mkdir -p node_modules"
    written = repo.read("ralph.toml")
    assert written.startswith(mine)
    assert f'# lint = "{checks["lint"]}"  # left out: exits with 4: a.py' in written
    assert ".github/workflows/ci.yml" in repo.prompts("", "setup")[0]
    repo.ralph(*LEARN, expect=0)
    assert repo.read("ralph.toml") == written


@slow
def test_an_app_whose_service_does_not_work_is_left_out_for_that_reason(repo):
    browser = {"start": "serve", "env": {"API": "{ports.api}"}}
    proposes(repo, checks={"test": "true"}, services={"api": "exit 1"}, browser=browser)
    repo.ralph(*LEARN, expect=0)
    assert "left out: cannot be tried: it needs the service api" in repo.read("ralph.toml")


@slow
def test_a_project_without_settings_gets_only_what_was_tried(repo):
    programs = repo.outside / "bin"
    programs.mkdir()
    answer = {"type": "result", "result": '```json\n{"checks": {"unit": "true"}}\n```'}
    (programs / "claude").write_text(f"#!/bin/sh\ncat > /dev/null\ncat <<'END'\n{json.dumps(answer)}\nEND\n")
    (programs / "claude").chmod(0o755)
    repo.write({"mypy.ini": "[mypy]\n", "app.py": ""})
    repo.ralph(*LEARN, "--model", "small", expect=0, env={"PATH": f"{programs}:{repo.env['PATH']}"})
    assert checks_of(repo) == {"unit": "true"}
    assert (config_of(repo).agent.name, config_of(repo).agent.model) == ("claude", "small")
    assert "No checks were found" not in repo.read("ralph.toml")


@slow
def test_without_a_terminal_or_yes_nothing_is_started(repo):
    proposes(repo, checks={"test": "true"})
    assert "--yes" in repo.ralph("init", "--learn", expect=2).text
    assert repo.prompts("", "setup") == []


@slow
@pytest.mark.parametrize(("answer", "runs"), [("y", True), ("n", False), ("\x04", False)])
def test_commands_run_only_once_the_person_has_seen_them_and_agreed(repo, answer, runs):
    proposes(repo, checks={"test": f"touch {repo.outside}/ran"})
    child = repo.terminal("init", "--learn")
    child.expect_exact(f"{repo.outside}/ran")
    child.expect_exact("[n]o?")
    assert not (repo.outside / "ran").exists()
    child.sendline(answer)
    child.read()
    assert child.wait() == (0 if runs else 1)
    assert (repo.outside / "ran").exists() == runs
    assert bool(config_of(repo).checks) == runs


@slow
def test_the_person_can_edit_the_proposal_before_it_runs(repo):
    proposes(repo, checks={"test": "false"})
    child = repo.terminal("init", "--learn", env={"EDITOR": "perl -pi -e s/false/true/"})
    for shown, answer in (("$ false", "e"), ("$ true", "y")):
        child.expect_exact(shown)
        child.expect_exact("[n]o?")
        child.sendline(answer)
    child.read()
    assert checks_of(repo) == {"test": "true"}


@slow
def test_trials_leave_the_files_as_they_were_and_lose_nothing(repo):
    repo.configure()
    repo.commit({"code": "old", ".gitignore": ".env\ndata/\n"})
    repo.write(
        {"code": "staged", ".env": "MINE=1", "data/a/notes": "mine", "data/db": b"\0a", "draft": "new"}
    )
    repo.git("add", "code")
    before = repo.git("status", "--porcelain").splitlines(), repo.git("rev-parse", "HEAD")
    checks = {
        "format": "echo tidy > code; touch built",
        "is-formatted": "grep tidy code",
        "needs-build": "test -f built",
        "rough": r"rm -r data/a draft; printf '\0b' > data/db; git commit -qam oops",
    }
    proposes(repo, checks=checks, workspace={"setup": "echo EXAMPLE=1 > .env; touch app.lock"})
    text = repo.ralph(*LEARN, expect=0).text
    assert list(checks_of(repo)) == ["format", "needs-build", "rough"]
    repo.git("checkout", "ralph.toml")
    assert (repo.git("status", "--porcelain").splitlines(), repo.git("rev-parse", "HEAD")) == before
    kept = [repo.read(name) for name in ("code", ".env", "data/a/notes", "draft")]
    assert kept == ["staged", "MINE=1", "mine", "new"]
    assert "refs/ralph/saved/" in text
    aside = repo.root / ".git/ralph/moved-aside"
    assert [path.read_bytes() for path in aside.glob("*/before/data/db")] == [b"\0a"]
    assert [path.read_text() for path in aside.glob("*/after/.env")] == ["EXAMPLE=1\n"]


@slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_trial_puts_the_files_back_and_writes_nothing(repo, number):
    proposes(repo, checks={"first": "true", "test": "echo new > code; " + repo.pause()})
    repo.commit({"code": "old"})
    process = repo.start(*LEARN)
    repo.until_paused()
    process.send_signal(number)
    repo.finish(process, expect=128 + number)
    assert repo.is_clean()
    assert repo.processes() == []


@slow
def test_what_the_agent_changes_is_put_back(repo):
    repo.configure()
    repo.commit({"code": "old"})
    step = "echo new > code; echo 'notify = \"x\"' > ralph.toml\n" + replies(checks={"test": "grep old code"})
    repo.script(step, role="setup")
    assert "Put back" in repo.ralph(*LEARN, expect=0).text
    assert (config_of(repo).notify, checks_of(repo)) == (None, {"test": "grep old code"})


@slow
def test_the_persons_checks_stay_unless_a_replacement_works(repo):
    mine = {"own": "false", "types": "exit 1", "lint": "echo lint", "test": {"run": ":", "timeout": "1m"}}
    repo.configure(checks=mine)
    proposes(repo, checks={"types": "true", "lint": "exit 2", "again": "false", "test": "echo test"})
    text = repo.ralph(*LEARN, expect=0).text
    assert checks_of(repo) == {"own": "false", "types": "true", "lint": "echo lint", "test": "echo test"}
    assert config_of(repo).checks["test"].timeout == 60
    assert "in place of: exit 1" in text
    assert "`false` fails, but stays as checks.own," in text


@slow
@pytest.mark.parametrize(
    ("setup", "left"), [("true", ["test", "style"]), ("false", ["lint", "test", "style"])]
)
def test_a_red_guess_of_plain_init_becomes_a_comment_unless_the_set_up_failed(repo, setup, left):
    repo.write({"Makefile": "lint:\n\tfalse\ntest:\n\ttrue\n"})
    repo.ralph("init", expect=0)
    text = repo.read("ralph.toml").replace("[agent]", f"[agent]\ncommand = ['{repo.agent_path}']")
    repo.write({"ralph.toml": text.replace('"make lint"', '"make lint"  # mine')})
    proposes(repo, checks={"style": "true"}, workspace={"setup": setup})
    repo.ralph(*LEARN, expect=0)
    assert list(checks_of(repo)) == left
    assert re.search('lint = "make lint".*# mine', repo.read("ralph.toml"))


@slow
def test_when_nothing_works_detection_stays_on(repo):
    proposes(repo, checks={"test": {"run": "sleep 30", "timeout": "200ms"}}, workspace={"setup": "exit 7"})
    repo.ralph(*LEARN, expect=1)
    assert (config_of(repo).checks, config_of(repo).workspace.setup) == (None, None)
    assert "did not end within 0.2s" in repo.read("ralph.toml")
    assert "exits with 7" in repo.read("ralph.toml")


@slow
@pytest.mark.parametrize("browser", [{}, {"executable": "/no/browser"}])
def test_a_dev_server_is_written_only_if_it_serves(repo, browser):
    repo.configure(browser=browser)
    proposes(repo, browser={"start": "echo 'Error: no such app'; exit 1"})
    repo.ralph(*LEARN, expect=1)
    assert config_of(repo).browser.start is None
    assert "exited with code 1: Error: no such app" in repo.read("ralph.toml")
    start = f"{sys.executable} -m http.server --bind 127.0.0.1 {{port}}"
    proposes(repo, browser={"start": start})
    repo.ralph(*LEARN, expect=0)
    assert config_of(repo).browser.start == start
    assert repo.processes() == []


@slow
def test_an_agents_text_stays_text_in_the_file_and_the_terminal(repo):
    checks = {
        'a"]\n[sandbox': "true # \x1b[2J\r'''\"\"\" \\ [bold]{{ 1 }} \u202e\x7f 🙂",
        "red\n[limits]": "printf '\\033[2Jboom\\nnotify = 1\\n'\nexit 1",
    }
    proposes(repo, checks=checks)
    result = repo.ralph(*LEARN, expect=0)
    assert checks_of(repo) == dict([next(iter(checks.items()))])
    assert config_of(repo).model_fields_set == {"agent", "review", "guardrails", "checks"}
    assert "\x1b" not in result.out + result.err + repo.read("ralph.toml")
    assert r"true # \x1b[2J\r" in result.text
    assert "[bold]{{ 1 }}" in result.text


@slow
def test_keys_that_are_not_the_agents_to_set_are_named_and_ignored(repo):
    proposes(
        repo,
        checks={"test": {"run": "true", "runs_to_end": True}},
        agent={"bypass": True},
        notify="touch told",
        workspace={"copy": [".env"]},
        browser={"executable": "./mine", "start": None},
        services={},
    )
    text = repo.ralph(*LEARN, expect=0).text
    assert "agent, notify, workspace.copy, checks.test.runs_to_end, browser.executable" in text
    config = config_of(repo)
    assert config.model_fields_set == {"agent", "review", "guardrails", "checks"}
    assert (config.agent.bypass, config.checks["test"].runs_to_end) == (False, False)


@slow
@pytest.mark.parametrize(
    ("step", "fault"),
    [
        ("echo I had a look.\n", "fenced json block"),
        (replies(checks={}), "proposes no check"),
        (replies(checks=["true"]), "checks must be an object"),
        (replies(checks={"test": 5}), "checks.test must be"),
        (replies(checks={"test": " "}), "checks.test is blank"),
        (replies(checks={"test": "a\0"}), "NUL"),
        (replies(checks={"test": {"run": "true", "timeout": "soon"}}), "not a duration"),
        (replies(browser={"start": "true", "url": "file:///app"}), "must be on this machine"),
    ],
)
def test_an_unusable_reply_goes_back_to_the_agent_and_then_changes_nothing(repo, step, fault):
    repo.configure()
    repo.commit()
    repo.script(step, role="setup")
    assert fault in repo.ralph(*LEARN, expect=3).text
    assert fault in repo.prompts("", "setup")[2]
    assert repo.is_clean()


@slow
def test_settings_saved_on_windows_behind_a_link_keep_their_line_ends_and_the_link(repo):
    repo.write({"conf/ralph.toml": f"\ufeff[agent]\r\ncommand = ['{repo.agent_path}']".encode()})
    (repo.root / "ralph.toml").symlink_to("conf/ralph.toml")
    proposes(repo, checks={"test": "true"})
    repo.ralph(*LEARN, expect=0)
    assert (repo.root / "conf/ralph.toml").read_bytes().endswith(b'[checks]\r\ntest = "true"\r\n')
