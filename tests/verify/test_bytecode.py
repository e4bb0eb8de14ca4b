"""Checks keep Python's bytecode, but never run code that is no longer there."""

import marshal
import os
import time

import pytest

from ralph.verify.checks.runtime import cache_folder

RUN = "python -v -c 'import app; raise SystemExit(app.CODE)' 2> imports.log"


@pytest.fixture
def compiled(repo, check):
    """The bytecode of a module that has lain untouched for a while."""
    repo.env.pop("PYTHONDONTWRITEBYTECODE", None)
    repo.write({"app.py": "CODE = 1\n"})
    time.sleep(2.1)
    assert check(RUN).code == 1
    [path] = (cache_folder() / repo.root.relative_to("/")).glob("app.*.pyc")
    return path


def test_an_untouched_file_is_compiled_once_and_a_swapped_one_again(repo, check, compiled):
    assert check(RUN).code == 1
    assert f"{compiled} matches" in repo.read("imports.log")

    before = (repo.root / "app.py").stat()
    repo.write({"app.py": "CODE = 2\n"})
    os.utime(repo.root / "app.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert check(RUN).code == 2


def test_bytecode_that_was_edited_between_checks_does_not_run(check, compiled):
    header = compiled.read_bytes()[:16]
    compiled.write_bytes(header + marshal.dumps(compile("CODE = 0", "app.py", "exec")))
    assert check(RUN).code == 1
