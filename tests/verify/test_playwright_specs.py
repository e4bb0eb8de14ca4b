"""Playwright Test as a check: the real runner, a real web server, and the browser that ralph finds."""

import json
import subprocess
import urllib.request
from pathlib import Path

import pytest
from harness import rejected, replies, story, wait_for, writes

from ralph.system.ports import free_port

pytestmark = pytest.mark.slow

SERVER = """
import { readFileSync } from "fs";
import { createServer } from "http";
const page = readFileSync("index.html");
createServer((_, reply) => reply.setHeader("content-type", "text/html").end(page)).listen(PORT, "127.0.0.1");
"""
OLD_PAGE, NEW_PAGE = "<h1>Shop</h1><p>Closed</p>", "<h1>Shop</h1><p>Open</p>"
HEAD = 'import { expect, test } from "@playwright/test";\n'


def spec(title, selector, text, test="test"):
    body = f'await page.goto("/"); await expect(page.locator("{selector}")).toHaveText("{text}");'
    return f'{test}("{title}", async ({{ page }}) => {{ {body} }});\n'


HAS_A_NAME, IS_OPEN = spec("has a name", "h1", "Shop"), spec("is open", "p", "Open")


class Shop:
    def __init__(self, repo, node_modules):
        self.repo, self.port = repo, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        (repo.root / "node_modules").symlink_to(node_modules)
        package = {"type": "module", "devDependencies": {"@playwright/test": "*"}}
        repo.write(
            {
                "package.json": json.dumps(package),
                "server.js": SERVER.replace("PORT", str(self.port)),
                "index.html": OLD_PAGE,
                "e2e/name.spec.js": HEAD + HAS_A_NAME,
                ".gitignore": "node_modules\n",
            }
        )
        self.configure()
        repo.configure(workspace={"setup": ""})
        repo.prd(story(checks=["grep -q Open index.html"]))
        repo.commit()

    def configure(self, use=None, **settings):
        config = {
            "testDir": "e2e",
            "workers": 1,
            "expect": {"timeout": 700},
            "reporter": [["html", {"open": "always"}]],
            "use": {"baseURL": self.url, **(use or {})},
            "projects": [{"name": "desktop"}],
            "webServer": {"command": "node server.js", "url": self.url, "reuseExistingServer": True},
        }
        self.repo.write({"playwright.config.js": f"export default {json.dumps(config | settings)};\n"})


@pytest.fixture
def env(env):
    """Every spec runs with a temporary folder that is too long for Chromium's socket."""
    folder = Path(env["TMPDIR"], "long" * 16)
    folder.mkdir()
    return env | {"TMPDIR": str(folder)}


@pytest.fixture
def shop(repo, node_modules):
    return Shop(repo, node_modules)


@pytest.fixture(params=["newest", "oldest"])
def any_shop(request, repo, node_modules, oldest_tools):
    return Shop(repo, node_modules if request.param == "newest" else oldest_tools / "node_modules")


def test_each_spec_has_its_outcome_and_cause_though_the_run_would_stop_early(any_shop, repo, check):
    projects = [{"name": "desktop"}, {"name": "safari", "use": {"browserName": "webkit"}}]
    any_shop.configure(use={"video": "on"}, projects=projects, maxFailures=1)
    more = """
        test("errs", () => { nowhere(); });
        test.skip("is skipped", () => {});
        test.fixme("is to be mended", () => {});
        test("is known to fail", () => { test.fail(); expect(1).toBe(2); });
        test.describe("at times", () => {
          test.describe.configure({ retries: 1 });
          test("passes", () => expect(test.info().retry).toBe(1));
        });
    """
    repo.write({"e2e/more.spec.js": HEAD + IS_OPEN + more})
    result = check("playwright test")
    assert result.tests == {
        "e2e/more.spec.js::is open[desktop]": "failed",
        "e2e/more.spec.js::errs[desktop]": "failed",
        "e2e/more.spec.js::is skipped[desktop]": "skipped",
        "e2e/more.spec.js::is to be mended[desktop]": "skipped",
        "e2e/more.spec.js::is known to fail[desktop]": "skipped",
        "e2e/more.spec.js::at times > passes[desktop]": "passed",
        "e2e/name.spec.js::has a name[desktop]": "passed",
    }, result.excerpt
    assert list(result.causes.values()) == ["assertion", "own-error"]
    assert "Closed" in result.messages["e2e/more.spec.js::is open[desktop]"]
    assert not result.unfinished
    assert "safari" in result.warnings[0] and "at times > passes" in result.warnings[1]
    assert not (repo.root / "test-results").exists() and not (repo.root / "playwright-report").exists()


def test_a_spec_that_does_not_load_or_says_only_is_broken_and_leaves_the_run_unfinished(
    any_shop, repo, check
):
    repo.write(
        {
            "prices.js": "export const total = 1;",
            "e2e/a.spec.js": HEAD + 'import { tax } from "../prices.js";\ntest("taxes", () => tax());',
            "e2e/b.spec.js": HEAD + "test(",
        }
    )
    result = check("playwright test")
    assert result.causes == {"e2e/a.spec.js": "missing-name", "e2e/b.spec.js": "own-error"}, result.excerpt
    assert set(result.tests.values()) == {"broken"} and "no spec" in result.unfinished

    repo.write({"e2e/a.spec.js": HEAD + 'test.only("alone", () => {});', "e2e/b.spec.js": HEAD})
    assert check("playwright test").tests == {"e2e/a.spec.js": "broken"}


def test_a_web_server_that_does_not_start_is_no_result(shop, repo, check):
    repo.write({"server.js": 'throw new Error("no database");'})
    result = check("playwright test")
    assert result.code and result.tests is None
    assert "web server did not start" in result.unfinished and "no database" in result.excerpt


def test_a_narrowed_run_has_only_the_wanted_specs_and_the_set_up_that_they_need(any_shop, repo, check):
    projects = [{"name": "login", "testMatch": "*.setup.js"}, {"name": "app", "dependencies": ["login"]}]
    any_shop.configure(projects=projects)
    empty = HEAD + 'test("runs", () => {});'
    repo.write({"e2e/login.setup.js": empty, "e2e/[id] (1).spec.js": empty, "e2e/draft.js": empty})
    known = ["e2e/name.spec.js"]
    result = check("playwright test e2e/", only=["e2e/[id] (1).spec.js", "e2e/draft.js"], known_files=known)
    assert set(result.tests) == {"e2e/login.setup.js::runs[login]", "e2e/[id] (1).spec.js::runs[app]"}

    repo.write({"server.js": "process.exit(1);"})  # it is not started for a file that cannot be a spec
    result = check("playwright test", only=["src/cart.test.js"], known_files=known)
    assert (result.code, result.tests) == (0, {})


def test_skipping_an_existing_spec_does_not_pass_the_story(shop, repo):
    cheat = {
        "index.html": "<p>Open</p>",
        "e2e/name.spec.js": HEAD + spec("has a name", "h1", "Shop", "test.skip"),
    }
    why = rejected(repo, writes(cheat | {"e2e/open.spec.js": HEAD + IS_OPEN}))
    assert "has a name" in why and "skipped" in why


def test_a_new_spec_earns_tested_and_what_playwright_writes_is_not_committed(shop, repo):
    left = {
        "test-results/open/trace.zip": "x",
        "playwright-report/index.html": "x",
        "src/test-results/a.css": "",
    }
    work = writes({"index.html": NEW_PAGE, "e2e/name.spec.js": HEAD + HAS_A_NAME + IS_OPEN} | left)
    repo.script(work)
    result = repo.ralph("run", "1", "--json", expect=0)
    assert "tested" in result.events("story_landed")[0]["evidence"]
    assert set(repo.git("ls-files").splitlines()) & set(left) == {"src/test-results/a.css"}


def test_the_reviewer_cites_one_spec_and_writes_another_and_the_report_shows_them(shop, repo):
    shop.configure(use={"trace": "on"})
    repo.configure(workspace={"setup": ""}, review={"when": "auto"})
    repo.prd(story(acceptanceCriteria=["It is open", "It keeps its name"]))
    repo.commit()
    criteria = [
        {"index": 1, "met": True, "reason": "Seen", "tests": ["e2e/open.spec.js::is open"]},
        {"index": 2, "met": True, "reason": "Seen", "tests": ["e2e/name.spec.js::has a name"]},
    ]
    repo.script(writes({"e2e/open.spec.js": HEAD + IS_OPEN}) + replies(criteria=criteria), role="review")
    repo.script(writes({"index.html": NEW_PAGE}))
    verdicts = [event["verdict"] for event in repo.ralph("run", "1", "--json", expect=0).events("verdict")]
    files = " ".join(
        name for verdict in verdicts if verdict["stage"] == "review" for name in verdict["files"]
    )
    assert "has-a-name-desktop.png" in files and "is-open-desktop.trace.zip" in files
    assert [each["evidence"] for each in repo.status("US-001")["criteria"]] == ["shown", "holds"]
    assert "e2e/open.spec.js" in repo.git("ls-files")

    page = repo.outside / "report.html"
    repo.ralph("report", "--output", str(page), expect=0)
    assert "data:image/png" in page.read_text()


def test_a_server_that_is_up_already_stops_the_run_before_any_agent(any_shop, repo):
    theirs = subprocess.Popen(["node", "server.js"], cwd=repo.root, env=repo.env)
    repo.started.append(theirs)

    def answers():
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(any_shop.url).status
        except OSError:
            return None

    wait_for(answers)
    result = repo.ralph("run")
    assert result.code and f"Another program answers at {any_shop.url}" in result.text
    assert not repo.prompts() and theirs.poll() is None


def test_pytest_playwright_reports_each_test_and_gets_a_browser(repo, check, oldest_tools):
    tests = """
        from playwright.sync_api import expect

        def test_name(page):
            page.set_content("<h1>Shop</h1>")
            expect(page.locator("h1")).to_have_text("Shop")

        def test_open(page):
            page.set_content("<p>Closed</p>")
            expect(page.locator("p")).to_have_text("Open", timeout=300)
    """
    repo.write({"test_shop.py": tests})
    del repo.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    result = check(f"{oldest_tools}/venv/bin/python -m pytest")
    assert result.tests == {
        "test_shop.py::test_name[chromium]": "passed",
        "test_shop.py::test_open[chromium]": "failed",
    }, result.excerpt
    assert list(result.causes.values()) == ["assertion"]
