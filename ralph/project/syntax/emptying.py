"""Lists a file's functions, and empties one of them."""

from collections import Counter
from dataclasses import dataclass

from ralph.project.languages.support.grammar import FoundFunction
from ralph.project.languages.support.syntax_tree import edited
from ralph.project.syntax.source import Source, parse


@dataclass(frozen=True)
class Function:
    name: str
    """Such as `Cart.total`. The second of that name in a file is `Cart.total#2`."""
    code: str
    """Its tokens, without comments, docstrings or formatting. Those of the functions in it are included."""
    size: int
    """The number of tokens in its body."""


def functions(path: str, text: str) -> list[Function] | None:
    """The functions and methods that have a name or can be given one, and that do something."""
    return _listed(path, text, empty=False)


def stubs(path: str, text: str) -> list[Function] | None:
    """Those whose body is empty already. Overloads and abstract methods are in neither list."""
    return _listed(path, text, empty=True)


def emptied(path: str, text: str, name: str) -> str | None:
    """The text in which this function does nothing and returns nothing. Every line keeps its number.

    A stub's text comes back as it is. None also if the file has no function of that name.
    """
    source = parse(path, text)
    if source is None:
        return None
    function = _by_name(source).get(name)
    if function is None:
        return None
    return edited(text, function.emptying)


def _listed(path: str, text: str, empty: bool) -> list[Function] | None:
    source = parse(path, text)
    if source is None:
        return None
    return [
        Function(name, " ".join(source.tokens(found.node)), len(source.tokens(found.body)))
        for name, found in _by_name(source).items()
        if empty == (not found.emptying)
    ]


def _by_name(source: Source) -> dict[str, FoundFunction]:
    named = {}
    seen: Counter[str] = Counter()
    for function in source.grammar.functions(source.root, source.path):
        seen[function.name] += 1
        number = seen[function.name]
        named[function.name if number == 1 else f"{function.name}#{number}"] = function
    return named
