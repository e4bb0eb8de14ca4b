"""Reads a project's own Python script, to learn whether a run that failed got to its end."""

import ast
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace

_EXITS = {"sys.exit", "exit", "quit", "os._exit", "SystemExit"}
_PRINTS = {"print", "sys.stdout.write", "sys.stderr.write"}
_STARTS_A_PROGRAM = re.compile(r"subprocess\.\w+|os\.system|\w+\.main")
_UNCAUGHT = re.compile(r"^Traceback \(most recent call last\):\n.* in (<module>|_run_module_as_main)$", re.M)
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_WORD = re.compile(r"(?<![%{\\\w])[A-Za-z]{3,}")


def went_on(source: str, output: str) -> bool | None:
    """Whether the script had nothing left to check when it failed. None if that is not clear."""
    if _UNCAUGHT.search(output):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            script = _Script(ast.parse(source), output)
    except (SyntaxError, ValueError, RecursionError):
        return None
    if script.has_stopped:
        return False
    return (script.has_a_last_exit and script.checks_several_things and not script.is_unclear) or None


@dataclass(frozen=True)
class _Place:
    is_last: bool = True
    """Nothing is left to check."""
    in_loop: bool = False
    in_handler: bool = False
    is_for_one_item: bool = False
    """In a function that a loop calls."""
    returns_the_code: bool = False
    """As `main` does in `sys.exit(main())`."""


class _Script:
    """Its ways out, less those that the run's output rules out."""

    def __init__(self, tree: ast.Module, output: str) -> None:
        self._output = output
        self._functions = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        self._quitters = {name for name, function in self._functions.items() if _only_quits(function)}
        self._seen: set[tuple[str, _Place]] = set()
        self.has_stopped = self.is_unclear = self.has_a_last_exit = False
        self.checks_several_things = any(
            isinstance(node, _LOOPS) or (isinstance(node, ast.If) and not _calls([node], _EXITS))
            for node in ast.walk(tree)
        )
        self._block(tree.body, _Place())
        for name in self._functions.keys() - self._quitters - {name for name, _ in self._seen}:
            self._function(name, _Place(is_last=False, in_loop=True))

    def _function(self, name: str, caller: _Place, *, returns_the_code: bool = False) -> None:
        place = replace(
            caller,
            in_loop=False,
            is_for_one_item=caller.in_loop or caller.is_for_one_item,
            returns_the_code=returns_the_code,
        )
        if (name, place) not in self._seen:
            self._seen.add((name, place))
            self._block(self._functions[name].body, place)

    def _block(self, body: list[ast.stmt], place: _Place) -> None:
        last_check = max((index for index, each in enumerate(body) if self._may_check(each)), default=0)
        for index, statement in enumerate(body):
            here = replace(place, is_last=place.is_last and index >= last_check)
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                continue
            if isinstance(statement, ast.If):
                self._expression(statement.test, here, [])
                for taken, other in (statement.body, statement.orelse), (statement.orelse, statement.body):
                    skips_checks = any(map(self._may_check, other))
                    self._block(taken, replace(here, is_last=here.is_last and not skips_checks))
            elif isinstance(statement, ast.For | ast.While):
                self._expression(
                    statement.iter if isinstance(statement, ast.For) else statement.test, here, []
                )
                within = replace(here, is_last=False, in_loop=True)
                self._block(
                    statement.body, replace(within, is_for_one_item=here.in_loop or here.is_for_one_item)
                )
                self._block(statement.orelse, here)
            elif isinstance(statement, ast.Try):
                self._block(statement.body + statement.orelse + statement.finalbody, here)
                for handler in statement.handlers:
                    self._handler(handler, statement, here)
            elif isinstance(statement, ast.With):
                self._block(statement.body, here)
            else:
                self._simple(statement, here, _calls(body[max(0, index - 3) : index], _PRINTS, nested=False))

    def _handler(self, handler: ast.ExceptHandler, attempt: ast.Try, place: _Place) -> None:
        """An exception that is caught outside of all loops may have cut any of them short."""
        self._block(handler.body, replace(place, is_last=False, in_handler=True))
        has_much_to_do = _calls(attempt.body, self._functions) or _has(attempt.body, (*_LOOPS, ast.Assert))
        if has_much_to_do and not (place.in_loop or place.is_for_one_item):
            self.is_unclear |= self._was_said(handler.body[:1]) is not False

    def _simple(self, statement: ast.stmt, place: _Place, said: list[ast.Call]) -> None:
        self._expression(statement, place, said)
        value = statement.value if isinstance(statement, ast.Return) else None
        if value and place.returns_the_code:
            self._exit(value, place, said)
        elif isinstance(statement, ast.Return | ast.Break) and not (place.is_last or place.is_for_one_item):
            gives_a_message = place.in_loop and value is not None and bool(_words([value]))
            if said or gives_a_message:
                self._early(place, [*said, statement])
            elif isinstance(statement, ast.Break):
                self.is_unclear = True

    def _expression(self, node: ast.AST, place: _Place, said: list[ast.Call]) -> None:
        name = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        if isinstance(node, ast.Call) and name in _EXITS and node.args:
            self._exit(node.args[0], place, said)
            for call in _calls(node.args, self._functions):
                self._function(ast.unparse(call.func), place, returns_the_code=True)
            return
        if name in self._quitters:
            self._exit(node, place, said)
        elif name in self._functions:
            self._function(name, place)
        elif _STARTS_A_PROGRAM.fullmatch(name) and not (place.in_loop or place.is_for_one_item):
            self.is_unclear |= "git" not in _words([node])
        self.is_unclear |= self._short_circuits(node)
        if isinstance(node, _LOOPS):
            place = replace(place, is_last=False, in_loop=True)
        for child in ast.iter_child_nodes(node):
            self._expression(child, place, said)

    def _exit(self, code: ast.AST, place: _Place, said: list[ast.Call]) -> None:
        if ast.unparse(code) in ("0", "None"):
            return
        if not place.is_last:
            self._early(place, [*said, code])
            return
        self.has_a_last_exit = True
        for node in ast.walk(code):
            is_anothers = isinstance(node, ast.Attribute) and not _words([code])
            self.is_unclear |= is_anothers or self._short_circuits(node)

    def _early(self, place: _Place, message: list[ast.AST]) -> None:
        was_said = self._was_said(message)
        if was_said or (was_said is None and place.in_loop and not place.in_handler):
            self.has_stopped = True
        elif was_said is None:
            self.is_unclear = True

    def _was_said(self, message: Iterable[ast.AST]) -> bool | None:
        """None if it has no words of its own."""
        texts = [words for node in message if (words := _words([node]))]
        if not texts:
            return None
        return any(all(word in self._output for word in words) for words in texts)

    def _short_circuits(self, node: ast.AST) -> bool:
        """As `check_a() and check_b()` and `all(check(x) for x in xs)` do, if those print their findings."""
        skippable: list[ast.expr] = []
        if isinstance(node, ast.BoolOp):
            skippable = node.values[1:]
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("all", "any", "next"):
            skippable = [each for each in node.args if isinstance(each, ast.GeneratorExp)]
        functions = [self._functions[ast.unparse(call.func)] for call in _calls(skippable, self._functions)]
        return bool(_calls(functions, _PRINTS))

    def _may_check(self, statement: ast.stmt) -> bool:
        """Whether it does more than print, define, or end with success."""
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            return False
        codes = [argument for call in _calls([statement], _EXITS) for argument in call.args]
        codes += [node.value for node in ast.walk(statement) if isinstance(node, ast.Return) and node.value]
        may_fail = any(ast.unparse(code) not in ("0", "None", "True") for code in codes)
        return may_fail or _has([statement], (ast.Assert,)) or bool(_calls([statement], self._functions))


def _only_quits(function: ast.FunctionDef) -> bool:
    """As `die(message)` does."""
    is_plain = all(isinstance(statement, ast.Expr | ast.Raise) for statement in function.body)
    return is_plain and bool(function.args.args) and bool(_calls(function.body[-1:], _EXITS))


def _calls(nodes: Iterable[ast.AST], names: Iterable[str], *, nested: bool = True) -> list[ast.Call]:
    """Without `nested`, only those in plain statements."""
    wanted = set(names)
    return [
        each
        for node in nodes
        if nested or isinstance(node, ast.Expr)
        for each in ast.walk(node)
        if isinstance(each, ast.Call) and ast.unparse(each.func) in wanted
    ]


def _has(nodes: Iterable[ast.AST], kinds: tuple[type[ast.AST], ...]) -> bool:
    return any(isinstance(each, kinds) for node in nodes for each in ast.walk(node))


def _words(nodes: Iterable[ast.AST]) -> list[str]:
    """Those that are printed whatever the values: not the keys and choices within an f-string's braces."""
    words = []
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            words += _WORD.findall(node.value)
        elif not isinstance(node, ast.FormattedValue | ast.Subscript | ast.IfExp):
            words += _words(ast.iter_child_nodes(node))
    return words
