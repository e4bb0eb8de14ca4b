"""`ralph prd import FILE`."""

import json

import pytest
from harness import ROOT, replies, story

PRD = (ROOT / "tests/fixtures/task-priority.md").read_text("utf-8")


def written(repo, name="prd.json"):
    return json.loads(repo.read(name))


def test_a_markdown_prd_is_imported_without_an_agent(repo):
    repo.commit({"docs/plan.md": PRD})
    repo.ralph("prd", "import", "docs/plan.md", expect=0)
    prd = written(repo)
    assert (prd["branchName"], prd["source"]) == ("ralph/task-priority", "docs/plan.md")
    assert prd["description"] == "Tasks get a priority."
    first, second = prd["userStories"]
    assert first["description"] == "As a developer, I want it stored."
    assert first["acceptanceCriteria"] == [
        "The default is `medium`",
        "Example:\n```sh\n### US-099: only a comment\n```",
    ]
    assert (second["acceptanceCriteria"], second["dependsOn"]) == (["High is red"], ["US-001"])
    assert repo.subjects() == ["Start"]


def test_a_run_works_straight_after_importing_over_an_unreadable_prd(repo):
    repo.configure()
    repo.commit({"prd.json": "{ broken"})
    repo.write({"plan.md": "## US-001: Greet\n- It greets\n\n**Checks:**\n- `test -f hello`\n"})
    repo.script("touch hello")
    repo.ralph("prd", "import", "plan.md", expect=0)
    repo.ralph("run", expect=0)
    assert repo.passes() == [True]
    assert repo.is_clean()


def test_importing_again_keeps_what_has_passed_and_the_checks(repo):
    repo.write({"plan.md": PRD})
    repo.ralph("prd", "import", "plan.md", expect=0)
    prd = written(repo)
    prd["userStories"][0] |= {"passes": True, "checks": ["make one"]}
    repo.write({"prd.json": json.dumps(prd), "plan.md": PRD + "### US-003: Sort\n- High is first\n"})
    repo.ralph("prd", "import", "plan.md", expect=0)
    assert repo.passes() == [True, False, False]
    assert written(repo)["userStories"][0]["checks"] == ["make one"]


def test_another_feature_is_archived_unless_the_output_goes_elsewhere(repo):
    repo.prd(story(passes=True))
    repo.commit({"plan.md": PRD})
    old = repo.read("prd.json")
    assert "--prd other.json" in repo.ralph("prd", "import", "plan.md", "-o", "other.json", expect=0).text
    assert repo.read("prd.json") == old
    assert not (repo.root / "archive").exists()
    repo.ralph("prd", "import", "plan.md", expect=0)
    assert [path.read_text() for path in repo.root.glob("archive/*-feature/prd.json")] == [old]


def test_a_new_feature_that_shares_a_title_with_a_finished_one_is_not_taken_for_it(repo):
    repo.prd(story(title="Login", passes=True), story("US-002", title="Docs", passes=True))
    repo.commit({"plan.md": "# Search\n## US-001: Index\n- It finds\n## US-002: Docs\n- They say how\n"})
    repo.ralph("prd", "import", "plan.md", expect=0)
    assert repo.passes() == [False, False]
    assert written(repo)["branchName"] == "ralph/search"
    assert len(list(repo.root.glob("archive/*-feature/prd.json"))) == 1


def test_importing_a_finished_features_document_again_keeps_it_on_its_renamed_branch(repo):
    repo.write({"plan.md": PRD})
    repo.ralph("prd", "import", "plan.md", expect=0)
    prd = written(repo) | {"branchName": "mine"}
    prd["userStories"] = [done | {"passes": True} for done in prd["userStories"]]
    repo.write({"prd.json": json.dumps(prd), "plan.md": PRD + "### US-003: Sort\n- High is first\n"})
    repo.ralph("prd", "import", "plan.md", expect=0)
    assert repo.passes() == [True, True, False]
    assert written(repo)["branchName"] == "mine"


def test_readable_json_is_respelled_with_its_unknown_keys(repo):
    tasks = [{"id": 1, "name": "A", "status": "done", "acceptance": "One", "priority": "high", "owner": "me"}]
    repo.write({"tasks.json": json.dumps({"tasks": tasks, "version": 2})})
    repo.ralph("prd", "import", "tasks.json", expect=0)
    expected = story("1", title="A", description="", acceptanceCriteria=["One"], passes=True, owner="me")
    assert (written(repo)["userStories"], written(repo)["version"]) == ([expected], 2)


@pytest.mark.parametrize(
    ("name", "text"), [("idea.txt", "People should log in."), ("prd.json", '{"epics": {"a": "log in"}}')]
)
def test_prose_and_odd_json_go_through_the_agent_and_are_not_lost(repo, name, text):
    repo.configure()
    repo.commit({name: text})
    repo.script(replies(prd={"userStories": [story(checks=["touch ran"])]}), role="plan")
    assert "$ touch ran" in repo.ralph("prd", "import", name, expect=0).text
    [prompt] = repo.prompts("", "plan")
    assert text in prompt
    assert repo.passes() == [False]
    assert not (repo.root / "ran").exists()
    assert any(path.read_text() == text for path in repo.root.rglob(f"*{name}"))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.md", b" \n", "is empty"),
        ("a.docx", b"PK\x03\x04\x00\x00\xff", "not a text file"),
        ("a.json", b'{"userStories": [{"id": "US-1", "ti', "a.json:1:"),
        ("a.md", b"## US-1: A\n<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> x\n", "a.md:2: there are merge"),
    ],
)
def test_a_damaged_source_is_refused_and_nothing_is_written(repo, name, data, message):
    repo.write({name: data})
    assert message in repo.ralph("prd", "import", name, expect=2).text
    assert not (repo.root / "prd.json").exists()
