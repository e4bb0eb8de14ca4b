"""Finding tests in their source by the ids that runners give them, comparing them, and taking them out."""

import random
import subprocess
import sys

import pytest

from ralph.project import syntax

PYTHON = '''\
"""The cart."""

import json
import unittest
from datetime import date

import pytest
from shop import (
    Cart,
    refund,  # new
)

PRICES = [1, 2]


def priced(n):
    return json.dumps(n)


@pytest.fixture
def cart():
    return Cart()


# Every price counts.
@pytest.mark.parametrize("n", PRICES)
def test_price(cart, n):
    assert priced(n)


def test_shadow():
    date = Cart()
    assert date


class Shared:
    def test_shared(self):
        assert self.kind


class TestRefund(Shared):
    kind = "refund"

    class TestLate:
        def test_late(self):
            assert refund(date.today())


class Old(unittest.TestCase):
    def setUp(self):
        self.n = 1

    def amount(self):
        return 5

    def test_amount(self):
        assert self.amount()

    def test_n(self):
        assert self.n
'''
PYTHON_NAMES = [
    *("test_price[1]", "test_shadow", "TestRefund::TestLate::test_late", "TestRefund::test_shared"),
    *("Old::test_amount", "Old::test_n"),
]

SCRIPT = """\
// @vitest-environment jsdom
import { beforeEach, describe, expect, it, test } from "vitest";
import Shop, { Cart, type Price } from "./shop";

const prices: Price[] = [1, 2];

function adds(name: string) {
  it(`adds ${name}`, () => {});
}

describe("cart", () => {
  let cart: Cart;

  beforeEach(() => {
    cart = new Cart();
  });

  // Every price counts.
  it.each(prices)("costs %i", (n) => {
    expect(cart.add(n)).toBe(n);
  });

  it("costs 0", () => {});

  describe("food", () => {
    adds("milk");
  });
});

test.skip("it's open", () => {
  expect(new Shop()).toBeTruthy();
});
"""
SCRIPT_NAMES = ["cart > costs 1", "cart > costs 0", "cart > food > adds milk", "it's open"]
FILES = {"a.py": (PYTHON, PYTHON_NAMES), "a.ts": (SCRIPT, SCRIPT_NAMES)}


def without(path, text, *names):
    return syntax.without_tests(path, text, [f"{path}::{name}" for name in names])


def test_tests_are_listed_with_the_classes_and_blocks_around_them():
    assert ["::".join(test.names) for test in syntax.tests("a.py", PYTHON)] == [
        "test_price",
        *PYTHON_NAMES[1:],
    ]
    assert [test.names for test in syntax.tests("a.ts", SCRIPT)] == [
        *(("cart", "costs %i"), ("cart", "costs 0"), ("cart", "food", "adds ${name}"), ("it's open",)),
    ]


def test_a_test_has_its_decorators_and_modifiers():
    price = syntax.find_test("a.py", PYTHON, "a.py::test_price[a::b-[1]]")
    assert price.source.startswith('@pytest.mark.parametrize("n", PRICES)\ndef test_price(cart, n):')
    assert "parametrize" in price.code
    assert "skip" in syntax.find_test("a.ts", SCRIPT, "a.ts::it's open").code


@pytest.mark.parametrize(
    ("path", "text", "name"),
    [
        ("a.py", "def test_a(): no\ndef test_ab(): yes", "test_ab"),
        ("a.py", "def test_a(): no\ndef test_a(): yes", "test_a"),
        ("a.py", "if new:\n    async def test_a(): yes", "test_a"),
        ("a.py", "def should_add(): yes", "should_add"),
        ("a.py", "class A:\n def test_a(s): no\nclass TestB(A):\n def test_a(s): yes", "TestB::test_a"),
        ("a.js", "it('a', () => no); it('a', () => yes)", "a #2"),
        ("a.js", "it('bug', () => no); it('bug #2', () => yes)", "bug #2"),
        ("a.js", "it('a > b::c (d)', () => yes); it('a', () => no)", "a > b::c (d)"),
        ("a.js", r"it('it\'s \u00e9 ' + n, () => yes)", "it's é 3"),
        ("a.js", "it.each`a\n${1}`('$a is $b.c', () => yes)", "1 is 'x'"),
        ("a.js", "describe.each(t)('%s', () => { it('a', () => yes) }); it('a', () => no)", "x > a"),
        ("a.js", "describe(Cart, () => it('a', () => yes))", "Cart > a"),
        ("a.js", "for (const n of ['x']) it(n, () => no); ['y'].forEach((n) => it(n, () => yes))", "y"),
        ("a.js", "test('a', async (t) => { await t.test('b', () => yes) })", "a > b"),
        ("a.js", "test.describe('a', () => { test.skip(x, 'no'); test('b', () => yes) })", "a › b"),
        ("a.js", "describe('a', function () { it('b', () => yes) })", "a b"),
        ("a.js", "dbTest('a', { timeout: 1 }, () => yes)", "a"),
        ("a.js", "it.skipIf(ci)('a', yes)", "a"),
    ],
)
def test_an_id_leads_to_its_own_test(path, text, name):
    assert "yes" in syntax.find_test(path, text, f"{path}::{name}").code


@pytest.mark.parametrize(
    "id", ["a.py", "a.py::", "a.py::test_pric", "a.py::test_late", "a.py::Old::test_shadow"]
)
def test_an_id_of_no_test_finds_nothing(id):
    assert syntax.find_test("a.py", PYTHON, id) is None


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.py", "import json\n", "import json\nfrom shop import discount\n", []),
        ("a.py", "assert priced(n)", "assert (\n        priced(n)  # hm\n    )", []),
        ("a.py", "PRICES = [1, 2]", "PRICES = [1, 2]\nUNUSED = 1", []),
        ("a.py", "assert self.n\n", "assert self.n\nif __name__ == '__main__':\n    unittest.main()\n", []),
        ("a.py", "[1, 2]", "[1, 3]", ["test_price[1]"]),
        ("a.py", "return Cart()", "return Cart(1)", ["test_price[1]"]),
        ("a.py", "dumps", "loads", ["test_price[1]"]),
        ("a.py", "def test_shadow", "@pytest.mark.skip\ndef test_shadow", ["test_shadow"]),
        ("a.py", "return 5", "return 6", ["Old::test_amount"]),
        ("a.py", "self.n = 1", "self.n = 2", ["Old::test_amount", "Old::test_n"]),
        ("a.py", '"refund"', '"other"', ["TestRefund::test_shared"]),
        ("a.py", "@pytest.fixture", "@pytest.fixture(autouse=True)", PYTHON_NAMES),
        ("a.ts", "type Price }", "type Price, discount }", []),
        ("a.ts", "const prices", 'const { tax } = require("./tax");\nconst prices', []),
        ("a.ts", ";\n", "\r\n", []),
        ("a.ts", "[1, 2]", "[1, 3]", ["cart > costs 1"]),
        ("a.ts", '"milk"', '"milk", 2', ["cart > food > adds milk"]),
        ("a.ts", "new Cart()", "new Cart(1)", SCRIPT_NAMES[:3]),
        ("a.ts", 'describe("food"', 'describe.skip("food"', ["cart > food > adds milk"]),
        ("a.ts", "test.skip", "test", ["it's open"]),
    ],
)
def test_an_edit_changes_the_tests_that_depend_on_it_and_no_others(path, old, new, expected):
    text, names = FILES[path]
    assert old in text
    changed = syntax.changed_tests(path, text, text.replace(old, new), [f"{path}::{name}" for name in names])
    assert changed == [f"{path}::{name}" for name in expected]


def test_every_test_of_a_new_file_is_new():
    assert syntax.changed_tests("a.py", None, PYTHON, ["a.py::test_shadow"]) == ["a.py::test_shadow"]


def test_a_whole_file_has_changed_if_one_of_its_tests_has():
    assert syntax.changed_tests("a.py", PYTHON, "import os\n" + PYTHON, ["a.py"]) == []
    assert syntax.changed_tests("a.py", PYTHON, PYTHON + "def test_b(): go()\n", ["a.py"]) == ["a.py"]


def test_a_test_from_another_file_changes_with_the_code_that_brings_it_in():
    old, ids = "class TestA(Shared):\n    n = 1\n", ["a.py::TestA::test_shared"]
    assert syntax.changed_tests("a.py", old, f"import os\n{old}def test_b(): go()\n", ids) == []
    assert syntax.changed_tests("a.py", old, old.replace("1", "2"), ids) == ids


def test_python_tests_go_with_what_only_they_used():
    assert without("a.py", PYTHON, *(name for name in PYTHON_NAMES if name != "test_shadow")) == (
        '"""The cart."""\n\nfrom shop import (\n    Cart,\n)\n\n\n'
        "def test_shadow():\n    date = Cart()\n    assert date\n"
    )


def test_script_tests_go_with_what_only_they_used():
    assert without("a.ts", SCRIPT, "cart > costs 1", "cart > food > adds milk", "it's open") == (
        '// @vitest-environment jsdom\nimport { describe, it } from "vitest";\n\n'
        'describe("cart", () => {\n  it("costs 0", () => {});\n});\n'
    )


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", "import os\n\n\ndef test_x(): pass\n\n\nN = 1\n", "import os\n\nN = 1\n"),
        (
            "a.py",
            "if TYPE_CHECKING:\n    from a import A\nN = 1\ndef test_x(a: 'A'): pass\n",
            "N = 1\n",
        ),
        (
            "a.py",
            "if a:\n    def test_x(): pass\nelse:\n    N = 1\nM = N\n",
            "if a:\n    pass\nelse:\n    N = 1\nM = N\n",
        ),
        (
            "a.js",
            "import {\n  a,\n  b,\n  c,\n} from 'm'\nit('test_x', () => b)\ngo(a, c)\n",
            "import { a, c } from 'm'\ngo(a, c)\n",
        ),
        (
            "a.js",
            "const { a, b: c } = require('m');\nit('test_x', () => c);\ngo(a);\n",
            "const { a } = require('m');\ngo(a);\n",
        ),
        (
            "a.js",
            "let spy;\nbeforeEach(() => {\n  spy = mute();\n});\nit('test_x', () => spy);\n",
            "beforeEach(() => {\n  mute();\n});\n",
        ),
        ("a.js", "go()\nit('test_x', f)\n;[1].forEach(f)\n", "go()\n;[1].forEach(f)\n"),
        ("a.js", "go()\n;[1].forEach(() => it('test_x', f))\nstop()\n", "go()\nstop()\n"),
        (
            "a.js",
            "import './setup'\nimport a from 'a'\nit('test_x', f)\n",
            "import './setup'\nimport a from 'a'\n",
        ),
        ("a.js", "export const a = 1\nit('test_x', () => a)\n", "export const a = 1\n"),
    ],
)
def test_a_removal_leaves_the_rest_as_it_worked_and_as_a_formatter_would(path, text, expected):
    assert without(path, text, "test_x") == expected


def test_a_group_stays_for_tests_that_come_from_another_file():
    text = "describe('a', () => {\n  shared();\n  it('b', f);\n});\n"
    kept = syntax.without_tests("a.js", text, ["a.js::a > b"], keep=["a.js::a > c"])
    assert kept == "describe('a', () => {\n  shared();\n});\n"


@pytest.mark.parametrize("path", FILES)
@pytest.mark.parametrize("seed", range(25))
def test_a_removal_takes_out_those_tests_and_changes_no_other(path, seed):
    chance = random.Random(seed)
    text, names = FILES[path]
    line_end = chance.choice(["\n", "\r\n"])
    mark = chance.choice(["", "\ufeff"])
    gone = chance.sample(names, chance.randint(0, len(names)))
    kept = [f"{path}::{name}" for name in names if name not in gone]
    saved = mark + text.replace("\n", line_end)

    result = without(path, saved, *gone)

    assert result == mark + without(path, text, *gone).replace("\n", line_end)
    assert syntax.tests(path, result) == [syntax.find_test(path, saved, id) for id in kept]
    if path == "a.py":  # in the script, a hook goes with the variable that it sets
        assert syntax.changed_tests(path, saved, result, kept) == []
        for command in (["check", "--select=F,E4,W,I"], ["format", "--diff"]):
            ruff = [sys.executable, "-m", "ruff", *command, "--isolated", "--stdin-filename=a.py"]
            ran = subprocess.run(ruff, input=result.removeprefix(mark).encode(), capture_output=True)
            assert ran.returncode == 0, ran.stdout + ran.stderr
