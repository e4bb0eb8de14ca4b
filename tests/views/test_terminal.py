"""What a person sees in the terminal: status, log, the live view, the summary, --step and clean."""

import json
import os
import random
import re
import subprocess
import sys

import pexpect
import pytest
from harness import replies, story, wait_for, writes
from rich.cells import cell_len
from rich.text import Text

from ralph.commands.run import open_view
from ralph.model import events as ev
from ralph.model.state import RunState
from ralph.model.text import plain
from ralph.model.verdict import Usage, Verdict
from ralph.project.status import Overview
from ralph.views.board import board
from ralph.views.lines import describe
from ralph.views.log import print_files
from ralph.views.rows import labelled, marked
from ralph.views.summary import print_summary
from ralph.views.wrapping import wrapped

HOSTILE = "[/a/b] [bold]x \x1b]0;owned\x07\x1b[2J 漢字 :smile:"
CHECK = "! grep -rh BAD --include='*.txt' --exclude=progress.txt ."
GOOD = 'echo good > "$RALPH_STORY_ID.txt"\n'
BAD = 'echo "BAD apple" > "$RALPH_STORY_ID.txt"\necho "Trying an apple"\n'


def project(repo, *stories, **settings):
    repo.prd(*stories)
    repo.configure(checks={"test": CHECK}, **settings)
    repo.commit()


def held(repo, first=""):
    """A step that says when it has begun, and waits until the test lets it go."""
    return f"{first}\ntouch {repo.outside}/in\nuntil [ -e {repo.outside}/go ]; do sleep 0.05; done\n{GOOD}"


def begun(stories, **fields):
    infos = [
        ev.StoryInfo(id=f"US-{n:03}", title=f"Story {n} {HOSTILE * (n % 3)}") for n in range(1, stories + 1)
    ]
    state = RunState()
    names = {"feature": "prd.json:b", "title": HOSTILE, "branch": "b", "base": "0", "agent": "claude"}
    state.apply(ev.RunStarted(**names, pid=1, stories=infos, **fields))
    return state


def test_status_works_before_any_run_and_outside_git(repo):
    repo.prd(story(passes=True), story("US-002", title=HOSTILE))
    (repo.outside / "plan.json").write_text(repo.read("prd.json"))

    status = json.loads(repo.ralph("status", "--json", "--prd", "plan.json", cwd=repo.outside, expect=0).out)
    shown = repo.ralph("status", expect=0).out

    assert (status["version"], status["next"], status["stop"]) == (1, "US-002", None)
    assert status["usage"] == {"inputTokens": None, "outputTokens": None, "costUsd": None}
    assert [(s["state"], s["commit"]) for s in status["stories"]] == [("passed", None), ("open", None)]
    assert "not verified by ralph" in shown
    assert "[/a/b] [bold]x 漢字 :smile:" in shown
    assert "\x1b" not in shown
    assert not (repo.root / ".git/ralph").exists()


def test_a_mended_story_can_be_followed_in_the_output_the_log_and_a_fresh_clone(repo):
    project(repo, story())
    repo.script(BAD, GOOD + replies(usage={"inputTokens": 20000, "outputTokens": 1000, "costUsd": 0.25}))

    run = repo.ralph("run", expect=0)

    assert all(re.match(r"\d\d:\d\d:\d\d ", line) for line in run.out.split("\n\n")[0].splitlines())
    for words in (
        f"check test (configured): {CHECK}",
        "attempt 1 failed",
        "Done: 1 of 1",
        "21k tokens · $0.25",
    ):
        assert words in run.text
    log = repo.ralph("log", "US-001", expect=0).text
    assert re.search(r"Attempt 1 failed .*✗ test .*BAD apple.* Attempt 2 passed .*Landed", log)
    assert repo.ralph("log", "--prompt", expect=0).out.strip() == repo.prompts()[1].strip()
    first = repo.ralph("log", "US-001", "--attempt", "1", "--output", "--diff", expect=0).out
    assert "Trying an apple" in first
    assert "+BAD apple" in first
    assert 'Did you mean "US-001"?' in repo.ralph("log", "US-01", expect=2).err
    assert "no attempt 3" in repo.ralph("log", "US-001", "--attempt", "3", expect=2).err

    repo.git("clone", "-q", ".", str(repo.outside / "clone"))
    cloned = json.loads(repo.ralph("status", "--json", cwd=repo.outside / "clone").out)["stories"][0]
    assert (cloned["commit"], cloned["evidence"]) == (repo.git("rev-parse", "HEAD"), ["checked"])

    assert "+good" in repo.ralph("log", "US-001", "--diff", cwd=repo.outside / "clone", expect=0).out

    repo.prd(story(passes=True), story("US-002"))
    assert "Ready to run: 1 of 2" in repo.ralph("status").text


@pytest.mark.slow
def test_the_hand_over_gives_commands_that_work_until_the_work_is_cleaned_away(repo):
    project(repo, story(), limits={"attempts": 1})
    repo.script(BAD)

    run = repo.ralph("run", expect=3)

    over = repo.status("US-001")["handOver"]
    assert "BAD apple" in over["lastFailure"]
    assert over["commands"]["retry"] == "ralph run --story US-001"
    for shown in (run.out, repo.ralph("status").out):
        assert all(words in shown for words in (over["reason"], "BAD apple", *over["commands"].values()))
    assert "+BAD apple" in repo.git(*over["commands"]["see"].split()[1:])
    repo.git(*over["commands"]["take"].split()[1:])
    assert repo.read("US-001.txt") == "BAD apple\n"

    unasked = repo.ralph("clean", expect=2)
    assert over["ref"] in unasked.out
    assert "--yes" in unasked.err
    assert "nothing to clean" in repo.ralph("clean", "--older-than", "7d", expect=0).out
    declined = repo.terminal("clean")
    declined.expect_exact("[y/N]")
    declined.sendline("")
    declined.expect("Nothing was removed")
    declined.expect(pexpect.EOF)
    assert repo.git("for-each-ref", "refs/ralph")

    repo.ralph("clean", "--yes", expect=0)

    assert not repo.git("for-each-ref", "refs/ralph")
    assert "cleaned away" in repo.ralph("log", "--prompt", expect=2).err
    after = repo.status("US-001")
    assert (after["attempts"], after["handOver"]["ref"]) == (1, None)


def test_status_believes_the_journal_during_a_run_and_after_a_crash(repo):
    project(repo, story(), story("US-002"))
    repo.script(held(repo, "sed s/false/true/ prd.json > new; mv new prd.json"))
    run = repo.start("run")
    wait_for((repo.outside / "in").exists)

    status = repo.status()
    assert (status["running"], status["stop"]) == (True, None)
    assert [(s["state"], s["passes"]) for s in status["stories"]] == [("running", False), ("open", False)]
    assert "in use" in repo.ralph("clean", "--yes", expect=2).err
    watcher = repo.start("status", "--watch")
    assert "US-001 agent" in watcher.stdout.readline()

    run.kill()
    run.wait()
    repo.write({"prd.json": "{ broken"})

    assert "Crashed: 0 of 2" in watcher.stdout.read()
    status = repo.status()
    assert (status["running"], status["stop"]["reason"], status["next"]) == (False, "crashed", "US-001")
    assert [s["state"] for s in status["stories"]] == ["open", "open"]


def test_status_reads_the_runs_branch_when_it_is_not_checked_out(repo):
    project(repo, story())
    repo.script(GOOD)

    repo.ralph("run", "--worktree", expect=0)

    assert repo.passes() == [False]
    assert repo.status("US-001")["commit"] == repo.git("rev-parse", "ralph/feature")


def test_a_reader_who_leaves_does_not_end_the_run(repo):
    project(repo, story())
    repo.script(GOOD)
    reader, writer = os.pipe()
    os.close(reader)

    run = repo.start("run", stdout=writer)
    os.close(writer)

    assert repo.finish(run, expect=0).err == ""
    assert repo.passes() == [True]


def test_a_terminal_that_goes_away_does_not_end_the_run(repo):
    project(repo, story())
    repo.script(held(repo))
    screen, terminal = os.openpty()
    run = repo.start("run", stdout=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    assert os.read(screen, 1)

    os.close(screen)
    (repo.outside / "go").touch()

    assert repo.finish(run, expect=0).err == ""
    assert repo.passes() == [True]


def test_the_live_view_shows_the_agent_at_work_without_its_escapes(repo):
    project(repo, story(title=HOSTILE))
    repo.script(held(repo, r"printf 'Editing [/x] \033]0;owned\007now\n'"))
    run = repo.terminal("run", env={"NO_COLOR": "1"})

    run.expect_exact("Editing [/x] now")
    shown = run.before
    watcher = repo.terminal("status", "--watch")
    watcher.expect("attempt 1 of 5")
    (repo.outside / "go").touch()
    shown += run.read()

    assert run.wait() == 0
    assert "Done: 1 of 1" in watcher.read()
    assert all(
        words in plain(shown) for words in ("attempt 1 of 5", "iterations 0/5", "landed as", "Done: 1 of 1")
    )
    assert not re.search(r"owned|\x1b\[2J|\x1b\[(\d+;)*3\dm", shown)
    assert shown.rfind("\x1b[?25h") > shown.rfind("\x1b[?25l"), "the cursor is back"


def test_step_lets_a_person_reject_accept_skip_and_quit(repo):
    project(repo, *(story(f"US-00{n}", dependsOn=[]) for n in (1, 2, 3)))
    repo.script(GOOD)
    repo.script(GOOD, writes({"US-001.txt": "better\n"}), story="US-001")
    run = repo.terminal("run", "--step")

    def answer(*seen, words):
        for text in seen:
            run.expect_exact(text)
        run.sendline(words)

    answer("+good", "US-001 is ready to land", "checked", "uit?", words="what")
    answer("uit?", words="r")
    answer("differently?", words="Say it better")
    answer("+better", "uit?", words="a")
    answer("US-002 is ready", "uit?", words="skip")
    run.expect("US-003 is ready.*uit\\?")
    run.sendeof()
    run.read()

    assert run.wait() == 1
    assert "Say it better" in repo.prompts()[1]
    assert repo.read("US-001.txt") == "better\n"
    assert [s["state"] for s in repo.status()["stories"]] == ["passed", "skipped", "open"]


@pytest.mark.parametrize(("typed", "choice"), [("a\n", "allow"), ("\nFIX\n", "fix"), ("", "quit")])
def test_the_question_about_a_red_base_takes_any_start_of_a_word(typed, choice):
    code = "from ralph.views.run_questions import ask_red_base; print(ask_red_base('test fails'))"
    done = subprocess.run([sys.executable, "-c", code], input=typed, capture_output=True, text=True)
    assert done.stdout == f"{choice}\n"


def test_the_board_fits_any_terminal_and_shows_the_story_in_hand():
    dice = random.Random(1)
    for _ in range(60):
        stories, jobs = dice.choice([1, 5, 200]), dice.choice([1, 1, 4, 16])
        width, height = dice.choice([(80, 24), (80, 24), (40, 12), (200, 60)])
        state = begun(stories, jobs=jobs, limits=ev.RunLimits(seconds=3600, cost_usd=5))
        busy = sorted(dice.sample(list(state.stories), min(jobs, stories)))
        for id in busy:
            state.apply(ev.AttemptStarted(story=id, attempt=1, base="0", logs=""))
            for _ in range(dice.randrange(20)):
                state.apply(ev.Judged(story=id, verdict=Verdict(name=HOSTILE, ok=True)))
            state.apply(ev.StageStarted(story=id, stage="check", name="typecheck"))

        frame = board(state, {id: [HOSTILE * 9] * 4 for id in busy}, width, height, now=5).plain

        assert len(frame.split("\n")) < height
        assert max(map(cell_len, frame.split("\n"))) <= width
        assert "\x1b" not in frame
        assert busy[0] in frame
        assert width < 80 or ("typecheck" in frame and "cost ?/$5.00" in frame)


def test_a_wait_counts_down_on_the_board_and_gives_its_end_in_a_pipe(capsys):
    state = begun(1)
    wait = ev.Waiting(story="US-001", time=1000, until=1090, reason="rate limit")
    state.apply(wait)

    with open_view(state, json=False) as view:
        view(wait)

    assert re.search(r"waiting 1m30s, until \d\d:\d\d:10: rate limit", capsys.readouterr().out)
    assert "waiting 30s" in board(state, {}, 80, 24, now=1060).plain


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


def told(state, *events):
    lines = []
    for event in events:
        state.apply(event)
        lines += [line.text for line in describe(event, state)]
    return lines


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


def test_the_diff_is_that_of_the_latest_attempt_that_left_one(tmp_path, capsys):
    state = begun(1)
    (tmp_path / "diff.patch").write_text("+first\n")
    for logs in (".", "interrupted"):
        state.apply(ev.AttemptStarted(story="US-001", attempt=1, base="0", logs=logs))
    print_files(Overview(state, home=tmp_path), "US-001", None, ["diff.patch"])
    assert capsys.readouterr().out == "+first\n"
