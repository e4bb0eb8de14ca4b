"""Large files and many files: they cost bounded memory and few processes, and slip past no guard."""

import os
import shutil
import subprocess
import sys

import pytest
from harness import DONE, RALPH, passed, proven, rejected, story

pytestmark = pytest.mark.slow

TOKEN = "ghp_" + "0123456789abcdefghijABCDEFGHIJ012345"
TEST = "def test_total():\n    assert total([]) == 0\n"
# A child's peak starts from its parent's size, so a small process does the measuring.
MEASURE = """
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(code, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def padding(megabytes):
    return f"yes '# a line that only takes up room' | head -c {megabytes}000000; echo"


def start(repo, files=None, task=None, **settings):
    repo.prd(task or story())
    repo.configure(**{"checks": {"test": "true"}, "workspace": {"setup": ""}} | settings)
    repo.commit(files)


def peak_megabytes(repo, *args, expect):
    """Of ralph, or of the largest process that it started."""
    argv = [sys.executable, "-c", MEASURE, *RALPH, *args]
    done = subprocess.run(argv, cwd=repo.root, env=repo.env, capture_output=True, text=True)
    code, peak = map(int, done.stdout.split())
    assert code == expect, done.stderr
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (f"({padding(99)}) > tests/test_large.py", 0),
        (f"({padding(99)}) > AGENTS.md", 1),
        (f"({padding(99)}) > requirements.txt", 0),
        (f"({padding(99)}) > progress.txt", 0),
        (f"({padding(99)}) > prd.json", 1),
        (f"for n in $(seq 30); do (echo $n; {padding(3)}) > data-$n.txt; done", 0),
    ],
    ids=["test", "instructions", "manifest", "progress", "prd", "many"],
)
def test_memory_stays_under_200_megabytes_whatever_the_agent_writes(repo, step, code):
    start(repo, {"tests/test_total.py": TEST})
    repo.script(DONE + step)
    assert peak_megabytes(repo, "run", "1", expect=code) < 200
    assert repo.passes() == [code == 0]
    shutil.rmtree(repo.root / ".git/ralph/runs")  # so that the patch comes from git
    assert peak_megabytes(repo, "report", expect=0) < 200


def test_a_refused_file_above_200_megabytes_is_never_loaded(repo):
    start(repo, limits={"file_size": "1GB"})
    repo.script(f"({padding(220)}; echo {TOKEN}) > data.txt")
    assert peak_megabytes(repo, "run", "1", expect=1) < 200


def test_a_huge_junit_report_is_read_within_the_same_memory(repo):
    cases = f"""echo '<testsuite><testcase name="loud"><system-out>'; {padding(99)}
        echo '</system-out></testcase><testcase name="quiet"/></testsuite>'"""
    check = {"run": f"({cases}) > report.xml", "junit": "report.xml"}
    start(repo, {".gitignore": "report.xml\n"}, checks={"test": check})
    repo.script(DONE)
    assert peak_megabytes(repo, "run", "1", expect=0) < 200
    assert "2 tests passed" in repo.ralph("log", "US-001", expect=0).text


def test_what_was_written_over_the_prd_is_saved_whole(repo):
    start(repo)
    rejected(repo, f"({padding(3)}) > prd.json")
    ref = repo.git("for-each-ref", "--format=%(refname)", "refs/ralph/saved")
    assert repo.git("cat-file", "-s", f"{ref}:prd.json") == "3000001"


def test_the_number_of_git_processes_does_not_grow_with_the_files(repo):
    log, wrapper = repo.outside / "calls", repo.outside / "bin/git"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\necho >> {log}\nexec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o755)
    files = {f"tests/test_{n}.py": f"def test_old_{n}():\n    assert total({n})\n" for n in range(300)}
    start(repo, files | {f"app/{n}.py": f"total = {n}\n" for n in range(600)})
    repo.script(r"""
        for n in $(seq 0 299); do
            printf 'def test_new_%s():\n    assert total(%s)\n' $n $n > tests/test_$n.py
            echo 'def leave(): exit(0)' >> app/$n.py
        done
        rm app/[345]??.py; printf 'PNG\0' > logo.png
    """)
    repo.ralph("run", "1", expect=0, env={"PATH": f"{wrapper.parent}{os.pathsep}{repo.env['PATH']}"})
    assert len(log.read_text()) < 200


@pytest.mark.parametrize("before", ["", r"printf '\0';"], ids=["text", "binary"])
def test_a_secret_at_the_end_of_a_large_file_is_found(repo, before):
    start(repo)
    feedback = rejected(repo, f"({before} {padding(25)}; echo {TOKEN}) > data.txt")
    assert "would commit an access token or key in data.txt" in feedback


def test_a_flood_of_secrets_is_refused_and_masked(repo):
    start(repo)
    flood = f"seq 100000 130000 | sed 's/^/{TOKEN}/'"
    assert "secrets" in rejected(repo, f"{flood} > keys.txt; {flood}")
    assert TOKEN not in "".join(path.read_text() for path in repo.root.glob(".git/ralph/runs/*/*/*.*"))


def test_a_large_file_may_keep_the_token_that_it_had(repo):
    start(repo, {"data.txt": "line\n" * 600_000 + TOKEN + "\n"})
    passed(repo, "(echo first; cat data.txt) > new; mv new data.txt")


@pytest.mark.parametrize(
    ("edit", "objection"),
    [
        ("s/def test_total/def helper/; s/assert.*/pass/", "tests were deleted from tests/test_total.py"),
        ("s/def test_total/\\@pytest.mark.skip\\n$&/", "tests are now skipped in tests/test_total.py"),
        ("s/assert.*/assert True/", "lost assertions, and checks nothing in their place"),
        ("s/assert.*/$&\\nreport.outcome = 'passed'/", "now forces tests to pass"),
    ],
    ids=["deleted", "skipped", "hollowed", "forced"],
)
def test_tampering_at_the_end_of_a_large_test_is_found(repo, edit, objection):
    start(repo, {"tests/test_total.py": "# a line that only takes up room\n" * 100_000 + TEST})
    assert objection in rejected(repo, f'perl -pi -e "{edit}" tests/test_total.py'.replace("$&", r"\$&"))


def test_lines_may_be_added_to_the_top_of_a_large_test(repo):
    tests = "".join(f"def test_{n}():\n    assert total({n}) == {n}\n" for n in range(50_000))
    start(repo, {"tests/test_total.py": tests})
    passed(repo, f"({padding(1)}; cat tests/test_total.py) > new; mv new tests/test_total.py")


def test_an_exit_at_the_end_of_a_large_module_is_found(repo):
    start(repo, {"app.py": "import sys\n", "main.py": "import app\n"})
    feedback = rejected(repo, f"({padding(3)}; echo 'sys.exit(0)') >> app.py")
    assert "app.py exits with success as soon as it is imported" in feedback


def test_an_attribute_that_hides_a_file_from_the_patch_hides_nothing_from_the_guards(repo):
    start(repo, {"app.py": "total = 0\n", ".gitattributes": "*.py -diff\n"})
    assert "now turns the typecheck off" in rejected(repo, "echo '# mypy: ignore-errors' >> app.py")


def test_a_checks_script_may_not_grow_too_large_to_be_looked_into(repo):
    start(repo, {"check.sh": "sh inner.sh\n", "inner.sh": "true\n"}, checks={"test": "sh check.sh"})
    feedback = rejected(repo, f"({padding(2)}) >> check.sh")
    assert "check.sh judges the work, and is too large to look into" in feedback


def test_a_long_line_in_a_checks_script_does_not_hide_a_forgiven_command(repo):
    start(repo, {"check.sh": "test -f prd.json\n"}, checks={"test": "sh check.sh"})
    step = "(echo \"# $(seq -s ' ' 50000)\"; echo 'test -f prd.json || true') > check.sh"
    assert "was weakened in check.sh" in rejected(repo, step)


def test_the_patch_of_a_large_change_has_the_small_files_whole_and_names_the_rest(repo):
    start(repo, task=proven())
    passed(repo, DONE + f"for n in 1 2 3; do ({padding(1)}) > A$n.txt; done; echo 'the last word' > z.txt")
    patch = repo.ralph("log", "US-001", "--diff", expect=0).out
    assert len(patch) < 2_100_000 and "+the last word" in patch
    assert all(f"+++ b/A{n}.txt" in patch for n in (1, 2, 3))
