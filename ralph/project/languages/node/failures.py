"""Reads a JavaScript error, and the file that threw it, from its stack."""

import re
from urllib.parse import unquote

from ralph.model.text import clip, plain
from ralph.project.languages.support.failures import Failure, FailureKind, FailureSite, first_capture

_LONGEST_ERROR = 4000
_SOURCE = r"\.(?:[cm]?[jt]sx?|vue|svelte)"
# "    at total (/shop/cart.js:3:9)", "    at /shop/cart.js:3:9", or Vitest's with an arrow
_FRAME = re.compile(r"^\s*(?:at (?:async )?(?:[^(/\n]* \()?|\u276f (?:\S+ )?)(.+?):\d+:\d+\)?(?: \{)?$", re.M)
# A parser names its file before any frame: "/shop/cart.js:3", or "SyntaxError: /shop/cart.js: Unexpected"
_PARSED_FILE = re.compile(
    rf"(?:^|[\s\[])((?:file://)?/[^:\n]{{1,500}}?{_SOURCE}|[\w./-]{{1,500}}{_SOURCE})\S{{0,9}}:"
)
_UNFIT_FILE = re.compile("SyntaxError|Failed to parse source|at least one test|No test suite found")
_JEST_HEADING = re.compile(r"\A\s*● Test suite failed to run")

# The first that is found in the message counts.
_KINDS: list[tuple[str, FailureKind]] = [
    (r"Cannot find (module|package)|Could not locate module", "missing-name"),
    (r"Failed to (resolve import|load url)|TS(230[57]|2339|255[14]|2724)\b", "missing-name"),
    (r"not provide an export named|[Ee]xport (named )?'.*' not found", "missing-name"),
    (r"is not a (function|constructor)|Cannot read propert.* of undefined", "missing-member"),
    (r"Class extends value undefined|Element type is invalid|undefined is not an object", "missing-member"),
    # A spy on what is not there.
    (r"does not exist in the provided object|is not defined on the object", "missing-member"),
    (r"\AError: \S+ does not exist", "missing-member"),
    # An expectation that something merely exists.
    (r"expected undefined (to be defined|to be type of|not to be undefined)", "missing-member"),
    (r"\.toBeDefined\(\)|expected 'undefined' to|Received: .undefined.", "missing-member"),
    (r"\AReferenceError", "bad-code"),
    (r"\A\w*AssertionError|\A(\w*[Ee]rror: )?(expect[(.]|assert[(.]|Snapshot )", "assertion"),
    (r"\ATestingLibraryElementError|\AError: promise .* instead of re", "assertion"),
    # Playwright's, after a message of the test's own or the time that it has waited.
    (r"\AError: (.*\n\n)?(Timed out \d+ms waiting for )?expect[(.]", "assertion"),
]
_MISSING_NAMES = (
    r"Cannot spy the ([\w$]+) property",
    r"""(?:find module|find package|resolve import|load url|locate module) ['"]?(?:[^'"\s]*/)?([\w-]+)""",
    r"""(?:[Ee]xport named|exported member(?: named)?|[Pp]roperty) ['"`]([\w$]+)['"`](?! of)""",
    r"\b(?!undefined)([\w$]{1,200})\)? (?:is not a (?:function|constructor)|does not exist)",
)


def read_failure(text: str, site: FailureSite) -> Failure | None:
    if not re.search(f"{_SOURCE}$", site.file):
        return None
    return failure_in(text, site)


def failure_in(text: str, site: FailureSite) -> Failure:
    text = _JEST_HEADING.sub("", plain(clip(text, _LONGEST_ERROR))).strip()
    first_frame = _FRAME.search(text)
    message = text[: first_frame.start()] if first_frame else text
    kind: FailureKind = next((kind for pattern, kind in _KINDS if re.search(pattern, message)), "other")
    paths = _FRAME.findall(text)
    if site.is_loading:
        paths = _PARSED_FILE.findall(message) + paths
    raised_in = site.first_in_project(_without_scheme(path) for path in paths if "node_modules/" not in path)
    if site.is_loading and not raised_in and _UNFIT_FILE.search(message):
        raised_in = site.file  # the likeliest, where the error names none
    return Failure(kind, site.shortened(message), raised_in, first_capture(_MISSING_NAMES, message))


def _without_scheme(path: str) -> str:
    return unquote(path.removeprefix("file://")) if path.startswith("file://") else path
