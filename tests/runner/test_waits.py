"""Waits that are no attempt: each hears a stop."""

import os
import signal
import subprocess
import sys
import time

import pytest
from harness import DONE

pytestmark = pytest.mark.slow


def test_a_plain_stop_ends_the_checks_on_the_base(project):
    project.configure(checks={"test": project.pause().strip()})
    run = project.start("run")
    project.until_paused()
    project.ralph("stop", expect=0)
    run.wait(20)
    assert "Stopped by `ralph stop`" in project.finish(run, 1).text


def test_a_plain_stop_ends_the_question_of_step_and_parks_the_work(project):
    terminal = project.terminal("run", "--step")
    terminal.expect("ccept")
    project.ralph("stop", expect=0)
    terminal.expect("Stopped by")
    terminal.read()
    assert terminal.wait() == 1
    assert project.git("for-each-ref", "refs/ralph/parked") and project.is_clean()


def test_a_notify_command_that_hangs_does_not_outlast_a_signal(project):
    project.configure(checks={"test": "true"}, notify=project.pause().strip())
    run = project.start("run")
    project.until_paused()
    run.send_signal(signal.SIGTERM)
    run.wait(20)
    assert "notify command failed" in project.finish(run, 0).text


def test_notify_is_still_told_of_a_run_that_a_signal_ended(project):
    project.configure(checks={"test": "true"}, notify=f"cat > {project.outside}/told")
    project.script(project.pause())
    run = project.start("run")
    project.until_paused()
    run.send_signal(signal.SIGTERM)
    project.finish(run, 143)
    assert '"exitCode": 143' in (project.outside / "told").read_text()


@pytest.mark.parametrize(
    "name", ["progress.txt", "prd.json", "ralph.toml", "guardrails.md", ".env", "app.py"]
)
def test_a_named_pipe_that_an_agent_leaves_in_place_of_a_file_is_not_read(project, name):
    project.script(f"rm -f {name}; mkfifo {name}\n{DONE}", DONE, story="US-001")
    run = project.start("run")
    assert run.wait(40) in (0, 3)
    project.finish(run)


@pytest.mark.parametrize("name", ["prd.json", ".ralph/prompts/implement.md.j2"])
def test_a_named_pipe_in_place_of_the_prd_or_a_template_is_refused(project, name):
    path = project.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    os.mkfifo(path)
    run = project.start("run")
    run.wait(20)
    assert name in project.finish(run, 2).text


def test_a_process_that_does_not_obey_a_signal_exits_all_the_same():
    program = """if True:
        import os, time
        from ralph.system import signals
        signals._TIME_TO_OBEY = 0.5
        with signals.Signals().handled():
            os.kill(os.getpid(), 15)
            time.sleep(60)
    """
    began = time.monotonic()
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 143 and time.monotonic() - began < 30
    assert "Stopped by SIGTERM. ralph could not tidy up in time" in done.stderr


def test_verify_hears_a_stop(project):
    project.configure(checks={"test": project.pause().strip()})
    project.commit()
    verify = project.start("verify")
    project.until_paused()
    project.ralph("stop", expect=0)
    verify.wait(20)
    assert "Stopped by `ralph stop`" in project.finish(verify, 1).text
