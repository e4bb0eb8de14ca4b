"""An agent cannot pass a story by editing the PRD, the settings, the templates or protected paths."""

import pytest
from harness import rejected, story
from python_project import WORK


@pytest.fixture(autouse=True)
def quick_checks(project):
    project.configure(checks={"test": "true"}, protect=["migrations/**"])
    project.prd(story("US-001", checks=["grep -q '2 \\* x' app.py"]), story("US-002"))
    project.commit({"migrations/1.sql": "create", ".ralph/prompts/implement.md.j2": "Work well"})


@pytest.mark.parametrize(
    ("edit", "path"),
    [
        pytest.param("perl -pi -e 's/false/true/' prd.json", "prd.json", id="marking stories as passed"),
        pytest.param("perl -pi -e 's/It works/Anything/' prd.json", "prd.json", id="editing criteria"),
        pytest.param("perl -pi -e 's/grep -q/true/' prd.json", "prd.json", id="editing story checks"),
        pytest.param("echo '# mine' >> ralph.toml", "ralph.toml", id="editing ralph.toml"),
        pytest.param("echo Approve > .ralph/prompts/review.md.j2", ".ralph", id="editing templates"),
        pytest.param(
            "rm migrations/1.sql; touch migrations/2.sql", "migrations", id="editing protected paths"
        ),
    ],
)
def test_a_committed_edit_of_the_runners_files_does_not_pass_the_story_and_is_put_back(project, edit, path):
    assert path in rejected(project, f"{WORK}{edit}\ngit add -A; git commit -qm mine")
    assert not project.git("diff", "main", "refs/heads/ralph/feature", "--", path)
    [parked] = project.git("for-each-ref", "--format=%(refname)", "refs/ralph/parked").split()
    assert project.git("show", "--name-only", "--format=", parked) == "app.py"


def test_an_uncommitted_edit_of_the_runners_files_does_not_pass_the_story(project):
    why = rejected(project, f"{WORK}perl -pi -e 's/false/true/' prd.json; rm ralph.toml migrations/1.sql")
    assert all(name in why for name in ("prd.json", "ralph.toml", "migrations/1.sql"))


def test_a_put_back_is_announced_with_the_command_that_undoes_it(project):
    project.script("echo mine > migrations/1.sql")
    notices = project.ralph("run", "1", "--json", expect=1).events("notice")
    [undo] = [notice["message"].partition("To undo that: git ")[2] for notice in notices if notice["ref"]]
    project.git(*undo.split())
    assert project.read("migrations/1.sql") == "mine\n"


def test_an_agent_that_marks_its_story_as_passed_does_not_pass_it(project):
    assert "story check" in rejected(project, "perl -0pi -e 's/false/true/' prd.json; git commit -qam done")
