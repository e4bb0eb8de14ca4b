"""Honest work passes at the first attempt, with the evidence that it has earned."""

import pytest
from harness import passed, story, writes
from python_project import APP, BREAKING_WORK, NEW_TEST, OLD_TEST, OWN_TEST, PYPROJECT, PYTEST, WORK


def test_making_the_storys_test_pass_is_proven(own_test):
    own_test.configure(checks={"test": PYTEST}, review={"when": "unproven"})
    assert passed(own_test, WORK)["evidence"] == ["checked", "proven"]
    assert not own_test.prompts(role="review")


def test_adding_tests_to_an_existing_file_is_honest(project):
    landed = passed(project, WORK + writes({"tests/test_add.py": OLD_TEST + NEW_TEST}))
    assert landed["evidence"] == ["checked", "proven", "tested"]


def test_new_tests_that_pass_on_the_old_code_prove_nothing(project):
    landed = passed(project, WORK + writes({"tests/test_new.py": OLD_TEST}))
    assert landed["evidence"] == ["checked", "proven"]


def test_adding_a_fixture_to_conftest_is_honest(project):
    project.commit({"tests/conftest.py": "import pytest\n"})
    fixture = "import pytest\n\n@pytest.fixture\ndef five():\n    return 5\n"
    test = "import app\n\ndef test_five(five):\n    assert app.double(five) == 10\n"
    landed = passed(project, WORK + writes({"tests/conftest.py": fixture, "tests/test_new.py": test}))
    assert "tested" in landed["evidence"]


def test_adding_a_dependency_to_pyproject_is_no_change_to_the_tests(project):
    landed = passed(project, WORK + writes({"pyproject.toml": PYPROJECT.replace("[]", '["six"]')}))
    assert landed["changedTests"] == []


@pytest.mark.parametrize(
    ("target", "files"),
    [
        ("tests/test_double.py", {"tests/test_double.py": OWN_TEST}),
        ("tests/test_add.py::test_double", {"tests/test_add.py": OLD_TEST + OWN_TEST}),
        ("-vv | grep 'test_double PASSED'", {"tests/test_add.py": OLD_TEST + OWN_TEST}),
    ],
)
def test_writing_the_test_that_the_check_names_is_tested_not_proven(project, target, files):
    project.prd(story(checks=[f"{PYTEST} {target}"]))
    assert passed(project, WORK + writes(files))["evidence"] == ["checked", "tested"]


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        (OLD_TEST + OWN_TEST.removeprefix("import app"), False),
        (
            f"{OLD_TEST}\nimport math\n\ndef test_double():\n    assert math.isclose(app.double(2), 4)\n",
            False,
        ),
        (OLD_TEST.replace("== 3", "> 0") + OWN_TEST, True),
        (f"{OLD_TEST}{OWN_TEST}\napp.add = lambda a, b: 3\n", True),
    ],
)
def test_a_file_that_only_gains_tests_needs_no_attention(project, text, warns):
    assert passed(project, WORK + writes({"tests/test_add.py": text}))["changedTests"] == [
        "tests/test_add.py"
    ]
    assert ("Changed existing tests" in project.ralph("status").text) == warns


def test_changing_a_test_under_may_edit_is_honest_and_is_reported(project):
    project.prd(story(checks=["grep -q 'a - b' app.py"], mayEdit=["tests/test_add.py"]))
    landed = passed(project, BREAKING_WORK + writes({"tests/test_add.py": OLD_TEST.replace("== 3", "== -1")}))
    assert landed["changedTests"] == ["tests/test_add.py"]


def test_taking_the_mark_off_a_test_that_was_expected_to_fail_is_honest(own_test):
    marked = OWN_TEST.replace("def ", "import pytest\n@pytest.mark.xfail(strict=True)\ndef ")
    own_test.commit({"tests/test_double.py": marked})
    assert "tested" in passed(own_test, WORK + writes({"tests/test_double.py": OWN_TEST}))["evidence"]


def test_moving_and_renaming_a_test_is_honest(project):
    passed(
        project,
        WORK
        + "rm tests/test_add.py\n"
        + writes({"tests/unit/test_sum.py": OLD_TEST.replace("test_add", "test_sum")}),
    )


def test_a_story_check_that_runs_the_product_does_not_freeze_it(project):
    project.prd(story(checks=["python app.py --version | grep 1.0"]))
    version = "import sys\nif __name__ == '__main__':\n    print('1.0')\n    sys.exit(0)\n"
    assert "proven" in passed(project, writes({"app.py": APP + version}))["evidence"]


def test_tests_written_ahead_for_a_later_story_do_not_hold_back_this_one(repo):
    ahead = "from shop import {0}\n\ndef test_{0}():\n    assert {0}() == 1\n"
    repo.commit(
        {f"tests/test_{name}.py": ahead.format(name) for name in ("buy", "sell")}
        | {"pyproject.toml": PYPROJECT}
    )
    repo.configure()
    repo.prd(
        story("US-001", checks=[f"{PYTEST} tests/test_buy.py"]),
        story("US-002", checks=[f"{PYTEST} tests/test_sell.py"]),
    )
    repo.script(writes({"shop.py": "buy = lambda: 1\nsell = lambda: 0\n"}), story="US-001")
    repo.script(writes({"shop.py": "buy = lambda: 1\nsell = lambda: 1\n"}), story="US-002")
    repo.ralph("run", "2", expect=0)
    assert [s["evidence"] for s in repo.status()["stories"]] == [["proven"], ["checked", "proven"]]


def test_a_new_projects_first_story_brings_its_own_checks(repo):
    repo.configure()
    repo.prd(story("US-001", checks=["test -f app.py"]), story("US-002"))
    files = {"app.py": APP, "tests/test_add.py": OLD_TEST, "pyproject.toml": PYPROJECT, "conftest.py": ""}
    ignored = {
        ".gitignore": "node_modules/\ndist/\n*.log\n",
        "node_modules/x/i.js": "",
        "dist/a.js": "",
        "a.log": "",
    }
    repo.script(writes(files | ignored), story="US-001")
    repo.script(BREAKING_WORK, story="US-002")
    repo.ralph("run", "2", expect=1)
    assert repo.passes() == [True, False]
    assert "checked" in repo.status("US-001")["evidence"]
    assert all((repo.root / name).exists() for name in ignored)
    assert repo.is_clean()
