"""A new feature moves the old PRD and its progress to archive/, once."""

import json
from datetime import date
from pathlib import Path

import pytest
from harness import story

from ralph.project.archive import archive_feature, archive_if_replaced, remember
from ralph.project.locations import Project
from ralph.project.prd.features import same_feature
from ralph.project.prd.file import load_prd, parse_prd
from ralph.system import files

PROGRESS = "## Codebase Patterns\n- Use uv\n---\n## 2026-01-02 - US-001\n- Old lesson\n"
FRESH = "## Codebase Patterns\n- Use uv\n\n---\n"


def feature(name, *titles, passed=0, **fields):
    stories = [story(f"US-00{n}", title=title, passes=n <= passed) for n, title in enumerate(titles, 1)]
    return json.dumps({"branchName": f"ralph/{name}", "description": name, "userStories": stories, **fields})


LOGIN = feature("login", "Form", "Session", "Docs", passed=2)
SEARCH = feature("search", "Index", "Docs")


@pytest.fixture
def project(repo, monkeypatch):
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)
    repo.write({"prd.json": LOGIN, "progress.txt": PROGRESS})
    return Project.find(repo.root)


def start_run(project):
    prd = load_prd(project.prd_path)
    folder = archive_if_replaced(project, prd)
    remember(project, prd)
    return folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_archiving_moves_the_features_files_and_carries_the_patterns_over(repo, project):
    repo.write({"browser-steps.json": "{}", "archive/progress-001.txt": "older"})
    folder = archive_feature(project, load_prd(project.prd_path))
    assert list(project.archive_dir.iterdir()) == [folder]
    assert date.fromisoformat(folder.name.removesuffix("-login"))
    moved = {"browser-steps.json": "{}", "progress-001.txt": "older"}
    assert contents(folder) == {"prd.json": LOGIN, "progress.txt": PROGRESS, **moved}
    assert repo.read("progress.txt") == FRESH
    assert not project.steps_path.exists()
    assert archive_feature(project, load_prd(project.prd_path)).name.endswith("-login-2")


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("ran", [False, True])
def test_a_prd_replaced_by_hand_is_archived_under_its_own_name_once(repo, project, committed, ran):
    repo.commit()
    if ran:
        assert start_run(project) is None
    repo.write({"prd.json": SEARCH})
    if committed:
        repo.commit()
        repo.commit({"prd.json": feature("search", "Index", "Docs", "Ranking")})
    folder = archive_if_replaced(project, load_prd(project.prd_path))
    assert folder.name.endswith("-login")
    assert contents(folder) == {"prd.json": LOGIN, "progress.txt": PROGRESS}
    assert start_run(project) is None


def test_an_ignored_prd_is_archived_and_stays_out_of_git(repo, project):
    repo.commit({".gitignore": "/prd.json\n/progress.txt\n"})
    start_run(project)
    repo.write({"prd.json": SEARCH})
    assert (start_run(project) / "prd.json").read_text() == LOGIN
    assert repo.is_clean()
    assert start_run(project) is None


@pytest.mark.parametrize("ignore", ["", "prd.json"])
def test_a_feature_that_planning_archived_is_not_archived_again(repo, project, ignore):
    repo.commit({".gitignore": ignore})
    start_run(project)
    repo.write({"prd.json": feature("login", "Form", "Session", "Docs", passed=3)})
    archive_feature(project, load_prd(project.prd_path))
    repo.write({"prd.json": SEARCH})
    assert start_run(project) is None


def test_a_feature_that_is_under_way_keeps_its_progress(repo, project):
    repo.commit()
    repo.commit({"prd.json": feature("search", "Index", "Docs", passed=1)})
    assert start_run(project) is None


def test_going_between_branches_with_their_own_features_archives_nothing(repo, project):
    repo.commit()
    start_run(project)
    repo.git("switch", "--orphan", "other")
    repo.write({"prd.json": SEARCH})
    assert start_run(project) is None
    repo.commit()
    repo.git("switch", "main")
    assert start_run(project) is None


@pytest.mark.parametrize("steps", range(6))
def test_archiving_that_is_killed_at_any_step_is_finished_by_the_next_run(repo, project, monkeypatch, steps):
    repo.commit({"browser-steps.json": "{}"})
    repo.write({"prd.json": SEARCH})
    left = iter(range(steps))

    def counted(function):
        def step(*args):
            if next(left, None) is None:
                raise KeyboardInterrupt
            return function(*args)

        return step

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files, "write", counted(files.write))
        patch.setattr(Path, "rename", counted(Path.rename))
        start_run(project)
    start_run(project)
    [folder] = project.archive_dir.iterdir()
    assert contents(folder) == {"prd.json": LOGIN, "progress.txt": PROGRESS, "browser-steps.json": "{}"}
    assert repo.read("progress.txt") == FRESH


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        (LOGIN, feature("sign-in", "Form", "Session", "Docs", passed=2), True),
        (LOGIN, feature("sign-in", "Form", "Session", "Manual", "Logout"), True),
        (LOGIN, feature("login", "All", "Reworded"), True),
        (LOGIN, feature("login", "Docs", description="What is left"), True),
        (LOGIN, SEARCH, False),
        (feature("first", "Docs", passed=1), feature("second", "Docs"), False),
        (LOGIN, feature("login", "Index", "Ranking", description="Search"), False),
        ('[{"description": "Form"}]', '[{"description": "Form"}, {"description": "Session"}]', True),
        ('[{"description": "Form"}]', '[{"description": "Index"}]', False),
    ],
    ids=range(9),
)
def test_edits_are_told_from_a_new_feature(old, new, same):
    assert same_feature(*(parse_prd(text.encode(), Path("prd.json")) for text in (old, new))) == same
