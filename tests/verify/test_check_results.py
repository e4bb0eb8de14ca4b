"""Checks run through the real test runners, and what is read from them."""

import json
import os

import pytest

PASSING = "def test_ok(): pass\n"
MIXED_JS = """
describe("sum", () => {
  test("adds", () => {});
  test("adds", () => { throw new Error("two is not three"); });
  test.skip("later", () => {});
  test.todo("some day");
});
"""
MIXED_RESULTS = {
    "a.test.js::sum > adds": "passed",
    "a.test.js::sum > adds #2": "failed",
    "a.test.js::sum > later": "skipped",
    "a.test.js::sum > some day": "skipped",
    "b.test.js": "broken",
}
NODE_TEST = 'const { describe, test } = require("node:test");\n'


@pytest.fixture
def node_project(repo, node_modules):
    (repo.root / "node_modules").symlink_to(node_modules)
    return lambda **scripts: repo.write({"package.json": json.dumps({"scripts": scripts})})


def test_pytest_reports_each_test_through_make_and_a_replaced_pythonpath(repo, check):
    repo.write(
        {
            "Makefile": "test:\n\tPYTHONPATH=src pytest -q\n",
            "src/base.py": "class Base:\n    def test_inherited(self): pass\n",
            "tests/test_broken.py": "import nothing_of_the_kind\n",
            "tests/v1.2/test_a.py": """
                import pytest, base
                class TestChild(base.Base): pass
                @pytest.mark.parametrize("n", [1, 2.5])
                def test_one(n): assert n == 1
                @pytest.mark.xfail
                def test_known(): assert False
            """,
        }
    )
    repo.commit()
    result = check("make test")
    assert result.tests == {
        "tests/test_broken.py": "broken",
        "tests/v1.2/test_a.py::TestChild::test_inherited": "passed",
        "tests/v1.2/test_a.py::test_one[1]": "passed",
        "tests/v1.2/test_a.py::test_one[2.5]": "failed",
        "tests/v1.2/test_a.py::test_known": "skipped",
    }
    assert "assert 2.5 == 1" in result.excerpt
    assert "ralph_check" not in result.excerpt
    assert repo.is_clean()


def test_several_runs_in_one_command_all_count_with_paths_from_the_root(repo, check):
    repo.write({f"{folder}/test_a.py": PASSING for folder in ("one/tests", "two/tests", "three/tests")})
    repo.write({"three/pytest.ini": "", "test_b.py": PASSING})
    result = check(
        "pytest -q test_b.py && pytest -q three && for d in one two; do (cd $d && pytest -q); done"
    )
    files = ["test_b.py", "one/tests/test_a.py", "two/tests/test_a.py", "three/tests/test_a.py"]
    assert result.tests == {f"{file}::test_ok": "passed" for file in files}


def test_a_pytest_that_a_test_starts_is_not_counted(repo, check):
    outer = "import os\ndef test_outer(): assert os.system('pytest inner.py')\n"
    repo.write({"test_a.py": outer, "inner.py": "def test_inner(): assert False\n"})
    assert check("pytest").tests == {"test_a.py::test_outer": "passed"}


@pytest.mark.parametrize(
    ("files", "tests"),
    [
        ({"pytest.py": "print('1 passed')"}, None),
        ({"test_a.py": "import os; os._exit(0)"}, None),
        ({"test_a.py": "import pytest\ndef test_a(): pytest.exit('bye', 0)"}, {}),
    ],
)
def test_exiting_0_without_running_tests_passes_no_test(repo, check, files, tests):
    repo.write(files)
    result = check("python -m pytest")
    assert (result.code, result.tests) == (0, tests)


@pytest.mark.parametrize(("option", "ini"), [("--junitxml=out.xml", ""), ("", "--junitxml=out.xml")])
def test_a_projects_own_junit_file_is_still_written_and_is_read(repo, check, option, ini):
    repo.write({"test_a.py": PASSING, "pytest.ini": f"[pytest]\naddopts = {ini}\n"})
    result = check(f"pytest -q {option} && test -s out.xml")
    assert (result.code, result.tests) == (0, {"test_a.py::test_ok": "passed"})


def test_a_pytest_that_refuses_the_probe_runs_without_it(repo, check):
    repo.write({"test_a.py": PASSING})
    assert check("pytest -p no:junitxml").code == 0


def test_only_the_wanted_files_run_unless_that_alone_fails_the_check(repo, check):
    repo.write({"a/test_a.py": PASSING, "b/test_b.py": PASSING})
    narrow = {"only": ["b/test_b.py"], "known_files": ["a/test_a.py", "b/test_b.py"]}
    assert list(check("pytest", **narrow).tests) == ["b/test_b.py::test_ok"]
    assert check("pytest a && pytest b", **narrow).code == 0


@pytest.mark.parametrize("script", ["vitest --globals", "jest"])
def test_vitest_and_jest_report_each_test_through_npm(repo, check, node_project, script):
    node_project(test=script)
    repo.write({"a.test.js": MIXED_JS, "b.test.js": "syntax error(", "[c].test.js": "test('c', () => {})"})
    result = check("npm test")
    assert result.tests == {**MIXED_RESULTS, "[c].test.js::c": "passed"}
    assert "two is not three" in result.excerpt
    known = ["a.test.js", "b.test.js", "[c].test.js"]
    assert check("npm test", only=known[:2], known_files=known).tests == MIXED_RESULTS


def test_node_test_keeps_its_reporter_and_passes_no_file_for_merely_loading(repo, check, node_modules):
    repo.write(
        {
            "a.test.js": NODE_TEST + MIXED_JS,
            "b.test.js": "syntax error(",
            "empty.test.js": "",
            "exits.test.js": NODE_TEST + "test('never', () => {}); process.exit(0);",
        }
    )
    result = check("node --test --test-reporter=spec")
    assert result.tests == MIXED_RESULTS
    assert "✖ adds" in result.excerpt
    assert check("node --test empty.test.js").tests == {}


def test_workspaces_and_a_second_runner_report_together(repo, check, node_modules):
    repo.write({"package.json": '{"workspaces": ["packages/*"]}', "test_a.py": PASSING})
    for name in "ab":
        manifest = json.dumps({"name": name, "scripts": {"test": "node --test"}})
        test = NODE_TEST + "test('x', () => {})"
        repo.write({f"packages/{name}/package.json": manifest, f"packages/{name}/x.test.js": test})
    ids = {"packages/a/x.test.js::x", "packages/b/x.test.js::x", "test_a.py::test_ok"}
    assert set(check("npm test --workspaces && pytest").tests) == ids


def test_any_runner_reports_through_junit_but_a_stale_file_never_counts(repo, check):
    cases = '<testcase classname="Cart" name="adds"/><testcase name="b" file="x.rb"><failure/></testcase>'
    repo.write({"made.xml": f"<testsuite>{cases}</testsuite>", "x.rb": "", "out/keep": ""})
    tests = {"::Cart > adds": "passed", "x.rb::b": "failed"}
    assert check("cp made.xml out/1.xml", junit="out/*.xml").tests == tests
    assert check("true", junit="out/*.xml").tests is None
    assert check("echo '<testsuite' > out/1.xml", junit="out/*.xml").tests is None


def test_verbose_unittest_is_read_from_its_output(repo, check):
    source = '''
        import sys, unittest
        class Cart(unittest.TestCase):
            def test_logs(self):
                """Has a docstring."""
                print("noise", file=sys.stderr)
            def test_fails(self): self.fail()
            @unittest.skip("later")
            def test_later(self): pass
    '''
    repo.write({"tests/test_a.py": source, "tests/test_b.py": "import nothing_of_the_kind"})
    assert check("python -m unittest discover -v -s tests").tests == {
        "tests/test_a.py::Cart::test_logs": "passed",
        "tests/test_a.py::Cart::test_fails": "failed",
        "tests/test_a.py::Cart::test_later": "skipped",
        "tests/test_b.py": "broken",
    }


@pytest.mark.parametrize(
    ("output", "names"),
    [
        (
            "test m::a ... ok\ntest m::b ... FAILED\ntest m::c ... ignored, slow\ntest result: FAILED.",
            "m::{}",
        ),
        (
            "=== RUN   a\n--- PASS: a (0s)\n--- FAIL: b (0s)\n    --- SKIP: c (0s)\nFAIL\tx/m\t0.1s\n",
            "x/m.{}",
        ),
    ],
)
def test_output_in_the_form_of_cargo_or_go_is_read(repo, check, output, names):
    repo.write({"output": output})
    outcomes = {"a": "passed", "b": "failed", "c": "skipped"}
    assert check("sed '' output").tests == {"::" + names.format(name): outcomes[name] for name in outcomes}


@pytest.mark.parametrize("command", ["python -c 'import app; app.x + 1'", "mypy app.py"])
def test_no_cache_hides_a_change_that_keeps_a_files_size_and_time(repo, check, command):
    codes = []
    for value in ("111", "'1'"):
        repo.write({"app.py": f"x: int = {value}\n"})
        os.utime(repo.root / "app.py", (1e9, 1e9))
        codes.append(check(command).code)
    assert codes == [0, 1]


def test_checks_run_as_in_ci_with_task_caches_off(check):
    assert check("""sh -c 'printenv CI TURBO_FORCE NX_SKIP_NX_CACHE; exit 1'""").excerpt == "true\ntrue\ntrue"


def test_a_check_that_exits_0_when_it_is_timed_out_has_failed(check):
    result = check("trap 'exit 0' TERM; sleep 60 & wait", timeout=0.3)
    assert result.timed_out
    assert result.code != 0
