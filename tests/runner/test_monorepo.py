"""Which PRD ralph takes when it is started in a package of a monorepo."""

import json

import pytest
from harness import DONE, proven

pytestmark = pytest.mark.slow

PRD = "apps/web/scripts/ralph/prd.json"


@pytest.fixture
def package(repo):
    repo.configure()
    prd = {"project": "Web", "branchName": "ralph/web", "userStories": [proven("WEB-1")]}
    repo.commit({PRD: json.dumps(prd), "apps/web/src/app.txt": ""})
    repo.script(DONE)
    return repo.root / "apps/web"


def test_the_packages_prd_is_found_in_a_usual_place(repo, package):
    assert "nearer" not in repo.ralph("run", cwd=package / "src", expect=0).text
    assert repo.landed() == ["WEB-1"]
    assert "WEB-1" in repo.read("apps/web/scripts/ralph/progress.txt")
    assert "WEB-1" in repo.ralph("status", cwd=package, expect=0).text


def test_taking_the_roots_prd_over_the_packages_is_said(repo, package):
    repo.prd(proven())
    repo.commit()
    warning = f"not {PRD}, which is nearer. For that one, add --prd scripts/ralph/prd.json"
    for command in (["status"], ["run", "--dry-run"], ["run"]):
        assert repo.ralph(*command, cwd=package, expect=0).text.count(warning) == 1
    assert repo.landed() == ["US-001"]
    assert "nearer" not in repo.ralph("status", expect=0).text
    assert "nearer" not in repo.ralph("status", "--prd", "../../prd.json", cwd=package, expect=0).text


def test_several_prds_or_unread_settings_in_the_package_are_named(repo, package):
    repo.commit({"apps/web/ralph.toml": ""})
    assert "apps/web/ralph.toml would not be read" in repo.ralph("run", cwd=package, expect=2).text
    repo.commit({"apps/web/tasks/prd.json": repo.read(PRD)})
    assert "several PRDs" in repo.ralph("run", cwd=package, expect=2).text
