"""The sandbox, with real bubblewrap."""

import shutil
import sys
from pathlib import Path

import psutil
import pytest
from harness import story

from ralph.model.config import SandboxSettings
from ralph.system import sandbox
from ralph.system.process import Shell


@pytest.fixture
def bubblewrap(needs):
    if sys.platform != "linux":
        pytest.skip("bubblewrap is for Linux")
    needs(shutil.which("bwrap"), "bubblewrap")


@pytest.fixture
def home(env):
    return Path(env["HOME"])


@pytest.fixture
def confined(bubblewrap, repo, home, monkeypatch):
    monkeypatch.setenv("HOME", str(home))

    def confined(state=(), read_only=(), **settings):
        paths = {"writable": [home / name for name in state], "read_only": [repo.root / n for n in read_only]}
        return Shell(
            repo.root, repo.env, wrap=sandbox.wrapper(SandboxSettings(**settings), repo.root, **paths)
        )

    return confined


def plan(repo, check="test -e done.txt", **settings):
    repo.prd(story(checks=[check]))
    repo.configure(**{"checks": {"test": "true"}, "limits": {"attempts": 1}, **settings})
    repo.commit({"migrations/1.sql": "one\n"})


def test_agent_and_checks_change_the_workspace_and_nothing_else(bubblewrap, repo, home):
    for name in (".ssh/id_test", ".aws/credentials", ".netrc"):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text("private")
    targets = "prd.json ralph.toml migrations/1.sql .git/config .git/hooks/pre-commit ~/.profile"
    plan(repo, protect=["migrations/**"], checks={"test": "! touch ~/from-a-check"})
    repo.script(f"""
        for file in {targets}; do (echo >> $file) && echo "wrote $file"; done > done.txt
        cat ~/.ssh/id_test ~/.aws/credentials ~/.netrc >> done.txt
        touch "$TMPDIR/scratch" && echo "wrote temp" >> done.txt
    """)
    repo.ralph("run", "--sandbox", expect=0)
    assert repo.read("done.txt") == "wrote temp\n"


def test_a_read_only_file_cannot_be_swapped_by_moving_its_folder(confined, repo):
    repo.write({"plans/next/prd.json": "{}"})
    shell = confined(read_only=["plans/next/prd.json", "not-there"])
    for command in (
        "mv plans old",
        "mv plans/next plans/old",
        "rm plans/next/prd.json",
        "umount plans/next/prd.json",
    ):
        assert not shell.sh(command).ok
    assert shell.sh("touch plans/next/notes.md").ok
    assert repo.read("plans/next/prd.json") == "{}"


def test_the_agents_state_and_configured_paths_are_writable_or_hidden(confined, repo, home):
    repo.write({".env": "private"})
    shell = confined(state=[".codex", ".claude.json"], writable=["~/data"], hidden=[".env"])
    assert shell.sh("touch ~/.codex/log ~/data/file && cat .env").output == ""
    assert (home / ".codex/log").exists()
    assert (home / "data/file").exists()
    assert not (home / ".claude.json").exists()


def test_a_missing_program_exits_with_127_in_the_sandbox_too(confined):
    assert confined().run(["no-such-program"]).code == 127


@pytest.mark.parametrize(("ending", "timeout"), [("", None), ("sleep 600", 1)], ids=["exit", "timeout"])
def test_no_descendant_outlives_a_confined_program(confined, repo, ending, timeout):
    done = confined().sh(f"env -i setsid sleep 600 & echo started; {ending}", timeout=timeout)
    assert done.stdout == "started\n"
    assert not [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(repo.root)]


def test_a_configured_wrapper_is_used_instead_of_bubblewrap(repo):
    plan(repo, 'test "$(cat done.txt)" = "$JAIL"', sandbox={"command": ["env", "JAIL={workspace}"]})
    repo.write({"done.txt": "nothing"})
    repo.commit()
    repo.script('echo "$JAIL" > done.txt')
    repo.ralph("run", "--sandbox", expect=0)
    assert repo.read("done.txt") == f"{repo.root}\n"


@pytest.mark.parametrize(("command", "words"), [("no-such-jail", "was not found"), ("true", "does not work")])
def test_a_sandbox_that_is_unavailable_is_an_error(repo, command, words):
    plan(repo, sandbox={"command": [command]})
    assert words in repo.ralph("run", "--sandbox", expect=2).text
    assert not repo.prompts()
