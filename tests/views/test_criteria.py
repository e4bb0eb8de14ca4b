"""Each criterion's evidence, what needs attention, and a story's objections, in every view."""

import html
import re

import pytest
from markdown_it import MarkdownIt
from views.support import HOSTILE

from ralph.model import events as ev
from ralph.model.criteria import Criterion
from ralph.model.objections import Objection, Objections
from ralph.model.state import RunState
from ralph.project.status import Overview, as_json
from ralph.runner.github.body import PullText
from ralph.system.secrets import Secrets
from ralph.views.lines import describe
from ralph.views.log import print_log
from ralph.views.report.page import write_report
from ralph.views.summary import print_status, print_summary

CRITERIA = [
    Criterion(
        index=1, text="An empty cart costs 0", evidence="shown", tests=["tests/test_cart.py::test_empty"]
    ),
    Criterion(index=2, text="The total is bold", evidence="shown", browser=[{"goto": "/cart"}]),
    Criterion(index=3, text="Typecheck passes", evidence="holds", checks=["typecheck"]),
    Criterion(index=4, text="The <b>code</b> is *tidy*", evidence="read", caveat="its test was left out"),
]


def planned(stories):
    texts = [criterion.text for criterion in CRITERIA]
    infos = [ev.StoryInfo(id=f"US-{n:03}", title=f"Cart {n}", criteria=texts) for n in range(1, stories + 1)]
    state = RunState()
    state.apply(
        ev.RunStarted(feature="f", title="App", branch="b", base="0", agent="a", pid=1, stories=infos)
    )
    return state


def landed(stories, **findings):
    state = planned(stories)
    for id in state.stories:
        state.apply(ev.StoryLanded(story=id, commit="c" * 40, evidence=["checked", "proven"], **findings))
    return state


def words_of(page):
    return " ".join(html.unescape(re.sub(r"</?(code|strong|b)>|(<[^>]*>)", _gap, page)).split())


def _gap(tag):
    return " " if tag[2] else ""


@pytest.fixture
def views(tmp_path, capsys):
    """Gives what a person reads in each view, with runs of white space folded."""

    def printed(view, *args):
        view(*args)
        return " ".join(capsys.readouterr().out.split())

    def views(state):
        overview = Overview(state, home=tmp_path)
        return {
            "summary": printed(print_summary, state, None),
            "status": printed(print_status, overview),
            "report": words_of(write_report(overview, Secrets()).read_text().partition("</style>")[2]),
            "pull": words_of(MarkdownIt().render(PullText(overview, Secrets()).body())),
        }

    return views


def test_every_view_counts_the_criteria_shows_their_evidence_and_has_the_same_list_to_look_at(views):
    remarks = {
        "untested": ["shop.py::refund"],
        "skipped_tests": ["t.py::test_slow"],
        "notes": ["Rounds down"],
    }
    state = landed(2, criteria=CRITERIA, **remarks)
    attention = as_json(Overview(state))["stories"][0]["attention"]
    assert attention[0] == 'Criterion 4, "The <b>code</b> is *tidy*", was only read: its test was left out'
    assert [text.split(": ")[-1] for text in attention[1:]] == [each for [each] in remarks.values()]
    for name, text in views(state).items():
        assert "8 criteria: 4 shown, 2 hold, 2 only read" in text, name
        assert re.search(r"shown:? An empty cart costs 0 (· |\()?tests/test_cart.py::test_empty", text), name
        assert re.search(r"holds:? Typecheck passes (· |\()?typecheck", text), name
        assert all(sentence in text.partition("Needs your attention")[2] for sentence in attention), name
        assert "Nothing is blocked" not in text


def test_a_story_whose_criteria_all_held_before_is_put_before_the_person(views):
    holding = [each.model_copy(update={"evidence": "holds", "checks": ["test"]}) for each in CRITERIA]
    assert all("No criterion is shown" in text for text in views(landed(1, criteria=holding)).values())


def test_a_plan_that_nobody_reviewed_says_so_once(views):
    state = landed(30)
    assert all(len(story["attention"]) == 1 for story in as_json(Overview(state))["stories"])
    for name, text in views(state).items():
        assert "120 criteria: 120 not looked at" in text, name
        assert text.partition("Stories")[0].count("Nobody looked at") == 1, name


def test_a_long_plan_has_a_summary_that_fits_a_screen_and_a_pull_request_that_github_takes(capsys, views):
    print_summary(landed(30, criteria=CRITERIA), None)
    assert len(capsys.readouterr().out.splitlines()) < 40
    assert views(landed(30, criteria=CRITERIA))["status"].count("::test_empty") == 30
    long = landed(1000, criteria=CRITERIA, notes=["漢字" * 600])
    assert len(PullText(Overview(long), Secrets()).body()) < 50_000


def test_the_person_is_told_as_soon_as_a_criterion_loses_its_test():
    state = landed(1, criteria=CRITERIA)
    fallen = [each.with_tests_replaced({CRITERIA[0].tests[0]: []}, "US-002 removed it") for each in CRITERIA]
    findings = state.stories["US-001"].findings.with_criteria(fallen)
    event = ev.EvidenceChanged(story="US-001", findings=findings, weakened=[1])
    state.apply(event)
    [line] = describe(event, state)
    assert line.text == 'US-001 Criterion 1, "An empty cart costs 0", was only read: US-002 removed it'
    assert state.stories["US-001"].criteria[0].evidence == "read"


def test_the_log_and_the_report_say_what_became_of_a_blocked_storys_objections(views, capsys, tmp_path):
    state, id = planned(1), "US-001"
    first = Objection(number=1, reason="It costs 5", criterion=CRITERIA[0].text, tests=["t.py::test_zero"])
    second, third = Objection(number=2, reason="Too slow"), Objection(number=3, reason=HOSTILE)
    contested = second.model_copy(update={"contest": "Speed is a later story"})
    ruled = [first.model_copy(update={"state": "mended"}), second.model_copy(update={"state": "withdrawn"})]
    for number, rounds in enumerate([[[first, second]], [[first, contested], [*ruled, third]]], 1):
        state.apply(ev.AttemptStarted(story=id, attempt=number, base="0", logs="."))
        for raised in rounds:
            state.apply(ev.StoryReviewed(story=id, objections=Objections(raised=raised)))
        state.apply(ev.AttemptFinished(story=id, attempt=number, result="failed"))
    state.apply(ev.StoryBlocked(story=id, reason="it is out of attempts"))

    print_log(Overview(state, home=tmp_path), None, None)
    log = " ".join(capsys.readouterr().out.split())
    for text in (log, views(state)["report"]):
        assert re.search(r"1\. It costs 5 .*t.py::test_zero Raised in attempt 1, mended in attempt 2", text)
        assert "2. Too slow Contested: Speed is a later story Raised in attempt 1, withdrawn in" in text
        assert "3. [/a/b] [bold]x 漢字 :smile: Raised in attempt 2, still open" in text
