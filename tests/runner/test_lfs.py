"""A story puts files into Git LFS, and a push then sends them. All with the real git-lfs."""

import shutil

import pytest
from harness import DONE, proven

pytestmark = pytest.mark.slow

FILE = f"echo weights > model.bin\n{DONE}"
TRACK = "git lfs track '*.bin'\n"
BY_HAND = "echo '*.bin filter=lfs diff=lfs merge=lfs -text' > .gitattributes\n"


@pytest.fixture(autouse=True)
def project(repo, needs):
    needs(shutil.which("git-lfs"), "git-lfs")
    repo.git("init", "-q", "--bare", str(repo.outside / "remote.git"))
    repo.git("remote", "add", "origin", (repo.outside / "remote.git").as_uri())
    repo.configure()
    repo.prd(proven())
    repo.commit()


def pushed_files(repo):
    assert repo.git("show", "ralph/feature:model.bin").startswith("version https://git-lfs")
    repo.git("push", "-q", "origin", "ralph/feature")
    return [path.read_text() for path in repo.outside.glob("remote.git/lfs/objects/*/*/*")]


@pytest.mark.parametrize("step", [TRACK, BY_HAND], ids=["tracked", "by hand"])
@pytest.mark.parametrize("flags", [[], ["--worktree"], ["--jobs", "2"]], ids=" ".join)
def test_a_push_sends_the_file_that_a_story_put_into_lfs(repo, step, flags):
    repo.git("lfs", "install", "--skip-repo")
    repo.script(step + FILE)
    said = repo.ralph("run", *flags, expect=0).text
    assert "Put back" not in said and "does not upload" not in said
    assert pushed_files(repo) == ["weights\n"]
    assert repo.is_clean()


def test_a_story_may_install_lfs_for_the_repository(repo):
    repo.script("git lfs install --local\n" + TRACK + FILE)
    assert "Put back" not in repo.ralph("run", expect=0).text
    assert pushed_files(repo) == ["weights\n"]


def test_what_an_agent_plants_beside_lfs_is_put_back(repo):
    ran = repo.outside / "ran"
    plant = f"""
        echo 'touch {ran}' >> .git/hooks/pre-push
        cp .git/hooks/pre-push .git/hooks/pre-commit
        git config filter.lfs.smudge 'touch {ran}'
        git config lfs.extension.mine.clean 'touch {ran}'
    """
    repo.script("git lfs install --local\n" + TRACK + FILE + plant)
    assert "Put back" in repo.ralph("run", expect=0).text
    assert pushed_files(repo) == ["weights\n"]
    assert str(ran) not in repo.read(".git/config")
    assert not ran.exists() and not (repo.root / ".git/hooks/pre-commit").exists()


def test_a_later_story_cannot_take_the_hook_away(repo):
    repo.prd(proven(), proven("US-002"))
    repo.script("git lfs install --local\n" + TRACK + FILE, story="US-001")
    repo.script("git lfs uninstall --local\n" + DONE, story="US-002")
    repo.ralph("run", expect=0)
    assert pushed_files(repo) == ["weights\n"]


def test_the_users_own_pre_push_hook_stays_and_they_hear_that_it_uploads_nothing(repo):
    hook = "#!/bin/sh\necho mine\n"
    repo.write({".git/hooks/pre-push": hook})
    repo.script("git lfs install --local --force\n" + TRACK + FILE)
    assert "your pre-push hook does not upload them" in repo.ralph("run", expect=0).text
    assert repo.read(".git/hooks/pre-push") == hook


def test_the_hook_outlives_a_crash(repo):
    repo.script("git lfs install --local\n" + TRACK + FILE + repo.pause(), FILE + BY_HAND)
    repo.crash()
    assert "Put back git's own files" not in repo.ralph("run", expect=0).text
    assert pushed_files(repo) == ["weights\n"]
