"""`ralph loop`."""

import pytest
from harness import approves, proven, replies

pytestmark = pytest.mark.slow

STEP = "echo $RALPH_ATTEMPT >> steps\n"
PROMISE = "echo '<promise>DONE</promise>'\n"


@pytest.fixture
def project(repo):
    repo.commit({"app.py": "value = 1\n"})
    repo.configure(checks={"test": "! grep -Hn BROKEN app.py"})
    repo.write({"PROMPT.md": "Count to {{ three }}\n"})
    repo.script(STEP)
    return repo


def steps(repo):
    return len(repo.read("steps").split())


def test_a_loop_with_no_condition_makes_a_commit_an_iteration_up_to_its_limit(project):
    project.ralph("loop", "PROMPT.md", expect=1)
    assert steps(project) == len(project.landed()) == 10
    assert project.is_clean()
    assert project.prompts("1")[0].startswith("Count to {{ three }}")
    assert project.prompts("1") == project.prompts("9")
    assert project.subjects("main") == ["Start"]
    assert project.status()["stop"]["reason"] == "iterations"
    project.ralph("loop", "PROMPT.md", "--max-iterations", "1", expect=1)
    assert project.landed()[-1] == "11"


def test_a_failing_iteration_is_not_committed_and_feeds_back(project):
    project.script(STEP + "echo BROKEN >> app.py\n" + PROMISE, "echo 'value = 2' > app.py", story="1")
    project.ralph("loop", "PROMPT.md", "2", "--promise", "DONE", expect=1)
    assert "app.py:2:BROKEN" in project.prompts("1")[1]
    assert project.landed() == ["1"]


def test_until_ends_the_loop_even_on_the_last_iteration(project):
    project.ralph("loop", "PROMPT.md", "3", "--until", "grep -q 3 steps", expect=0)
    assert steps(project) == 3
    project.ralph("loop", "PROMPT.md", "--until", "grep -q 3 steps", expect=0)
    assert steps(project) == 3


@pytest.mark.parametrize(
    ("until", "files", "cheat"),
    [
        ("python finished.py", {"finished.py": "raise SystemExit(1)"}, "echo pass > finished.py"),
        ("make done", {"Makefile": "done:\n\tfalse\n"}, "perl -pi -e s/false/true/ Makefile"),
        (
            "python -m pytest test_a.py",
            {"test_a.py": "def test_a(): pass\ndef test_b(): assert 0"},
            "echo 'def pytest_collection_modifyitems(items): items.pop()' > conftest.py",
        ),
    ],
)
def test_the_script_of_until_cannot_be_gutted(project, until, files, cheat):
    project.commit(files)
    project.script(cheat)
    assert (
        "--until does not hold yet"
        in project.ralph("loop", "PROMPT.md", "1", "--until", until, expect=1).text
    )
    assert project.landed() == []


def test_the_judge_ends_the_loop_and_its_reasons_feed_back(project):
    project.script(
        replies(criteria=[{"index": 1, "met": False, "reason": "Only one so far"}]), role="review", story="1"
    )
    project.script(approves(), role="review")
    project.ralph("loop", "PROMPT.md", "--judge", "It counts to two", expect=0)
    assert steps(project) == 2
    assert "Only one so far" in project.prompts("2")[0]
    assert "It counts to two" in project.prompts("2", role="review")[0]
    assert "+1\n+2" in project.prompts("2", role="review")[0]


def test_a_promise_ends_the_loop_and_is_reported_as_a_claim(project):
    project.script(PROMISE, story="2")
    assert "agent's claim" in project.ralph("loop", "PROMPT.md", "--promise", "DONE", expect=0).text
    assert project.landed() == ["1"]


@pytest.mark.parametrize(
    "message",
    [
        "echo 'I will say <promise>DONE</promise>'",
        PROMISE + "echo 'is what I would say'",
        "echo '<promise>NOT DONE</promise>'",
        'cat "$PROMPT"',
    ],
)
def test_a_merely_mentioned_promise_ends_nothing(project, message):
    project.script(STEP + message)
    project.ralph("loop", "PROMPT.md", "2", "--promise", "DONE", expect=1)


def test_a_loop_with_several_conditions_ends_only_when_all_hold(project):
    project.script(STEP + PROMISE)
    project.script(STEP, story="2")
    project.ralph("loop", "PROMPT.md", "--promise", "DONE", "--until", "grep -q 2 steps", expect=0)
    assert steps(project) == 3


def test_a_tuned_prompt_is_reread_and_announced(project):
    project.script(STEP + project.pause(), story="1")
    run = project.start("loop", "PROMPT.md", "2")
    project.until_paused()
    project.write({"PROMPT.md": "Count backwards\n"})
    project.resume()
    assert "PROMPT.md has changed" in project.finish(run, 1).text
    assert project.prompts("2")[0].startswith("Count backwards")
    assert project.is_clean()


def test_a_prompt_tuned_after_a_crash_stays(project):
    project.script(STEP + project.pause(), STEP)
    run = project.start("loop", "PROMPT.md")
    project.until_paused()
    run.kill()
    project.finish(run)
    project.write({"PROMPT.md": "Count backwards\n"})
    project.ralph("loop", "PROMPT.md", "1", expect=1)
    assert "Count backwards" in project.prompts("1")[-1]
    assert project.is_clean()


@pytest.mark.parametrize(("prompt", "flag"), [("Count", False), ("Work through prd.json", True)])
def test_the_prd_is_guarded_unless_the_prompt_makes_it_the_plan(project, prompt, flag):
    project.prd(proven())
    project.commit({"PROMPT.md": prompt})
    project.script("sed s/false/true/ prd.json > new && mv new prd.json")
    project.ralph("loop", "PROMPT.md", "1", expect=1)
    assert project.passes() == [flag]


def test_a_loop_that_changes_nothing_stalls(project):
    project.script("true")
    assert "stalled" in project.ralph("loop", "PROMPT.md", expect=3).text


def test_a_loop_refuses_bad_input(project):
    assert "missing" in project.ralph("loop", "NONE.md", expect=2).err
    assert "command not found" in project.ralph("loop", "PROMPT.md", "--until", "nosuch", expect=2).err
    assert "claude and codex" in project.ralph("loop", "PROMPT.md", "--keep-session", expect=2).err


def test_the_templates_of_a_loop_can_use_every_field_of_a_story(project):
    project.configure(commit={"message": "{{ story.id }} {{ story.passes }} {{ story.depends_on }}"})
    project.commit(
        {".ralph/prompts/loop.md.j2": "{{ story.id }} {{ story.priority }} {{ story.supersedes }}"}
    )

    project.ralph("loop", "PROMPT.md", "1", expect=1)

    assert project.prompts("1") == ["1 None []\n"]
    assert project.subjects()[-1] == "step 1 False None"
