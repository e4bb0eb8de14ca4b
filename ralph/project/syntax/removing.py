"""Takes tests out of a file, with all that was there only for them."""

from collections.abc import Iterable, Iterator

from ralph.project.languages.support import layout
from ralph.project.languages.support.grammar import Binding, Statement
from ralph.project.languages.support.syntax_tree import Edit, edited, end, parts, start
from ralph.project.syntax.outline import Outline, PlacedTest, everything_in, members, names_of
from ralph.project.syntax.source import Source, parse

_Key = tuple[tuple[str, ...], tuple[str, ...]]
"""A binding, by the titles around it and by its names. Unlike a node, it is the same after an edit."""


def without_tests(path: str, text: str, ids: Iterable[str], keep: Iterable[str] = ()) -> str | None:
    """The text without these tests, the groups that they leave empty, and what only they used.

    The id of one case takes out the test with all its cases. An id that `find_test` does not find takes out
    nothing. A test that several classes inherit stays while one of them needs it. If `tests` of the result is
    empty, no test is left.

    `keep` has the ids of other tests that ran from this file. Their groups stay, which matters for those that
    a base class or a function brings in from another file.
    """
    outline = Outline.of(path, text)
    if outline is None:
        return None
    used = {key for key, _, _, is_used in _bindings(outline) if is_used}
    going = {test for id in ids for test in outline.find(id)}
    groups = {group for id in keep for group in outline.groups_of(id)}
    source = _without(outline.source, _left_empty(outline, going, groups))
    while source and source.text != text:
        text = source.text
        source = _pruned(Outline(source), used)
    return source.text if source else None


def _left_empty(outline: Outline, going: set[PlacedTest], groups: set[Statement]) -> list[Statement]:
    """The statements that lead only to tests that are going."""
    needed = {each for test in outline.tests if test not in going for each in (*test.groups, test.statement)}
    empty = {each for test in going for each in (*test.groups[1:], test.statement)} - needed - groups
    while True:
        inside = {each for statement in empty for each in (statement, *everything_in(statement))}
        staying = [each for each in everything_in(outline.top) if each not in inside]
        wanted = {name for each in staying for name in outline.uses(each) - set(names_of(each))}
        # A base class, or a condition that also defines something, stays for those who use it.
        kept = {each for each in empty if each.role == "group" and wanted.intersection(_offered(each))}
        if not kept:
            return list(empty)
        empty -= kept


def _offered(group: Statement) -> list[str]:
    if group.is_scope:
        return names_of(group)
    return [name for member in members(group) for name in names_of(member)]


def _pruned(outline: Outline, once_used: set[_Key]) -> Source | None:
    """Without the definitions that have lost their last use. That may leave others unused."""
    unused: dict[Statement, list[Binding]] = {}
    for key, statement, binding, is_used in _bindings(outline):
        if not is_used and key in once_used and _may_be_pruned(statement):
            unused.setdefault(statement, []).append(binding)
    source = outline.source
    whole = [statement for statement, gone in unused.items() if len(gone) == len(statement.bindings)]
    if whole:
        names = {name for statement in whole for name in names_of(statement)}
        return _tidied(_without(source, whole + _hollowed(outline.top, whole)), names)
    edits = []
    for statement, gone in unused.items():
        edits += source.grammar.unbind(statement, [binding.node for binding in gone], source.text)
    names = {name for gone in unused.values() for binding in gone for name in binding.names}
    return _tidied(parse(source.path, edited(source.text, edits)), names)


def _may_be_pruned(statement: Statement) -> bool:
    if statement.node.kind() == "export_statement":
        return False
    if statement.role == "group":
        return not any(each.role == "test" for each in everything_in(statement))
    return statement.role in ("definition", "import")


def _hollowed(top: Statement, going: list[Statement]) -> list[Statement]:
    """Conditions such as `if TYPE_CHECKING:` in which nothing is left."""
    conditions = [each for each in everything_in(top) if not each.is_scope]
    touched = [each for each in conditions if any(child in going for child in each.children)]
    return [each for each in touched if all(child in going or child.is_filler for child in each.children)]


def _bindings(outline: Outline) -> Iterator[tuple[_Key, Statement, Binding, bool]]:
    """Each binding, and whether another statement uses it. Members of helper classes are left alone."""
    anywhere = {name for each in everything_in(outline.top) for name in outline.uses(each) - _declared(each)}
    scopes: list[tuple[tuple[str, ...], Statement]] = [((), outline.top)]
    while scopes:
        titles, scope = scopes.pop()
        nearby = _used_within(scope, outline)
        for statement in members(scope):
            if statement.is_scope and any(each.role == "test" for each in everything_in(statement)):
                scopes.append(((*titles, statement.title.text if statement.title else ""), statement))
            for binding in statement.bindings:
                is_used = any(
                    name in (anywhere if name.startswith(".") else nearby) for name in binding.names
                )
                yield (titles, binding.names), statement, binding, is_used


def _used_within(scope: Statement, outline: Outline) -> set[str]:
    found: set[str] = set()
    for statement in members(scope):
        inside = [] if statement.is_scope else [child.node for child in statement.children]
        found |= outline.source.grammar.uses(statement.node, inside) - _declared(statement)
    return found


def _declared(statement: Statement) -> set[str]:
    return set(names_of(statement))


def _without(source: Source, statements: list[Statement]) -> Source | None:
    """One at a time and from the end, as the layout around each depends on what is left."""
    spans = {(start(each.node), end(each.node)): each for each in statements}
    outermost = [
        span for span in spans if not any(o != span and o[0] <= span[0] < span[1] <= o[1] for o in spans)
    ]
    current: Source | None = source
    for span in sorted(outermost, reverse=True):
        if current is None:
            return None
        current = parse(source.path, edited(current.text, [_removal(current, span[0], spans[span])]))
    return current


def _removal(source: Source, position: int, statement: Statement) -> Edit:
    node = source.root
    while node == source.root or start(node) != position or node.kind() != statement.node.kind():
        node = next(part for part in parts(node) if start(part) <= position < end(part))
    block = node.ancestors()[0]
    if source.grammar.empty_block and block != source.root and len(parts(block)) == 1:
        return Edit(start(node), len(source.text[: end(node)].rstrip()), source.grammar.empty_block)
    return layout.removal(node, source.text)


def _tidied(source: Source | None, removed: set[str]) -> Source | None:
    while source and (edits := source.grammar.tidy(source.root, source.text, removed)):
        source = parse(source.path, edited(source.text, edits))
    return source
