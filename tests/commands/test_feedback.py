"""`ralph feedback "TEXT"`."""

import json

import pytest
from harness import DONE, proven, replies, story


@pytest.fixture
def finished(repo):
    repo.configure(checks={"test": "true"})
    repo.prd(proven(passes=True), story("FIX-001", passes=True, madeBy="audit"))
    repo.commit({"US-001.txt": ""})
    new = [proven("US-001", title="Bold", supersedes=["US-001"], passes=True), story("US-002", dependsOn=[])]
    new[0]["checks"] = ["test -f US-002.txt"]
    repo.script(replies(prd={"userStories": new}), role="plan")
    return repo


def test_remarks_become_stories_at_the_end_of_the_prd_and_the_run_goes_on(finished):
    before = finished.read("prd.json")
    assert "Added US-002, US-003" in finished.ralph("feedback", "Make it {{ bold }}", "--yes", expect=0).text
    assert finished.read("prd.json").startswith(before[: before.rindex("}\n  ]")])
    bold, other = json.loads(finished.read("prd.json"))["userStories"][2:]
    assert (bold["id"], bold["passes"], bold["supersedes"], bold["madeBy"]) == (
        "US-002",
        False,
        ["US-001"],
        "feedback",
    )
    assert other["id"] == "US-003" and "dependsOn" not in other
    prompt = finished.prompts("", role="plan")[0]
    assert "Make it {{ bold }}" in prompt and "US-001 Story 1 (done)" in prompt
    finished.script(DONE)
    finished.ralph("run", expect=0)
    assert finished.landed() == ["US-002", "US-003"]


@pytest.mark.slow
def test_nothing_is_written_unless_the_person_approves(finished):
    assert "--yes" in finished.ralph("feedback", "Bold", expect=2).text
    terminal = finished.terminal("feedback", "Bold")
    terminal.expect("US-002")
    terminal.expect("ancel")
    terminal.sendline("cancel")
    terminal.read()
    assert finished.is_clean()


@pytest.mark.slow
def test_a_story_that_does_not_fit_the_prd_goes_back_to_the_planner(finished):
    unfit = replies(prd={"userStories": [story("US-002", supersedes=["US-009"])]})
    finished.script(unfit, role="plan")
    assert "US-009" in finished.ralph("feedback", "Bold", "--yes", expect=3).text
    assert "US-009" in finished.prompts("", role="plan")[1] and finished.is_clean()
