"""Checks run side by side where they may, cheap ones first, and none runs for nothing."""

import json
import re

import pytest
from harness import DONE, approves, passed, proven, rejected, replies, story, writes
from python_project import FIXED, NEW_TEST, PYTEST, WORK

from ralph.model.config import Check
from ralph.project.detection import detect
from ralph.verify.checks.narrowing import passes_over
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.schedule import batches

# Each run passes only if the other check starts as often, while this one waits.
MEET = """
echo >> "$3/$1"
for _ in $(seq 200); do
    [ "$(cat "$3/$2" | wc -l)" = "$(wc -l < "$3/$1")" ] && exit 0
    sleep 0.05
done
exit 1
"""


def started(result, *stages):
    return [event["name"] for event in result.events("stage_started") if event["stage"] in stages]


def test_parallel_checks_meet_on_the_base_in_the_attempt_and_at_the_end(repo):
    repo.write({"meet.sh": MEET})
    one, other = (f"sh meet.sh {names} {repo.outside}" for names in ("a b", "b a"))
    both_ran = f"cmp {repo.outside}/a {repo.outside}/b"
    repo.configure(
        checks={"a": {"run": one, "parallel": True}, "b": {"run": other, "parallel": True}, "c": both_ran}
    )
    repo.prd(proven())
    repo.commit()
    repo.script(DONE)
    result = repo.ralph("run", "--json", expect=0)
    assert all(event["verdict"]["ok"] for event in result.events("verdict") if event["phase"] != "base")
    assert (repo.outside / "a").read_text() == "\n" * 3


@pytest.mark.slow
def test_each_of_two_parallel_checks_gives_its_own_feedback(repo):
    fails = "test ! -f US-001.txt || {{ echo {} went wrong; exit 1; }}"
    repo.configure(checks={name: {"run": fails.format(name), "parallel": True} for name in ("one", "two")})
    repo.prd(proven())
    repo.commit()
    feedback = rejected(repo, DONE)
    assert "one went wrong" in feedback and "two went wrong" in feedback


@pytest.mark.parametrize(
    ("checks", "order"),
    [
        ("pytest; ruff check .; mypy .", "ruff check .; mypy .; pytest"),
        ("pytest; +ruff check .; +mypy .", "ruff check . & mypy .; pytest"),
        ("+a; b; +c; +d", "a; b; c & d"),
        ("make generate; pytest; mypy .", "make generate; mypy .; pytest"),
        ("./build && pytest; mypy .", "./build && pytest; mypy ."),
        ("pytest --cov; coverage report", "pytest --cov; coverage report"),
        ("vitest run; tsc -b", "vitest run; tsc -b"),
    ],
)
def test_linters_overtake_tests_but_nothing_that_they_may_need(tmp_path, checks, order):
    given = {run.lstrip("+"): Check(run=run.lstrip("+"), parallel="+" in run) for run in checks.split("; ")}
    assert "; ".join(" & ".join(batch) for batch in batches(given, tmp_path)) == order


@pytest.mark.parametrize(
    ("typecheck", "lint", "parallel"),
    [
        ("tsc --noEmit", "eslint .", ["typecheck", "lint"]),
        ("tsc -b", "eslint .", []),
        ("prisma generate && tsc --noEmit", "prisma generate && eslint .", []),
    ],
)
def test_a_detected_typecheck_and_lint_are_parallel_unless_they_write(tmp_path, typecheck, lint, parallel):
    scripts = {"typecheck": typecheck, "lint": lint, "test": "vitest run"}
    (tmp_path / "package.json").write_text(json.dumps({"scripts": scripts}))
    assert [name for name, check in detect(tmp_path).checks.items() if check.parallel] == parallel


@pytest.mark.parametrize(
    ("command", "path", "is_passed_over"),
    [
        ("pytest -q tests/test_a.py", "tests/test_b.py", True),
        ("python -m pytest ./tests/test_a.py::test_one", "tests/test_b.py", True),
        ("pytest tests/test_a.py", "tests/test_a.py", False),
        ("pytest tests/test_a.py", "tests/data.json", False),
        ("pytest -k one", "tests/test_b.py", False),
        ("pytest tests/test_a.py tests/more/", "tests/more/test_b.py", False),
        ("pytest tests/test_a.py tests/test_b*", "tests/test_b.py", False),
        ("ruff check . && pytest tests/test_a.py", "tests/test_b.py", False),
    ],
)
def test_a_check_passes_over_a_file_only_if_it_names_all_that_it_runs(
    tmp_path, command, path, is_passed_over
):
    result = CheckResult(code=0, tests={"tests/test_a.py::test_one": "passed"})
    assert passes_over([path], command, result, tmp_path) == is_passed_over


@pytest.mark.slow
def test_a_storys_check_does_not_run_again_for_a_file_of_the_reviewers_that_it_passes_over(own_test):
    own_test.configure(checks={"test": PYTEST}, review={"when": "auto"})
    own_test.commit()
    ruling = {"index": 1, "met": True, "tests": ["tests/test_more.py::test_more"]}
    own_test.script(writes({"tests/test_more.py": NEW_TEST}) + replies(criteria=[ruling]), role="review")
    own_test.script(WORK)
    result = own_test.ralph("run", "--json", expect=0)
    assert started(result, "check")[-3:] == ["test", "story check", "test, with the reviewer's tests"]
    assert result.events("story_landed")[0]["criteria"][0]["evidence"] == "shown"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "on_landing"),
    [({"app.py": FIXED, "tests/test_more.py": NEW_TEST}, ["build"]), ({"app.py": FIXED}, ["build", "test"])],
)
def test_on_an_unmoved_base_only_tests_that_were_seen_to_run_the_work_are_spared(project, files, on_landing):
    project.configure(checks={"build": "true", "lint": "ruff check --select F .", "test": PYTEST})
    project.prd(story())
    project.commit()
    project.script(writes(files))
    result = project.ralph("run", "--jobs", "2", "--json", expect=0)
    assert started(result, "check") == ["build", "lint", "test", *on_landing]


@pytest.mark.slow
def test_the_log_and_the_report_show_where_the_time_went(repo):
    repo.configure(checks={"test": "sleep 0.3"}, review={"when": "auto"})
    repo.prd(proven())
    repo.commit()
    repo.script("sleep 0.3\n" + approves(), role="review")
    passed(repo, "sleep 0.3\n" + DONE)
    report = repo.outside / "report.html"
    repo.ralph("report", "-o", str(report), expect=0)
    for text in (repo.ralph("log", expect=0).text, report.read_text()):
        assert re.search(r"Time:? agent [\d.]+s .*checks [\d.]+s .*reviewer [\d.]+s", text)
        assert re.search(r"Time in all.*checks on the base [\d.]+s · final checks [\d.]+s", text)
