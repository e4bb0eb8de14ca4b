"""What a user sees when a command fails, be it by their mistake or by a bug in ralph."""

import os
import platform
import re
import resource
import signal
import stat
import termios
from importlib.metadata import version
from textwrap import dedent

import pytest
from harness import DONE, proven, wait_for

IN_DOTENV = "dotenv-0123456789-secret"
IN_ENVIRONMENT = "environment's-0123456789"
TRACEBACK = "Traceback (most recent call last)"

BROKEN_JOURNAL = """
    from ralph.system.journal import Journal

    def read(*args):
        raise ValueError({message!r})

    Journal.events = Journal.runs = read
"""
BROKEN_AT_EVENT = """
    from ralph.model.state import RunState

    apply = RunState.apply

    def broken(state, event):
        if event.type == {type!r}:
            raise ZeroDivisionError("oops")
        apply(state, event)

    RunState.apply = broken
"""


@pytest.fixture
def project(repo):
    repo.env |= {"XDG_CACHE_HOME": str(repo.outside / "cache"), "SERVICE_TOKEN": IN_ENVIRONMENT}
    repo.prd(proven())
    repo.configure()
    repo.commit({".gitignore": ".env\n", ".env": f"API_KEY={IN_DOTENV}\n"})
    return repo


def with_bug(repo, code):
    """The environment in which ralph, but nothing that it starts, runs this code first."""
    preamble = "import os\ndel os.environ['PYTHONPATH']\n"
    (repo.outside / "sitecustomize.py").write_text(preamble + dedent(code))
    return {"PYTHONPATH": str(repo.outside)}


def crash(repo, code, *args, **options):
    """Run the command, which must end as a bug does. Returns its stderr."""
    process = repo.start(*args, env=with_bug(repo, code), **options)
    out, err = process.communicate(timeout=200)
    assert process.returncode == 3, err
    assert TRACEBACK not in out
    return err


def logs(repo):
    return list(repo.outside.glob("cache/ralph/bug-*"))


def test_a_bug_gives_one_line_that_names_a_private_log_with_all_that_a_report_needs(project):
    err = crash(project, BROKEN_JOURNAL.format(message="first\nsecond"), "log", "US-001")

    [log] = logs(project)
    assert err == (
        "error: ralph hit a bug (ValueError: first second). "
        f"Attach this log to a bug report: {log.resolve()}\n"
    )
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    text = log.read_text()
    assert f"ralph: {version('ralph-prd')}" in text
    assert f"Python: {platform.python_version()}" in text
    assert f"git: {project.git('version').removeprefix('git ')}" in text
    assert f"Platform: {platform.system().replace('Darwin', 'macOS')}" in text
    assert "Command: ralph log US-001" in text
    assert TRACEBACK in text
    assert "sitecustomize.py" in text


def test_neither_the_line_nor_the_log_of_a_bug_holds_a_secret_or_a_part_of_one(project):
    message = f"{IN_ENVIRONMENT} {'x' * 160}{IN_DOTENV} {'y' * 1000}"

    err = crash(project, BROKEN_JOURNAL.format(message=message), "log", IN_ENVIRONMENT)

    [log] = logs(project)
    assert "y" * 200 not in err
    for text in (err, log.read_text()):
        assert "[masked]" in text
        assert not re.search("dotenv-|-0123456789", text)


def test_a_bug_in_finding_the_project_still_masks_the_secrets_of_the_environment(project):
    code = """
        from ralph.project.locations import Project

        def find(*args):
            raise KeyError(os.environ["SERVICE_TOKEN"])

        Project.find = find
    """

    err = crash(project, code, "status")

    [log] = logs(project)
    assert err.startswith('error: ralph hit a bug (KeyError: "[masked]")')
    assert IN_ENVIRONMENT not in log.read_text()


def test_a_bug_whose_log_cannot_be_written_prints_the_masked_traceback(project):
    def allow_only_empty_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    code = BROKEN_JOURNAL.format(message=IN_DOTENV)

    err = crash(project, code, "status", preexec_fn=allow_only_empty_files)

    assert err.startswith("error: ralph hit a bug (ValueError: [masked]). No log could be written")
    assert TRACEBACK in err
    assert IN_DOTENV not in err
    assert logs(project) == []


def test_an_ordinary_error_masks_the_projects_secrets_and_leaves_no_log(project):
    inside = project.ralph("log", IN_DOTENV, expect=2)
    outside = project.ralph("log", IN_DOTENV, "--prd", "../project/prd.json", cwd=project.outside, expect=2)

    assert inside.err.startswith('error: There is no story "[masked]".')
    assert outside.err == inside.err
    assert logs(project) == []


@pytest.mark.parametrize("event", ["agent_finished", "attempt_finished"])
def test_after_a_bug_in_a_run_the_terminal_is_usable_and_the_next_run_takes_up_the_work(project, event):
    project.script("echo half > half.txt\n" + project.pause(), DONE)
    run = project.terminal("run", env=with_bug(project, BROKEN_AT_EVENT.format(type=event)))
    modes = termios.tcgetattr(run.child_fd)
    run.expect("attempt 1 of 5")
    shown = run.before

    project.resume()
    shown += run.read()

    assert run.wait() == 3
    assert TRACEBACK not in shown
    assert "error: ralph hit a bug (ZeroDivisionError: oops)" in shown.splitlines()[-1]
    assert shown.rfind("\x1b[?25h") > shown.rfind("\x1b[?25l") >= 0, "the cursor is back"
    assert termios.tcgetattr(run.child_fd) == modes
    wait_for(lambda: not project.processes())

    project.ralph("run", expect=0)

    assert project.git("show", "HEAD:half.txt") == "half"
    assert project.passes() == [True]
    assert project.is_clean()


def test_a_bug_in_drawing_the_live_view_is_reported_and_the_run_goes_on(project):
    project.script(project.pause() + DONE)
    code = "import rich.live\nrich.live.Live.update = None"
    run = project.terminal("run", env=with_bug(project, code))

    run.expect_exact("error: ralph hit a bug (TypeError")
    shown = run.before
    project.resume()
    shown += run.read()

    assert run.wait() == 0
    assert TRACEBACK not in shown
    assert len(logs(project)) == 1


def test_a_closed_pipe_is_no_bug(project):
    reader, writer = os.pipe()
    os.close(reader)

    process = project.start("prd", "schema", stdout=writer, env={"PYTHONUNBUFFERED": "1"})
    os.close(writer)

    assert project.finish(process).err == ""
    assert logs(project) == []


def test_ctrl_c_is_no_bug(project):
    project.script(project.pause() + DONE)
    run = project.start("run")
    project.until_paused()
    watcher = project.start("status", "--watch")
    assert "US-001" in watcher.stdout.readline()

    watcher.send_signal(signal.SIGINT)
    assert project.finish(watcher, expect=130).err == ""
    run.send_signal(signal.SIGINT)
    assert project.finish(run, expect=130).err == ""
    assert logs(project) == []
