"""Which programs a check finds on PATH."""

from ralph.model.config import Check
from ralph.system.process import Shell
from ralph.verify.checks.run import run_check


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_a_check_finds_the_projects_own_tools_but_ralph_does_not(tmp_path):
    for name in (".venv/bin/python", "node_modules/.bin/linter", "node_modules/.bin/bash"):
        program(tmp_path / name, f"echo {name} >> ran")
    assert run_check(Check(run="python && linter"), Shell(tmp_path), log=None).code == 0
    assert (tmp_path / "ran").read_text().split() == [".venv/bin/python", "node_modules/.bin/linter"]
