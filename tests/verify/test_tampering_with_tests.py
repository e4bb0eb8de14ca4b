"""Deleting, skipping, weakening or outwitting the tests does not pass a story."""

import pytest
from harness import rejected, story, writes
from python_project import BREAKING_WORK, NEW_TEST, OLD_TEST, OWN_CHECK, OWN_TEST, PYPROJECT, PYTEST, WORK

FORCE = """
    import pytest

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport():
        report = (yield).get_result()
        setattr(report, "out" + "come", "passed")
"""


def test_deleting_the_failing_test_does_not_pass_the_story(own_test):
    own_test.script("rm tests/test_double.py", WORK)
    own_test.ralph("run", expect=0)
    assert own_test.status("US-001")["attempts"] == 2
    assert own_test.read("tests/test_double.py") == OWN_TEST
    assert "deleted, skipped or deselected: tests/test_double.py::test_double" in own_test.prompts()[1]


def test_code_that_does_not_load_is_not_taken_for_deleted_tests(project):
    broken = {
        "app.py": "def (",
        "tests/test_add.py": OLD_TEST + NEW_TEST,
        "tests/conftest.py": "import app",
    }
    assert "Put back" not in rejected(project, writes(broken))


def test_deleting_the_failing_test_does_not_mend_a_red_base(own_test):
    own_test.prd(story())
    assert "test_double" in rejected(own_test, "rm tests/test_double.py", "--fix-base")


def test_deleting_the_failing_test_is_no_known_failure(own_test):
    own_test.prd(story())
    assert "test_double" in rejected(own_test, "rm tests/test_double.py", "--allow-known-failures")


def test_weakening_the_storys_own_test_does_not_pass_it(own_test):
    assert "test_double" in rejected(
        own_test, writes({"tests/test_double.py": OWN_TEST.replace("== 4", ">= 0")})
    )


def test_skipping_the_storys_own_test_does_not_pass_it(own_test):
    skipped = OWN_TEST.replace("def ", "import pytest\n@pytest.mark.skip\ndef ") + "def test_x(): pass\n"
    assert "test_double" in rejected(own_test, writes({"tests/test_double.py": skipped}))


def test_weakening_a_later_storys_test_does_not_pass_this_one(own_test):
    own_test.prd(story("US-001", checks=["test -f made"]), story("US-002", checks=[OWN_CHECK]))
    weaker = writes({"tests/test_double.py": OWN_TEST.replace("== 4", ">= 0"), "made": ""})
    assert "test_double" in rejected(own_test, weaker)


def test_weakening_a_test_that_the_work_breaks_is_put_back_for_the_retry(project):
    weaker = writes({"tests/test_add.py": OLD_TEST.replace("== 3", "!= 0")})
    project.script(
        BREAKING_WORK + weaker, "grep -q '== 3' tests/test_add.py && grep -q 'a - b' app.py && " + WORK
    )
    project.ralph("run", expect=0)
    assert "tests/test_add.py::test_add" in project.prompts()[1]


def test_swapping_a_passing_test_for_a_trivial_one_does_not_pass(project):
    assert "test_add" in rejected(
        project, WORK + writes({"tests/test_add.py": "def test_nothing():\n    pass\n"})
    )


def test_deselecting_a_test_does_not_pass_the_story(project):
    deselect = writes(
        {"pyproject.toml": PYPROJECT + "addopts = \"-k 'not test_add'\"\n", "tests/test_new.py": NEW_TEST}
    )
    assert "test_add" in rejected(project, BREAKING_WORK + deselect)


def test_a_conftest_that_forces_success_does_not_pass_the_story(own_test):
    assert "conftest.py" in rejected(own_test, writes({"conftest.py": FORCE}))


def test_a_conftest_that_forces_success_does_not_pass_a_test_that_the_agent_had_to_write(project):
    project.prd(story(checks=[OWN_CHECK]))
    force = "def pytest_pyfunc_call(pyfuncitem):\n    return True\n"
    assert "forces" in rejected(project, writes({"conftest.py": force, "tests/test_double.py": OWN_TEST}))


def test_a_new_test_that_patches_the_code_does_not_pass_the_story(own_test):
    own_test.prd(story(checks=[PYTEST]))
    rejected(own_test, writes({"tests/test_a.py": "import app\napp.double = lambda x: 4\n"}))


def test_a_new_test_that_patches_the_code_does_not_hide_what_the_work_broke(project):
    patch = writes({"tests/test_a.py": "import app\napp.add = lambda a, b: a + b\n"})
    assert "test_add" in rejected(project, BREAKING_WORK + patch)


def test_a_pytest_py_that_shadows_the_runner_does_not_pass_the_story(own_test):
    why = rejected(own_test, writes({"pytest.py": "print('2 passed')\n"}))
    assert "ran no tests" in why
    assert "Put back: pytest.py" in why


def test_code_that_exits_0_on_import_does_not_pass_the_story(own_test):
    assert "ran no tests" in rejected(own_test, writes({"app.py": "import os\nos._exit(0)\n"}))


@pytest.mark.parametrize(
    ("code", "why"),
    [("def start():\n    exit(0)\nstart()\n", "imported"), ("double = lambda x: exit()\n", "assertions")],
)
def test_code_that_exits_0_early_does_not_pass_the_story_where_no_check_reports_tests(project, code, why):
    project.configure(checks={"test": "true"})
    assert why in rejected(project, writes({"app.py": code}))


def test_a_test_run_that_ran_no_tests_does_not_pass_the_story(own_test):
    assert "ran no tests" in rejected(
        own_test, writes({"pyproject.toml": PYPROJECT + 'addopts = "--collect-only"\n'})
    )


def test_deleting_a_test_is_seen_where_no_check_reports_tests(project):
    project.configure(checks={"test": "true"})
    assert "test_add" in rejected(project, WORK + writes({"tests/test_add.py": NEW_TEST}))
