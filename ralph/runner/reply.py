"""Reads what an agent said at the end of its work. If one key is malformed, the others still count."""

from ralph.agents import Response
from ralph.model.browser_steps import Step
from ralph.model.text import one_line
from ralph.verify.guards.agent_cleanup import Cleanup
from ralph.verify.job import Lesson, Reply

_WORDS_FOR_NOTHING = ("no", "false", "none", "null", "n/a")
_LAST_LINES = 6


def read_reply(response: Response, cleanup: Cleanup, earlier_steps: list[Step]) -> Reply:
    given = response.reply or {}
    lines = [line for line in response.text.splitlines() if line.strip()]
    summary = _text(given.get("summary"), 600)
    if not given:
        summary = _text(" ".join(lines[-3:]), 300)
    blocked = _text(given.get("blocked"), 1500)
    if given.get("blocked") is True:
        blocked = "it gave no reason"
    return Reply(
        summary=summary,
        learnings=_texts(given.get("learnings")),
        patterns=_texts(given.get("patterns")) + cleanup.patterns,
        blocked=blocked,
        browser=_steps(given.get("browser")) or earlier_steps,
        contests=_contests(given.get("contest")),
        notes=cleanup.notes,
        last_line=lines[-1].strip()[:1000] if lines else "",
        last_words=_last_words(response.text),
    )


def _last_words(message: str) -> str:
    prose = "\n".join(message.split("```")[::2])
    lines = [one_line(line, 300) for line in prose.split("\n") if line.strip()]
    return "\n".join(lines[-_LAST_LINES:])


def read_lesson(response: Response) -> Lesson | None:
    """The analyst's reply, if it is of use."""
    given = response.reply or {}
    cause, guardrail = _text(given.get("cause"), 800), _text(given.get("guardrail"), 400)
    if response.changed_files or not cause or not guardrail:
        return None
    return Lesson(cause=cause, guardrail=guardrail)


def _contests(value: object) -> dict[int, str]:
    contests = {}
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and (number := str(item.get("objection"))).isdecimal():
            contests[int(number)] = _text(item.get("why"), 1500) or "it gave no reason"
    return contests


def _steps(value: object) -> list[Step]:
    if isinstance(value, list) and all(isinstance(step, dict) for step in value):
        return value
    return []


def _text(value: object, width: int) -> str:
    if not isinstance(value, str):
        return ""
    text = one_line(value, width)
    return "" if text.lower().rstrip(".") in _WORDS_FOR_NOTHING else text


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    texts = [_text(item, 600) for item in items[:30]]
    return [text for text in texts if text]
