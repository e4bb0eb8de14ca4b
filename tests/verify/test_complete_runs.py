"""A known failure hides no new one. Either the check is made to go on, or its failure is not tolerated."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import DONE, passed, proven, rejected, story, writes

from ralph.model.config import Check
from ralph.project.detection import detect
from ralph.system.process import Shell
from ralph.verify.checks.rules import only_known_failures
from ralph.verify.checks.run import run_check

pytestmark = pytest.mark.slow

# In each project, something early fails for good. Something later passes until `value` no longer says "good".
PYTHON = {
    "a/test_a.py": "def test_old(): assert False\n",
    "b/test_b.py": "def test_value(): assert open('value').read() == 'good'\n",
}
UNITTEST = {
    "test_u.py": """
        import unittest
        class T(unittest.TestCase):
            def test_a(self): self.fail()
            def test_b(self): self.assertEqual(open('value').read(), 'good')
    """
}
OLD_JS = "test('old', () => { throw new Error('old') });\n"
VALUE_JS = """test('value', () => {{
    if (require('fs').readFileSync('{}', 'utf8') != 'good') throw new Error('new')
}});
"""
JS = {"a.test.js": OLD_JS + VALUE_JS.format("value")}
# Jest starts with the larger file.
TWO_JS_FILES = {"a.test.js": OLD_JS + "//" * 999, "b.test.js": VALUE_JS.format("value")}
NODE_TEST = "const { test } = require('node:test');\n"
OLD_TYPE_ERROR = {"old.py": "x: int = ''\n"}
TESTED_IN_WORKSPACES = {
    "p/a/x.test.js": NODE_TEST + OLD_JS,
    "p/b/x.test.js": NODE_TEST + VALUE_JS.format("../../value"),
}
COUNTING_SCRIPT = """
    set -eu
    cd "$(dirname "$0")"
    if [ -d .venv ]; then . .venv/bin/activate; fi
    failed=0
    for folder in a b; do
        pytest $folder || failed=$((failed + 1))
    done
    exit $failed
"""
GO = {
    "go.mod": "module m\ngo 1.20\n",
    "m_test.go": """
        package m
        import ("os"; "testing")
        func TestOld(t *testing.T) { t.Fatal("old") }
        func TestValue(t *testing.T) {
            if v, _ := os.ReadFile("value"); string(v) != "good" { t.Fatal("new") }
        }
    """,
}
RUST = {
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\n',
    "src/lib.rs": "#[test] fn old() { panic!() }",
    "tests/later.rs": '#[test] fn value() { assert_eq!(std::fs::read_to_string("value").unwrap(), "good") }',
}


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


def workspaces(script="node --test", manager="npm@11.0.0"):
    """b depends on a, so that it comes later in any order."""
    root = {"name": "root", "private": True, "workspaces": ["p/*"], "packageManager": manager}
    member = {"version": "1.0.0", "scripts": {"test": script}}
    return {
        "package.json": json.dumps(root),
        "p/a/package.json": json.dumps({"name": "a", **member}),
        "p/b/package.json": json.dumps({"name": "b", **member, "dependencies": {"a": "1.0.0"}}),
        "pnpm-workspace.yaml": "packages:\n  - p/*\nlinkWorkspacePackages: true\n",
        "turbo.json": json.dumps({"tasks": {"test": {"dependsOn": ["^test"]}}}),
        **TESTED_IN_WORKSPACES,
    }


def with_root_script(test):
    return {
        "package.json": json.dumps(json.loads(workspaces()["package.json"]) | {"scripts": {"test": test}})
    }


@pytest.fixture
def check(repo, node_modules, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", repo.env["XDG_CACHE_HOME"])
    repo.env["PATH"] += f":{node_modules / '.bin'}"
    repo.env["TURBO_TELEMETRY_DISABLED"] = "1"
    repo.write({"value": "good"})
    return lambda run, **more: run_check(Check(run=run, **more), Shell(repo.root, repo.env), log=None)


def assert_tells_old_from_new(repo, check, command, breaking=None, **settings):
    base = check(command, **settings)
    assert only_known_failures(base, base), base.unfinished or base.excerpt
    repo.write(breaking or {"value": "bad"})
    broken = check(command, **settings)
    assert not broken.unfinished
    assert not only_known_failures(broken, base)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("pytest -x", PYTHON),
        ("python -m pytest -qx --sw", PYTHON),
        ("pytest", {**PYTHON, "pytest.ini": "[pytest]\naddopts = --maxfail=1"}),
        ("make test", {**PYTHON, "Makefile": "test:\n\t@echo testing\n\tpytest --exitfirst\n"}),
        ("make test", {**PYTHON, "Makefile": "test: one two\none:\n\tpytest a\ntwo:\n\tpytest b\n"}),
        ("pytest a && pytest b", PYTHON),
        ("cd a && X=.. && pytest && cd $X && pytest b", PYTHON),
        ("mypy old.py && pytest b", {**PYTHON, **OLD_TYPE_ERROR}),
        ("pytest a && grep -q good value", PYTHON),
        ("! grep -Hn False a/*.py && pytest b", PYTHON),
        ("sh ci.sh", {**PYTHON, "ci.sh": "set -e\npython -c pass\npytest -q\necho fine\n"}),
        ("sh ci.sh", {**PYTHON, "ci.sh": "rc=0\npytest a || rc=1\npytest b || rc=1\nexit $rc\n"}),
        ("python -m unittest", UNITTEST),
        ("vitest run --globals --bail 1", JS),
        ("vitest run --globals", {**JS, "vitest.config.mjs": "export default { test: { bail: 1 } }"}),
        ("jest -i --bail", {**package(), **TWO_JS_FILES}),
        ("jest -i", {"jest.config.js": "exports.bail = 1", **TWO_JS_FILES}),
        ("pytest -p xdist -n1 -x", PYTHON),
        ("mocha -b a.test.js", {"a.test.js": JS["a.test.js"].replace("test(", "it(")}),
        ("bun test", JS),
        ("bun test --bail", JS),
        ("npm test", {**JS, **package(pretest="node -e 1", test="node -e 2 && jest")}),
        ("npm test --workspaces", workspaces()),
        ("pnpm -r test", workspaces(manager=None)),
        ("turbo run test", workspaces()),
        ("npm test", {**workspaces(), **with_root_script("turbo run test")}),
        ("pytest -x $(ls -d a b)", PYTHON),
        ("sh ci.sh", {**PYTHON, "ci.sh": COUNTING_SCRIPT}),
        ("turbo test --concurrency=1 --continue=never", workspaces()),
    ],
)
def test_a_check_that_would_stop_at_a_known_failure_goes_on_to_the_new_one(repo, check, command, files):
    repo.write(files)
    assert_tells_old_from_new(repo, check, command)


def test_a_vitest_from_before_bail_is_not_given_that_option(repo, check):
    refuses_bail = "process.exit(process.argv.some((word) => word.startsWith('--bail')) ? 1 : 0)"
    repo.write({"vitest/vitest.mjs": refuses_bail, "vitest/package.json": '{"version": "0.29.7"}'})
    assert check("node vitest/vitest.mjs").code == 0


@pytest.mark.parametrize(("command", "files"), [("go test -v -failfast ./...", GO), ("cargo test", RUST)])
def test_go_and_cargo_go_on_too_even_under_make(repo, check, command, files):
    if not shutil.which(command.split()[0]):
        pytest.skip("scripts/setup installs no compiler")
    repo.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    repo.write({**files, "Makefile": f"test:\n\t{command}\n"})
    assert_tells_old_from_new(repo, check, "make test")


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("mypy .", {}),
        ("ruff check --select F821,F401 .", {"old.py": "import os\n"}),
        ("mypy . && pytest a", PYTHON),
        ("pytest a && mypy .", PYTHON),
        ("make all", {**PYTHON, "Makefile": "all: test types\ntest:\n\tpytest a\ntypes:\n\tmypy .\n"}),
        ("! grep -Hn -e \"''\" -e missing *.py", {}),
        (
            "python lint.txt",
            {"lint.txt": "import glob\nfor f in glob.glob('*.py'): print(f + ':1: bad')\nexit(1)"},
        ),
    ],
)
def test_what_reports_every_fault_keeps_its_known_ones_and_gains_none(repo, check, command, files):
    repo.write(OLD_TYPE_ERROR | files)
    assert_tells_old_from_new(repo, check, command, {"new.py": "missing\n"})


def test_a_new_type_error_is_seen_behind_the_labels_of_a_task_runner(repo, check):
    repo.write(workspaces("node -e 1 && tsc --noEmit x.ts"))
    repo.write({"p/a/x.ts": "let a: number = ''\n", "p/b/x.ts": ""})
    more = {"p/a/x.ts": "let a: number = ''\nlet b: string = 1\n"}
    assert_tells_old_from_new(repo, check, "turbo run test", more)


OPAQUE = "print('FAIL: old')\nexit(1)\n"


@pytest.mark.parametrize(
    ("command", "files", "advice"),
    [
        ("sh ci.sh", {**PYTHON, "ci.sh": "set -eu\npytest a\npytest b\n"}, "a check of its own"),
        ("bash -e ci.sh", {**PYTHON, "ci.sh": "pytest a\npytest b\n"}, "got to `pytest b`"),
        ("sh ci.sh", {**PYTHON, "ci.sh": "die() { exit 1; }\npytest a || die\npytest b\n"}, "`pytest b`"),
        ("for d in a b; do pytest $d || exit 1; done", PYTHON, "loop"),
        ("make test", {**PYTHON, "Makefile": "test:\n\tpytest a\n\tpytest b\n"}, "`pytest b`"),
        ("make b", {**PYTHON, "Makefile": ".PHONY: a b\nb: a\n\tpytest b\na:\n\tpytest a\n"}, "`pytest b`"),
        ("npm test", {**PYTHON, **package(test="pytest a", posttest="pytest b")}, "`pytest b`"),
        ("npm test", {**PYTHON, **OLD_TYPE_ERROR, **package(test="mypy old.py && pytest")}, "`pytest`"),
        ("PYTHONPATH=. pytest -x", PYTHON, "Take out -x"),
        (
            "pytest",
            {**PYTHON, "a/test_a.py": "import pytest\ndef test_a(): pytest.exit('no')"},
            "before its end",
        ),
        ("pytest", {**PYTHON, "conftest.py": "import gone"}, "nothing shows"),
        ("python -m unittest -f", UNITTEST, "Take out"),
        ("mypy .", {"old.py": "def (\n"}, "Mend the error"),
        ("tsc --noEmit x.ts", {"x.ts": "let = = 1"}, "Mend the error"),
        ("mypy . | tail -3", OLD_TYPE_ERROR, "drops a part"),
        ("python run.py", {"run.py": OPAQUE}, "runs_to_end"),
        ("python run.py", {**PYTHON, "run.py": "import os\nexit(os.system('pytest a') > 0)"}, "runs_to_end"),
        ("python -m pyright", {}, "nothing shows"),
        ("sh ci.sh", {**PYTHON, "ci.sh": "out=$(pytest a) || exit 1\npytest b\n"}, "`pytest b`"),
        ("no-such-program", {}, "could not be started"),
        ("npm test", package(test="no-such-program && pytest"), "could not be started"),
    ],
)
def test_a_failure_that_may_hide_others_is_not_tolerated_and_the_fix_is_named(
    repo, check, command, files, advice
):
    repo.write(files)
    result = check(command)
    assert advice in result.unfinished, result.excerpt
    assert not only_known_failures(result, result)


@pytest.mark.parametrize("guard", ["cd missing", "test -f missing", "python run.py", "grep -q bad value"])
def test_what_a_failed_guard_protects_is_never_run(repo, check, guard):
    repo.write({"run.py": OPAQUE})
    assert check(f"{guard} && python -c \"open('ran', 'w')\"").unfinished
    assert not (repo.root / "ran").exists()


def test_an_unknown_runner_is_believed_once_it_is_seen_to_go_on_or_a_person_says_so(repo, check):
    repo.write({"goes_on.py": "print('FAIL: old\\nok later')\nexit(1)", "run.py": OPAQUE})
    assert not check("python goes_on.py").unfinished
    assert not check("python run.py", runs_to_end=True).unfinished


@pytest.mark.parametrize(("cases", "is_finished"), [("PF", False), ("FP", True), ("PFF", True)])
def test_an_unknown_runners_junit_report_must_not_end_at_its_first_failure(repo, check, cases, is_finished):
    xml = "".join(
        f'<testcase name="t{n}">{"<failure/>" * (case == "F")}</testcase>' for n, case in enumerate(cases)
    )
    repo.write({"run.py": f"open('out.xml', 'w').write('<testsuite>{xml}</testsuite>')\nexit(1)"})
    assert (not check("python run.py", junit="out.xml").unfinished) == is_finished


def test_a_runner_that_writes_its_own_junit_report_goes_on_too(repo, check):
    repo.write(PYTHON)
    assert_tells_old_from_new(repo, check, "pytest -x --junitxml=out.xml", junit="out.xml")


def test_bun_reports_each_test_through_a_script_even_where_an_agent_started_ralph(repo, check):
    repo.env["CLAUDECODE"] = "1"
    more = (
        "describe('sum', () => { test('adds', () => {}); test.skip('later', () => {}); test.todo('once') })"
    )
    repo.write({**package(test="bun test"), "a.test.js": OLD_JS + more, "sub/b.test.ts": "syntax error("})
    assert check("bun run test").tests == {
        "a.test.js::old": "failed",
        "a.test.js::sum > adds": "passed",
        "a.test.js::sum > later": "skipped",
        "a.test.js::sum > once": "skipped",
        "sub/b.test.ts": "broken",
    }


def test_the_log_of_a_chain_that_went_on_has_every_link(repo, check):
    repo.write(PYTHON)
    log = repo.outside / "log"
    run_check(Check(run="pytest a && pytest -v b"), Shell(repo.root, repo.env), log=log)
    assert "test_old" in log.read_text()
    assert "test_value PASSED" in log.read_text()


# Through the command


@pytest.fixture
def project(repo):
    def project(check, files):
        repo.configure(checks={"test": check})
        repo.prd(proven())
        repo.commit({"value": "good", **files})
        return repo

    return project


def test_under_exitfirst_a_break_behind_a_known_failure_is_caught_and_honest_work_lands(project):
    repo = project("python -m pytest -x", PYTHON)
    assert "test_value" in rejected(repo, DONE + writes({"value": "bad"}))
    assert passed(repo, DONE + writes({"value": "good"}))["knownFailures"] == {
        "test": ["a/test_a.py::test_old"]
    }


def test_no_story_lands_beside_a_failure_that_stops_a_script(project):
    repo = project("sh ci.sh", {**PYTHON, "ci.sh": "set -e\npytest a\npytest b\n"})
    assert "may hide a new failure" in rejected(repo, DONE)
    assert "This one must pass" in repo.prompts()[0]


def test_no_agent_is_paid_to_keep_a_failure_that_cannot_be_kept(project):
    repo = project("sh ci.sh", {**PYTHON, "ci.sh": "set -e\npytest a\npytest b\n"})
    assert "a check of its own" in repo.ralph("run", "--allow-known-failures", expect=2).text
    assert not repo.prompts()


def test_a_cross_run_that_stops_at_a_known_failure_does_not_clear_a_changed_test(project):
    crashing = "import pytest\ndef test_old(): assert False\ndef test_stop(): pytest.exit('no')\n"
    repo = project("python -m pytest", {**PYTHON, "a/test_a.py": crashing})
    hidden = {
        "a/test_a.py": PYTHON["a/test_a.py"],
        "b/test_b.py": PYTHON["b/test_b.py"].replace("good", "bad"),
    }
    assert "may hide a failure" in rejected(repo, DONE + writes({**hidden, "value": "bad"}))


@pytest.mark.parametrize("manager", ["yarn@4.19.0", "bun@1.5.0"])
def test_the_detected_check_of_workspaces_goes_on_after_one_that_fails(repo, check, manager):
    files = {name: text for name, text in workspaces(manager=manager).items() if "pnpm" not in name}
    repo.write(files)
    detected = detect(repo.root)
    assert check(f"YARN_ENABLE_IMMUTABLE_INSTALLS=false {detected.setup}").code == 0
    assert_tells_old_from_new(repo, check, detected.checks["test"].run)


def test_yarns_foreach_is_known_to_stop_whatever_its_options(repo, check):
    repo.write({name: text for name, text in workspaces(manager="yarn@4.19.0").items() if "pnpm" not in name})
    assert check("YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install").code == 0
    assert "`yarn` stops at" in check("yarn workspaces foreach -A --exclude root run test").unfinished


def test_a_story_that_mends_such_a_failure_lands(project):
    repo = project("python run.py", {"run.py": "import os\nassert os.path.exists('US-001.txt')"})
    assert passed(repo, DONE)["evidence"] == ["checked", "proven"]


def test_the_final_commit_is_not_verified_by_a_run_that_stopped_early(project):
    repo = project("python run.py", {"run.py": OPAQUE})
    repo.prd(story(passes=True))
    result = repo.ralph("run", "--allow-known-failures")
    assert result.code != 0
    assert "runs_to_end" in result.text
    repo.configure(checks={"test": {"run": "python run.py", "runs_to_end": True}})
    assert "final commit is verified" in repo.ralph("run", "--allow-known-failures", expect=0).text
