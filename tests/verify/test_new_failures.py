"""Beside a known failure, what is new is seen and named, and what fails nothing is not blamed."""

import pytest

from ralph.model.config import Check
from ralph.system.process import Shell
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import fault, only_known_failures
from ralph.verify.checks.run import run_check

pytestmark = pytest.mark.slow

TESTS = """
    test('old', () => { throw new Error('old') });
    test('value', () => { if (require('fs').readFileSync('value', 'utf8') != 'good') throw Error('new') });
"""
REPORT = "/app/a.js\n  1:7  error  'a' is never used  no-unused-vars\n{}\n✖ 2 problems (1 error, 1 warning)\n"


@pytest.fixture
def check(repo):
    (repo.outside / "global").mkdir()
    repo.env["PATH"] = f"{repo.outside / 'global'}:{repo.env['PATH']}"
    return lambda run: run_check(Check(run=run), Shell(repo.root, repo.env), log=None)


def test_a_test_runner_that_is_installed_globally_goes_on_after_a_failure(repo, check, node_modules):
    (repo.outside / "global/vitest").symlink_to((node_modules / ".bin/vitest").resolve())
    repo.write({"a.test.js": TESTS, "value": "good"})
    base = check("vitest run --globals --bail 1")
    assert base.tests == {"a.test.js::old": "failed", "a.test.js::value": "passed"}


@pytest.mark.parametrize(
    ("command", "level", "is_tolerated"),
    [
        ("eslint .", "warning", True),
        ("eslint .", "error", False),
        ("eslint --max-warnings 0 .", "warning", False),
    ],
)
def test_a_new_warning_counts_only_where_it_would_fail_the_linter(repo, check, command, level, is_tolerated):
    scripted = repo.outside / "global/eslint"
    scripted.write_text("#!/bin/sh\ncat report\nexit 1\n")
    scripted.chmod(0o755)
    repo.write({"report": REPORT.format("")})
    base = check(command)
    repo.write({"report": REPORT.format(f"  2:1  {level}  Unexpected console statement  no-console\n")})
    assert only_known_failures(check(command), base) == is_tolerated


def test_the_new_failure_is_named_before_the_known_one():
    def result(*names, **more):
        return CheckResult(code=1, timed_out=False, seconds=1, diagnostics=list(names), **more)

    assert fault(result("a.py: old", "b.py: new"), result("a.py: old")) == "exit code 1: b.py: new"
    before, after = result(tests={"a": "failed"}), result(tests={"a": "failed", "b": "failed"})
    assert fault(after, before).startswith("2 tests failed: b")


def test_the_failure_is_named_with_its_line_numbers(repo, check):
    repo.write({"report": "a.py:12: error: x is already defined on line 3\n"})
    assert fault(check("cat report; exit 1")) == "exit code 1: a.py:12: error: x is already defined on line 3"


def test_a_new_failure_is_not_given_the_line_of_a_known_one_like_it(repo, check):
    repo.write({"report": "a.py:3: error: no x\n"})
    base = check("cat report; exit 1")
    repo.write({"report": "a.py:3: error: no x\na.py:9: error: no x\n"})
    assert fault(check("cat report; exit 1"), base) == "exit code 1: a.py: error: no x"
