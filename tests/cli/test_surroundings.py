"""Where ralph is started: in a git hook, on Windows, with an old git, or on a full disk."""

import errno
import os
import shlex
import shutil
import subprocess
import sys

import pytest
from harness import DONE, RALPH, proven

from ralph.runner import watchdog
from ralph.system.git import GitError, variables

pytestmark = pytest.mark.slow


@pytest.fixture
def project(repo):
    repo.configure(checks={"test": 'test "$(git rev-parse --show-toplevel)" = "$(pwd -P)"'})
    repo.prd(proven("US-001"), proven("US-002"))
    repo.commit({"app.py": "value = 1\n", ".gitignore": "*.log\n"})
    repo.script(DONE + "git add -A; touch agent.log\n")
    return repo


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("args", [[], ["--jobs", "2"], ["--worktree"]])
def test_the_variables_of_another_repositorys_hook_are_not_followed(project, args):
    other = project.outside / "other"
    project.git("clone", "-q", ".", str(other))
    before = contents(other)
    env = {
        "GIT_DIR": f"{other}/.git",
        "GIT_COMMON_DIR": f"{other}/.git",
        "GIT_WORK_TREE": str(other),
        "GIT_INDEX_FILE": f"{other}/.git/index",
        "GIT_OBJECT_DIRECTORY": f"{other}/.git/objects",
        "GIT_QUARANTINE_PATH": f"{other}/.git/objects",
        "GIT_LITERAL_PATHSPECS": "1",
    }
    project.ralph("run", *args, env=env, expect=0)
    assert sorted(project.landed("ralph/feature")) == ["US-001", "US-002"]
    assert contents(other) == before and project.is_clean()


@pytest.mark.parametrize("command", ["verify", "doctor", "run --worktree"])
@pytest.mark.parametrize("commit", [["-a"], ["app.py"]])
def test_a_pre_commit_hook_may_call_ralph_and_the_commit_is_as_meant(project, command, commit):
    once = f"[ -e {project.outside}/seen ] && exit; touch {project.outside}/seen"
    project.write({".git/hooks/pre-commit": f"#!/bin/sh\n{once}\n{shlex.join(RALPH)} {command}\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    project.write({"app.py": "value = 2\n"})
    project.git("commit", "-m", "Mine", *commit)
    assert project.git("show", "--name-only", "--format=") == "app.py" and project.is_clean()


def test_settings_that_are_given_in_the_environment_still_count(project):
    env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "From CI"}
    project.ralph("run", env=env, expect=0)
    assert project.git("log", "-1", "--format=%an") == "From CI"


def test_every_variable_that_git_calls_local_is_dropped_or_carries_settings(repo):
    local = set(repo.git("rev-parse", "--local-env-vars").split())
    assert local - set(variables.OF_ANOTHER_COMMAND) <= {"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}


@pytest.mark.parametrize("command", ["run", "doctor", "status"])
def test_an_old_git_gets_one_line(project, command):
    (project.outside / "git").write_text("#!/bin/sh\necho git version 2.30.2\n")
    (project.outside / "git").chmod(0o755)
    result = project.ralph(command, env={"PATH": f"{project.outside}:{project.env['PATH']}"}, expect=2)
    assert result.err == "error: git 2.30.2 is too old: ralph needs git 2.32 or newer. Upgrade git.\n"


@pytest.mark.parametrize("command", ["run", "doctor"])
def test_native_windows_gets_one_line_before_any_import_fails(command):
    program = """if True:
        import runpy, sys
        sys.platform = "win32"
        sys.modules.update(resource=None, fcntl=None, termios=None)
        runpy.run_module("ralph", run_name="__main__")
    """
    done = subprocess.run([sys.executable, "-c", program, command], capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "WSL" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="It mounts a small disk with bubblewrap")
def test_the_message_names_the_disk_that_is_full(project, needs):
    needs(shutil.which("bwrap"), "bubblewrap")
    disk = project.outside / "disk"
    disk.mkdir()
    project.configure(checks={"test": "true"})
    project.commit()
    project.script(f"head -c 3000000 /dev/urandom > data\n{DONE}")
    inside = f"git clone -q {project.root} {disk}/app && cd {disk}/app && {shlex.join(RALPH)} run"
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "5000000", "--tmpfs", str(disk)]
    done = subprocess.run([*small, "sh", "-c", inside], env=project.env, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    assert f"The disk is full: the one at {disk}," in done.stdout


def test_a_used_up_quota_counts_as_a_full_disk(tmp_path):
    quota = OSError(errno.EDQUOT, "", str(tmp_path / "file"))
    of_git = GitError("git failed", f"fatal: write error: {os.strerror(errno.EDQUOT)}", places=[tmp_path])
    for error in (quota, of_git):
        message = watchdog.ending_for(error).message
        assert "quota is used up" in message and str(tmp_path.resolve()) in message
