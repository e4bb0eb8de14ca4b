"""A check of the form `a && b && c`, which can be taken up again after the link that failed."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from ralph.project.languages.support.reading import text_of
from ralph.project.languages.support.shell_words import split_chain

_SETS_UP_THE_SHELL = re.compile(r"(cd|pushd|popd|export|unset|set|umask|ulimit|source|eval|\.)(\s|$)")
_ASSIGNMENTS = re.compile(r"""(\w+=(\$\([^()]*\)|"[^"]*"|'[^']*'|[^\s"'])*+\s*)+""")


@dataclass(frozen=True)
class Chain:
    links: list[str]

    @staticmethod
    def of(command: str) -> "Chain":
        links = split_chain(command)
        return Chain(links if len(links) > 1 and all(links) else [command])

    @property
    def text(self) -> str:
        return " && ".join(self.links)

    def noting_progress(self, file: Path) -> str:
        """The command, which also writes to the file the number of each link that it gets to."""
        text = self.links[0]
        for number, link in enumerate(self.links[1:], 1):
            text += f" && {{ echo {number} >| {shlex.quote(str(file))} || :; }} 2> /dev/null && {link}"
        return text

    def reached(self, file: Path) -> int:
        number = text_of(file).strip()
        return int(number) if number in map(str, range(len(self.links))) else 0

    def part(self, start: int, end: int | None = None) -> "Chain":
        """These links, after those before them that they rely on for their folder and variables."""
        before = self.links[:start]
        kept = [link for link in before if _SETS_UP_THE_SHELL.match(link) or _ASSIGNMENTS.fullmatch(link)]
        return Chain(kept + self.links[start:end])
