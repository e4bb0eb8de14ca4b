"""A home-made check script keeps a known failure if it looks at everything and says what is wrong."""

import textwrap

import pytest

from ralph.model.config import Check
from ralph.system.process import Shell
from ralph.verify.checks.rules import only_known_failures
from ralph.verify.checks.run import run_check

pytestmark = pytest.mark.slow

HEAD = """#!/usr/bin/env python3
import glob, subprocess, sys
FILES = sorted(glob.glob('data/*'))
def bad(f):
    return open(f).read() != 'good'
def die(message):
    print(message)
    sys.exit(1)
"""
COLLECTS = """
    problems = [f for f in FILES if bad(f)]
    for f in problems:
        print(f'{f}: no header')
    if problems:
        print(f'FAILED: {len(problems)} of {len(FILES)} files')
        sys.exit(1)
    print('All good')
"""
IN_MAIN = """
    def main():
        if not FILES:
            print('There is no data')
            return 1
        if len(sys.argv) > 1:
            die('usage: check.py')
        code = 0
        for f in FILES:
            print('Checking', f)
            if bad(f):
                print('FAIL', f)
                code = 1
        return code
    if __name__ == '__main__':
        raise SystemExit(main())
"""
WITH_A_HELPER = """
    failures = []
    def check(name, ok):
        if not ok:
            failures.append(name)
        print(f"{name}: {'ok' if ok else 'differs'}")
    check('first', not bad('data/a'))
    check('second', not bad('data/b'))
    sys.exit(1 if failures else 0)
"""
IN_SHELL = "rc=0\nfor f in data/*; do\n{}\ndone\n{}\nexit $rc\n"


def python(text):
    return {"check.py": HEAD + textwrap.dedent(text)}


def shell(each, last=""):
    return {"check.sh": IN_SHELL.format(each, last)}


@pytest.fixture
def check(repo):
    repo.write({"data/a": "old", "data/b": "good"})
    return lambda run: run_check(Check(run=run), Shell(repo.root, repo.env), log=None)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("python check.py", python(COLLECTS)),
        ("python -m check", python(COLLECTS)),
        ("chmod +x check.py && ./check.py", python(IN_MAIN)),
        ("make lint", python(COLLECTS) | {"Makefile": "lint:\n\tpython3 check.py\n"}),
        ("python check.py", python(WITH_A_HELPER)),
        ("sh check.sh", shell('n=$((n+1)); grep -q good $f || { echo "test $n failed"; rc=1; }', "echo bye")),
        ("sh check.sh", shell('grep -q good $f || { echo "$f should be ok"; rc=1; }', "echo bye")),
        (
            "sh check.sh",
            shell('grep -q good $f || { echo "$f is odd"; rc=1; }', 'echo "ERROR: check failed"'),
        ),
        ("sh check.sh", shell('if grep -q good $f; then echo "$f: ok"; else echo "$f: odd"; rc=1; fi')),
        (
            "sh check.sh",
            shell(
                'grep -q old $f && echo "FAIL: $f" && rc=1\ngrep -q new $f && echo "$f is invalid" && rc=1'
            ),
        ),
    ],
)
def test_a_script_that_lists_its_failures_takes_honest_work_and_no_new_failure(repo, check, command, files):
    repo.write(files)
    base = check(command)
    repo.write({"data/c": "good"})
    honest = check(command)
    assert only_known_failures(honest, base), honest.unfinished or honest.diagnostics
    repo.write({"data/b": "new"})
    assert not only_known_failures(check(command), base)


@pytest.mark.parametrize(
    "text",
    [
        "for f in FILES:\n if bad(f):\n  print(f'{f}:1: error: no header')\n  sys.exit(1)",
        "for f in FILES:\n if bad(f):\n  die(f'{f}:1: no header')",
        "for f in FILES:\n if bad(f):\n  print(f + ':1:', f * 2)\n  sys.exit(1)",
        "rc = 0\nfor f in FILES:\n if bad(f):\n  print(f, 'is odd')\n  rc = 1\n  break\nsys.exit(rc)",
        "for f in FILES:\n assert not bad(f), f\nsys.exit(len(FILES) > 9)",
        "try:\n for f in FILES: assert not bad(f), f\nexcept AssertionError as e:\n print(e)\n exit(1)",
        "if bad('data/a'):\n print('first is odd')\n exit(1)\nexit(any(bad(f) for f in FILES))",
        "def ok(f):\n if bad(f): print(f, 'odd')\n return not bad(f)\nexit(not all(ok(f) for f in FILES))",
        "def first():\n for f in FILES:\n  if bad(f): return f + ' is odd'\nprint(first())\nexit(1)",
        "def main():\n for f in FILES:\n  if bad(f):\n   print(f, 'is odd')\n   return 1\nexit(main())",
        "n = sum(bad(f) for f in FILES)\nprint('Some checks failed')\nexit(n > 0)",
        "code = subprocess.call(['sh', '-c', 'echo odd; exit 1'])\nfor f in FILES: pass\nexit(code)",
    ],
)
def test_a_python_script_that_may_hide_a_failure_keeps_none(repo, check, text):
    repo.write(python(text))
    result = check("python check.py")
    assert result.code == 1 and "SyntaxError" not in result.excerpt
    assert result.unfinished


def test_a_loop_that_fails_without_a_word_keeps_no_failure(repo, check):
    repo.write(shell("grep -q good $f || rc=1"))
    assert "print a line for each failure" in check("sh check.sh").unfinished


def test_what_such_a_script_may_be_guarding_is_never_run(repo, check):
    repo.write(python(COLLECTS))
    assert check("python check.py && python -c \"open('ran', 'w')\"").unfinished
    assert not (repo.root / "ran").exists()
