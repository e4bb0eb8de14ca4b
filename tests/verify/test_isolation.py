"""A workspace that ralph makes neither writes to, nor answers from, a place that the user's checkout uses."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import DONE, passed, proven, rejected, writes

from ralph.system.git import Git, relatives
from ralph.verify.isolation import own_variables

pytestmark = pytest.mark.slow

IMPORTS_APP = "python -c 'import app; assert app.works'"
BREAKS_APP = DONE + writes({"src/app.py": "works = False\n"})


@pytest.fixture
def project(repo):
    repo.write({"src/app.py": "works = True\n", ".gitignore": "*.log\n"})
    repo.prd(proven())
    return repo


@pytest.fixture
def activated(project):
    """The packages of an activated venv, in which the checkout is installed as editable."""
    venv = project.outside / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    project.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{project.env['PATH']}"}
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "app.pth").write_text(f"{project.root}/src\n")
    return packages


def test_installing_in_a_worktree_leaves_the_activated_venv_as_it_was(project, activated):
    installer = activated.parents[2] / "bin/install-here"
    installer.write_text(
        f"#!{installer.parent}/python\nimport os, sysconfig, library\n"
        "assert 'VIRTUAL_ENV' not in os.environ\n"
        "open(sysconfig.get_path('purelib') + '/app.pth', 'w').write(os.getcwd() + '/src')\n"
    )
    installer.chmod(0o755)
    (activated / "library.py").touch()
    project.configure(checks={"test": IMPORTS_APP}, workspace={"setup": "install-here"})
    project.commit()
    project.script(DONE)
    project.ralph("run", "--worktree", expect=0)
    assert (activated / "app.pth").read_text() == f"{project.root}/src\n"


def test_an_editable_install_of_the_checkout_does_not_answer_for_a_worktree(project, activated):
    project.configure(checks={"test": IMPORTS_APP})
    project.commit()
    assert "AssertionError" in rejected(project, BREAKS_APP, "--worktree")


def test_a_search_path_into_the_checkout_does_not_answer_for_a_worktree(project):
    project.env["PYTHONPATH"] = str(project.root / "src")
    project.configure(checks={"test": IMPORTS_APP})
    project.commit()
    assert "AssertionError" in rejected(project, BREAKS_APP, "--worktree")


def test_the_users_own_checkout_keeps_the_environment_that_they_chose(project, activated):
    project.env["CARGO_TARGET_DIR"] = "/shared"
    project.configure(checks={"test": 'test "$VIRTUAL_ENV" && test "$CARGO_TARGET_DIR" = /shared'})
    project.commit()
    assert "checked" in passed(project, DONE)["evidence"]


@pytest.mark.parametrize("how", ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "settings"])
def test_a_fresh_worktree_builds_and_installs_within_itself(project, how):
    if how == "settings":
        project.write({"../home/.cargo/config.toml": '[build]\ntarget-dir = "/shared"'})
    else:
        project.env[how] = "/shared"
    project.env |= {"UV_PROJECT_ENVIRONMENT": "/shared", "CONDA_PREFIX": "/shared"}
    project.configure(
        checks={"test": 'test "$CARGO_TARGET_DIR" = "$PWD/target" && ! printenv | grep =/shared'}
    )
    project.commit()
    project.ralph("verify", "--clean", expect=0)


def test_another_worktrees_build_does_not_pass_broken_rust(project):
    if not shutil.which("cargo"):
        pytest.skip("scripts/setup installs no compiler")
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    project.env["CARGO_TARGET_DIR"] = str(project.outside / "target")
    project.configure(checks={"test": "cargo test"})
    manifest = '[package]\nname = "m"\nversion = "0.1.0"\n'
    project.commit({"Cargo.toml": manifest, "src/lib.rs": "#[test] fn works() { panic!() }"})
    other = project.outside / "other"
    project.git("worktree", "add", "-q", str(other))
    (other / "src/lib.rs").write_text("#[test] fn works() {}")
    subprocess.run(["cargo", "test", "-q"], cwd=other, env=project.env, check=True)
    assert "1 test failed: works" in project.ralph("verify", expect=1).text


def test_yarn_can_fill_its_cache_in_the_sandbox(project, needs):
    needs(shutil.which("bwrap"), "bubblewrap")
    project.configure(checks={"test": "mkdir -p ~/.yarn/berry/cache && ! mkdir ~/.yarn/bin"})
    project.commit()
    project.ralph("verify", "--sandbox", expect=0)


def test_a_copy_that_is_no_worktree_is_kept_apart_too(project, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", project.env["XDG_CACHE_HOME"])
    project.commit()
    copy = Git.init(project.outside / "copy")
    (copy.root / "src").mkdir()
    relatives.mark_as_copy(copy, Git.find(project.root))
    inherited = {"PYTHONPATH": f"{project.root}/src:/elsewhere", "VIRTUAL_ENV": "/venv"}
    variables = own_variables(inherited, copy, fresh=False)
    assert variables["PYTHONPATH"] == f"{copy.root}/src:/elsewhere"
    assert "VIRTUAL_ENV" not in variables
