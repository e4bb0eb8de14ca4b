"""All that ralph knows about programming languages and their tools.

base.py lists the questions that ralph asks of a language, and support/ has helpers for answering them.
Every other module here is a language. To add one, copy go.py: it is found by being in this folder.
others.py has the conventions of languages that have no module of their own.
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
        if name not in _NOT_LANGUAGES:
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
