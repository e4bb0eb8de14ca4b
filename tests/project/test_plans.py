"""Reading other tools' plans, and ticking their tasks."""

import json
import shutil

import pytest
from harness import ROOT

from ralph.commands.plan.draft import drafted
from ralph.commands.plan.import_plan import prd_of
from ralph.commands.plan.plan_revision import is_same_plan, revised
from ralph.commands.plan.saving import with_source
from ralph.model.errors import RalphError
from ralph.project.locations import Project
from ralph.project.plans.base import text_of
from ralph.project.plans.criteria import criteria_in, split_criteria
from ralph.project.plans.formats import format_of, main_file, refuse_without_prd
from ralph.project.plans.markdown import parse
from ralph.project.plans.ticks import StatusFile

SPEC_KIT = "specs/001-cart/tasks.md"
KIRO = ".kiro/specs/theme/tasks.md"
OPENSPEC = "openspec/changes/add-export/tasks.md"
TASK_MASTER = ".taskmaster/tasks/tasks.json"
BEADS = ".beads/issues.jsonl"
BMAD = "_bmad-output/planning-artifacts/epics.md"
SPRINT = "_bmad-output/implementation-artifacts/sprint-status.yaml"


class Plans:
    def __init__(self, root):
        self.root, self.project = root, Project(root, None, started_in=root)

    def read(self, name):
        path = self.root / name
        return format_of(path, text_of(path)).read(path, text_of(path))

    def prd(self, name):
        path = self.root / name
        prd = prd_of(self.project, format_of(path, text_of(path)), self.read(name), path)
        return with_source(prd, self.project, path)

    def edit(self, name, old, new):
        text = (self.root / name).read_text("utf-8")
        assert old in text
        (self.root / name).write_text(text.replace(old, new), "utf-8")

    def ticked(self, prd, id, done=True):
        status = StatusFile.of_prd(prd)
        return status.with_story((self.root / status.name).read_bytes(), prd, id, done=done)

    def remarks(self, name):
        return [(remark.path.name, remark.line) for remark in self.read(name).remarks]


@pytest.fixture
def plans(tmp_path):
    return Plans(shutil.copytree(ROOT / "tests/fixtures/plans", tmp_path.resolve() / "app"))


def rows(plan):
    return [(story.id, story.state, story.criteria) for story in plan.stories]


def test_a_spec_kit_phase_has_its_scenarios_and_checkpoint_or_else_its_tasks(plans):
    plan = plans.read(SPEC_KIT)
    scenarios = [
        "Given an empty cart, When I add tea, Then it has one item",
        "Given a cart with tea, When I add tea, Then it has two",
    ]
    assert rows(plan) == [
        ("phase-1", "done", ["T001 Create the package"]),
        ("phase-2", "open", [*scenarios, "Items can be added"]),
        ("phase-3", "open", ["T004 Write the manual", "T005 Run the tests"]),
    ]
    assert "T002 [P] [US1] Write the model in cart.py" in plan.stories[1].description
    assert ([path.name for path in plan.documents], plan.remarks) == (["spec.md", "plan.md"], [])


def test_a_spec_kit_plan_in_another_language_is_joined_by_its_tags(plans):
    before = rows(plans.read(SPEC_KIT))
    plans.edit(SPEC_KIT, "Phase 2: User Story 1 - Add an item", "Fase 2: Historia 1 - Añadir")
    plans.edit(SPEC_KIT, "Checkpoint", "Punto de control")
    plans.edit("specs/001-cart/spec.md", "User Story 1", "Historia de usuario 1")
    plans.edit("specs/001-cart/spec.md", "Acceptance Scenarios", "Escenarios")
    assert rows(plans.read(SPEC_KIT)) == before


def test_what_goes_into_no_phase_is_named_by_its_line(plans):
    plans.edit(SPEC_KIT, "US1 → Polish", "- [ ] Ask Legal\n- T009 Has no box\n- T002 comes first")
    plans.edit("specs/001-cart/spec.md", "### Edge Cases", "### User Story 2 - Pay (Priority: P2)")
    assert plans.remarks(SPEC_KIT) == [("tasks.md", 29), ("tasks.md", 30), ("spec.md", 11)]


def test_a_checklist_about_a_phase_is_no_phase(plans):
    plans.edit(SPEC_KIT, "US1 → Polish", "### Phase 1 is complete when\n- [ ] It builds")
    assert (len(plans.read(SPEC_KIT).stories), plans.remarks(SPEC_KIT)) == (3, [("tasks.md", 30)])


def test_the_scenarios_of_a_spec_without_user_stories_are_named(plans):
    plans.edit("specs/001-cart/spec.md", "User Story 1 - Add an item (Priority: P1)", "Scenarios")
    assert plans.remarks(SPEC_KIT) == [("spec.md", 3)]


def test_examples_are_no_tasks_and_an_open_fence_hides_none(plans):
    examples = "```\n- [ ] T001 Example\n```\n<!--\n- [ ] T099 Sample\n-->\n```\n"
    plans.edit(SPEC_KIT, "## Phase 3", f"{examples}## Phase 3")
    assert [story.task_count for story in plans.read(SPEC_KIT).stories] == [1, 2, 2]


def test_a_kiro_task_has_the_requirements_that_it_cites_and_optional_ones_hold_nothing_up(plans):
    switch = ["THE switch SHALL be on every page", "THE switch SHALL work by keyboard"]
    assert rows(plans.read(KIRO)) == [
        ("1", "done", ["THE app SHALL keep the theme"]),
        ("2", "open", ["WHEN it starts, THE app SHALL use the kept theme", *switch]),
        ("3", "skipped", ["3. Animate it", "3.1 Fade"]),
    ]


@pytest.mark.parametrize(
    "cited",
    [
        "_Requirements: 1.2-2.2_",
        "_需求：1.2、2.1-2_",
        "_Satisface: Requirement 1.2, Requirement 2_",
        "**Requisitos:** 1.2, 2 (all 9 pages)",
        "_Requirements: 1.2, 2_\n  - _Depends: 1_",
    ],
)
def test_kiro_citations_in_other_forms(plans, cited):
    before = rows(plans.read(KIRO))
    plans.edit(KIRO, "_Requirements: 1.2, 2_", cited)
    assert (rows(plans.read(KIRO)), plans.remarks(KIRO)) == (before, [])


def test_a_citation_of_no_requirement_is_named(plans):
    plans.edit(KIRO, "1.2, 2_", "1.2, 7.1_")
    assert [(each.line, each.text) for each in plans.read(KIRO).remarks] == [
        (11, "requirements.md has no 7.1")
    ]


def test_an_openspec_scenario_goes_whole_to_the_group_that_names_it_or_else_the_last(plans):
    comma = "Scenario: A comma: WHEN a name has a comma THEN it is quoted"
    click = "Scenario: A click: WHEN I click Export THEN a file is saved"
    assert rows(plans.read(OPENSPEC)) == [
        ("1", "open", ["1.1 Add the CSV writer", "1.2 Implement quoted fields", comma]),
        ("2", "open", ["2.1 Add the button", click]),
    ]


def test_task_master_gives_the_tasks_of_its_current_tag(plans):
    plan = plans.read(TASK_MASTER)
    assert rows(plan) == [
        ("1", "done", ["A word is found"]),
        ("2", "open", ["Titles come first", "Ties go by date"]),
        ("3", "skipped", ["Suggest"]),
    ]
    assert [story.depends_on for story in plan.stories] == [[], ["1"], ["2"]]
    assert "Count the words" in plan.stories[1].description
    assert plans.remarks(TASK_MASTER) == [("tasks.json", 2)]


def test_a_current_tag_that_does_not_exist_is_refused(plans):
    plans.edit(".taskmaster/state.json", "search", "gone")
    with pytest.raises(RalphError, match='tag is "gone"'):
        plans.read(TASK_MASTER)


def test_beads_issues_keep_their_ids_and_wait_for_what_blocks_them_or_their_epic(plans):
    plan = plans.read(BEADS)
    assert rows(plan) == [
        ("app-a1.1", "open", ["A wrong one is refused", "A right one is not"]),
        ("app-b2", "done", ["The tables exist"]),
        ("app-d4", "open", ["Profile"]),
    ]
    assert [story.depends_on for story in plan.stories] == [["app-b2"], [], ["app-a1.1", "app-b2"]]


def test_a_cut_off_beads_line_is_refused(plans):
    plans.edit(BEADS, '"tombstone"}', '"tomb')
    with pytest.raises(RalphError, match=r"issues\.jsonl:4: .*bd export"):
        plans.read(BEADS)


def test_a_bmad_story_has_whole_scenarios_and_its_sprint_status(plans):
    plan = plans.read(BMAD)
    deleting = "Given a note When I delete it Then it is gone And I can undo that"
    assert rows(plan) == [
        ("1.1", "done", ["Given no notes When I write one Then it is listed"]),
        ("1.2", "open", [deleting, "Given no notes When I look Then there is no button"]),
    ]
    assert "Keep it for a day" in plan.stories[1].description


@pytest.mark.parametrize(
    ("text", "criteria"),
    [
        ("- Given a\n- When b\n- Then c\n- Given d\n- Then e", ["Given a When b Then c", "Given d Then e"]),
        ("**Given** a\n\n**Then** b:\n- c\n- d\n**And** e", ["Given a Then b:\n- c\n- d And e"]),
        (
            "**Dado** a\n**Entonces** b\n\n**Dado** c\n**Entonces** d",
            ["Dado a Entonces b", "Dado c Entonces d"],
        ),
        (
            "1. Given a, then b\n2. When c, then d\n3. It is fast",
            ["Given a, then b", "When c, then d", "It is fast"],
        ),
        ("- When a, it is b\n- When c, it is d", ["When a, it is b", "When c, it is d"]),
        ("**AC1: One**\n**Given** a\n**Then** b\n\n**AC2: Two**\n- c", ["Given a Then b", "c"]),
    ],
)
def test_scenarios_stay_whole(text, criteria):
    assert split_criteria(parse(f"**Acceptance Criteria:**\n\n{text}").lines)[0] == criteria


@pytest.mark.parametrize("text", ["Run it. Then look.", "Run it.\n- a\n- b\n\nAnd mind the logs."])
def test_free_text_that_is_no_list_is_one_criterion(text):
    assert criteria_in(text) == [text]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tasks.md", "# Tasks\n- [ ] Log in\n- [ ] Log out\n"),
        ("tasks.md", "## Phase 1\n- [ ] Log in\n## Phase 2\n- [ ] Log out\n"),
        ("prd.md", "## Epic 1\n### Story 1.1: Log in\n- It works\n"),
        ("tasks.json", '{"tasks": [{"id": 1, "title": "Log in", "status": "done"}]}'),
    ],
)
def test_an_ordinary_prd_is_no_tools_plan(tmp_path, name, text):
    assert format_of(tmp_path / name, text) is None


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ("specs/001-cart", SPEC_KIT),
        (".kiro", KIRO),
        ("openspec", OPENSPEC),
        (".taskmaster", TASK_MASTER),
        (".beads", BEADS),
        ("_bmad-output", BMAD),
        (SPRINT, BMAD),
    ],
)
def test_a_plan_is_found_by_its_folder(plans, given, found):
    assert main_file(plans.root / given) == plans.root / found


def test_without_a_prd_each_plan_is_named_with_its_command(plans):
    with pytest.raises(RalphError) as refusal:
        refuse_without_prd(plans.project)
    for name in (SPEC_KIT, KIRO, OPENSPEC, TASK_MASTER, BEADS, BMAD):
        assert f"ralph prd import {name}  # " in str(refusal.value)


SAVED = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n").rstrip()).encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("name", "file", "id", "changes"),
    [
        (SPEC_KIT, SPEC_KIT, "phase-2", {"[ ] T002": "[X] T002", "[ ] T003": "[X] T003"}),
        (KIRO, KIRO, "2", {"[-] 2.": "[x] 2.", "[ ] 2.1": "[x] 2.1"}),
        (OPENSPEC, OPENSPEC, "1", {"[ ] 1.2": "[x] 1.2"}),
        (TASK_MASTER, TASK_MASTER, "2", {'"in-progress"': '"done"', '"pending", "de': '"done", "de'}),
        (BMAD, SPRINT, "1.2", {"review #": "done #"}),
    ],
)
def test_ticking_changes_no_other_byte_however_the_file_was_saved(plans, save, name, file, id, changes):
    text, clean = (plans.root / file).read_text("utf-8"), plans.prd(name)
    for path in plans.root.rglob("*.*"):
        if path.is_file():
            path.write_bytes(save(path.read_text("utf-8")))
    assert plans.prd(name).document == clean.document
    for old, new in changes.items():
        text = text.replace(old, new)
    assert plans.ticked(clean, id) == (save(text), [])


def test_a_task_is_found_after_renumbering_but_a_new_or_reworded_one_is_not_ticked(plans):
    prd = plans.prd(SPEC_KIT)
    plans.edit(SPEC_KIT, "T005", "T006")
    plans.edit(SPEC_KIT, "- [ ] T003", "- [ ] T003 Add a limit\n- [ ] T004")
    plans.edit(SPEC_KIT, "the model", "the model and the API")
    data, missing = plans.ticked(prd, "phase-2")
    assert data == (plans.root / SPEC_KIT).read_bytes().replace(b"[ ] T004 [US1]", b"[X] T004 [US1]")
    assert missing == ["T002 [P] [US1] Write the model in cart.py"]


def test_another_storys_task_of_the_same_wording_does_not_stand_in_for_a_deleted_one(plans):
    prd = plans.prd(SPEC_KIT)
    plans.edit(SPEC_KIT, "- [ ] T003 [US1] Run the tests\n", "")
    assert b"[ ] T005" in plans.ticked(prd, "phase-2")[0]


def again(plans, name, old):
    new = plans.prd(name)
    assert is_same_plan(old, new)
    return revised(plans.project, old, new)


def test_importing_again_keeps_ids_and_what_was_added_when_phases_are_renumbered(plans):
    old = plans.prd(SPEC_KIT).with_flag("phase-2", True).with_fields("phase-2", {"checks": ["make"]})
    old = old.with_story({"id": "FIX-001", "title": "Mend"})
    plans.edit(SPEC_KIT, "Phase 3", "Phase 4")
    plans.edit(SPEC_KIT, "## Phase 2", "## Phase 2: Base\n- [ ] T010 Add a table\n## Phase 3")
    assert [(story.id, story.passes, story.checks) for story in again(plans, SPEC_KIT, old).stories] == [
        ("phase-1", True, []),
        ("phase-2-2", False, []),
        ("phase-2", True, ["make"]),
        ("phase-3", False, []),
        ("FIX-001", False, []),
    ]


@pytest.mark.parametrize("edit", ["- [ ] T001 Create", "- [ ] T009 Add CI\n- [X] T001 Create"])
def test_importing_again_reopens_a_story_with_an_unticked_or_a_new_task(plans, edit):
    old = plans.prd(SPEC_KIT)
    plans.edit(SPEC_KIT, "- [X] T001 Create", edit)
    assert not again(plans, SPEC_KIT, old).story("phase-1").passes


def test_importing_again_keeps_a_pass_that_beads_has_not_been_told_of(plans):
    old = plans.prd(BEADS).with_flag("app-a1.1", True)
    plans.edit(BEADS, "Log in", "Sign in")
    story = again(plans, BEADS, old).story("app-a1.1")
    assert (story.title, story.passes) == ("Sign in", True)


def test_another_plan_with_the_same_phases_is_another_feature(plans):
    shutil.copytree(plans.root / "specs/001-cart", plans.root / "specs/002-pay")
    assert not is_same_plan(plans.prd(SPEC_KIT), plans.prd("specs/002-pay/tasks.md"))


def test_no_file_outside_the_project_is_ticked(plans):
    document = json.loads(plans.prd(SPEC_KIT).data)
    document["importedPlan"]["statusFile"] = "../tasks.md"
    assert StatusFile.of_prd(drafted(document)) is None
