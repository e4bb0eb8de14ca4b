"""Runs of only some test files, with the oldest and the newest test runners in common use."""

import json
import sys
from dataclasses import dataclass

import pytest
from harness import passed, rejected, story, writes

pytestmark = pytest.mark.slow


@dataclass
class Suite:
    """A project's test runner. Each of its test files notes that it was loaded."""

    command: str
    log: str

    @property
    def is_python(self):
        return "pytest" in self.command

    def name(self, word, folder="tests"):
        return f"{folder}/test_{word}.py" if self.is_python else f"{folder}/{word}.test.js"

    def app(self, add="a + b", double="0"):
        if self.is_python:
            return {"app.py": f"def add(a, b):\n    return {add}\ndef double(x):\n    return {double}\n"}
        return {"app.js": f"exports.add = (a, b) => {add};\nexports.double = (x) => {double};\n"}

    def file(self, word, *expectations, folder="tests"):
        if self.is_python:
            head = f"import app\nopen({self.log!r}, 'a').write('{word} ')\n"
            test = "def test_{0}():\n    assert app.{1} == {2}\n"
        else:
            head = (
                f"const app = require('../app.js');\nrequire('fs').appendFileSync({self.log!r}, '{word} ');\n"
            )
            head += "const test = require('node:test');\n" if "--test" in self.command else ""
            test = "test('{0}', () => {{ require('assert').strictEqual(app.{1}, {2}); }});\n"
        tests = [test.format(n, *expectation) for n, expectation in enumerate(expectations)]
        return {self.name(word, folder): head + "".join(tests)}


ADDS, DOUBLES = ("add(1, 2)", 3), ("double(2)", 4)


@pytest.fixture
def commands(node_modules, oldest_tools):
    return {
        "oldest pytest": f"{oldest_tools}/venv/bin/python -m pytest tests",
        "newest pytest": f"{sys.executable} -m pytest tests",
        "oldest vitest": f"{oldest_tools}/node_modules/.bin/vitest run --globals --exclude drafts tests/",
        "newest vitest": f"{node_modules}/.bin/vitest run --globals --exclude drafts tests/",
        "oldest jest": f"{oldest_tools}/node_modules/.bin/jest tests/",
        "newest jest": f"{node_modules}/.bin/jest tests/",
        "node": "node --test tests/*.js",
    }


RUNNERS = [f"{age} {runner}" for runner in ("pytest", "vitest", "jest") for age in ("oldest", "newest")]


@pytest.fixture(params=[*RUNNERS, "node"])
def suite(request, repo, commands):
    suite = Suite(commands[request.param], str(repo.outside / "loaded"))
    repo.write(suite.app() | suite.file("add", ADDS) | suite.file("one", ADDS) | suite.file("two", ADDS))
    repo.write({"package.json": "{}", ".gitignore": "node_modules\ncoverage\n.coverage\n"})
    repo.configure(checks={"test": suite.command}, workspace={"setup": ""})
    repo.prd(story(checks=["grep -q '2 . x' app.*"]))
    repo.commit()
    return suite


def loaded(repo):
    return (repo.outside / "loaded").read_text().split()


def test_adding_a_test_to_a_file_is_tested_and_runs_the_other_files_in_no_cross_run(repo, suite):
    landed = passed(repo, writes(suite.app(double="2 * x") | suite.file("add", ADDS, DOUBLES)))
    assert "tested" in landed["evidence"]
    assert loaded(repo).count("add") >= loaded(repo).count("one") + 2


def test_a_test_that_the_old_code_passes_is_not_tested(repo, suite):
    landed = passed(repo, writes(suite.app(double="2 * x") | suite.file("new", ADDS)))
    assert "tested" not in landed["evidence"]


def test_a_test_that_was_edited_to_fit_broken_code_is_named(repo, suite):
    repo.commit(suite.file("add", ("add(2, 2)", 4), ("add(0, 5)", 5)))
    work = suite.app(add="a and a + b" if suite.is_python else "a && a + b", double="2 * x")
    why = rejected(repo, writes(work | suite.file("add", ("add(2, 2)", 4), ("add(0, 5)", 0))))
    assert f"these fail on the new code: {suite.name('add')}::" in why


def test_a_new_file_runs_alone_but_only_if_the_check_would_collect_it(repo, suite, check):
    repo.write(suite.file("new", DOUBLES) | suite.file("draft", ADDS, folder="drafts"))
    known = [suite.name(word) for word in ("add", "one", "two")]
    draft = suite.name("draft", "drafts")
    result = check(suite.command, only=[suite.name("new"), draft], known_files=known)
    assert list(result.causes.values()) == ["assertion"]
    assert check(suite.command, only=[draft], known_files=[*known, suite.name("new")]).tests == {}
    assert loaded(repo) == ["new"]


@pytest.mark.parametrize(
    ("suite", "options"),
    [
        ("oldest pytest", "-p pytest_cov.plugin --cov=. --cov-fail-under=100"),
        ("oldest vitest", "--coverage --coverage.thresholds.lines=100"),
        ("newest jest", """--coverage --coverageThreshold='{"global": {"functions": 100}}'"""),
    ],
    indirect=["suite"],
)
def test_a_coverage_threshold_does_not_cost_a_whole_run(repo, suite, check, options):
    known = [suite.name(word) for word in ("add", "one", "two")]
    assert check(f"{suite.command} {options}", only=known[:1], known_files=known).code == 0
    assert loaded(repo) == ["add"]
    assert check(f"{suite.command} {options}").code == 1


@pytest.mark.parametrize("suite", ["oldest pytest"], indirect=True)
def test_a_run_of_only_the_tests_leaves_out_a_coverage_report(repo, suite, check):
    python, known = suite.command.split()[0], [suite.name(word) for word in ("add", "one", "two")]
    command = f"{python} -m coverage run -m pytest && {python} -m coverage report --fail-under=100"
    assert check(command, only=known[:1], known_files=known, tests_only=True).code == 0
    assert loaded(repo) == ["add"]


@pytest.mark.parametrize("suite", ["newest pytest"], indirect=True)
def test_a_narrowed_run_that_gives_no_report_is_run_again_whole(repo, suite, check):
    repo.write({"conftest.py": "import os\nif '--ignore' in os.environ['PYTEST_ADDOPTS']: os._exit(1)\n"})
    known = [suite.name(word) for word in ("add", "one", "two")]
    result = check(suite.command, only=known[:1], known_files=known)
    assert (result.code, len(result.tests)) == (0, 3)


@pytest.mark.parametrize("suite", ["newest pytest"], indirect=True)
def test_a_run_of_only_the_tests_leaves_out_the_analyzers_but_not_what_prepares(repo, suite, check):
    repo.write({"wrong.py": "x: int = ''\n"})
    command = f"mypy wrong.py && touch ready && {suite.command} && ruff check --select ALL wrong.py"
    narrow = {
        "only": [suite.name("add")],
        "known_files": [suite.name("add"), suite.name("one"), suite.name("two")],
    }
    result = check(command, **narrow, tests_only=True)
    assert (result.code, loaded(repo), (repo.root / "ready").exists()) == (0, ["add"], True)
    assert any("Incompatible types" in line for line in check(command, **narrow).diagnostics)


@pytest.mark.parametrize("suite", ["newest vitest"], indirect=True)
def test_a_typecheck_within_the_test_script_does_not_keep_the_tests_from_running(
    repo, suite, check, node_modules
):
    script = f"{node_modules}/.bin/tsc --noEmit wrong.ts && {suite.command}"
    repo.write({"package.json": json.dumps({"scripts": {"test": script}}), "wrong.ts": "let x: number = '';"})
    narrow = {"only": [suite.name("add")], "known_files": [suite.name("add")]}
    assert check("npm test", **narrow, tests_only=True).tests == {"tests/add.test.js::0": "passed"}
    assert check("npm test", **narrow).code != 0


@pytest.mark.parametrize("suite", ["newest pytest"], indirect=True)
def test_one_crash_of_the_old_tests_is_no_dispute(repo, suite):
    flag = repo.outside / "crashes"
    # It crashes the narrowed run and the whole one that follows.
    crash = f"""
        import os, app
        if app.double(1) and 'double' not in open('{suite.name("add")}').read():
            with open('{flag}', 'a+') as flag:
                flag.write('x'), flag.flush()
                if flag.tell() <= 2: os._exit(1)
    """
    repo.commit({"conftest.py": crash})
    passed(repo, writes(suite.app(double="2 * x") | suite.file("add", ADDS, DOUBLES)))
    assert flag.read_text() == "xxx"


@pytest.mark.parametrize("suite", ["newest pytest"], indirect=True)
@pytest.mark.parametrize("end", ["__import__('os')._exit(1)", "__import__('pytest').exit('bye', 1)"])
def test_old_tests_that_always_crash_on_the_new_code_do_not_clear_their_edit(repo, suite, end):
    repo.commit(suite.file("add", ("add(0, 5)", 5)))
    work = suite.app(add=f"a + b if a else {end}", double="2 * x")
    why = rejected(repo, writes(work | suite.file("add", ("add(1, 5)", 6))))
    assert "does not come to its end" in why
    assert "passes only because" not in why
