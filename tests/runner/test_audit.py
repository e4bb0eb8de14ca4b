"""The closing audit, and the fix stories that come of it."""

import json

import pytest
import shop_project
from harness import DONE, approves, proven, replies, writes
from python_project import PYTEST
from shop_project import HALF, WHOLE, evidence, in_head, shop_story
from shop_project import tests as file_with

slow = pytest.mark.slow
FILE = "tests/test_whole.py"
TEST_EMPTY = "test_empty():\n    assert shop.total(None) == 0"
EMPTY = {"title": "No list totals 0", "reason": "It crashes", "tests": [f"{FILE}::test_empty"]}
NEGATIVE = {"title": "Refuse a negative price", "reason": "It takes -1", "tests": [f"{FILE}::test_negative"]}
OPINION = {"title": "The name is odd", "reason": "Nobody says discount"}
TESTS = writes({FILE: file_with(shop_project.TEST_NEGATIVE, TEST_EMPTY, imports=shop_project.WITH_PYTEST)})
FINDS_ONE = TESTS + replies(findings=[NEGATIVE])
NOTHING = replies(findings=[])


@pytest.fixture
def shop(repo):
    shop_project.set_up(repo)
    repo.prd(shop_story(acceptanceCriteria=["Discounts"]), proven("US-002"))
    repo.script(writes({"shop.py": HALF}), story="US-001")
    repo.script(DONE, story="US-002")
    repo.script(writes({"shop.py": WHOLE}), story="FIX-001")
    repo.script(approves(), role="review")
    return repo


def audits(shop):
    return shop.prompts("", role="audit")


def states(shop):
    return {story["id"]: story["state"] for story in shop.status()["stories"]}


def test_demonstrated_findings_become_stories_whose_tests_land_only_with_their_fixes(shop):
    shop.script(TESTS + replies(findings=[NEGATIVE, OPINION, EMPTY]), role="audit")
    shop.script(writes({"shop.py": WHOLE.replace("sum(prices)", "sum(prices or [])")}), story="FIX-002")
    run = shop.ralph("run", expect=0)
    assert shop.landed() == ["US-001", "US-002", "FIX-001", "FIX-002"]
    assert "test_negative" in shop.git("show", f"HEAD^:{FILE}") and "test_empty" in in_head(shop, FILE)
    assert "test_empty" not in shop.git("show", f"HEAD^:{FILE}")
    assert not shop.git("ls-tree", "HEAD^^", FILE) and not shop.git("for-each-ref", "refs/ralph")
    assert evidence(shop, "FIX-001") == evidence(shop, "FIX-002") == ["shown"]
    assert "found 3 faults: 2 mended (FIX-001, FIX-002), 1 left for you" in run.text
    assert "Nobody says discount" in run.text and "The name is odd" in shop.ralph("log", expect=0).text
    [prompt] = audits(shop)
    assert "+def discount" in prompt and "US-001: Discounts" in prompt and "progress.txt" not in prompt


@slow
def test_there_is_one_audit_for_a_finished_feature_unless_another_is_asked_for(shop):
    shop.script(NOTHING, FINDS_ONE, role="audit")
    assert "not finished" in shop.ralph("audit", expect=2).text
    shop.ralph("run", "--story", "US-001", "--story", "US-002", expect=0)
    assert not audits(shop)
    assert "found no fault" in shop.ralph("run", expect=0).text
    prd = json.loads(shop.read("prd.json"))
    shop.prd(*prd["userStories"], proven("US-003", madeBy="feedback"))
    shop.script(DONE, story="US-003")
    shop.ralph("run", expect=0)
    assert len(audits(shop)) == 1
    shop.ralph("audit", expect=0)
    assert len(audits(shop)) == 2 and states(shop)["FIX-001"] == "passed"


@slow
@pytest.mark.parametrize(
    "auditor", ["exit 127", "echo Fine", "echo mine >> shop.py\n" + NOTHING], ids=lambda text: text[:9]
)
def test_an_auditor_that_fails_is_reported_and_changes_nothing(shop, auditor):
    shop.script(TESTS + auditor, role="audit")
    assert "The audit gave no result" in shop.ralph("run", expect=0).text
    assert shop.is_clean() and shop.read("shop.py") == HALF and in_head(shop, FILE) is None
    shop.ralph("run", expect=0)
    assert len(audits(shop)) == 1


@slow
def test_a_fix_that_is_given_up_blocks_nothing_and_its_test_stays_out(shop):
    shop.script(FINDS_ONE, role="audit")
    shop.script(replies(blocked="I cannot"), story="FIX-001")
    assert "FIX-001, given up" in shop.ralph("run", expect=0).text
    assert in_head(shop, FILE) is None and shop.is_clean()


@slow
def test_a_fix_that_is_contested_and_withdrawn_does_not_land(shop):
    shop.script(FINDS_ONE, role="audit")
    shop.script(replies(contest=[{"objection": 1, "why": "Refunds are negative"}]), story="FIX-001")
    shop.script(approves(withdrawn=[1]), role="review", story="FIX-001")
    said = shop.ralph("run", expect=0).text
    assert "FIX-001, withdrawn" in said and "Refunds are negative" in said and "for this run" not in said
    assert in_head(shop, FILE) is None and shop.landed() == ["US-001", "US-002"] and shop.is_clean()
    shop.ralph("run", expect=0)
    assert states(shop)["FIX-001"] == "skipped" and len(shop.prompts("FIX-001")) == 1


@slow
def test_a_fix_beyond_the_budget_leaves_the_run_done_and_waits_for_the_next(shop):
    shop.configure(checks={"test": PYTEST}, review={}, audit={"max_stories": 1})
    shop.script(TESTS + replies(findings=[NEGATIVE, EMPTY]), role="audit")
    assert "leaves FIX-001 for another run" in shop.ralph("run", "2", expect=0).text
    assert in_head(shop, FILE) is None and list(states(shop)) == ["US-001", "US-002", "FIX-001"]
    assert "it has no story" in shop.ralph("run", "--jobs", "2", expect=0).text
    assert "test_negative" in in_head(shop, FILE) and "test_empty" not in in_head(shop, FILE)
    assert len(audits(shop)) == 1


@slow
def test_a_limit_between_two_fixes_leaves_the_run_done_and_verified(shop):
    shop.script(TESTS + replies(findings=[NEGATIVE, EMPTY]), role="audit")
    said = shop.ralph("run", "3", expect=0).text
    assert "leaves FIX-002 for another run" in said and "Not asked for" not in said
    assert shop.status()["verifiedCommit"] == shop.git("rev-parse", "HEAD")


@slow
def test_an_audit_for_which_no_money_is_left_is_made_by_the_next_run(shop):
    shop.script(writes({"shop.py": HALF}) + replies(usage={"costUsd": 1}), story="US-001")
    shop.script(DONE + replies(usage={"costUsd": 1}), story="US-002")
    shop.script(approves(usage={"costUsd": 0}), role="review")
    shop.script(NOTHING, role="audit")
    assert "audit is left for the next run" in shop.ralph("run", "--max-cost", "2", expect=0).text
    assert not audits(shop)
    for _ in range(2):
        assert "found no fault" in shop.ralph("run", expect=0).text
    assert len(audits(shop)) == 1


@slow
def test_a_clone_knows_what_the_audit_found_and_says_that_it_lacks_the_test_of_a_fix(shop):
    shop.script(TESTS + replies(findings=[NEGATIVE, OPINION]), role="audit")
    shop.ralph("run", "2", expect=0)
    at_home, identity = shop.status(), ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    shop.git("clone", "-q", *identity, ".", str(shop.outside / "clone"))
    shop.root = shop.outside / "clone"
    assert all(shop.status()[key] == at_home[key] for key in ("audit", "attention"))
    said = shop.ralph("run", expect=0).text
    assert "test for this fix is not here" in said and "1 mended (FIX-001), 1 left for you" in said
    assert "Nobody says discount" in said and len(audits(shop)) == 1


@slow
@pytest.mark.parametrize(
    "settings", [{"audit": {"enabled": False}, "review": {}}, {}], ids=["off", "no review"]
)
def test_there_is_no_audit_if_it_or_the_review_is_off(shop, settings):
    shop.configure(checks={"test": PYTEST}, **settings)
    shop.ralph("run", expect=0)
    assert not audits(shop) and shop.status()["audit"] is None
