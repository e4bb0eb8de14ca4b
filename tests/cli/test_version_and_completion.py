"""`ralph --version`, and completion in the shell."""

from importlib.metadata import version


def test_the_version_is_the_distributions(repo):
    assert version("ralph-prd") in repo.ralph("--version", expect=0).out


def test_the_shell_can_complete_a_command(repo):
    asking = {"_RALPH_COMPLETE": "complete_bash", "COMP_WORDS": "ralph st", "COMP_CWORD": "1"}
    assert sorted(repo.ralph(env=asking, expect=0).out.split()) == ["status", "stop"]
