"""Repositories and worktrees inside the checkout: what is not the story's is not touched."""

from pathlib import Path

import pytest
from harness import DONE, passed, proven, rejected, story

pytestmark = pytest.mark.slow
MINE = ".claude/worktrees/mine"
APPEAR = {
    "worktree": f"git worktree add -q --detach {MINE}",
    "clone": f"git clone -q . {MINE}",
    "new repository": f"git init -q {MINE}",
    "bare repository": f"git init -q --bare {MINE}",
}


@pytest.fixture(autouse=True)
def start(repo):
    repo.configure(checks={"test": "true"}, limits={"attempts": 1})
    repo.prd(proven())
    repo.commit({".gitignore": ".claude/\n", "app.py": "x = 1\n"})


@pytest.mark.parametrize("kind", APPEAR)
def test_an_ignored_repository_outlasts_a_story_that_is_given_up(repo, kind):
    repo.script(f"{APPEAR[kind]}; echo draft > {MINE}/draft.py; echo hidden > .claude/note; touch half.py")
    repo.ralph("run", expect=3)
    assert repo.read(f"{MINE}/draft.py") == "draft\n"
    assert not (repo.root / ".claude/note").exists() and repo.is_clean()
    if kind == "worktree":
        assert repo.git("-C", MINE, "status", "--porcelain") == "?? draft.py"


def test_an_ignored_worktree_stays_in_place_while_the_checks_run(repo):
    repo.configure(checks={"test": f"! test -f US-001.txt || test -f {MINE}/draft.py"})
    passed(repo, f"{DONE}{APPEAR['worktree']}; echo draft > {MINE}/draft.py")


def test_a_worktree_that_only_the_story_ignored_outlasts_it(repo):
    repo.script("echo wt/ >> .gitignore; git worktree add -q wt/mine; echo draft > wt/mine/draft.py")
    repo.ralph("run", expect=3)
    assert repo.read("wt/mine/draft.py") == "draft\n" and repo.read(".gitignore") == ".claude/\n"


@pytest.mark.parametrize("command", ["git worktree add -q", "git clone -q ."])
def test_an_untouched_copy_neither_fails_the_attempt_nor_stops_the_next_run(repo, command):
    repo.prd(proven(), proven("US-002"))
    repo.script(f"{DONE}{command} scratch", DONE, story="US-001")
    repo.script(DONE, story="US-002")
    repo.ralph("run", "1", expect=1)
    repo.ralph("run", expect=0)
    assert repo.landed() == ["US-001", "US-002"] and repo.read("scratch/app.py") == "x = 1\n"
    assert not repo.git("ls-files", "scratch")


def test_a_worktree_with_other_work_is_named_and_left_alone(repo):
    repo.script(f"{DONE}git worktree add -q scratch; echo draft > scratch/draft.py")
    assert "The worktree scratch/ has work of its own" in repo.ralph("run", expect=0).text
    assert repo.read("scratch/draft.py") == "draft\n"


def test_work_that_is_only_in_a_worktree_fails_the_attempt_and_stays(repo):
    repo.prd(story(checks=["test -f */done.txt"]))
    repo.script("git worktree add -q scratch; touch scratch/done.txt")
    assert "nested repository scratch/" in repo.ralph("run", expect=3).text
    assert (repo.root / "scratch/done.txt").exists()


def test_a_clone_that_the_work_imports_does_not_pass_the_story(repo):
    repo.configure(checks={"test": "python app.py"})
    assert "nested repository" in rejected(repo, f"{DONE}git clone -q . lib; echo 'import lib.app' > app.py")
    assert list((repo.root / ".git/ralph/moved-aside").glob("*/lib/app.py"))


def test_source_in_a_newly_ignored_repository_does_not_pass_the_story(repo):
    repo.script(f"{DONE}git init -q lib; touch lib/impl.py; echo lib/ >> .gitignore")
    assert "nested repository lib/" in repo.ralph("run", expect=3).text
    assert (repo.root / "lib/impl.py").exists()


def test_a_repository_that_the_checks_make_is_not_blamed_on_the_agent(repo):
    repo.configure(checks={"test": "git init -q sample"})
    repo.script(DONE)
    repo.ralph("run", expect=0)
    assert not repo.git("ls-files", "sample")


def test_a_worktree_where_a_file_belongs_is_not_deleted(repo):
    repo.commit({"notes": "old\n"})
    repo.script("rm notes; mkdir notes; git worktree add -q notes/mine; echo draft > notes/mine/draft.py")
    assert "The folder notes stood where a file belongs" in repo.ralph("run", expect=3).text
    assert list((repo.root / ".git/ralph/moved-aside").glob("*/notes/mine/draft.py")) and repo.is_clean()


def test_an_agents_worktree_inside_one_of_ralphs_is_kept_only_if_it_holds_work(repo):
    repo.script(f"{DONE}git worktree add -q idle; git worktree add -q busy; echo draft > busy/draft.py")
    repo.ralph("run", "--jobs", "2", expect=0)
    _, kept = [line.split()[0] for line in repo.git("worktree", "list").splitlines()]
    assert Path(kept).name == "busy" and repo.git("-C", kept, "status", "--porcelain") == "?? draft.py"


def test_a_file_that_becomes_a_named_pipe_is_put_back(repo):
    repo.script("rm app.py; mkfifo app.py")
    repo.ralph("run", expect=3)
    assert (repo.root / "app.py").is_file() and repo.is_clean()


def test_ignored_files_of_a_story_that_is_given_up_outlast_its_worktree(repo):
    repo.script("mkdir .claude; echo hidden > .claude/note")
    repo.ralph("run", "--jobs", "2", expect=3)
    assert ".claude/note" in repo.git("log", "--glob=refs/ralph/saved", "--name-only")
