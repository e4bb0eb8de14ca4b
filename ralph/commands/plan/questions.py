"""What planning asks the user: the agent's multiple-choice questions, and the fields of a story."""

import re
from string import ascii_uppercase
from typing import Any, NamedTuple

from ralph.model.text import one_line
from ralph.project.prd.aliases import Raw
from ralph.views import ask
from ralph.views.console import say

_MOST_QUESTIONS = 5
_OWN_WORDS = "In their own words, to the questions above"
# "1A", "2bc", "1. B" or "2) a", standing apart from other words.
_PICK = re.compile(
    r"""
    (?<![^\s,;])
    (?P<number>[1-9]) [.:)]? (?P<space>[ ]?) (?P<letters>[A-Za-z]{1,4})
    (?![^\s,;.])
    """,
    re.VERBOSE,
)


class Question(NamedTuple):
    text: str
    options: list[str]


class Answer(NamedTuple):
    """`text` is empty if the user left the question to the planner."""

    question: str
    text: str


def questions_in(reply: dict[str, Any]) -> list[Question]:
    """The questions in an agent's reply. Each is an object with options, or a bare string."""
    items = reply.get("questions")
    if not isinstance(items, list):
        return []
    questions = []
    for item in items:
        fields = item if isinstance(item, dict) else {"question": item}
        if fields.get("question"):
            questions.append(Question(one_line(str(fields["question"]), 500), _options(fields)))
    return questions[:_MOST_QUESTIONS]


def _options(fields: dict[str, Any]) -> list[str]:
    options = fields.get("options")
    if not isinstance(options, list):
        return []
    return [_without_letter(one_line(str(option), 300)) for option in options[: len(ascii_uppercase)]]


def _without_letter(option: str) -> str:
    """An agent may have lettered its options itself: "A. English"."""
    if option[:1].isupper() and option[1:3] in (". ", ") "):
        return option[3:]
    return option


def ask_questions(questions: list[Question]) -> list[Answer]:
    for number, question in enumerate(questions, 1):
        say(f"\n{number}. {question.text}", "bold")
        for letter, option in zip(ascii_uppercase, question.options, strict=False):
            say(f"   {letter}. {option}")
    say('\nAnswer like "1A 2C", or in your own words. Enter alone leaves it to the planner.')
    while True:
        try:
            return read_answers(ask.line("Your answers:"), questions)
        except ValueError as error:
            say(str(error), "yellow")


def read_answers(typed: str, questions: list[Question]) -> list[Answer]:
    """Reads "1A 2C", "1a, 2bc" or a lone "B". Whatever else was typed is passed on as it is.

    Raises ValueError for a pick of an option that does not exist.
    """
    is_one_letter = len(typed) == 1 and typed.isascii() and typed.isalpha()
    if is_one_letter and len(questions) == 1:
        typed = f"1{typed}"
    has_own_words = _PICK.sub("", typed).strip(" ,;.") != ""
    chosen: dict[int, list[str]] = {}
    for pick in _PICK.finditer(typed):
        number, letters = int(pick["number"]), pick["letters"].upper()
        options = _picked_options(questions, number, letters)
        if has_own_words and pick["space"]:
            continue  # "2 a day" is no pick
        if options:
            chosen.setdefault(number, []).extend(options)
        elif not has_own_words and len(letters) == 1:
            raise ValueError(f"There is no option {number}{letters}. Try again.")
        else:
            has_own_words = True
    answers = [
        Answer(question.text, "; ".join(chosen.get(number, [])))
        for number, question in enumerate(questions, 1)
    ]
    if has_own_words:
        answers.append(Answer(_OWN_WORDS, typed))
    return answers


def _picked_options(questions: list[Question], number: int, letters: str) -> list[str]:
    """The options that the letters stand for. Empty unless the question has them all."""
    if number > len(questions):
        return []
    by_letter = dict(zip(ascii_uppercase, questions[number - 1].options, strict=False))
    if not all(letter in by_letter for letter in letters):
        return []
    return [by_letter[letter] for letter in letters]


def ask_for_story(given: Raw) -> Raw:
    """The story, with its criteria and its checks asked for unless they are given."""
    story = dict(given)
    if not story.get("acceptanceCriteria"):
        story["acceptanceCriteria"] = ask.lines("Acceptance criteria")
    checks = story.get("checks") or ask.lines("Shell commands that pass once it is done")
    if checks:
        story["checks"] = checks
    return story
