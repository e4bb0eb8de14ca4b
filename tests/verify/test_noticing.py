"""`tested` means that a test would notice, and no emptied function outlives its run."""

import json
import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from harness import approves, passed, replies, story, wait_for, writes
from python_project import APP, FIXED, NEW_TEST, OLD_TEST, PYTEST

slow = pytest.mark.slow

TRIPLE = APP + "\n\ndef triple(x):\n    return 3 * x\n"
HALVE = "\n\ndef halve(x):\n    return x / 2\n"
IMPORT = "from app import triple\n\n\n"
REAL = IMPORT + "def test_triple():\n    assert triple(2) == 6\n"


@pytest.fixture
def project(project):
    project.prd(story())
    project.commit()
    return project


def judged(repo, files):
    """Whether the story is tested, the cross-run's summary, and the other runs that it took."""
    repo.script(writes(files))
    result = repo.ralph("run", "1", "--json", expect=0)
    assert repo.is_clean()
    verdicts = [event["verdict"] for event in result.events("verdict")]
    summary = next(verdict["summary"] for verdict in verdicts if verdict["name"] == "cross-run")
    runs = [event["name"] for event in result.events("stage_started") if event["stage"] == "cross-run"]
    return "tested" in result.events("story_landed")[0]["evidence"], summary, runs


def test_a_function_that_no_test_misses_is_untested_and_fails_no_story(project):
    tested, summary, runs = judged(project, {"app.py": TRIPLE + HALVE, "tests/test_triple.py": REAL})
    assert tested and summary == "the new tests fail on the old code; untested: app.py::halve"
    assert sorted(runs) == ["test, halve emptied", "test, old code", "test, triple emptied"]
    assert project.read("app.py") == TRIPLE + HALVE


@slow
@pytest.mark.parametrize(
    ("code", "test"),
    [
        (TRIPLE, IMPORT + "def test_triple():\n    assert callable(triple)\n"),
        (TRIPLE, IMPORT + "def test_triple():\n    triple(2)\n"),
        (TRIPLE, "import app\n\n\ndef test_triple():\n    assert 'triple' in dir(app)\n"),
        (
            TRIPLE.replace("return 3 * x", "raise NotImplementedError"),
            IMPORT + "def test_it():\n    assert 1\n",
        ),
        (TRIPLE.replace("return 3 * x", "pass"), IMPORT + "def test_it():\n    assert callable(triple)\n"),
    ],
    ids=["callable", "no assertion", "an assertion on the name", "a stub that raises", "an empty stub"],
)
def test_a_test_that_only_needs_the_name_does_not_earn_tested(project, code, test):
    tested, summary, _ = judged(project, {"app.py": code, "tests/test_triple.py": test})
    assert not tested and summary.startswith("the new tests prove only that a name exists")


@slow
def test_a_new_import_line_changes_no_test(project):
    tested, summary, runs = judged(project, {"app.py": TRIPLE, "tests/test_add.py": IMPORT + OLD_TEST})
    assert not tested and summary == "no test that the checks ran is new or changed"
    assert "test, old code" not in runs


@slow
@pytest.mark.parametrize(
    ("mark", "name"),
    [
        ("@pytest.mark.skip", "tests/test_triple.py::test_triple"),
        ("pytest.importorskip('absent')", "tests/test_triple.py"),
    ],
)
def test_skipped_tests_are_reported_as_skipped(project, mark, name):
    test = "import pytest\n" + REAL.replace("def ", f"{mark}\ndef ")
    tested, summary, runs = judged(project, {"app.py": TRIPLE, "tests/test_triple.py": test})
    assert not tested and not runs
    assert summary == f"the new tests were skipped: {name}"


@slow
def test_where_nothing_can_be_emptied_failing_on_the_old_code_is_enough(project):
    test = "from app import LIMIT\n\n\ndef test_limit():\n    assert LIMIT == 3\n"
    assert judged(project, {"app.py": APP + "\n\nLIMIT = 3\n", "tests/test_limit.py": test})[0]


@slow
def test_a_test_of_a_small_function_counts_among_many_larger_ones(project):
    others = "".join(f"\n\ndef other{n}(x):\n    return x + x + x + {n}\n" for n in range(7))
    tested, summary, runs = judged(project, {"app.py": TRIPLE + others, "tests/test_triple.py": REAL})
    assert tested and summary.count("app.py::other") == 5
    assert len(runs) == 7


@slow
def test_a_name_that_only_conftest_misses_is_missing_for_every_test(project):
    conftest = "import pytest\n" + IMPORT + "@pytest.fixture\ndef six():\n    return triple(2)\n"
    test = "def test_six(six):\n    assert six == 6\n"
    assert judged(project, {"app.py": TRIPLE, "tests/conftest.py": conftest, "tests/test_six.py": test})[0]


@slow
@pytest.mark.parametrize(
    "test",
    [
        IMPORT + "def test_it():\n    while not triple(1):\n        pass\n",
        IMPORT + "SEVEN = triple(2) + 1\n\n\ndef test_it():\n    assert True\n",
        "import os\n" + IMPORT + "def test_it():\n    triple(1) or os._exit(1)\n",
    ],
    ids=["a hang", "a file that does not load", "a crash"],
)
def test_an_error_with_a_function_emptied_is_no_result(project, test):
    tested, summary, _ = judged(project, {"app.py": TRIPLE, "tests/test_triple.py": test})
    assert not tested and summary == "it is not known what the new tests prove: a run gave no result"


@slow
def test_a_story_that_changes_an_old_test_with_consent_can_be_tested(project):
    project.configure(checks={"test": PYTEST}, review={"when": "auto"})
    project.commit({"tests/test_double.py": NEW_TEST.replace("10", "0")})
    project.script(approves(test_changes_justified=True), role="review")
    assert (
        "tested" in passed(project, writes({"app.py": FIXED, "tests/test_double.py": NEW_TEST}))["evidence"]
    )


@slow
@pytest.mark.parametrize(("line", "tested"), [("assert triple(2) == 6", True), ("assert triple", False)])
def test_a_check_that_reports_no_single_tests_is_judged_as_a_whole(project, line, tested):
    project.prd(story(checks=["python check_triple.py"]))
    project.commit()
    assert judged(project, {"app.py": TRIPLE, "check_triple.py": f"{IMPORT}{line}\n"})[0] == tested


@slow
@pytest.mark.parametrize(
    ("test", "tested"),
    [
        ("expect(triple(2)).toBe(6)", True),
        ("expect(typeof triple).toBe('function')", False),
        ("expect(1).toBe(1)", False),
    ],
)
def test_typescript_is_judged_in_the_same_way(repo, node_modules, test, tested):
    (repo.root / "node_modules").symlink_to(node_modules)
    head, app = "import { expect, test } from 'vitest'\n", "export const one = 1\n"
    package = json.dumps({"name": "app", "type": "module", "scripts": {"test": "vitest"}})
    repo.configure(workspace={"setup": ""})
    repo.prd(story())
    old = head + "test('old', () => {})\n"
    repo.commit({"app.ts": app, "old.test.ts": old, "package.json": package, ".gitignore": "node_modules\n"})
    work = {
        "app.ts": app + "export const triple = (x: number): number => 3 * x\n",
        "new.test.ts": f"{head}import {{ triple }} from './app'\ntest('triples', () => {{ {test} }})\n",
    }
    assert judged(repo, work)[0] == tested


@slow
def test_in_a_language_without_a_parser_failing_on_the_old_code_is_enough(repo):
    if not shutil.which("cargo"):
        pytest.skip("scripts/setup installs no compiler")
    repo.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    repo.configure(checks={"test": "cargo test --offline"}, workspace={"setup": ""})
    repo.prd(story())
    manifest = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
    repo.commit({"Cargo.toml": manifest, "src/lib.rs": "\n", ".gitignore": "target/\nCargo.lock\n"})
    work = {
        "src/lib.rs": "pub fn triple(x: i32) -> i32 { 3 * x }\n",
        "tests/triple.rs": "#[test]\nfn triples() { assert_eq!(app::triple(2), 6); }\n",
    }
    tested, _, runs = judged(repo, work)
    assert tested and runs == ["test, old code"]


@slow
def test_a_script_with_windows_line_endings_is_emptied_and_comes_back_as_it_was(project):
    code = TRIPLE.replace("\n", "\r\n")
    project.script(writes({"app.py": code, "tests/test_triple.py": REAL}) + "chmod +x app.py")
    assert "tested" in project.ralph("run", "--json", expect=0).events("story_landed")[0]["evidence"]
    assert project.is_clean() and project.git("ls-tree", "HEAD", "app.py").startswith("100755")
    assert b"\r\n    return 3 * x\r\n" in (project.root / "app.py").read_bytes()


@slow
def test_a_mutant_is_tried_in_the_worktree_of_a_job(project):
    project.script(writes({"app.py": TRIPLE + HALVE, "tests/test_triple.py": REAL}))
    landed = project.ralph("run", "--jobs", "2", "--json", expect=0).events("story_landed")[0]
    assert "tested" in landed["evidence"] and landed["untested"] == ["app.py::halve"]


@slow
def test_the_script_of_a_page_with_browser_steps_is_not_untested_for_want_of_a_python_test(project):
    start = "python -m http.server $PORT --bind 127.0.0.1"
    project.configure(checks={"test": PYTEST}, browser={"start": start})
    project.prd(story(browser=[{"goto": "/"}, {"expect": {"text": "Hello"}}]))
    project.commit({"index.html": '<link rel="icon" href="data:,"><body></body>'})
    page = {
        "index.html": '<link rel="icon" href="data:,"><body><script src="page.js"></script></body>',
        "page.js": 'function greet() { document.body.append("Hello") }\ngreet()\n',
    }
    _, summary, runs = judged(project, {**page, "app.py": TRIPLE, "tests/test_triple.py": REAL})
    assert "untested" not in summary and "test, greet emptied" not in runs


# What a reviewer cites


def reviewed(repo, work, cited, written=None):
    """The evidence for criteria that cite one test each, the untested functions, and the runs for it all."""
    repo.configure(checks={"test": PYTEST}, review={"when": "auto"})
    repo.prd(story(acceptanceCriteria=[f"Criterion {n}" for n in range(len(cited))]))
    repo.commit()
    rulings = [{"index": n, "met": True, "tests": [test]} for n, test in enumerate(cited, 1)]
    repo.script(writes(work))
    repo.script(writes(written or {}) + replies(criteria=rulings), role="review")
    result = repo.ralph("run", "1", "--json", expect=0)
    landed = result.events("story_landed")[0]
    runs = [event["name"] for event in result.events("stage_started") if event["stage"] == "cross-run"]
    runs = sorted(run.removeprefix("test, ") for run in runs if run != "test, old tests")
    return [criterion["evidence"] for criterion in landed["criteria"]], landed["untested"], runs


@slow
def test_citing_the_implementers_tests_costs_no_further_run(project):
    tests = IMPORT + OLD_TEST + REAL.removeprefix(IMPORT) + "def test_name():\n    assert triple\n"
    cited = [f"tests/test_add.py::test_{name}" for name in ("triple", "name", "add")]
    evidence, _, runs = reviewed(project, {"app.py": TRIPLE, "tests/test_add.py": tests}, cited)
    assert evidence == ["shown", "read", "holds"]
    assert runs == ["old code", "triple emptied"]


@slow
def test_a_reviewers_test_of_an_untested_function_takes_only_the_runs_that_it_needs(project):
    test = "from app import halve\n\n\ndef test_halve():\n    assert halve(4) == 2\n"
    work, cited = (
        {"app.py": TRIPLE + HALVE, "tests/test_triple.py": REAL},
        ["tests/test_halve.py::test_halve"],
    )
    evidence, untested, runs = reviewed(project, work, cited, {"tests/test_halve.py": test})
    assert evidence == ["shown"] and not untested
    assert runs == ["halve emptied", "halve emptied", "old code", "old code", "triple emptied"]


# No mutant survives


def pausing_on_the_mutant(repo):
    """Work whose test waits, the first time that it finds `triple` emptied."""
    flag = str(repo.outside / "paused")
    test = f"""\
        import pathlib, time
        from app import triple


        def test_triple():
            if triple(2) is None:
                pathlib.Path("output.txt").write_text("a check's own file")
                pathlib.Path({flag!r}).touch()
                while not pathlib.Path({flag + ".go"!r}).exists():
                    time.sleep(0.02)
        """
    repo.script(writes({"app.py": TRIPLE, "tests/test_triple.py": test}))


def assert_no_mutant(repo):
    assert repo.read("app.py") in (APP, TRIPLE)
    for commit in repo.git("rev-list", "--all", "--reflog").split():
        assert repo.git("show", f"{commit}:app.py") in (APP.strip(), TRIPLE.strip())


@slow
@pytest.mark.parametrize("how", ["kill", "power cut", "Ctrl-C", "stop"])
def test_no_mutant_survives_a_run_that_ends_in_the_middle_of_one(project, how):
    pausing_on_the_mutant(project)
    run = project.start("run")
    project.until_paused()
    assert project.read("app.py") not in (APP, TRIPLE)
    if how == "power cut":
        for child in psutil.Process(run.pid).children():
            if any(word.endswith("stand-in") for word in child.cmdline()):
                child.kill()
    if how == "stop":
        project.ralph("stop", "--now", expect=0)
    else:
        run.send_signal(signal.SIGINT if how == "Ctrl-C" else signal.SIGKILL)
    project.finish(run)
    wait_for(lambda: not project.processes())
    if how != "power cut":
        assert_no_mutant(project)

    project.resume()
    project.script("true")
    project.ralph("run", expect=0)
    assert project.read("app.py") == TRIPLE
    assert_no_mutant(project)


@slow
def test_a_mutant_that_a_person_commits_does_not_land(project):
    pausing_on_the_mutant(project)
    run = project.start("run")
    project.until_paused()
    project.git("commit", "-qam", "Mine")
    project.resume()
    project.finish(run, expect=0)
    assert project.git("show", "HEAD:app.py") == TRIPLE.strip()


@slow
def test_an_edit_to_the_file_that_holds_a_mutant_is_kept(project):
    pausing_on_the_mutant(project)
    run = project.start("run")
    project.until_paused()
    project.write({"app.py": "mine = 1\n"})
    project.resume()
    assert "app.py was edited while" in project.finish(run, expect=0).text
    assert [path.read_text() for path in project.root.glob(".git/ralph/moved-aside/*/app.py")] == [
        "mine = 1\n"
    ]
    assert_no_mutant(project)


@slow
def test_what_a_check_builds_from_a_mutant_is_built_again(project):
    project.configure(checks={"test": f"mkdir -p dist && cp app.py dist/ && {PYTEST}"})
    project.commit({".gitignore": "dist/\n"})
    assert judged(project, {"app.py": TRIPLE, "tests/test_triple.py": REAL})[0]
    assert project.read("dist/app.py") == TRIPLE


def judged_after_review(repo, test, reviewer):
    """Whether the story is tested, the runs on the old code, and the first review's prompt."""
    repo.configure(checks={"test": PYTEST}, review={"when": "auto"})
    repo.prd(story(checks=["grep -q triple app.py"]))
    repo.commit()
    repo.script(writes({"app.py": TRIPLE + HALVE, "tests/test_triple.py": test}))
    repo.script(reviewer, role="review")
    result = repo.ralph("run", "1", "--json", expect=0)
    assert repo.is_clean()
    runs = [event["name"] for event in result.events("stage_started")].count("test, old code")
    return "tested" in result.events("story_landed")[0]["evidence"], runs, repo.prompts(role="review")[0]


def cites(*tests):
    more = writes({"tests/test_more.py": REAL.replace("2) == 6", "3) == 9")})
    return more + replies(criteria=[{"index": 1, "met": True, "tests": tests}])


def test_one_run_on_the_old_code_serves_the_implementers_tests_and_the_reviewers(project):
    tested, runs, prompt = judged_after_review(
        project, REAL, cites("tests/test_triple.py", "tests/test_more.py")
    )
    assert tested and runs == 1
    assert "app.py::halve" in prompt


@slow
@pytest.mark.parametrize("reviewer", [cites("tests/test_more.py"), approves(), "echo No ruling"])
def test_tests_meet_the_old_code_whatever_the_reviewer_cites(project, reviewer):
    assert judged_after_review(project, REAL, reviewer)[0]


@slow
def test_a_test_that_notices_a_mutant_but_passes_on_the_old_code_is_not_tested(project):
    test = "import app\n\n\ndef test_triple():\n    assert getattr(app, 'triple', lambda x: 6)(2) == 6\n"
    assert not judged_after_review(project, test, cites("tests/test_triple.py", "tests/test_more.py"))[0]


@slow
def test_the_reviewer_is_warned_of_tests_that_prove_little(project):
    tested, _, prompt = judged_after_review(
        project, IMPORT + "def test_triple():\n    assert triple\n", approves()
    )
    assert not tested and "the new tests prove only that a name exists" in prompt
