import pytest
from harness import TOOLS, story
from python_project import APP, OLD_TEST, OWN_CHECK, OWN_TEST, PYPROJECT, PYTEST

from ralph.model.config import Check
from ralph.system.process import Shell
from ralph.verify.checks.run import run_check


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


@pytest.fixture
def check(repo, monkeypatch):
    """Runs a check in the repository, and gives its result."""
    monkeypatch.setenv("XDG_CACHE_HOME", repo.env["XDG_CACHE_HOME"])

    def check(run, junit=None, timeout=120, **options):
        shell = Shell(repo.root, repo.env)
        return run_check(Check(run=run, junit=junit, timeout=timeout), shell, log=None, **options)

    return check


@pytest.fixture
def oldest_tools(needs):
    """The test runners of tests/tools/oldest, in `venv` and `node_modules`."""
    needs((TOOLS / "oldest/node_modules/.bin").is_dir(), "the oldest test runners")
    return TOOLS / "oldest"
