"""What the first release made, parked or left in a crash opens whole and resumes. See fixtures/release-1."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from harness import DONE, ROOT, approves, proven, replies, writes

pytestmark = pytest.mark.slow

RECORDINGS = ROOT / "tests/fixtures/release-1"

# What `ralph log` and `ralph report` must tell of each recording.
FACTS = {
    "finished": [
        "Store a name",
        "the attempt changed LICENSE",
        "story check: exit code 1",
        "ea7a74e",
        "Greet in French",
        "The file says bonjour",
        "passes only because of the changes to tests/test_greeting.sh",
        "still fails, as it did before this story",
        "5f1fedb",
        "Say goodbye",
        "98a9259",
    ],
    "stopped": ["5995b0c", "The database is missing", "US-003", "interrupted"],
    "killed": ["74f177e", "US-002", "interrupted"],
    "killed-in-cross-run": ["US-001", "interrupted", "$0.25"],
    "killed-loop": ["Counted one", "9e7cf77", "Counted two", "f241b08", "interrupted"],
}


def recorded_files(name):
    _, *parts = re.split(r"^==> (.+) <==\n", (RECORDINGS / name / "files.txt").read_text("utf-8"), flags=re.M)
    return {path: text.removesuffix("\n") for path, text in zip(parts[::2], parts[1::2], strict=True)}


def restore(repo, name):
    """Make the repository what the first release left."""

    def feed(data, *args, **env):
        subprocess.run(["git", *args], input=data, cwd=repo.root, env=repo.env | env, check=True)

    feed((RECORDINGS / name / "history.txt").read_bytes(), "fast-import", "--quiet")
    carriers = repo.git("for-each-ref", "--format=delete %(refname)", "refs/unreachable").splitlines()
    feed("".join(f"{line}\n" for line in carriers).encode(), "update-ref", "--stdin")
    refs = repo.git("for-each-ref", "--format=%(objectname) %(refname)")
    assert refs == (RECORDINGS / name / "refs.txt").read_text().strip()

    files = recorded_files(name)
    repo.write({".git/HEAD": files.pop(".git/HEAD")})
    repo.git("read-tree", "--reset", "-u", "HEAD")
    for relative, text in files.items():
        path = repo.root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if path.name == "index":
            feed(text.encode(), "update-index", "--index-info", GIT_INDEX_FILE=str(path))
        else:
            path.write_text(text.replace("@ROOT@", str(repo.root.resolve())), "utf-8")
            path.chmod(0o644)  # the crash checkpoint records the modes of git's own files
    for stamp in repo.root.glob(".git/ralph/died-*"):
        stamp.touch()  # anything newer would count as a person's edit

    (repo.outside / "scripted-agent").symlink_to(repo.agent_path)
    (repo.outside / "scripted-check").symlink_to(shutil.which("true"))
    repo.env["PATH"] += f"{os.pathsep}{repo.outside}"
    repo.script(DONE)


def cut_down(value, old):
    """The value without the keys that have been added since `old`."""
    if isinstance(value, dict) and isinstance(old, dict):
        return {key: cut_down(value[key], old[key]) for key in old if key in value}
    if isinstance(value, list) and isinstance(old, list) and len(value) == len(old):
        return [cut_down(*pair) for pair in zip(value, old, strict=True)]
    return value


def missing(facts, text):
    return [fact for fact in facts if fact not in text]


def own_lines(prompt):
    """The names of the ejected templates that made the prompt."""
    return set(re.findall(r"Our own line in (\w+)\.", prompt))


def progress_lines(repo):
    paths = [repo.root / "progress.txt", *repo.root.glob("archive/progress-*")]
    return {line for path in paths for line in path.read_text().splitlines()}


@pytest.mark.parametrize("name", FACTS)
def test_status_log_and_report_show_all_that_the_first_release_recorded(repo, name):
    restore(repo, name)
    old, page = json.loads((RECORDINGS / name / "status.json").read_text()), repo.outside / "report.html"

    views = [repo.start("status", "--json"), repo.start("log"), repo.start("report", "-o", str(page))]
    status, log, _ = (repo.finish(view, 0) for view in views)

    assert cut_down(json.loads(status.out), old) == old
    assert missing(FACTS[name], log.text) == []
    assert missing(FACTS[name], html.unescape(re.sub(r"<[^>]*>", "", page.read_text("utf-8")))) == []


def test_an_attempt_of_the_first_release_still_has_its_prompt_output_and_diff(repo):
    restore(repo, "finished")
    files, folder = recorded_files("finished"), ".git/ralph/runs/20261225-152708-aeef/002-US-001"

    shown = repo.ralph("log", "US-001", "--attempt", "2", "--prompt", "--output", "--diff", expect=0).out

    assert files[f"{folder}/prompt.md"] in shown
    assert files[f"{folder}/agent.log"] in shown
    assert files[f"{folder}/diff.patch"] in shown


def test_a_run_finished_by_the_first_release_goes_on_with_its_settings_templates_and_memory(repo):
    restore(repo, "finished")
    stories, progress = repo.status()["stories"], progress_lines(repo)
    archived, saved = repo.git("ls-tree", "-r", "HEAD", "archive"), repo.git("for-each-ref", "refs/ralph")
    prd = json.loads(repo.read("prd.json"))
    added = proven("US-004", description="In German", notes="Be polite", mayEdit=["docs/**"])
    repo.write({"prd.json": json.dumps(prd | {"userStories": [*prd["userStories"], added]})})
    german = writes({"greeting": "hallo\n", "tests/test_greeting.sh": "grep -q hallo greeting\n"})
    repo.script("echo GPL > LICENSE", "touch wrong.txt", DONE + german)
    repo.script(replies(cause="It guesses", guardrail="Read the check"), role="analyze")
    repo.script(approves(testChangesJustified=True), role="review")

    repo.ralph("run", expect=0)

    *earlier, new = repo.status()["stories"]
    assert earlier == stories
    assert new["evidence"] == ["proven", "tested", "reviewed"]
    assert "story: US-004 Story 4" in repo.subjects()
    assert repo.read("LICENSE") == "MIT\n"
    assert json.loads(repo.read("prd.json"))["userStories"][:3] == prd["userStories"]

    first, _, last = repo.prompts("US-004")
    assert own_lines(last) == {"implement", "story", "judging", "memory", "lesson"}
    assert own_lines(repo.prompts("US-004", "analyze")[0]) == {"analyze"}
    assert own_lines(repo.prompts("US-004", "review")[0]) == {"review"}
    assert "Keep the greetings short" in first, "the note"
    assert "Each story has a text file" in first, "the archived feature's pattern"
    assert "Name the file after the story" in first, "the guardrail"
    assert "Added the farewell" in first, "the last progress entry"

    assert progress <= progress_lines(repo)
    assert missing(archived.splitlines(), repo.git("ls-tree", "-r", "HEAD", "archive")) == []
    assert saved in repo.git("for-each-ref", "refs/ralph")


def test_the_loop_template_ejected_by_the_first_release_still_renders(repo):
    restore(repo, "finished")
    repo.commit({"PROMPT.md": "Write 1.txt\n"})
    repo.script(DONE + "echo '<promise>DONE</promise>'")
    repo.script(approves(), role="review")
    ends = ["--until", "test -f 1.txt", "--judge", "It is written", "--promise", "DONE"]

    repo.ralph("loop", "PROMPT.md", *ends, "--allow-known-failures", expect=0)

    assert own_lines(repo.prompts("1")[0]) == {"loop", "judging", "memory"}


def test_the_first_releases_plan_template_renders_and_its_feature_is_archived_whole(repo):
    restore(repo, "finished")
    names = ["prd.json", "progress.txt", "archive/progress-001.txt", "archive/progress-002.txt"]
    feature = {name.removeprefix("archive/"): repo.read(name) for name in names}
    plan = {"project": "App", "branchName": "ralph/search", "userStories": [proven("NEW-1")]}
    repo.script(replies(prd=plan), role="plan")

    repo.ralph("prd", "init", "Search for people", "--yes", expect=0)

    assert own_lines(repo.prompts("", "plan")[0]) == {"plan"}
    [archive] = repo.root.glob("archive/*-greeting")
    assert {path.name: path.read_text() for path in archive.iterdir()} == feature


def test_evolve_replays_the_first_releases_stories_through_its_ejected_templates(repo):
    restore(repo, "finished")
    repo.script("true")
    repo.script(replies(cause="It does nothing", guardrail="Do something"), role="analyze")
    repo.script(replies(template="{{ nonsense }}"), role="revise")

    repo.ralph("evolve", "--generations", "1", "--trials", "1", "--yes", expect=0)

    assert own_lines(repo.prompts("OLD-1")[0]) == {"implement", "story", "judging", "memory"}
    assert "diagnose" in own_lines(repo.prompts("", "analyze")[0])
    assert "revise" in own_lines(repo.prompts("", "revise")[0])


def test_a_run_stopped_by_the_first_release_resumes_with_its_parked_work_and_its_note(repo):
    restore(repo, "stopped")

    repo.ralph("run", expect=0)

    assert repo.landed() == ["US-001", "US-002", "US-003"]
    assert repo.git("show", "HEAD~:blocked.txt") == "before the block"
    assert repo.git("show", "HEAD:stopped.txt") == "before the stop"
    assert "The database is missing" in repo.prompts("US-002")[0]
    assert "The database is up again" in repo.prompts("US-002")[0]
    assert [story["attempts"] for story in repo.status()["stories"]] == [1, 2, 1]
    assert not repo.git("for-each-ref", "refs/ralph/parked")
    assert repo.is_clean()


def test_a_run_killed_by_the_first_release_resumes_with_its_work(repo):
    restore(repo, "killed")

    repo.ralph("run", expect=0)

    assert repo.landed() == ["US-001", "US-002", "US-003"], (
        "the story in the inbox joins, and the stop is void"
    )
    assert repo.git("show", "HEAD:half.txt") == "half"
    assert repo.git("show", "HEAD:app.py") == "value = 2"
    assert repo.read(".env") == "KEY=1\n"
    assert ".env" not in repo.git("log", "--all", "--format=", "--name-only").split()
    assert [story["attempts"] for story in repo.status()["stories"]] == [1, 1, 1]
    assert repo.passes() == [True, True, True]


def test_a_flag_flipped_before_the_first_release_was_killed_is_not_believed(repo):
    restore(repo, "killed")
    assert repo.passes() == [True, True]
    repo.script(replies(blocked="No key"))

    repo.ralph("run", expect=3)

    assert repo.passes() == [True, False, False]
    assert repo.landed() == ["US-001"]
    assert repo.git("show", repo.status("US-002")["parked"] + ":half.txt") == "half"
    assert repo.is_clean()


def test_a_run_of_the_first_release_killed_in_a_cross_run_resumes_with_the_work_that_was_swapped_out(repo):
    restore(repo, "killed-in-cross-run")
    assert repo.read("tests/test_a.sh") == "old\n"
    repo.script("true")

    repo.ralph("run", expect=0)

    assert repo.landed() == ["US-001"]
    assert repo.git("show", "HEAD:tests/test_a.sh") == "old\nnew"
    assert repo.passes() == [True]
    assert "prd.json" not in repo.git("ls-files")
    assert repo.is_clean()


def test_a_loop_killed_by_the_first_release_resumes_at_its_step_with_its_work(repo):
    restore(repo, "killed-loop")
    repo.script("echo four >> count")

    repo.ralph("loop", "PROMPT.md", "--until", "grep -q four count", expect=0)

    assert repo.landed("ralph/loop-prompt") == ["1", "2", "3"]
    assert repo.git("show", "HEAD:count").split() == ["one", "two", "three", "four"]
    assert repo.is_clean()


def test_the_winner_of_an_evolve_by_the_first_release_is_adopted(repo):
    restore(repo, "evolved")
    old = json.loads((RECORDINGS / "evolved/status.json").read_text())

    repo.ralph("evolve", "--adopt", expect=0)

    assert repo.ralph("prompt", expect=0).out.startswith("Work on App. Name the file after the story.\n")
    assert cut_down(repo.status(), old) == old
