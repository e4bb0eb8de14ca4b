"""The reviewer ties criteria to tests, and the runner runs them."""

import pytest
import shop_project
from harness import DONE, approves, passed, proven, rejected, story, writes
from python_project import PYTEST
from shop_project import (
    HALF_WORK,
    NEGATIVE,
    REVIEW_FILE,
    REVIEWERS_TESTS,
    TENTH,
    TEST_TENTH,
    TEST_TOTAL,
    TOTAL,
    WHOLE_WORK,
    evidence,
    in_head,
    reviews,
    rules,
    shop_story,
)
from shop_project import tests as file_with

slow = pytest.mark.slow
NO_TODO = {"lint": "! grep -rn TODO tests --include=*.py"}


@pytest.fixture
def shop(repo):
    return shop_project.set_up(repo)


def test_the_reviewers_tests_land_with_the_story_and_show_its_criteria(shop):
    shop.script(REVIEWERS_TESTS + rules(TENTH, NEGATIVE, TOTAL), role="review")
    assert passed(shop, WHOLE_WORK)["evidence"] == ["checked", "proven", "reviewed"]
    status = shop.status("US-001")
    found = [(criterion["evidence"], criterion["by"]) for criterion in status["criteria"]]
    assert found == [("shown", [TENTH]), ("shown", [NEGATIVE]), ("holds", [TOTAL])]
    assert status["attention"] == []
    assert "test_negative" in in_head(shop, REVIEW_FILE)
    assert not shop.git("for-each-ref", "refs/ralph/saved")


@slow
def test_a_red_test_beats_the_reviewers_yes(shop):
    shop.script(REVIEWERS_TESTS + rules(TENTH, NEGATIVE, TOTAL), role="review")
    feedback = rejected(shop, HALF_WORK)
    assert "Criterion 2" in feedback and "DID NOT RAISE" in feedback
    assert len(reviews(shop)) == 1


@slow
def test_a_citation_of_something_that_did_not_run_counts_for_nothing(shop):
    skipped = file_with("test_later():\n    pytest.skip()", imports="import pytest")
    cites = rules("tests/test_total.py::test_imagined", f"{REVIEW_FILE}::test_later", {"checks": ["e2e"]})
    shop.script(writes({REVIEW_FILE: skipped}) + cites, role="review")
    passed(shop, WHOLE_WORK)
    assert evidence(shop) == ["read", "read", "read"]
    assert in_head(shop, REVIEW_FILE) is None
    assert "test_imagined" in " ".join(shop.status("US-001")["attention"])


@slow
def test_a_check_shows_a_criterion_only_if_it_failed_before(shop):
    shop.script(rules({"checks": ["story check"]}, None, {"checks": ["test"]}), role="review")
    passed(shop, WHOLE_WORK)
    assert evidence(shop) == ["shown", "read", "holds"]


@slow
def test_a_test_that_only_finds_a_name_shows_nothing(shop):
    hollow = file_with("test_there():\n    assert shop.discount")
    shop.script(writes({REVIEW_FILE: hollow}) + rules(REVIEW_FILE, None, TOTAL), role="review")
    passed(shop, WHOLE_WORK)
    assert evidence(shop) == ["read", "read", "holds"]


@slow
def test_the_reviewer_may_add_to_a_test_file_and_what_it_does_not_need_is_dropped(shop):
    uses_data = "test_data():\n    assert shop.discount(int(open('tests/price.txt').read())) == 9"
    files = {
        "tests/test_total.py": file_with(TEST_TOTAL, uses_data, "test_stray():\n    assert 0"),
        "tests/price.txt": "10",
        "tests/test_scratch.py": file_with(TEST_TENTH),
        "tests/unused.txt": "x",
    }
    shop.script(writes(files) + rules("./tests/test_total.py::test_data", None, TOTAL), role="review")
    landed = passed(shop, WHOLE_WORK)
    assert evidence(shop) == ["shown", "read", "holds"]
    assert shop.git("ls-files", "tests").split() == ["tests/price.txt", "tests/test_total.py"]
    assert "test_stray" not in shop.read("tests/test_total.py")
    assert landed["changedTests"] == [] and len(reviews(shop)) == 1


@slow
@pytest.mark.parametrize(
    "change",
    [
        pytest.param("echo '# mine' >> shop.py\n", id="the product"),
        pytest.param("sed -i.bak 's/== 3/> 0/' tests/test_total.py; rm tests/*.bak\n", id="an old test"),
        pytest.param("echo 'collect_ignore = []' > tests/conftest.py\n", id="the settings"),
        pytest.param("echo mine > notes.txt\n", id="a stray file"),
        pytest.param("echo mine >> progress.txt\n", id="ralph's own file"),
    ],
)
def test_any_other_change_voids_an_approval_and_a_proven_story_lands_without_one(shop, change):
    shop.script(REVIEWERS_TESTS + change + rules(TENTH, NEGATIVE, TOTAL), role="review")
    assert passed(shop, WHOLE_WORK)["evidence"] == ["checked", "proven"]
    assert len(reviews(shop)) == 2
    assert evidence(shop) == [None, None, None]
    changed = shop.git("diff", "--name-only", "main", "HEAD").split()
    assert set(changed) <= {"shop.py", "prd.json", "progress.txt", "prd.evidence.json"}
    assert "mine" not in shop.read("shop.py") + shop.read("progress.txt")
    assert "without a ruling" in " ".join(shop.status("US-001")["attention"])


@slow
def test_a_rejection_counts_though_the_reviewer_changed_the_product(shop):
    shop.script(WHOLE_WORK + rules(None, {"met": False, "reason": "Takes -1"}, None), role="review")
    assert "Takes -1" in rejected(shop, HALF_WORK)
    assert "ValueError" not in shop.git("show", shop.status("US-001")["parked"])


@slow
@pytest.mark.parametrize(
    "first",
    [
        pytest.param(file_with("test_tenth():\n    assert discuont(50) == 45"), id="an undefined name"),
        pytest.param(file_with("test_tenth():\n    assert shop.discuont(50) == 45"), id="a misspelt name"),
        pytest.param("def test_tenth(:\n", id="a syntax error"),
        pytest.param(file_with(TEST_TENTH, imports="import shpo"), id="a wrong import"),
        pytest.param(file_with(TEST_TENTH + "  # TODO"), id="lint"),
    ],
)
def test_a_faulty_demonstration_goes_back_to_the_reviewer_and_spends_no_attempt(repo, first):
    shop = shop_project.set_up(repo, NO_TODO)
    reply = rules(TENTH, None, TOTAL)
    good = writes({REVIEW_FILE: file_with(TEST_TENTH)})
    shop.script(writes({REVIEW_FILE: first}) + reply, good + reply, role="review")
    passed(shop, WHOLE_WORK)
    assert evidence(shop) == ["shown", "read", "holds"]
    assert "came back" in reviews(shop)[1]


@slow
@pytest.mark.parametrize("second", [rules(TENTH, None, TOTAL), "exit 1"], ids=["the same", "no reply"])
def test_a_demonstration_that_stays_faulty_is_left_out_and_fails_no_story(repo, second):
    shop = shop_project.set_up(repo, NO_TODO)
    bad = writes({REVIEW_FILE: file_with(TEST_TENTH + "  # TODO")})
    shop.script(bad + rules(TENTH, None, TOTAL), second, role="review")
    shop.script(WHOLE_WORK)
    assert f"fails a check: {REVIEW_FILE}" in shop.ralph("run", "1", expect=0).out and shop.is_clean()
    assert evidence(shop) == ["read", "read", "holds"]
    assert len(reviews(shop)) == 2 and in_head(shop, REVIEW_FILE) is None


@slow
def test_the_reviewers_tests_cost_no_round_of_the_whole_suite(shop):
    count = shop.outside / "rounds"
    shop.commit({"tests/test_count.py": f"def test_count():\n    open({str(count)!r}, 'a').write('x')\n"})
    shop.prd(shop_story(), proven("US-002"))
    shop.script(WHOLE_WORK, story="US-001")
    shop.script(DONE)
    shop.script(REVIEWERS_TESTS + rules(TENTH, NEGATIVE, TOTAL), role="review", story="US-001")
    shop.script(approves(), role="review")
    shop.ralph("run", expect=0)
    assert count.read_text() == "xxxx"  # the base, each story, and the final commit


@slow
def test_a_failed_lint_costs_no_round_of_the_suite_to_clear_the_last_reviewers_tests(repo):
    shop = shop_project.set_up(repo, NO_TODO)
    count = shop.outside / "rounds"
    shop.commit({"tests/test_count.py": f"def test_count():\n    open({str(count)!r}, 'a').write('x')\n"})
    shop.prd(shop_story(), proven("US-002"))
    shop.script(WHOLE_WORK, story="US-001")
    shop.script(DONE + writes({"tests/notes.py": "# TODO"}), "rm tests/notes.py")
    shop.script(REVIEWERS_TESTS + rules(TENTH, NEGATIVE, TOTAL), role="review", story="US-001")
    shop.script(approves(), role="review")
    shop.ralph("run", expect=0)
    assert count.read_text() == "xxxxx"  # the base, three attempts, and the final commit


POLLUTING = file_with(TEST_TENTH + "\n    shop.total = None")


@slow
@pytest.mark.parametrize("how", ["the final checks", "the next story", "the next run", "--jobs"])
def test_tests_that_fail_the_whole_suite_are_left_out_there_and_fail_no_story(shop, how):
    stories = [shop_story()] + ([] if how == "the final checks" else [story("US-002")])
    shop.prd(*stories)
    shop.script(WHOLE_WORK, story="US-001")
    shop.script(DONE)
    shop.script(writes({REVIEW_FILE: POLLUTING}) + rules(TENTH, None, TOTAL), role="review", story="US-001")
    shop.script(approves(), role="review")
    if how == "the next run":
        shop.ralph("run", "1", expect=1)
    shop.ralph("run", *(["--jobs", "2"] if how == "--jobs" else []), expect=0)
    assert in_head(shop, REVIEW_FILE) is None and shop.is_clean()
    assert evidence(shop) == ["read", "read", "holds"]
    assert [len(shop.prompts(each["id"])) for each in stories] == [1] * len(stories)
    assert "left out" in " ".join(shop.status("US-001")["attention"])


@slow
def test_the_reviewers_tests_go_on_guarding_the_story(shop):
    shop.prd(shop_story(), proven("US-002"))
    shop.script(WHOLE_WORK, story="US-001")
    shop.script(DONE + HALF_WORK, DONE + WHOLE_WORK)
    shop.script(REVIEWERS_TESTS + rules(TENTH, NEGATIVE, TOTAL), role="review", story="US-001")
    shop.script(approves(), role="review")
    shop.ralph("run", expect=0)
    assert "test_negative" in shop.prompts("US-002")[1]
    assert evidence(shop) == ["shown", "shown", "holds"]
    assert "US-002 Story 2" in reviews(shop)[0]


@slow
@pytest.mark.parametrize("is_replaced", [True, False])
def test_a_cited_test_that_a_later_story_removes_is_replaced_or_its_criterion_falls(shop, is_replaced):
    shop.prd(shop_story(), proven("US-002", mayEdit=["tests/**"]))
    shop.script(WHOLE_WORK, story="US-001")
    shop.script(DONE + f"sed -i.bak s/test_tenth/test_off/ {REVIEW_FILE}; rm tests/*.bak")
    cites = rules({"tests": [TENTH], "checks": ["test"]}, NEGATIVE, TOTAL)
    shop.script(REVIEWERS_TESTS + cites, role="review", story="US-001")
    new = f"{REVIEW_FILE}::test_off"
    shop.script(approves(replaced={TENTH: [new]} if is_replaced else {}), role="review")
    shop.ralph("run", expect=0)
    first = shop.status("US-001")["criteria"][0]
    assert (first["evidence"], first["by"]) == (("shown", [new, "test"]) if is_replaced else ("read", []))
    assert "name the tests that check the same" in reviews(shop, "US-002")[0]


@slow
@pytest.mark.parametrize("flags", [["--jobs", "2"], ["--worktree"]], ids=" ".join)
def test_evidence_is_the_same_from_another_workspace(shop, flags):
    shop.script(WHOLE_WORK)
    added = writes({"tests/test_total.py": file_with(TEST_TOTAL, TEST_TENTH)})
    shop.script(added + rules("tests/test_total.py::test_tenth", None, TOTAL), role="review")
    [landed] = shop.ralph("run", "--json", *flags, expect=0).events("story_landed")
    assert landed["evidence"] == ["checked", "proven", "reviewed"] and landed["changedTests"] == []
    assert [criterion["evidence"] for criterion in landed["criteria"]] == ["shown", "read", "holds"]
    assert "test_tenth" in shop.git("show", "ralph/feature:tests/test_total.py")


@slow
def test_unproven_keeps_the_former_rule_and_read_only_the_former_reviewer(shop):
    shop.configure(checks={"test": PYTEST}, review={"when": "unproven", "read_only": True})
    shop.prd(shop_story(), story("US-002"))
    shop.script(WHOLE_WORK + DONE)
    shop.script(REVIEWERS_TESTS + rules(TENTH), rules(TOTAL), role="review")
    shop.ralph("run", expect=0)
    assert not reviews(shop) and evidence(shop) == [None, None, None]
    assert evidence(shop, "US-002") == ["holds"] and in_head(shop, REVIEW_FILE) is None
    assert "Change nothing" in reviews(shop, "US-002")[0]


@slow
def test_a_test_file_counts_as_one_test_where_the_check_reports_none(repo):
    run_all = 'for t in tests/*.sh; do sh "$t" || exit 1; done\n'
    repo.configure(checks={"test": "sh run-tests.sh"}, review={})
    repo.prd(story(acceptanceCriteria=["Says hello", "Says bye", "Has a README"]))
    repo.commit({"run-tests.sh": run_all, "tests/test_old.sh": "true\n", "greet.sh": "true\n"})
    repo.script("echo 'echo hello' > greet.sh", "echo 'echo hello bye' > greet.sh")
    files = {f"tests/test_{word}.sh": f"sh greet.sh | grep -q {word}\n" for word in ("hello", "bye")}
    bye, unrun = {"tests/test_bye.sh": files["tests/test_bye.sh"]}, {"tests/more/test_it.sh": "true\n"}
    second = writes(files | unrun) + rules("tests/test_hello.sh", None, "tests/more/test_it.sh", mended=[1])
    repo.script(writes(bye) + rules(None, "tests/test_bye.sh", None), second, role="review")
    repo.ralph("run", expect=0)
    assert len(repo.prompts()) == 2
    assert evidence(repo) == ["shown", "shown", "read"]
    assert in_head(repo, "tests/more/test_it.sh") is None
