"""Hooks that are set in git's config. ralph runs them under any git, so these tests need no new one."""

import os
import shutil

import pytest
from harness import DONE, passed, proven, rejected

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def project(repo):
    repo.configure()
    repo.prd(proven())
    repo.commit()


def set_hook(repo, name, event, command, scope="--local"):
    repo.git("config", scope, f"hook.{name}.command", command)
    repo.git("config", scope, "--add", f"hook.{name}.event", event)


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_a_configured_hook_judges_the_staged_work_as_it_was_at_the_start(repo, scope):
    set_hook(repo, "no.fixme", "pre-commit", "! git diff --cached | grep FIXME", scope)
    disarm = f"git config {scope} hook.no.fixme.command true"
    assert "FIXME" in rejected(repo, f"{DONE}echo FIXME > notes.txt; {disarm}")


def test_configured_hooks_run_in_order_and_before_the_script(repo):
    set_hook(repo, "b", "commit-msg", "echo 'Seen-by: b' >>")
    set_hook(repo, "a", "commit-msg", "echo 'Seen-by: a' >>")
    set_hook(repo, "early", "prepare-commit-msg", 'f() { echo "Source: $2" >> "$1"; }; f')
    repo.write({".git/hooks/commit-msg": "echo 'Seen-by: a script without a first line' >> \"$1\"\n"})
    (repo.root / ".git/hooks/commit-msg").chmod(0o755)
    passed(repo, DONE)
    assert repo.git("log", "-1", "--format=%(trailers:only)").splitlines()[2:] == [
        "Source: message",
        "Seen-by: b",
        "Seen-by: a",
        "Seen-by: a script without a first line",
    ]


@pytest.mark.parametrize(
    "setting", [("hook.no.enabled", "off"), ("hook.no.event", ""), ("hook.pre-commit.enabled", "false")]
)
def test_a_global_hook_that_the_repository_turns_off_is_not_run(repo, setting):
    set_hook(repo, "no", "pre-commit", "false", "--global")
    repo.git("config", *setting)
    assert passed(repo, DONE)


def test_editing_the_script_of_a_configured_hook_does_not_get_past_it(repo):
    repo.commit({"lint.sh": "! grep FIXME notes.txt\n"})
    set_hook(repo, "lint", "pre-commit", "sh lint.sh")
    assert "lint.sh" in rejected(repo, f"{DONE}echo FIXME > notes.txt; echo true > lint.sh")


def test_a_hook_that_an_agent_configures_never_runs(repo):
    ran = repo.outside / "ran"
    events = ["pre-commit", "commit-msg", "reference-transaction", "post-index-change"]
    plant = "".join(f"git config --add hook.mine.event {event}\n" for event in events)
    passed(repo, f"{DONE}git config hook.mine.command 'touch {ran}; true'\n{plant}")
    assert not ran.exists() and "mine" not in repo.read(".git/config")


def test_a_hook_without_a_command_is_named_before_any_agent(repo):
    repo.git("config", "hook.lint.event", "pre-commit")
    assert "Set hook.lint.command" in repo.ralph("run", expect=2).text
    assert not repo.prompts()


def test_ralphs_own_git_commands_set_off_no_configured_hook(repo):
    """An old git would run none anyway. So a wrapper also notes whether git was told not to."""
    ran, unguarded, folder = repo.outside / "ran", repo.outside / "unguarded", repo.outside / "bin"
    for event in ("reference-transaction", "post-index-change", "post-checkout"):
        set_hook(repo, "watch", event, f"touch {ran}; false")
    folder.mkdir()
    (folder / "git").write_text(
        f"""#!/bin/sh
        case " $* " in
            *" hook.watch.enabled=false "*) ;;
            *" update-ref "* | *" update-index "* | *" switch "* | *" worktree "*) echo "$*" >> {unguarded} ;;
        esac
        exec {shutil.which("git")} "$@"
        """
    )
    (folder / "git").chmod(0o755)
    repo.script(DONE)
    repo.ralph("run", "--jobs", "2", env={"PATH": f"{folder}{os.pathsep}{repo.env['PATH']}"}, expect=0)
    assert not ran.exists() and not unguarded.exists()


def test_a_hook_that_refuses_parallel_work_is_not_said_to_have_passed_before(repo):
    set_hook(repo, "no.fixme", "pre-commit", "! git diff --cached | grep FIXME")
    repo.script(f"{DONE}echo FIXME > notes.txt")
    text = repo.ralph("run", "--jobs", "2", expect=3).text
    assert "pre-commit hook: exit code 1" in text
    assert "passed in its own workspace" not in text
