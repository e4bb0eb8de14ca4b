"""Starting and ending programs, and taking in their output."""

import sys

import psutil
import pytest
from harness import wait_for

from ralph.model.ending import Ending, Halt
from ralph.system.capture import Lines
from ralph.system.process import Cancel, Shell
from ralph.system.secrets import Secrets


def test_a_program_killed_by_the_signal_that_stops_ralph_has_not_failed(tmp_path):
    pid = tmp_path / "pid"

    class SignalledAfterTheProgram(Cancel):
        def check(self):
            if pid.exists() and not psutil.pid_exists(int(pid.read_text())):
                self.set(Ending("terminated", ""))
            super().check()

    shell = Shell(tmp_path, cancel=SignalledAfterTheProgram())
    with pytest.raises(Halt):
        shell.sh("echo $$ > pid.new; mv pid.new pid; sleep 600 & kill -TERM $$")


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
    assert not (tmp_path / "lock").exists()
    assert not psutil.pid_exists(pid)


def test_only_a_line_of_json_is_held_for_megabytes():
    assert Lines(Secrets({})).feed(b"a" * 1_000_000)
    assert not Lines(Secrets({})).feed(b'{"text": "' + b"a" * 1_000_000)
