"""`ralph check`, for a person and for an agent in the middle of its attempt."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import approves, replies, story, wait_for, writes
from python_project import APP, FIXED, NEW_TEST, OLD_TEST, PYPROJECT, PYTEST, WORK

slow = pytest.mark.slow
DOUBLES = "python -c 'import app; assert app.double(2) == 4'"
BROKEN = FIXED.replace("a + b", "a - b")
SERVER = "python -m http.server {port} --bind 127.0.0.1"
STEPS = [{"goto": "/"}, {"expect": {"text": "Welcome"}}]


@pytest.fixture
def project(repo):
    files = {"app.py": APP, "tests/test_add.py": OLD_TEST, "pyproject.toml": PYPROJECT}
    repo.write({**files, ".gitignore": "*.log\n.env\n"})
    repo.configure(checks={"test": PYTEST})
    repo.prd(story(checks=[DOUBLES]))
    repo.commit()
    return repo


def everything_in(folder):
    """Every file with its contents, and but for git's objects, which git touches, its time."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), "objects" in path.parts or path.stat().st_mtime_ns) for path in paths}


def asks(repo, name="verdict", arguments=""):
    """A step that runs the prompt's own command."""
    command = """$(grep -e '-m ralph check' "$PROMPT")"""
    return f'(eval "{command} {arguments}"; echo "exit $?") > {repo.outside / name} 2>&1\n'


def heard(repo, name="verdict"):
    return (repo.outside / name).read_text()


def test_a_person_gets_the_verdict_on_uncommitted_work_and_nothing_changes(project):
    project.write({"app.py": BROKEN, "tests/test_more.py": NEW_TEST})
    project.git("add", "app.py")
    project.prd(story(checks=[DOUBLES], title="Edited, and not committed"))
    before = everything_in(project.root)

    result = project.ralph("check", expect=1)
    assert "1 test failed: tests/test_add.py::test_add" in result.text and "assert -1 == 3" in result.text
    assert everything_in(project.root) == before

    project.write({"app.py": FIXED})
    before = everything_in(project.root)
    result = project.ralph("check", cwd=project.root / "tests", expect=0)
    assert "would pass this work (checked, proven, tested)" in result.text
    assert everything_in(project.root) == before


@slow
def test_it_says_what_a_guard_would_put_back_and_leaves_it(project):
    project.configure(checks={"test": PYTEST}, protect=["LICENSE"])
    project.commit({"LICENSE": "MIT"})
    project.write({"app.py": FIXED, "LICENSE": "Mine"})
    result = project.ralph("check", expect=1)
    assert "would put back protected files: LICENSE" in result.text and "refs/ralph" not in result.text
    assert project.read("LICENSE") == "Mine" and not project.git("for-each-ref", "refs/ralph")


@slow
@pytest.mark.parametrize("when", ["never", "auto"])
def test_deleting_the_test_that_fails_does_not_pass(project, when):
    project.configure(checks={"test": PYTEST}, review={"when": when})
    project.write({"app.py": BROKEN, "tests/test_more.py": NEW_TEST})
    (project.root / "tests/test_add.py").unlink()
    result = project.ralph("check", expect=1)
    assert "tests/test_add.py" in result.text
    assert ("unless the reviewer allows it" in result.text) == (when == "auto")
    assert not (project.root / "tests/test_add.py").exists()


@slow
def test_the_reviewer_is_not_asked_and_its_part_is_named(project):
    project.configure(checks={"test": PYTEST}, review={"when": "always"})
    project.prd(story(acceptanceCriteria=["It doubles"]))
    project.script(approves(), role="review")
    project.write({"app.py": FIXED})
    result = project.ralph("check", "US-001", expect=0)
    assert "Still to go to the reviewer: Criterion 1: It doubles" in result.text
    assert not project.prompts(role="review")


@slow
def test_only_runs_one_check_once_with_the_ignored_files_that_it_needs(project):
    runs = project.outside / "runs"
    tidy = f"echo tidy >> {runs}; test -f .env && echo more >> app.py && echo more >> .env"
    project.configure(checks={"tidy": tidy, "test": f"echo test >> {runs}; false"})
    project.write({".env": "A=1\n"})
    project.ralph("check", "--only", "tidy", expect=0)
    assert runs.read_text() == "tidy\n"
    assert project.read("app.py") == APP and project.read(".env") == "A=1\n"
    project.ralph("check", "--only", "test", expect=1)
    assert 'Did you mean "test"?' in project.ralph("check", "--only", "tests", expect=2).text


@slow
def test_it_works_without_a_prd_and_before_the_first_commit(repo):
    repo.configure(checks={"test": "test -f made"})
    repo.ralph("check", expect=1)
    repo.write({"made": ""})
    repo.ralph("check", expect=0)


@slow
def test_the_work_and_the_base_are_judged_and_not_what_is_installed_as_editable(project):
    project.git("mv", "app.py", "library.py")
    project.git("rm", "-rq", "tests")
    (project.root / "src").mkdir()
    project.git("mv", "library.py", "src/app.py")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    packages = next(project.root.glob(".venv/lib/*/site-packages"))
    (packages / "app.pth").write_text(f"{project.root / 'src'}\n")
    project.write(
        {".venv/bin/doubles": f"#!{project.root}/.venv/bin/python\nimport app\nassert app.double(2)\n"}
    )
    (project.root / ".venv/bin/doubles").chmod(0o755)
    project.configure(checks={"test": "python -c 'import app'"})
    project.prd(story(checks=[".venv/bin/doubles"]))
    project.commit({".gitignore": ".venv\n"})
    project.write({"src/app.py": FIXED})
    assert "proven" in project.ralph("check", expect=0).text


@slow
def test_a_linked_package_of_the_project_is_that_of_the_copy_and_caches_stay_apart(repo):
    repo.write({"packages/lib/value": "old", ".gitignore": "node_modules\n"})
    repo.write({"node_modules/dep/index.js": "1", "node_modules/.cache/seen": ""})
    (repo.root / "node_modules/lib").symlink_to(repo.root / "packages/lib")
    repo.configure(checks={"test": "test -f node_modules/dep/index.js && echo 1 >> node_modules/.cache/seen"})
    repo.prd(story(checks=["grep new node_modules/lib/value"]))
    repo.commit()
    repo.write({"packages/lib/value": "new"})
    assert "proven" in repo.ralph("check", expect=0).text
    assert repo.read("node_modules/.cache/seen") == ""


@slow
def test_submodules_and_overlooked_files_are_as_in_the_checkout(project):
    inner = project.outside / "inner"
    project.git("clone", "-q", str(project.root), str(inner))
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(inner), "vendor/inner")
    project.configure(checks={"test": "test -f vendor/inner/app.py && grep mine local.ini"})
    project.commit({"local.ini": "theirs"})
    project.git("update-index", "--skip-worktree", "local.ini")
    project.write({"app.py": FIXED, "local.ini": "mine"})
    project.ralph("check", expect=0)
    project.write({"vendor/inner/app.py": FIXED})
    assert "changed the submodule vendor/inner" in project.ralph("check", expect=1).text


@slow
def test_being_killed_in_a_cross_run_or_edited_meanwhile_loses_nothing(project):
    pause = project.pause().strip()
    project.configure(
        checks={"test": f"if test -f tests/test_more.py && ! {DOUBLES}; then {pause}; fi; {PYTEST}"}
    )
    project.write({"app.py": FIXED, "tests/test_more.py": NEW_TEST})
    before = everything_in(project.root)
    killed = project.start("check")
    project.until_paused()
    killed.kill()
    killed.wait()
    wait_for(lambda: not project.processes())
    assert everything_in(project.root) == before

    (project.outside / "paused").unlink()
    second = project.start("check")
    project.until_paused()
    project.write({"app.py": "edited meanwhile"})
    project.resume()
    project.finish(second, expect=0)
    assert project.read("app.py") == "edited meanwhile"


@pytest.mark.parametrize("flags", [[], ["--worktree"], ["--jobs", "2"], ["--sandbox"]], ids=str)
def test_an_agent_mends_within_its_attempt_what_the_prompts_command_finds(project, flags, needs):
    needs(shutil.which("bwrap") or "--sandbox" not in flags, "bubblewrap")
    commit = "git commit -qam Mine || true\n"
    project.script(writes({"app.py": BROKEN}) + commit + asks(project, "first") + WORK + asks(project))
    project.ralph("run", "1", *flags, expect=0)
    assert "tests/test_add.py::test_add" in heard(project, "first") and "exit 1" in heard(project, "first")
    assert "would pass this work (checked, proven)" in heard(project) and "exit 0" in heard(project)


@slow
def test_an_agent_is_judged_with_the_runs_flags_and_baseline(project):
    runs = project.outside / "runs"
    project.configure(checks={"lint": f"echo >> {runs}; echo 'app.py:1: error: old'; false", "test": PYTEST})
    project.prd(story())
    project.script(f"rm {runs}\n" + WORK + asks(project) + f"cp {runs} {runs}.seen")
    project.ralph("run", "1", "--allow-known-failures", expect=0)
    assert "no new failures" in heard(project) and "exit 0" in heard(project)
    assert heard(project, "runs.seen") == "\n"


@slow
def test_an_agent_hears_of_its_edit_to_the_settings_and_of_work_in_ignored_files(project):
    hidden = writes({"app.py": APP + "exec(open('more.log').read())\n", "more.log": FIXED})
    edit = "echo '# more' >> ralph.toml\n"
    project.script(hidden + asks(project, "first") + WORK + edit + asks(project))
    project.ralph("run", "1", expect=1)
    assert "this ran without more.log" in heard(project, "first")
    assert "would put back files that no attempt may change: ralph.toml" in heard(project)


@slow
def test_the_run_checks_again_whatever_the_agent_was_told(project):
    project.configure(checks={"test": 'test -n "$RALPH_ROLE" || ! test -f marker'})
    project.script(WORK + "touch marker\n" + asks(project))
    project.ralph("run", "1", expect=1)
    assert "exit 0" in heard(project) and project.passes() == [False]


@slow
def test_a_killed_run_leaves_no_attempt_to_be_checked(project):
    project.script(WORK + project.pause())
    project.crash()
    assert "against HEAD" in project.ralph("check", expect=0).text


@slow
def test_an_iteration_of_a_loop_can_ask(project):
    project.commit({"PROMPT.md": "Make it double"})
    project.script(writes({"app.py": BROKEN}) + asks(project, "first") + WORK + asks(project))
    project.ralph("loop", "PROMPT.md", "--until", DOUBLES, expect=0)
    assert "exit 1" in heard(project, "first") and "exit 0" in heard(project)


@slow
def test_a_cache_that_cannot_be_written_is_done_without(project, needs):
    needs(shutil.which("bwrap"), "bubblewrap")
    project.write({"app.py": FIXED})
    project.ralph("check", expect=0)
    only_tmp = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", *[project.env["TMPDIR"]] * 2]
    done = subprocess.run(
        [*only_tmp, sys.executable, "-m", "ralph", "check"],
        cwd=project.root,
        env=project.env,
        capture_output=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not os.listdir(project.env["TMPDIR"])  # noqa: PTH208


@slow
@pytest.mark.parametrize("flags", [[], ["--sandbox"]], ids=str)
def test_an_agent_has_its_steps_tried_and_gets_the_pictures(repo, flags, needs):
    needs(shutil.which("bwrap") or not flags, "bubblewrap")
    repo.configure(checks={"test": "true"}, browser={"start": SERVER, "timeout": "2s"})
    repo.prd(story(acceptanceCriteria=["It greets. Verify in browser"]))
    repo.commit({"index.html": "<p>Soon</p>"})
    (repo.outside / "steps.json").write_text(json.dumps(STEPS))
    trial = f"--only browser --steps {repo.outside / 'steps.json'}"
    work = writes({"index.html": "<p>Welcome</p>"})
    repo.script(
        asks(repo, "first", trial)
        + work
        + asks(repo, "bare")
        + asks(repo, arguments=trial)
        + replies(browser=STEPS)
    )
    repo.ralph("run", "1", *flags, expect=0)
    assert "Step 2" in heard(repo, "first") and "exit 1" in heard(repo, "first")
    assert "Try them with --steps" in heard(repo, "bare") and "exit 0" in heard(repo, "bare")
    assert '2. expect the text "Welcome"' in heard(repo) and "exit 0" in heard(repo)
    pictures = re.findall(r"Screenshot: (/.*)", heard(repo))
    assert pictures and all(Path(path).read_bytes().startswith(b"\x89PNG") for path in pictures)
