"""A test that fails by chance costs no attempt, proves nothing, and is named to the person."""

import pytest
from harness import approves, rejected, replies, story, writes
from python_project import BREAKING_WORK, NEW_TEST, PYTEST, WORK

slow = pytest.mark.slow
FLAKY = "tests/test_timing.py::test_in_time"


def fails_on(repo, *runs, when="True"):
    """A test that fails on these of its runs. Only those in which `when` holds are counted."""
    return f"""
import pathlib

import app


def test_in_time():
    if {when}:
        with open({str(repo.outside / "runs")!r}, "a") as runs:
            runs.write("x")
            assert runs.tell() not in {runs!r}
"""


def with_flaky(project, *runs, when="app.double(2) == 4"):
    project.commit({"tests/test_timing.py": fails_on(project, *runs, when=when)})


def count_of(project):
    return len((project.outside / "runs").read_text())


def was_told(project):
    return any(f"{FLAKY} is flaky" in point for point in project.status("US-001")["attention"])


@pytest.mark.parametrize("runs", [(1,), (1, 2), (1, 3)], ids=str)
def test_a_flaky_test_costs_no_attempt_and_is_named(project, runs):
    with_flaky(project, *runs)
    project.script(WORK)
    assert FLAKY in project.ralph("run", "1", expect=0).text
    assert was_told(project)


@slow
@pytest.mark.parametrize("reruns", [0, 1])
def test_a_test_has_no_more_reruns_than_the_limit(project, reruns):
    project.configure(checks={"test": PYTEST}, limits={"reruns": reruns})
    with_flaky(project, 1, 2)
    assert FLAKY in rejected(project, WORK)
    assert count_of(project) == 1 + reruns


@slow
def test_a_real_failure_reruns_only_its_own_file(project):
    with_flaky(project)
    assert "test_add" in rejected(project, BREAKING_WORK)
    assert count_of(project) == 1


@slow
@pytest.mark.parametrize("is_new", [True, False])
def test_a_flaky_test_of_the_attempts_own_fails_the_attempt(project, is_new):
    if not is_new:
        project.commit({"tests/test_timing.py": "def test_in_time():\n    assert True\n"})
    assert FLAKY in rejected(project, WORK + writes({"tests/test_timing.py": fails_on(project, 1)}))


@slow
def test_a_test_that_passes_only_by_itself_is_not_flaky(project):
    pollutes = "import app\n\n\ndef test_first():\n    app.add = None\n"
    assert "test_add" in rejected(project, WORK + writes({"tests/test_a.py": pollutes}))


@slow
@pytest.mark.parametrize("afterwards", ["return", "pytest.skip()"])
def test_neither_a_skip_nor_a_file_that_the_failure_wrote_makes_a_pass(project, afterwards):
    mark = "golden.txt" if afterwards == "return" else str(project.outside / "mark")
    test = f"""
        import pathlib, pytest, app
        def test_in_time():
            if pathlib.Path({mark!r}).exists():
                {afterwards}
            if app.double(2):
                pathlib.Path({mark!r}).touch()
                assert False
    """
    project.commit({"tests/test_timing.py": test})
    assert FLAKY in rejected(project, WORK)


@slow
def test_a_flaky_test_on_the_base_does_not_refuse_the_run(project):
    project.prd(story())
    with_flaky(project, 1, when="True")
    project.script(WORK)
    assert "The base is red" not in project.ralph("run", "1", expect=0).text
    assert was_told(project)


@slow
@pytest.mark.parametrize("reports_tests", [True, False])
def test_a_flaky_failure_on_the_base_proves_and_shows_nothing(project, reports_tests):
    check = f"{PYTEST} tests/test_timing.py" if reports_tests else f"! mkdir {project.outside}/once"
    project.configure(checks={"test": f"{PYTEST} tests/test_add.py"}, review={"when": "always"})
    project.prd(story(checks=[check]))
    with_flaky(project, 1, when="True")
    project.script(WORK)
    ruling = {
        "index": 1,
        "met": True,
        "reason": "Seen",
        "checks": ["story check"],
        "tests": [FLAKY] * reports_tests,
    }
    project.script(replies(criteria=[ruling]), role="review")
    project.ralph("run", "1", expect=0)
    status = project.status("US-001")
    assert "proven" not in status["evidence"] and status["criteria"][0]["evidence"] == "holds"


@slow
def test_a_flaky_test_fails_neither_the_final_commit_nor_ralph_verify(project):
    with_flaky(project, 2, 5)
    project.script(WORK)
    project.ralph("run", "1", expect=0)
    assert was_told(project)
    assert FLAKY in project.ralph("verify", expect=0).text


@slow
def test_a_flaky_test_does_not_fail_a_landing(project):
    with_flaky(project, 2)
    project.script(WORK)
    project.ralph("run", "1", "--jobs", "2", expect=0)
    assert was_told(project)


@slow
def test_a_flaky_old_test_makes_no_dispute(project):
    with_flaky(project, 2)
    more = "\n\ndef test_more():\n    assert app.double(5) == 10\n"
    edited = fails_on(project, 2, when="app.double(2) == 4").replace("import pathlib", "LIMIT = 1") + more
    project.script(WORK + writes({"tests/test_timing.py": edited}))
    project.ralph("run", "1", expect=0)
    assert was_told(project)


@slow
@pytest.mark.parametrize("path", ["tests/test_timing.py", "tests/test_review.py"])
def test_a_reviewers_tests_are_not_blamed_for_a_flaky_one(project, path):
    project.configure(checks={"test": PYTEST}, review={"when": "always"})
    with_flaky(project, 2)
    project.script(WORK)
    ruling = {"index": 1, "met": True, "reason": "Seen", "tests": [f"{path}::test_more"]}
    test = NEW_TEST if "review" in path else NEW_TEST.removeprefix("import app\n")
    adds = f"cat >> {path} <<'END'\n{test}END\n"
    project.script(adds + replies(criteria=[ruling]), approves(), role="review")
    project.ralph("run", "1", expect=0)
    assert len(project.prompts(role="review")) == 1 and "test_more" in project.read(path)
    assert project.status("US-001")["criteria"][0]["evidence"] == "shown" and was_told(project)


@slow
@pytest.mark.parametrize(
    ("fault", "is_own"),
    [
        (
            "describe('db', () => { beforeAll(() => { if (bad) throw Error('down') }); it('a', () => {}) })",
            False,
        ),
        ("if (bad) throw Error('in use'); it('a', () => {})", False),
        ("it('a', () => { const reply = bad ? undefined : {}; reply.ok })", False),
        ("it('a', () => { if (bad) Promise.reject(Error('late')); return pause() })", False),
        ("it('a', () => { if (bad) Promise.reject(Error('late')); return pause() })", True),
    ],
    ids=["set-up", "loading", "race", "unhandled", "its own unhandled"],
)
def test_a_vitest_file_may_be_flaky_in_more_ways_than_an_assertion(repo, node_modules, fault, is_own):
    head = "import { beforeAll, describe, expect, it } from 'vitest'\nimport { n } from './n.js'\n"
    flaky = f"""{head}import fs from 'node:fs'
const pause = () => new Promise((done) => setTimeout(done, 50))
const mark = {str(repo.outside / "mark")!r}
const bad = n === 2 && !fs.existsSync(mark)
if (bad) fs.writeFileSync(mark, '')
{fault}
"""
    (repo.root / "node_modules").symlink_to(node_modules)
    repo.configure(checks={"test": "vitest run"}, workspace={"setup": ""})
    repo.prd(story())
    files = {"package.json": '{"type": "module"}', ".gitignore": "node_modules\n"}
    repo.commit({"n.js": "export const n = 1\n", "old.test.js": flaky, **files})
    work = {"n.js": "export const n = 2\n", "n.test.js": head + "it('is 2', () => expect(n).toBe(2))\n"}
    if is_own:
        assert "late" in rejected(repo, writes({**work, "old.test.js": flaky + "it('b', () => {})\n"}))
        return
    repo.script(writes(work))
    repo.ralph("run", "1", expect=0)
    assert any("old.test.js" in each and "is flaky" in each for each in repo.status("US-001")["attention"])
