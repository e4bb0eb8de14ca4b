"""The steps for ordinary work, and what there is to see of them."""

import json
import re
import shlex
import sys

import pytest
from harness import approves, replies, story, writes

from ralph.model.config import BrowserSettings
from ralph.system.process import Shell
from ralph.verify.browser.run import run_steps

pytestmark = pytest.mark.slow

START = f"{shlex.quote(sys.executable)} -m http.server --bind 127.0.0.1 {{port}}"
HOME = {"goto": "/"}
OUT = {"css": "output"}
WORKSHOP = """<!doctype html><meta charset=utf-8>
<style>
  div {width: 150px; height: 50px} h1 {--gap: 4px; font-size: 20px}
  @media (prefers-color-scheme: dark) {h1 {color: #fff; background-color: black}}
</style>
<h1>Shop</h1><output></output><a href=/help aria-current=false>Help</a>
<fieldset disabled><button><b>Pay</b></button></fieldset><span role=switch aria-disabled=true>Off</span>
<label>File <input type=file multiple onchange="read(this)"></label>
<input id=unseen type=file hidden onchange="read(this)"><button onclick="unseen.click()">Choose</button>
<button onclick="load('GET')">Load</button><button onclick="load('POST')">Save</button>
<a download=list.csv href="data:text/csv,Br%C3%B6d,%20%20Milk">Export</a>
<a href=data.bin target=_blank>Backup</a>
<iframe id=outer srcdoc="<button onclick='this.after(`Paid`)'>Inside</button><iframe srcdoc=Deep></iframe>">
</iframe>
<div draggable=true ondragstart="event.dataTransfer.setData('text', 'Native')">Native</div>
<div id=handle>Pointer</div><p style="height: 900px"></p>
<div id=done ondragover="return false"
  ondrop="say(event.dataTransfer.getData('text') + ' dropped')">Done</div>
<script>
  const say = text => { document.querySelector('output').textContent = text };
  const read = async ({files}) => say(await Promise.all(
    [...files].map(async file => `${file.name} ${file.type} ${await file.text()}`)));
  const load = method => fetch('/cards.json?page=1', {method})
    .then(async answer => say(`${answer.status} ${await answer.text()}`), () => say('offline'));
  let moves = null;
  handle.onpointerdown = event => { event.preventDefault(); moves = 0 };
  onpointermove = () => { if (moves !== null) moves++ };
  onpointerup = event => { if (moves > 3 && event.target == done) say('Pointer dropped'); moves = null };
  console.error('401 as expected'); console.error('a real fault');
</script>
"""
READER = """<input type=file aria-label=File onchange="files[0].text().then(text => this.after(text))">"""


def says(text):
    return {"expect": OUT, "contains": text}


def click(text):
    return {"click": {"text": text}}


def uploads(file):
    return [HOME, {"upload": {"label": "File"}, "file": file}, {"expect": {"text": "Milk"}}]


@pytest.fixture
def visit(repo):
    def visit(page, *steps, **settings):
        repo.write({"index.html": page, "cards.json": "[]", "data.bin": "Eggs", "in/ä b.csv": "Bröd"})
        settings = BrowserSettings(start=START, **settings)
        return run_steps([*steps], settings, Shell(repo.root), logs=repo.outside, name="visit")

    return visit


def project(repo, *stories, page="<h1>Shop</h1>", files=None, browser=None, **settings):
    repo.prd(*stories)
    browser = {"start": START, "timeout": "3s", **(browser or {})}
    repo.configure(checks={"test": "true"}, browser=browser, **settings)
    repo.commit({"index.html": page, **(files or {})})


def test_the_steps_for_ordinary_work_do_what_a_user_would(visit):
    result = visit(
        WORKSHOP,
        {"emulate": {"colorScheme": "dark"}},
        {
            "expect": {"css": "h1"},
            "style": {"color": "white", "backgroundColor": "rgb(0,0,0)", "--gap": "4px"},
        },
        {"expect": {"css": "h1"}, "style": {"font-size": "21px"}, "count": 0},
        {"expect": {"role": "link"}, "attribute": {"href": "/help", "aria-current": False, "id": None}},
        {"expect": {"text": "Pay"}, "enabled": False},
        {"expect": {"role": "switch"}, "enabled": False},
        {"expect": {"text": "Load"}, "enabled": True},
        {"upload": {"label": "File"}, "file": ["in/ä b.csv", "cards.json"]},
        says("ä b.csv text/csv Bröd,cards.json application/json []"),
        {"upload": {"text": "Choose"}, "file": "data.bin"},
        says("Eggs"),
        {"drag": {"text": "Native"}, "to": {"css": "#done"}},
        says("Native dropped"),
        {"drag": {"text": "Pointer"}, "to": {"css": "#done"}},
        says("Pointer dropped"),
        {"route": "**/cards.json", "status": 500},
        click("Load"),
        says("500"),
        {"route": "/cards.*", "json": {"id": 1}, "method": "post"},
        click("Save"),
        says('200 {"id": 1}'),
        {"route": "**/cards.json", "abort": True},
        click("Load"),
        says("offline"),
        {"unroute": "**/cards.json"},
        click("Load"),
        says("200 []"),
        {"download": {"text": "Export"}, "contains": "Bröd, Milk", "filename": "list.csv"},
        {"download": {"text": "Backup"}, "contains": "Eggs"},
        {"click": {"text": "Inside", "frame": "#outer"}},
        {"expect": {"text": "Paid", "frame": "#outer"}},
        {"expect": {"text": "Deep", "frame": {"css": "iframe", "frame": "#outer"}}},
        {"expectNoOverflow": True},
        {"screenshot": "All / done"},
        ignore_console=["401"],
    )
    assert (result.failure, result.page_errors, result.console_errors) == ("", [], ["a real fault"])
    assert [(shot.file, shot.name) for shot in result.screenshots] == [
        ("visit-34-all-done.png", "All / done")
    ]


@pytest.mark.parametrize(
    ("page", "step", "words"),
    [
        (
            "<script>setTimeout(() => wide.style.width = '2000px', 300)</script><p id=wide>A",
            {"expectNoOverflow": True},
            'px wide in a window of 1280 px, as <p id="wide"',
        ),
        ("<h1>A</h1>", {"expect": {"css": "h1"}, "style": {"color": "red"}}, "found color 'rgb(0, 0, 0)'"),
        (
            "<a download href=cards.json>A</a>",
            {"download": {"css": "a"}, "contains": "Milk"},
            "file has '[]'",
        ),
        ("<p>A</p>", {"download": {"css": "p"}}, "nothing was downloaded"),
        ("<p>A</p>", {"upload": {"css": "p"}, "file": "gone.csv"}, "there is no file gone.csv"),
        ("<p>A</p>", {"drag": {"css": "p"}, "to": {"css": "#done"}}, 'nothing matches "to"'),
        ("<p>A</p>", {"expect": {"css": "p", "frame": "#gone"}}, "nothing matches"),
    ],
)
def test_a_step_that_does_not_hold_says_what_it_found(visit, page, step, words):
    result = visit(page, {"route": "**/typo", "status": 500}, step, timeout=1)
    assert result.failed_step == 1
    assert words in result.failure
    assert "No request matched the route **/typo" in result.detail


def test_an_agent_uploads_only_the_projects_own_files(repo):
    token = "correct-horse-battery"
    (repo.outside / "private.txt").write_text("Milk")
    (repo.root / "link.txt").symlink_to(repo.outside / "private.txt")
    files = {".gitignore": "*.local\n", "key.txt": f"Milk {token}"}
    project(repo, story(acceptanceCriteria=["Verify in browser"]), files=files, limits={"attempts": 6})
    repo.write({"mine.local": "Milk"})
    refused = {
        "../outside/private.txt": "leads out of the project",
        "link.txt": "leads out of the project",
        "key.txt": "holds the value of $API_KEY",
        "mine.local": "not among the project's files",
        ".git/config": "not among the project's files",
    }
    work = writes({"index.html": READER, "fixtures/list.txt": "Milk"})
    offers = [*refused, "fixtures/list.txt"]
    repo.script(
        *(work + f"echo {n} > n.txt\n" + replies(browser=uploads(file)) for n, file in enumerate(offers))
    )
    repo.ralph("run", expect=0, env={"API_KEY": token})
    for prompt, words in zip(repo.prompts()[1:], refused.values(), strict=True):
        assert words in prompt
    assert "tested" in repo.status("US-001")["evidence"]


def test_steps_that_failed_on_the_base_only_for_want_of_their_file_prove_nothing(repo):
    project(repo, story(browser=uploads("list.txt")), page=READER, review={"when": "auto"})
    repo.script(writes({"list.txt": "Milk"}))
    criterion = {"index": 1, "met": True, "browser": uploads("fixtures/mine.txt")}
    repo.script(
        replies(criteria=[criterion]),
        writes({"fixtures/mine.txt": "Milk"}) + replies(criteria=[criterion]),
        role="review",
    )
    repo.ralph("run", expect=0)
    status = repo.status("US-001")
    assert "proven" not in status["evidence"]
    assert status["criteria"][0]["evidence"] == "holds"
    assert "there is no file fixtures/mine.txt" in repo.prompts(role="review")[1]
    assert repo.read("fixtures/mine.txt") == "Milk"


def test_both_agents_get_the_login_the_steps_in_words_and_the_page_before_and_after(repo):
    steps = [HOME, {"expect": {"text": "Milk"}}, {"screenshot": "The <list>"}]
    login = [{"goto": "/?user=ada"}]
    project(repo, story(browser=steps), browser={"login": login}, review={"when": "auto"})
    heard = repo.outside / "heard"
    check = f"{shlex.quote(sys.executable)} -P -m ralph check --only browser > {heard}\n"
    exist = f"grep -o '/.*png' {heard} | xargs ls > {heard}.files\n"
    repo.script(writes({"index.html": "Bread"}), writes({"index.html": "Milk"}) + check + exist)
    repo.script(approves(), role="review")
    repo.ralph("run", expect=0)

    [review] = repo.prompts(role="review")
    for text in (review, heard.read_text()):
        assert '2. expect the text "Milk" to be visible  <- failed before the work' in text
        assert re.search(r"The <list>:\n.*/browser-before.png\n.*/browser-3-the-list.png", text)
    assert len((repo.outside / "heard.files").read_text().splitlines()) == 2
    assert all(json.dumps(login[0]["goto"]) in prompt for prompt in (review, repo.prompts()[0]))
    report = repo.read(".git/ralph/report.html")
    assert re.findall(r'<img alt="The &lt;list&gt;: (\w+)"', report) == ["Before", "After"]
