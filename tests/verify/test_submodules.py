"""A story may move a submodule to what its upstream has. Nothing else in one is the story's."""

import shutil

import pytest
from harness import DONE, passed, proven, rejected, story

pytestmark = pytest.mark.slow
TO_V2 = "git -C lib fetch -q --tags; git -C lib checkout -q v2\n"
LOCAL = "echo 'V = 2' > lib/lib.py; git -C lib commit -qam Local\n"
PLACES = [[], ["--jobs", "2"], ["--worktree"]]


@pytest.fixture(autouse=True)
def upstream(repo):
    """The submodule is at v1. The tag v2 came later, and is on no branch."""
    folder = repo.outside / "lib"
    repo.git("config", "--global", "protocol.file.allow", "always")
    repo.git("init", "-q", "-b", "main", str(folder))

    def release(number):
        (folder / "lib.py").write_text(f"V = {number}\n")
        (folder / "notes.txt").write_text("notes\n")
        for command in (["add", "."], ["commit", "-qm", "Release"], ["tag", f"v{number}"]):
            repo.git("-C", str(folder), *command)

    release(1)
    repo.git("submodule", "add", "-q", str(folder), "lib")
    repo.git("-C", str(folder), "checkout", "-q", "--detach")
    release(2)
    repo.git("-C", str(folder), "checkout", "-q", "main")
    repo.configure(checks={"test": "true"}, limits={"attempts": 2})
    repo.prd(proven())
    repo.commit()
    return folder


def ignore(repo, what):
    repo.git("config", "--file", ".gitmodules", "submodule.lib.ignore", what)
    repo.commit()


def wants_v2(repo, *others):
    repo.prd(story(checks=["grep -q 2 lib/lib.py"]), *others)
    repo.commit()


def tag_in(repo, upstream, revision="ralph/feature"):
    return repo.git("-C", str(upstream), "tag", "--points-at", repo.git("rev-parse", f"{revision}:lib"))


@pytest.mark.parametrize("output", ["__pycache__/lib.pyc", "lib.o"])
def test_what_the_checks_build_in_a_submodule_is_neither_blamed_nor_refused(repo, output):
    build = f"mkdir -p lib/__pycache__; echo $$ > lib/{output}"
    repo.configure(checks={"test": build})
    repo.prd(proven(), proven("US-002"))
    repo.script(DONE + build)
    repo.ralph("run", "1", expect=1)
    repo.ralph("run", "1", expect=0)


@pytest.mark.parametrize("setting", ["dirty", "all"])
def test_a_persons_ignored_changes_are_neither_refused_nor_blamed_nor_touched(repo, setting):
    ignore(repo, setting)
    repo.write({"lib/lib.py": "mine\n", "lib/new.py": "mine\n"})
    repo.git("-C", "lib", "add", "new.py")
    passed(repo, DONE)
    assert repo.git("-C", "lib", "status", "--porcelain") == "M lib.py\nA  new.py"
    assert not repo.git("-C", "lib", "stash", "list")


def test_a_persons_ignored_move_gets_into_no_commit(repo, upstream):
    ignore(repo, "all")
    repo.git("-C", "lib", "commit", "-qm", "Mine", "--allow-empty")
    passed(repo, DONE)
    assert tag_in(repo, upstream) == "v1" and repo.git("-C", "lib", "log", "-1", "--format=%s") == "Mine"


def test_changes_that_git_status_shows_are_refused(repo):
    repo.write({"lib/lib.py": "mine\n"})
    text = repo.ralph("run", expect=2).text
    assert "uncommitted changes: lib" in text and "git submodule update" in text


@pytest.mark.parametrize(
    "step", ["echo agent | tee lib/lib.py lib/notes.txt lib/new.py", "git -C lib checkout ."]
)
def test_only_the_agents_changes_are_put_back(repo, step):
    ignore(repo, "dirty")
    repo.write({"lib/lib.py": "mine\n"})
    assert "changed the submodule lib" in rejected(repo, DONE + step)
    assert (
        repo.read("lib/lib.py") == "mine\n" and repo.git("-C", "lib", "status", "--porcelain") == "M lib.py"
    )


def test_an_agents_changes_can_be_had_from_the_stash(repo):
    rejected(repo, f"{DONE}echo agent | tee lib/lib.py lib/new.py")
    repo.git("-C", "lib", "stash", "pop")
    assert repo.read("lib/lib.py") == repo.read("lib/new.py") == "agent\n"


def test_an_agents_changes_outlast_its_worktree(repo):
    repo.script(DONE + LOCAL)
    result = repo.ralph("run", "1", "--jobs", "2", "--json", expect=1)
    (message,) = [notice["message"] for notice in result.events("notice") if "bundle" in notice["message"]]
    repo.git(*message.partition(": git ")[2].split())
    assert repo.git("-C", "lib", "show", "FETCH_HEAD:lib.py") == "V = 2"


def test_an_agents_changes_do_not_become_the_persons_through_a_crash(repo):
    ignore(repo, "dirty")
    repo.write({"lib/notes.txt": "mine\n"})
    repo.script("echo agent > lib/lib.py\n" + repo.pause(), DONE)
    repo.crash()
    repo.ralph("run", expect=0)
    assert (repo.read("lib/lib.py"), repo.read("lib/notes.txt")) == ("V = 1\n", "mine\n")
    assert repo.git("-C", "lib", "show", "stash:lib.py") == "agent"


@pytest.mark.parametrize("options", PLACES)
def test_a_move_to_an_upstream_tag_lands(repo, upstream, options):
    wants_v2(
        repo, story("US-002", checks=["grep -q 2 lib/lib.py && test -f US-002.txt"], dependsOn=["US-001"])
    )
    repo.script(TO_V2, story="US-001")
    repo.script(DONE, story="US-002")
    repo.ralph("run", "2", *options, expect=0)
    assert tag_in(repo, upstream) == "v2" and repo.is_clean()


def test_a_move_lands_though_git_ignores_it_and_the_persons_changes_come_along(repo, upstream):
    ignore(repo, "all")
    wants_v2(repo)
    repo.write({"lib/notes.txt": "mine\n"})
    passed(repo, TO_V2, "--jobs", "2")
    assert tag_in(repo, upstream) == "v2" and repo.read("lib/notes.txt") == "mine\n"


@pytest.mark.parametrize("more", ["", "git -C lib tag v3; git commit -qam Move"])
def test_a_move_to_a_commit_that_exists_only_here_does_not_land(repo, more):
    wants_v2(repo)
    assert "exists only here" in rejected(repo, LOCAL + more)
    assert repo.git("-C", "lib", "log", "-1", "--format=%s", "stash^") == "Local"


def test_a_move_that_is_given_up_is_put_back_and_taken_up_again(repo, upstream):
    repo.script(TO_V2, "true", DONE)
    repo.ralph("run", expect=3)
    assert repo.read("lib/lib.py") == "V = 1\n" and repo.is_clean()
    repo.ralph("run", expect=0)
    assert tag_in(repo, upstream) == "v2" and repo.read("lib/lib.py") == "V = 2\n"


def test_submodules_follow_the_switch_to_the_features_branch(repo):
    wants_v2(repo, proven("US-002"))
    repo.script(TO_V2, story="US-001")
    repo.script(DONE, story="US-002")
    repo.ralph("run", "1", expect=1)
    repo.git("switch", "-q", "--recurse-submodules", "main")
    repo.ralph("run", expect=0)
    assert repo.read("lib/lib.py") == "V = 2\n" and repo.is_clean()


@pytest.mark.parametrize("options", PLACES[:2])
def test_a_new_submodule_can_be_given_up_and_then_land(repo, upstream, options):
    repo.configure(
        checks={"test": "! test -f US-001.txt || test -f vendor/second/lib.py"}, limits={"attempts": 1}
    )
    repo.script(f"git submodule add -q {upstream} vendor/second", DONE)
    repo.ralph("run", *options, expect=3)
    assert repo.is_clean() and not (repo.root / "vendor").exists()
    repo.ralph("run", *options, expect=0)
    assert repo.git("ls-tree", "HEAD", "vendor/second").startswith("160000") and repo.is_clean()


def test_a_removal_that_is_given_up_brings_the_submodule_back(repo):
    repo.script("git rm -q lib", "true")
    repo.ralph("run", expect=3)
    assert repo.read("lib/lib.py") == "V = 1\n" and repo.is_clean()


def test_a_large_file_in_a_submodule_is_moved_aside(repo):
    repo.configure(checks={"test": "true"}, limits={"file_size": "1KB"})
    assert "lib/data.bin (2KB)" in rejected(repo, f"{DONE}head -c 2000 /dev/zero > lib/data.bin")
    assert list((repo.root / ".git/ralph/moved-aside").glob("*/lib/data.bin"))


@pytest.mark.parametrize("options", PLACES[1:])
def test_a_submodule_that_cannot_be_fetched_stops_the_run_before_any_agent(repo, upstream, options):
    shutil.rmtree(upstream)
    assert "The submodule lib cannot be fetched" in repo.ralph("run", *options, expect=2).text
    assert not repo.prompts() and len(repo.git("worktree", "list").splitlines()) == 1


def test_a_submodule_that_the_checkout_does_without_need_not_be_fetched(repo, upstream):
    repo.git("submodule", "deinit", "-q", "lib")
    shutil.rmtree(upstream)
    repo.script(DONE)
    assert "lib cannot be fetched, so it stays empty" in repo.ralph("run", "--jobs", "2", expect=0).text


def test_a_submodule_that_becomes_plain_files_can_be_given_up_and_then_land(repo):
    repo.script("git rm -q --cached lib; rm lib/.git .gitmodules", "true", DONE)
    repo.ralph("run", expect=3)
    assert repo.git("-C", "lib", "describe", "--tags") == "v1" and repo.is_clean()
    repo.ralph("run", expect=0)
    assert repo.git("ls-files", "lib").split() == ["lib/lib.py", "lib/notes.txt"]


def test_files_in_a_submodule_that_is_not_checked_out_do_not_pass_the_story(repo):
    repo.git("submodule", "deinit", "-q", "lib")
    wants_v2(repo)
    assert "changed the submodule lib" in rejected(repo, "echo 'V = 2' > lib/lib.py")
    assert not any((repo.root / "lib").iterdir())


def test_a_submodules_own_submodule_follows_a_move_and_is_guarded_too(repo, upstream):
    repo.git("clone", "-q", str(upstream), str(repo.outside / "inner"))
    repo.git("-C", str(upstream), "submodule", "add", "-q", str(repo.outside / "inner"))
    repo.git("-C", str(upstream), "commit", "-qm", "Add one")
    repo.prd(proven(), proven("US-002"))
    repo.script(f"{DONE}git -C lib pull -q origin main", story="US-001")
    repo.script(f"{DONE}echo agent > lib/inner/lib.py", "true", story="US-002")
    assert "changed the submodule lib/inner" in repo.ralph("run", expect=0).text
    assert repo.read("lib/inner/lib.py") == "V = 1\n"


def test_a_move_outlasts_a_crash(repo, upstream):
    repo.script(TO_V2 + repo.pause(), DONE)
    repo.crash()
    repo.ralph("run", expect=0)
    assert tag_in(repo, upstream) == "v2"
