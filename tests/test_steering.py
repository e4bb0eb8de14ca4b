"""A person in the loop: stop, note, prd add, notify, and the Python API."""

import json
import subprocess
import sys

import pytest
from harness import DONE, proven, replies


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
    assert project.passes() == [True, False] and project.status()["stop"]["reason"] == "stopped"
    project.ralph("run", expect=0)


def test_stop_now_parks_the_attempt(project, run):
    project.ralph("stop", "--now", expect=0)
    project.finish(run, 1)
    assert project.passes() == [False, False] and project.is_clean() and project.status("US-001")["parked"]


def test_stop_now_breaks_into_a_question(project):
    terminal = project.terminal("run", "--step")
    terminal.expect("eject")
    project.ralph("stop", "--now", expect=0)
    terminal.expect("Stopped by")
    assert terminal.wait() == 1 and project.passes() == [False, False]


def test_a_note_and_a_story_added_during_a_run_are_not_the_agents_edits(project, run):
    project.ralph("note", "Prefer {{ plain }} functions", expect=0)
    project.ralph("prd", "add", "A third", "--check", "test -f US-003.txt", expect=0)
    assert "not added" in project.ralph("prd", "add", "Its twin", "--id", "US-003", expect=2).err
    project.resume()
    project.finish(run, 0)
    assert project.landed() == ["US-001", "US-002", "US-003"] and project.status("US-001")["attempts"] == 1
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
    assert (
        "Mind the cache" in project.prompts("US-001")[0]
        and "Mind the cache" not in project.prompts("US-002")[0]
    )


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
    assert "Add to CHANGES" in project.prompts()[1] and "ZeroDivisionError" in project.prompts("US-002")[2]
