"""Secrets, git, processes and the project's files, where a whole run would be too slow a test."""

import os
import shutil
import signal
import sys

import psutil
import pytest
from harness import ROOT, story, wait_for

from ralph.agents import Agents, Request
from ralph.agents.errors import classify
from ralph.commands.plan import terminal
from ralph.model.budget import Budget
from ralph.model.config import AgentSettings, Check, Limits
from ralph.model.ending import Ending, Halt
from ralph.model.errors import RalphError
from ralph.model.events import Activity, Notice
from ralph.model.text import listed, plain
from ralph.project.locations import Project
from ralph.system.capture import Lines
from ralph.system.git import Git
from ralph.system.process import Shell
from ralph.system.secrets import Secrets, read_dotenv
from ralph.verify.checks.run import run_check

TRANSCRIPTS = ROOT / "tests/fixtures/transcripts"


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_placeholders_are_no_secrets_but_made_up_tokens_are():
    honest = ["sk-ant-your-api-key-goes-here", "xoxb-your-slack-bot-token-here", "ghp_" + "x" * 36]
    tokens = ["ghp_" + body for body in ("a1B2" * 9, "a" * 36, "abcdefghijklmnopqrstuvwxyz0123456789")]
    tokens += ["sk-ant-fake-" + "a1B2" * 9, "xoxb-" + "1234567890-" * 2 + "abcDEF"]
    assert set(Secrets({}).find(" ".join(honest + tokens))) == set(tokens)


def test_settings_beside_a_secret_are_no_secrets():
    honest = {
        "AUTH_URL": "http://localhost:3000",
        "TOKEN_URL": "https://example.com/oauth2/token",
        "AUTH_GRANT_TYPE": "client_credentials",
    }
    secret = {
        "API_KEY": "plain_old_words",
        "MY_TOKEN": "http://localhost:4000",
        "HOOK_SECRET": "https://example.com/a/b",
        "SECRET_URL": "https://example.com/c/d",
        "LOGIN_TOKEN_URL": "https://example.com/?key=abc",
    }
    variables = honest | secret
    assert set(Secrets(variables).find(" ".join(variables.values()))) == set(secret.values())


def test_the_secrets_of_a_dotenv_file_are_learnt():
    dotenv = (
        "export A_KEY='first # secret'\r\nB_TOKEN = second-secret # why\nC_PASS=\"third\nsecret!\"\n"
        "DB=postgres://me:fourth-secret@db/app\r\nTITLE=nothing-to-hide\nD_KEY=the-fifth-secret\r\n"
    )
    secrets = Secrets(read_dotenv(dotenv.encode()))
    text = "first # secret,second-secret,third\nsecret!,fourth-secret,the-fifth-secret,nothing-to-hide"
    assert secrets.mask(text) == "[masked]," * 5 + "nothing-to-hide"


def test_files_folders_and_links_can_take_each_others_places(repo):
    repo.commit({"linked/deep/f": "1", "target/f": "1", "folder/f": "1", "file": "1"})
    shutil.rmtree(repo.root / "linked")
    shutil.rmtree(repo.root / "folder")
    (repo.root / "file").unlink()
    (repo.root / "linked").symlink_to("target")
    repo.write({"folder": "2", "file/f": "2\n", ".gitattributes": "* text=auto eol=crlf\n"})
    repo.git("config", "core.safecrlf", "true")
    git = Git.find(repo.root)
    status = git.status()
    tree = git.stage(status.changed + status.untracked)
    assert git.files(tree) == [".gitattributes", "file/f", "folder", "linked", "target/f"]


def test_a_huge_text_file_stays_out_of_a_patch(repo):
    git = Git.find(repo.root)
    empty, entry = git.tree_of(None), git.store(b"line\n" * 1_000_000)
    assert "Binary files" in git.patch(empty, git.edited(empty, {"data.csv": entry}))
    assert git.size(entry.blob) == 5_000_000


def test_a_git_that_was_killed_before_it_began_is_run_again(repo):
    script = f'[ -e "$0.ran" ] && exec {shutil.which("git")} "$@"; : > "$0.ran"; kill -TERM $$'
    program(repo.outside / "git", script)
    assert Git.find(repo.root).run("version", env={"PATH": str(repo.outside)}).startswith("git version")


def test_a_program_killed_by_the_signal_that_stops_ralph_has_not_failed(tmp_path, monkeypatch):
    shell = Shell(tmp_path)

    def spawn_killed(*args, spawn=Shell._spawn):
        child = spawn(*args)
        child.send_signal(signal.SIGTERM)
        child.wait()
        shell.cancel.set(Ending("terminated", ""))
        return child

    monkeypatch.setattr(Shell, "_spawn", spawn_killed)
    with pytest.raises(Halt):
        shell.sh("sleep 600")


def test_a_stopped_server_cleans_up_and_leaves_no_zombie(tmp_path):
    (tmp_path / "server.py").write_text(
        "import os, signal, time\n"
        "def stop(*_):\n"
        "    signal.signal(signal.SIGTERM, signal.SIG_DFL); time.sleep(0.05)\n"
        "    os.remove('lock'); os._exit(0)\n"
        "signal.signal(signal.SIGTERM, stop); open('lock', 'w')\n"
        "print(os.getpid(), flush=True); time.sleep(600)\n"
    )
    with Shell(tmp_path).background(f"{sys.executable} server.py; true") as server:
        pid = int(wait_for(server.output))
    assert not (tmp_path / "lock").exists() and not psutil.pid_exists(pid)


def test_only_a_line_of_json_is_held_for_megabytes():
    assert Lines(Secrets({})).feed(b"a" * 1_000_000)
    assert not Lines(Secrets({})).feed(b'{"text": "' + b"a" * 1_000_000)


def test_a_check_finds_the_projects_own_tools_but_ralph_does_not(tmp_path):
    for name in (".venv/bin/python", "node_modules/.bin/linter", "node_modules/.bin/bash"):
        program(tmp_path / name, f"echo {name} >> ran")
    assert run_check(Check(run="python && linter"), Shell(tmp_path), log=None).code == 0
    assert (tmp_path / "ran").read_text().split() == [".venv/bin/python", "node_modules/.bin/linter"]


def test_a_packages_prd_is_found_and_settings_beside_it_are_not_passed_over(repo):
    repo.write({"apps/x/prd.json": "{}", "apps/x/src/a": "", "apps/x/ralph.toml": ""})
    project = Project.find(repo.root / "apps/x/src")
    assert project.name(project.prd_path) == "apps/x/prd.json"
    with pytest.raises(RalphError, match=r"apps/x/ralph\.toml would not be read"):
        _ = project.config
    repo.prd(story())
    assert Project.find(repo.root / "apps/x").prd_path == project.root / "prd.json"


def test_linked_progress_is_found_beside_a_linked_prd(repo):
    repo.write({"docs/feature.json": "{}", "docs/notes.txt": ""})
    (repo.root / "prd.json").symlink_to("docs/feature.json")
    (repo.root / "progress.txt").symlink_to("docs/notes.txt")
    project = Project.find(repo.root)
    assert project.name(project.progress_path) == "docs/notes.txt"


def ask(folder, settings, **options):
    """The agents after one request, and their warnings."""
    events = []
    shell = Shell(folder).with_env({"PATH": f"{folder}:/usr/bin:/bin"})
    agents = Agents(shell, Limits(backoff="50ms"), events.append, **options)
    assert agents.ask(settings, Request("review", "Look")).trouble is None
    return agents, [event.message for event in events if isinstance(event, Notice)]


def test_an_outage_in_mid_attempt_is_waited_out_under_a_token_limit(tmp_path):
    outage = f"echo >> n; [ $(wc -l < n) -gt 2 ] || {{ cat {TRANSCRIPTS}/codex-429-midrun.jsonl; exit 1; }}"
    program(tmp_path / "codex", f"{outage}; cat {TRANSCRIPTS}/codex-success.jsonl")
    agents, warnings = ask(tmp_path, AgentSettings(name="codex"), budget=Budget(tokens=10**6))
    assert agents.unaccounted is None and sum("may be low" in warning for warning in warnings) == 1


def test_an_agent_that_reports_nothing_is_named_with_its_role(tmp_path):
    agents, _ = ask(tmp_path, AgentSettings(command=["true"]), budget=Budget(dollars=1))
    assert "true (role: review) did not report its cost" in agents.unaccounted.detail


def test_a_fallback_without_credit_is_dropped(tmp_path):
    program(tmp_path / "codex", f"cat {TRANSCRIPTS}/codex-quota.jsonl; exit 1")
    command = ["sh", "-c", "echo >> n; [ $(wc -l < n) -gt 2 ] || exit 75"]
    _, warnings = ask(tmp_path, AgentSettings(command=command, fallback=AgentSettings(name="codex")))
    assert sum("dropped for this run, as codex is out of credit" in warning for warning in warnings) == 1


def test_a_rate_limit_that_mentions_logging_in_is_an_outage():
    assert classify("Resource has been exhausted. Wait, or switch to another /auth method").kind == "outage"


def test_bad_bytes_in_a_name_are_spelled_out():
    name = os.fsdecode(b"lat\xe9.txt")
    assert plain(name) == listed([name]) == r"lat\xe9.txt"


def test_the_planners_fenced_reply_is_not_shown(monkeypatch):
    said = []
    monkeypatch.setattr(terminal, "show_event", lambda event: said.append(event.text))
    show = terminal.until_reply()
    for line in ("Reading", "Here: ```json", '{"prd": {}}', "```"):
        show(Activity(story=None, text=line))
    assert said == ["Reading", "Here: "]
