"""The evidence that is committed beside the PRD: who may change it, who knows it, and what it guards."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
from harness import DONE, proven, replies, story, writes
from python_project import APP, NEW_TEST, OLD_TEST, PYPROJECT, PYTEST, WORK

from ralph.model.criteria import Criterion
from ralph.model.findings import Findings
from ralph.project.evidence import Entry, StoredEvidence

FILE = "prd.evidence.json"
CITED = "tests/test_more.py::test_more"
SERVER = f"{shlex.quote(sys.executable)} -m http.server --bind 127.0.0.1 {{port}}"


def begun_elsewhere(repo, *later, cites=None, **settings):
    """A repository with no journal, in which US-001 has passed with evidence."""
    criteria = [
        Criterion(index=1, text="Adds", evidence="shown", **(cites or {"tests": ["t.py::test_add"]})),
        Criterion(index=2, text="Is tidy", evidence="read"),
    ]
    stored = StoredEvidence({"US-001": Entry("Story 1", Findings(criteria=criteria, untested=["a.py::f"]))})
    repo.prd(story(acceptanceCriteria=["Adds", "Is tidy"], passes=True), *later)
    repo.configure(checks={"test": "true"}, **settings)
    repo.commit({FILE: stored.data, "index.html": "<h1>Milk</h1>"})


def strengths(repo, id="US-001"):
    return [criterion["evidence"] for criterion in repo.status(id)["criteria"]]


def test_a_clone_knows_the_evidence_and_it_follows_edits_of_the_prd(repo):
    begun_elsewhere(repo)
    status = repo.status("US-001")
    assert status["criteria"] == [
        {"index": 1, "text": "Adds", "evidence": "shown", "by": ["t.py::test_add"]},
        {"index": 2, "text": "Is tidy", "evidence": "read", "by": []},
    ]
    assert status["untested"] == ["a.py::f"]
    assert status["attention"][0] == 'Criterion 2, "Is tidy", was only read'
    repo.prd(story(acceptanceCriteria=["Is very tidy", "Adds"], passes=True))
    assert strengths(repo) == [None, "shown"]
    assert 'Nobody looked at criterion 1, "Is very tidy"' in repo.status("US-001")["attention"]
    repo.ralph("prd", "reset", "US-001", expect=0)
    status = repo.status("US-001")
    assert (strengths(repo), status["untested"], status["attention"]) == ([None, None], [], [])


@pytest.mark.slow
@pytest.mark.parametrize("ignored", [False, True])
def test_an_agents_edit_of_the_evidence_is_never_believed_and_is_put_back(repo, ignored):
    repo.write({".gitignore": "prd*.json\n" if ignored else ""})
    begun_elsewhere(repo, proven("US-002"))
    before = repo.read(FILE)
    repo.script(f'{DONE}perl -pi -e \'s/"read"/"shown"/\' {FILE}\n{repo.pause()}')
    run = repo.start("run", "1")
    repo.until_paused()
    assert strengths(repo) == ["shown", "read"]
    repo.resume()
    assert FILE in repo.finish(run, expect=1).text
    assert repo.read(FILE) == before


@pytest.mark.slow
def test_an_edit_of_the_evidence_does_not_outlive_a_crash(repo):
    begun_elsewhere(repo, proven("US-002"))
    repo.script(f'perl -pi -e \'s/"read"/"shown"/\' {FILE}; git commit -qam mine\n{repo.pause()}', DONE)
    repo.crash()
    assert strengths(repo) == ["shown", "read"]
    repo.ralph("run", expect=0)
    assert strengths(repo) == ["shown", "read"]


@pytest.mark.slow
def test_a_merge_conflict_in_the_evidence_is_named_and_nothing_is_written_over(repo):
    begun_elsewhere(repo, proven("US-002"))
    damaged = repo.read(FILE).replace('  "stories"', '<<<<<<< HEAD\n=======\n>>>>>>> theirs\n  "stories"')
    repo.commit({FILE: damaged})
    for command, code in (("run", 2), ("verify", 2), ("status", 0)):
        assert f"{FILE} cannot be read: line 3 has a merge conflict" in repo.ralph(command, expect=code).text
    assert repo.read(FILE) == damaged and repo.is_clean() and not repo.prompts("US-002")


@pytest.mark.slow
def test_the_evidence_is_archived_with_its_prd(repo):
    begun_elsewhere(repo)
    before = repo.read(FILE)
    repo.prd(proven(title="Log in"), branchName="ralph/login", description="Another feature")
    repo.script(DONE)
    repo.ralph("run", expect=0)
    assert [path.read_text() for path in repo.root.rglob(FILE)] == [before]
    assert not (repo.root / FILE).exists() and strengths(repo) == [None]


@pytest.mark.slow
def test_the_reviewers_steps_reopen_a_story_that_a_later_one_broke_and_must_then_pass(repo):
    steps = [{"goto": "/"}, {"expect": {"text": "Milk"}}]
    browser = {"start": SERVER, "timeout": "2s"}
    begun_elsewhere(repo, proven("US-002"), cites={"browser": steps}, browser=browser)
    assert "✓ US-001 criterion 1 browser" in repo.ralph("verify", expect=0).text
    repo.script(DONE + writes({"index.html": "<h1>Tea</h1>"}), story="US-002")
    repo.script(writes({"index.html": "Coffee"}), writes({"index.html": "Milk"}), story="US-001")
    events = repo.ralph("run", "9", "--json", expect=0).events()
    assert [event["story"] for event in events if event["type"] == "story_reopened"] == ["US-001"]
    assert repo.status("US-001")["attempts"] == 2
    assert json.loads(repo.read(FILE))["stories"] == {}  # it has landed again, and with no review


def cites(*tests, **more):
    return replies(criteria=[{"index": 1, "met": True, "reason": "Seen", "tests": list(tests)}], **more)


@pytest.fixture
def doubling(repo):
    """US-001 writes `double` with a test, which its reviewer cites."""
    repo.write({"app.py": APP, "tests/test_add.py": OLD_TEST, "pyproject.toml": PYPROJECT})
    repo.configure(checks={"test": PYTEST}, review={"when": "auto"})
    repo.prd(story(), proven("US-002", mayEdit=["tests/**"]))
    repo.script(WORK + writes({"tests/test_more.py": NEW_TEST}), story="US-001")
    repo.script(cites(CITED), role="review", story="US-001")
    return repo


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "ignored"),
    [([], ""), (["--jobs", "2"], ""), (["--worktree"], ""), (["--worktree"], "prd.json"), ([], "prd*.json")],
)
def test_a_reviews_evidence_lands_with_the_story_and_is_known_without_the_journal(doubling, flags, ignored):
    repo = doubling
    repo.commit({".gitignore": ignored})
    summary = repo.ralph("run", "--story", "US-001", *flags, expect=0).text
    assert f"shown It works · {CITED}" in summary and "2 criteria: 1 shown, 1 still open" in summary
    committed = repo.git("show", "--name-only", "--format=", "ralph/feature").split()
    assert "app.py" in committed and (FILE in committed) == ("*" not in ignored)
    shutil.rmtree(repo.root / ".git/ralph")
    status = repo.status("US-001")
    assert status["criteria"] == [{"index": 1, "text": "It works", "evidence": "shown", "by": [CITED]}]
    assert status["attention"] == [] and repo.is_clean()


@pytest.mark.slow
@pytest.mark.parametrize("replacements", [["tests/test_other.py::test_other"], []])
def test_a_cited_test_that_a_later_story_removes_is_replaced_or_the_person_is_told(doubling, replacements):
    repo = doubling
    repo.commit()
    other = writes({"tests/test_other.py": NEW_TEST.replace("test_more", "test_other")})
    repo.script(f"{DONE}rm tests/test_more.py\n{other}", story="US-002")
    repo.script(cites(replaced={CITED: replacements}), role="review", story="US-002")
    said = repo.ralph("run", expect=0).text
    for _ in ("with the journal", "without it"):
        [criterion] = repo.status("US-001")["criteria"]
        assert (criterion["evidence"], criterion["by"]) == ("shown" if replacements else "read", replacements)
        shutil.rmtree(repo.root / ".git/ralph", ignore_errors=True)
    assert ("US-002 removed its test" in said.partition("Needs your attention")[2]) == (not replacements)


@pytest.mark.slow
def test_a_program_gets_what_status_gives_also_for_a_story_that_passed_elsewhere(repo):
    begun_elsewhere(repo)
    program = "import ralph, dataclasses, json; print(json.dumps(dataclasses.asdict(ralph.run().stories[0])))"
    result = json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=repo.root, env=repo.env))
    status = repo.status("US-001")
    assert result["criteria"][0]["evidence"] == "shown"
    assert result == {key: status[key] for key in result}
