"""Output that nobody reads, or that is read slowly."""

import contextlib
import json
import os
import signal
import termios
import time

import pytest
from harness import DONE, proven, wait_for

from ralph.views import spool

pytestmark = pytest.mark.slow


@pytest.fixture
def project(repo):
    repo.configure(checks={"test": "true"})
    repo.prd(proven("US-001"), proven("US-002"))
    repo.commit({"app.py": "value = 1\n"})
    repo.script(DONE)
    return repo


@pytest.fixture
def full_pipe():
    """Both ends of a pipe that is full of newlines."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"\n" * 4096)
    os.set_blocking(writer, True)
    with os.fdopen(reader, "rb") as source, os.fdopen(writer, "wb") as sink:
        yield source, sink


def has_finished(repo):
    return repo.status()["stop"] is not None


@pytest.mark.parametrize("blocking", [True, False])
def test_the_run_goes_on_and_a_late_reader_gets_every_event_in_order(project, full_pipe, blocking):
    source, sink = full_pipe
    os.set_blocking(sink.fileno(), blocking)
    run = project.start("run", "--json", stdout=sink)
    sink.close()
    wait_for(lambda: has_finished(project))
    events = [json.loads(line) for line in source.read().split(b"\n") if line]
    stored = [json.loads(line) for line in project.read(".git/ralph/journal.jsonl").splitlines()]
    assert [event for event in events if event["type"] != "activity"] == stored
    project.finish(run, 0)


def test_a_stalled_reader_does_not_outlast_the_time_limit(project, full_pipe):
    project.script(project.pause())
    run = project.start("run", "--json", "--max-time", "3s", stdout=full_pipe[1])
    run.wait(25)
    assert "reader stalled" in project.finish(run, 1).text


@pytest.mark.parametrize("how", ["SIGTERM", "now"])
def test_a_stop_is_heard_while_both_streams_are_stalled(project, full_pipe, how):
    project.script(DONE + project.pause())
    run = project.start("run", stdout=full_pipe[1], stderr=full_pipe[1])
    project.until_paused()
    if how == "SIGTERM":
        run.send_signal(signal.SIGTERM)
    else:
        project.ralph("stop", "--now", expect=0)
    assert run.wait(25) == (143 if how == "SIGTERM" else 1)
    assert project.git("for-each-ref", "refs/ralph/parked") and project.is_clean()


def test_a_refusal_exits_though_stderr_is_stalled(project, full_pipe):
    assert project.start("run", "--story", "US-404", stderr=full_pipe[1]).wait(25) == 2


def test_a_frozen_terminal_holds_up_neither_the_run_nor_its_end(project):
    keyboard, screen = os.openpty()
    termios.tcflow(screen, termios.TCOOFF)
    run = project.start("run", stdout=screen, stderr=screen, env={"TERM": "xterm-256color"})
    wait_for(lambda: has_finished(project))
    run.send_signal(signal.SIGTERM)
    assert run.wait(25) == 0
    os.close(screen)
    os.close(keyboard)


def test_the_backlog_is_bounded_and_a_reader_that_takes_nothing_is_given_up(full_pipe, monkeypatch):
    monkeypatch.setattr(spool, "_PATIENCE", 1)
    output, began = spool.Spool(full_pipe[1].fileno()), time.monotonic()
    for _ in range(20):
        output.write(b"x" * (1 << 20), lambda: False)
    assert output.was_given_up and time.monotonic() - began < 10
