"""The lines that a run prints as it goes, and its closing summary."""

from rich.text import Text
from views.support import begun

from ralph.model import events as ev
from ralph.model.verdict import Usage, Verdict
from ralph.views.lines import describe
from ralph.views.rows import labelled, marked
from ralph.views.summary import print_summary
from ralph.views.wrapping import wrapped


def told(state, *events):
    """The lines that these events make, one after the other."""
    lines = []
    for event in events:
        state.apply(event)
        lines += [line.text for line in describe(event, state)]
    return lines


def test_the_summary_of_200_stories_is_short_and_leaves_out_what_is_unknown(capsys):
    state = begun(200)
    for number, id in enumerate(list(state.stories)[:198]):
        state.apply(ev.AgentFinished(story=id, role="implement", agent="a", seconds=1, usage=Usage()))
        labels = ["checked", "proven"] if number else []
        state.apply(ev.StoryLanded(story=id, commit="c", evidence=labels, browser_unverified=True))
    state.apply(ev.StorySkipped(story="US-199"))
    state.apply(ev.StoryBlocked(story="US-200", reason="Needs a key"))
    state.apply(ev.RunFinished(reason="blocked", detail="Give it a key.", exit_code=3))

    print_summary(state, None)

    out = capsys.readouterr().out
    assert len(out.splitlines()) <= 24
    for words in ("197 stories: checked, proven", "1 story: not verified by ralph", "1 skipped: US-199"):
        assert words in out
    for words in ("browser not verified", "Needs a key", "ralph run --story US-200", "Give it a key."):
        assert words in out
    assert "$" not in out


def test_a_loop_speaks_of_iterations_and_claims_no_commit_that_it_did_not_make(capsys):
    state = begun(0, mode="loop")
    assert told(
        state,
        ev.Judged(phase="final", verdict=Verdict(name="until", kind="until", ok=False, summary="exit 1")),
        ev.StoryAdded(story="1", info=ev.StoryInfo(id="1", title="Step 1")),
        ev.AttemptStarted(story="1", attempt=1, base="abc", logs=""),
        ev.AttemptFinished(story="1", attempt=1, result="passed", summary="Looked around"),
        ev.StoryLanded(story="1", commit="abc", evidence=["checked"]),
    ) == [
        "--until does not hold yet: exit 1",
        "iteration 1: step 1",
        "step 1 changed nothing, so there is no commit",
    ]
    state.apply(ev.RunFinished(reason="cost", detail="Reworded", exit_code=1, unreported=True))
    print_summary(state, None)
    out = capsys.readouterr().out
    assert "· Step 1  Looked around  1 attempt  changed nothing" in out
    assert "Cost not reported: 0 steps landed, 1 changed nothing" in out


def test_lines_and_the_summary_say_each_thing_once(capsys):
    state, id = begun(0), "US-001"
    guard = Verdict(name="runner's files", stage="guard", ok=False, summary="the attempt edited prd.json")
    review = Verdict(name="review", stage="review", ok=True, summary="1 criterion met")
    assert told(
        state,
        ev.StoryAdded(story=id, info=ev.StoryInfo(id=id, title="Pay")),
        ev.Judged(story=id, phase="final", verdict=Verdict(name="US-001 check", ok=True, earlier_story=id)),
        ev.AttemptStarted(story=id, attempt=1, base="0", logs=""),
        ev.Judged(story=id, verdict=guard),
        ev.Judged(story=id, verdict=review),
    ) == [
        "US-001 added: Pay",
        "on the final commit, US-001 check passed",
        "US-001 attempt 1: Pay",
        "US-001 the attempt edited prd.json",
        "US-001 review: 1 criterion met, but the attempt fails",
    ]
    state.apply(ev.AttemptFinished(story=id, attempt=1, result="failed", reason="blocked: Needs a key"))
    state.apply(ev.StoryBlocked(story=id, reason="Needs a key"))
    state.apply(
        ev.RunFinished(
            reason="blocked",
            detail="US-001 was given up: Needs a key.",
            brief="US-001 was given up.",
            exit_code=3,
        )
    )
    print_summary(state, None)
    assert capsys.readouterr().out.count("Needs a key") == 1


def test_a_review_or_cross_run_that_passes_says_what_it_found():
    verdicts = [
        Verdict(name="cross-run", stage="cross-run", ok=True, summary="the new tests prove nothing"),
        Verdict(name="review", stage="review", ok=True, summary="1 criterion met: 1 shown"),
        Verdict(name="no review", stage="review", kind="no-review", ok=True, summary="the review is void"),
    ]
    assert told(begun(1), *(ev.Judged(story="US-001", verdict=verdict) for verdict in verdicts)) == [
        "US-001 cross-run: the new tests prove nothing",
        "US-001 review: 1 criterion met: 1 shown",
        "US-001 the review is void",
    ]


def test_prose_wraps_at_words_under_its_margin_and_commands_stay_whole():
    command = "git cherry-pick -n refs/ralph/parked/US-001"
    lines = [
        marked("warn", "Mend the story, then run `ralph run --story US-001` again"),
        labelled("Reason", "the same failure came three times"),
        labelled("Take it", command, "cyan"),
    ]
    assert wrapped(Text("\n").join(lines), 36).plain.split("\n") == [
        "! Mend the story, then run",
        "  `ralph run --story US-001` again",
        "  Reason        the same failure",
        "                came three times",
        f"  Take it       {command}",
    ]
