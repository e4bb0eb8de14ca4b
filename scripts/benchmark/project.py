"""A throwaway repository with a scripted agent, and the ways to take stories through it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import tomlkit

RALPH = str(Path(sys.executable).with_name("ralph"))
PATIENCE = 900  # seconds for any one command

# It stamps its own start, so that every runner is timed alike, and without its start-up.
# The bash of macOS has no clock.
AGENT = """#!/usr/bin/env bash
[ "$1" = --version ] && { echo 1.0.0; exit; }
now=${EPOCHREALTIME:-$(perl -MTime::HiRes=time -e 'printf "%.6f", time')}
echo "$now" >> "$HOME/starts"
echo "$now" > "work-$now-$$.txt"
"""


class Failed(Exception):
    """A runner did not do its work, so its time would mean nothing."""


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """Of the command or of one of the processes that it started, whichever was largest."""
    output: str
    story_seconds: list[float]
    """From each start of the agent to the next."""


class Project:
    def __init__(self, parent: Path, files: int = 100) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=parent)).resolve()
        self.root, self.home = self.folder / "project", self.folder / "home"
        # Under this name the peers take it for their default agent.
        self.agent = self.home / "bin" / "claude"
        self.env = {
            "PATH": f"{self.agent.parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self._renew_home()
        for number in range(files):
            self.write(f"src/{number // 2500}/{number // 50}/{number}.txt", f"File {number}\n" * 20)
        self.git("init", "-q", "-b", "main")
        # With this threshold the files go straight into a pack, as after a clone.
        self.git("-c", "core.bigFileThreshold=1", "add", "-A")
        self.git("commit", "-q", "-m", "Start")
        self._start = self.git("rev-parse", "HEAD")

    def git(self, *args: str, **env: str) -> str:
        return subprocess.check_output(["git", *args], cwd=self.root, env=self.env | env, text=True).strip()

    def write(self, name: str, text: str) -> None:
        """Write a file with an old date: git reads a file again for as long as it is as new as the index."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (time.time() - 3600,) * 2)

    def prepare(self, files: dict[str, str], then: str = "") -> None:
        """Forget the last run, and commit these files. The agent runs the shell text `then` at its end."""
        self._renew_home()
        self.agent.write_text(f"{AGENT}{then}\n")
        self.agent.chmod(0o755)
        shutil.rmtree(self.root / ".git/ralph", ignore_errors=True)
        self.git("checkout", "-q", "--force", "-B", "main", self._start)
        self.git("clean", "-qfdx")
        for ref in self.git("for-each-ref", "--format=%(refname)").split():
            if ref != "refs/heads/main":
                self.git("update-ref", "-d", ref)
        for name, text in files.items():
            self.write(name, text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Plan")

    def run(self, *argv: str, expect: int = 0) -> Run:
        log, starts = self.folder / "output", self.home / "starts"
        starts.write_text("")
        with log.open("w") as out:
            began = time.perf_counter()
            process = subprocess.Popen(
                argv, cwd=self.root, env=self.env, stdin=subprocess.DEVNULL, stdout=out, stderr=out
            )
        timer = threading.Timer(PATIENCE, process.kill)
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)  # `wait` would not tell the peak memory
            seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
        finally:
            timer.cancel()
            process.terminate()
            process.wait()
        output = log.read_text(errors="replace")
        if process.returncode != expect:
            raise Failed(f"{shlex.join(argv)} exited {process.returncode}:\n{output[-1500:]}")
        gaps = [later - earlier for earlier, later in pairwise(map(float, starts.read_text().split()))]
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(seconds, usage.ru_utime + usage.ru_stime, peak, output, gaps)

    def confirm(self, run: Run, stories: int, *, commits: int, flag: str = "passes") -> None:
        """Fail unless each story took one start of the agent, left its file, and is marked as done."""
        counts = {
            "starts of the agent": (len(run.story_seconds) + 1, stories),
            "stories done": ((self.root / "prd.json").read_text().count(f'"{flag}": true'), stories),
            "files written": (len(list(self.root.glob("work-*"))), stories),
            "commits of work": (int(self.git("rev-list", "--count", "HEAD", "--", "work-*")), commits),
        }
        for what, (found, wanted) in counts.items():
            if found != wanted:
                raise Failed(f"{found} {what}, not {wanted}:\n{run.output[-1500:]}")

    def _renew_home(self) -> None:
        shutil.rmtree(self.home, ignore_errors=True)
        for name in ("bin", "tmp"):
            (self.home / name).mkdir(parents=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Benchmark\nemail = benchmark@example.com\n")


def prd(stories: int, **fields: object) -> str:
    entries = [
        {
            "id": f"US-{number:04}",
            "title": f"Write file {number}",
            "description": f"As a user, I want file {number}, so that I can read it.",
            "acceptanceCriteria": ["The file exists", "The checks pass"],
            "priority": number,
            "passes": False,
            "notes": "",
            **fields,
        }
        for number in range(1, stories + 1)
    ]
    return json.dumps({"project": "Bench", "branchName": "ralph/bench", "userStories": entries}, indent=2)


def run_ralph(
    project: Project,
    stories: int,
    *flags: str,
    check: str = "true",
    then: str = "",
    files: dict[str, str] | None = None,
    jail: Sequence[str] = (),
) -> Run:
    settings = {
        "agent": {"command": [str(project.agent)]},
        "checks": {"test": check},
        "review": {"when": "never"},
        "workspace": {"setup": ""},
    }
    ours = {"prd.json": prd(stories, dependsOn=[]), "ralph.toml": tomlkit.dumps(settings)}
    project.prepare(ours | (files or {}), then)
    run = project.run(*jail, RALPH, "run", *flags)
    project.confirm(run, stories, commits=stories)
    return run


def git_floor(project: Project, stories: int) -> list[float]:
    """The seconds that git alone needs to snapshot, compare and commit each story's file."""
    project.prepare({})
    git, index, head = project.git, str(project.folder / "index"), project.git("rev-parse", "HEAD")
    seconds = []
    for number in range(stories):
        (project.root / f"work-{number}.txt").write_text(f"{number}\n")
        began = time.perf_counter()
        shutil.copy2(project.root / ".git/index", index)
        git("add", "-A", GIT_INDEX_FILE=index)
        tree = git("write-tree", GIT_INDEX_FILE=index)
        git("diff-tree", "-r", head, tree)
        head = git("commit-tree", "-p", head, "-m", "Story", tree)
        git("update-ref", "HEAD", head)
        # Taking over the temporary index is cheaper than reading the new tree into the old one.
        Path(index).replace(project.root / ".git/index")
        git("update-index", "--refresh")
        seconds.append(time.perf_counter() - began)
    return seconds
