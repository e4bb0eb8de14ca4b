"""What the reviewer is shown, and what becomes of its reply."""

import pytest
from harness import approves, passed, rejected, replies, story, writes
from python_project import BREAKING_WORK, OLD_TEST, PYTEST, WORK


@pytest.fixture(autouse=True)
def reviewed(project):
    project.configure(checks={"test": "true"}, review={"when": "auto"})
    project.prd(story(acceptanceCriteria=["Doubles", "Is documented"]))


def test_the_reviewer_sees_criteria_diff_and_results_but_not_the_implementers_account(project):
    project.script(approves(2), role="review")
    assert passed(project, WORK + replies(summary="Trust me"))["evidence"] == ["checked", "reviewed"]
    [prompt] = project.prompts(role="review")
    assert "2. Is documented" in prompt
    assert "+    return 2 * x" in prompt
    assert "Trust me" not in prompt


def test_the_reviewers_reasons_become_feedback_and_it_is_not_asked_twice_about_one_tree(project):
    rulings = [{"index": 1, "met": True}, {"index": 2, "met": False, "reason": "No docstring"}]
    project.script(replies(criteria=rulings), approves(2), role="review")
    project.script(WORK)
    project.ralph("run", expect=3)
    assert "No docstring" in project.prompts()[1]
    assert len(project.prompts(role="review")) == 1


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param("echo Looks good to me", id="prose"),
        pytest.param('cat "$PROMPT"', id="an echo"),
        pytest.param(approves(1), id="a missing criterion"),
        pytest.param(
            replies(criteria=[{"index": 1, "met": "no"}, {"index": 2, "met": "yes"}]), id="not a boolean"
        ),
    ],
)
def test_an_unusable_review_is_asked_for_once_more_and_is_never_approval(project, reply):
    project.script(reply, role="review")
    assert "void" in rejected(project, WORK)
    assert len(project.prompts(role="review")) == 2


def test_the_reviewer_may_be_another_agent_than_the_implementer(project):
    other = {"command": ["sh", "-c", approves(2)]}
    project.configure(checks={"test": "true"}, review={"when": "auto", "agent": other})
    assert "reviewed" in passed(project, WORK)["evidence"]
    assert not project.prompts(role="review")


def test_a_problem_that_the_reviewer_finds_rejects_work_that_meets_every_criterion(project):
    project.script(approves(2, problems=["It special-cases its test"]), role="review")
    assert "special-cases" in rejected(project, WORK)


def test_a_reviewer_that_changes_the_tree_is_void(project):
    project.script("echo mine >> app.py\n" + approves(2), role="review")
    assert "void" in rejected(project, WORK)
    assert "mine" not in project.git("show", project.status("US-001")["parked"])


def test_a_large_diff_is_bounded_for_the_reviewer_and_keeps_the_small_files(project):
    project.script(approves(2), role="review")
    passed(project, WORK + "seq 200000 > aaa.txt")
    [prompt] = project.prompts(role="review")
    assert len(prompt) < 70000
    assert "+    return 2 * x" in prompt


@pytest.mark.parametrize("justified", [True, False])
def test_the_reviewer_decides_whether_the_criteria_demand_a_changed_test(project, justified):
    project.configure(checks={"test": PYTEST}, review={"when": "auto"})
    project.script(approves(2, testChangesJustified=justified), role="review")
    work = BREAKING_WORK + writes({"tests/test_add.py": OLD_TEST.replace("== 3", "== -1")})
    said = passed(project, work)["flags"][0] if justified else rejected(project, work)
    assert "test_add" in said
    assert "tests/test_add.py::test_add" in project.prompts(role="review")[0]
