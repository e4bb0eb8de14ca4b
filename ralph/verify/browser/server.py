"""The app's dev server: started on a free port, waited for, and always stopped."""

import contextlib
import socket
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from ralph.model.config import BrowserSettings
from ralph.model.errors import RalphError
from ralph.model.text import duration
from ralph.project.languages import gather
from ralph.system.ports import free_port
from ralph.system.process import Background, Cancel, Shell

_VARIABLES = dict(gather(lambda language: language.runtime.server_variables.items()))
_claimed: set[int] = set()
_claiming = threading.Lock()


class NotServed(Exception):
    """The app cannot be used. `sentence` says why, and `output` explains it."""

    def __init__(self, sentence: str, output: str = "") -> None:
        super().__init__(sentence)
        self.sentence, self.output = sentence, output


class ServerExited(NotServed):
    def __init__(self, code: int, output: str) -> None:
        super().__init__(f"The dev server exited with code {code}.", output)
        self.code = code


@dataclass(frozen=True)
class App:
    url: str
    port: int
    shell: Shell
    server: Background | None = None
    """None if the user serves the app, and ralph started nothing."""

    def filled(self, text: str) -> str:
        """The text with the port in place of "{port}"."""
        return text.replace("{port}", str(self.port))

    def output(self) -> str:
        return self.server.output() if self.server else ""

    def check_alive(self) -> None:
        if self.server and (code := self.server.exit_code) is not None:
            raise ServerExited(code, self.output())


@contextlib.contextmanager
def serve(settings: BrowserSettings, shell: Shell, log: Path) -> Iterator[App]:
    if "{port}" in settings.url and not settings.start:
        raise NotServed("There is no dev server: set `start` under [browser] in ralph.toml.")
    fixed_port = None if "{port}" in settings.url else _address(settings.url)[1]
    with _claim(fixed_port, shell.cancel) as port, contextlib.ExitStack() as stack:
        # Create React App and others would open the user's own browser.
        shell = shell.with_env({"PORT": str(port), "BROWSER": "none", **_VARIABLES})
        app = App(settings.url.replace("{port}", str(port)), port, shell)
        if settings.start and fixed_port and _answers(app.url):
            raise NotServed(
                f"Another program answers at {app.url}: stop it, or use {{port}} under [browser]."
            )
        if settings.start:
            server = stack.enter_context(shell.background(app.filled(settings.start), log))
            app = replace(app, server=server)
        yield _when_up(app, settings)


def _when_up(app: App, settings: BrowserSettings) -> App:
    """Wait until the app answers, and return it with the address at which it did."""
    # A server that binds "localhost" may listen on IPv6 alone, as Vite does on macOS.
    urls = dict.fromkeys([app.url, app.url.replace("//127.0.0.1:", "//localhost:")])
    patience = settings.start_timeout if app.server else settings.timeout
    deadline = time.monotonic() + patience
    while True:
        for url in urls:
            if _answers(url):
                return replace(app, url=url)
        app.check_alive()
        if time.monotonic() > deadline:
            raise NotServed(
                f"Nothing answered at {settings.url} within {duration(patience)}: "
                "check `start`, `url` and `start_timeout` under [browser].",
                app.output(),
            )
        app.shell.cancel.sleep(0.05)


@contextlib.contextmanager
def _claim(fixed_port: int | None, cancel: Cancel) -> Iterator[int]:
    """A port that no other thread uses. Threads take turns at a fixed one."""
    while True:
        port = fixed_port or free_port()
        with _claiming:
            if port not in _claimed:
                _claimed.add(port)
                break
        cancel.sleep(0.05)
    try:
        yield port
    finally:
        _claimed.discard(port)


def _address(url: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.scheme in ("http", "https"):
            default_port = 443 if parts.scheme == "https" else 80
            return parts.hostname, parts.port or default_port
    raise RalphError(f'browser.url is "{url}". Write it like "http://127.0.0.1:{{port}}" in ralph.toml.')


def _answers(url: str) -> bool:
    try:
        socket.create_connection(_address(url), timeout=1).close()
    except OSError:
        return False
    return True
