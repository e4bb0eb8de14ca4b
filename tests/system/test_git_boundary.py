import re

from harness import ROOT

RAW_CALL = re.compile(r"""\.(run|try_run|raw|call)\(\s*"[a-z-]+"[,)]|(?<!shlex\.join\()\["git", """)


def test_only_the_git_package_runs_git_commands():
    """A command that is joined into a line of shell is advice for people to copy."""
    sources = [path for path in (ROOT / "ralph").rglob("*.py") if RAW_CALL.search(path.read_text())]
    assert {str(path.parent.relative_to(ROOT)) for path in sources} == {"ralph/system/git"}
