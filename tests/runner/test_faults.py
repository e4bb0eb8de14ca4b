"""Whatever goes wrong, and whenever: nothing is lost, the run ends, and "verified" is true."""

import json
import os
import random
import shutil
import subprocess
import sys

import pytest
from harness import DONE, ROOT, Repo, proven, wait_for

pytestmark = pytest.mark.slow

COMMIT = (
    "echo mine > mine.txt && git add mine.txt && git commit -qm Mine mine.txt && git rev-parse HEAD > ../mine"
)
FAULTS = [
    "error EIO",
    "error ENOSPC",
    "full",
    "signal SIGTERM",
    "signal SIGINT",
    "signal SIGKILL",
    "person git switch main",
    "person git stash -u",
    "person git reset --keep HEAD~",
    f"person {COMMIT}",
    f"person git switch main && {COMMIT}",
]
MODES = [[], [], ["--jobs", "2"], ["--worktree"]]
STORIES = ["US-001", "US-002"]
SEEDS = range(*map(int, os.environ.get("FAULT_SEEDS", "0:33").split(":")))


def faulty_run(repo, fault, moment, args):
    argv = [sys.executable, "-B", "-P", ROOT / "tests/faulty_ralph.py", fault, str(moment), "run", *args]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    repo.started.append(subprocess.Popen(argv, cwd=repo.root, env=repo.env, text=True, **pipes))
    return repo.finish(repo.started[-1])  # which fails if it does not end, or ends in a bug


def set_up(repo):
    """Each story's first attempt fails, and its second passes. Each leaves a file of its own."""
    repo.commit({"app.py": "value = 1\n"})
    repo.commit({"other.py": "value = 2\n"})
    repo.configure(checks={"test": "test -f app.py"})
    repo.prd(*(proven(id, dependsOn=[]) for id in STORIES))
    unique = f"""name=work-$$; echo $name > $name && ln -s $name {repo.outside}/$name\n"""
    repo.script(unique, unique + DONE)


@pytest.fixture(scope="session")
def moments_by_mode():
    return {}


def kept_files(repo):
    """The names of all files in the checkout, in ralph's worktrees, and in any commit that a ref leads to."""
    names = set(repo.git("log", "--all", "-m", "--format=", "--name-only").split())
    worktrees = repo.git("worktree", "list", "--porcelain").splitlines()
    for folder in [line.removeprefix("worktree ") for line in worktrees if line.startswith("worktree ")]:
        names.update(os.listdir(folder) if os.path.isdir(folder) else [])  # noqa: PTH112, PTH208
    return names


def assert_nothing_is_lost(repo):
    assert {path.name for path in repo.outside.glob("work-*")} <= kept_files(repo)
    if (mine := repo.root.parent / "mine").exists():
        assert repo.git("for-each-ref", "--contains", mine.read_text().strip())


def assert_verified_is_true(repo, result):
    [end] = result.events("run_finished")
    files = repo.git("ls-tree", "--name-only", end["commit"]).split()
    assert {"app.py", "US-001.txt", "US-002.txt"} <= set(files)
    prd = json.loads(repo.git("show", f"{end['commit']}:prd.json"))
    assert all(story["passes"] for story in prd["userStories"])
    assert sorted(repo.landed(end["commit"])) == STORIES


@pytest.mark.parametrize("seed", SEEDS)
def test_the_promises_hold_after_a_fault_at_a_random_moment(repo, tmp_path, env, moments_by_mode, seed):
    chance = random.Random(seed)
    fault, args = FAULTS[seed % len(FAULTS)], ["--json", *chance.choice(MODES)]
    if str(args) not in moments_by_mode:
        set_up(trial := Repo(tmp_path / "trial", env))
        moments_by_mode[str(args)] = int(faulty_run(trial, "none", 0, args).err)
    moment = chance.randint(1, moments_by_mode[str(args)])
    set_up(repo)
    result = faulty_run(repo, fault, moment, args)
    print(fault, moment, args, result.code, result.err, result.out, sep="\n")
    wait_for(lambda: not repo.processes())
    if result.code == 0:
        assert_verified_is_true(repo, result)
        if "reset" in fault and "--worktree" not in args:  # it may have come when ralph had finished
            repo.git("reset", "--keep", result.events("run_finished")[0]["commit"])
    assert_nothing_is_lost(repo)

    if not (repo.root / "prd.json").exists():  # the person took the plan away before or after the run
        assert fault.startswith("person")
        repo.git(*["stash", "pop"] if repo.git("stash", "list") else ["switch", "ralph/feature"])
    if not (repo.root / "ralph.toml").exists():
        repo.git("restore", "--source=stash@{0}^3", "ralph.toml")
    result = repo.ralph("run", *args, expect=0)
    assert_nothing_is_lost(repo)
    assert_verified_is_true(repo, result)
    assert "--worktree" in args or repo.is_clean()


def test_work_is_parked_when_the_temporary_folder_is_gone(project):
    project.script(f"echo half > feature.py; {DONE}rm -r $TMPDIR", "true", story="US-001")
    project.ralph("run", expect=3)
    assert project.git("show", f"{project.status('US-001')['parked']}:feature.py") == "half"
    assert project.is_clean()
    project.ralph("run", expect=0)
    assert project.read("feature.py") == "half\n"


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("only root can mount a disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("who", ["agent", "check"])
def test_after_a_full_disk_the_work_stays_and_the_next_run_takes_it_up(project, small_disk, who):
    project.root = shutil.move(project.root, small_disk / "project")
    fill = f"if test -f feature.py && mkdir {project.outside}/once; then cat /dev/zero > ../filler; fi"
    project.configure(checks={"test": fill if who == "check" else "true"})
    project.script(f"echo half > feature.py; {DONE}" + fill * (who == "agent"), "true", story="US-001")
    assert f"The disk is full: the one at {small_disk}" in project.ralph("run", expect=3).text
    assert project.read("feature.py") == "half\n"
    (small_disk / "filler").unlink()
    project.ralph("run", expect=0)
    assert project.git("show", "HEAD:feature.py") == "half"
    assert project.status("US-001")["attempts"] == 1
