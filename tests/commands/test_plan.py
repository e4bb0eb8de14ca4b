"""`ralph prd init`, with a scripted planner."""

import json

import pytest
from harness import replies, story, writes

QUESTIONS = [
    {"question": "Who is greeted?", "options": ["Everyone", "Members"]},
    {"question": "In which tongue?", "options": ["A. English", "B. [/bold]French"]},
]


def plan(**fields):
    sound = {"title": "Greet", "acceptanceCriteria": ["hello.txt exists"], "checks": ["test -f hello.txt"]}
    return replies(
        prd={"project": "App", "branchName": "ralph/greet", "userStories": [story(**sound | fields)]}
    )


def stories(repo):
    return json.loads(repo.read("prd.json"))["userStories"]


def prompts(repo):
    return repo.prompts("", "plan")


def answer(child, *exchanges):
    for expected, typed in exchanges:
        child.expect_exact(expected)
        child.sendline(typed)
    child.read()
    child.close()
    return child.exitstatus


@pytest.fixture
def app(repo):
    repo.configure(checks={"readme": "test -f README.md"})
    repo.commit({"README.md": "App\n"})
    return repo


def test_a_run_works_straight_after_planning(app):
    app.script(plan(passes=True), role="plan")
    app.script(writes({"hello.txt": "hello"}))
    assert "$ test -f hello.txt" in app.ralph("prd", "init", "Greet people", "--yes", expect=0).text
    assert app.passes() == [False]
    assert app.subjects() == ["Start"]
    assert "### US-001: Greet" in app.read("tasks/prd-greet.md")
    assert "Greet people" in prompts(app)[0]
    assert "test -f README.md" in prompts(app)[0]
    app.ralph("run", expect=0)
    assert app.passes() == [True]
    assert app.is_clean()
    assert "proven" in app.status("US-001")["evidence"]


def test_at_a_terminal_the_planner_asks_questions_and_revises_until_its_draft_is_accepted(app):
    app.script(replies(questions=QUESTIONS), plan(), plan(title="Wave"), role="plan")
    exchanges = [
        ("What do you want to build?", "Greet people"),
        ("B. [/bold]French", "1A 2C"),
        ("There is no option 2C", "1b, 2A"),
        ("$ test -f hello.txt", "r"),
        ("What should change?", "Call it Wave"),
        ("[c]ancel?", "a"),
    ]
    assert answer(app.terminal("prd", "init"), *exchanges) == 0
    _, answered, revising = prompts(app)
    assert "Members" in answered
    assert "English" in answered
    assert "Everyone" not in answered
    assert all(text in revising for text in ("Call it Wave", "Members", '"title": "Greet"'))
    assert stories(app)[0]["title"] == "Wave"


def test_an_edit_that_breaks_the_draft_can_be_mended(app):
    app.script(plan(), role="plan")
    editor = app.outside / "editor"
    editor.write_text("""sed -i.old -e 's/"Greet" oops/"Edited"/' -e 's/"Greet",/"Greet" oops,/' "$1"\n""")
    child = app.terminal("prd", "init", "Greet", env={"EDITOR": f"sh {editor}"})
    exchanges = [("[c]ancel?", "e"), ("Press Enter.", ""), ("[c]ancel?", "e"), ("[c]ancel?", "a")]
    assert answer(child, *exchanges) == 0
    assert stories(app)[0]["title"] == "Edited"


def test_a_cancelled_plan_writes_nothing(app):
    app.prd(story())
    app.commit()
    app.script(plan(), role="plan")
    assert answer(app.terminal("prd", "init", "Greet"), ("[c]ancel?", "c")) == 1
    assert app.is_clean()


def test_planning_without_a_terminal_is_refused_unless_yes_is_given(app):
    assert "--yes" in app.ralph("prd", "init", "Greet", expect=2).text
    assert not prompts(app)


def test_the_faults_of_a_draft_go_back_to_the_planner(app):
    steps = replies(questions=QUESTIONS), plan(dependsOn=["US-009"]), plan(checks=[]), plan()
    app.script(*steps, role="plan")
    app.ralph("prd", "init", "Greet", "--yes", expect=0)
    faults = ["No more questions", '"US-009", which is not a story', "nothing would prove it"]
    assert all(fault in prompt for fault, prompt in zip(faults, prompts(app)[1:], strict=True))
    assert stories(app)[0]["checks"] == ["test -f hello.txt"]


def test_a_story_needs_no_check_where_it_is_reviewed_and_a_long_one_goes_back(app):
    app.configure(review={"when": "auto"})
    packed = "python3 -c '" + "assert True; " * 30 + "'"
    app.script(plan(checks=[packed]), plan(checks=[]), role="plan")
    result = app.ralph("prd", "init", "Greet", "--yes", expect=0)
    first, second = prompts(app)
    assert "Most stories need none" in first
    assert "too long to trust" in second
    assert "warning" not in result.text
    app.ralph("prd", "lint", "--strict", expect=0)


@pytest.mark.slow
def test_the_planner_is_told_what_a_check_will_find_and_of_a_browser_only_if_there_is_an_app(app):
    app.commit({".gitignore": "node_modules\n"})
    app.write({"node_modules/.bin/vitest": "#!/bin/sh\n"})
    (app.root / "node_modules/.bin/vitest").chmod(0o755)
    app.script(plan(), role="plan")
    app.ralph("prd", "init", "Greet", "--yes", expect=0)
    app.configure(checks={"test": "true"}, browser={"start": "./serve {port}"})
    app.ralph("prd", "init", "Greet", "--yes", expect=0)
    library, web_app = prompts(app)
    assert "`node_modules/.bin` comes first on PATH, with: vitest." in library
    assert "bash -o pipefail" in library
    assert "browser" not in library.lower()
    assert '{"goto": "/path"}' in web_app


@pytest.mark.slow
def test_a_piped_draft_shows_whole_criteria_and_each_step_in_words(app):
    criterion = "The card stays in its column " + "and again " * 40 + "after a reload"
    steps = [
        {"goto": "/"},
        {"fill": {"label": "Title"}, "value": "[/b]Milk"},
        {"click": {"role": "button", "name": "Add", "nth": 0}},
        {"reload": True},
        {"expect": {"css": "#done li", "text": "Milk"}, "count": 2, "checked": False},
    ]
    app.script(plan(acceptanceCriteria=[criterion], browser=steps), role="plan")
    lines = [line.strip() for line in app.ralph("prd", "init", "Greet", "--yes", expect=0).out.splitlines()]
    assert f"- {criterion}" in lines
    assert lines[lines.index("in the browser:") + 1 :][:5] == [
        "1. open /",
        '2. type "[/b]Milk" into the field "Title"',
        '3. click the button "Add" (match 1)',
        "4. reload the page",
        '5. expect the element "#done li" with the text "Milk" to be there 2 times and to be unticked',
    ]


def test_a_plan_that_stays_invalid_overwrites_nothing(app):
    app.prd(story())
    app.commit()
    app.script("echo No plan today", role="plan")
    assert "no usable plan" in app.ralph("prd", "init", "Greet", "--yes", expect=3).text
    assert len(prompts(app)) == 4
    assert app.is_clean()


def test_what_the_planner_changes_is_put_back_and_its_checks_are_shown_but_not_run(app):
    app.write({"README.md": "Mine\n", "notes.txt": "Mine too\n"})
    meddling = writes({"README.md": "Theirs", "stray.py": "x"}) + "rm notes.txt\n"
    app.script(meddling + plan(checks=["touch ran #\x1b[2K\r"]), role="plan")
    result = app.ralph("prd", "init", "Greet", "--yes", expect=0)
    assert (app.read("README.md"), app.read("notes.txt")) == ("Mine\n", "Mine too\n")
    assert not (app.root / "stray.py").exists()
    assert not (app.root / "ran").exists()
    [ref] = app.git("for-each-ref", "--format=%(refname)", "refs/ralph").split()
    assert ref in result.text
    assert app.git("show", f"{ref}:README.md") == "Theirs"
    assert r"$ touch ran #\x1b[2K\r" in result.text


def test_a_new_feature_archives_the_last_and_takes_no_name_that_is_in_use(app):
    app.prd(story(passes=True))
    progress = "## Codebase Patterns\n- Use the store\n\n## 2026-01-01 - US-001\n- Old news\n"
    app.commit({"progress.txt": progress, "tasks/prd-greet-2.md": "Mine", "idea.md": "Greet people"})
    app.git("branch", "ralph/greet")
    old = app.read("prd.json")
    app.script(plan(), role="plan")
    app.ralph("prd", "init", "--from", "idea.md", "--yes", expect=0)
    assert [path.read_text() for path in app.root.glob("archive/*-feature/prd.json")] == [old]
    assert "Use the store" in app.read("progress.txt")
    assert "Old news" not in app.read("progress.txt")
    assert "Use the store" in prompts(app)[0]
    assert json.loads(app.read("prd.json"))["branchName"] == "ralph/greet-2"
    assert app.read("tasks/prd-greet-2.md") == "Mine"


def test_planning_with_no_agent_writes_a_skeleton_or_asks_for_the_stories(repo):
    repo.write({"prd.json": "{ broken"})
    repo.ralph("prd", "init", "Greet people", "--no-agent", "--yes", expect=0)
    assert [story["title"] for story in stories(repo)] == ["Greet people"]
    assert [path.read_text() for path in repo.root.glob("archive/replaced/*")] == ["{ broken"]
    typed = [("story 1", "Wave"), ("criteria", "It waves\n"), ("Shell commands", "./wave\n"), ("story 2", "")]
    assert answer(repo.terminal("prd", "init", "Wave", "--no-agent"), *typed, ("[c]ancel?", "a")) == 0
    assert [(s["acceptanceCriteria"], s["checks"]) for s in stories(repo)] == [(["It waves"], ["./wave"])]
