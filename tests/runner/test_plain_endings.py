"""What the closing summary says after a run that went wrong is true, and is said once."""

import signal

import pytest
from harness import DONE

from ralph.runner.watchdog import ending_for
from ralph.system.git import GitStuck

pytestmark = pytest.mark.slow


def test_work_that_is_taken_up_after_a_crash_is_not_said_to_be_put_back(project):
    project.script("echo half > half.txt\n" + project.pause(), DONE, story="US-001")
    project.crash()
    project.write({"mine.txt": "Written after the crash\n"})

    result = project.ralph("run", "--json", expect=0)

    assert project.git("show", "HEAD:half.txt") == "half"
    [put_back] = [event["message"] for event in result.events("notice") if "Put back" in event["message"]]
    assert "mine.txt" in put_back
    assert "half.txt" not in put_back


def test_work_that_cannot_be_saved_names_what_kept_git_waiting(project):
    hangs = project.outside / "slow-filter"
    hangs.write_text("#!/bin/sh\n" + project.pause("filter"))
    hangs.chmod(0o755)
    project.git("config", "filter.slow.clean", str(hangs))
    project.commit({".gitattributes": "US-001.txt filter=slow\n"})
    project.script("echo precious > US-001.txt\n" + project.pause(), story="US-001")
    run = project.start("run")
    project.until_paused()

    run.send_signal(signal.SIGTERM)

    text = " ".join(project.finish(run, 143).text.split())
    assert "waiting for `slow-filter`" in text
    assert "could not be saved" in text
    assert project.read("US-001.txt") == "precious\n"


def test_a_stuck_git_command_gives_its_advice_once():
    ending = ending_for(GitStuck("`git commit-tree` was ended after 1m. Unlock the signing key."))
    assert ending.detail.endswith("Unlock the signing key. Then run again to go on.")


def test_a_failure_that_stands_names_the_ignored_files_once(project):
    project.commit({".gitignore": "*.log\n"})
    project.script("touch debug.log other.txt\n", story="US-001")

    project.ralph("run", "--story", "US-001", expect=3)

    assert project.status("US-001")["handOver"]["lastFailure"].count("this ran without debug.log") == 1


def test_a_temporary_folder_that_is_gone_is_named(project):
    project.script(f"{DONE}rm -r $TMPDIR", story="US-001")

    [finished] = project.ralph("run", "--json", expect=3).events("run_finished")

    assert f"The temporary folder {project.env['TMPDIR']} is gone" in finished["detail"]
