"""A detected typecheck and lint run in the time that a long suite leaves, and that changes no verdict."""

import json
from types import SimpleNamespace

import pytest
from harness import DONE, proven, writes

from ralph.model.config import Check
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.schedule import turns
from ralph.verify.checks.spare_time import SpareTime

MEETING = """
const fs = require("fs");
const note = (name, text = "") => fs.appendFileSync(`OUTSIDE/${name}`, `${text}\\n`);
const count = (name) => (fs.existsSync(`OUTSIDE/${name}`) ? fs.readFileSync(`OUTSIDE/${name}`).length : 0);
const sleep = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const until = (name) => { for (let n = 0; n < 1500 && !count(name); n++) sleep(100); };
"""
# At the lowest priority, ESLint looks at the files only once the test has done its deed.
ESLINT_CONFIG = """
const priority = require("os").getPriority();
note("lint", priority === 19 ? "beside" : "alone");
if (priority === 19) {
  until("done");
  process.on("exit", () => note("linted"));
}
module.exports = [{ rules: { "no-debugger": "error" } }];
"""
# Its first run is long, and in its second it waits for ESLint.
TEST = """
require("node:test")("waits", () => {
  note("runs");
  if (count("runs") === 1) sleep(5000);
  if (count("runs") !== 2) return;
  DEED;
  note("done");
  until("linted");
  UNDOING;
});
"""


@pytest.fixture
def run(repo, node_modules):
    """Gives the result, the rounds' steps, and how each run of ESLint went."""

    def run(step, deed="", undoing="", expect=0):
        meeting = MEETING.replace("OUTSIDE", str(repo.outside))
        test = TEST.replace("UNDOING", undoing).replace("DEED", deed)
        package = {"scripts": {"lint": "eslint .", "test": "node --test"}}
        repo.write({"package.json": json.dumps(package), ".gitignore": "node_modules\n", "app.js": "\n"})
        repo.write({"eslint.config.js": meeting + ESLINT_CONFIG, "app.test.js": meeting + test})
        (repo.root / "node_modules").symlink_to(node_modules)
        repo.configure(workspace={"setup": ""})
        repo.prd(proven())
        repo.commit()
        repo.script(step)
        result = repo.ralph("run", "1", "--json", expect=expect)
        steps = [event["name"] for event in result.events("stage_started") if "lint" in event["name"]]
        return result, steps, (repo.outside / "lint").read_text().split()

    return run


@pytest.mark.slow
def test_the_lint_runs_beside_a_suite_that_was_seen_to_wait(run):
    _, steps, lints = run(DONE)
    assert steps == ["lint", "lint, test", "lint, test"]
    assert lints == ["alone", "beside", "beside"]


@pytest.mark.slow
def test_a_file_that_a_test_writes_for_a_moment_fails_no_lint(run):
    result, _, lints = run(DONE, 'fs.writeFileSync("draft.js", "debugger;")', 'fs.rmSync("draft.js")')
    assert lints == ["alone", "beside", "alone", "beside"]
    assert all(event["verdict"]["ok"] for event in result.events("verdict") if event["phase"] != "base")


@pytest.mark.slow
def test_a_test_cannot_hide_a_fault_from_the_lint_for_a_moment(run):
    hides, restores = 'fs.writeFileSync("app.js", "")', 'fs.writeFileSync("app.js", "debugger;")'
    result, _, lints = run(DONE + writes({"app.js": "debugger;"}), hides, restores, expect=1)
    assert lints == ["alone", "beside", "alone"]
    assert "no-debugger" in result.events("attempt_finished")[0]["feedback"]


@pytest.mark.parametrize(
    ("change", "order"),
    [
        ({}, "lint & test"),
        ({"seconds": 2}, "lint; test"),
        ({"share_of_the_cores": 0.9}, "lint; test"),
        ({"lint_code": 1}, "lint; test"),
        ({"is_configured": True}, "lint; test"),
        ({"was_flaky": True}, "lint; test"),
        ({"lint": "tsc -b"}, "lint; test"),
        ({"test": "./generate && pytest"}, "lint; test"),
    ],
)
def test_only_a_green_analyzer_joins_and_only_a_long_steady_suite_that_leaves_cores(tmp_path, change, order):
    usual = {
        "lint": "ruff check .",
        "test": "pytest",
        "seconds": 9,
        "share_of_the_cores": 0.5,
        "lint_code": 0,
    }
    case = SimpleNamespace(**usual | {"is_configured": False, "was_flaky": False} | change)
    checks, spare = {"lint": Check(run=case.lint), "test": Check(run=case.test)}, SpareTime()
    spare.note(checks["lint"], CheckResult(code=case.lint_code), None)
    if case.was_flaky:
        spare.keep_alone(checks["test"])
    spare.note(checks["test"], CheckResult(code=0, seconds=case.seconds), case)
    found = turns(checks, {} if case.is_configured else checks, tmp_path, spare)
    assert "; ".join(" & ".join(turn.checks) for turn in found) == order


def test_an_analyzer_that_gets_no_time_is_not_waited_for_until_its_own_limit():
    lint, test, spare = Check(run="ruff check .", timeout=3600), Check(run="pytest"), SpareTime()
    spare.note(lint, CheckResult(code=0, seconds=10), None)
    spare.note(test, CheckResult(code=0, seconds=100), None)
    assert spare.with_time_limit(lint, test).timeout == 180
    starved = [
        spare.was_starved(lint, CheckResult(code=0, seconds=seconds), CheckResult(code=0, seconds=100))
        for seconds in (110, 170)
    ]
    assert starved == [False, True]
