"""`ralph log`."""

import json
import re

from harness import replies, story
from views.support import BAD, CHECK, GOOD, begun, set_up

from ralph.model import events as ev
from ralph.project.status import Overview
from ralph.views.log import print_files


def test_a_mended_story_can_be_followed_in_the_output_the_log_and_a_fresh_clone(repo):
    set_up(repo, story())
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


def test_the_log_gives_the_diff_of_the_latest_attempt_that_left_one(tmp_path, capsys):
    state = begun(1)
    (tmp_path / "diff.patch").write_text("+first\n")
    for logs in (".", "interrupted"):
        state.apply(ev.AttemptStarted(story="US-001", attempt=1, base="0", logs=logs))
    print_files(Overview(state, home=tmp_path), "US-001", None, ["diff.patch"])
    assert capsys.readouterr().out == "+first\n"
