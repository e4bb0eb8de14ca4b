"""Renames that change only the case of a name, where git is set as it is on macOS.

With --basetemp on a disk that ignores case, the same tests try the real thing.
"""

import pytest
from harness import DONE, passed, proven

pytestmark = pytest.mark.slow


def rename(old, new):
    return f"mv {old} between; mv between {new}\n"


def names(repo, revision="HEAD"):
    return [name for name in repo.git("ls-tree", "-r", "--name-only", revision).split() if ".js" in name[-3:]]


def on_disk(repo):
    return sorted(str(path.relative_to(repo.root)) for path in repo.root.rglob("*.js"))


@pytest.fixture(autouse=True)
def start(repo):
    repo.git("config", "core.ignorecase", "true")
    repo.configure(checks={"test": "true"}, limits={"attempts": 1})
    repo.prd(proven())
    repo.commit({"button.js": "button\n", "ui/menu.js": "menu\n", "é.js": "e\n", ".gitignore": "*.log\n"})
    repo.git("config", "core.quotePath", "false")


@pytest.fixture
def real_disk(repo):
    if not (repo.root / ".GIT").exists():
        pytest.skip("only a disk that ignores case can be in this state")


STEPS = {
    "file": (rename("button.js", "Button.js"), ["Button.js", "ui/menu.js", "é.js"]),
    "edited": (
        rename("button.js", "Button.js") + "echo more >> Button.js",
        ["Button.js", "ui/menu.js", "é.js"],
    ),
    "by git": ("git mv button.js Button.js", ["Button.js", "ui/menu.js", "é.js"]),
    "folder": (rename("ui", "UI") + "touch UI/new.js", ["UI/menu.js", "UI/new.js", "button.js", "é.js"]),
    "accent": (rename("é.js", "É.js"), ["button.js", "ui/menu.js", "É.js"]),
}


@pytest.mark.parametrize("options", [[], ["--jobs", "2"]])
@pytest.mark.parametrize("kind", STEPS)
def test_the_commit_has_the_new_name_only(repo, kind, options):
    step, expected = STEPS[kind]
    passed(repo, DONE + step, *options)
    assert names(repo) == on_disk(repo) == expected


@pytest.mark.parametrize("kind", ["file", "folder"])
def test_putting_the_work_back_restores_the_old_name_and_taking_it_up_the_new(repo, kind):
    step, expected = STEPS[kind]
    repo.write({"ui/__pycache__/keeps-the-folder": ""})
    repo.script(step, DONE)
    repo.ralph("run", expect=3)
    assert on_disk(repo) == names(repo, "main") and repo.read("button.js") == "button\n"
    repo.ralph("run", expect=0)
    assert names(repo) == on_disk(repo) == expected


def test_a_rename_is_seen_where_git_was_told_to_mind_case(repo):
    repo.git("config", "core.ignorecase", "false")
    passed(repo, DONE + STEPS["file"][0])
    assert names(repo) == STEPS["file"][1]


def test_a_name_that_differed_before_the_run_is_no_rename(repo, real_disk):
    (repo.root / "ui").rename(repo.root / "between").rename(repo.root / "UI")
    passed(repo, f"{DONE}echo more >> ui/menu.js; touch ui/new.js")
    assert names(repo) == ["button.js", "ui/menu.js", "ui/new.js", "é.js"]
    assert "more" in repo.git("show", "HEAD:ui/menu.js")


def test_two_files_that_differ_only_in_case_both_stay_as_they_are(repo, real_disk):
    blob = repo.git("rev-parse", "HEAD:ui/menu.js")
    repo.git("update-index", "--add", "--cacheinfo", f"100644,{blob},Button.js")
    repo.git("commit", "-qm", "From Linux")
    repo.script(DONE)
    repo.ralph("run", "--jobs", "2", expect=0)
    assert repo.git("diff", "--name-only", "main", "HEAD").split() == [
        "US-001.txt",
        "prd.json",
        "progress.txt",
    ]
