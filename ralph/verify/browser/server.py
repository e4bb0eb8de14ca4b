"""Starts the services and the dev server, each on a free port, and always stops them."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from ralph.model import placeholders
from ralph.model.config import BrowserSettings, Service
from ralph.project.languages import gather
from ralph.system import ports
from ralph.system.process import Shell
from ralph.system.scratch import scratch_folder
from ralph.verify.browser import port_claims, readiness
from ralph.verify.browser.app import App, NotServed, PortTaken, Server
from ralph.verify.browser.port_conflicts import check_alive, check_for_twins

# Create React App and others would open the user's own browser.
_VARIABLES = {"BROWSER": "none", **dict(gather(lambda language: language.runtime.server_variables.items()))}
_own_ports: dict[str, set[int]] = {}
"""The ports that an app has chosen by itself at each of its starts, by its settings."""


@contextlib.contextmanager
def serve(
    settings: BrowserSettings,
    services: Mapping[str, Service],
    shell: Shell,
    log: Path,
    *,
    with_app: bool = True,
) -> Iterator[App]:
    """Raises NotServed or PortTaken. `log` is the dev server's, and those of the services are beside it."""
    if with_app and "{port}" in settings.url and not settings.start:
        raise NotServed("There is no dev server.", advice="Set `start` under [browser] in ralph.toml.")
    key = repr([settings.start, services])
    port_in_url = None if "{port" in settings.url else readiness.address(settings.url)[1]
    fixed = _own_ports.get(key, set()) | ({port_in_url} if port_in_url else set())
    with contextlib.ExitStack() as stack:
        free = stack.enter_context(port_claims.claim(fixed, 1 + len(services), shell.cancel))
        port_of = dict(zip(services, free[1:], strict=True))
        folder = stack.enter_context(scratch_folder(outside=shell.cwd))
        app = _planned(settings, shell, port_in_url or free[0], port_of, folder)
        if with_app and settings.start and port_in_url and readiness.answering(app.url):
            raise PortTaken(f"Another program answers at {app.url}, before the dev server has been started.")

        def start(name: str | None, command: str, env: Mapping[str, str], port: int) -> Server:
            path = log_of(name, log)
            own_shell = shell.with_env(_environment(app, env, port))
            running = stack.enter_context(own_shell.background(app.filled(command, port), path))
            app.servers.append(Server(name, port, running, path))
            return app.servers[-1]

        for name, service in services.items():
            server = start(name, service.start, service.env, port_of[name])
            ready = service.ready and app.filled(service.ready, server.port)
            readiness.wait_for_service(app, server, ready, settings.start_timeout)
        if with_app and settings.start:
            server = start(None, settings.start, settings.env, app.port)
            _move(app, settings, readiness.wait_for_app(app, server, settings.start_timeout))
        elif with_app:
            app.url = readiness.wait_for_app(app, None, settings.timeout)
        check_alive(app)
        check_for_twins(app)
        chosen = ports.listened_on(app.processes()) - set(free)
        _own_ports[key] = _own_ports.get(key, chosen) & chosen
        app.has_fixed_ports = bool(fixed or chosen)
        yield app


def log_of(service: str | None, of_dev_server: Path) -> Path:
    return of_dev_server.with_stem(f"{of_dev_server.stem}-{service}") if service else of_dev_server


def _planned(settings: BrowserSettings, shell: Shell, port: int, port_of: dict[str, int], tmp: Path) -> App:
    """The app before anything has been started."""
    values = {f"ports.{name}": number for name, number in ({placeholders.APP: port} | port_of).items()}
    app = App(settings.url, port, shell, {**values, "tmp": tmp})
    app.url = app.filled(settings.url)
    app.shell = shell.with_env(_environment(app, settings.env, port))
    return app


def _environment(app: App, own: Mapping[str, str], port: int) -> dict[str, str]:
    return {"PORT": str(port), **_VARIABLES} | {name: app.filled(text, port) for name, text in own.items()}


def _move(app: App, settings: BrowserSettings, url: str) -> None:
    """Have set-up and the steps use the address at which the app has really come up."""
    if readiness.address(url)[1] != readiness.address(app.url)[1]:
        app.advice = (
            f"The app ignores the port that it is given, so ralph used {url}. To run it beside your own dev "
            "server, pass {port} to it in `start` under [browser]."
        )
        if app.port in app.servers[-1].ports():
            app.advice += (
                " Another of its servers, such as an API, took that port. If the page looks for that server "
                "at its usual port, it finds none, or yours with your data. Give it a [services.NAME], "
                "and tell the app of {ports.NAME}."
            )
        app.port = readiness.address(url)[1]
        app.shell = app.shell.with_env(_environment(app, settings.env, app.port))
    app.url = url
