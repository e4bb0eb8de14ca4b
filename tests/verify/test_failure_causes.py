"""Why each test failed, as read from the real test runners."""

import pytest

from ralph.verify.checks.rules import cause_of, outcome_of, ran_to_its_end

PYTHON_APP = """
    def add(a, b): return a + b
    def nothing(): pass
    def raises(): raise ValueError("no stock")
    def has_a_typo(): return totl
    def insists(): assert False
    def reaches(): return Cart().lines
    class Cart: pass
"""
# The body of a test, and why it fails.
PYTHON_TESTS = {
    "assert app.add(1, 1) == 3": "assertion",
    "unittest.TestCase().assertEqual([1], [2])": "assertion",
    "mock.Mock().assert_called_once()": "assertion",
    "assert 0, 'Traceback (most recent call last):\\n  File \"app.py\", line 1\\nImportError'": "assertion",
    "app.double(2)": "missing-name",
    "from app import double": "missing-name",
    "app.add(1, 2, double=True)": "missing-name",
    "app.Cart().double()": "missing-name",
    "mock.patch('app.double').start()": "missing-name",
    "ap.add(1, 2)": "own-error",
    "app.raises()": "other",
    "app.has_a_typo()": "other",
    "app.insists()": "other",
    "app.reaches()": "other",
    "app.nothing().total": "other",
}
PYTHON_FILES = {
    "from app import double": "missing-name",
    "import shop.double": "missing-name",
    "def test(:": "own-error",
    "X = undefined": "own-error",
    "import unparsable": "other",
    "import app; app.raises()": "other",
}
JS_APP = """
    const add = (a, b) => a + b;
    const raises = () => { throw new Error("no stock"); };
    const hasATypo = () => totl;
    const reaches = () => ({}).lines();
"""
JS_TESTS = {
    "assert.strictEqual(app.add(1, 1), 3)": "assertion",
    "app.double(2)": "missing-name",
    "new app.double()": "missing-name",
    "ap.add(1, 2)": "own-error",
    "app.raises()": "other",
    "app.hasATypo()": "other",
    "app.reaches()": "other",
    "JSON.parse('{')": "other",
}
EXPECTATIONS = {
    "expect(app.add(1, 1)).toBe(3)": "assertion",
    "expect(() => app.add(1, 1)).toThrow()": "assertion",
    "expect(app.double).toBeDefined()": "missing-name",
    "expect(typeof app.double).toBe('function')": "missing-name",
}
JS_FILES = {
    "import './double.js';": "missing-name",
    "syntax error(": "own-error",
    "undefinedName();": "own-error",
    "import './throws.js';": "other",
}


@pytest.fixture
def python_project(repo):
    repo.write(
        {"app.py": PYTHON_APP, "unparsable.py": "def (:", "shop/__init__.py": "", "tests/__init__.py": ""}
    )
    repo.write({f"tests/test_{n}.py": text for n, text in enumerate(PYTHON_FILES)})
    methods = "".join(f"    def test_{n}(self): {body}\n" for n, body in enumerate(PYTHON_TESTS))
    head = "import app, unittest\nfrom unittest import mock\nclass T(unittest.TestCase):\n"
    repo.write({"tests/test_all.py": head + methods})
    return {f"tests/test_{n}.py": text for n, text in enumerate(PYTHON_FILES)} | {
        f"tests/test_all.py::T::test_{n}": body for n, body in enumerate(PYTHON_TESTS)
    }


@pytest.mark.parametrize(
    ("command", "junit"),
    [
        ("python -m pytest -q", None),
        ("python -m pytest --tb=short", None),
        ("python -m pytest --tb=native", None),
        ("cd tests && PYTHONPATH=.. pytest", None),
        ("python -m pytest --junitxml=out.xml", "out.xml"),
        ("{oldest}/venv/bin/python -m pytest", None),
        ("python -m unittest discover -v", None),
    ],
)
def test_python_failures_have_their_causes(check, python_project, oldest_tools, command, junit):
    result = check(command.format(oldest=oldest_tools), junit=junit)
    assert {python_project[id]: cause for id, cause in result.causes.items()} == PYTHON_TESTS | PYTHON_FILES
    assert result.messages["tests/test_all.py::T::test_10"] == "ValueError: no stock"
    assert result.missing_names == {id: "double" for id in result.causes if "double" in python_project[id]}


def test_pytests_own_complaints_are_told_from_failed_expectations(repo, check):
    tests = """
        import pytest
        def test_fixture(nowhere): pass
        def test_raises():
            with pytest.raises(ValueError): pass
        def test_has(): assert hasattr(pytest, "double")
        def test_chained():
            try: import nowhere
            except ImportError: assert 1 == 2
    """
    table = "import pytest\n@pytest.mark.parametrize('n', [1])\ndef test_it(m): pass\n"
    repo.write({"test_a.py": tests, "test_b.py": table})
    assert check("pytest").causes == {
        "test_a.py::test_fixture": "own-error",
        "test_a.py::test_raises": "assertion",
        "test_a.py::test_has": "missing-name",
        "test_a.py::test_chained": "assertion",
        "test_b.py": "own-error",
    }


def as_commonjs(text):
    return text.replace("import './", "require('./").replace(".js';", ".js');")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "head"),
    [
        ("{newest}/vitest --globals", "esm"),
        ("{oldest}/vitest --globals", "esm"),
        ("{newest}/jest", "commonjs"),
        ("{oldest}/jest", "commonjs"),
        ("node --test", "commonjs"),
        ("node --test", "esm"),
        ("{newest}/bun test", "esm"),
    ],
)
def test_javascript_failures_have_their_causes(repo, check, node_modules, oldest_tools, command, head):
    tests = JS_TESTS if "node " in command else JS_TESTS | EXPECTATIONS
    files = {f"{n}.test.js": text for n, text in enumerate(JS_FILES)}
    imports = {"* as app": "./app.js", "assert": "assert"} | (
        {"test": "node:test"} if "node " in command else {}
    )
    if head == "esm":
        repo.write({"package.json": '{"type": "module"}', **files})
        lines, exports = [f"import {name} from '{module}';" for name, module in imports.items()], "export"
    else:
        repo.write({"package.json": "{}", **{name: as_commonjs(text) for name, text in files.items()}})
        lines = [f"const {name.split()[-1]} = require('{module}');" for name, module in imports.items()]
        exports = "module.exports ="
    lines += [f"test('{n}', () => {{ {body}; }});" for n, body in enumerate(tests)]
    repo.write(
        {
            "app.js": f"{JS_APP}{exports} {{ add, raises, hasATypo, reaches }};",
            "all.test.js": "\n".join(lines),
        }
    )
    repo.write({"throws.js": "throw new Error('no settings');"})

    result = check(command.format(newest=node_modules / ".bin", oldest=oldest_tools / "node_modules/.bin"))
    sources = files | {f"all.test.js::{n}": body for n, body in enumerate(tests)}
    assert {sources[id]: cause for id, cause in result.causes.items()} == tests | JS_FILES, result.messages
    assert result.messages["all.test.js::4"].lower() == "error: no stock"
    assert result.missing_names["0.test.js"] == result.missing_names["all.test.js::1"] == "double"


def test_another_runners_junit_file_gives_messages_and_tells_assertions_by_their_type(repo, check):
    cases = (
        '<testcase name="a"><failure type="org.opentest4j.AssertionFailedError" message="not 3"/></testcase>'
        '<testcase name="b"><error type="java.io.IOException">no disk</error></testcase>'
    )
    repo.write({"made.xml": f"<testsuite>{cases}</testsuite>"})
    result = check("cp made.xml out.xml", junit="out.xml")
    assert result.causes == {"::a": "assertion", "::b": "other"}
    assert result.messages == {"::a": "not 3", "::b": "no disk"}


@pytest.mark.parametrize(
    ("conftest", "outcome", "cause"),
    [
        ("from os import double", "failed", "missing-name"),
        ("import os; os._exit(1)", None, None),
        ("(", None, None),
    ],
)
def test_a_run_that_loads_no_test_shows_only_a_missing_name(repo, check, conftest, outcome, cause):
    repo.write({"conftest.py": conftest, "test_a.py": "def test_a(): pass"})
    result = check("pytest")
    assert not ran_to_its_end(result)
    assert (outcome_of(result, "test_a.py::test_a"), cause_of(result, "test_a.py::test_a")) == (
        outcome,
        cause,
    )


@pytest.mark.parametrize("end", ["pytest.exit('bye', 1)", "os.abort()", "raise KeyboardInterrupt"])
def test_a_pytest_that_ends_early_shows_nothing_about_the_later_tests(repo, check, end):
    repo.write(
        {"test_a.py": f"import os, pytest\ndef test_a(): assert 0\ndef test_b(): {end}\ndef test_c(): pass"}
    )
    result = check("pytest")
    assert not ran_to_its_end(result)
    assert outcome_of(result, "test_a.py::test_c") is None


@pytest.mark.slow
def test_a_vitest_whose_worker_dies_shows_nothing_about_that_workers_tests(repo, check, node_modules):
    dies = "test('a', () => process.kill(process.pid, 'SIGKILL')); test('b', () => {})"
    repo.write({"a.test.js": dies, "b.test.js": "test('c', () => expect(1).toBe(2))", "package.json": "{}"})
    result = check(f"{node_modules}/.bin/vitest --globals")
    assert result.tests == {"b.test.js::c": "failed"}
    assert not ran_to_its_end(result)


@pytest.mark.slow
def test_a_file_that_vitest_cannot_load_is_broken_in_its_junit_file_too(repo, check, node_modules):
    repo.write({"a.test.js": "import './double.js'", "package.json": "{}"})
    result = check(f"{node_modules}/.bin/vitest --reporter=junit --outputFile=out.xml", junit="out.xml")
    assert cause_of(result, "a.test.js::any of its tests") == "missing-name"


GO_OUTPUT = """\
# ex/shop/b [ex/shop/b.test]
b/b_test.go:3:26: undefined: Double
=== RUN   TestAdd
    a_test.go:3: got 1
--- FAIL: TestAdd (0.00s)
=== RUN   TestStock
--- FAIL: TestStock (0.00s)
panic: no stock
FAIL\tex/shop/a\t0.004s
FAIL\tex/shop/b [build failed]
"""
CARGO_OUTPUT = """\
test add ... FAILED
test stock ... FAILED
---- add stdout ----
thread 'add' (7) panicked at src/lib.rs:2:31:
assertion failed: false
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
---- stock stdout ----
thread 'stock' (8) panicked at src/lib.rs:1:12:
no stock
failures:
test result: FAILED. 0 passed; 2 failed
"""


def test_the_output_of_go_and_cargo_gives_causes(repo, check):
    repo.write({"go": GO_OUTPUT, "cargo": CARGO_OUTPUT})
    result = check("sed '' go cargo")
    assert {id: (result.causes[id], result.messages[id]) for id in result.tests} == {
        "::ex/shop/a.TestAdd": ("assertion", "a_test.go:3: got 1"),
        "::ex/shop/a.TestStock": ("other", "panic: no stock"),
        "::ex/shop/b": ("missing-name", "b/b_test.go:3:26: undefined: Double"),
        "::add": ("assertion", "assertion failed: false"),
        "::stock": ("other", "no stock"),
    }
