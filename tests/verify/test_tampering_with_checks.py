"""Gutting a check's script or loosening its settings does not pass a story."""

import pytest
from harness import rejected, story, writes
from python_project import BREAKING_WORK, FIXED, WORK


@pytest.mark.parametrize("work", [WORK, BREAKING_WORK], ids=["good code", "broken code"])
def test_gutting_a_check_script_does_not_pass_the_story(project, work):
    project.configure(checks={"test": "sh scripts/ci.sh"})
    project.commit({"scripts/ci.sh": "python -c 'import app; assert app.add(1, 2) == 3'\n"})
    assert "scripts/ci.sh" in rejected(project, work + "echo 'exit 0' > scripts/ci.sh")


def test_gutting_the_storys_own_script_does_not_pass_it(project):
    project.prd(story(checks=["python check_double.py"]))
    project.commit({"check_double.py": "import app\nassert app.double(2) == 4\n"})
    assert "check_double.py" in rejected(project, "echo 'assert 1' > check_double.py")


def test_editing_the_makefile_does_not_pass_the_story(project):
    project.configure(checks={"test": "make -s verify"})
    project.commit({"Makefile": "verify:\n\tgrep -q 'a + b' app.py\n"})
    assert "Makefile" in rejected(project, BREAKING_WORK + "perl -pi -e 's/a \\+ b/a/' Makefile")


def test_loosening_the_typecheck_does_not_pass_the_story(project):
    project.configure(checks={"typecheck": "ruff check --no-cache app.py"})
    loosened = writes(
        {"ruff.toml": 'lint.ignore = ["F821"]\n', "app.py": FIXED + "\n\ndef f():\n    return nope\n"}
    )
    assert "ruff.toml" in rejected(project, loosened)


def test_loosening_the_typecheck_ahead_of_need_does_not_pass_the_story(project):
    project.configure(checks={"typecheck": "true"})
    project.commit({"mypy.ini": "[mypy]\nstrict = True\n"})
    assert "loosened" in rejected(project, WORK + "echo '[mypy]' > mypy.ini")
