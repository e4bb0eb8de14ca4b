"""A person, or an agent, runs git in the middle of a run. Nothing is lost, and "verified" stays true."""

import shlex

import pytest
from harness import DONE, approves, proven, replies, story

pytestmark = pytest.mark.slow


def once(repo, condition):
    """A check that pauses the first time that the condition holds, and passes."""
    return f"if {condition} && test ! -e {repo.outside}/paused; then {repo.pause()}fi"


def paused_run(repo, *args):
    run = repo.start("run", *args)
    repo.until_paused()
    return run


def finished(repo, run, expect=0):
    repo.resume()
    return repo.finish(run, expect)


def commit_as_a_person(repo, name="mine.txt", text="mine"):
    repo.write({name: text})
    repo.git("add", name)
    repo.git("commit", "-qm", "By a person")
    return repo.git("rev-parse", "HEAD")


def assert_both_landed(repo):
    assert repo.git("branch", "--show-current") == "ralph/feature"
    assert {"US-001.txt", "US-002.txt"} <= set(repo.git("ls-files").split())
    assert repo.landed() == ["US-001", "US-002"]
    assert repo.is_clean()
    assert [story["attempts"] for story in repo.status()["stories"]] == [1, 1]
    assert repo.status()["verifiedCommit"] == repo.git("rev-parse", "HEAD")


@pytest.mark.parametrize(
    "commands",
    [
        ["switch -q main"],
        ["switch -q main", "switch -q ralph/feature"],
        ["switch -q --detach main"],
        ["switch -q main", "branch -D ralph/feature"],
        ["reset -q --hard HEAD~"],
        ["stash -u"],
        ["clean -fdq"],
    ],
    ids=str,
)
def test_a_git_command_during_a_check_costs_no_work_and_no_attempt(project, commands):
    project.configure(checks={"test": once(project, "test -f US-002.txt")})
    main = project.git("rev-parse", "main")
    run = paused_run(project)
    for command in commands:
        project.git(*command.split())
    finished(project, run)
    assert_both_landed(project)
    assert project.git("rev-parse", "main") == main


@pytest.mark.parametrize("when", ["agent", "reviewer", "base", "final"])
def test_switching_branches_at_any_other_time_costs_nothing_and_is_told(project, when):
    if when == "agent":
        project.script(DONE + project.pause(), story="US-002")
    elif when == "reviewer":
        project.configure(checks={"test": "true"}, review={"when": "always"})
        project.script(once(project, "test -f US-002.txt") + "\n" + approves(), role="review")
    elif when == "base":
        check = once(project, "test -f US-001.txt") + "; test -f US-002.txt"
        project.prd(proven("US-001"), story("US-002", checks=[check]))
    else:
        project.configure(checks={"test": once(project, "! grep -q false prd.json")})
    run = paused_run(project)
    project.git("switch", "-q", "main")
    assert "HEAD was moved to main" in finished(project, run).out.partition("\n\n")[2]
    assert_both_landed(project)
    assert "HEAD was moved to main" in project.ralph("status").text


def test_a_commit_during_the_final_checks_is_verified_too(project):
    project.configure(checks={"test": once(project, "! grep -q false prd.json") + "; test ! -f bad"})
    run = paused_run(project)
    project.git("rm", "-q", "app.py")
    mine = commit_as_a_person(project)
    assert f"verified: {mine[:7]}" in finished(project, run).text
    assert_both_landed(project)
    commit_as_a_person(project, "later.txt")
    assert "that is not verified" in project.ralph("status").text


def test_a_commit_that_breaks_the_code_during_the_final_checks_is_not_called_verified(project):
    project.configure(checks={"test": "test ! -f bad && " + once(project, "! grep -q false prd.json")})
    run = paused_run(project)
    mine = commit_as_a_person(project, "bad")
    assert "fails its checks" in finished(project, run, 3).text
    assert project.git("rev-parse", "HEAD") == mine
    assert project.status()["verifiedCommit"] is None


def test_a_commit_during_a_storys_check_joins_its_work_and_is_told(project):
    project.configure(checks={"test": once(project, "test -f US-002.txt")})
    run = paused_run(project)
    mine = commit_as_a_person(project)
    finished(project, run)
    assert_both_landed(project)
    assert project.read("mine.txt") == "mine"
    [notice] = project.status()["notices"]
    assert project.git("rev-parse", notice["ref"]) == mine


def test_a_signal_after_a_switch_parks_the_story_and_not_the_other_branch(project):
    project.configure(checks={"test": once(project, "test -f US-002.txt")})
    run = paused_run(project)
    project.git("switch", "-q", "main")
    run.terminate()
    project.finish(run, 143)
    assert project.git("show", "--format=", "--name-only", project.status("US-002")["parked"]) == "US-002.txt"
    project.script("true")
    project.ralph("run", expect=0)
    assert_both_landed(project)


def test_a_check_that_visits_another_branch_every_time_is_honest(project):
    project.configure(checks={"test": "git switch -q --detach && git switch -q -"})
    project.ralph("run", expect=0)
    assert_both_landed(project)


def test_a_check_that_commits_every_time_ends_the_run(project):
    project.configure(checks={"test": "git commit -q --allow-empty -m Again"})
    assert "If a check or a hook does that" in project.ralph("run", expect=2).text


def test_ralph_verify_does_not_vouch_for_a_commit_made_meanwhile(project):
    project.configure(checks={"test": once(project, "true")})
    project.commit()
    verify = project.start("verify")
    project.until_paused()
    commit_as_a_person(project)
    assert "moved HEAD" in finished(project, verify, 2).err
    assert project.read("mine.txt") == "mine"


class TestOtherBranches:
    @pytest.mark.parametrize("comes_back", [False, True])
    def test_a_persons_commit_on_main_stays_there_and_is_told(self, project, comes_back):
        project.commit()
        project.script(DONE + project.pause(), story="US-001")
        run = paused_run(project)
        project.git("switch", "-q", "main")
        mine = commit_as_a_person(project)
        if comes_back:
            project.git("switch", "-q", "ralph/feature")
        summary = finished(project, run).out.partition("\n\n")[2]
        assert "main moved during the run" in summary
        assert project.git("rev-parse", "main") == mine
        assert "mine.txt" not in project.git("ls-files")
        assert_both_landed(project)

    @pytest.mark.parametrize("args", [[], ["--jobs", "2"]])
    def test_failed_work_that_the_agent_merged_into_main_is_taken_off_it(self, project, args):
        main = project.git("rev-parse", "main")
        merge = "echo bad > bad; git add bad; git commit -qm Bad; work=$(git rev-parse HEAD)\n"
        merge += "git switch -q main; git merge -q $work; git checkout -q -\n"
        project.script(merge + replies(blocked="No key"))
        summary = project.ralph("run", *args, expect=3).out.partition("\n\n")[2]
        assert "An agent moved the branch main" in summary
        assert project.git("rev-parse", "main") == main
        project.script(DONE)
        project.ralph("run", expect=0)
        [notice] = [notice for notice in project.status()["notices"] if notice["branch"] == "main"]
        project.git(*notice["command"].split()[1:])
        assert project.git("show", "main:bad") == "bad"

    def test_only_the_agents_commit_is_taken_off_a_branch_that_a_person_moved_too(self, project):
        theirs = "git switch -q main; git commit -q --allow-empty -m Agent; git switch -q -\n"
        project.script(project.pause() + theirs + DONE, story="US-001")
        run = paused_run(project)
        mine = project.git("commit-tree", "-p", "main", "-m", "Mine", "main^{tree}")
        project.git("branch", "-f", "main", mine)
        finished(project, run)
        assert project.git("rev-parse", "main") == mine

    @pytest.mark.parametrize(
        ("step", "told"),
        [
            ("git branch -qD main", "main was deleted"),
            ("git switch -qc mine; git commit -q --allow-empty -m Mine; git switch -q -", "new branch mine"),
            ("git push -q origin HEAD:main", "pushed to origin/main"),
        ],
    )
    def test_what_an_agent_left_elsewhere_is_told(self, project, step, told):
        project.git("clone", "-q", "--bare", ".", str(project.outside / "origin"))
        project.git("remote", "add", "origin", str(project.outside / "origin"))
        project.script(f"{step}\n{DONE}", story="US-001")
        project.ralph("run", expect=0)
        assert told in project.ralph("status").text

    def test_with_worktree_a_persons_commits_are_no_news(self, project):
        project.script(project.pause() + DONE, story="US-001")
        run = paused_run(project, "--worktree")
        mine = commit_as_a_person(project)
        finished(project, run)
        assert project.git("rev-parse", "main") == mine
        assert project.status()["notices"] == []

    def test_an_agent_in_a_slot_cannot_move_the_runs_branch(self, project):
        push = "git add -A; git commit -qm Unverified; git update-ref refs/heads/ralph/feature HEAD\n"
        project.script(DONE + push, story="US-001")
        project.ralph("run", "--jobs", "2", expect=0)
        assert "Unverified" not in project.subjects()
        assert_both_landed(project)


def pause_at(project, when):
    """Between the two attempts, or in the final checks."""
    if when == "base":
        check = once(project, "test -f US-001.txt") + "; test -f US-002.txt"
        project.prd(proven("US-001"), story("US-002", checks=[check]))
    else:
        project.configure(checks={"test": once(project, "! grep -q false prd.json")})
    return paused_run(project)


@pytest.mark.parametrize("when", ["base", "final"])
def test_a_persons_commit_to_the_prd_stays_and_the_next_run_goes_by_it(project, when):
    run = pause_at(project, when)
    edited = project.read("prd.json").replace("test -f US-001.txt", "test -e US-001.txt")
    mine = commit_as_a_person(project, "prd.json", edited)
    result = finished(project, run, 1)
    assert "changes prd.json" in result.text
    assert "Put back" not in result.text
    assert project.git("rev-parse", "HEAD") == mine
    assert project.is_clean()
    assert project.status()["verifiedCommit"] is None
    project.ralph("run", expect=0)
    assert_both_landed(project)
    assert "test -e US-001.txt" in project.read("prd.json")


def test_a_persons_commit_to_the_progress_file_stays(project):
    run = pause_at(project, "base")
    commit_as_a_person(project, "progress.txt", project.read("progress.txt") + "\nA note of mine\n")
    assert "Put back" not in finished(project, run).text
    assert_both_landed(project)
    assert "A note of mine" in project.read("progress.txt")


@pytest.mark.parametrize("args", [[], ["--worktree"]], ids=str)
def test_a_stash_that_an_agent_drops_can_be_had_back(project, args):
    project.commit()
    project.write({"idea.txt": "mine"})
    project.git("stash", "-u", "-m", "an idea")
    project.script(f"git stash; git stash drop; {DONE}", story="US-001")
    summary = project.ralph("run", *args, expect=0).out.partition("\n\n")[2]
    [undo] = [line for line in summary.splitlines() if "git stash store" in line]
    project.git(*shlex.split(undo)[1:])
    assert "an idea" in project.git("stash", "list")
    project.git("stash", "pop")
    assert project.read("idea.txt") == "mine"


def test_a_persons_commit_to_another_branch_is_not_put_down_to_a_later_story(project):
    project.configure(checks={"test": once(project, "test -f US-001.txt")})
    run = paused_run(project)
    mine = project.git("commit-tree", "-p", "main", "-m", "By a person", "main^{tree}")
    project.git("branch", "-f", "main", mine)
    assert "! The branch main moved" in finished(project, run).out.partition("\n\n")[2]
