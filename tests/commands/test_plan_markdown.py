"""Reading a markdown PRD without an agent."""

import contextlib
import random
from pathlib import Path
from textwrap import dedent

import pytest
from harness import ROOT, story

from ralph.commands.plan.draft import as_markdown, drafted
from ralph.commands.plan.markdown.document import account_for_tasks, read_markdown
from ralph.commands.plan.source_file import read_source
from ralph.model.errors import RalphError

PRD = (ROOT / "tests/fixtures/task-priority.md").read_text("utf-8")


def stories(text):
    return read_markdown(dedent(text), Path("plan.md"))["userStories"]


def column(text, key):
    return [story.get(key) for story in stories(text)]


@pytest.mark.parametrize(
    ("heading", "id"),
    [
        ("# US-001: Log in", "US-001"),
        ("###### US1: Log in", "US1"),
        ("## **US-7** — Log in", "US-7"),
        ("## 3.1 [US-001] Log in", "US-001"),
        ("## User Story 2 - Log in", "US-002"),
        ("## Story 1.2: Log in", "US-1.2"),
        ("## AUTH-12: Log in", "AUTH-12"),
        ("## 1. Log in", "US-001"),
        ("**US-001: Log in**", "US-001"),
        ("US-001: Log in\n---", "US-001"),
    ],
)
def test_story_headings_are_read_in_any_form(heading, id):
    [found] = stories(f"# App\n\n{heading}\n\nAcceptance criteria:\n* A wrong password is refused\n")
    assert (found["id"], found["title"]) == (id, "Log in")
    assert found["acceptanceCriteria"] == ["A wrong password is refused"]


@pytest.mark.parametrize(
    "body",
    [
        "- [ ] One\n- [x] Two",
        "Some prose.\n\n1. One\n2. Two",
        "#### Acceptance Criteria\n+ One\n+ Two\n#### Technical notes\n- Not one",
        "**Acceptance Criteria**\n- One\n- Two\n\n**Implementation notes:**\n- Not one",
        "- **Priority:** high\n- **Acceptance criteria:**\n  - One\n  - Two",
        "Acceptance criteria: One\nTwo",
        "<!--\n- [ ] Not one\n-->\n- [ ] One <!-- aside -->\n- [ ] Two\n---",
    ],
)
def test_criteria_are_read_in_any_form(body):
    assert column(f"### US-001: A\n{body}\n", "acceptanceCriteria") == [["One", "Two"]]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Depends on: US1, US-2", ["US-001", "US-002"]),
        ("Depends on US-002.", ["US-002"]),
        ("- **Blocked by**: US-001 (the schema)", ["US-001"]),
        ("**Dependencies:** US-001 through US-003", ["US-001", "US-002", "US-003"]),
        ("**Depends on:**\n- US-001\n- Third", ["US-001", "US-003"]),
        ("Depends on: 1 and 3", ["US-001", "US-003"]),
        ("Depends on: none", []),
        ("Dependencies: react, S3", None),
    ],
)
def test_dependencies_are_read_in_any_form(line, expected):
    last = stories(f"## US-001: A\n## US-002: B\n## US-003: Third\n## US-004: D\n{line}\n\n- [ ] One\n")[-1]
    assert (last.get("dependsOn"), last["acceptanceCriteria"]) == (expected, ["One"])
    assert ("react" in last["notes"]) == (expected is None)


def test_a_checklist_becomes_stories_and_ticked_tasks_are_done():
    text = """
        # Chores
        - [x] S3 uploads
        - [ ] Add export, with a line that was
          wrapped
          - writes CSV
        - [ ] Add import (depends on US-002)
        ## Open questions
        - [ ] Not a task
    """
    assert column(text, "title") == ["S3 uploads", "Add export, with a line that was wrapped", "Add import"]
    assert column(text, "passes") == [True, False, False]
    assert column(text, "acceptanceCriteria") == [[], ["writes CSV"], []]
    assert column(text, "dependsOn") == [None, None, ["US-002"]]


def test_status_and_priority_lines_are_read():
    text = (
        "## US-1: A\nStatus: Done\nPriority: low\n## US-2: B\nStatus: cancelled\n## US-3: C\nPriority: P0\n"
    )
    assert column(text, "passes") == [True, "skipped", False]
    assert column(text, "priority") == [3, 4, 0]


def test_only_what_is_written_as_code_becomes_a_check():
    [found] = stories("## US-1: A\n**Checks:**\n- `make test`\n- remove the old files\n")
    assert found["checks"] == ["make test"]
    assert "remove the old files" in found["notes"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("## US-1: A\n## US-1: B\n", 'plan.md:2: duplicate id "US-1"'),
        ("## US-1: A\n\nDepends on: US-9\n", 'plan.md:3: US-1 names "US-9", which is not a story'),
    ],
)
def test_faults_in_markdown_name_their_line(text, message):
    with pytest.raises(RalphError, match=message):
        stories(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_from_windows_read_the_same(tmp_path, encoding):
    (tmp_path / "plan.md").write_bytes(PRD.replace("\n", " \r\n").encode(encoding))
    assert stories(read_source(tmp_path / "plan.md")) == stories(PRD)


def test_any_jumble_of_markdown_is_read_or_refused_clearly():
    pieces = [*PRD.splitlines(), "---", "- [x]", "**US-3**", "Depends on: 2", "Checks:", "<!--", "Status: ?"]
    pieces += ["## Tasks", "- US1 to US-002", "\t- Priority: 1", "**Browser steps:** 5", "#", "a: ", "==="]
    rng, read = random.Random(1), 0
    for _ in range(500):
        with contextlib.suppress(RalphError):
            if document := read_markdown("\n".join(rng.sample(pieces, 12)), Path("plan.md")):
                read += bool(drafted(document).stories)
    assert read > 250


def test_the_readable_copy_imports_as_the_same_stories():
    more = {"checks": ["test `date` != x", "a\nb"], "browser": [{"goto": "/"}], "mayEdit": ["tests/a.py"]}
    original = [
        story(dependsOn=[], description="Why", **more),
        story("US-002", dependsOn=["US-001"], notes="N"),
    ]
    prd = drafted({"project": "App", "userStories": original})
    assert drafted(read_markdown(as_markdown(prd), Path("x.md"))).stories == prd.stories


@pytest.mark.parametrize(
    "mention",
    [
        "| US-001 | Log in | P1 |",
        "US-007 | Later | P3",
        "US-001 → US-002",
        "US-007 (Later) --> US-008",
        "├── US-007: Later",
        "US-007 is left for later.",
        "**US-007** needs a design",
        "**US-001**: comes first",
        "US1: comes first",
        "That is left to\nUS-007. Nobody needs it yet",
    ],
)
def test_an_id_that_is_only_mentioned_starts_no_story(mention):
    assert column(f"# App\n## US-001: Log in\n- It works\n## Order\n{mention}\n", "id") == ["US-001"]


def test_a_remark_on_a_story_with_a_bold_title_is_no_story():
    assert column("**US-1: Log in**\n- It works\n## Order\n**US-1**: first\n", "id") == ["US-1"]


def test_a_remark_on_a_task_of_a_checklist_is_no_story():
    text = "# App\n- [ ] US-1: Log in\n- [ ] US-2: Log out\n## Order\n- US-1 blocks US-2\n- US-2: last\n"
    assert column(text, "id") == ["US-1", "US-2"]


@pytest.mark.parametrize(
    ("text", "taken", "lines"),
    [
        ("# App\n- [ ] a\n## US-1: A\n- [ ] b\n  - [x] c\n## Later\n- [ ] d\n  - [ ] e\n", 2, [2, 7, 8]),
        ("# App\n- [ ] a\n  - [ ] b\n## Open questions\n- [ ] c\n```\n- [ ] code\n```\n", 2, [5]),
        ("# App\n## US-1: A\n- a\n## More\n- US-2: B\n\n| US-1 | A |\n| US-3 | C |\n", 0, [5, 8]),
    ],
)
def test_every_task_that_goes_into_no_story_is_named_by_its_line(text, taken, lines):
    count, left_out = account_for_tasks(text, Path("plan.md"))
    assert (count, [remark.line for remark in left_out]) == (taken, lines)
