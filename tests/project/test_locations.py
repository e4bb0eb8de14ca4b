"""Where the PRD, the settings and progress.txt are found."""

import pytest
from harness import story

from ralph.model.errors import RalphError
from ralph.project.locations import Project


def test_a_packages_prd_is_found_and_settings_beside_it_are_not_passed_over(repo):
    repo.write({"apps/x/prd.json": "{}", "apps/x/src/a": "", "apps/x/ralph.toml": ""})
    project = Project.find(repo.root / "apps/x/src")
    assert project.name(project.prd_path) == "apps/x/prd.json"
    with pytest.raises(RalphError, match=r"apps/x/ralph\.toml would not be read"):
        _ = project.config
    repo.prd(story())
    assert Project.find(repo.root / "apps/x").prd_path == project.root / "prd.json"


def test_linked_progress_is_found_beside_a_linked_prd(repo):
    repo.write({"docs/feature.json": "{}", "docs/notes.txt": ""})
    (repo.root / "prd.json").symlink_to("docs/feature.json")
    (repo.root / "progress.txt").symlink_to("docs/notes.txt")
    project = Project.find(repo.root)
    assert project.name(project.progress_path) == "docs/notes.txt"
