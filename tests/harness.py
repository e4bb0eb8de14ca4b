"""A real repository, the real `ralph` command, and a scripted agent process."""

import contextlib
import json
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import psutil
import tomlkit

ROOT = Path(__file__).parent.parent
TOOLS = ROOT / ".tools"
RALPH = [sys.executable, "-P", "-m", "ralph"]

# Saves its prompt, then runs the next step that was scripted for its role and story. The last step repeats.
AGENT = """#!/bin/sh
here=$(dirname "$0")
key="$RALPH_ROLE.$(printf %s "$RALPH_STORY_ID" | tr / _)"
n=1; while [ -e "$here/prompts/$key.$n" ]; do n=$((n + 1)); done
PROMPT="$here/prompts/$key.$n"
cat > "$PROMPT"
for name in "$key" "$RALPH_ROLE"; do
    for step in "$here/steps/$name.$n" "$here/steps/$name.last"; do
        if [ -e "$step" ]; then . "$step"; exit; fi
    done
done
"""


def story(id="US-001", **fields):
    number = int("".join(filter(str.isdigit, id)) or 1)
    plain = {"title": f"Story {number}", "acceptanceCriteria": ["It works"], "priority": number}
    return {"id": id, **plain, "passes": False, "notes": "", **fields}


DONE = 'echo "$RALPH_STORY_ID" > "$RALPH_STORY_ID.txt"\n'
"""A step that does what `proven` stories ask."""
FLIP = "perl -pi -e 's/false/true/' prd.json\n"
"""A step that marks every story as passed."""


def proven(id="US-001", **fields):
    return story(id, checks=[f"test -f {id}.txt"], **fields)


def writes(files):
    """A step that writes these files."""
    lines = [
        f"mkdir -p {shlex.quote(str(Path(name).parent))}\n"
        f"printf %s {shlex.quote(dedent(text))} > {shlex.quote(name)}"
        for name, text in files.items()
    ]
    return "\n".join(lines) + "\n"


def replies(**reply):
    """A step that ends the agent's message with this reply."""
    return "printf '%s\\n' " + shlex.quote(f"```json\n{json.dumps(reply)}\n```") + "\n"


def approves(criteria=1, **more):
    return replies(
        criteria=[{"index": n + 1, "met": True, "reason": "Seen"} for n in range(criteria)], **more
    )


def rejected(repo, step, *args):
    """Run one attempt, which must fail. Returns why."""
    repo.script(step)
    result = repo.ralph("run", "1", "--json", *args, expect=1)
    assert repo.passes() == [False] * len(repo.passes()) and repo.is_clean()
    return result.events("attempt_finished")[0]["feedback"]


def passed(repo, step, *args):
    """Run one attempt, which must land. Returns the landing."""
    repo.script(step)
    result = repo.ralph("run", "1", "--json", *args, expect=0)
    assert repo.is_clean()
    return result.events("story_landed")[0]


def wait_for(condition, seconds=60):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.02)
    return value


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        """All that was printed, with runs of white space folded."""
        return " ".join((self.out + self.err).split())

    def events(self, type=None):
        events = [json.loads(line) for line in self.out.splitlines()]
        return [event for event in events if type in (None, event["type"])]


class Repo:
    """`root` is the repository. `outside` is a folder for what must not be in it."""

    def __init__(self, folder, env):
        self.root, self.outside, self.env = folder / "project", folder / "outside", env
        for path in (self.root, self.outside / "prompts", self.outside / "steps"):
            path.mkdir(parents=True)
        self.agent_path = self.outside / "agent"
        self.agent_path.write_text(AGENT)
        self.agent_path.chmod(0o755)
        self.started = []
        self.git("init", "-q", "-b", "main")

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text if isinstance(text, bytes) else dedent(text).encode())

    def read(self, name):
        return (self.root / name).read_text()

    def commit(self, files=None, message="Start"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def prd(self, *stories, **fields):
        prd = {"project": "App", "branchName": "ralph/feature", "userStories": list(stories), **fields}
        (self.root / "prd.json").write_text(json.dumps(prd, indent=2) + "\n")

    def configure(self, **settings):
        """Write ralph.toml: the scripted agent, with no reviewer and no analyst unless they are asked for."""
        agent = settings.pop("agent", {})
        agent = agent if "name" in agent else {"command": [str(self.agent_path)], **agent}
        defaults = {"agent": agent, "review": {"when": "never"}, "guardrails": {"enabled": False}}
        (self.root / "ralph.toml").write_text(tomlkit.dumps({**defaults, **settings}))

    def script(self, *steps, role="implement", story=None):
        """What the agent does on its first, second... start in this role: each step is shell text."""
        name = f"{role}.{story}" if story else role
        for old in (self.outside / "steps").glob("*"):
            if old.name.rpartition(".")[0] == name:
                old.unlink()
        for number, step in [*enumerate(steps, 1), ("last", steps[-1])]:
            (self.outside / "steps" / f"{name}.{number}").write_text(step)

    def prompts(self, story="US-001", role="implement"):
        paths = (self.outside / "prompts").glob(f"{role}.{story}.*")
        return [path.read_text() for path in sorted(paths, key=lambda path: int(path.suffix[1:]))]

    def start(self, *args, cwd=None, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = {**self.env, **(env or {})}
        process = subprocess.Popen(
            [*RALPH, *args], cwd=cwd or self.root, env=env, text=True, **pipes | options
        )
        self.started.append(process)
        return process

    def finish(self, process, expect=None):
        out, err = process.communicate(timeout=200)
        assert "Traceback (most recent call last)" not in (err or ""), err
        assert "ralph hit a bug" not in (err or ""), err  # a test that expects one reads stderr itself
        assert expect in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        return Result(process.returncode, out or "", err or "")

    def ralph(self, *args, expect=None, **options):
        return self.finish(self.start(*args, **options), expect)

    def terminal(self, *args, size=(24, 80), env=None):
        """The command in a real terminal, as a pexpect child."""
        import pexpect

        env = {**self.env, "TERM": "xterm-256color", **(env or {})}
        argv = [*RALPH[1:], *args]
        return pexpect.spawn(
            RALPH[0], argv, cwd=self.root, env=env, dimensions=size, encoding="utf-8", timeout=60
        )

    def status(self, id=None):
        status = json.loads(self.ralph("status", "--json", expect=0).out)
        return next(story for story in status["stories"] if story["id"] == id) if id else status

    def passes(self):
        return [story["passes"] for story in json.loads(self.read("prd.json"))["userStories"]]

    def subjects(self, revision="HEAD"):
        return self.git("log", "--reverse", "--format=%s", revision).splitlines()

    def is_clean(self):
        return not self.git("status", "--porcelain")

    def landed(self, revision="HEAD"):
        """The ids of the stories in the history, oldest first."""
        return self.git(
            "log", "--reverse", "--format=%(trailers:key=Ralph-Story,valueonly)", revision
        ).split()

    def pause(self, name="paused"):
        """A step that waits until `resume`. `until_paused` waits for it to begin."""
        flag = self.outside / name
        return f"touch {flag}; while [ ! -e {flag}.go ]; do sleep 0.02; done\n"

    def until_paused(self, name="paused"):
        wait_for((self.outside / name).exists)

    def resume(self, name="paused"):
        (self.outside / f"{name}.go").touch()

    def crash(self, *args):
        """Start a run, and kill it where a step pauses."""
        run = self.start("run", *args)
        self.until_paused()
        run.kill()
        run.wait()
        wait_for(lambda: not self.processes())

    def processes(self):
        """Those that this test's commands started, and that still run."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                inside = (
                    process.cwd().startswith(str(self.root))
                    or process.environ().get("HOME") == self.env["HOME"]
                )
                if inside and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process.cmdline())
        return found
