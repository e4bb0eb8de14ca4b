"""What people wait for: stories that each add a function and tests, against the same checks run by hand."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import tomlkit

from .apps import App, test_name
from .project import RALPH, Failed, Project, prd
from .results import Row

_MODULES, _FUNCTIONS = 30, 5
MOST_STORIES = _MODULES - 1
_TARGET = 1.5
_CRITERIA = ["It adds its fee to 10", "It does so for any other amount", "Typecheck passes"]

# It copies the files that lie ready for its story and role, gives the reply, and notes when it ran.
_AGENT = """#!/usr/bin/env bash
now() { echo "${EPOCHREALTIME:-$(perl -MTime::HiRes=time -e 'printf "%.6f", time')}"; }
began=$(now) turn="$HOME/turns/$RALPH_STORY_ID/$RALPH_ROLE"
[ -d "$turn" ] || turn="$HOME/turns/other"
cp -R "$turn/files/." .
cat "$turn/reply"
echo "$began $(now)" >> "$HOME/agents"
"""


def row(folder: Path, app: App, stories: int) -> Row:
    project = prepared(folder, app, stories)
    _by_hand(project, app, 1)  # fills the tools' caches
    by_hand = _by_hand(project, app, stories // 2)
    ours = ralphs_time(project, stories)
    by_hand += _by_hand(project, app, stories - stories // 2)
    measure = f"{stories} stories, {app.name} / {stories} rounds of its checks"
    result = f"{ours / by_hand:.2f}x ({ours:.0f} s / {by_hand:.0f} s)"
    return Row(measure, result, f"at most {_TARGET}x", ours <= _TARGET * by_hand)


def prepared(folder: Path, app: App, stories: int) -> Project:
    """The project with its tools installed, its PRD, and all that the scripted agents will write."""
    project = Project(folder, files=1)
    files = app.settings | {
        "prd.json": prd(stories, acceptanceCriteria=_CRITERIA),
        "ralph.toml": tomlkit.dumps({"agent": {"command": [str(project.agent)]}}),
    }
    for number in range(_MODULES):
        files |= _module(app, f"fees_{number}", _fees_of(number))
    project.prepare(files)
    project.agent.write_text(_AGENT)
    _lay_out(project.home / "turns/other", {}, {"findings": []})
    for number in range(1, stories + 1):
        _lay_out_story(project.home / f"turns/US-{number:04}", app, number)
    if subprocess.run(app.install, shell=True, cwd=project.root, stdout=subprocess.DEVNULL).returncode:
        raise Failed(f"`{app.install}` failed")
    return project


def ralphs_time(project: Project, stories: int) -> float:
    """The whole run, less the agents' time. It counts only if each story earned all its evidence at once."""
    run = project.run(RALPH, "run", "--json")
    events = [json.loads(line) for line in run.output.splitlines() if line.startswith("{")]
    landed = [event for event in events if event["type"] == "story_landed"]
    found = Counter(label for event in landed for label in event["evidence"])
    found.update(criterion["evidence"] for event in landed for criterion in event["criteria"])
    found.update(event["type"] for event in events)
    wanted = {"attempt_started": stories, "tested": stories, "shown": 2 * stories, "holds": stories}
    for what, times in wanted.items():
        if found[what] != times:
            raise Failed(f"{found[what]} times {what}, not {times}:\n{run.output[-1500:]}")
    turns = [line.split() for line in (project.home / "agents").read_text().splitlines()]
    return run.seconds - sum(float(ended) - float(began) for began, ended in turns)


def _by_hand(project: Project, app: App, rounds: int) -> float:
    return sum(project.run("bash", "-c", " && ".join(app.checks)).seconds for _ in range(rounds))


def _fees_of(module: int) -> list[int]:
    return list(range(module * _FUNCTIONS, (module + 1) * _FUNCTIONS))


def _module(app: App, name: str, fees: list[int]) -> dict[str, str]:
    tests = app.tests(name, [(fee, 10) for fee in fees])
    return {app.module_path.format(name): app.module(fees), app.test_path.format(name): tests}


def _lay_out_story(folder: Path, app: App, number: int) -> None:
    """Every other story adds to a module and its tests, and the rest start new ones.

    So does the reviewer, in another rhythm, with a test of its own.
    """
    fee = 1000 + number
    name, fees = (f"new_{number}", [fee]) if number % 2 else (f"fees_{number}", [*_fees_of(number), fee])
    _lay_out(folder / "implement", _module(app, name, fees), {"summary": f"Added fee_{fee}"})

    path, cases = app.test_path.format(f"{name}_amounts"), [(fee, 77)]
    if number % 4 in (2, 3):
        path, cases = app.test_path.format(name), [*((each, 10) for each in fees), *cases]
    rulings = [
        {"index": 1, "met": True, "tests": [f"{app.test_path.format(name)}::{test_name(fee, 10)}"]},
        {"index": 2, "met": True, "tests": [f"{path}::{test_name(fee, 77)}"]},
        {"index": 3, "met": True, "checks": ["typecheck"]},
    ]
    _lay_out(folder / "review", {path: app.tests(name, cases)}, {"criteria": rulings})


def _lay_out(turn: Path, files: dict[str, str], reply: dict[str, object]) -> None:
    (turn / "files").mkdir(parents=True)
    for name, text in files.items():
        (turn / "files" / name).parent.mkdir(exist_ok=True)
        (turn / "files" / name).write_text(text)
    (turn / "reply").write_text(f"```json\n{json.dumps(reply)}\n```\n")
