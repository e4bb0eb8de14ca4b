"""What a run of a check has at its disposal, as the test runners' probes need to know it."""

from collections.abc import Mapping

from ralph.model.config import BrowserSettings
from ralph.model.errors import RalphError
from ralph.project.languages.support.reports import Means
from ralph.verify.browser.find import find_browser

BROWSER_VARIABLE = "RALPH_BROWSER"
"""Takes the setting `browser.executable` to wherever a workspace's checks run."""


def means_of(variables: Mapping[str, str], seconds: float) -> Means:
    try:
        browser = find_browser(BrowserSettings(executable=variables.get(BROWSER_VARIABLE)))
    except RalphError:  # most checks need none, and Playwright says so if it does
        browser = ""
    return Means(seconds, browser, is_shared="RALPH_PORT" in variables)
