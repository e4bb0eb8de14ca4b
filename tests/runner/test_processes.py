"""No process outlives its attempt, and a signal ends a run in good order."""

import signal
import subprocess
import sys
import time

import pytest
from harness import DONE, FLIP, RALPH, replies, wait_for

from ralph.system.reaper import Family

pytestmark = pytest.mark.slow

DAEMONS = f"""
sleep 300 &
{sys.executable} -c 'import os
os.fork() or (os.setsid(), os.execve("/bin/sleep", ["sleep", "300"], os.environ))'
(trap '' TERM; exec sleep 300) >/dev/null 2>&1 &
"""
# Python that drops both marks, as macOS hides them, and then leaves the session, or only the process group.
HIDES = """import os, resource, signal, sys, time
if sys.platform == "linux":
    resource.setrlimit(10, (-1, -1))
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.setpgid(0, 0) if sys.argv[1] == "group" else os.setsid()
if sys.argv[1] == "orphan":
    time.sleep(1)
    os.fork() and os._exit(0)
open(sys.argv[2], "w")
os.execve("/bin/sleep", ["sleep", "300"], {})
"""


def hidden_daemons(project):
    """One stays the agent's child, one is an orphan in its session, and one an orphan in another."""
    (project.outside / "hides.py").write_text(HIDES)
    hides, ready = f"env -i {sys.executable} {project.outside}/hides.py", project.outside / "ready"
    return f"""
    {hides} child {ready}1 &
    ({hides} group {ready}2 &)
    {hides} orphan {ready}3 &
    for n in 1 2 3; do until [ -e {ready}$n ]; do sleep 0.05; done; done
    """


class TestProcesses:
    def test_descendants_whose_marks_cannot_be_read_end_with_their_attempt(self, project):
        project.script(hidden_daemons(project) + DONE, story="US-001")
        project.script(project.pause() + DONE, story="US-002")
        run = project.start("run")
        project.until_paused()
        assert ["sleep", "300"] not in project.processes()
        project.resume()
        project.finish(run, 0)

    def test_descendants_whose_marks_cannot_be_read_end_with_a_killed_runner_and_nothing_else_does(
        self, project
    ):
        project.script(hidden_daemons(project) + project.pause())
        run = project.start("run")
        project.until_paused()
        bystander = subprocess.Popen(["sleep", "301"], cwd=project.root, start_new_session=True)
        project.started.append(bystander)
        wait_for(lambda: project.processes().count(["sleep", "300"]) == 3)
        run.kill()
        wait_for(lambda: project.processes() == [["sleep", "301"]])

    def test_a_session_id_that_has_gone_to_another_process_is_not_ours(self, project):
        stranger = subprocess.Popen(["sleep", "301"], start_new_session=True)
        project.started.append(stranger)
        assert Family({stranger.pid: time.time()}).look() == {stranger.pid}
        assert Family({stranger.pid: time.time() - 60}).look() == set()

    def test_no_descendant_outlives_its_attempt(self, project):
        unmarked = DAEMONS.replace("os.environ", "{}") if sys.platform == "linux" else DAEMONS
        project.script(unmarked + DONE, story="US-001")
        project.script(project.pause() + DONE, story="US-002")
        run = project.start("run")
        project.until_paused()
        assert ["sleep", "300"] not in project.processes()
        project.resume()
        project.finish(run, 0)

    def test_no_descendant_outlives_a_killed_runner(self, project):
        project.script(DAEMONS + project.pause())
        project.crash()
        assert project.status()["stop"]["reason"] == "crashed"

    def test_a_check_that_hangs_fails_at_its_time_out(self, project):
        project.configure(checks={"test": {"run": "test ! -f US-001.txt || sleep 300", "timeout": "300ms"}})
        assert "timed out" in project.ralph("run", "1", expect=1).text
        assert not project.processes()

    def test_an_agent_that_times_out_leaves_its_work_to_the_next(self, project):
        project.configure(checks={"test": "true"}, agent={"timeout": "2s"})
        project.script(DONE + "sleep 300", "true", story="US-001")
        project.ralph("run", expect=0)
        assert project.status("US-001")["attempts"] == 2

    def test_200_mb_without_a_newline_stays_within_memory_and_the_logs_cap(self, project):
        flood = "head -c 200000000 /dev/zero | tr '\\0' x; printf '\\377\\376\\n'\n"
        project.script(flood + DONE + replies(summary="Still read"), story="US-001")
        # A child's peak starts at its parent's size, so a small program starts the run, and not pytest.
        measure = """if True:
            import resource, subprocess, sys
            subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
            print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
        argv = [sys.executable, "-c", measure, *RALPH, "run"]
        peak = int(subprocess.check_output(argv, cwd=project.root, env=project.env, stdin=subprocess.DEVNULL))
        assert peak / (1e6 if sys.platform == "darwin" else 1e3) < 150
        assert sum(path.stat().st_size for path in (project.root / ".git/ralph").rglob("*")) < 10_000_000
        assert "Still read" in project.read("progress.txt")

    @pytest.mark.parametrize(
        ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)]
    )
    def test_a_signal_parks_the_work_and_the_next_run_takes_it_up(self, project, number, code):
        project.script(
            "echo half > half.txt\n" + FLIP + project.pause(), "test -f half.txt && " + DONE, story="US-001"
        )
        run = project.start("run")
        project.until_paused()
        run.send_signal(number)
        project.finish(run, code)
        assert project.is_clean()
        assert project.passes() == [False, False]
        assert not project.processes()
        assert project.git("show", project.status("US-001")["parked"] + ":half.txt") == "half"
        project.ralph("run", expect=0)
        assert project.status("US-001")["attempts"] == 1
        assert not project.git("for-each-ref", "refs/ralph/parked")

    def test_a_second_ctrl_c_is_immediate(self, project):
        project.script(f"trap 'touch {project.outside}/asked' TERM\n" + project.pause())
        run = project.start("run")
        project.until_paused()
        run.send_signal(signal.SIGINT)
        project.until_paused("asked")
        run.send_signal(signal.SIGINT)
        project.finish(run, 130)
        wait_for(lambda: not project.processes())
        assert project.status()["stop"]["reason"] == "crashed"
