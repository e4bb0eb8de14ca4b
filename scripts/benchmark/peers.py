"""Other runners: only from our own install, with a scripted agent, and with no network but loopback."""

import json
import shutil
import subprocess
from pathlib import Path

from .project import Project, Run, prd

MANIFEST = Path(__file__).with_name("package.json")
VERSIONS = json.loads(MANIFEST.read_text())["dependencies"]
FOLDER = Path(__file__).parents[2] / ".tools/peers"
BIN = FOLDER / "node_modules/.bin"

# The last line of Claude Code's stream, with the phrase that ralph-tui takes for success.
SAY_DONE = """echo '{"type": "result", "subtype": "success", "result": "<promise>COMPLETE</promise>"}'"""


def jail(project: Project) -> list[str]:
    """Starts a command in a network namespace, where it can write only to the project and its HOME."""
    folder = str(project.folder)
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--bind", folder, folder]
    return ["bwrap", *mounts, "--unshare-net", "--die-with-parent"]


def obstacle(project: Project) -> str | None:
    """Install the peers if need be, and give the reason if they cannot run here."""
    for program in ("bwrap", "npm"):
        if not shutil.which(program):
            return f"{program} is missing"
    if subprocess.run([*jail(project), "true"]).returncode:
        return "bwrap cannot make a network namespace"
    stamp = FOLDER / "node_modules/.installed"
    if not stamp.exists() or stamp.read_text() != MANIFEST.read_text():
        FOLDER.mkdir(parents=True, exist_ok=True)
        shutil.copy(MANIFEST, FOLDER)
        quiet = ["--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]
        if subprocess.run(["npm", "install", *quiet], cwd=FOLDER, stdout=subprocess.DEVNULL).returncode:
            return "npm could not install it"
        shutil.copy(MANIFEST, stamp)
    return None


def run_ralph_tui(project: Project, stories: int) -> Run:
    plan = json.dumps({"name": "Bench", **json.loads(prd(stories))}, indent=2)
    settings = 'configVersion = "2.1"\nautoCommit = true\n'
    # Unless its folder is ignored, it stages its own temporary files, and now and then fails to commit.
    files = {"prd.json": plan, ".ralph-tui/config.toml": settings, ".gitignore": ".ralph-tui/\n"}
    project.prepare(files, SAY_DONE)
    flags = "--prd prd.json --agent claude --delay 0 --iterations 0 --headless --no-setup --no-notify"
    run = project.run(*jail(project), str(BIN / "bun"), str(BIN / "ralph-tui"), "run", *flags.split())
    project.confirm(run, stories, commits=stories)
    return run


def run_ralphy(project: Project, stories: int, *, commit: bool) -> Run:
    """ralphy never commits in a serial run. Its prompt asks the agent to, unless it gets --no-commit."""
    tasks = [{"title": f"Write file {number}", "completed": False} for number in range(stories)]
    obey = "git add -A && git commit -qm Story\n" if commit else ""
    project.prepare({"prd.json": json.dumps({"tasks": tasks}, indent=2)}, obey + SAY_DONE)
    flags = ["--json", "prd.json", "--claude", "--no-browser", *([] if commit else ["--no-commit"])]
    run = project.run(*jail(project), str(BIN / "ralphy"), *flags)
    project.confirm(run, stories, commits=stories if commit else 0, flag="completed")
    return run
