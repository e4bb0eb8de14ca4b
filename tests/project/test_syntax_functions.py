"""Listing a file's functions, and emptying one. What is emptied is run, to see that it does nothing."""

import asyncio
import shutil
import subprocess

import pytest

from ralph.project import syntax

PYTHON = '''\
import abc
from contextlib import contextmanager
from typing import Protocol, overload

calls = []
double = lambda n: calls.append(n) or n * 2


@overload
def price(n: int) -> int: ...
def price(n):
    """Größe."""
    def inner():
        yield n
    calls.append(n)  # noted
    return list(inner())


def one_line(): return 1


def numbers():
    yield 1


async def later():
    yield 1


@contextmanager
def opened():
    calls.append("open")
    yield 1


def todo():
    """Not yet."""
    return None


class Shape(Protocol):
    def area(self): ...


class Cart:
    @abc.abstractmethod
    def kind(self):
        raise NotImplementedError

    def refund(self):
        raise NotImplementedError

    @property
    def total(self):
        return 1

    @total.setter
    def total(self, value):
        calls.append(value)
'''

JAVASCRIPT = """\
class Base { constructor(n) { this.n = n; } }
class Cart extends Base {
  constructor(n) {
    const twice = n * 2;
    super(twice);
    this.items = [];
  }
  get total() { return 1; }
  add = (item) => ({
    item,
  });
  *each() { yield 1; }
  async save() { throw new Error("not implemented"); }
}
"""


def names(path, text):
    return [function.name for function in syntax.functions(path, text)]


def loaded_without(name):
    module = {}
    exec(syntax.emptied("shop.py", PYTHON, name), module)
    return module


def test_python_functions_have_qualified_names_and_leave_out_those_that_do_nothing():
    assert names("shop.py", PYTHON) == [
        *("double", "price", "price.inner", "one_line", "numbers", "later", "opened"),
        *("Cart.refund", "Cart.total", "Cart.total.setter"),
    ]
    assert [stub.name for stub in syntax.stubs("shop.py", PYTHON)] == ["todo"]
    assert syntax.emptied("shop.py", PYTHON, "todo") == PYTHON


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("export async function load() { go() }", ["load"]),
        ("export const f = (async () => go()) as Loader", ["f"]),
        ("export default function () { go() }", ["default"]),
        ("export default function App() { return <p /> }", ["App"]),
        ("export default memo(() => <p />)", ["default"]),
        ("export default { fetch(request) { go() } }", ["default.fetch"]),
        ("exports.f = function () { go() }; module.exports.g = () => go()", ["f", "g"]),
        ("module.exports = { a() { go() }, 'b-c': () => go() }", ["a", "b-c"]),
        ("module.exports = () => go()", ["module.exports"]),
        ("Cart.prototype.total = function () { go() }", ["Cart.total"]),
        ("const api = { cards: { list() { go() } } }", ["api.cards.list"]),
        ("const Card = React.memo(forwardRef((props, ref) => <p />))", ["Card"]),
        ("class A { #f = () => 1; get x() { go() } set x(v) { go() } }", ["A.#f", "A.x", "A.x.setter"]),
        ('app.post("/cards", auth, wrap((req, res) => go()))', ['app.post("/cards")']),
        ('app.route("/a").get(() => go()).put(() => go())', ['app.get("/a")', 'app.put("/a")']),
        ("app.use(() => go()); app.use(() => stop())", ["app.use()", "app.use()#2"]),
        ('function make() { app.get("/", () => go()) }', ["make", 'make.app.get("/")']),
        ("function A() { useEffect(() => go()); const f = useCallback(() => go()) }", ["A", "A.f"]),
        ("const list = procedure.input(schema).query(() => go())", ["list"]),
        ("const ids = cards.map((card) => card.id)", []),
        ("(function () { function f() { go() } })()", ["f"]),
        ("function f(a: string): void; function f(a) { go() } function g() { /* later */ }", ["f"]),
        ("abstract class A { abstract f(): void; constructor(private a: A) { super() } }", []),
    ],
)
def test_a_script_function_is_named_by_what_holds_it(text, expected):
    assert names("app.tsx", text) == expected


@pytest.mark.parametrize(
    "text",
    [
        'const real = await importOriginal<typeof import("./db")>()',
        'export type * from "./types"',
        "interface Box<in out T> { value: T }",
        "type Create = {\n  <T>(a: T): Store<T>\n\n  <T extends A>(): () => void\n}",
        'const link = <a href="?a=1&b=2">Q&A & more, R&D</a>',
    ],
)
def test_valid_code_that_the_parser_does_not_know_is_read_and_left_as_it_is(text):
    whole = f"{text}\nit('a & b', function () {{ go() }})\nfunction f() {{ go() }}\n"
    assert syntax.emptied("a.tsx", whole, "f").startswith(text)
    assert syntax.find_test("a.tsx", whole, "a.tsx::a & b")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.go", "func f() {}"),
        ("a.py", "def f(:\n    go()"),
        ("a.js", "function f() { go()"),
        ("a.ts", "f(1,"),
    ],
)
def test_there_is_no_answer_for_another_language_or_for_broken_code(path, text):
    assert syntax.functions(path, text) is None
    assert syntax.emptied(path, text, "f") is None
    assert syntax.tests(path, text) is None
    assert syntax.find_test(path, text, f"{path}::f") is None
    assert syntax.changed_tests(path, None, text, []) is None
    assert syntax.without_tests(path, text, []) is None


@pytest.mark.parametrize(
    "path", ["a.py", "a.js", "a.mjs", "a.cjs", "a.jsx", "a.ts", "a.mts", "a.cts", "a.tsx"]
)
@pytest.mark.parametrize("text", ["", "\n", "\ufeff"])
def test_an_empty_file_has_no_functions(path, text):
    assert syntax.functions(path, text) == []


@pytest.mark.parametrize(
    ("path", "one", "other", "same"),
    [
        (
            "a.py",
            "def f(a): return g('x', a)",
            'def f(\n  a,\n):\n  "Doc."\n  return (g("x", a,))  # hm',
            True,
        ),
        ("a.py", "def f(): return 'a' 'b', 1", 'def f(): return ("ab", 1)', True),
        ("a.py", "def f(): return (a + b) * c", "def f(): return a + b * c", False),
        ("a.py", "def f(): return (a,)", "def f(): return (a)", False),
        ("a.py", "def f():\n if a:\n  b()\n  c()", "def f():\n if a:\n  b()\n c()", False),
        ("a.py", "def f(): return 'a\\n b'", "def f(): return 'a\\n c'", False),
        ("a.py", "def f(): return f'{a:>3}'", "def f(): return f'{a:>4}'", False),
        ("a.py", "def f(): return f'{a:{b}d}'", "def f(): return f'{a:{b}x}'", False),
        ("a.py", "def f(): go()", "@cache\ndef f(): go()", False),
        ("a.js", "f = a => g({'b': 'x'})", 'f = (a) => /* hm */ g({\n  b: "x",\n});', True),
        ("a.jsx", "f = () => <p>a b</p>", "f = () => (\n  <p>\n    a\n    b\n  </p>\n);", True),
        ("a.js", "f = () => `a  b`", "f = () => `a b`", False),
        ("a.js", "f = () => (a || b) && c", "f = () => a || b && c", False),
        ("a.js", "f = () => { for (a;;) go() }", "f = () => { for (;;a) go() }", False),
    ],
)
def test_code_differs_only_if_more_than_its_formatting_does(path, one, other, same):
    [first], [second] = syntax.functions(path, one), syntax.functions(path, other)
    assert (first.code == second.code) is same


def test_a_longer_function_is_larger_whatever_its_comments():
    short, long = syntax.functions("a.py", "def a():\n  # a b c d e f g h\n  go()\ndef b():\n  go(1, 2)")
    assert short.size < long.size


def test_an_emptied_python_function_does_nothing_and_returns_nothing():
    for name in ("price", "double"):
        module = loaded_without(name)
        assert module[name](3) is None
        assert module["calls"] == []
    assert loaded_without("price")["price"].__doc__ == "Größe."
    assert loaded_without("one_line")["one_line"]() is None
    assert loaded_without("Cart.refund")["Cart"]().refund() is None
    assert syntax.emptied("shop.py", PYTHON, "missing") is None


def test_an_emptied_python_generator_is_still_one():
    async def collect(generator):
        return [each async for each in generator]

    assert list(loaded_without("numbers")["numbers"]()) == []
    assert asyncio.run(collect(loaded_without("later")["later"]())) == []
    module = loaded_without("opened")
    with module["opened"]() as value:
        assert (value, module["calls"]) == (None, [])


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize(
    ("name", "expression", "printed"),
    [
        ("Cart.constructor", "cart.n, cart.items", "2 undefined"),
        ("Cart.total", "cart.total", "undefined"),
        ("Cart.add", "cart.add(1)", "undefined"),
        ("Cart.each", "[...cart.each()]", "[]"),
        ("Cart.save", "await cart.save()", "undefined"),
    ],
)
def test_an_emptied_javascript_function_does_nothing_and_returns_nothing(name, expression, printed):
    text = syntax.emptied("cart.js", JAVASCRIPT, name)
    script = f"{text}const cart = new Cart(1); console.log({expression});"
    ran = subprocess.run(["node", "--input-type=module"], input=script, capture_output=True, text=True)
    assert ran.stdout.strip() == printed, ran.stderr
    assert text.count("\n") == JAVASCRIPT.count("\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("function f() { return g() }", "function f() { if (1) return undefined as never; return g() }"),
        ("function f() { g() }", "function f() { if (1) return; g() }"),
        ("const f = () => ({ a })", "const f = () => 1 ? undefined as never : ({ a })"),
        (
            "class A { a: T; b?: T; constructor() { this.a = g() } }",
            "class A { a!: T; b?: T; constructor() { if (1) return; this.a = g() } }",
        ),
    ],
)
def test_an_emptied_typescript_function_keeps_its_types_and_its_imports_in_use(text, expected):
    assert syntax.emptied("a.ts", text, names("a.ts", text)[0]) == expected


def test_emptying_keeps_the_byte_order_mark_the_line_endings_and_undecoded_bytes():
    text = "\ufeff# caf\udce9 😀\r\ndef f():\r\n    if a:\r\n        b()  # é\r\nx = 1"
    assert syntax.emptied("a.py", text, "f") == "\ufeff# caf\udce9 😀\r\ndef f():\r\n    pass\r\n\r\nx = 1"
