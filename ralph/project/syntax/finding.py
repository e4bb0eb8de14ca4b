"""Finds tests in their source, and tells which of them an edit has changed."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from ralph.project.languages.support.syntax_tree import own_end, start
from ralph.project.syntax.outline import Outline, PlacedTest, everything_in, members

_outline = lru_cache(maxsize=8)(Outline.of)  # a file is asked about once for each of its tests


@dataclass(frozen=True)
class Test:
    __test__ = False  # pytest would collect it by its name

    names: tuple[str, ...]
    """Those of the classes or describe blocks around it, and its own. A template is left as it is written."""
    code: str
    """Its tokens, without comments, docstrings or formatting, but with decorators and modifiers."""
    source: str


def tests(path: str, text: str) -> list[Test] | None:
    """Each test once, however many cases it has. The list is empty if the file has no test."""
    outline = _outline(path, text)
    if outline is None:
        return None
    return [_described(test, outline) for test in outline.tests]


def find_test(path: str, text: str, id: str) -> Test | None:
    """None also for a test that is not written in this file, such as one inherited from another."""
    outline = _outline(path, text)
    if outline is None:
        return None
    return next((_described(test, outline) for test in outline.find(id)), None)


def code_needed_by(path: str, text: str, id: str) -> str:
    """The tokens of a test, and of the tables, helpers and set-up that it uses from this file."""
    outline = _outline(path, text)
    if outline is None:
        return ""
    needed = {statement for test in outline.find(id) for statement in outline.needs(test)}
    return "\n".join(outline.code(each) for each in sorted(needed, key=lambda each: start(each.node)))


def imports_needed_by(path: str, text: str, id: str) -> set[str]:
    """The origin of each imported name that a test uses, itself or through what it needs here."""
    outline = _outline(path, text)
    if outline is None:
        return set()
    used = {name for test in outline.find(id) for each in outline.needs(test) for name in outline.uses(each)}
    found = set()
    for statement in (each for each in members(outline.top) if each.role == "import"):
        rest = outline.source.tokens(statement.node, {binding.node for binding in statement.bindings})
        module = [token for token in rest if token not in (",", "(", ")")]
        for binding in statement.bindings:
            if not used.isdisjoint(binding.names):
                tokens = list(outline.source.tokens(binding.node, set()))
                is_renamed = tokens[0] not in binding.names  # `import a.b` gives the same name as `import a`
                found.add(" ".join(module + (tokens if is_renamed else tokens[:1])))
    return found


def changed_tests(path: str, old: str | None, new: str, ids: Iterable[str]) -> list[str] | None:
    """Those of the ids whose test is new, or differs in its own code or in what it uses from this file.

    An id that names only the file stands for any of its tests. One whose test is not written in the file
    counts as changed if anything but tests and imports has changed.
    """
    after = _outline(path, new)
    if after is None:
        return None
    if old is None:
        return list(ids)
    before = _outline(path, old)
    if before is None:
        return None
    known = {_fingerprint(test, before) for test in before.tests}
    rest_differs = _rest(before) != _rest(after)

    def is_changed(id: str) -> bool:
        found = after.tests if id in (path, f"{path}::") else after.find(id)
        if not found:
            return rest_differs
        same = known | {_fingerprint(test, before) for test in before.find(id)}
        return any(_fingerprint(test, after) not in same for test in found)

    return [id for id in ids if is_changed(id)]


def _described(test: PlacedTest, outline: Outline) -> Test:
    node, text = test.statement.node, outline.source.text
    indent = text[text.rfind("\n", 0, start(node)) + 1 : start(node)]
    source = text[start(node) : own_end(node)].rstrip()
    return Test(test.names, outline.code(test.statement), indent + source if indent.isspace() else source)


def _fingerprint(test: PlacedTest, outline: Outline) -> tuple[tuple[str, ...], frozenset[str]]:
    return test.names, frozenset(outline.code(statement) for statement in outline.needs(test)) - {""}


def _rest(outline: Outline) -> set[str]:
    statements = everything_in(outline.top)
    return {outline.code(each) for each in statements if each.role not in ("test", "import")} - {""}
