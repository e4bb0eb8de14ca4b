"""A story's browser checks, against the same steps in a Playwright script that starts the server itself."""

import json
import shlex
import sys
from collections.abc import Iterator
from statistics import median

import tomlkit

from ralph.model.config import BrowserSettings
from ralph.verify.browser.find import find_browser

from .project import RALPH, Project, prd
from .results import Row

STORIES = 4
SERVER = """import os, pathlib
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        self.send_response(204)
        self.end_headers()

with open(pathlib.Path.home() / "servers", "a") as log:
    log.write("start\\n")
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
PAGE = """<h1>List</h1><label>Title <input id=field></label><ul id=items></ul>
<script>
const add = () => fetch("/items", {method: "POST"}).then(() => items.innerHTML += "<li>" + field.value)
</script>
"""
ADD_BUTTON = """echo "<button onclick='add()'>Add $RALPH_STORY_ID</button>" >> index.html"""
SCRIPT = """import os, socket, subprocess, sys, time
from playwright.sync_api import expect, sync_playwright

with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
server = subprocess.Popen([sys.executable, "server.py"], env=os.environ | {"PORT": str(port)})
try:
    while socket.socket().connect_ex(("127.0.0.1", port)):
        time.sleep(0.01)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=sys.argv[1], args=["--disable-gpu"]).new_page()
        page.goto(f"http://127.0.0.1:{port}/")
        page.get_by_label("Title").fill("Item US-0001")
        page.get_by_role("button", name="Add US-0001").click()
        expect(page.get_by_text("Item US-0001")).to_be_visible()
finally:
    server.terminate()
    server.wait()
"""


def rows(project: Project, rounds: int) -> Iterator[Row]:
    executable = find_browser(BrowserSettings())
    seconds: dict[str, list[float]] = {"story": [], "base": [], "script": []}
    for _ in range(rounds):
        visits = _run(project, executable)
        starts = len((project.home / "servers").read_text().splitlines())
        seconds["story"].append((sum(visits["base"]) + sum(visits["attempt"])) / STORIES)
        seconds["base"] += visits["base"]
        seconds["script"] += [project.run(sys.executable, "-c", SCRIPT, executable).seconds for _ in range(3)]
    story, base, script = (median(each) for each in seconds.values())
    result = f"{story / script:.2f}x ({story * 1000:.0f} ms / {script * 1000:.0f} ms)"
    yield Row("A story's browser checks / a Playwright script", result, "at most 1.3x", story <= 1.3 * script)
    yield Row("Of that, the expected failure on the base", f"{base * 1000:.0f} ms")
    most = STORIES + 2
    yield Row(f"Starts of the app for {STORIES} stories", str(starts), f"at most {most}", starts <= most)


def _run(project: Project, executable: str) -> dict[str, list[float]]:
    """The seconds of each visit, by the phase of the run."""
    plan = json.loads(prd(STORIES))
    for story in plan["userStories"]:
        story["browser"] = [
            {"goto": "/"},
            {"fill": {"label": "Title"}, "value": f"Item {story['id']}"},
            {"click": {"role": "button", "name": f"Add {story['id']}"}},
            {"expect": {"text": f"Item {story['id']}"}},
        ]
    settings = {
        "agent": {"command": [str(project.agent)]},
        "checks": {"test": "true"},
        "review": {"when": "never"},
        "browser": {"start": shlex.join([sys.executable, "server.py"]), "executable": executable},
    }
    files = {"prd.json": json.dumps(plan), "ralph.toml": tomlkit.dumps(settings)}
    project.prepare(files | {"server.py": SERVER, "index.html": PAGE}, ADD_BUTTON)
    run = project.run(RALPH, "run", "--json")
    project.confirm(run, STORIES, commits=STORIES)
    visits: dict[str, list[float]] = {}
    for event in (json.loads(line) for line in run.output.splitlines() if line.startswith("{")):
        if event["type"] == "verdict" and event["verdict"]["stage"] == "browser":
            visits.setdefault(event["phase"], []).append(event["verdict"]["seconds"])
    return visits
