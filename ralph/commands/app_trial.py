"""Starting the app as a run would, for `ralph doctor` and `ralph init --learn`."""

import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from ralph.model.config import BrowserSettings, Service
from ralph.model.errors import RalphError
from ralph.system.process import Shell
from ralph.verify.browser.app import NotServed, PortTaken
from ralph.verify.browser.find import find_browser
from ralph.verify.browser.run import BrowserResult, not_served, run_steps
from ralph.verify.browser.server import serve


def has_browser(settings: BrowserSettings) -> bool:
    try:
        find_browser(settings)
    except RalphError:
        return False
    return True


def try_app(
    settings: BrowserSettings,
    services: Mapping[str, Service],
    shell: Shell,
    logs: Path,
    *,
    with_app: bool = True,
) -> BrowserResult:
    """Start the services and the app, log in, and load the first page. With no browser, only start them."""
    began, log = time.monotonic(), logs / "server.log"
    try:
        if with_app and has_browser(settings):
            first_page = {"goto": urlsplit(settings.url).path or "/"}
            return run_steps([first_page], settings, shell, logs=logs, name="browser", services=services)
        with serve(settings, services, shell, log, with_app=with_app) as app:
            return BrowserResult(started=True, advice=app.advice, seconds=time.monotonic() - began)
    except NotServed as error:
        return not_served(error)
    except PortTaken as error:
        return not_served(NotServed(error.sentence, error.output, error.ADVICE))


def output_of(result: BrowserResult) -> str:
    return result.detail.removeprefix(result.failure)
