"""In a clone, the feature's branch may exist only on a remote. What passed there is not done again."""

import json
import shutil

import pytest
from harness import DONE, proven

pytestmark = pytest.mark.slow


def clone_after_one_story(repo, remote="origin", branch="ralph/feature", **fields):
    """Run the first story, and put a clone with main checked out in the repository's place."""
    repo.configure()
    repo.prd(proven(), proven("US-002"), **fields)
    repo.commit()
    repo.script(DONE)
    repo.ralph("run", "1", expect=1)
    repo.git("switch", "-q", "main")
    bare, clone = repo.outside / "remote.git", repo.outside / "clone"
    repo.git("clone", "-q", "--bare", ".", str(bare))
    repo.git("clone", "-q", "--origin", remote, str(bare), str(clone))
    shutil.rmtree(repo.root)
    clone.rename(repo.root)
    return repo.git("rev-parse", f"{remote}/{branch}")


@pytest.mark.parametrize(("remote", "flags"), [("origin", []), ("origin", ["--worktree"]), ("hub", [])])
def test_a_run_goes_on_from_the_remotes_branch(repo, remote, flags):
    theirs = clone_after_one_story(repo, remote)
    assert f"Going on from {remote}/ralph/feature" in repo.ralph("run", *flags, expect=0).text
    assert len(repo.prompts("US-001")) == 1
    assert repo.git("rev-parse", "ralph/feature~") == theirs


def test_a_prd_without_a_branch_name_finds_its_branch_on_the_remote(repo):
    theirs = clone_after_one_story(repo, branch="ralph/app", branchName=None)
    assert repo.status()["next"] == "US-002"
    repo.ralph("run", expect=0)
    assert repo.git("rev-parse", "ralph/app~") == theirs


def test_status_and_the_dry_run_show_the_remotes_work_and_change_nothing(repo):
    theirs = clone_after_one_story(repo)
    refs = repo.git("for-each-ref")
    first = repo.status("US-001")
    assert (first["passes"], first["commit"], first["evidence"]) == (True, theirs, ["proven"])
    plan = json.loads(repo.ralph("run", "--dry-run", "--json", expect=0).out)
    assert [story["id"] for story in plan["stories"]] == ["US-002"]
    assert repo.git("for-each-ref") == refs and repo.is_clean()


def test_a_story_added_in_the_clone_joins_what_passed_on_the_remote(repo):
    clone_after_one_story(repo)
    repo.prd(proven(), proven("US-002"), proven("US-003"))
    repo.ralph("run", expect=0)
    assert repo.landed() == ["US-001", "US-002", "US-003"] and len(repo.prompts("US-001")) == 1


def test_of_two_remotes_the_one_that_is_further_on_counts(repo):
    theirs = clone_after_one_story(repo, "fork")
    repo.git("remote", "add", "origin", str(repo.outside / "remote.git"))
    repo.git("update-ref", "refs/remotes/origin/ralph/feature", "main")
    repo.ralph("run", expect=0)
    assert repo.git("rev-parse", "HEAD~") == theirs


@pytest.mark.parametrize("how", ["--squash", "--no-ff"])
def test_a_remotes_branch_that_is_in_main_already_is_left_behind(repo, how):
    clone_after_one_story(repo)
    repo.git("merge", "-q", "--no-commit", how, "origin/ralph/feature")
    repo.commit({"later.txt": ""})
    repo.ralph("run", expect=0)
    assert repo.git("rev-parse", "HEAD~") == repo.git("rev-parse", "main")
    assert len(repo.prompts("US-001")) == 1


def test_a_local_branch_that_lacks_the_remotes_stories_is_pointed_out(repo):
    clone_after_one_story(repo)
    repo.git("branch", "ralph/feature")
    warning = "origin/ralph/feature has stories that your ralph/feature lacks: US-001"
    assert warning in repo.ralph("run", "--dry-run", expect=0).text
    assert warning in repo.ralph("run", "1", expect=1).text


def test_the_summary_gives_the_evidence_of_what_passed_on_the_remote(repo):
    clone_after_one_story(repo)
    assert "not verified by ralph" not in repo.ralph("run", expect=0).text
