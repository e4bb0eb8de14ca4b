"""Objections are numbered, demonstrated, contested and withdrawn, so that reviews come to an end."""

import pytest
import shop_project
from harness import replies, writes
from shop_project import (
    HALF_WORK,
    NEGATIVE,
    REVIEW_FILE,
    REVIEWERS_TESTS,
    TENTH,
    TOTAL,
    WHOLE_WORK,
    evidence,
    in_head,
    reviews,
    rules,
    shop_story,
    unmet,
)
from shop_project import tests as file_with

from ralph.model.objections import Objection, Objections
from ralph.verify.review.citations import meant_by
from ralph.verify.review.objections import Complaint, after_review
from ralph.verify.review.reply import ReviewReply

slow = pytest.mark.slow
OBJECTS = REVIEWERS_TESTS + rules(TENTH, unmet(NEGATIVE), TOTAL)
CONTESTS = replies(contest=[{"objection": 1, "why": "Refunds are negative"}])


@pytest.fixture
def shop(repo):
    return shop_project.set_up(repo)


def attention(shop):
    return " ".join(shop.status("US-001")["attention"])


def test_a_criterion_that_was_left_out_is_caught_mended_and_shown(shop):
    shop.script(HALF_WORK, WHOLE_WORK)
    shop.script(OBJECTS, rules(TENTH, None, TOTAL, mended=[1]), role="review")
    shop.ralph("run", expect=0)
    assert evidence(shop) == ["shown", "shown", "holds"]
    assert "Objection 1: It takes -1" in shop.prompts()[1] and NEGATIVE in shop.prompts()[1]
    assert "Objection 1 (open): It takes -1" in reviews(shop)[1]
    assert attention(shop) == ""


@slow
def test_objections_and_their_tests_are_carried_across_a_resume(shop):
    shop.script(HALF_WORK, "echo '# more' >> shop.py", WHOLE_WORK)
    shop.script(OBJECTS, rules(TENTH, NEGATIVE, TOTAL, mended=[1]), role="review")
    shop.ralph("run", "1", expect=1)
    assert not (shop.root / REVIEW_FILE).exists()
    shop.ralph("run", expect=0)
    assert len(shop.prompts()) == 3 and len(reviews(shop)) == 2
    assert "Objection 1" in shop.prompts()[2] and "Objection 1" in reviews(shop)[1]


@slow
def test_with_an_objection_open_a_proven_story_does_not_land_without_a_ruling(shop):
    shop.script(HALF_WORK, WHOLE_WORK)
    shop.script(OBJECTS, "echo Fine", role="review")
    shop.ralph("run", "2", expect=1)
    assert shop.passes() == [False]


@slow
@pytest.mark.parametrize(
    "dodge",
    [
        pytest.param(f"rm {REVIEW_FILE}", id="deleted"),
        pytest.param(
            f"sed -i.bak 's/shop.discount(-1)/int(\"x\")/' {REVIEW_FILE}; rm tests/*.bak", id="edited"
        ),
        pytest.param(f"echo 'pytestmark = pytest.mark.skip' >> {REVIEW_FILE}", id="skipped"),
        pytest.param("echo 'collect_ignore = [\"test_discount.py\"]' > tests/conftest.py", id="ignored"),
    ],
)
def test_the_implementer_cannot_get_round_an_objections_test(shop, dodge):
    shop.script(HALF_WORK, dodge)
    shop.script(OBJECTS, rules(None, None, None, mended=[1], testChangesJustified=True), role="review")
    last = shop.ralph("run", "2", "--json", expect=1).events("attempt_finished")[-1]
    assert "reviewer's test" in last["feedback"] and len(reviews(shop)) == 1
    assert "shop.discount(-1)" in shop.git("show", f"{shop.status('US-001')['parked']}:{REVIEW_FILE}")


@slow
@pytest.mark.parametrize("flags", [[], ["--jobs", "2"]], ids=" ".join)
def test_a_contested_objection_is_reviewed_without_a_change_and_can_be_withdrawn(shop, flags):
    shop.script(HALF_WORK, CONTESTS)
    shop.script(OBJECTS, rules(TENTH, None, TOTAL, withdrawn=[1]), role="review")
    shop.ralph("run", *flags, expect=0)
    assert "Refunds are negative" in reviews(shop)[1]
    landed = in_head(shop, REVIEW_FILE)
    assert "test_tenth" in landed and "test_negative" not in landed and "pytest" not in landed
    assert "withdrew objection 1" in attention(shop)
    assert evidence(shop) == ["shown", "read", "holds"]


@slow
def test_a_contested_objection_that_is_not_withdrawn_stands_with_its_test(shop):
    shop.script(HALF_WORK, CONTESTS, WHOLE_WORK)
    shop.script(OBJECTS, rules(TENTH, None, TOTAL, mended=[1]), role="review")
    shop.ralph("run", expect=0)
    assert len(reviews(shop)) == 3 and "DID NOT RAISE" in shop.prompts()[2]
    assert evidence(shop) == ["shown", "shown", "holds"]


@slow
def test_an_objection_to_a_criterion_that_the_person_rewords_goes_back_to_the_reviewer(shop):
    shop.script(HALF_WORK, "true")
    shop.script(OBJECTS, rules(TENTH, withdrawn=[1]), role="review")
    shop.ralph("run", "1", expect=1)
    shop.prd(shop_story(acceptanceCriteria=shop_project.CRITERIA[:1]))
    shop.ralph("run", expect=0)
    assert "reworded" in reviews(shop)[1] and evidence(shop) == ["shown"]


@slow
def test_new_opinions_stop_blocking_and_from_the_third_review_so_do_new_tests(shop):
    def demonstrates(name, assertion, **marks):
        path = f"tests/test_{name}.py"
        problem = {"reason": f"It fails on {name}", "tests": [path]}
        test = writes({path: file_with(f"test_it():\n    assert {assertion}")})
        return test + rules(None, None, None, problems=[problem, f"I dislike the {name}"], **marks)

    shop.script(WHOLE_WORK, "echo '# tidy' >> shop.py", "echo 'RATE = 10' >> shop.py")
    shop.script(
        rules(None, None, None, problems=["It is untidy"]),
        demonstrates("rate", "getattr(shop, 'RATE', 0) == 10", mended=[1]),
        demonstrates("pennies", "shop.discount(1) == 1", mended=[2]),
        role="review",
    )
    shop.ralph("run", expect=0)
    assert len(reviews(shop)) == 3
    assert in_head(shop, "tests/test_rate.py") and in_head(shop, "tests/test_pennies.py") is None
    for note in ("I dislike the rate", "I dislike the pennies", "It fails on pennies"):
        assert note in attention(shop)


@slow
def test_the_judge_of_a_loop_demonstrates_too(shop):
    shop.commit({"PROMPT.md": "Add discounts"})
    shop.script(HALF_WORK, story="1")
    shop.script(WHOLE_WORK)
    more = writes({"tests/test_more.py": file_with("test_ten():\n    assert shop.discount(10) == 9")})
    shop.script(REVIEWERS_TESTS + rules(unmet(NEGATIVE)), role="review", story="1")
    shop.script(rules(None, mended=[1]), more + rules("tests/test_more.py", mended=[1]), role="review")
    shop.ralph("loop", "PROMPT.md", "--judge", "A negative price is refused", expect=0)
    assert NEGATIVE in shop.prompts("2")[0]
    assert in_head(shop, REVIEW_FILE) and in_head(shop, "tests/test_more.py") and shop.is_clean()


OPINION, SHOWN = Complaint("It is slow"), Complaint("It crashes", tests=["t.py::crash"])
UNMET, AGAIN = Complaint("No refunds", criterion="Refunds"), Complaint("it is  UNTIDY")
RULES = {
    "a first review's opinion": (0, {"mended": []}, OPINION, [1]),
    "the released form, however late": (5, {}, OPINION, [2]),
    "an opinion, after the old objection is mended": (1, {"mended": [1]}, OPINION, []),
    "an opinion, after it is withdrawn": (1, {"withdrawn": [1]}, OPINION, []),
    "an opinion, while it is not marked": (1, {"mended": []}, OPINION, [2]),
    "a demonstration in the second review": (1, {"mended": [1]}, SHOWN, [2]),
    "a demonstration in the third": (2, {"mended": [1]}, SHOWN, []),
    "an unmet criterion in the third": (2, {"mended": [1]}, UNMET, [2]),
    "the old objection again": (2, {"mended": [1]}, AGAIN, [1]),
    "the old objection again, by its number": (2, {}, Complaint("Still a mess", repeats=1), [1]),
}


@pytest.mark.parametrize(("earlier_reviews", "marks", "complaint", "blocking"), RULES.values(), ids=RULES)
def test_what_blocks_depends_on_the_reviews_so_far(earlier_reviews, marks, complaint, blocking):
    raised = [Objection(number=1, reason="It is untidy")] if earlier_reviews else []
    earlier = Objections(reviews=earlier_reviews, raised=raised)
    after, _ = after_review(earlier, ReviewReply(criteria=[], **marks), [complaint], ())
    assert [objection.number for objection in after.open] == blocking
    assert any(complaint.reason in note for note in after.notes) == (not blocking)


REPORTED = [
    "a.py::test_x[1]",
    "a.py::test_x[2]",
    "a.py::TestCart::test_y",
    "b.ts::cart > adds one",
    "::TestGo",
    "c.py",
]


@pytest.mark.parametrize(
    ("citation", "meant"),
    [
        ("a.py", [0, 1, 2]),
        ("a.py::test_x", [0, 1]),
        ("a.py::test_x[2]", [1]),
        ("a.py::TestCart", [2]),
        ("a.py::test_y", [2]),
        ("a.py::test", []),
        ("b.ts::cart adds one", [3]),
        ("b.ts::cart::adds one", [3]),
        ("b.ts::adds one", [3]),
        ("x_test.go::TestGo", [4]),
        ("c.py::test_in_a_broken_file", [5]),
        ("", []),
    ],
)
def test_a_citation_may_name_a_test_as_people_do(citation, meant):
    assert meant_by(citation, REPORTED) == [REPORTED[index] for index in meant]
