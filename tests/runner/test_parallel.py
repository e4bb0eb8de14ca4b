"""--jobs and --worktree: the same loop with more slots."""

import json
import signal

import pytest
from harness import DONE, proven, replies, story, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def project(repo):
    repo.commit({"app.py": "value = 1\n", ".gitignore": ".env\ninstalled\n"})
    repo.configure(checks={"test": "true"})
    repo.prd(*(proven(f"US-00{n}", dependsOn=[]) for n in (1, 2)))
    repo.script(DONE)
    return repo


def after_landing(repo, id):
    """A step that waits until that story is on the branch."""
    return f"until git log --format=%s ralph/feature | grep -q {id}; do sleep 0.02; done\n"


def has_no_worktrees(repo):
    return len(repo.git("worktree", "list").splitlines()) == 1


def test_ready_stories_run_at_once_in_reused_worktrees_and_land_in_a_line(project):
    seen = project.outside / "seen"
    project.write({".env": "KEY=1"})
    project.configure(
        checks={"test": "true"},
        workspace={"setup": f"touch installed; pwd >> {seen}.setup", "copy": [".env"]},
    )
    project.prd(
        *(proven(f"US-00{n}", dependsOn=[]) for n in (1, 2, 3)),
        proven("US-004", dependsOn=["US-001", "US-003"]),
    )
    together = f'echo "$PWD $PORT" >> {seen}; until [ $(wc -l < {seen}) -ge 2 ]; do sleep 0.02; done\n'
    project.script(together + "test -f .env && test -f installed && " + DONE)
    project.script("test -f US-001.txt && test -f US-003.txt && " + DONE, story="US-004")

    project.ralph("run", "4", "--jobs", "2", expect=0)

    places = {tuple(line.split()) for line in seen.read_text().splitlines()}
    assert len(places) == len({port for _, port in places}) == 2
    assert not any(path.startswith(str(project.root)) for path, _ in places)
    assert len((project.outside / "seen.setup").read_text().split()) == 2
    assert sorted(project.landed()) == [f"US-00{n}" for n in (1, 2, 3, 4)]
    assert not project.git("log", "--merges")
    assert project.is_clean()
    assert has_no_worktrees(project)


def test_a_conflict_starts_clean_with_the_old_diff_and_spends_no_attempt(project):
    project.script(DONE + "echo 'value = 2' > app.py", story="US-001")
    clean = "test ! -f US-002.txt && grep -q 2 app.py && "
    project.script(
        after_landing(project, "US-001") + DONE + "echo 'value = 3' > app.py", clean + DONE, story="US-002"
    )
    project.ralph("run", "2", "--jobs", "2", expect=0)
    assert "+value = 3" in project.prompts("US-002")[1]
    assert "app.py" in project.prompts("US-002")[1]
    assert project.status("US-002")["attempts"] == 1
    assert project.landed() == ["US-001", "US-002"]


@pytest.mark.parametrize("whose", ["project", "story"])
def test_two_stories_that_fail_together_send_the_later_one_back(project, whose):
    clash = "if test -f a && test -f b; then echo 'error: a clashes with b'; false; fi"
    project.configure(checks={"test": clash if whose == "project" else "true"})
    project.prd(story("US-001", checks=["test -f a", clash], dependsOn=[]), proven("US-002"))
    project.script("touch a", story="US-001")
    project.script(after_landing(project, "US-001") + DONE + "touch b", "test -f a && rm b", story="US-002")
    project.ralph("run", "--jobs", "2", expect=0)
    assert "together with US-001" in project.prompts("US-002")[1]
    assert "\nerror: a clashes with b" in project.prompts("US-002")[1]
    assert project.landed() == [
        "US-001",
        "US-002",
    ]


def test_work_that_passes_only_in_its_worktree_does_not_land(project):
    project.prd(story(checks=[f'test -f US-001.txt && test "$PWD" != {project.root}'], dependsOn=[]))
    project.ralph("run", "--jobs", "2", expect=3)
    assert project.landed() == []
    assert project.is_clean()


def test_guards_hold_in_worktrees(project):
    project.script(DONE + "echo '# mine' >> ralph.toml; git commit -qam mine", story="US-001")
    project.ralph("run", "--jobs", "2", expect=3)
    assert project.passes() == [False, True]


def test_a_prd_without_dependencies_runs_in_order_and_says_why(project):
    project.prd(proven("US-001"), proven("US-002"))
    project.script("test -f US-001.txt && " + DONE, story="US-002")
    assert "dependsOn" in project.ralph("run", "2", "--jobs", "4", expect=0).text


def test_the_cost_limit_holds_across_slots(project):
    project.prd(*(proven(f"US-00{n}", dependsOn=[]) for n in range(1, 8)))
    project.script(DONE + replies(usage={"costUsd": 1.0}))
    project.ralph("run", "--jobs", "2", "--max-cost", "2", expect=1)
    assert project.status()["usage"]["costUsd"] <= 3
    assert project.status()["stop"]["reason"] == "cost"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_or_killed_run_keeps_the_work_of_every_slot(project, number):
    for id in ("US-001", "US-002"):
        project.script(DONE + project.pause(id), "true", story=id)
    run = project.start("run", "--jobs", "2")
    project.until_paused("US-001")
    project.until_paused("US-002")
    run.send_signal(number)
    project.finish(run)
    wait_for(lambda: not project.processes())
    project.ralph("run", "--jobs", "2", expect=0)
    assert sorted(project.landed()) == ["US-001", "US-002"]
    assert has_no_worktrees(project)


def test_a_kill_during_landing_lands_each_story_once(project):
    at_home = f'if test "$PWD" = {project.root} && test -f US-002.txt; then {project.pause()}fi'
    project.configure(checks={"test": at_home})
    project.script(after_landing(project, "US-001") + DONE, "true", story="US-002")
    run = project.start("run", "--jobs", "2")
    project.until_paused()
    run.kill()
    project.resume()
    project.ralph("run", "--jobs", "2", expect=0)
    assert project.landed() == ["US-001", "US-002"]
    assert project.is_clean()


@pytest.mark.parametrize("args", [[], ["--jobs", "2"]])
def test_worktree_leaves_a_dirty_checkout_alone_and_resumes(project, args):
    project.write({"app.py": "value = 'mine'\n", "draft.txt": "mine"})
    before = project.git("status", "--porcelain")
    project.ralph("run", "1", "--worktree", *args, expect=1)
    project.ralph("run", "--worktree", *args, expect=0)
    assert project.git("status", "--porcelain") == before
    assert project.git("branch", "--show-current") == "main"
    assert project.landed("ralph/feature") == ["US-001", "US-002"]
    assert has_no_worktrees(project)
    assert all(
        story["passes"] for story in json.loads(project.git("show", "ralph/feature:prd.json"))["userStories"]
    )
    assert all(story["passes"] for story in project.status()["stories"])
    assert project.passes() == [
        False,
        False,
    ]


def test_worktree_leaves_the_users_own_git_settings_alone(project):
    project.script(DONE + "git config core.editor evil\n" + project.pause())
    run = project.start("run", "--worktree")
    project.until_paused()
    project.git("remote", "add", "upstream", "../upstream.git")
    project.resume()
    project.finish(run, 0)
    assert project.git("remote") == "upstream"
    assert "evil" not in project.read(".git/config")


def test_worktree_keeps_an_ignored_prd_in_the_checkout(project):
    project.commit({".gitignore": "prd.json\nprogress.txt\n"})
    project.ralph("run", "--worktree", expect=0)
    assert project.passes() == [True, True]
    assert "US-002" in project.read("progress.txt")


def test_worktree_refuses_to_move_the_branch_that_is_checked_out(project):
    project.git("switch", "-qc", "ralph/feature")
    assert "another branch" in project.ralph("run", "--worktree", expect=2).err
