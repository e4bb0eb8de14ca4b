"""A virtual environment is never committed, is not deleted, and costs no attempt, whatever its name."""

import pytest
from harness import DONE, proven

pytestmark = pytest.mark.slow


def venv(folder):
    """With a package installed, as pip would leave it."""
    return f"""python -m venv --without-pip {folder}
    (cd {folder}; rm -f .gitignore; echo 'import tool' > bin/tool; cd lib/*/site-packages
     mkdir tool-1.dist-info; touch tool.py; echo ../../../bin/tool,, > tool-1.dist-info/RECORD)
    """


def new_files(repo):
    return set(repo.git("diff", "--name-only", "main", "HEAD").split()) - {
        "prd.json",
        "progress.txt",
        "ralph.toml",
    }


@pytest.fixture(autouse=True)
def start(repo):
    repo.configure(checks={"test": "true"}, limits={"attempts": 1})
    repo.prd(proven())
    repo.commit({"api/app.py": ""})


IGNORED = {
    "unignored": "",
    "by itself": "echo '*' > api/tools/.gitignore",
    "by a new rule": "echo tools > api/.gitignore",
}


@pytest.mark.parametrize("ignored", IGNORED)
def test_an_environment_serves_the_checks_and_stays_out_of_the_commit(repo, ignored):
    repo.configure(checks={"test": "! test -f US-001.txt || api/tools/bin/python -c 'import tool'"})
    repo.script(DONE + venv("api/tools") + IGNORED[ignored])
    repo.ralph("run", "1", expect=0)
    assert new_files(repo) - {"api/.gitignore"} == {"US-001.txt"}


@pytest.mark.parametrize("ignored", IGNORED)
def test_an_environment_outlasts_its_story_and_does_not_stop_the_next_run(repo, ignored):
    repo.script(venv("api/tools") + IGNORED[ignored], DONE)
    repo.ralph("run", expect=3)
    assert (repo.root / "api/tools/bin/tool").exists()
    assert "pyvenv.cfg" not in repo.git("rev-list", "--all", "--objects")
    repo.ralph("run", expect=0)


@pytest.mark.parametrize("folder", [".", "api"])
def test_the_projects_files_among_those_of_an_environment_are_committed(repo, folder):
    repo.script(f"{DONE}{venv(folder)}touch {folder}/bin/serve {folder}/lib/cart.py")
    repo.ralph("run", expect=0)
    prefix = "" if folder == "." else "api/"
    assert new_files(repo) == {"US-001.txt", f"{prefix}bin/serve", f"{prefix}lib/cart.py"}


def test_a_conda_environment_stays_out_of_the_commit(repo):
    repo.script(
        f"{DONE}mkdir -p sci/conda-meta sci/bin sci/ssl; touch sci/conda-meta/history sci/bin/x sci/ssl/y"
    )
    repo.ralph("run", expect=0)
    assert new_files(repo) == {"US-001.txt"}


def test_a_fixture_that_is_only_named_like_an_environment_is_committed(repo):
    repo.script(f"{DONE}mkdir env; touch env/pyvenv.cfg env/settings.py")
    repo.ralph("run", expect=0)
    assert new_files(repo) == {"US-001.txt", "env/pyvenv.cfg", "env/settings.py"}
