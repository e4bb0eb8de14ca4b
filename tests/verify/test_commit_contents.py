"""What is committed is exactly what was verified: no work is hidden from it, and nothing is added."""

import pytest
from harness import passed, rejected, story, writes
from python_project import FIXED, WORK


@pytest.fixture(autouse=True)
def quick_checks(project):
    project.configure(checks={"test": "true"})


def test_source_behind_a_new_ignore_rule_does_not_pass_the_story(project):
    hide = writes({"impl.py": FIXED, "app.py": "from impl import *\n"}) + "echo impl.py >> .gitignore"
    assert "without impl.py" in rejected(project, hide)
    project.prd(story())
    assert "hid impl.py" in rejected(project, hide)
    assert not (project.root / "impl.py").exists()


def test_a_file_under_an_old_rule_is_kept_from_the_checks_on_every_attempt(project):
    project.prd(story(checks=["test -f answer.log"]))
    project.script("touch answer.log; echo $RALPH_ATTEMPT > other")
    project.ralph("run", "2", expect=1)
    assert "without answer.log" in project.prompts()[1]
    project.script("true")
    project.ralph("run", "1", expect=1)


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_work_that_git_is_told_to_overlook_does_not_pass_the_story(project, flag):
    assert "overlook" in rejected(project, f"git update-index {flag} app.py\n{WORK}")
    assert project.git("ls-files", "-v", "app.py") == "H app.py"


def test_the_users_own_overlooked_edits_stay_theirs(project):
    project.git("update-index", "--assume-unchanged", "pyproject.toml")
    project.write({"pyproject.toml": "# local\n"})
    passed(project, WORK)
    assert project.read("pyproject.toml") == "# local\n"
    assert "[project]" in project.git("show", "HEAD:pyproject.toml")


def test_work_in_a_nested_repository_does_not_pass_the_story(project):
    nested = writes({"lib/impl.py": FIXED, "app.py": "from lib.impl import *\n"}) + "git init -q lib"
    assert "nested repository" in rejected(project, nested)


def test_a_link_out_of_the_repository_does_not_pass_the_story(project):
    (project.outside / "app.py").write_text(FIXED)
    assert "outside" in rejected(project, f"ln -sf {project.outside}/app.py app.py")


def test_a_background_process_cannot_change_the_code_after_the_checks(project):
    go = project.outside / "go"
    project.configure(checks={"test": f"if grep -q '2 . x' app.py; then touch {go}; sleep 0.3; fi"})
    passed(
        project,
        WORK + f"(while [ ! -e {go} ]; do sleep 0.02; done; echo broken > app.py) >/dev/null 2>&1 &",
    )
    assert project.git("show", "HEAD:app.py") == FIXED.strip()


def test_what_a_check_rewrites_is_verified_again(project):
    project.prd(story(checks=["grep -q '2 . x' app.py", "perl -pi -e 's/2 . x/0 + 0/' app.py"]))
    assert "story check 1" in rejected(project, WORK)


def test_what_the_checks_leave_behind_is_not_committed(project):
    project.configure(checks={"test": "echo $RANDOM > report.txt; echo $RANDOM >> .gitignore"})
    passed(project, WORK)
    assert project.git("show", "--name-only", "--format=").split() == [
        "app.py",
        "prd.json",
        "progress.txt",
    ]


def test_a_secret_is_neither_committed_nor_shown(project):
    secret = "hunter2-" * 3
    project.env["SERVICE_TOKEN"] = secret
    project.prd(story(checks=["test -f made || { echo $SERVICE_TOKEN; false; }"]))
    leak = 'printf \'```json\\n{"summary": "%s"}\\n```\\n\' $SERVICE_TOKEN; '
    leak += "echo $SERVICE_TOKEN >> progress.txt\n"
    project.script(leak + "echo $SERVICE_TOKEN > made", leak + "touch other", leak + "touch made")
    result = project.ralph("run", expect=0)
    assert "$SERVICE_TOKEN in made" in project.prompts()[1]
    stored = [path.read_bytes() for path in (project.root / ".git/ralph").rglob("*") if path.is_file()]
    shown = [result.text, *project.prompts(), project.git("log", "-p"), str(stored)]
    assert not any(secret in text for text in shown)
