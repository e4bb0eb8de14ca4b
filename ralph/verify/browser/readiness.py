"""Waiting for a server, and finding out where it really listens."""

import contextlib
import re
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

import psutil

from ralph.model.errors import RalphError
from ralph.model.text import duration, listed, plain
from ralph.system import ports
from ralph.verify.browser.app import App, ListensElsewhere, NotServed, Server, program_of
from ralph.verify.browser.port_conflicts import check_alive

_NOT_FOUND = 404  # a lower status shows a server that is ready, though it may want a login
# In seconds
_PAUSE = 0.02
_TO_ANSWER = 5
_REST_AFTER_A_PAUSE = 0.03
_REST_OF_A_SIBLING = 0.3
_LONGEST_WAIT_FOR_SIBLINGS = 10
_REST_BEFORE_LOOKING_ELSEWHERE = 2.0
_REST_BEFORE_GIVING_UP = 8
_WORK = 0.03  # of CPU time. Less than that is the ticking of timers


def address(url: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.scheme in ("http", "https"):
            default_port = 443 if parts.scheme == "https" else 80
            return parts.hostname, parts.port or default_port
    raise RalphError(f'"{url}" is no address. Write it like "http://127.0.0.1:{{port}}" in ralph.toml.')


def answering(url: str) -> str | None:
    """The address, if its port answers. A server that binds "localhost" may listen on IPv6 alone."""
    spellings = dict.fromkeys([url, url.replace("//127.0.0.1:", "//localhost:")])
    return next((each for each in spellings if ports.accepts(*address(each))), None)


def wait_for_service(app: App, server: Server, ready: str | None, patience: float) -> None:
    url, answer = ready or f"http://127.0.0.1:{server.port}", None
    for rested in _waiting(app, server, patience):
        if found := answering(url):
            answer = ports.ask(found, _TO_ANSWER) if ready else None
            if not ready or (answer and answer.status < _NOT_FOUND):
                return
        elif rested > _REST_BEFORE_LOOKING_ELSEWHERE and (others := _announced(server, url)):
            raise _elsewhere(server, url, others)
    what = f"{url} still answered {answer.status} after" if answer else f"Nothing answered at {url} within"
    raise NotServed(
        f"The {server.title} did not become ready. {what} {duration(patience)}.",
        server.output(),
        f"Check `start` and `ready` under {server.table}, and `start_timeout` under [browser].",
    )


def wait_for_app(app: App, server: Server | None, patience: float) -> str:
    """Returns the address at which it answers. Without a `server`, it is the user who runs it."""
    asked_after = _REST_BEFORE_LOOKING_ELSEWHERE
    for rested in _waiting(app, server, patience):
        if url := answering(app.url):
            return _among_siblings(app, server, url) if server else url
        if server and rested > asked_after:
            asked_after = rested + 1
            others = _announced(server, app.url)
            pages = [other for other in others if _is_a_page(other)]
            if len(pages) == 1:
                return _among_siblings(app, server, pages[0])
            if pages or (others and rested > _REST_BEFORE_GIVING_UP):
                raise _elsewhere(server, app.url, others)
    raise NotServed(
        f"Nothing answered at {app.url} within {duration(patience)}.",
        server.output() if server else "",
        "Check `start`, `url` and `start_timeout` under [browser].",
    )


def wait_after_pause(app: App) -> None:
    """A watcher may now learn of all that was written meanwhile, and restart or rebuild."""
    for server in app.servers:
        for rested in _waiting(app, server, _LONGEST_WAIT_FOR_SIBLINGS):
            if rested > _REST_AFTER_A_PAUSE and server.port in server.ports():
                break


def _among_siblings(app: App, server: Server, url: str) -> str:
    """One command may start several servers. Wait for them all: the one that took $PORT may be the API."""
    for rested in _waiting(app, server, _LONGEST_WAIT_FOR_SIBLINGS):
        if rested > _REST_OF_A_SIBLING or not _may_yet_listen(server):
            break
    others = _announced(server, url)
    if others and not _is_a_page(url, or_leads_to_one=True):
        pages = [other for other in others if _is_a_page(other)]
        if len(pages) == 1:
            return pages[0]
    return url


def _may_yet_listen(server: Server) -> bool:
    """Whether it has a process that does not listen, and is neither above nor below one that does."""
    processes = set(server.command.processes())
    if len(processes) == 1:  # it has no sibling, and asking for its sockets is slow
        return False
    if not (listeners := [process for process in processes if ports.listened_on([process])]):
        return False  # the server is out of sight, as in a container
    for listener in listeners:
        with contextlib.suppress(psutil.Error):
            processes -= {listener, *listener.parents(), *listener.children(recursive=True)}
    return bool(processes)


def _waiting(app: App, server: Server | None, patience: float) -> Iterator[float]:
    """Yields, until time is up, for how many seconds the server has neither worked nor printed."""
    deadline = time.monotonic() + patience
    busy_at, work, printed = time.monotonic(), 0.0, 0
    while True:
        if server:
            processes = server.command.processes()
            server.programs_seen.update(filter(None, map(program_of, processes)))
            work_now, printed_now = _cpu_seconds(processes), len(server.output())
            if abs(work_now - work) > _WORK or printed_now != printed or _wants_the_cpu(processes):
                busy_at, work, printed = time.monotonic(), work_now, printed_now
        yield time.monotonic() - busy_at
        check_alive(app)
        if time.monotonic() > deadline:
            return
        app.shell.cancel.sleep(_PAUSE)


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            times = process.cpu_times()
            total += times.user + times.system
    return total


def _wants_the_cpu(processes: list[psutil.Process]) -> bool:
    """On a busy machine, a process may get too little of it to look busy."""
    with contextlib.suppress(psutil.Error):
        return any(each.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for each in processes)
    return True


def _announced(server: Server, url: str) -> list[str]:
    """`url` at each other port that the server listens on. Those that it has printed, if there are any."""
    others = server.ports() - {address(url)[1]}
    numbers = {int(number) for number in re.findall(r"\b\d{2,5}\b", plain(server.output()))}
    parts = urlsplit(url)
    host = parts.netloc.removesuffix(f":{parts.port}")
    urls = [parts._replace(netloc=f"{host}:{port}").geturl() for port in sorted(others & numbers or others)]
    return [found for each in urls if (found := answering(each))]


def _is_a_page(url: str, *, or_leads_to_one: bool = False) -> bool:
    answer = ports.ask(url, _TO_ANSWER)
    if answer is None:
        return or_leads_to_one  # it may be compiling its first page
    if 300 <= answer.status < 400:
        return True
    return answer.is_html and (answer.status < 300 or (or_leads_to_one and answer.status != _NOT_FOUND))


def _elsewhere(server: Server, url: str, others: list[str]) -> ListensElsewhere:
    return ListensElsewhere(
        f"The {server.title} listens at {listed(others)}, and not at {url}: it does not take its port "
        "from $PORT or its command line.",
        server.output(),
        f"Pass {{port}} to it in `start` under {server.table}. Each further server needs a [services.NAME].",
    )
