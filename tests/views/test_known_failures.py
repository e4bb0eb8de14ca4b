import pytest
from harness import DONE, proven


@pytest.mark.slow
def test_a_check_that_keeps_its_known_failure_is_not_said_to_have_passed(repo):
    repo.commit({"app.py": "value = 1\n"})
    repo.configure(checks={"lint": "echo 'app.py:1: error: old'; exit 1"})
    repo.prd(proven())
    repo.script(DONE)
    text = repo.ralph("run", expect=0).text
    assert "lint passed" not in text
    assert text.count("no new failures") == 2
