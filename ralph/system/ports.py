"""TCP ports on this machine: finding a free one, who listens, and what answers."""

import contextlib
import http.client
import socket
import ssl
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

import psutil


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def listened_on(processes: Iterable[psutil.Process]) -> set[int]:
    ports = set()
    for process in processes:
        with contextlib.suppress(psutil.Error):
            sockets = process.net_connections("tcp")
            ports |= {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}
    return ports


def accepts(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except (OSError, UnicodeError):
        return False
    return True


def is_in_use(port: int) -> bool:
    return accepts("127.0.0.1", port) or accepts("::1", port)


@dataclass(frozen=True)
class Answer:
    status: int
    is_html: bool


def ask(url: str, seconds: float) -> Answer | None:
    """One GET, through no proxy and following no redirect. None if there is no answer in HTTP."""
    parts = urlsplit(url)
    path = quote(parts._replace(scheme="", netloc="", fragment="").geturl() or "/", safe="/?&=%:,+")
    try:
        connection = http.client.HTTPConnection(parts.netloc, timeout=seconds)
        if parts.scheme == "https":
            trusting = ssl.create_default_context()  # a dev server signs its own certificate
            trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
            connection = http.client.HTTPSConnection(parts.netloc, timeout=seconds, context=trusting)
        with contextlib.closing(connection):
            connection.request("GET", path, headers={"Accept": "text/html,*/*"})
            response = connection.getresponse()
            return Answer(response.status, "html" in response.getheader("Content-Type", ""))
    except (OSError, ValueError, http.client.HTTPException):
        return None
