"""`ralph status`, and what it hands over to a person."""

import json

import pexpect
import pytest
from harness import story
from views.support import BAD, GOOD, HOSTILE, set_up


def test_status_works_before_any_run_and_outside_git(repo):
    repo.prd(story(passes=True), story("US-002", title=HOSTILE))
    (repo.outside / "plan.json").write_text(repo.read("prd.json"))

    status = json.loads(repo.ralph("status", "--json", "--prd", "plan.json", cwd=repo.outside, expect=0).out)
    shown = repo.ralph("status", expect=0).out

    assert (status["version"], status["next"], status["stop"]) == (1, "US-002", None)
    assert status["usage"] == {"inputTokens": None, "outputTokens": None, "costUsd": None}
    assert [(s["state"], s["commit"]) for s in status["stories"]] == [("passed", None), ("open", None)]
    assert "not verified by ralph" in shown
    assert "[/a/b] [bold]x 漢字 :smile:" in shown
    assert "\x1b" not in shown
    assert not (repo.root / ".git/ralph").exists()


@pytest.mark.slow
def test_the_hand_over_gives_commands_that_work_until_the_work_is_cleaned_away(repo):
    set_up(repo, story(), limits={"attempts": 1})
    repo.script(BAD)

    run = repo.ralph("run", expect=3)

    over = repo.status("US-001")["handOver"]
    assert "BAD apple" in over["lastFailure"]
    assert over["commands"]["retry"] == "ralph run --story US-001"
    for shown in (run.out, repo.ralph("status").out):
        for words in (over["reason"], "BAD apple", *over["commands"].values()):
            assert words in shown
    assert "+BAD apple" in repo.git(*over["commands"]["see"].split()[1:])
    repo.git(*over["commands"]["take"].split()[1:])
    assert repo.read("US-001.txt") == "BAD apple\n"

    unasked = repo.ralph("clean", expect=2)
    assert over["ref"] in unasked.out
    assert "--yes" in unasked.err
    assert "nothing to clean" in repo.ralph("clean", "--older-than", "7d", expect=0).out
    declined = repo.terminal("clean")
    declined.expect_exact("[y/N]")
    declined.sendline("")
    declined.expect("Nothing was removed")
    declined.expect(pexpect.EOF)
    assert repo.git("for-each-ref", "refs/ralph")

    repo.ralph("clean", "--yes", expect=0)

    assert not repo.git("for-each-ref", "refs/ralph")
    assert "cleaned away" in repo.ralph("log", "--prompt", expect=2).err
    after = repo.status("US-001")
    assert (after["attempts"], after["handOver"]["ref"]) == (1, None)


def test_status_believes_the_journal_during_a_run_and_after_a_crash(repo):
    set_up(repo, story(), story("US-002"))
    repo.script("sed s/false/true/ prd.json > new; mv new prd.json\n" + repo.pause() + GOOD)
    run = repo.start("run")
    repo.until_paused()

    status = repo.status()
    assert (status["running"], status["stop"]) == (True, None)
    assert [(s["state"], s["passes"]) for s in status["stories"]] == [("running", False), ("open", False)]
    assert "in use" in repo.ralph("clean", "--yes", expect=2).err
    watcher = repo.start("status", "--watch")
    assert "US-001 agent" in watcher.stdout.readline()

    run.kill()
    run.wait()
    repo.write({"prd.json": "{ broken"})

    assert "Crashed: 0 of 2" in watcher.stdout.read()
    status = repo.status()
    assert (status["running"], status["stop"]["reason"], status["next"]) == (False, "crashed", "US-001")
    assert [s["state"] for s in status["stories"]] == ["open", "open"]


def test_status_reads_the_runs_branch_when_it_is_not_checked_out(repo):
    set_up(repo, story())
    repo.script(GOOD)

    repo.ralph("run", "--worktree", expect=0)

    assert repo.passes() == [False]
    assert repo.status("US-001")["commit"] == repo.git("rev-parse", "ralph/feature")
