"""The statements of a test file for Vitest, Jest, node:test, Bun, Mocha or Playwright."""

from ast_grep_py import SgNode

from ralph.project.languages.node.syntax import names, titles
from ralph.project.languages.support.grammar import Binding, Statement
from ralph.project.languages.support.syntax_tree import descendants, field_text, kind_of, parts

HOOKS = {"before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll"}
_TESTS = {"it", "test", "specify", "xit", "fit", "xtest"}
_GROUPS = {"describe", "suite", "context", "xdescribe", "fdescribe"}
_TABLES = {"each", "for"}
_MODIFIERS = {
    *("only", "skip", "todo", "fixme", "fail", "fails", "failing", "skipIf", "runIf", "if", "todoIf"),
    *("concurrent", "sequential", "serial", "parallel", "shuffle", *_TABLES),
}
_TEXT = ("string", "template_string")


def statements(block: SgNode) -> list[Statement]:
    if block.kind() not in ("program", "statement_block"):
        return [_statement(block)]
    return [_statement(node) for node in parts(block)]


def call_in(statement: SgNode) -> SgNode | None:
    node = statement
    while node.kind() in ("expression_statement", "await_expression", "unary_expression"):
        node = parts(node)[0]
    return node if node.kind() == "call_expression" else None


def callee_words(call: SgNode) -> list[str]:
    """`it`, `skip` and `each`, for `it.skip.each(table)(...)`."""
    words = []
    link = call
    while inner := link.field("function") or link.field("object"):
        if link.kind() == "member_expression":
            words.append(field_text(link, "property"))
        link = inner
    return [link.text() if link.is_leaf() else "", *reversed(words)]


def _statement(node: SgNode) -> Statement:
    if node.kind() == "import_statement":
        return Statement(node, "import", bindings=_imported(node))
    call = call_in(node)
    if call and (found := _test_or_group(node, call)):
        return found
    declaration = node.field("declaration") or node
    bindings = [Binding(name, (name.text(),)) for name in names.declared(declaration)]
    if bindings and _only_imports(declaration):
        return Statement(node, "import", bindings=bindings)
    children = [child for block in _blocks(node) for child in statements(block)]
    if _has_tests(children):  # a loop, a condition, or a function that defines tests
        return Statement(node, "group", bindings=bindings, children=children, runs=not bindings)
    if bindings or node.kind() in ("empty_statement", "hash_bang_line"):
        return Statement(node, "definition", bindings=bindings)
    if call and kind_of(call.field("function")) == "identifier":
        return Statement(node, "set-up", includes=(field_text(call, "function"),))
    return Statement(node, "set-up")


def _test_or_group(node: SgNode, call: SgNode) -> Statement | None:
    words = callee_words(call)
    arguments = parts(call.field("arguments"))
    if not arguments or arguments[0].kind() in names.FUNCTIONS or HOOKS.intersection(words):
        return None
    if not set(words[1:]) <= _MODIFIERS | _GROUPS | _TESTS:
        return None
    callbacks = [each for each in arguments[1:] if each.kind() in names.FUNCTIONS]
    has_text = arguments[0].kind() in _TEXT
    title = titles.of(arguments[0], has_table=bool(_TABLES.intersection(words)))
    is_test = words[0] in _TESTS and not _GROUPS.intersection(words)
    if is_test:
        is_condition = len(words) > 1 and not has_text and not callbacks  # test.skip(isMobile, "why")
        return None if is_condition else Statement(node, "test", title)
    children = [
        child for each in callbacks for body in each.field_children("body") for child in statements(body)
    ]
    if _GROUPS.intersection(words) or (has_text and _has_tests(children)):
        named = tuple(each.text() for each in arguments[1:] if each.kind() == "identifier")
        return Statement(node, "group", title, children=children, includes=named)
    if has_text and callbacks and (len(words) == 1 or words[-1] != "test" or words[0] == "Deno"):
        return Statement(node, "test", title)  # under a name of the project's own, as from test.extend()
    return None


def _blocks(node: SgNode) -> list[SgNode]:
    """The outermost bodies within a statement."""
    if node.kind() == "statement_block":
        return [node]
    found = []
    for inner in descendants(node, not_into=("statement_block", "arrow_function", "expression_statement")):
        if inner.kind() == "arrow_function":
            found += inner.field_children("body")
        elif inner.kind() in ("statement_block", "expression_statement"):
            found.append(inner)
    return found


def _has_tests(children: list[Statement]) -> bool:
    """A project's own kind of test does not count here, as many a helper takes a text and a function."""
    for child in children:
        call = call_in(child.node)
        if child.role == "group" or (
            child.role == "test" and call and _TESTS.intersection(callee_words(call))
        ):
            return True
    return False


def _imported(node: SgNode) -> list[Binding]:
    bindings = []
    for item in descendants(node, not_into=("import_specifier", "namespace_import", "import_attribute")):
        if item.kind() in ("identifier", "import_specifier", "namespace_import"):
            bindings.append(Binding(item, ([item, *parts(item)][-1].text(),)))
    return bindings


def _only_imports(declaration: SgNode) -> bool:
    if declaration.kind() not in names.VARIABLES:
        return False
    for declarator in parts(declaration):
        value = declarator.field("value")
        while value and value.kind() in ("await_expression", "member_expression", "as_expression"):
            value = parts(value)[0]
        if not value or field_text(value, "function") not in ("require", "import"):
            return False
    return True
