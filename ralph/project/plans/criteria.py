"""Criteria as plans write them: scenarios of several steps, and lists."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ralph.project.plans.markdown import Line, as_text, joined, parse

_STEP = re.compile(r"[*_]*(given|when|then|and|but)\b", re.IGNORECASE)
# A step in any language has its keyword in bold type, and no colon: "**Étant donné** un panier vide"
_BOLD_KEYWORD = re.compile(r"\*\*([^*\d:：]{1,20})\*\*\s*[^\s:：]")
_LABEL = re.compile(r"\*\*[^*]+(?:[:：]\s*\*\*|\*\*\s*[:：]|\*\*$)|[^\W\d][\w' ’]{0,40}[:：]$")
_ACCEPTANCE = re.compile(r"ac+ep|aceit|accett|akzept|验收|驗收|受け?入|인수|수용|при[её]м", re.IGNORECASE)
_NAME_OF_A_SCENARIO = re.compile(r"AC\W*\d|s?c[eé]n[aá]rio", re.IGNORECASE)


def split_criteria(lines: Sequence[Line]) -> tuple[list[str], list[Line]]:
    """Each whole scenario and each item under "Acceptance criteria"; and the lines that are neither."""
    reader = _ScenarioReader()
    for line in lines:
        reader.take(line)
    return [joined(criterion) for criterion in reader.criteria], reader.rest


class _ScenarioReader:
    def __init__(self) -> None:
        self.criteria: list[list[Line]] = []
        self.rest: list[Line] = []
        self._current: list[Line] = []
        self._keywords: list[str] = []
        """Those of the current scenario's steps so far."""
        self._under_label = self._after_blank = False

    def take(self, line: Line) -> None:
        keyword = self._keyword(line)
        if not line.raw:
            self.rest.append(line)
        elif keyword and self._is_next_step(line, keyword):
            self._keywords.append(keyword)
            self._current.append(replace(line, raw=" " * line.indent + line.content))
        elif keyword:
            self._begin(line, [keyword])
        elif self._continues(line):
            self._current.append(line)
        elif self._under_label and line.bullet:
            self._begin(line, [])
        else:
            self._take_other(line)
        self._after_blank = not line.raw

    def _keyword(self, line: Line) -> str:
        if line.is_code or line.heading:
            return ""
        if step := _STEP.match(line.content):
            is_sentence = not (self._under_label or self._current or line.content.startswith("*"))
            is_plain_item = line.bullet and not self._keywords and step[1].lower() != "given"
            return "" if is_sentence or is_plain_item else step[1].lower()
        bold = _BOLD_KEYWORD.match(line.content)
        return bold[1].lower() if bold and self._under_label and not line.bullet else ""

    def _is_next_step(self, line: Line, keyword: str) -> bool:
        if not self._current or self._is_next_number(line):
            return False
        if not self._keywords:  # the item so far may be the scenario's name
            return line.indent > self._current[0].indent or not (self._after_blank or line.bullet)
        starts_again = keyword in (self._keywords[0], "given")
        return not starts_again or (
            {*self._keywords} == {keyword} and not self._after_blank and self._is_bare
        )

    @property
    def _is_bare(self) -> bool:
        """Whether the scenario has come to no result yet, not even within a line."""
        return not any(" then " in line.words.lower() for line in self._current)

    def _is_next_number(self, line: Line) -> bool:
        first = self._current[0]
        is_numbered = all(each.bullet and each.bullet["number"] for each in (first, line))
        return is_numbered and line.indent <= first.indent

    def _continues(self, line: Line) -> bool:
        if not self._current or line.heading or line.is_rule or self._is_next_number(line):
            return False
        first = self._current[0]
        if line.is_code or line.indent > first.indent or line.content.startswith("|"):
            return True
        if line.bullet:
            follows_a_step = not self._after_blank or self._current[-1].words.endswith((":", "："))
            return not first.bullet and follows_a_step
        return not self._after_blank and not _LABEL.match(line.content)

    def _begin(self, line: Line, keywords: list[str]) -> None:
        self._current, self._keywords = [line], keywords
        self.criteria.append(self._current)

    def _take_other(self, line: Line) -> None:
        self._current, self._keywords = [], []
        label = _LABEL.match(line.content)
        name = line.words if line.heading else label[0] if label else ""
        if _ACCEPTANCE.search(name):
            self._under_label = True
            if label and line.content[label.end() :].strip():
                self._begin(replace(line, raw=line.content[label.end() :].strip()), [])
            return
        if name and not _NAME_OF_A_SCENARIO.search(name):
            self._under_label = False
        self.rest.append(line)


def items(lines: Sequence[Line]) -> list[list[Line]]:
    """The outermost list items, each with all that is under it."""
    found: list[list[Line]] = []
    current: list[Line] = []
    for line in lines:
        is_wrapped = bool(current and current[-1].raw) and not (line.bullet or line.heading or line.is_rule)
        if current and (not line.raw or line.is_code or line.indent > current[0].indent or is_wrapped):
            current.append(line)
        elif line.bullet:
            current = [line]
            found.append(current)
        else:
            current = []
    return found


def numbered_items(lines: Sequence[Line]) -> dict[str, str]:
    """By the number that each is written with, or by its place if those repeat, as in "1. 1. 1."."""
    found = [(item[0].bullet["number"], item) for item in items(lines) if item[0].bullet]
    numbered = [(number, joined(item)) for number, item in found if number]
    if len(dict(numbered)) == len(numbered):
        return dict(numbered)
    return {str(place): text for place, (_, text) in enumerate(numbered, 1)}


def criteria_in(text: str) -> list[str]:
    """A field of free text: its items if it is a list, and otherwise all of it as one criterion."""
    lines = parse(text).lines
    listed = items(lines)
    in_list = {line.number for item in listed for line in item}
    others = [line for line in lines if line.number not in in_list and line.raw and not line.heading]
    is_a_list = all(line is lines[0] and line.words.endswith(":") for line in others)
    if listed and is_a_list and not any(_STEP.match(item[0].content) for item in listed[1:]):
        return [joined(item) for item in listed]
    scenarios, rest = split_criteria(parse(f"# Acceptance\n{text}").lines)
    if len(scenarios) > 1 and not as_text(rest).strip():
        return scenarios
    return [text.strip()] if text.strip() else []
