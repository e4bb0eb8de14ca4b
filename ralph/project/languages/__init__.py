"""All that ralph knows about programming languages and their tools.

base.py lists the questions that ralph asks of a language, and support/ has helpers for answering them.
others.py has the conventions of languages that have no module of their own. Every other module here is a
language, and is found by being in this folder.

To add one, copy go.py. If it outgrows a file, make it a package, as python/ is. Move into it what others.py
says of that language, and run mypy, which finds an answer of the wrong type, such as a tuple without its
comma. docs/checks.md tells users what is detected.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from typing import TypeVar

from ralph.project.languages.base import Language

T = TypeVar("T")
_NOT_LANGUAGES = ("base", "support")


def _discover() -> list[Language]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    found: list[Language] = []
    for name in names:
        if name not in _NOT_LANGUAGES and not name.startswith("_"):
            found.append(importlib.import_module(f"{__name__}.{name}").LANGUAGE)
    return sorted(found, key=lambda language: language.rank)


LANGUAGES = _discover()
"""By rank, and then by the name of their module."""


def gather(question: Callable[[Language], Iterable[T]]) -> list[T]:
    """The answers of all languages to one question, in one list."""
    answers: list[T] = []
    for language in LANGUAGES:
        answers.extend(question(language))
    return answers
