"""Picks from a check's output the lines that report faults, and the part that an agent needs."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from ralph.model.text import clip, plain, size

_WIDTH = 500  # all patterns see lines cut to this, which bounds their time
_TEMP = "|".join(map(re.escape, {tempfile.gettempdir(), "/tmp", "/var/tmp", "/var/folders"}))
_VOLATILE = [
    (re.compile(pattern, re.M), replacement)
    for pattern, replacement in (
        (rf"(?<![\w/.])(?:/private)?(?:{_TEMP})/[^\s'\":,)]*", "<temp>"),
        (r"\b\d{4}-\d\d-\d\d[T _]\d\d[:_]\d\d[\d:_.,]*Z?|\b\d\d:\d\d:\d\d\b[\d.,]*", "<time>"),
        (r"\b0x[0-9a-fA-F]{6,}|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<address>"),
        (r"(\.[A-Za-z]\w{0,7}|Makefile|localhost|127\.0\.0\.1)(?:(?::\d+)+|\(\d+,\d+\))", r"\1"),
        (r"\b([Ll]ine|[Cc]ol(?:umn)?|pid|PID)[ =]\d+|(?<=') \(\d+\)(?= panicked)|(?<=node):\d+", r"\1"),
        (r"(?<![\w.])\d++(?:\.\d+)? ?(?:[mµn]?s|secs?|seconds?)\b", "<time>"),
        (r"[ \t]{2,}|\t", " "),
    )
]
_FAULT = re.compile(
    r"(?:\S+\.\w+(?::\d+)+:?|\S+\.\w+\(\d+,\d+\):) (?!note:|in \S+$|\w+$)\S"  # FILE:LINE: message
    r"|\S+: (?:fatal )?error\b|(?:fatal )?error(?:\[\w+\]| TS\d+)?: |(?:FAIL|FAILED|ERROR)[: ]|--- FAIL: "
    r"|not ok |[\w.]*(?:Error|Exception)(?: \[\w+\])?(?::|$)|panic: |thread '.*panicked|[✕✖✗×●] "
)
_SUMMARY = re.compile(
    r"\W*(?:Found \d+ |\d+ (?:problems?|errors?|warnings?|passed|failed|passing|failing|files?|tests?)\b"
    r"|Ran \d+ tests?|FAILED \(\w+=\d|(?:Tests?|Test Files|Test Suites|Snapshots|Time|Duration):? +\d"
    r"|(?:tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) [\d.]+$|test result: |Checked \d+ "
    r"|error: (?:could not compile|aborting due|test failed|\d+ targets? failed)|failing tests:"
    r"|npm (?:error|ERR!|warn|notice)|ELIFECYCLE|error Command failed|make(?:\[\d+\])?: (?:Entering|Leaving))"
)
_SUCCESS = re.compile(r"(?:ok|OK|PASS(?:ED)?|[✓✔√])(?:[\s:]|$)|.*\.\.\. ?ok$")
_ARROW = re.compile(r"--> (\S+)")
_ESLINT = re.compile(r"\d+:\d+\s+((?:error|warning)\s.*)")
_ALARM = re.compile(r"error|fail|assert|expect|exception|traceback|panic|fatal|not found|denied", re.I)
_DETAIL = re.compile(r"E  |[-+] (?:Expected|Received)|(?:Expected|Received|expected|actual)\b.{0,20}:|> ")
_NOISE = re.compile(r"[\s-]*+(?:generated xml file: |at .*(?:node_modules|node:internal|\(node:))")


def normalize(text: str) -> str:
    """The text without what differs between two runs that fail in the same way."""
    text = plain(text)
    for pattern, replacement in _VOLATILE:
        text = pattern.sub(replacement, text)
    return text.strip()


def diagnostics(output: str, root: Path) -> list[str]:
    """A line for each fault, duplicates kept. For output in no known form, all lines that may tell of one."""
    lines = [line.strip() for line in _lines(_relative(output, root))]
    lines = [line for line in lines if line and not _SUMMARY.match(line)]
    faults = list(_faults(lines)) or [line for line in lines if not _SUCCESS.match(line)]
    return normalize("\n".join(faults)).split("\n") if faults else []


def excerpt(output: str, failing: list[str], max_bytes: int = 4000) -> str:
    """The failing tests' names, then the most telling lines of the output, in their own order."""
    names = [f"FAILED {name[:200]}\n" for name in failing[:10]]
    more = f"… and {len(failing) - 10} more\n" if len(failing) > 10 else ""
    head = clip(plain("".join(names)) + more, max_bytes // 3) + "\n" if failing else ""
    lines = [line for line in _lines(output) if not _NOISE.match(line)]
    text = "\n".join(lines).strip("\n")
    if size(head) + size(text) > max_bytes:
        text = _within(lines, _by_relevance(lines, failing), max_bytes - size(head))
    return (head + text).encode()[:max_bytes].decode(errors="ignore").rstrip()


def _lines(output: str) -> list[str]:
    lines = plain(re.sub(r"\r(?!\n)", "\n", output)).split("\n")
    return [(line if len(line) <= _WIDTH else _shortened(line)).rstrip() for line in lines]


def _shortened(line: str) -> str:
    """The line's start, and the surroundings of its first alarming word or else its end."""
    half = _WIDTH // 2
    alarm = _ALARM.search(line, half)
    start = max(half, alarm.start() - 40) if alarm else len(line) - half
    return f"{line[:half]}…{line[start : start + half]}"


def _relative(output: str, root: Path) -> str:
    for form in (root.resolve(), root):
        output = output.replace(f"file://{form}/", "").replace(f"{form}/", "")
        output = re.sub(re.escape(str(form)) + r"(?![\w-])", ".", output)
    return output


def _faults(lines: list[str]) -> Iterator[str]:
    heading = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if arrow := _ARROW.match(following):  # cargo and ruff give the file on the next line
            yield f"{arrow[1]}: {line}"
        elif entry := _ESLINT.match(line):  # eslint gives it above a group
            yield f"{heading}: {entry[1]}"
        elif _FAULT.match(line):
            yield line
        elif _ESLINT.match(following):
            heading = line


def _by_relevance(lines: list[str], failing: list[str]) -> Iterator[int]:
    """Indexes of lines: the core of the first faults, the end, the faults' surroundings, then the rest."""
    names = {re.split(r"::| > ", name)[-1][:100] for name in failing[:10]} - {""}
    named = _first(lines, (i for i, line in enumerate(lines) if any(name in line for name in names)), 20)
    faults = _first(lines, (i for i, line in enumerate(lines) if _is_fault(line.strip())), 200)
    alarms = _first(lines, (i for i, line in enumerate(lines) if _ALARM.search(line)), 30)
    details = _first(lines, (i for i, line in enumerate(lines) if _DETAIL.match(line.lstrip())), 12)
    end = range(len(lines) - 1, -1, -1)
    yield from chain(faults[:6], details, named[:6], end[:4], [] if faults else alarms[:8])
    for index in (*faults[:3], *named[:4], *alarms[:2]):
        yield from range(max(0, index - 2), min(len(lines), index + 8))
    yield from chain(faults, named, alarms, end[:200])


def _is_fault(line: str) -> bool:
    return bool(_FAULT.match(line) or _ESLINT.match(line) or _ARROW.match(line))


def _first(lines: list[str], indexes: Iterable[int], most: int) -> list[int]:
    """The first of these lines, less those that differ from two earlier ones only in their numbers."""
    seen: dict[str, int] = {}

    def is_new(index: int) -> bool:
        shape = re.sub(r"\d+", "", lines[index])
        seen[shape] = seen.get(shape, 0) + 1
        return seen[shape] <= 2

    return list(islice(filter(is_new, indexes), most))


def _within(lines: list[str], indexes: Iterable[int], room: int) -> str:
    gap = "…"
    chosen: set[int] = set()
    for index in indexes:
        alone = not {index - 1, index + 1} & chosen
        cost = size(lines[index]) + 1 + alone * (size(gap) + 1)
        if index not in chosen and cost <= room:
            chosen.add(index)
            room -= cost
    kept = (f"{gap}\n{lines[i]}" if i and i - 1 not in chosen else lines[i] for i in sorted(chosen))
    return "\n".join(kept)
