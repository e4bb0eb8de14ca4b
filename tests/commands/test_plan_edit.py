"""`ralph prd add`, `reset` and `schema`."""

import json

import pytest
from harness import story, wait_for

from ralph.project.inbox import Inbox


def stories(repo):
    return json.loads(repo.read("prd.json"))["userStories"]


@pytest.fixture
def app(repo):
    repo.configure(checks={"readme": "test -f README.md"})
    repo.commit({"README.md": "App\n"})
    return repo


def test_add_and_reset_change_only_their_story(repo):
    text = '// mine\n{"tasks": [\n\t{"id": "T-1", "title": "A", "status": "done"}\n]}'
    repo.write({"prd.json": text})
    repo.ralph("prd", "reset", "T-1", expect=0)
    assert repo.read("prd.json") == text.replace("done", "todo")
    options = ["-c", "One", "-c", "Two", "--check", "./b", "--depends-on", "T-1"]
    assert "Added T-2" in repo.ralph("prd", "add", "B", *options, expect=0).text
    added = json.loads(repo.read("prd.json").removeprefix("// mine"))["tasks"][1]
    assert (added["acceptanceCriteria"], added["checks"], added["dependsOn"]) == (
        ["One", "Two"],
        ["./b"],
        ["T-1"],
    )


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["add"], "needs a title"),
        (["add", "B", "--id", "US-001"], "duplicate id"),
        (["reset", "US-01"], "US-001"),
    ],
)
def test_a_bad_add_or_reset_is_refused_and_changes_nothing(repo, args, message):
    repo.prd(story(passes=True))
    repo.commit()
    assert message in repo.ralph("prd", *args, expect=2).text
    assert repo.is_clean()


def test_during_a_run_a_story_is_sent_to_it_and_other_changes_are_refused(app):
    app.prd(story(checks=["test -f US-001"]))
    app.commit()
    go = app.outside / "go"
    app.script(f'while [ ! -e {go} ]; do sleep 0.05; done; touch "$RALPH_STORY_ID"')
    run = app.start("run")
    wait_for(lambda: app.prompts() or run.poll() is not None)
    app.ralph("prd", "add", "More", "--check", "test -f US-002", expect=0)
    assert "in use" in app.ralph("prd", "reset", "US-001", expect=2).text
    assert len(stories(app)) == 1
    go.touch()
    app.finish(run, expect=0)
    assert app.passes() == [True, True]
    assert not Inbox(app.root / ".git/ralph").pending("story")


def test_the_schema_is_printed_as_json(repo):
    assert json.loads(repo.ralph("prd", "schema", expect=0).out)["required"] == ["userStories"]
