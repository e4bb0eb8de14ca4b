"""Splits shell text into simple commands. It reads what people write in scripts; it is not a shell."""

import re
import shlex
from collections.abc import Collection, Iterator

Options = list[tuple[str, str]]
"""Each option's name and value, in their order. One without a value has ""."""

_TOKEN = re.compile(
    r"""
      (?P<comment>  \#[^\n]* )
    | (?P<redirect> \d* (?: &>>? | [<>]+&? ) )    # 2>  >>  &>  >&
    | (?P<end>      && | \|\| | \(\) | [;&|\n()`] | \$\( )    # what ends a simple command
    | (?P<word>
        (?: '[^']*+'
          | "(?:[^"\\]|\\.)*+"
          | \\.
          | \$(?!\()
          | [^\s;&|()<>`'"\\$]++
        )++
      )
    """,
    re.S | re.VERBOSE,
)
_HERE_DOCUMENT = re.compile(
    r"""
    (?P<first_line> <<-?[ ]* ['"]? (?P<mark>\w+) ['"]? [^\n]* ) \n    # <<'EOF' > file
    .*?
    ^\s* (?P=mark) $
    """,
    re.S | re.M | re.VERBOSE,
)
_SUBSTITUTION = re.compile(r"\$\(([^()]+)\)")


def simple_commands(text: str) -> Iterator[list[str]]:
    """The words of each command, without redirections. A subshell lies between ["("] and [")"]."""
    text = text.replace("\\\n", " ")
    text = _HERE_DOCUMENT.sub(r"\g<first_line>", text)
    words: list[str] = []
    follows_redirect = False
    for token in _TOKEN.finditer(text + "\n"):
        if token["word"] and not follows_redirect:
            words.append("".join(shlex.split(token["word"])))
            yield from _substituted_in_quotes(token["word"])
        elif token["end"]:
            if words:
                yield words
            words = []
            if token["end"] in ("(", "$("):
                yield ["("]
            elif token["end"] == ")":
                yield [")"]
        follows_redirect = bool(token["redirect"])


def commands_and_operators(text: str) -> Iterator[tuple[list[str], str]]:
    """The words of each command, which may be none, and the operator that ends it."""
    text = _HERE_DOCUMENT.sub(r"\g<first_line>", text.replace("\\\n", " "))
    words: list[str] = []
    follows_redirect = False
    for token in _TOKEN.finditer(text + "\n"):
        if token["word"] and not follows_redirect:
            words.append("".join(shlex.split(token["word"])))
        elif token["end"]:
            yield words, token["end"]
            words = []
        follows_redirect = bool(token["redirect"])


def split_chain(text: str) -> list[str]:
    """The texts of `a`, `b | c` and `(d; e)` in `a && b | c && (d; e)`. Any other text is a chain of one."""
    text = text.strip()
    links, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        operator = token["end"]
        if operator in ("(", "$("):
            depth += 1
        elif operator == ")":
            depth -= 1
        elif operator == "&&" and not depth:
            links.append(text[start : token.start()].strip())
            start = token.end()
        elif token["comment"] or token[0] in ("<<", "[[", "case", "{"):
            return [text]
        elif operator not in (None, "|") and not depth:
            is_after_a_link = operator == "\n" and not text[start : token.start()].strip()
            if not is_after_a_link:
                return [text]
    return [*links, text[start:].strip()]


def _substituted_in_quotes(word: str) -> Iterator[list[str]]:
    """The commands in a word such as "$(python app.py)"."""
    substitution = _SUBSTITUTION.search(word)
    if substitution and '"' in word:
        yield from simple_commands(f"({substitution[1]})")


def split_options(words: list[str], with_value: Collection[str]) -> tuple[Options, list[str]]:
    """The leading options, and the words from the first that is no option."""
    options, rest = [], list(words)
    while rest and rest[0].startswith("-") and rest[0] != "-":
        name, equals, value = rest.pop(0).partition("=")
        if name == "--":
            break
        if name in with_value and not equals and rest:
            value = rest.pop(0)
        options.append((name, value))
    return options, rest


def pick_options(words: list[str], with_value: Collection[str]) -> tuple[Options, list[str]]:
    """The options and the other words, for a program that takes options anywhere."""
    options, rest = split_options(words, with_value)
    others = []
    while rest:
        others.append(rest[0])
        more, rest = split_options(rest[1:], with_value)
        options += more
    return options, others
