"""The live view of a run, and what happens when nobody watches it any more."""

import os
import random
import re

from harness import story
from rich.cells import cell_len
from views.support import GOOD, HOSTILE, begun, set_up

from ralph.commands.run import open_view
from ralph.model import events as ev
from ralph.model.text import plain
from ralph.model.verdict import Verdict
from ralph.views.board import board


def test_the_live_view_shows_the_agent_at_work_without_its_escapes(repo):
    set_up(repo, story(title=HOSTILE))
    repo.script(r"printf 'Editing [/x] \033]0;owned\007now\n'; " + repo.pause() + GOOD)
    run = repo.terminal("run", env={"NO_COLOR": "1"})

    run.expect_exact("Editing [/x] now")
    shown = run.before
    watcher = repo.terminal("status", "--watch")
    watcher.expect("attempt 1 of 5")
    repo.resume()
    shown += run.read()

    assert run.wait() == 0
    assert "Done: 1 of 1" in watcher.read()
    for words in ("attempt 1 of 5", "iterations 0/5", "landed as", "Done: 1 of 1"):
        assert words in plain(shown)
    assert not re.search(r"owned|\x1b\[2J|\x1b\[(\d+;)*3\dm", shown)
    assert shown.rfind("\x1b[?25h") > shown.rfind("\x1b[?25l"), "the cursor is back"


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
        if width >= 80:
            assert "typecheck" in frame
            assert "cost ?/$5.00" in frame


def test_a_wait_counts_down_on_the_board_and_gives_its_end_in_a_pipe(capsys):
    state = begun(1)
    wait = ev.Waiting(story="US-001", time=1000, until=1090, reason="rate limit")
    state.apply(wait)

    with open_view(state, json=False) as view:
        view(wait)

    assert re.search(r"waiting 1m30s, until \d\d:\d\d:10: rate limit", capsys.readouterr().out)
    assert "waiting 30s" in board(state, {}, 80, 24, now=1060).plain


def test_a_reader_who_leaves_does_not_end_the_run(repo):
    set_up(repo, story())
    repo.script(GOOD)
    reader, writer = os.pipe()
    os.close(reader)

    run = repo.start("run", stdout=writer)
    os.close(writer)

    assert repo.finish(run, expect=0).err == ""
    assert repo.passes() == [True]


def test_a_terminal_that_goes_away_does_not_end_the_run(repo):
    set_up(repo, story())
    repo.script(repo.pause() + GOOD)
    screen, terminal = os.openpty()
    run = repo.start("run", stdout=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    assert os.read(screen, 1)

    os.close(screen)
    repo.resume()

    assert repo.finish(run, expect=0).err == ""
    assert repo.passes() == [True]
