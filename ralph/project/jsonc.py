"""JSON as people save it, with comments and trailing commas, and where in the text each value lies."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from ralph.model.errors import PrdError
from ralph.model.text import encoding_of

MAX_DEPTH = 100

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\r\n]*+|/\*.*?(?:\*/|\Z)"
_PASTED = r"```\w*+|[\ufeff\xa0]"  # a chat's code fence, a byte order mark, a web page's no-break space
_PLAIN = rf'{_STRING}|[^"/,`\ufeff\xa0]++|,(?!(?:\s++|(?>{_COMMENT}))*+[\]}}])'
# The first group takes all that is plain JSON in one stride, so that a plain file costs a single match.
_EXTRAS = re.compile(rf"((?:{_PLAIN})*+)(?:(,|{_COMMENT}|{_PASTED})|.*)", re.DOTALL)
_BRACKETS = re.compile(rf"{_STRING}|[\[\]{{}}]", re.DOTALL)
_PUNCTUATION = re.compile(r"[\s,:]*")
_NEWLINE = re.compile(r"\r\n?|\n")
_CONFLICT = re.compile(r"[\r\n](<{7}|={7}|>{7})(?!\S)")
_DECODER = json.JSONDecoder(strict=False)
_CUT_SHORT = "the file ends too early: it is truncated. Restore it from git, or close what is still open."

Key = str | int


def as_plain_json(text: str) -> str:
    """The text with spaces in place of comments, trailing commas and whatever else is not plain JSON."""
    return _EXTRAS.sub(_blank, text)


class Fault(Exception):
    """Something wrong in the document, at the keys and indexes in `where`."""

    def __init__(self, message: str, *where: Key) -> None:
        super().__init__(message)
        self.where = where


class UnknownShape(Fault):
    """The document is sound, but its stories are not where or what ralph expects."""

    def __init__(self, message: str, *where: Key) -> None:
        super().__init__(f"{message} Convert the file with `ralph prd import`.", *where)


class Repeating(dict[str, Any]):
    """An object that has some keys more than once. JSON parsers keep the last and say nothing."""

    repeated: list[str]


class Span(NamedTuple):
    """A member of an object or an item of an array. `lead` is where its key starts, if it has one."""

    key: Key
    lead: int
    start: int
    end: int


@dataclass(frozen=True)
class Source:
    """A file's text. `plain` is as long, with spaces in place of all that is not plain JSON."""

    path: Path
    encoding: str
    text: str
    plain: str

    @staticmethod
    def decode(data: bytes, path: Path) -> "Source":
        encoding = encoding_of(data)
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            before = data[: error.start].decode(encoding, errors="replace")
            cut = error.end == len(data) and error.reason.startswith(("unexpected end", "truncated"))
            message = _CUT_SHORT if cut else "this is not UTF-8 or UTF-16 text. Save the file as UTF-8."
            raise Source(path, encoding, before, before).error(len(before), message) from None
        return Source(path, encoding, text, as_plain_json(text))

    def parse(self) -> Any:
        if conflict := _CONFLICT.search("\n" + self.plain):
            message = "a merge conflict marker. Resolve the conflict, and remove the markers."
            raise self.error(conflict.start(), message)
        try:
            document = json.loads(self.plain, strict=False, object_pairs_hook=_object)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error) from None
        except RecursionError:
            raise self._too_deep() from None
        except ValueError:
            digits = re.search(r"(?<!\d)\d{640}", self.plain)
            raise self.error(digits.start() if digits else 0, "this number is too long. Quote it.") from None
        if _depth(document) > MAX_DEPTH:
            raise self._too_deep()
        return document

    def children(self, start: int) -> Iterator[Span]:
        """What is in the object or array that opens at `start`."""
        position, index = self._skip(start + 1), 0
        while self.plain[position] not in "]}":
            key: Key = index
            lead = position
            if self.plain[start] == "{":
                key, position = _DECODER.raw_decode(self.plain, position)
                position = self._skip(position)
            end = _DECODER.raw_decode(self.plain, position)[1]
            yield Span(key, lead, position, end)
            position, index = self._skip(end), index + 1

    def find(self, where: Sequence[Key]) -> Span:
        """The value at these keys and indexes, or the last one on the way there."""
        span = Span("", self._skip(0), self._skip(0), len(self.plain))
        for key in where:
            if self.plain[span.start] in "[{":
                span = {child.key: child for child in self.children(span.start)}.get(key, span)
        return span

    def with_member(self, start: int, key: str, value: Any) -> "Source":
        """Set one member of the object that opens at `start`. A new one goes last."""
        members = list(self.children(start))
        old = {member.key: member for member in members}.get(key)
        model = old or members[-1]
        written = self._render(value, self._indent(model.lead), self._step(start))
        if old:
            return self._spliced(old.start, old.end, written)
        name = json.dumps(key, ensure_ascii=False)
        space = self._space(model)
        return self._after(model, space, f"{name}:{space}{written}")

    def with_item(self, start: int, value: Any) -> "Source":
        """Append to the array of objects that opens at `start`, laid out like its last one."""
        *_, last = self.children(start)
        step = self._step(last.start)
        margin = self._indent(last.end - 1) if step is not None else None
        written = self._render(value, margin or self._indent(last.lead) or "", step)
        return self._after(last, self._space(next(self.children(last.start))), written)

    def line(self, position: int) -> int:
        return len(_NEWLINE.findall(self.text, 0, position)) + 1

    def error(self, position: int, message: str, *, convertible: bool = False) -> PrdError:
        column = len(self.text[self._line_start(position) : position].removeprefix("\ufeff")) + 1
        near = self.path.is_absolute() and self.path.is_relative_to(Path.cwd())
        name = self.path.relative_to(Path.cwd()) if near else self.path
        return PrdError(message, f"{name}:{self.line(position)}:{column}", convertible=convertible)

    # Layout

    def _skip(self, position: int) -> int:
        found = _PUNCTUATION.match(self.plain, position)
        return found.end() if found else position

    def _line_start(self, position: int) -> int:
        newline = self.text.rfind("\n", 0, position) + 1
        return max(newline, self.text.rfind("\r", newline, position) + 1)

    def _newline(self) -> str:
        found = _NEWLINE.search(self.text)
        return found[0] if found else "\n"

    def _indent(self, position: int) -> str | None:
        """The white space before `position`, or None if it is not the first thing on its line."""
        before = self.text[self._line_start(position) : position]
        return None if before.strip(" \t") else before

    def _step(self, start: int) -> str | None:
        """One level of indentation in the object at `start`, or None if it is written on one line."""
        inner = self._indent(self._skip(start + 1))
        line = self.text[self._line_start(start) : start]
        return inner and inner.removeprefix(line[: len(line) - len(line.lstrip(" \t"))])

    def _space(self, member: Span) -> str:
        return " " if self.text[member.start - 1].isspace() else ""

    def _render(self, value: Any, margin: str | None, step: str | None) -> str:
        written = json.dumps(value, indent=None if margin is None else step, ensure_ascii=False)
        written = written.encode(errors="backslashreplace").decode()  # half of a surrogate pair
        return written.replace("\n", self._newline() + (margin or "")) if "\n" in written else written

    def _after(self, last: Span, space: str, written: str) -> "Source":
        indent = self._indent(last.lead)
        gap = space if indent is None else self._newline() + indent
        return self._spliced(last.end, last.end, "," + gap + written)

    def _spliced(self, start: int, end: int, new: str) -> "Source":
        text, plain = ("".join((old[:start], new, old[end:])) for old in (self.text, self.plain))
        return replace(self, text=text, plain=plain)

    # Refusals

    def _syntax_error(self, error: json.JSONDecodeError) -> PrdError:
        rest = self.plain[error.pos :].rstrip("\0 \t\r\n")
        if not self.plain.strip():
            return self.error(0, "the file is empty, so it has no stories. Plan some with `ralph prd init`.")
        if self.plain.lstrip()[0] not in '[{"':
            found = self.plain.strip().splitlines()[0][:40]
            hint = "To convert markdown or prose, use `ralph prd import`."
            return self.error(error.pos, f"this is not JSON: it starts with {found!r}. {hint}")
        left_open = error.msg.startswith("Unterminated") or rest.startswith("/*")
        in_last_word = re.fullmatch(r"[\w\\./+-]*", rest) and error.msg != "Extra data"
        if in_last_word or (left_open and not _NEWLINE.search(rest)):
            return self.error(len(self.text.rstrip()), _CUT_SHORT)
        what = error.msg.removesuffix(" at").removesuffix(" starting")
        hint = "Look for a missing or extra comma, bracket or plain double quote here or just before."
        return self.error(error.pos, f"not valid JSON: {what[0].lower()}{what[1:]}. {hint}")

    def _too_deep(self) -> PrdError:
        depth = position = 0
        for token in _BRACKETS.finditer(self.plain):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth > MAX_DEPTH:
                position = token.start()
                break
        return self.error(position, f"more than {MAX_DEPTH} levels of nesting. Flatten or remove this value.")


def _blank(match: re.Match[str]) -> str:
    kept, extra = match.groups()
    if not extra or (extra.startswith("/*") and not extra.endswith("*/")):
        return match[0]
    return kept + " " * len(extra)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        members = Repeating(members)
        members.repeated = [key for key, times in Counter(key for key, _ in pairs).items() if times > 1]
    return members


def _depth(document: Any) -> int:
    depth, level = 0, [document]
    while level := [value for value in level if isinstance(value, (dict, list))]:
        depth += 1
        level = [child for value in level for child in (value.values() if isinstance(value, dict) else value)]
    return depth
