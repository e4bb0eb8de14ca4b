import asyncio
import json
import shlex
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from harness import replies, story, wait_for, writes

from ralph.model.config import BrowserSettings
from ralph.model.ending import Ending, Halt
from ralph.model.errors import RalphError
from ralph.system.process import Shell
from ralph.system.secrets import Secrets
from ralph.verify.browser.find import find_browser
from ralph.verify.browser.run import run_steps

SERVER = """
import os
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        if path == "/exit":
            print("out of memory")
            os._exit(7)
        if path not in ("/boom", "/redirect"):
            return super().do_GET()
        self.send_response(500 if path == "/boom" else 302)
        self.send_header("Location", query)
        self.end_headers()

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
START = f"{shlex.quote(sys.executable)} server.py"
HOME = {"goto": "/"}
ADD = {"click": {"role": "button", "name": "Add"}}
MILK = {"expect": {"text": "Milk"}}
IN_PROSE = {"acceptanceCriteria": ["Verify in browser using dev-browser skill"]}


def button(script):
    return {"index.html": f'<h1>Shop</h1><button onclick="{script}">Add</button>'}


WORKING = button("this.after('Milk')")


@pytest.fixture
def visit(repo):
    """Serves a page and runs steps on it."""

    def visit(page, *steps, shell=None, own_origin=False, **settings):
        repo.write({"server.py": SERVER, "index.html": page})
        settings = BrowserSettings(**{"start": START, **settings})
        shell = shell or Shell(repo.root)
        return run_steps([*steps], settings, shell, logs=repo.outside, name="visit", own_origin=own_origin)

    return visit


@pytest.fixture
def other_site():
    """A second server of our own, which counts its visitors."""
    visits = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            visits.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}", visits
        server.shutdown()


def project(repo, *stories, page="<h1>Shop</h1>", **browser):
    repo.prd(*stories)
    repo.configure(checks={"test": "true"}, browser={"start": START, "timeout": "2s", **browser})
    repo.commit({"server.py": SERVER, "index.html": page})


@pytest.mark.slow
def test_every_kind_of_step_works_after_setup_and_login(visit, repo):
    page = """
        <style>#tip {display: none} h1:hover + #tip {display: block}
        @media (width < 500px) {nav {display: none}}</style>
        <nav>Menu</nav><h1>Shop</h1><p id=tip>Welcome</p><p hidden>Milk</p><ul><li>Old   bread</li></ul>
        <form onsubmit="list.innerHTML += '<li>' + item.value; return false">
        <input id=item placeholder=Item><button>Add</button></form><button>Add all</button>
        <select aria-label=Size><option value=s>Small<option value=l>Large</select>
        <label><input type=checkbox onchange="location.hash = 'paid'">Paid</label>
        <button data-testid=empty onclick="confirm('Sure?') && list.replaceChildren()">Empty</button>
        <script>const list = document.querySelector('ul'); document.write(document.cookie)</script>
    """
    form = '<button onclick="document.cookie=`user=ada`">Log in</button>'
    item = {"placeholder": "Item"}

    async def from_an_event_loop():
        return visit(
            page,
            HOME,
            {"expect": {"css": "body"}, "contains": "user=ada"},
            {"fill": item, "value": "Milk"},
            {"expect": item, "value": "Milk"},
            ADD,
            {"press": item, "key": "Enter"},
            MILK,
            {"expect": {"css": "li"}, "count": 3},
            {"expect": {"css": "li"}, "contains": "Old bread"},
            {"expect": {"role": "listitem", "text": "Milk"}, "count": 2},
            {"select": {"label": "Size"}, "value": "Large"},
            {"expect": {"label": "Size"}, "value": "l"},
            {"check": {"label": "Paid"}},
            {"expect": {"label": "Paid"}, "checked": True},
            {"expectUrl": "/#paid"},
            {"hover": {"role": "heading"}},
            {"expect": {"text": "Welcome"}},
            {"click": {"testId": "empty"}},
            {**MILK, "hidden": True},
            {"reload": True},
            {"expect": {"css": "li", "nth": 0}},
            {"viewport": "400x600"},
            {"expect": {"text": "Menu"}, "hidden": True},
            {"screenshot": "../escaped"},
            setup=f"echo '{form}' > ${{UNSET:-login}}-{{port}}.html",
            login=[{"goto": "/login-{port}.html"}, {"click": {"text": "Log in"}}],
        )

    result = asyncio.run(from_an_event_loop())
    assert (result.failure, result.started, result.page_errors) == ("", True, [])
    assert result.files == ["visit-24-escaped.png", "visit-server.log"]
    assert all((repo.outside / name).stat().st_size for name in result.files)


def test_errors_after_the_last_step_are_seen_in_steady_words_without_secrets(visit, repo):
    secret = "correct-horse-battery"
    script = f"""setTimeout(() => {{
        console.error('key {secret}'); fetch('/boom?at=' + Date.now());
        throw Error(location.href + Date.now())
    }}, 100)"""
    shell = Shell(repo.root, secrets=Secrets({"API_KEY": secret}))
    result = visit(button(script)["index.html"], ADD, shell=shell)
    assert result.failure == ""
    assert sorted(result.page_errors) == ["HTTP 500 from GET /boom", "Uncaught Error: /…"]
    assert "key [masked]" in result.console_errors
    assert secret not in result.model_dump_json()
    assert "visit-trace.zip" in result.files


@pytest.mark.parametrize("link", ['href="/redirect?{}"', 'href="{}" target=_blank'])
def test_an_agents_steps_cannot_reach_another_origin(visit, other_site, link):
    url, visits = other_site
    page = f'<iframe src="{url}"></iframe><a {link.format(url)}>Away</a>'
    result = visit(page, HOME, {"click": {"text": "Away"}}, own_origin=True)
    assert result.failed_step == 1
    assert "left the app's own origin" in result.failure
    assert visits == []


def test_an_app_that_is_already_served_is_used_and_a_missing_page_fails(visit, other_site):
    url, visits = other_site
    result = visit("", {"goto": "/gone"}, start=None, url=url)
    assert (result.started, result.failed_step, visits[0]) == (True, 0, "/gone")
    assert "the server answered 404" in result.failure
    with pytest.raises(Halt, match="Another program answers"):
        visit("", HOME, url=url)


@pytest.mark.parametrize(
    ("settings", "failure", "output"),
    [
        ({"start": "echo no module flask >&2; exit 3"}, "exited with code 3", "no module flask"),
        ({"start": "sleep 600", "start_timeout": 0.2}, "Nothing answered", "at http://127.0.0.1:"),
        ({"setup": "echo no such table; false"}, "set-up", "no such table"),
        ({"storage_state": "auth.json"}, "auth.json", "storage_state"),
    ],
)
def test_an_app_that_does_not_come_up_says_why(visit, settings, failure, output):
    result = visit("", HOME, **settings)
    assert (result.started, result.failed_step) == (False, None)
    assert failure in result.failure
    assert output in result.detail


def test_a_server_that_dies_during_a_step_ends_it_and_shows_its_output(visit):
    result = visit(button("fetch('/exit')")["index.html"], ADD, MILK, timeout=3600)
    assert "the dev server exited with code 7" in result.failure
    assert "out of memory" in result.detail


def test_a_page_that_spins_can_be_cancelled_and_leaves_no_process(visit, repo):
    shell, log = Shell(repo.root), repo.outside / "visit-server.log"
    page = "<script>x = new XMLHttpRequest; x.open('GET', '/spin', false); x.send(); for (;;);</script>"
    with ThreadPoolExecutor() as thread:
        future = thread.submit(visit, page, HOME, shell=shell, start_timeout=3600)
        try:
            wait_for(lambda: log.exists() and "/spin" in log.read_text())
            started = [each for each in psutil.Process().children(True) if "watcher" not in each.cmdline()]
        finally:
            shell.cancel.set(Ending("stopped", "Asked to stop"))
        with pytest.raises(Halt, match="Asked to stop"):
            future.result()
    assert len(started) > 3
    assert not [each for each in started if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.slow
def test_a_page_that_spins_is_said_to_have_stopped_responding(visit):
    result = visit(button("for (;;);")["index.html"], ADD, timeout=1)
    assert result.failure.endswith("failed: the page stopped responding.")


def test_a_browser_that_does_not_start_ends_the_run_and_is_named(visit):
    with pytest.raises(Halt, match=r"false did not start:\n(?!It gave no answer)"):
        visit("", HOME, executable="false")


@pytest.mark.slow
def test_an_error_page_without_a_body_still_counts_as_a_server_that_is_up(visit):
    result = visit("", {"goto": "/boom"}, {**MILK, "hidden": True})
    assert (result.started, result.failure, result.page_errors) == (True, "", ["HTTP 500 from GET /boom"])


def test_the_browser_is_the_setting_else_playwrights_else_one_on_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    for name in ("chromium", "chromium-1200/chrome-linux64/chrome", "mine"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755)
        assert find_browser(BrowserSettings(executable="mine" if name == "mine" else None)).endswith(name)
    with pytest.raises(RalphError, match="not a program"):
        find_browser(BrowserSettings(executable="yours"))


def test_a_dead_button_leaves_the_story_open_and_the_retry_sees_why(repo):
    project(repo, story(browser=[HOME, ADD, MILK]), start=f"test -e ready && {START}")  # saves two visits
    repo.script(writes({"ready": "", **button("console.error('not wired')")}), "rm ready")
    repo.ralph("run", "2", expect=1)
    assert repo.passes() == [False]
    assert list(repo.root.glob(".git/ralph/**/browser-trace.zip"))
    for words in ('Step 3, expect {"text": "Milk"}', "not wired", 'button "Add"'):
        assert words in repo.prompts()[1]


@pytest.mark.slow
def test_page_errors_and_5xx_fail_a_story_unless_the_base_had_them(repo):
    old = "<h1>Shop</h1><script>throw Error('old fault')</script>"
    new = "<script>fetch('/boom'); throw Error('new fault')</script>"
    project(
        repo, story(browser=[HOME, {"expect": {"text": "Shop"}}], checks=["grep Milk index.html"]), page=old
    )
    repo.script(writes({"index.html": f"{old}Milk{new}"}), writes({"index.html": f"{old}Milk"}))
    repo.ralph("run", expect=0)
    assert repo.status("US-001")["attempts"] == 2
    assert "new fault" in repo.prompts()[1]
    assert "HTTP 500 from GET /boom" in repo.prompts()[1]


@pytest.mark.slow
def test_an_agents_steps_count_only_with_an_assertion_that_fails_on_the_old_code(repo):
    project(repo, story(**IN_PROSE))
    vacuous, good = [HOME, {"expect": {"text": "Shop"}}, ADD], [HOME, ADD, MILK]
    offers = [[HOME, ADD], [{"goto": "data:text/html,Milk"}, MILK], vacuous, good]
    repo.script(*(writes(WORKING) + replies(browser=steps) for steps in offers))
    repo.ralph("run", expect=0)
    prompts = repo.prompts()
    assert "no assertion" in prompts[1]
    assert "browser step 1" in prompts[2]
    assert "pass on the old code" in prompts[3]
    assert "tested" in repo.status("US-001")["evidence"]
    assert json.loads(repo.git("show", "HEAD:browser-steps.json"))["US-001"] == good


def test_an_agents_steps_that_go_to_another_site_are_refused(repo, other_site):
    url, visits = other_site
    project(repo, story(**IN_PROSE))
    repo.script(writes(WORKING) + replies(browser=[{"goto": url}, {"expect": {"text": "404"}}]))
    assert "left the app's own origin" in repo.ralph("run", "1", expect=1).text
    assert (repo.passes(), visits) == ([False], [])


def test_without_a_dev_server_the_story_is_marked_and_playwright_is_never_imported(repo):
    repo.prd(story(**IN_PROSE))
    repo.configure(checks={"test": "true"})
    repo.commit({"notes.txt": "Shop"})
    repo.script(writes({"notes.txt": "Milk"}))
    imports = repo.ralph("run", expect=0, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert "ralph.verify.browser" in imports
    assert " playwright" not in imports
    assert "browser not verified" in repo.read("progress.txt")
    assert "browser not verified" in repo.ralph("status", expect=0).text
