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
const until = (happened) => { for (let n = 0; n < 1500 && !happened(); n++) sleep(100); };
const isGone = (group) => { try { process.kill(-group, 0); return false; } catch { return true; } };
"""
# At the lowest priority, ESLint looks into lib only once the test has done its deed.
ESLINT_CONFIG = """
const priority = require("os").getPriority();
note("lint", priority === 19 ? "beside" : "alone");
if (priority === 19) {
  const group = require("child_process").execSync(`ps -o pgid= -p ${process.pid}`);
  fs.writeFileSync("OUTSIDE/group", group);
  until(() => count("done"));
}
module.exports = [{ rules: { "no-debugger": "error" } }];
"""
# Its first run is long. The later ones wait for ESLint to end, and the second does the deed.
TEST = """
require("node:test")("waits", () => {
  note("runs");
  const runs = count("runs");
  if (runs === 1) return sleep(5000);
  if (runs === 2) until(() => count("group"));
  if (!WAITS) return;
  if (runs === 2) { DEED; note("done"); }
  until(() => count("group") && isGone(Number(fs.readFileSync("OUTSIDE/group", "utf8"))));
  fs.rmSync("OUTSIDE/group");
  if (runs === 2) { UNDOING; }
});
"""


@pytest.fixture
def run(repo, node_modules):
    """Gives the result, the rounds' steps, and how each run of ESLint went."""

    def run(step, deed="", undoing="", expect=0, waits=True):
        test = TEST.replace("UNDOING", undoing).replace("DEED", deed).replace("WAITS", json.dumps(waits))
        package = {"scripts": {"lint": "eslint .", "test": "node --test"}}
        repo.write({"package.json": json.dumps(package), ".gitignore": "node_modules\n", "lib/app.js": "\n"})
        for name, text in {"eslint.config.js": ESLINT_CONFIG, "app.test.js": test}.items():
            repo.write({name: (MEETING + text).replace("OUTSIDE", str(repo.outside))})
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
    result, _, lints = run(DONE, 'fs.writeFileSync("lib/draft.js", "debugger;")', 'fs.rmSync("lib/draft.js")')
    assert lints == ["alone", "beside", "alone", "beside"]
    assert all(event["verdict"]["ok"] for event in result.events("verdict") if event["phase"] != "base")


@pytest.mark.slow
def test_a_test_cannot_hide_a_fault_from_the_lint_for_a_moment(run):
    hides, restores = 'fs.writeFileSync("lib/app.js", "")', 'fs.writeFileSync("lib/app.js", "debugger;")'
    result, _, lints = run(DONE + writes({"lib/app.js": "debugger;"}), hides, restores, expect=1)
    assert lints == ["alone", "beside", "alone"]
    assert "no-debugger" in result.events("attempt_finished")[0]["feedback"]


@pytest.mark.slow
def test_a_lint_that_gets_no_time_is_ended_and_runs_alone_from_then_on(run):
    result, steps, lints = run(DONE, waits=False)
    assert steps == ["lint", "lint, test", "lint"]
    assert lints == ["alone", "beside", "alone", "alone"]
    assert all(event["verdict"]["ok"] for event in result.events("verdict") if event["phase"] != "base")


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
