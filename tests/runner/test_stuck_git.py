"""A signer, a filter or a remote that never answers."""

import signal
import socket
import time

import pytest
from harness import DONE, wait_for

from ralph.model.ending import Ending, Halt
from ralph.system.cancel import Cancel
from ralph.system.git import Git, GitStuck, waiting

pytestmark = pytest.mark.slow

EXIT_CODES = {"time": 1, "stop": 1, "now": 1, "SIGTERM": 143}
SIGNS = "cat > /dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; echo signature\n"


def program(repo, text, name="program"):
    path = repo.outside / name
    path.write_text(f"#!/bin/sh\n{text}")
    path.chmod(0o755)
    return str(path)


def signer(repo, text):
    repo.git("config", "commit.gpgsign", "true")
    repo.git("config", "gpg.program", program(repo, text + SIGNS, "signer"))


def cut_short(repo, how, *args):
    """Start a run, and end it once something pauses. Nothing may be left running or locked."""
    run = repo.start("run", *args, *(["--max-time", "8s"] if how == "time" else []))
    repo.until_paused()
    began = time.monotonic()
    if how == "SIGTERM":
        run.send_signal(signal.SIGTERM)
    elif how != "time":
        repo.ralph("stop", *(["--now"] if how == "now" else []), expect=0)
    result = repo.finish(run, EXIT_CODES[how])
    assert time.monotonic() - began < 40
    wait_for(lambda: not repo.processes(), 10)
    assert {path.name for path in (repo.root / ".git").rglob("*.lock")} <= {"run.lock"}
    return result


@pytest.mark.parametrize("how", EXIT_CODES)
def test_a_signing_prompt_at_the_start_does_not_outlast_a_stop(project, how):
    signer(project, project.pause())
    assert "waiting for `signer`" in cut_short(project, how).text
    assert project.prompts() == []


@pytest.mark.parametrize("how", ["SIGTERM", "stop"])
def test_work_whose_signing_is_cut_short_is_parked_and_lands_later(project, how):
    signer(project, f"if [ -e US-001.txt ]; then {project.pause()}fi\n")
    cut_short(project, how)
    assert project.passes() == [False, False] and project.is_clean()
    ref = project.git("for-each-ref", "--format=%(refname)", "refs/ralph/parked")
    assert project.git("show", f"{ref}:US-001.txt") == "US-001"
    project.resume()
    project.ralph("run", expect=0)


def test_an_ssh_signer_is_ended_too(project):
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.format", "ssh")
    project.git("config", "user.signingkey", "key")
    project.git("config", "gpg.ssh.program", program(project, "trap '' TERM\n" + project.pause()))
    cut_short(project, "now")


def test_signing_in_recovery_hears_a_stop(project):
    project.script("echo '# mine' >> ralph.toml; git commit -qam Mine\n" + project.pause("working"), DONE)
    run = project.start("run")
    project.until_paused("working")
    run.kill()
    wait_for(lambda: not project.processes())
    signer(project, project.pause())
    assert "Picking up" in cut_short(project, "now").text


@pytest.mark.parametrize("args", [[], ["--jobs", "2"]])
def test_a_filter_that_hangs_ends_with_the_run_and_loses_no_work(project, args):
    project.git("config", "filter.slow.clean", program(project, project.pause() + "cat\n"))
    project.commit({".gitattributes": "US-001.txt filter=slow\n"})
    project.script("echo precious > US-001.txt\n", "true\n", story="US-001")
    cut_short(project, "SIGTERM", *args)
    project.resume()
    project.ralph("run", *args, expect=0)
    assert project.git("show", "HEAD:US-001.txt") == "precious"


def test_a_signer_that_is_merely_slow_is_waited_for(project):
    signer(project, "[ -e $0.seen ] || { touch $0.seen; sleep 4; }\n")
    project.ralph("run", expect=0)


def test_a_daemon_that_a_filter_leaves_running_does_not_hold_up_the_run(project):
    daemon = f"({project.pause()}) > /dev/null &\ncat\n"
    project.git("config", "filter.daemon.clean", program(project, daemon))
    project.commit({".gitattributes": "US-001.txt filter=daemon\n"})
    try:
        project.ralph("run", expect=0)
    finally:
        project.resume()


def test_a_command_that_only_waits_is_ended_at_its_deadline_and_is_no_answer(repo, monkeypatch):
    monkeypatch.setattr(waiting, "PATIENCE", 1)
    repo.git("config", "filter.slow.clean", program(repo, repo.pause()))
    repo.write({".gitattributes": "data filter=slow\n", "data": "1"})
    with pytest.raises(GitStuck, match=r"`git add` was ended after .*`program`"):
        Git.find(repo.root).try_run("add", "data")
    assert not (repo.root / ".git/index.lock").exists() and not repo.processes()


def test_after_a_cancel_git_may_work_but_not_wait(repo, monkeypatch):
    monkeypatch.setattr(waiting, "_PATIENCE_IF_CANCELLED", 1)
    git, cancel = Git.find(repo.root), Cancel()
    cancel.set(Ending("stopped", "Stopped."))
    busy = "alias.busy=!end=$(($(date +%s) + 4)); while [ $(date +%s) -lt $end ]; do yes | head -c 20000000"
    with cancel.as_current():
        git.run("busy", config=[f"{busy} | git hash-object --stdin; done"])
        with pytest.raises(Halt):
            git.run("idle", config=["alias.idle=!sleep 60"])


def test_a_large_input_arrives_whole_at_a_git_that_is_slow_to_read(repo):
    data = b"x" * 5_000_000
    assert Git.find(repo.root).raw("echo", stdin=data, config=["alias.echo=!sleep 0.3; cat"]) == data


def test_a_server_that_never_answers_is_given_up_though_git_polls_it(repo, monkeypatch):
    monkeypatch.setattr(waiting, "PATIENCE", 2)
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(GitStuck, match="git-remote-http"):
        url = f"http://127.0.0.1:{server.getsockname()[1]}/lib.git"
        Git.find(repo.root).try_run("fetch", url, env={"no_proxy": "127.0.0.1"})
