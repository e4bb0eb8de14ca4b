"""Picks from a check's output the lines that report faults, and the part that an agent needs.

The patterns here are the forms that many tools share. Each language adds those of its own tools.
"""

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from ralph.model.text import clip, plain, size
from ralph.project.languages import gather
from ralph.project.languages.support.patterns import any_of, either

_WIDTH = 500  # all patterns see lines cut to this, which bounds their time
_MOST_TESTS_NAMED = 10
_GAP = "…"

_TEMP_FOLDER = either(map(re.escape, {tempfile.gettempdir(), "/tmp", "/var/tmp", "/var/folders"}))
_TEMP_PATH = re.compile(rf"""(?<![\w/.])(?:/private)?{_TEMP_FOLDER}/[^\s'":,)]*""")
_TIME_OF_DAY = re.compile(
    r"""
      \b\d{4}-\d\d-\d\d [T _] \d\d[:_]\d\d [\d:_.,]* Z?    # 2025-01-02T03:04:05Z
    | \b\d\d:\d\d:\d\d\b [\d.,]*                           # 03:04:05.678
    """,
    re.VERBOSE,
)
_ADDRESS = re.compile(
    r"""
      \b0x[0-9a-fA-F]{6,}
    | \b[0-9a-f]{8} (?:-[0-9a-f]{4}){3} -[0-9a-f]{12}\b    # a UUID
    """,
    re.VERBOSE,
)
_POSITION_OR_PORT = re.compile(
    r"""
    ( \.[A-Za-z]\w{0,7} | localhost | 127\.0\.0\.1 )    # a file's extension, or a host
    (?: (?::\d+)+ | \(\d+,\d+\) )                       # :12:5 or (12,5)
    """,
    re.VERBOSE,
)
_VOLATILE_NUMBER = any_of(
    [r"\b([Ll]ine|[Cc]ol(?:umn)?|pid|PID)[ =]\d+", *gather(lambda language: language.output.volatile)], re.M
)
_DURATION = re.compile(r"(?<![\w.])\d++(?:\.\d+)? ?(?:[mµn]?s|secs?|seconds?)\b")
_PADDING = re.compile(r"[ \t]{2,}|\t")
_REPLACEMENTS = (
    (_TEMP_PATH, "<temp>"),
    (_TIME_OF_DAY, "<time>"),
    (_ADDRESS, "<address>"),
    (_POSITION_OR_PORT, r"\1"),
    (_VOLATILE_NUMBER, r"\1"),
    (_DURATION, "<time>"),
    (_PADDING, " "),
)

_PLACE = r"(?:\S+\.\w+(?::\d+)+:?|\S+\.\w+\(\d+,\d+\):)"  # "a.c:12:5:" or "a.c(12,5):"
_FAILED_TEST_OR_CRASH = any_of(
    [r"(FAIL|FAILED)[: ]", r"not ok ", r"[\w.]*(Error|Exception)( \[\w+\])?(:|$)", r"[✕✖✗×●] "]
)
_FAULT = any_of(
    [
        rf"{_PLACE} (?!note:|in \S+$|\w+$)\S",  # with a message, and not a note or a traceback's frame
        r"\S+: (fatal )?error\b",
        r"(fatal )?error: ",
        r"ERROR[: ]",
        _FAILED_TEST_OR_CRASH.pattern,
        *gather(lambda language: language.output.faults),
    ]
)
_SUMMARIES = [
    r"(Found|Checked) \d+ ",
    r"\d+ (problems?|errors?|warnings?|passed|failed|passing|failing|files?|tests?)\b",
    r"(Tests?|Test Files|Test Suites|Snapshots|Time|Duration):? +\d",
    r"(tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) [\d.]+$",
    r"failing tests:",
    *gather(lambda language: language.output.summaries),
]
_SUMMARY = re.compile(r"\W*" + either(_SUMMARIES))
_NOISE = re.compile(r"[\s-]*+" + either(gather(lambda language: language.output.noise)))
_SUCCESS = any_of([r"(ok|OK|PASS|PASSED|[✓✔√])([\s:]|$)", r".*\.\.\. ?ok$"])
# Some tools give the file on the line below a fault: "--> src/a.rs:3:5".
_PLACE_BELOW = re.compile(r"--> (?P<place>\S+)")
# Others give it once, above a group of faults: "3:5  error  x is not defined".
_GROUPED_FAULT = re.compile(r"\d+:\d+\s+(?P<fault>(?:error|warning)\s.*)")
_GROUPED_WARNING = re.compile(r"[^:]+: warning ")
_FAULT_AT_A_PLACE = any_of([r"\S+\.\w+(:\d+[: ]|\(\d+,\d+\):)", _PLACE_BELOW.pattern, _GROUPED_FAULT.pattern])
_FAILED_TASK = any_of(gather(lambda language: language.output.failed_tasks))
_LABELS = gather(lambda language: language.output.labels)
_WARNING = re.compile(r"\S+: \w*Warning: ")
_ALARM = re.compile(r"error|fail|assert|expect|exception|traceback|panic|fatal|not found|denied", re.I)
_ASSERTION_DETAIL = any_of(
    ["E  ", "> ", r"[-+] (Expected|Received)", r"(Expected|Received|expected|actual)\b.{0,20}:"]
)
# How home-made scripts speak.
_GOOD_NEWS = any_of(
    [
        r"(?i:[\[( ]*(ok|pass|passed)[])\s:]|✅)",
        r"(?i:(\S+ |.*(: |\.\.\. ?| - |\[))(?<!not )(ok|pass|passed|[✓✔√✅])\]?$)",
        r"(?i:\W*(check|test|runn|scann|lint|validat|verify)ing \S+( ?\.\.\.)?$)",
    ]
)
_BAD_NEWS = re.compile(
    r"(?<![\w/.-])(errors?|fail(s|ed|ure)?|missing|lacks|no|not|wrong|bad|invalid|broken|(un)?expected|must"
    r"|should|differs?|mismatch|duplicate|forbidden)(?![\w/-]|\.\w)|[✕✖✗❌]",
    re.I,
)
_TALLY_WORD = re.compile(
    r"(check|test|case|file|error|failure|problem|issue|violation|warning|result)s?|s|\d+"
    r"|fail|failed|pass|passed|ok|skipped|found|checked|total|summary|some|all|of|out|in|with|and|see|above"
    r"|lint|validation",
    re.I,
)
_NUMBERED_CHECK = re.compile(r"\b(check|test|case|file) #?\d", re.I)
_LONE_CARRIAGE_RETURN = re.compile(r"\r(?!\n)")
_NUMBER = re.compile(r"\d+")


def normalize(text: str) -> str:
    """The text without what differs between two runs that fail in the same way."""
    text = plain(text)
    for pattern, replacement in _REPLACEMENTS:
        text = pattern.sub(replacement, text)
    return text.strip()


def as_printed(diagnostic: str, output: str) -> str:
    """The diagnostic with its line numbers and the like, if it comes of a line of this output."""
    lines = (line.strip() for line in output.split("\n") if normalize(line) == diagnostic)
    return _PADDING.sub(" ", next(lines, diagnostic))


def diagnostics(output: str, root: Path) -> list[str]:
    """A line for each fault, duplicates kept. For output in no known form, all lines that may tell of one."""
    lines = _telling_lines(_without_root(output, root))
    return _normalized(list(_faults(lines)) or [line for line in lines if not _SUCCESS.match(line)])


def of_a_script(output: str, root: Path) -> list[str]:
    """The diagnostics of a home-made script, which may mix the usual forms with its own."""
    told = _script_lines(_without_root(output, root))
    lines = [line for line in told if not _sums_up(line)]
    if not lines:
        return diagnostics(output, root)
    if faults := list(_faults(lines)):
        lines = faults + [line for line in lines if _BAD_NEWS.search(line) and not _is_fault(line)]
    return _normalized(lines + [line for line in told if _sums_up(line) and not _NUMBER.search(line)])


def without_warnings(faults: list[str]) -> list[str]:
    return [fault for fault in faults if not _GROUPED_WARNING.match(fault)]


def names_a_fault(output: str) -> bool:
    """Whether it says more than that something has failed, or how many things have."""
    return not all(map(_sums_up, _script_lines(output)))


def _script_lines(output: str) -> list[str]:
    """Without those that tell of success or progress."""
    return [
        line
        for line in _telling_lines(output)
        if _is_fault(line) or not (_SUCCESS.match(line) or _GOOD_NEWS.match(line))
    ]


def _sums_up(line: str) -> bool:
    return all(map(_TALLY_WORD.fullmatch, re.findall(r"\w+", line))) and not _NUMBERED_CHECK.search(line)


def failed_tasks(output: str, root: Path) -> list[str]:
    """The lines with which a task runner says which of its tasks failed."""
    lines = [line.strip() for line in _lines(_without_root(output, root))]
    return _normalized([line for line in lines if _FAILED_TASK.match(line)])


def faults_beside_tests(output: str, root: Path) -> list[str]:
    """The diagnostics that are not in a form in which test runners tell of a failed test."""
    faults = _faults(_telling_lines(_without_root(output, root)))
    return _normalized(
        [line for line in faults if not (_FAILED_TEST_OR_CRASH.match(line) or _WARNING.match(line))]
    )


def is_a_linters_report(output: str) -> bool:
    """Whether it lists faults by file and line, as programs do that read all the code and run none."""
    lines = _telling_lines(output)
    has_places = any(_FAULT_AT_A_PLACE.match(line) for line in lines)
    return has_places and not any(_FAILED_TEST_OR_CRASH.match(line) for line in lines)


def went_past_its_faults(stream: str) -> bool:
    """Whether something is reported to have passed after the last thing that is reported to have failed."""
    lines = _telling_lines(stream)
    faults = [index for index, line in enumerate(lines) if _FAILED_TEST_OR_CRASH.match(line)]
    return bool(faults) and any(_SUCCESS.match(line) for line in lines[faults[-1] :])


def without_labels(output: str, tasks: Collection[str]) -> str:
    """The output as the tasks printed it, one task after another, less the names put before their lines."""
    if not tasks:
        return output
    label = any_of(pattern.replace("{task}", either(map(re.escape, tasks))) for pattern in _LABELS)
    by_task: dict[str, list[str]] = {}
    for line in plain(output).split("\n"):
        found = label.match(line)
        name = found[0] if found else ""
        by_task.setdefault(name.strip(), []).append(line.removeprefix(name))
    return "\n".join(line for name in sorted(by_task) for line in by_task[name])


def excerpt(output: str, failing: list[str], max_bytes: int = 4000) -> str:
    """The failing tests' names, then the most telling lines of the output, in their own order."""
    heading = _heading(failing, max_bytes // 3)
    lines = [line for line in _lines(output) if not _NOISE.match(line)]
    text = "\n".join(lines).strip("\n")
    room = max_bytes - size(heading)
    if size(text) > room:
        text = _fit(lines, _by_relevance(lines, failing), room)
    return (heading + text).encode()[:max_bytes].decode(errors="ignore").rstrip()


def says_not_installed(output: str) -> bool:
    """Whether the output tells of a tool or a dependency that is missing."""
    return any(text in output for text in gather(lambda language: language.output.not_installed))


def _telling_lines(output: str) -> list[str]:
    lines = (line.strip() for line in _lines(output))
    return [line for line in lines if line and not _SUMMARY.match(line) and not _FAILED_TASK.match(line)]


def _normalized(lines: list[str]) -> list[str]:
    return normalize("\n".join(lines)).split("\n") if lines else []


def _lines(output: str) -> list[str]:
    lines = plain(_LONE_CARRIAGE_RETURN.sub("\n", output)).split("\n")
    return [_shortened(line).rstrip() for line in lines]


def _shortened(line: str) -> str:
    """Of a long line, the start, and the surroundings of its first alarming word or else its end."""
    if len(line) <= _WIDTH:
        return line
    half = _WIDTH // 2
    start = len(line) - half
    if alarm := _ALARM.search(line, half):
        start = max(half, alarm.start() - 40)
    return f"{line[:half]}…{line[start : start + half]}"


def _without_root(output: str, root: Path) -> str:
    for spelling in (root.resolve(), root):
        output = output.replace(f"file://{spelling}/", "").replace(f"{spelling}/", "")
        output = re.sub(re.escape(str(spelling)) + r"(?![\w-])", ".", output)
    return output


def _faults(lines: list[str]) -> Iterator[str]:
    group = ""
    for line, next_line in zip(lines, [*lines[1:], ""], strict=False):
        if below := _PLACE_BELOW.match(next_line):
            yield f"{below['place']}: {line}"
        elif grouped := _GROUPED_FAULT.match(line):
            yield f"{group}: {grouped['fault']}"
        elif _FAULT.match(line):
            yield line
        elif _GROUPED_FAULT.match(next_line):
            group = line


def _heading(failing: list[str], max_bytes: int) -> str:
    if not failing:
        return ""
    names = plain("".join(f"FAILED {name[:200]}\n" for name in failing[:_MOST_TESTS_NAMED]))
    if len(failing) > _MOST_TESTS_NAMED:
        names += f"… and {len(failing) - _MOST_TESTS_NAMED} more\n"
    return clip(names, max_bytes) + "\n"


def _by_relevance(lines: list[str], failing: list[str]) -> Iterator[int]:
    """Indexes of lines, the most telling first. One may come more than once."""
    names = {re.split("::| > ", test)[-1][:100] for test in failing[:_MOST_TESTS_NAMED]} - {""}
    naming_a_test = _first(lines, 20, lambda line: any(name in line for name in names))
    faults = _first(lines, 200, _is_fault)
    alarms = _first(lines, 30, _ALARM.search)
    details = _first(lines, 12, lambda line: _ASSERTION_DETAIL.match(line.lstrip()))
    from_the_end = range(len(lines) - 1, -1, -1)

    # The core of the first faults, and how the output ends.
    yield from (*faults[:6], *details, *naming_a_test[:6], *from_the_end[:4])
    if not faults:
        yield from alarms[:8]
    # Their surroundings.
    for index in (*faults[:3], *naming_a_test[:4], *alarms[:2]):
        yield from range(max(0, index - 2), min(len(lines), index + 8))
    # The rest.
    yield from (*faults, *naming_a_test, *alarms, *from_the_end[:200])


def _is_fault(line: str) -> bool:
    line = line.strip()
    return bool(_FAULT.match(line) or _GROUPED_FAULT.match(line) or _PLACE_BELOW.match(line))


def _first(lines: list[str], most: int, is_wanted: Callable[[str], object]) -> list[int]:
    """Indexes of the first wanted lines. Of those that differ only in their numbers, two are enough."""
    indexes = []
    seen: Counter[str] = Counter()
    for index, line in enumerate(lines):
        if not is_wanted(line):
            continue
        shape = _NUMBER.sub("", line)
        seen[shape] += 1
        if seen[shape] <= 2:
            indexes.append(index)
        if len(indexes) == most:
            break
    return indexes


def _fit(lines: list[str], indexes: Iterable[int], room: int) -> str:
    """As many of these lines as fit in `room` bytes, in their own order, with a mark for each gap."""
    chosen: set[int] = set()
    for index in indexes:
        cost = size(lines[index] + "\n")
        if index - 1 not in chosen and index + 1 not in chosen:
            cost += size(_GAP + "\n")
        if index not in chosen and cost <= room:
            chosen.add(index)
            room -= cost
    kept = []
    for index in sorted(chosen):
        if index > 0 and index - 1 not in chosen:
            kept.append(_GAP)
        kept.append(lines[index])
    return "\n".join(kept)
