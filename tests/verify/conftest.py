import pytest
from harness import story
from python_project import APP, OLD_TEST, OWN_CHECK, OWN_TEST, PYPROJECT, PYTEST


@pytest.fixture
def project(repo):
    """One old test that passes, and a story whose own check is a plain command."""
    repo.write(
        {"app.py": APP, "tests/test_add.py": OLD_TEST, "pyproject.toml": PYPROJECT, ".gitignore": "*.log\n"}
    )
    repo.configure(checks={"test": PYTEST})
    repo.prd(story(checks=["python -c 'import app; assert app.double(2) == 4'"]))
    repo.commit()
    return repo


@pytest.fixture
def own_test(project):
    """The story's own check is a test that exists already, and fails."""
    project.prd(story(checks=[OWN_CHECK]))
    project.commit({"tests/test_double.py": OWN_TEST})
    return project
