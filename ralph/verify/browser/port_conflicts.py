"""Notices that one of the app's processes could not have its port.

Its siblings often go on, as under `concurrently`, and then talk to whoever has that port.
"""

import contextlib
import re

import psutil

from ralph.model.text import one_line, plain
from ralph.system import ports
from ralph.verify.browser import port_claims
from ralph.verify.browser.app import AlreadyRunning, App, PortTaken, Server, ServerExited, program_of

_TAKEN = re.compile(r"EADDRINUSE|already in use|port .*\b(is|already) in use", re.IGNORECASE)
_ABOUT_A_SOCKET = re.compile(r"EADDRINUSE|\baddress already|\bport\b", re.IGNORECASE)
_PORT = re.compile(r"(?:port |[\w\]:]:|', )(\d{2,5})\b(?!:)", re.IGNORECASE)
_PID = re.compile(r"\bpid\W{1,3}(\d{1,8})\b", re.IGNORECASE)
_LAST_PORT = 65535


def check_alive(app: App) -> None:
    """Raises PortTaken or ServerExited."""
    for server in app.servers:
        code = server.command.exit_code
        _read_output(app, server)
        if code is not None:
            _look_for_a_rival(app, server)
            raise ServerExited(server, code)


def _look_for_a_rival(app: App, server: Server) -> None:
    """Some servers allow only one of their kind in a project, and name the one that is there."""
    output = server.output()[-2000:]
    for pid in _PID.findall(plain(output)):
        with contextlib.suppress(psutil.Error):
            rival = psutil.Process(int(pid))
            if rival not in app.processes() and (taken := ports.listened_on([rival])):
                raise AlreadyRunning(
                    f"The {server.title} will not start beside process {pid}, which has port {min(taken)}.",
                    "\n".join(line for line in output.splitlines() if not line.lstrip().startswith("at ")),
                )


def _read_output(app: App, server: Server) -> None:
    output = server.output()
    news, server.output_examined = output[server.output_examined :], len(output)
    for line in plain(news).splitlines():
        if not (_TAKEN.search(line) and _ABOUT_A_SOCKET.search(line)):
            continue
        named = {int(port) for port in _PORT.findall(line) if int(port) <= _LAST_PORT}
        if not named:
            raise PortTaken(f"The {server.title} found a port taken by another program.", one_line(line, 300))
        # Code that collides with itself is the agent's to mend.
        for port in named - ports.listened_on(app.processes()):
            if ports.is_in_use(port):
                problem = f"The {server.title} found port {port} taken by another program."
                raise PortTaken(problem, one_line(line, 300))


def check_for_twins(app: App) -> None:
    """A process may give up in silence, as Express 5 does. Then the same program listens, but is not ours."""
    ours = app.processes()
    listening = {program_of(process) for process in ours if ports.listened_on([process])}
    server_of = {program: server for server in app.servers for program in server.programs_seen - listening}
    for process in psutil.process_iter():
        server = None if process in ours else server_of.get(program_of(process))
        if (
            server
            and not _is_paused(process)
            and (taken := ports.listened_on([process]) - port_claims.claimed())
        ):
            problem = (
                f"`{one_line(' '.join(program_of(process)))}`, which the {server.title} starts, runs already "
                f"as process {process.pid}, and has taken port {min(taken)}."
            )
            raise PortTaken(problem, server.output()[-700:])


def _is_paused(process: psutil.Process) -> bool:
    """As the run's own app is while its agent calls `ralph check`."""
    try:
        return process.status() == psutil.STATUS_STOPPED
    except psutil.Error:
        return True
