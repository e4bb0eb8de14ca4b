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
from ralph.project import tidy_json

MAX_DEPTH = 100

# The possessive forms (++ and *+) never go back, which keeps a large file quick to read.
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\r\n]*+|/\*.*?(?:\*/|\Z)"
_PASTED = r"```\w*+|[\ufeff\xa0]"  # a chat's code fence, a byte order mark, a web page's no-break space
_NOT_BEFORE_A_CLOSING_BRACKET = rf"(?!(?:\s++|(?>{_COMMENT}))*+[\]}}])"
_PLAIN = rf'{_STRING}|[^"/,`\ufeff\xa0]++|,{_NOT_BEFORE_A_CLOSING_BRACKET}'
_EXTRAS = re.compile(
    rf"(?P<plain>(?:{_PLAIN})*+)"  # in one stride, so that a plain file costs a single match
    rf"(?:(?P<extra>,|{_COMMENT}|{_PASTED})|.*)",  # what follows is an extra, or else is left to the parser
    re.DOTALL,
)
_BRACKETS = re.compile(rf"{_STRING}|[\[\]{{}}]", re.DOTALL)
_SPREAD_LIST = re.compile(rf"\[[\r\n]((?:\s*+{_STRING},?)++)\s*+]")
_PUNCTUATION = re.compile(r"[\s,:]*")
_NEWLINE = re.compile(r"\r\n?|\n")
_CONFLICT = re.compile(r"[\r\n](<{7}|={7}|>{7})(?!\S)")  # git's marker of a merge conflict
_LONG_NUMBER = re.compile(r"(?<!\d)\d{640}")  # the lowest limit on digits that Python can be set to
_ONE_WORD = re.compile(r"[\w\\./+-]*")  # such as "fal", "-1." or "\u00"
_DECODER = json.JSONDecoder(strict=False)
_CUT_SHORT = "the file ends too early: it is truncated. Restore it from git, or close what is still open."

Key = str | int


def as_plain_json(text: str) -> str:
    """The text with spaces in place of comments, trailing commas and whatever else is not plain JSON."""
    return _EXTRAS.sub(_blank, text)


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
            message = "this is not UTF-8 or UTF-16 text. Save the file as UTF-8."
            if error.end == len(data) and error.reason.startswith(("unexpected end", "truncated")):
                message = _CUT_SHORT
            raise Source(path, encoding, before, before).error(len(before), message) from None
        return Source(path, encoding, text, as_plain_json(text))

    def parse(self) -> Any:
        """The document. Raises PrdError if the text is not JSON."""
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
            digits = _LONG_NUMBER.search(self.plain)
            raise self.error(digits.start() if digits else 0, "this number is too long. Quote it.") from None
        if depth_of(document) > MAX_DEPTH:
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
                children = {child.key: child for child in self.children(span.start)}
                span = children.get(key, span)
        return span

    def with_member(self, start: int, key: str, value: Any) -> "Source":
        """Set one member of the object that opens at `start`. A new one goes last."""
        members = list(self.children(start))
        old = {member.key: member for member in members}.get(key)
        model = old or members[-1]
        name = json.dumps(key, ensure_ascii=False)
        comma = "" if model is members[-1] else ","
        written = self._render(value, self._indent(model.lead), self._indent_unit(start), f"{name}: ", comma)
        if old:
            return self._spliced(old.start, old.end, written)
        space = self._space(model)
        return self._after(model, space, f"{name}:{space}{written}")

    def object_at(self, start: int) -> tuple[dict[str, Any], int]:
        """The object that opens at `start`, and where it ends."""
        return _DECODER.raw_decode(self.plain, start)

    def item_after(self, start: int) -> int:
        """Where the item begins that follows the object which opens at `start`."""
        return self._skip(self.object_at(start)[1])

    def with_item(self, start: int, value: Any) -> "Source":
        """Append to an array of objects, whose last one opens at `start` and gives the layout."""
        last = Span(0, start, start, self.object_at(start)[1])
        unit = self._indent_unit(last.start)
        margin = self._indent(last.lead) or ""
        if unit is None and margin and self.text.startswith("{ ", start):  # Prettier's form for a short one
            unit = margin[: max(1, len(margin) // 2)]
        elif unit is not None:
            closing_brace = last.end - 1
            margin = self._indent(closing_brace) or margin
        first_member = next(self.children(last.start))
        return self._after(last, self._space(first_member), self._render(value, margin, unit))

    def line(self, position: int) -> int:
        return len(_NEWLINE.findall(self.text, 0, position)) + 1

    def error(self, position: int, message: str, *, convertible: bool = False) -> PrdError:
        before = self.text[self._line_start(position) : position]
        column = len(before.removeprefix("\ufeff")) + 1
        name = self.path
        if name.is_absolute() and name.is_relative_to(Path.cwd()):
            name = name.relative_to(Path.cwd())
        return PrdError(message, f"{name}:{self.line(position)}:{column}", convertible=convertible)

    # Layout

    def _skip(self, position: int) -> int:
        """The next position that is not white space, a comma or a colon."""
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

    def _indent_unit(self, start: int) -> str | None:
        """One level of indentation in the object at `start`, or None if it is written on one line."""
        inner = self._indent(self._skip(start + 1))
        if inner is None:
            return None
        line = self.text[self._line_start(start) : start]
        outer = line.removesuffix(line.lstrip(" \t"))
        return inner.removeprefix(outer)

    def _space(self, member: Span) -> str:
        """A space if the member has one after its colon."""
        return " " if self.text[member.start - 1].isspace() else ""

    def _render(
        self, value: Any, margin: str | None, unit: str | None, start: str = "", end: str = ""
    ) -> str:
        """The value as JSON: on one line if `margin` or `unit` is None, and otherwise indented by them."""
        if margin is None or unit is None:
            return tidy_json.one_line(value)
        written = tidy_json.text_of(
            value, unit, margin=margin, start=start, end=end, fold=self._folds_lists()
        )
        if "\n" in written:  # `_newline` reads all of a file that is one line
            written = written.replace("\n", self._newline())
        return written

    def _folds_lists(self) -> bool:
        """Whether a short list goes on one line, as with Prettier: unless the file has one that does not."""
        for found in _SPREAD_LIST.finditer(self.plain):
            key = self.plain[self._line_start(found.start()) : found.start()]
            if tidy_json.fits(f"{key.expandtabs(8)}[{' '.join(found[1].split())}],"):
                return False
        return True

    def _after(self, last: Span, space: str, written: str) -> "Source":
        """Add a member or an item after `last`, on a line of its own if that has one."""
        indent = self._indent(last.lead)
        gap = space if indent is None else self._newline() + indent
        return self._spliced(last.end, last.end, "," + gap + written)

    def _spliced(self, start: int, end: int, new: str) -> "Source":
        text = self.text[:start] + new + self.text[end:]
        plain = self.plain[:start] + new + self.plain[end:]
        return replace(self, text=text, plain=plain)

    # Refusals

    def _syntax_error(self, error: json.JSONDecodeError) -> PrdError:
        if not self.plain.strip():
            return self.error(0, "the file is empty, so it has no stories. Plan some with `ralph prd init`.")
        if self.plain.lstrip()[0] not in '[{"':
            found = self.plain.strip().splitlines()[0][:40]
            hint = "To convert markdown or prose, use `ralph prd import`."
            return self.error(error.pos, f"this is not JSON: it starts with {found!r}. {hint}")
        if self._ends_too_early(error):
            return self.error(len(self.text.rstrip()), _CUT_SHORT)
        what = error.msg.removesuffix(" at").removesuffix(" starting")
        hint = "Look for a missing or extra comma, bracket or plain double quote here or just before."
        return self.error(error.pos, f"not valid JSON: {what[0].lower()}{what[1:]}. {hint}")

    def _ends_too_early(self, error: json.JSONDecodeError) -> bool:
        rest = self.plain[error.pos :].rstrip("\0 \t\r\n")
        if _ONE_WORD.fullmatch(rest) and error.msg != "Extra data":
            return True
        is_left_open = error.msg.startswith("Unterminated") or rest.startswith("/*")
        return is_left_open and not _NEWLINE.search(rest)

    def _too_deep(self) -> PrdError:
        depth = position = 0
        for token in _BRACKETS.finditer(self.plain):
            if token[0] in ("[", "{"):
                depth += 1
            elif token[0] in ("]", "}"):
                depth -= 1
            if depth > MAX_DEPTH:
                position = token.start()
                break
        return self.error(position, f"more than {MAX_DEPTH} levels of nesting. Flatten or remove this value.")


def _blank(match: re.Match[str]) -> str:
    extra = match["extra"]
    if not extra:
        return match[0]
    if extra.startswith("/*") and not extra.endswith("*/"):  # never closed, which the parser will report
        return match[0]
    return match["plain"] + " " * len(extra)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        members = Repeating(members)
        uses = Counter(key for key, _ in pairs)
        members.repeated = [key for key in uses if uses[key] > 1]
    return members


def depth_of(document: Any) -> int:
    """How deeply objects and arrays are nested."""
    depth, level = 0, [document]
    while True:
        containers = [value for value in level if isinstance(value, (dict, list))]
        if not containers:
            return depth
        depth += 1
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
