"""Which of a command's programs a failure keeps from running."""

import random

import pytest

from ralph.project.languages.support.shell_words import split_chain
from ralph.project.languages.support.steps import Step, each_step
from ralph.project.steps import steps_of

_SIGNS = {"in turn": " > ", "all": " + ", "any order": " ~ ", "loop": " * "}


def drawn(steps):
    if steps is None:
        return ""
    if isinstance(steps, Step):
        return steps.program
    loop = "*" if steps.order == "loop" else ""
    return f"{loop}({_SIGNS[steps.order].join(map(drawn, steps.members))})"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd web && echo hi && a && rm -r tmp", "a"),
        ("a; b", "b"),
        ("a; x=$?; b; exit $x", "(a + b)"),
        ("set -euo pipefail\na\nb | tee log\nc", "(a > b > c)"),
        ("set -e; a || rc=1; b || rc=1; exit $rc", "(a + b)"),
        ("set -e; if a; then rc=1; fi; b", "(a + b)"),
        ("if ! a; then echo no; exit 1; fi; b", "(a > b)"),
        ("a || { echo no; exit 1; }\nb", "(a > b)"),
        ("(a || exit 1) || rc=1; b", "(a + b)"),
        ("function both {\n a && b\n}\nboth", "(a > b)"),
        ("for x in 1 2; do a $x || exit; done", "*(a)"),
        ("n=$((n + 1)); list=(x y); a $(b c) && c", "(a > c)"),
        ("if command -v uv; then uv run a; else a; fi", "a"),
        ("case $1 in x) a ;; *) b ;; esac", "b"),
        ("sh -ec 'a; b'", "(a > b)"),
    ],
)
def test_the_shells_rules_say_which_steps_wait_for_which(tmp_path, command, expected):
    assert drawn(steps_of(command, tmp_path)) == expected


@pytest.mark.parametrize(
    ("command", "links"),
    [
        ("a && b | c &&\n (d; e) && f '&&'", ["a", "b | c", "(d; e)", "f '&&'"]),
        *((text, [text]) for text in ("a && b || c", "a && b; c", "a && b &", "[[ a && b ]]", "a # && b")),
    ],
)
def test_only_a_plain_chain_is_split(command, links):
    assert split_chain(command) == links


def test_scripts_that_multiply_count_as_one_unknown_program(tmp_path):
    for number in range(19):
        (tmp_path / f"{number}.sh").write_text(f"sh {number + 1}.sh && sh {number + 1}.sh")
    assert drawn(steps_of("sh 0.sh", tmp_path)) == "sh"


def test_no_text_breaks_the_reading_of_a_command(tmp_path):
    rng = random.Random(1)
    pieces = "a b ( ) $( () { } && || | ; \n ' \" \\ [[ ]] sh -c"
    pieces += " if then else fi for do done case esac function exit"
    for _ in range(2000):
        command = " ".join(rng.choices(pieces.split(" "), k=rng.randint(0, 25)))
        assert all(step.words for step in each_step(steps_of(command, tmp_path)))
        assert split_chain(command)
