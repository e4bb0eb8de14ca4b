"""`ralph run --pr` with files in Git LFS."""

import shutil

import pytest
from harness import DONE, proven

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def story_with_a_large_file(repo, hub, needs):
    needs(shutil.which("git-lfs"), "git-lfs")
    repo.git("config", "lfs.url", hub.bare.as_uri())
    repo.configure()
    repo.prd(proven())
    repo.commit()
    repo.script(f"git lfs install --local; git lfs track '*.bin'; echo weights > model.bin\n{DONE}")


def uploaded(hub):
    return [path.read_text() for path in hub.bare.glob("lfs/objects/*/*/*")]


def test_the_push_uploads_the_files(repo, hub):
    repo.ralph("run", "--pr", expect=0)
    assert uploaded(hub) == ["weights\n"]


def test_the_push_uploads_the_files_once_a_hook_that_knows_no_lfs_has_agreed(repo, hub):
    calls = repo.outside / "calls"
    repo.git("lfs", "install", "--skip-repo")
    repo.write({".git/hooks/pre-push": f"#!/bin/sh\necho >> {calls}; test -e {repo.outside}/agreed\n"})
    (repo.root / ".git/hooks/pre-push").chmod(0o755)
    repo.ralph("run", "--pr", expect=3)
    assert (uploaded(hub), hub.branches()) == ([], [])
    (repo.outside / "agreed").touch()
    repo.ralph("run", "--pr", expect=0)
    assert (uploaded(hub), hub.branches()) == (["weights\n"], ["ralph/feature"])
    assert calls.read_text() == "\n\n"
