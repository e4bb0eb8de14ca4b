"""Finds a Chromium, without starting Playwright."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from ralph.model.config import BrowserSettings
from ralph.model.errors import RalphError

_DOWNLOADS = (
    "chromium_headless_shell-*/*/*headless[_-]shell",
    "chromium-*/chrome-linux*/chrome",
    "chromium-*/chrome-mac*/*.app/Contents/MacOS/*",
)
_PROGRAMS = ("chromium", "google-chrome", "google-chrome-stable", "chromium-browser", "microsoft-edge")
_MAC_APPS = ("Chromium", "Google Chrome", "Microsoft Edge")


def find_browser(settings: BrowserSettings) -> str:
    """The setting, else Playwright's Chromium, else one that is installed."""
    if settings.executable:
        if found := shutil.which(Path(settings.executable).expanduser()):
            return str(Path(found).absolute())
        raise RalphError(
            f'browser.executable is "{settings.executable}", which is not a program. '
            "Correct it in ralph.toml, or remove it to let ralph find a browser."
        )
    for candidate in (*_downloaded(), *_PROGRAMS, *_mac_apps()):
        if found := shutil.which(candidate):
            return str(Path(found).absolute())
    raise RalphError(
        "Browser steps need Chromium, and none was found. Get one with "
        f"`{shlex.quote(sys.executable)} -m playwright install chromium` or from your system's packages, "
        "or set `executable` under [browser] in ralph.toml."
    )


def _downloaded() -> list[str]:
    """What `playwright install` has fetched, newest first."""
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    if sys.platform == "darwin":
        cache = "~/Library/Caches"
    folder = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or f"{cache}/ms-playwright").expanduser()
    paths = []
    for pattern in _DOWNLOADS:
        paths += sorted(folder.glob(pattern), reverse=True)
    return [str(path) for path in paths]


def _mac_apps() -> list[str]:
    paths = []
    for name in _MAC_APPS:
        program = f"Applications/{name}.app/Contents/MacOS/{name}"
        paths += [f"/{program}", str(Path.home() / program)]
    return paths
