"""Plans that stray from their tool's template: each part is read, or else named."""

import pytest

from ralph.model.errors import RalphError
from ralph.project.locations import Project
from ralph.project.plans.base import text_of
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
