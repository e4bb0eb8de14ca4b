"""Collects a page's errors, in words that stay the same from run to run, so that two runs can be compared."""

import re
from collections.abc import Collection
from urllib.parse import urlsplit

from playwright.sync_api import BrowserContext, ConsoleMessage, Request, Response, WebError

from ralph.model.text import one_line
from ralph.verify.browser.protocol import DriverReport, DriverRequest

_MOST_ERRORS = 50
_CHANGING = re.compile(
    r"""
      \b [0-9a-f]{8} (-[0-9a-f]{4}){3} - [0-9a-f]{12} \b   # a UUID
    | \b (?=[a-f]*\d) [0-9a-f]{8,} \b                      # a hash, or a long number
    | \d{4}-\d\d-\d\d T [\d:.]+ Z?                         # a time
    | (?<=\?) \w+ = [^\s'")]+                              # a query
    | (?<=:) \d{4,5} \b                                    # a port
    | \d \. \d{6,}                                         # a random fraction
    """,
    re.VERBOSE,
)


def normalize(text: str, app_url: str) -> str:
    """The text without what changes from run to run: the app's address, ids, times and queries."""
    parts = urlsplit(app_url)
    return _CHANGING.sub("…", text.replace(f"{parts.scheme}://{parts.netloc}", ""))


def collect(
    context: BrowserContext, report: DriverReport, request: DriverRequest, canned: Collection[Request]
) -> None:
    """From now on, add uncaught errors, 5xx responses and the console's errors to the report.

    What became of the `canned` requests is the steps' own doing, and no fault of the page.
    """
    app_url = request.url

    def on_uncaught(event: WebError) -> None:
        text = f"Uncaught {event.error.name or 'error'}: {event.error.message}"
        _add(report.page_errors, normalize(text, app_url))

    def on_response(response: Response) -> None:
        if response.status >= 500 and response.request not in canned:
            url = response.url.partition("?")[0]
            text = f"HTTP {response.status} from {response.request.method} {url}"
            _add(report.page_errors, normalize(text, app_url))

    def on_console(message: ConsoleMessage) -> None:
        text, source = message.text, message.location["url"]
        if message.type != "error" or source.endswith("/favicon.ico"):
            return
        if text.startswith("Failed to load"):  # Chromium does not say what
            if any(sent.url == source for sent in canned):
                return
            text += f" ({normalize(source, app_url)})"
        if not any(ignored in text for ignored in request.ignore_console):
            _add(report.console_errors, text)

    context.on("weberror", on_uncaught)
    context.on("response", on_response)
    context.on("console", on_console)


def _add(errors: list[str], text: str) -> None:
    line = one_line(text, 2000)
    if line not in errors and len(errors) < _MOST_ERRORS:
        errors.append(line)
