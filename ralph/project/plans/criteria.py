"""Criteria as plans write them: scenarios of several steps, and lists."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from ralph.project.plans.markdown import Line, as_text, joined, parse

_STEP = re.compile(r"[*_]*(given|when|then|and|but)\b", re.IGNORECASE)
# A step in any language has its keyword in bold type, and no colon: "**Étant donné** un panier vide"
_BOLD_KEYWORD = re.compile(r"\*\*([^*\d:：]{1,20})\*\*\s*[^\s:：]")
_LABEL = re.compile(r"\*\*[^*]+(?:[:：]\s*\*\*|\*\*\s*[:：]|\*\*$)|[^\W\d][\w' ’]{0,40}[:：]$")
_ACCEPTANCE = re.compile(r"ac+ep|aceit|accett|akzept|验收|驗收|受け?入|인수|수용|при[её]м", re.IGNORECASE)
_NAME_OF_A_SCENARIO = re.compile(r"AC\W*\d|s?c[eé]n[aá]rio", re.IGNORECASE)
_GHERKIN_NAME = re.compile(
    r"(?:example|[^:：]{0,12}(?:[cz][eé]n[aá]ri|场景|シナリオ|시나리오|сценари)[^:：]{0,12})[:：]",
    re.IGNORECASE,
)
_GHERKIN_FENCE = re.compile(r"[`~]\s*(?:gherkin|feature|cucumber)$", re.IGNORECASE)
_TABLE_RULE = re.compile(r"[|:\s]*-[-|:\s]*")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_INLINE_NUMBER = re.compile(r"(?:^|(?<=[.;,!?)])\s+|(?<=[。；])\s*|\s+(?=\d+\)))(\d+)[.)]\s+")


def split_criteria(lines: Sequence[Line]) -> tuple[list[str], list[Line]]:
    """Each whole scenario and each item under "Acceptance criteria"; and the lines that are neither."""
    reader = _ScenarioReader()
    for block in _blocks(lines):
        reader.take_block(block)
    return [joined(criterion) for criterion in reader.criteria], reader.rest


def _blocks(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """The runs of code, of a table's rows, and of other lines."""
    for _, run in groupby(
        lines, lambda line: (line.is_code, not line.is_code and line.words.startswith("|"))
    ):
        yield list(run)


def _gherkin_scenarios(block: list[Line]) -> list[str]:
    """Those of a fenced block, each with the steps of the background."""
    texts = [line.raw.strip() for line in block[1:] if line.raw.strip("`~ \t")]
    texts = [text for text in texts if not text.startswith(("#", "@", "```"))]
    has_steps = {"when", "then"} <= {step[1].lower() for text in texts if (step := _STEP.match(text))}
    is_untagged = not block[0].raw.strip("`~ \t")
    if not texts or not (_GHERKIN_FENCE.search(block[0].raw) or (is_untagged and has_steps)):
        return []
    starts = [at for at, text in enumerate(texts) if _GHERKIN_NAME.match(text)]
    background = [text for text in texts[: starts[0]] if _STEP.match(text)] if starts else []
    if not starts:  # then a scenario begins where the first word comes again
        words = [text.split()[0] for text in texts]
        starts = [at for at, word in enumerate(words) if word == words[0] and words[at - 1 : at] != [word]]
    ends = [*starts[1:], len(texts)]
    return [" ".join([texts[a], *background, *texts[a + 1 : b]]) for a, b in zip(starts, ends, strict=True)]


def _cells(row: Line) -> list[str]:
    return [cell.strip() for cell in _CELL_BORDER.split(row.words.removeprefix("|").removesuffix("|"))]


def _table_scenarios(rows: list[Line]) -> list[str]:
    """Each row, with the head of its column before each cell."""
    heads = [head if _STEP.fullmatch(head) or not head else f"{head}:" for head in _cells(rows[0])]
    cells = [
        zip_longest(heads, _cells(row), fillvalue="")
        for row in rows[1:]
        if not _TABLE_RULE.fullmatch(row.raw)
    ]
    return [" ".join(f"{head} {cell}".strip() for head, cell in row if cell) for row in cells]


class _ScenarioReader:
    def __init__(self) -> None:
        self.criteria: list[list[Line]] = []
        self.rest: list[Line] = []
        self._current: list[Line] = []
        self._keywords: list[str] = []
        """Those of the current scenario's steps so far."""
        self._under_label = self._after_blank = False

    def take_block(self, block: list[Line]) -> None:
        first, scenarios = block[0], []
        if first.is_code:
            scenarios = _gherkin_scenarios(block)
        elif first.words.startswith("|"):
            has_steps = sum(bool(_STEP.fullmatch(head)) for head in _cells(first)) > 1
            if has_steps or (self._under_label and not self._current):
                scenarios = _table_scenarios(block)
        if scenarios:
            self.criteria += [[replace(first, raw=scenario, is_code=True)] for scenario in scenarios]
            self._current, self._keywords = [], []
        else:
            for line in block:
                self._take(line)

    def _take(self, line: Line) -> None:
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
    if (
        len(listed) == 1
        and re.match(r"\s*1[.)]\s.*\b2[.)]\s", text, re.DOTALL)
        and not any(line.bullet for line in listed[0][1:])
    ):
        return _run_on_items(text.strip())
    in_list = {line.number for item in listed for line in item}
    others = [line for line in lines if line.number not in in_list and line.raw and not line.heading]
    is_a_list = all(line is lines[0] and line.words.endswith(":") for line in others)
    if listed and is_a_list and not any(_STEP.match(item[0].content) for item in listed[1:]):
        return [joined(item) for item in listed]
    scenarios, rest = split_criteria(parse(f"# Acceptance\n{text}").lines)
    if len(scenarios) > 1 and not as_text(rest).strip():
        return scenarios
    return [text.strip()] if text.strip() else []


def _run_on_items(text: str) -> list[str]:
    """Of "1. Log in. 2. Log out." If no number follows the end of a clause, the text stays whole."""
    numbers: list[re.Match[str]] = []
    for number in _INLINE_NUMBER.finditer(text):
        if int(number[1]) == len(numbers) + 1:
            numbers.append(number)
    if len(numbers) < 2:
        return [text]
    ends = [*(number.start() for number in numbers[1:]), len(text)]
    return [text[number.end() : end].rstrip(",;； ") for number, end in zip(numbers, ends, strict=True)]
