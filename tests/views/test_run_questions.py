"""The questions that a run asks: with --step, and when the checks fail already."""

import subprocess
import sys

import pytest
from harness import story, writes
from views.support import GOOD, set_up


def test_step_lets_a_person_reject_accept_skip_and_quit(repo):
    set_up(repo, *(story(f"US-00{n}", dependsOn=[]) for n in (1, 2, 3)))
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
