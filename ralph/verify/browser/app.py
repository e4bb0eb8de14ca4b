"""The running app: its servers, its addresses, and the ways in which it may be of no use."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from ralph.model import placeholders
from ralph.model.ending import Ending, Halt
from ralph.model.text import clip, plain
from ralph.system import ports
from ralph.system.process import Background, Shell


class NotServed(Exception):
    """The app cannot be used. `sentence` says why, and `output` explains it.

    `advice` is for the person alone, as it is about ralph.toml, which no agent may change.
    """

    def __init__(self, sentence: str, output: str = "", advice: str = "") -> None:
        super().__init__(sentence)
        self.sentence, self.output, self.advice = sentence, output, advice


class ServerExited(NotServed):
    def __init__(self, server: "Server", code: int) -> None:
        self.fault = f"the {server.title} exited with code {code}"
        super().__init__(f"The {server.title} exited with code {code}.", server.output())


class ListensElsewhere(NotServed):
    """A server is up, but not on the port that it was given."""


class PortTaken(Halt):
    """The steps might reach somebody else's server, and no agent can mend that."""

    ADVICE = (
        "The browser steps could judge other code, and change its data. Stop that program, or give each of "
        "the app's servers a free port in ralph.toml: {port} under [browser], and a [services.NAME] for each "
        "further server."
    )

    def __init__(self, sentence: str, output: str = "") -> None:
        self.sentence, self.output = sentence, clip(plain(output).strip(), 700)
        super().__init__(Ending("error", f"{sentence} {self.ADVICE}\n{self.output}".strip()))


class AlreadyRunning(PortTaken):
    ADVICE = "Stop that process, or give ralph a folder of its own with `ralph run --worktree`."


@dataclass
class Server:
    """One command that ralph has started."""

    service: str | None
    """Its name under [services]. None for the dev server."""
    port: int
    """The one that it was told to listen on."""
    command: Background
    log: Path
    programs_seen: set[tuple[str, ...]] = field(default_factory=set)
    """The command lines of its processes, also of those that have ended."""
    output_examined: int = 0
    """How much of its output has been searched for word of a taken port."""

    @property
    def title(self) -> str:
        return f"service {self.service}" if self.service else "dev server"

    @property
    def table(self) -> str:
        return f"[services.{self.service}]" if self.service else "[browser]"

    def output(self) -> str:
        return self.command.output()

    def ports(self) -> set[int]:
        """Those that it really listens on."""
        return ports.listened_on(self.command.processes())


@dataclass
class App:
    url: str
    port: int
    shell: Shell
    """With the dev server's environment."""
    values: Mapping[str, object]
    """Of the placeholders other than {port}."""
    servers: list[Server] = field(default_factory=list)
    """The services, and then the dev server, unless the user runs that."""
    advice: str = ""
    """For the person, if the app works, but not as its settings say."""
    has_fixed_ports: bool = False
    """It uses one that ralph did not choose, and that others may want."""

    def filled(self, text: str, port: int | None = None) -> str:
        return placeholders.filled(text, {**self.values, "port": port or self.port})

    def processes(self) -> list[psutil.Process]:
        return [process for server in self.servers for process in server.command.processes()]

    def last_output(self, characters: int) -> str:
        """The end of what each server has printed, under its name if there are several."""
        ends = {server.title: server.output()[-characters:].strip() for server in self.servers}
        if len(ends) == 1:
            return "".join(ends.values())
        return "\n".join(f"[{title}]\n{text}" for title, text in ends.items() if text)


def program_of(process: psutil.Process) -> tuple[str, ...]:
    """Its command line, as it would be in any checkout of the project. Empty if that cannot be read."""
    with contextlib.suppress(psutil.Error):
        folder = process.cwd().rstrip("/") + "/"
        words = [word.replace(folder, "") for word in process.cmdline() if word]
        return tuple(Path(word).name for word in words[:1]) + tuple(words[1:])
    return ()
