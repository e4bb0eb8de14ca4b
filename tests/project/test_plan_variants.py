"""Plans that stray from their tool's template: each part is read, or else named."""

import pytest

from ralph.model.errors import RalphError
from ralph.project.locations import Project
from ralph.project.plans.base import text_of
from ralph.project.plans.criteria import criteria_in
from ralph.project.plans.formats import format_of, main_file, refuse_without_prd

SCENARIO = "**Acceptance Criteria:**\n**Given** a **Then** b\n"


@pytest.fixture
def read(tmp_path):
    """Writes the files, and reads the plan that the first one, or `given`, names."""

    def read(files, given=None):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        path = main_file(tmp_path / (given or next(iter(files))))
        return format_of(path, text_of(path)).read(path, text_of(path))

    return read


def criteria(plan):
    return [story.criteria for story in plan.stories]


def named(plan):
    return [(remark.path.name, remark.line) for remark in plan.remarks]


@pytest.mark.parametrize(
    ("headings", "keys"),
    [
        (["1.1: A", "1.1.1: B"], ["1-1-a", "1-1-1-b"]),
        (["1-1: A", "1-1-1: B"], ["1-1-renamed", "1-1-1-renamed"]),
        (["1.1: 1 click", "1.1.1: B"], ["1-1-1-click", "1-1-1-b"]),
        (["1.1: A 404 page", "1.2: 2FA"], ["1-1-404-page", "1-2-2fa"]),
    ],
)
@pytest.mark.parametrize("order", [list, reversed])
def test_each_bmad_story_has_its_own_status_line(read, headings, keys, order):
    epics = "".join(f"### Story {heading}\n{SCENARIO}" for heading in headings)
    status = "".join(order([f"  {keys[0]}: done\n", f"  {keys[1]}: backlog\n"]))
    plan = read({"epics.md": epics, "sprint-status.yaml": status})
    assert [(story.state, story.marks[0].task) for story in plan.stories] == [
        ("done", keys[0]),
        ("open", keys[1]),
    ]


def test_a_bmad_story_does_not_take_the_status_of_one_below_it(read):
    plan = read({"epics.md": f"### Story 1.1: A\n{SCENARIO}", "sprint-status.yaml": "  1-1-1-b: done\n"})
    assert (plan.stories[0].state, plan.stories[0].marks) == ("open", [])


def test_bmad_headings_may_mix_languages_and_one_without_an_id_is_named(read):
    epics = f"### Story 1.1: A\n{SCENARIO}### Historia 1.2: B\nx\n### Story: C\n{SCENARIO}"
    plan = read({"epics.md": epics, "sprint-status.yaml": "  1-1-a: done\n  1-2-b: done\n"})
    assert [story.id for story in plan.stories] == ["1.1", "1.2"]
    assert named(plan) == [("epics.md", 6)]


@pytest.mark.parametrize("given", ["docs/epics", "docs", "docs/sprint-status.yaml"])
def test_a_folder_of_epics_is_one_plan(read, tmp_path, given):
    files = {f"docs/epics/epic-{epic}.md": f"## Story {epic}.1: A\n{SCENARIO}" for epic in (2, 10)}
    files["docs/sprint-status.yaml"] = "  2-1-a: done\n  10-1-a: backlog\n"
    plan = read(files, given)
    assert [(story.id, story.state) for story in plan.stories] == [("2.1", "done"), ("10.1", "open")]
    assert [story.id for story in read(files).stories] == ["2.1"]
    with pytest.raises(RalphError, match="ralph prd import docs/epics  # BMAD, 1 of 2 stories open"):
        refuse_without_prd(Project(tmp_path, None, started_in=tmp_path))


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        (
            "```gherkin\nScenario: one\nGiven a\nThen b\n\nScenario: two\nGiven c\nThen d\n```",
            ["Scenario: one Given a Then b", "Scenario: two Given c Then d"],
        ),
        ("```\nGiven a\nWhen b\nThen c\nGiven d\nThen e\n```", ["Given a When b Then c", "Given d Then e"]),
        (
            "```gherkin\nFeature: F\nBackground:\n  Given a\n@slow\nScenario: one\n  Then b\n```",
            ["Scenario: one Given a Then b"],
        ),
        ("- It prints:\n```\nthen\n```", ["It prints:\n```\nthen\n```"]),
        ("| Given | Then |\n|---|---|\n| a | b |\n| c | d |", ["Given a Then b", "Given c Then d"]),
        ("| Dado | Entonces |\n|:-|-:|\n| a | b |", ["Dado: a Entonces: b"]),
    ],
)
def test_scenarios_in_a_fence_or_a_table_are_one_criterion_each(read, block, expected):
    epics = f"### Story 1.1: A\n**Acceptance Criteria:**\n{block}\n"
    assert criteria(read({"_bmad-output/epics.md": epics})) == [expected]


def kiro(tasks):
    requirements = "### Requirement 1\n1. A\n2. B\n3. C\n"
    return {".kiro/specs/a/tasks.md": tasks, ".kiro/specs/a/requirements.md": requirements}


def test_a_kiro_tasks_lines_after_a_subtask_are_still_its_own(read):
    tasks = (
        "- [ ] 1. One\n  - [ ]* 1.1 Hash\n    - _Requirements: 1.2_\n  - Log nothing\n  - _Requirements: 1.1_"
    )
    plan = read(kiro(tasks))
    assert criteria(plan) == [["A"]]
    assert plan.stories[0].description.startswith(tasks)


@pytest.mark.parametrize(
    "cited",
    [
        "1.1,\n    1.2_",
        "1.1,\n1.2_",
        "1.1\n    1.2_",
        "\n    - 1.1\n    - 1.2",
        "1.1, 1.2_\n    1.3 is for later",
    ],
)
def test_a_kiro_citation_may_take_several_lines(read, cited):
    plan = read(kiro(f"- [ ] 1. One\n  - _Requirements: {cited}\n  - 3 retries\n"))
    assert (criteria(plan), named(plan)) == ([["A", "B"]], [])


def test_only_the_last_kiro_task_has_to_meet_all_requirements(read):
    plan = read(kiro("- [ ] 1. Set up\n  - _Requirements: All_\n- [ ] 2. Try\n  - _Requirements: All_\n"))
    assert (criteria(plan), named(plan)) == ([["1. Set up"], ["A", "B", "C"]], [("tasks.md", 2)])


def test_a_kiro_citation_under_no_task_is_named(read):
    assert named(read(kiro("- [ ] 1. One\n\n_Requirements: 1.1_\n"))) == [("tasks.md", 3)]


def spec_kit(tasks, scenarios="1. **Given** a, **Then** b"):
    spec = f"### User Story 1 - Add\n**Acceptance Scenarios**:\n\n{scenarios}\n"
    return {"specs/a/tasks.md": tasks, "specs/a/spec.md": spec}


POLISH = "## Phase 2: Polish\n- [ ] T002 [US1] Tidy\n- [ ] T003 Write docs\n"


@pytest.mark.parametrize("heading", ["Phase 1: Add an item", "阶段 1：用户故事 1 - 添加"])
def test_a_stray_tag_does_not_draw_a_user_storys_scenarios_away(read, heading):
    plan = read(spec_kit(f"## {heading}\n- [ ] T001 [US1] Build\n{POLISH}"))
    assert criteria(plan) == [["Given a, Then b"], ["T002 [US1] Tidy", "T003 Write docs"]]


def test_scenarios_do_not_displace_the_other_tasks_of_a_mixed_phase(read):
    assert criteria(read(spec_kit(POLISH))) == [["Given a, Then b", "T003 Write docs"]]


def test_a_user_story_without_scenarios_is_named(read):
    assert named(read(spec_kit(POLISH, "To be written."))) == [("spec.md", 1)]


@pytest.mark.parametrize("heading", ["Phase 1: Add", "Add"])
def test_checkboxes_that_only_mention_tasks_start_no_story(read, heading):
    tasks = f"## {heading}\n- [ ] T001 [US1] Build\n## Dependencies\n- [ ] T001 comes first\n"
    plan = read(spec_kit(tasks, "| Given | Then |\n|---|---|\n| a | b |"))
    assert (criteria(plan), named(plan)) == ([["Given a Then b"]], [("tasks.md", 4)])


def test_openspec_tasks_without_a_checkbox_and_requirements_without_a_scenario_are_named(read):
    tasks = "## 1. A\n- [ ] 1.1 a\n  - 1.5 times as fast\n- 1.2 b\n- A note\n## 2. B\n- 2.1 c\n- d\n"
    spec = "## ADDED Requirements\n### Requirement: Fast\n## REMOVED Requirements\n### Requirement: Old\n"
    plan = read({"openspec/changes/a/tasks.md": tasks, "openspec/changes/a/specs/b/spec.md": spec})
    assert named(plan) == [("tasks.md", 4), ("tasks.md", 7), ("tasks.md", 8), ("spec.md", 2)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1. Log in works. 2. Log out works.", ["Log in works.", "Log out works."]),
        ("1) Log in, 2) wait 5. Then look 3) log out", ["Log in", "wait 5. Then look", "log out"]),
        ("1. The count is 2. It is shown.", ["1. The count is 2. It is shown."]),
        ("1. The count is 2. It is shown.\n2. Log out", ["The count is 2. It is shown.", "Log out"]),
    ],
)
def test_a_numbered_list_may_be_written_on_one_line(text, expected):
    assert criteria_in(text) == expected


@pytest.mark.parametrize(
    ("tasks", "state"),
    [
        ("- [ ] 1. One\n  - [x] 1.1 Do\n  - [ ]* 1.2 Test", "done"),
        ("- [ ] 1. One\n  - [x] 1.1 Do\n  - [ ] 1.2 Do more\n  - [ ]* 1.3 Test", "open"),
        ("- [ ] 1. One\n  - [x] 1.1 Do", "open"),
        ("- [ ] 1.1 Do\n- [x] 1.2 Do more\n- [ ]* 1.3 Test", "open"),
        ("- [ ] 1. Tests\n  - [ ]* 1.1 Test", "skipped"),
        ("- [x] 1. Tests\n  - [ ]* 1.1 Test", "done"),
        ("- [ ] 1. One\n  - Do it\n  - [ ]* 1.1 Test", "open"),
        ("- [ ] 1. One\n- [ ]* 1.1 Test", "open"),
    ],
)
def test_optional_subtasks_alone_do_not_keep_a_kiro_task_open(read, tasks, state):
    plan = read(kiro(tasks))
    assert [story.state for story in plan.stories] == [state]
    assert named(plan) == [("tasks.md", 1)] * (state == "skipped")


def test_a_bmad_story_that_is_struck_out_is_skipped(read):
    epics = f"### Story 1.1: ~~A~~ B\n{SCENARIO}### ~~Story 1.2: C~~ (cut)\n### ~~Story 1.3: D~~\n{SCENARIO}"
    plan = read({"epics.md": epics, "sprint-status.yaml": "  1-1-b: backlog\n  1-3-d: backlog\n"})
    assert [(story.title, story.state) for story in plan.stories] == [
        ("~~A~~ B", "open"),
        ("C (cut)", "skipped"),
        ("D", "skipped"),
    ]
    assert named(plan) == []
