"""Runs browser steps against the app. Playwright lives in a child process, and is imported only there."""

from ralph.verify.browser.find import find_browser
from ralph.verify.browser.run import BrowserResult, Visit, run_steps

__all__ = ["BrowserResult", "Visit", "find_browser", "run_steps"]
