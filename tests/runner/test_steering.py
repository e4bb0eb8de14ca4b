"""A person in the loop: stop, note, prd add, notify, and the Python API."""

import json
import subprocess
import sys

import pytest
from harness import DONE, proven, replies, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def project(repo):
    repo.commit({"app.py": "value = 1\n"})
    repo.configure(checks={"test": "true"})
    repo.prd(proven("US-001"), proven("US-002"))
    repo.script(DONE)
    return repo


@pytest.fixture
def run(project):
    """A run whose first agent is at work."""
    project.script(DONE + project.pause(), "true", story="US-001")
    run = project.start("run")
    project.until_paused()
    return run


def test_stop_ends_the_run_after_its_attempt(project, run):
    project.ralph("stop", expect=0)
    project.resume()
    project.finish(run, 1)
    assert project.passes() == [True, False]
    assert project.status()["stop"]["reason"] == "stopped"
    project.ralph("run", expect=0)


def test_stop_does_not_wait_out_an_outage(project):
    project.configure(checks={"test": "true"}, limits={"backoff": "1h"})
    project.script("exit 75")
    run = project.start("run")
    wait_for(project.prompts)
    project.ralph("stop", expect=0)
    assert "Stopped by `ralph stop`" in project.finish(run, 1).text
    assert len(project.prompts()) == 1


def test_a_story_added_during_the_final_checks_is_done_too(project):
    project.configure(checks={"test": f"if ! grep -q false prd.json; then {project.pause()}fi"})
    run = project.start("run")
    project.until_paused()
    project.ralph("prd", "add", "Late", "--check", "test -f US-003.txt", expect=0)
    project.resume()
    project.finish(run, 0)
    assert project.passes() == [True, True, True]


def test_retrying_one_story_keeps_the_hand_over_of_another(project):
    project.script(replies(blocked="It needs a key"))
    project.ralph("run", "--keep-going", expect=3)
    project.script(DONE)
    project.ralph("run", "--story", "US-001", expect=0)
    assert "It needs a key" in project.status("US-002")["handOver"]["reason"]
    project.ralph("run", expect=0)


def test_a_story_reset_after_a_merge_is_done_again_on_the_merged_code(project):
    project.ralph("run", expect=0)
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "ralph/feature")
    (project.root / "US-002.txt").unlink()
    project.commit(message="Break it")
    project.ralph("prd", "reset", "US-002", expect=0)
    project.ralph("run", expect=0)
    assert project.landed() == ["US-001", "US-002", "US-002"]
    assert "Break it" in project.subjects()


def test_a_branch_that_was_squashed_into_main_is_not_worked_on_again(project):
    project.ralph("run", "1", expect=1)
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--squash", "ralph/feature")
    project.commit(message="Squashed")
    assert "git branch -D ralph/feature" in project.ralph("run", expect=2).err


def test_edits_of_the_prd_on_the_branch_and_on_main_are_joined(project):
    project.commit()
    project.ralph("run", "1", expect=1)
    project.prd(proven(passes=True), proven("US-002", notes="From the branch"), proven("US-003"))
    project.commit()
    project.git("switch", "-q", "main")
    project.prd(proven(), proven("US-002", description="From main"))
    project.ralph("run", expect=0)
    assert project.landed() == ["US-001", "US-002", "US-003"]
    assert all(words in project.prompts("US-002")[0] for words in ("From the branch", "From main"))


def test_all_commands_know_what_a_worktree_run_passed_and_was_sent(project):
    project.script(DONE + project.pause(), story="US-001")
    run = project.start("run", "1", "--worktree")
    project.until_paused()
    project.ralph("prd", "add", "During", "--check", "test -f US-003.txt", expect=0)
    project.resume()
    project.finish(run, 1)
    project.ralph("prd", "add", "After", "--check", "test -f US-004.txt", expect=0)

    states = {story["id"]: story["state"] for story in project.status()["stories"]}
    assert states == {"US-001": "passed", "US-002": "open", "US-003": "open", "US-004": "open"}
    assert "The story: US-002" in project.ralph("prompt", expect=0).out
    [plan] = project.ralph("run", "--worktree", "--dry-run", "--json", expect=0).events()
    assert sorted(story["id"] for story in plan["stories"]) == ["US-002", "US-003", "US-004"]
    assert "feature's branch" in project.ralph("prd", "reset", "US-001", expect=2).err
    assert "lacks the work that is on ralph/feature" in project.ralph("verify", expect=0).text
    project.ralph("run", "--worktree", expect=0)
    assert sorted(project.landed("ralph/feature")) == sorted(states)


def test_stop_now_parks_the_attempt(project, run):
    project.ralph("stop", "--now", expect=0)
    project.finish(run, 1)
    assert project.passes() == [False, False]
    assert project.is_clean()
    assert project.status("US-001")["parked"]


def test_stop_now_breaks_into_a_question(project):
    terminal = project.terminal("run", "--step")
    terminal.expect("eject")
    project.ralph("stop", "--now", expect=0)
    terminal.expect("Stopped by")
    assert terminal.wait() == 1
    assert project.passes() == [False, False]


def test_a_note_and_a_story_added_during_a_run_are_not_the_agents_edits(project, run):
    project.ralph("note", "Prefer {{ plain }} functions", expect=0)
    project.ralph("prd", "add", "A third", "--check", "test -f US-003.txt", expect=0)
    assert "not added" in project.ralph("prd", "add", "Its twin", "--id", "US-003", expect=2).err
    project.resume()
    project.finish(run, 0)
    assert project.landed() == ["US-001", "US-002", "US-003"]
    assert project.status("US-001")["attempts"] == 1
    assert "Prefer {{ plain }} functions" in project.prompts("US-003")[0]


def test_a_story_added_between_two_attempts_keeps_the_work_so_far(project):
    project.script("touch half\n" + project.pause(), "test -f half && " + DONE, story="US-001")
    run = project.start("run")
    project.until_paused()
    project.ralph("prd", "add", "A third", "--check", "test -f US-003.txt", expect=0)
    project.resume()
    project.finish(run, 0)
    assert project.passes() == [True] * 3


def test_a_note_waits_for_the_next_run_until_it_is_cleared(project):
    project.ralph("note", "Mind the cache", expect=0)
    assert "Mind the cache" in project.ralph("prompt", expect=0).out
    project.ralph("run", "1", expect=1)
    project.ralph("note", "--clear", expect=0)
    project.ralph("run", expect=0)
    assert "Mind the cache" in project.prompts("US-001")[0]
    assert "Mind the cache" not in project.prompts("US-002")[0]


def test_notify_hears_when_a_person_is_needed_and_at_the_end_and_may_fail(project):
    heard = project.outside / "heard"
    project.configure(checks={"test": "true"}, notify=f"cat >> {heard}; exit 9")
    project.script(replies(blocked="No key"), DONE, story="US-001")
    project.ralph("run", "--keep-going", expect=3)
    assert "notify command failed" in project.ralph("run", expect=0).text
    summaries = [json.loads(line) for line in heard.read_text().splitlines()]
    assert [(s["event"], s["exitCode"]) for s in summaries] == [
        ("blocked", None),
        ("finished", 3),
        ("finished", 0),
    ]
    assert "No key" in summaries[0]["stories"][0]["handOver"]["reason"]


def test_the_python_api_takes_a_callback_and_verifiers(project):
    program = """
import sys, ralph

def has_a_changelog(candidate):
    assert "US-00" in candidate.story.id and (candidate.root / candidate.files[0]).exists()
    return ralph.Verdict(name="changelog", ok="CHANGES" in candidate.files, summary="Add to CHANGES")

def broken(candidate):
    return 1 / (candidate.story.id != "US-002") > 0

events = []
result = ralph.run(cwd=sys.argv[1], on_event=events.append, verifiers=[has_a_changelog, broken])
assert all(hasattr(ralph, name) for name in ralph.__all__) and "playwright" not in sys.modules
assert (events[0].type, events[-1].type) == ("run_started", "run_finished")
assert (result.exit_code, result.reason, result.stories[0].attempts) == (3, "blocked", 2)
assert [story.passes for story in ralph.load_prd(sys.argv[1] + "/prd.json").stories] == [True, False]
"""
    project.script(DONE, 'echo "$RALPH_STORY_ID" >> CHANGES')
    done = subprocess.run(
        [sys.executable, "-c", program, project.root],
        cwd="/",
        env=project.env,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "Add to CHANGES" in project.prompts()[1]
    assert "ZeroDivisionError" in project.prompts("US-002")[2]
