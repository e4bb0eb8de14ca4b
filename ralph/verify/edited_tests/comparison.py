"""Sets each old assertion beside the new one, so that a reviewer sees which promises the work has changed."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from ralph.model.text import clip, one_line
from ralph.project import file_kinds, syntax
from ralph.verify.checks.rules import failing, file_of
from ralph.verify.contents import Contents
from ralph.verify.edited_tests.reading import LARGEST_READ, read_test
from ralph.verify.stage_results import Results
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.source_text import ASSERTION, tests_in

_MOST_FILES = 100
_MOST_FAILURES = 200
_MOST_BYTES_EACH = 3000


@dataclass(frozen=True)
class _Test:
    path: str
    titles: tuple[str, ...]
    source: str
    code: str

    @property
    def id(self) -> str:
        return f"{self.path}::{' > '.join(self.titles)}"


def comparisons(work: CheckedWork, found: Results) -> Results:
    """The tests that fail as they were come first, and those whose own lines are all kept come last."""
    diff = work.diff
    paths = sorted(work.files.tests | set(work.files.inline))[:_MOST_FILES]
    paths = [path for path in paths if file_kinds.is_source(path) and max(diff.sizes(path)) <= LARGEST_READ]
    if diff.added.issuperset(paths):
        return Results()
    old = [test for path in paths for test in _tests_of(path, diff.before(path))]
    new = [test for path in paths for test in _tests_of(path, diff.after(path))]
    failures, successors = _failures(work, found, paths), _successors(work, found, old, new, paths)

    failed, changed, kept = [], [], []
    for test in old:
        failure = failures.get((test.path, test.titles)) or failures.get((test.path, ()))
        is_kept = [each.code for each in successors[test]] == [test.code]
        if failure and is_kept:
            kept.append(_compared(test, successors[test], failure))
        elif failure:
            failed.append(_compared(test, successors[test], failure))
        elif not is_kept:
            changed.append(_compared(test, successors[test], ""))
    failing_files = {path for path, _ in failures}
    around = [_around_the_tests(work, path, old, new, successors) for path in paths if path in failing_files]
    texts = [clip(text, _MOST_BYTES_EACH) for text in failed + around + changed + kept if text]
    return Results(comparisons=tuple(texts))


def _tests_of(path: str, file: Contents) -> list[_Test]:
    parsed = syntax.tests(path, file.text)
    if parsed is not None:
        return [_Test(path, test.names, test.source, test.code) for test in parsed]
    return [_Test(path, (name,), text, " ".join(text.split())) for name, text in tests_in(file.text).items()]


def _failures(work: CheckedWork, found: Results, paths: list[str]) -> dict[tuple[str, tuple[str, ...]], str]:
    """What the old tests say of the new code, by file and titles. A file that does not load has none."""
    failures: dict[tuple[str, tuple[str, ...]], str] = {}
    for name, result in found.old_test_results.items():
        failing_anyway = set(failing(work.results[name]))
        for test in [each for each in failing(result) if each not in failing_anyway][:_MOST_FAILURES]:
            text = read_test(test, work.diff.before, paths)
            key = (text.path, text.titles) if text else (file_of(test), ())
            failures.setdefault(key, one_line(result.messages.get(test) or "no message", 300))
    return failures


def _successors(
    work: CheckedWork, found: Results, old: list[_Test], new: list[_Test], paths: list[str]
) -> dict[_Test, list[_Test]]:
    """The test of the same name, else those known to replace it, else the new one that is most like it."""
    now = {(test.path, test.titles): test for test in reversed(new)}
    before = {(test.path, test.titles) for test in old}
    newcomers = [test for test in new if (test.path, test.titles) not in before]
    replacing: dict[tuple[str, tuple[str, ...]], list[_Test]] = {}
    for replacement in found.replacements[:_MOST_FAILURES]:
        if was := read_test(replacement.old, work.diff.before, paths):
            texts = filter(None, (read_test(test, work.diff.after, paths) for test in replacement.new[:20]))
            tests = [now[text.path, text.titles] for text in texts if (text.path, text.titles) in now]
            replacing[was.path, was.titles] = list(dict.fromkeys(tests))

    unchanged, successors = set(new), {}
    for test in old:
        key = (test.path, test.titles)
        if test in unchanged:
            successors[test] = [test]
        elif key in now:
            successors[test] = [now[key]]
        else:
            namesakes = [each for each in newcomers if each.titles[-1] == test.titles[-1]]
            successors[test] = replacing.get(key) or _most_alike(test, namesakes or newcomers)
    return successors


def _most_alike(test: _Test, others: list[_Test]) -> list[_Test]:
    words = set(test.code.split())

    def likeness(other: _Test) -> float:
        theirs = set(other.code.split())
        return len(words & theirs) / len(words | theirs)

    best = max(others, key=likeness, default=None)
    return [best] if best and (likeness(best) > 0.5 or best.titles == test.titles) else []


def _compared(test: _Test, successors: list[_Test], failure: str) -> str:
    lines = [test.id]
    if not successors:
        lines.append("  It is gone.")
    elif [each.id for each in successors] != [test.id]:
        lines.append(f"  Now: {', '.join(each.id for each in successors)}")
    if failure:
        lines.append(f"  As it was, it fails on the new code: {failure}")
    rows = list(_rows(test.source, "\n".join(each.source for each in successors)))
    only_grew = not failure and not any(side == "old" for side, _ in rows)
    if only_grew:
        return ""
    return "\n".join([*lines, *(f"  {side:>4}: {line}" for side, line in rows)])


def _around_the_tests(
    work: CheckedWork, path: str, old: list[_Test], new: list[_Test], successors: dict[_Test, list[_Test]]
) -> str:
    """How the file's imports, tables and helpers have changed. It may have moved along with its tests."""
    homes = [each.path for test in old if test.path == path for each in successors[test]]
    home = path if work.diff.changes[path].new or not homes else homes[0]
    before, after = work.diff.before(path).text, work.diff.after(home).text
    for test in old:
        if test.path == path:
            before = before.replace(test.source, "")
    for test in new:
        if test.path == home:
            after = after.replace(test.source, "")
    rows = [f"  {side:>4}: {line}" for side, line in _rows(before, after) if side != "same"]
    return "\n".join([f"{path}, outside its tests", *rows]) if rows else ""


def _rows(old_text: str, new_text: str) -> Iterator[tuple[str, str]]:
    """Each line that differs, and each assertion that does not. An old line comes just before its new one."""
    old, new = ([line.strip() for line in text.splitlines() if line.strip()] for text in (old_text, new_text))
    for change, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(
        None, old, new
    ).get_opcodes():
        was, now = old[old_start:old_end], new[new_start:new_end]
        if change == "equal":
            yield from (("same", line) for line in was if ASSERTION.search(line))
        elif len(was) == len(now):
            for old_line, new_line in zip(was, now, strict=True):
                yield from (("old", old_line), ("new", new_line))
        else:
            yield from (("old", line) for line in was)
            yield from (("new", line) for line in now)
