"""`ralph evolve` hears a stop, a signal and its time limit in every phase."""

import signal
from pathlib import Path

import pytest
from harness import DONE, proven, replies, wait_for

pytestmark = pytest.mark.slow

EVOLVE = ["evolve", "--prd", "prd.json", "--generations", "1", "--trials", "1"]


@pytest.fixture
def project(repo):
    repo.configure(checks={"test": "true"})
    repo.prd(*(proven(f"US-00{number}") for number in range(1, 5)))
    repo.commit({"app.py": "value = 1\n"})
    repo.script("true")
    repo.script(replies(cause="Unknown"), role="analyze")
    return repo


def pause_in(project, phase):
    if phase == "examine":
        project.configure(checks={"test": project.pause().strip()})
    else:
        project.script(project.pause(), role=phase)


@pytest.mark.parametrize(
    ("phase", "how"),
    [
        ("examine", "stop"),
        ("examine", "time"),
        ("examine", "SIGTERM"),
        ("implement", "now"),
        ("implement", "time"),
        ("revise", "stop"),
    ],
)
def test_an_evolve_ends_in_any_phase_and_leaves_nothing_behind(project, phase, how):
    pause_in(project, phase)
    evolve = project.start(*EVOLVE, "--yes", *(["--max-time", "6s"] if how == "time" else []))
    if how != "time":
        project.until_paused()
    if how == "SIGTERM":
        evolve.send_signal(signal.SIGTERM)
    elif how != "time":
        assert "`ralph evolve`" in project.ralph("stop", *(["--now"] if how == "now" else [])).text
    evolve.wait(30)
    result = project.finish(evolve, 143 if how == "SIGTERM" else 1)
    assert ("limit on time" if how == "time" else "Stopped by") in result.text
    assert "again to go on" not in result.text
    wait_for(lambda: not project.processes(), 10)
    assert not list(Path(project.env["TMPDIR"]).iterdir())


def test_a_plain_stop_lets_the_replay_in_hand_finish_and_starts_no_other(project):
    project.script(project.pause() + DONE)
    evolve = project.start(*EVOLVE, "--yes")
    project.until_paused()
    project.ralph("stop", expect=0)
    project.resume()
    project.finish(evolve, 1)
    assert len(list((project.outside / "prompts").iterdir())) == 1
    assert len(list((project.root / ".git/ralph/evolve/1/generation-0/training").iterdir())) == 1


def test_the_question_before_an_evolve_hears_a_stop(project):
    terminal = project.terminal(*EVOLVE)
    terminal.expect(r"Start\?")
    project.ralph("stop", expect=0)
    terminal.expect("Stopped by")
    assert terminal.wait() == 1


def test_a_run_can_start_beside_an_evolve(project):
    project.script(project.pause(), DONE)
    project.start(*EVOLVE, "--yes")
    project.until_paused()
    project.script(DONE)
    project.ralph("run", expect=0)
