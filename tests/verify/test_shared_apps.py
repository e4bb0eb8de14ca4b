"""Visits share a browser and an app, and neither stale code nor another story's data decides."""

import contextlib
import json
import shlex
import sys

import psutil
import pytest
from harness import replies, story, wait_for, writes

from ralph.model.config import BrowserSettings
from ralph.verify.browser import leftovers
from ralph.verify.browser.find import find_browser

pytestmark = pytest.mark.slow

# It reads its page once, and keeps the items that are posted to it in memory.
SERVER = """
import os, sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

with open(sys.argv[1], "a") as starts:
    print(os.getpid(), file=starts)
with open("index.html") as file:
    page, items = file.read(), []

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write((page + "".join(f"<li>{item}" for item in items)).encode())

    def do_POST(self):
        items.append(self.path[1:])
        self.do_GET()

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
HOME = {"goto": "/"}


def sees(text):
    return {"expect": {"text": text}}


def adds(button, item):
    return f"<form method=post action=/{item}><button>{button}</button></form>"


def project(repo, *stories, page="<h1>Shop</h1>", review="never", **browser):
    start = shlex.join([sys.executable, "server.py", str(repo.outside / "starts")])
    repo.prd(*stories)
    repo.configure(checks={"test": "true"}, review={"when": review}, browser={"start": start, **browser})
    repo.commit({"server.py": SERVER, "index.html": page})


def starts(repo):
    return [int(pid) for pid in (repo.outside / "starts").read_text().split()]


def is_gone(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_three_reviewed_stories_start_one_browser_and_the_app_once_for_each_tree(repo):
    launches, wrapper = repo.outside / "launches", repo.outside / "chromium"
    wrapper.write_text(f'#!/bin/sh\necho $$ >> {launches}\nexec {find_browser(BrowserSettings())} "$@"\n')
    wrapper.chmod(0o755)
    ids = ["US-001", "US-002", "US-003"]
    stories = [story(id, browser=[HOME, sees(f"{id} a")]) for id in ids]
    project(repo, *stories, review="auto", executable=str(wrapper), timeout="1h")  # no step waits that out
    for id in ids:
        is_paused = f"ps -o stat= -p $(tail -1 {repo.outside}/starts) >> {repo.outside}/states"
        repo.script(f"{is_paused}; echo '<p>{id} a<p>{id} b' >> index.html", story=id)
        cited = {"index": 1, "met": True, "reason": "Seen", "browser": [HOME, sees(f"{id} b")]}
        repo.script(replies(criteria=[cited]), role="review", story=id)
    repo.ralph("run", expect=0)
    for id in ids:
        assert "proven" in repo.status(id)["evidence"]
        assert repo.status(id)["criteria"][0]["evidence"] == "shown"
    assert len(starts(repo)) == 4
    assert len(launches.read_text().split()) == 1
    assert [state[0] for state in (repo.outside / "states").read_text().split()] == ["T"] * 3
    assert all(is_gone(pid) for pid in [*starts(repo), int(launches.read_text())])


def test_a_failure_from_another_storys_data_is_not_believed(repo):
    one_item = {"expect": {"css": "ul, li"}, "count": 1}
    first = story("US-001", passes=True, browser=[HOME, {"click": {"text": "Buy"}}, sees("Milk")])
    second = story("US-002", passes=True, browser=[HOME, {"click": {"text": "Bake"}}, one_item])
    project(repo, first, second, page=adds("Buy", "Milk") + adds("Bake", "Bread"), timeout="2s")
    repo.ralph("verify", expect=0)
    assert len(starts(repo)) == 2


def test_another_storys_data_does_not_make_a_dead_button_pass(repo):
    first = story("US-001", passes=True, browser=[HOME, {"click": {"text": "Buy"}}, sees("Milk")])
    second = story("US-002", passes=True, browser=[HOME, {"click": {"text": "Again"}}, sees("milk")])
    project(repo, first, second, page=adds("Buy", "Milk") + "<button>Again</button>", timeout="1s")
    assert "US-002" in repo.ralph("verify", expect=1).text


def test_steps_that_pass_on_the_base_only_by_leftover_data_still_prove_their_story(repo):
    first = story("US-001", browser=[HOME, {"click": {"text": "Buy"}}, sees("Milk")])
    project(repo, first, story("US-002", browser=[HOME, sees("Milk")]))
    repo.script(writes({"index.html": adds("Buy", "Milk")}), story="US-001")
    repo.script("echo '<p>Milk is on offer' >> index.html", story="US-002")
    repo.ralph("run", expect=0)
    assert "proven" in repo.status("US-002")["evidence"]


def test_a_picture_from_an_app_with_leftover_data_says_so_to_the_person_and_the_reviewer(repo):
    first = story("US-001", browser=[HOME, {"click": {"text": "Buy"}}, sees("Milk")])
    project(repo, first, story("US-002", browser=[HOME, sees("Welcome")]), review="auto")
    repo.script(writes({"index.html": adds("Buy", "Milk")}), story="US-001")
    repo.script("echo '<p>Welcome' >> index.html", story="US-002")
    repo.script(replies(criteria=[{"index": 1, "met": True, "reason": "Seen"}]), role="review")
    repo.ralph("run", expect=0)
    note = "(may show data that earlier steps left)"
    assert sum(f"Before the work {note}" in prompt for prompt in repo.prompts("US-002", "review")) == 1
    report = (repo.root / ".git/ralph/report.html").read_text()
    assert report.count(f"<figcaption>Before {note}") == 1
    assert len(starts(repo)) == 3


def test_a_count_that_fails_on_the_base_only_by_leftover_data_proves_nothing(repo):
    first = story("US-001", browser=[HOME, {"click": {"text": "Buy"}}, sees("Milk")])
    project(repo, first, story("US-002", browser=[HOME, {"expect": {"css": "li"}, "count": 0}]))
    repo.script(writes({"index.html": adds("Buy", "Milk")}), story="US-001")
    repo.script(writes({"notes.txt": "Nothing to do"}), story="US-002")
    repo.ralph("run", expect=0)
    assert "proven" not in repo.status("US-002")["evidence"]


def test_an_app_whose_build_was_replaced_meanwhile_is_started_again(repo):
    """The old code's app builds into the same folder, and so would leave the work's app with the old page."""
    start = f"mkdir -p dist; cp index.html dist; exec {shlex.quote(sys.executable)} -m http.server -d dist"
    in_prose = story("US-001", acceptanceCriteria=["Verify in browser"])
    done_already = story("US-002", browser=[HOME, sees("Milk")])
    project(repo, in_prose, done_already, start=f"{start} -b 127.0.0.1 {{port}}")
    repo.commit({".gitignore": "dist/\n"})
    repo.script(writes({"index.html": "Milk"}) + replies(browser=[HOME, sees("Milk")]), story="US-001")
    repo.script(writes({"notes.txt": "Nothing to do"}), story="US-002")
    repo.ralph("run", expect=0)
    assert "tested" in repo.status("US-001")["evidence"]
    assert "proven" not in repo.status("US-002")["evidence"]


def test_a_page_that_is_only_slow_on_the_base_proves_nothing(repo):
    page = "<script>setTimeout(() => fetch('/').then(() => document.body.append('Milk')), 2000)</script>Shop"
    project(repo, story(browser=[HOME, sees("Milk")]), page=page)
    repo.script(writes({"notes.txt": "Nothing to do"}))
    repo.ralph("run", expect=0)
    assert "proven" not in repo.status("US-001")["evidence"]


def test_an_app_that_does_not_come_up_on_the_base_proves_nothing_and_all_are_told(repo):
    project(repo, story(browser=[HOME, sees("Milk")]))
    repo.commit({"server.py": "import left_pad\n"})
    repo.script(writes({"server.py": SERVER, "index.html": "Milk"}))
    assert "No module named 'left_pad'" in repo.ralph("run", expect=0).text
    assert "No module named 'left_pad'" in repo.prompts()[0]
    assert "proven" not in repo.status("US-001")["evidence"]
    assert "did not come up" in json.dumps(repo.status("US-001")["attention"])


def test_an_app_that_holds_a_file_in_the_project_is_not_left_waiting(repo):
    project(repo, story(browser=[HOME, sees("Milk")]))
    repo.commit({"server.py": f"lock = open('dev.lock', 'w')\n{SERVER}", ".gitignore": "dev.lock\n"})
    repo.script(f"kill -0 $(cat {repo.outside}/starts) || echo Milk > index.html")
    repo.ralph("run", "1", expect=0)


ONLY_ONE = """
import os, pathlib, sys
lock = pathlib.Path("node_modules/.tool/NAME/1.json")
if lock.exists() and os.system(f"kill -0 {lock.read_text()}") == 0:
    sys.exit(f"Found another server (PID {lock.read_text()})")
lock.parent.mkdir(parents=True, exist_ok=True)
lock.write_text(str(os.getpid()))
"""


@pytest.mark.parametrize("name", ["lock", "state"])
def test_a_paused_app_does_not_keep_out_a_server_that_must_be_the_only_one(repo, name):
    project(repo, story(browser=[HOME, sees("Milk")]))
    repo.commit({"server.py": ONLY_ONE.replace("NAME", name) + SERVER, ".gitignore": "node_modules/\n"})
    repo.script("test -e node_modules/.tool/lock/1.json || echo Milk > index.html")
    repo.ralph("run", "1", expect=0)


@pytest.mark.parametrize("flags", [["--jobs", "2"], ["--worktree"], ["--sandbox"]])
def test_apps_are_judged_and_ended_wherever_the_work_is_done(repo, flags):
    stories = [story(id, dependsOn=[], browser=[HOME, sees(id)]) for id in ("US-001", "US-002")]
    project(repo, *stories)
    repo.commit({"server.py": SERVER.replace("[]", "sorted(os.listdir())")})
    repo.script('touch "$RALPH_STORY_ID"')
    assert repo.ralph("run", *flags, expect=0).text.count("proven") >= 2
    assert repo.processes() == []


def test_a_run_goes_on_after_its_app_and_browser_were_ended_and_a_kill_leaves_neither(repo):
    project(repo, story("US-001", browser=[HOME, sees("Milk")]), story("US-002", browser=[HOME, sees("Tea")]))
    repo.script(f"{repo.pause('first')}\necho Milk > index.html", story="US-001")
    repo.script(repo.pause("second"), story="US-002")
    run = repo.start("run")
    repo.until_paused("first")
    for process in psutil.Process(run.pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):  # a browser's children go with it
            if process.pid in starts(repo) or "--remote-debugging-pipe" in process.cmdline():
                process.kill()
    repo.resume("first")
    repo.until_paused("second")
    family = [process.pid for process in psutil.Process(run.pid).children(recursive=True)]
    assert starts(repo)[-1] in family
    run.kill()
    repo.finish(run)
    wait_for(lambda: all(map(is_gone, family)))
    assert repo.passes() == [True, False]


@pytest.mark.parametrize(
    ("later", "could_pass"),
    [
        ([sees("milk")], True),
        ([{"expect": {"css": "li"}, "count": 1}], True),
        ([{"expect": {"css": "li"}, "contains": "Eggs"}], False),
        ([sees("Shop"), {"click": {"text": "Add"}}, sees("Eggs")], False),
    ],
)
def test_only_steps_that_look_for_what_others_left_need_a_fresh_app(later, could_pass):
    earlier = [HOME, sees("Shop"), {"fill": {"label": "Title"}, "value": "Milk"}, {"click": {"text": "Add"}}]
    left = leftovers.left_by([*earlier, {"expect": {"css": "li"}, "count": 1}])
    assert leftovers.could_satisfy(left, later) == could_pass
