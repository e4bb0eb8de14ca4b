"""`limits.file_size`: a larger file is never stored in git, and never lost."""

import shutil

import pytest
from harness import DONE, passed, proven, rejected

from ralph.project.workspace import attic
from ralph.system.git import Git

pytestmark = pytest.mark.slow
SIZE = 2_000_000
LIMITS = {"file_size": "1MB", "attempts": 2}


def large(name="data.bin"):
    return f"head -c {SIZE} /dev/zero > {name}\n"


def moved_aside(repo):
    folder = repo.root / ".git/ralph/moved-aside"
    return [path for path in folder.rglob("*") if path.is_file()]


def is_only_moved_aside(repo, result):
    sizes = repo.git("cat-file", "--batch-all-objects", "--batch-check=%(objectsize)").split()
    (place,) = moved_aside(repo)
    assert max(map(int, sizes)) < SIZE <= place.stat().st_size
    assert any(str(place) in notice["message"] for notice in result.events("notice"))
    return repo.is_clean()


@pytest.fixture(autouse=True)
def start(repo):
    repo.configure(checks={"test": "true"}, limits=LIMITS)
    repo.prd(proven())
    repo.commit({".gitignore": "*.dump\n", "small.txt": "small\n"})


@pytest.mark.parametrize("options", [[], ["--jobs", "2"], ["--worktree"]])
def test_a_large_file_fails_the_attempt_and_the_rest_of_the_work_stays(repo, options):
    repo.script(DONE + large(), "true")
    result = repo.ralph("run", "--json", *options, expect=0)
    assert "data.bin (2MB), over limits.file_size (1MB)" in repo.prompts()[1]
    assert is_only_moved_aside(repo, result)


def test_the_default_limit_keeps_a_2_gb_file_out(repo):
    repo.configure(checks={"test": "true"})
    grow = "mkdir tests; python -c \"open('tests/data.py', 'w').truncate(2 * 10**9)\""
    assert "tests/data.py (2GB), over limits.file_size (100MB)" in rejected(repo, DONE + grow)
    assert [path.stat().st_size for path in moved_aside(repo)] == [2 * 10**9]


def test_a_file_that_grows_too_large_gets_its_old_contents_back(repo):
    repo.script(DONE + large("small.txt"), "true")
    assert is_only_moved_aside(repo, repo.ralph("run", "--json", expect=0))
    assert repo.read("small.txt") == "small\n"


@pytest.mark.parametrize("name", ["data.txt", "small.txt", "db.dump"])
def test_a_large_file_that_the_agent_commits_does_not_land(repo, name):
    repo.commit({".gitattributes": "* text=auto\n"})
    assert "file_size" in rejected(repo, f"{DONE}{large(name)}git add -f {name}; git commit -qm Work")


def test_a_large_ignored_file_costs_no_attempt(repo):
    passed(repo, DONE + large("db.dump"))
    assert (repo.root / "db.dump").stat().st_size == SIZE


@pytest.mark.parametrize("options", [[], ["--jobs", "2"], ["--worktree"]])
def test_a_large_ignored_file_of_a_story_that_is_given_up_is_moved_aside(repo, options):
    repo.configure(checks={"test": "true"}, limits=LIMITS | {"attempts": 1})
    repo.commit()
    repo.script(large("db.dump"))
    assert is_only_moved_aside(repo, repo.ralph("run", "--json", *options, expect=3))


def test_large_output_of_the_checks_costs_no_attempt_and_is_kept_once(repo):
    repo.configure(checks={"test": large("program")}, limits=LIMITS)
    repo.script(DONE)
    assert is_only_moved_aside(repo, repo.ralph("run", "1", "--json", expect=0))


@pytest.mark.parametrize("options", [[], ["--jobs", "2"]])
def test_a_large_file_outlasts_a_signal(repo, options):
    repo.script(large() + repo.pause())
    run = repo.start("run", "--json", *options)
    repo.until_paused()
    run.terminate()
    assert is_only_moved_aside(repo, repo.finish(run))


@pytest.mark.parametrize("options", [[], ["--jobs", "2"]])
def test_a_large_file_outlasts_a_crash_even_if_the_agent_raised_the_limit(repo, options):
    repo.script(large() + "perl -pi -e 's/1MB/1GB/' ralph.toml\n" + repo.pause(), DONE)
    repo.crash(*options)
    assert is_only_moved_aside(repo, repo.ralph("run", "--json", expect=0))


def test_a_large_file_of_the_base_may_stay_and_be_renamed(repo):
    repo.commit({"a.bin": bytes(SIZE), "b.bin": b"b" * SIZE})
    passed(repo, f"{DONE}touch a.bin; mv b.bin c.bin")
    assert repo.git("ls-files", "*.bin").split() == ["a.bin", "c.bin"] and not moved_aside(repo)


def test_a_large_file_in_lfs_lands_as_a_pointer(repo, needs):
    needs(shutil.which("git-lfs"), "git-lfs")
    repo.git("lfs", "install")
    passed(repo, f"{DONE}git lfs track '*.bin'\n{large()}")
    assert f"size {SIZE}" in repo.git("show", "HEAD:data.bin")


def test_the_lfs_attribute_alone_does_not_let_a_large_file_in(repo):
    assert "file_size" in rejected(repo, f"{DONE}echo '*.bin filter=lfs' > .gitattributes\n{large()}")


def test_a_persons_large_file_is_not_moved(repo):
    repo.write({"data.bin": bytes(SIZE)})
    repo.script(DONE)
    assert "uncommitted changes: data.bin" in repo.ralph("run", expect=2).text
    repo.ralph("run", "--worktree", expect=0)
    assert (repo.root / "data.bin").exists()


@pytest.mark.parametrize("value", ["huge", "0MB", -1, True])
def test_a_limit_that_is_no_size_is_refused_by_name(repo, value):
    repo.configure(limits={"file_size": value})
    assert "limits.file_size" in repo.ralph("run", expect=2).text


def test_what_is_moved_aside_can_outlast_the_repository(repo):
    git = Git.find(repo.root)
    attic.keep_in(git, repo.outside / "kept")
    place = attic.move_in(git, repo.root / "small.txt", "small.txt")
    shutil.rmtree(repo.root)
    assert place.read_text() == "small\n"
