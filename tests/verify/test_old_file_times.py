"""Build tools go by a file's time, which an agent's `cp -p` or `mv` can leave older than the last build."""

import os

import pytest
from harness import DONE, proven

pytestmark = pytest.mark.slow

BUILD = "mkdir -p build; test build/out -nt source.txt || cp source.txt build/out"


def test_a_build_of_an_experiment_does_not_answer_for_the_file_that_was_put_back(repo):
    repo.configure(checks={"test": f"{BUILD}; cmp source.txt build/out"}, limits={"attempts": 1})
    repo.prd(proven())
    repo.write({"source.txt": "as it was\n", ".gitignore": "build/\n"})
    os.utime(repo.root / "source.txt", (1e9, 1e9))
    repo.commit()
    experiment = f"echo an experiment > source.txt; {BUILD}"
    repo.script(f"cp -p source.txt backup; {experiment}; mv backup source.txt; {DONE}")
    repo.ralph("run", expect=0)
    assert repo.read("build/out") == "as it was\n"
