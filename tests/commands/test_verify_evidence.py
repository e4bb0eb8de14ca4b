"""`ralph verify --junit` and `--json` check each criterion's evidence again, in a clone."""

import json
from xml.etree import ElementTree

import pytest
import shop_project
from harness import story
from shop_project import NEGATIVE, REVIEW_FILE, REVIEWERS_TESTS, TENTH, WHOLE_WORK, rules

pytestmark = pytest.mark.slow


def test_a_clone_checks_each_criterion_and_notices_what_has_become_of_its_evidence(repo):
    shop = shop_project.set_up(repo)
    shop.script(WHOLE_WORK)
    shop.script(
        REVIEWERS_TESTS + rules({"tests": [TENTH], "checks": ["story check"]}, NEGATIVE, None), role="review"
    )
    shop.ralph("run", expect=0)
    shop.git("clone", "-q", ".", str(shop.outside / "clone"))
    shop.root, report = shop.outside / "clone", shop.outside / "reports/junit.xml"

    shop.ralph("verify", "--junit", str(report), expect=0)
    cases = ElementTree.parse(report).findall(".//testcase")
    assert [(case.get("classname"), [child.tag for child in case]) for case in cases] == [
        ("US-001", []),
        ("US-001", []),
        ("US-001", ["skipped"]),
    ]

    tests = shop.read(REVIEW_FILE)
    for changed, words in {
        tests.replace("test_negative", "test_other"): "is gone",
        tests.replace("def test_negative", "@pytest.mark.skip\ndef test_negative"): "is skipped",
        tests.replace("-1", "1"): "fails",
    }.items():
        shop.commit({REVIEW_FILE: changed})
        assert f"US-001 criterion 2, A negative price is refused: {NEGATIVE} {words}" in (
            shop.ralph("verify", "--junit", str(report), expect=1).text
        )
        assert len(ElementTree.parse(report).findall(".//failure")) == 1

    with_cases = '@pytest.mark.parametrize("case", [1, 2])\ndef test_negative(case)'
    shop.commit({REVIEW_FILE: tests.replace("def test_negative()", with_cases)})
    for _ in range(2):
        assert "worktree" not in shop.ralph("verify", "--junit", "out/junit.xml", expect=0).text

    shop.env |= {"API_TOKEN": "hunter2-hunter2-hunter2", "PY_COLORS": "1"}
    leaks = 'import os\n\ndef test_negative():\n    assert os.environ["API_TOKEN"] == "another"\n'
    shop.commit({REVIEW_FILE: leaks})
    said = shop.ralph("verify", "--junit", str(report), expect=1).text + report.read_text()
    assert "hunter2-hunter2-hunter2" not in said and "#x1B" not in said

    [first] = json.loads(shop.read("prd.json"))["userStories"]
    first["acceptanceCriteria"][1] = "Prices <below> zero\x1b are refused"
    shop.prd(first, story("US-002", passes=True))
    shop.commit({REVIEW_FILE: tests.replace("test_negative", "test_other")})
    said = json.loads(shop.ralph("verify", "--json", "--junit", str(report), expect=0).out)
    assert [each["status"] for each in said["criteria"]] == ["passed", "reworded", "read", "no-evidence"]
    assert said["withoutEvidence"] == ["US-002"]
    assert len(ElementTree.parse(report).findall(".//testcase")) == 4


def test_a_superseded_story_is_left_out(repo):
    repo.configure(checks={"test": "true"})
    repo.prd(story(passes=True), story("US-002", passes=True, supersedes=["US-001"]))
    repo.commit()
    said = json.loads(repo.ralph("verify", "--json", expect=0).out)
    assert [each["story"] for each in said["criteria"]] == ["US-002"]
    assert "2 criteria: 1 not looked at, 1 superseded" in repo.ralph("status", expect=0).text
