"""`ralph prd lint`."""

import pytest
from harness import story

from ralph.commands.plan.draft import drafted
from ralph.commands.plan.lint import lint
from ralph.project.toolchain import Toolchain

GOOD = {"acceptanceCriteria": ["An empty title is refused", "Typecheck passes"], "checks": ["./check-title"]}


def warnings(dev_server=None, review="auto", **fields):
    toolchain = Toolchain(checks={"test": "pytest"}, browser={"start": dev_server})
    return lint(drafted([story(**GOOD | fields)]), toolchain, review)


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        ({"acceptanceCriteria": []}, "no acceptance criteria"),
        ({"acceptanceCriteria": ["Typecheck passes", "All existing tests pass."]}, "only boilerplate"),
        ({"acceptanceCriteria": ["Search works correctly"]}, "vague"),
        ({"acceptanceCriteria": ["Good UX"]}, "vague"),
        ({"acceptanceCriteria": ["Handles edge cases"]}, "vague"),
        ({"acceptanceCriteria": [f"Shows column {n}" for n in range(13)]}, "too large"),
        ({"description": "word " * 800}, "too large"),
        ({"acceptanceCriteria": ["The badge is red", "Verify in browser"]}, "no dev server"),
        ({"checks": [], "review": "never"}, "nothing would prove it"),
        ({"checks": ["pytest"], "review": "never"}, "nothing would prove it"),
        ({"checks": ["./check-title", "./other || true"]}, "cannot fail"),
    ],
)
def test_each_weakness_gets_one_warning(fields, warning):
    [found] = warnings(**fields)
    assert found.startswith("US-001: ")
    assert warning in found


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"checks": []},
        {"checks": [], "review": "unproven"},
        {"acceptanceCriteria": ["`parse('')` works correctly: it returns None"]},
        {"acceptanceCriteria": ["空のタイトルは拒否される"]},
        {"acceptanceCriteria": ["The badge is red", "Verify in browser"], "dev_server": "npm run dev"},
        {"review": "never", "checks": [], "browser": [{"goto": "/"}, {"expect": {"text": "Hi"}}]},
        {"checks": ["echo milk | ./todo add"]},
        {"review": "never", "checks": [], "passes": True},
    ],
)
def test_sound_and_finished_stories_get_no_warning(fields):
    assert warnings(**fields) == []


def test_warnings_fail_only_under_strict_and_an_invalid_prd_always_does(repo):
    repo.prd(story(), story("US-002"))
    repo.configure(review={"when": "never"})
    assert "US-001, US-002: nothing would prove it" in repo.ralph("prd", "lint", expect=0).text
    repo.ralph("prd", "lint", "--strict", expect=1)
    repo.prd(story(dependsOn=["US-009"]))
    assert "prd.json:" in repo.ralph("prd", "lint", expect=1).text
