import pytest
from harness import DONE, proven


@pytest.fixture
def project(repo):
    """Two stories that the agent gets right at once. A test file may define a `project` of its own."""
    repo.commit({"app.py": "value = 1\n", ".gitignore": ".env\n"})
    repo.configure(checks={"test": "true"})
    repo.prd(proven("US-001"), proven("US-002"))
    repo.script(DONE)
    return repo
