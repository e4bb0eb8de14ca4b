"""The HTML report, as Chromium shows it."""

import base64
import re

import pytest
from harness import replies, story, writes
from playwright.sync_api import sync_playwright

from ralph.model import events as ev
from ralph.model.config import BrowserSettings
from ralph.model.criteria import Criterion
from ralph.model.errors import RalphError
from ralph.model.state import RunState
from ralph.model.verdict import Usage, Verdict
from ralph.project.status import Overview
from ralph.system.journal import DIFF
from ralph.system.secrets import Secrets
from ralph.verify.browser.find import find_browser
from ralph.views.report.diffs import read_patch
from ralph.views.report.page import write_report

HOSTILE = '</title></summary><script>document.title="owned"</script><img src=x onerror="alert(1)"> {{ 7*7 }}'
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


@pytest.fixture
def page(needs):
    try:
        executable = find_browser(BrowserSettings())
    except RalphError:
        needs(False, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable).new_page()


def patch(path, lines):
    header = f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n"
    return f"{header}@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)


def landed(home, stories, diff, picture, title="Story"):
    """Stories that passed at once, and share one folder of logs."""
    (home / DIFF).write_text(diff)
    (home / "page.png").write_bytes(picture)
    infos = [ev.StoryInfo(id=f"S{n}", title=title, criteria=["It works"]) for n in range(stories)]
    shown = Criterion(index=1, text="It works", evidence="shown", checks=["story check"])
    state = RunState()
    state.apply(
        ev.RunStarted(feature="f", title="App", branch="b", base="0", agent="a", pid=1, stories=infos)
    )
    for time, id in enumerate(state.stories):
        for event in (
            ev.AttemptStarted(story=id, time=time, attempt=1, base="0", logs="."),
            ev.AgentFinished(story=id, role="implement", agent="a", seconds=1, usage=Usage(cost_usd=0.5)),
            ev.Judged(story=id, verdict=Verdict(name="browser", ok=True, files=["page.png", "gone.png"])),
            ev.AttemptFinished(story=id, time=time + 1, attempt=1, result="passed"),
            ev.StoryLanded(story=id, commit="c" * 40, evidence=["checked", "proven"], criteria=[shown]),
        ):
            state.apply(event)
    return Overview(state, home=home)


def test_a_run_leaves_a_report_that_puts_what_needs_a_person_first_and_keeps_text_as_text(repo, page):
    criteria = [HOSTILE, "Verify in browser"]
    first = story(title=HOSTILE, acceptanceCriteria=criteria, checks=["grep -q fine app.py"])
    repo.prd(first, story("US-002", title="W" * 250), project=HOSTILE)
    repo.configure(checks={"test": "! grep BAD app.py"}, review={"when": "always"})
    repo.commit({"app.py": "x = 0\n"})
    usage = {"inputTokens": 10, "outputTokens": 5, "costUsd": 0.25}
    mended = writes({"app.py": f"def fine():\n    return '{HOSTILE}'\n"}) + replies(
        summary=HOSTILE, usage=usage
    )
    repo.script(writes({"app.py": f"BAD = '{HOSTILE}'\n"}), mended, story="US-001")
    repo.script(writes({"half.py": "x = 1\n"}) + replies(blocked="Needs a key"), story="US-002")
    rulings = [{"index": n, "met": True, "reason": f"Seen in app.py {HOSTILE}"} for n in (1, 2)]
    repo.script(replies(criteria=rulings), role="review")
    report, requests = repo.root / ".git/ralph/report.html", []

    assert str(report) in repo.ralph("run", expect=3).out
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())

    assert repo.is_clean()
    assert requests == [report.as_uri()]
    assert page.locator("script, img").count() == 0
    assert page.inner_text("h1") == HOSTILE
    assert "Needs a person: 1 of 2 stories passed, 1 blocked" in page.inner_text("#outcome")
    attention = page.inner_text("#attention")
    assert re.search("Needs a key.*ralph run --story US-002.*browser not verified", attention, re.S)
    assert page.locator("#timeline .track").first.locator("i").count() == 2
    assert "$0.25" in page.inner_text("#cost .chart")
    assert [each.get_attribute("id") for each in page.locator(".story[open]").all()] == ["story-2"]
    chapter = page.locator("#story-1")
    chapter.locator("h3").click()
    assert f"Reviewer: Seen in app.py {HOSTILE}" in chapter.inner_text()
    assert re.search(r"✗ failed\s+✓ passed", chapter.locator(".checks tr", has_text="grep -q").inner_text())
    assert chapter.locator(".added .k").first.inner_text() == "def"
    assert not chapter.locator(".attempt pre").is_visible()
    chapter.locator(".attempt summary").click()
    assert f"BAD = '{HOSTILE}'" in chapter.locator(".attempt pre").inner_text()

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light

    repo.ralph("clean", "--yes", expect=0)
    repo.ralph("report", "-o", str(repo.outside / "again.html"), expect=0)
    page.goto((repo.outside / "again.html").as_uri())
    assert "def fine():" in page.text_content("#story-1"), "without logs, the diff comes from git"


def test_screenshots_are_inside_the_file_and_secrets_are_not(tmp_path, monkeypatch):
    secret = "hunter2<&>hunter2"
    monkeypatch.setenv("SERVICE_TOKEN", secret)

    html = write_report(
        landed(tmp_path, 1, patch("a.py", [f"x = {secret}"]), PIXEL, title=secret), Secrets.of(None)
    ).read_text()

    assert re.findall(r'<img [^>]*src="data:image/png;base64,([^"]*)"', html) == [
        base64.b64encode(PIXEL).decode()
    ]
    assert "hunter2" not in html
    assert "[masked]" in html


def test_a_thousand_stories_with_huge_diffs_make_a_bounded_report_that_names_them_all(tmp_path):
    diff = patch("data.txt", ["word " * 100] * 2000)
    overview = landed(tmp_path, 1000, diff, PIXEL + bytes(500_000))
    overview.state.apply(ev.StoryBlocked(story="S999", reason="Needs a key"))

    html = write_report(overview, Secrets.of(None)).read_text()

    assert len(html) < 16_000_000
    assert len(re.findall(r'id="story-\d+"', html)) == 1000
    assert "1,601 more lines not shown" in html
    assert "<img" in html.partition('id="story-1000"')[2], "the blocked story gets its share first"


def test_a_diff_keeps_its_line_numbers_and_lines_that_look_like_headers():
    text = "diff --git a/a b/é.sql b/a b/é.sql\n--- a/x\n+++ b/x\n@@ -7,2 +9,2 @@\n \n--- note\n+++ x\n"
    binary = "diff --git a/b.png b/b.png\nBinary files a/b.png and b/b.png differ\n"

    (sql, png), more = read_patch(text + "\\ No newline at end of file\n" + binary)

    assert (sql.path, png.note, more) == ("a b/é.sql", "binary", 0)
    assert [(row.kind, row.number) for row in sql.rows[1:]] == [("same", 9), ("removed", 8), ("added", 10)]
    assert "-- note" in sql.rows[2].code


def test_a_patch_that_is_cut_off_within_a_hunk_is_shown_as_far_as_it_goes():
    whole = patch("a.txt", ["one", "two", "three"])

    [diff], _ = read_patch(whole[: whole.index("wo")])

    assert [row.code for row in diff.rows[1:]] == ["one", "t"]


def test_a_report_with_nothing_to_look_at_says_so(tmp_path):
    html = write_report(landed(tmp_path, 1, "", PIXEL), Secrets.of(None)).read_text()
    assert "Nothing is blocked, and there are no warnings." in html


def test_the_report_replaces_only_html(tmp_path):
    overview, prd = landed(tmp_path, 1, "", PIXEL), tmp_path / "prd.json"
    prd.write_text("{}")
    with pytest.raises(RalphError, match="not an HTML file"):
        write_report(overview, Secrets.of(None), prd)
    assert prd.read_text() == "{}"
    earlier_report = write_report(overview, Secrets.of(None), tmp_path / "page")
    assert write_report(overview, Secrets.of(None), earlier_report).exists()


def test_what_was_put_back_in_a_failed_attempt_goes_with_it_once_the_story_has_passed(tmp_path):
    overview = landed(tmp_path, 1, "", PIXEL)
    for event in (
        ev.AttemptStarted(story="S0", time=5, attempt=2, base="0", logs="."),
        ev.Notice(story="S0", time=6, level="warning", message="Put back a test", ref="refs/x"),
        ev.AttemptFinished(story="S0", time=7, attempt=2, result="failed"),
    ):
        overview.state.apply(event)
    top, _, _ = write_report(overview, Secrets.of(None)).read_text().partition('id="stories"')
    assert "Put back a test" in top

    overview.state.apply(ev.StoryLanded(story="S0", commit="c", evidence=["proven"]))
    top, _, stories = write_report(overview, Secrets.of(None)).read_text().partition('id="stories"')
    assert "Put back a test" not in top
    assert "Put back a test" in stories
