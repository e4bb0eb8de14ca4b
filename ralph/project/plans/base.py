"""What a reader of plans is, and what it returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from ralph.model.text import encoding_of
from ralph.project.prd.aliases import PassState
from ralph.system import files


@dataclass(frozen=True)
class Mark:
    """The characters of a file that say whether one task is done: a checkbox's inside, or a status."""

    task: str
    """The task's id and wording, by which it is found again."""
    story: str
    """The title of the story that it is in, if the file tells."""
    start: int
    end: int
    done: bool


@dataclass
class PlannedStory:
    id: str
    title: str
    description: str
    criteria: list[str]
    state: PassState
    marks: list[Mark] = field(default_factory=list)
    """Those to tick when it lands."""
    task_count: int = 1
    depends_on: list[str] | None = None
    priority: int | None = None
    documents: list[Path] = field(default_factory=list)
    """Those that are about this story alone."""


class Remark(NamedTuple):
    """Something in a plan that went into no story, or could not be understood."""

    path: Path
    line: int
    text: str


@dataclass
class Plan:
    name: str
    title: str
    stories: list[PlannedStory]
    status_file: Path | None
    """The file that says what is done."""
    documents: list[Path] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    tag: str = ""
    """Which part of the file was read, if it holds several plans."""
    folder: Path | None = None
    """One that holds this plan and nothing else."""


class Format(Protocol):
    name: str
    """As people know it. A PRD stores this: rename none."""
    unit: str = "task"
    usual_places: tuple[str, ...]
    """Patterns for the plan's main file, from the top of a project."""
    companions: tuple[str, ...] = ()
    """The names of the files that the tool writes beside a tasks.md."""
    done_mark: str = "x"
    open_mark: str = " "

    def recognizes(self, path: Path, text: str) -> bool: ...

    def read(self, path: Path, text: str) -> Plan:
        """Reads the files that belong with this one too. Raises a RalphError if it is damaged."""

    def marks(self, text: str, tag: str) -> list[Mark]:
        """Those in the text of a plan's `status_file`."""

    def command(self, ids: list[str], *, done: bool) -> str | None:
        """What closes or reopens these stories, if the tool owns a database that ralph must not edit."""
        return None


def decoded(data: bytes) -> tuple[str, str]:
    """The text, and the encoding that gives the very same bytes again, with `surrogateescape`."""
    encoding = encoding_of(data)
    try:
        return data.decode(encoding), encoding
    except UnicodeError:  # as `ralph prd import` reads such a file
        return data.decode("cp1252", "surrogateescape"), "cp1252"


def text_of(path: Path) -> str:
    """Empty if there is no such file."""
    return decoded(files.read(path) or b"")[0]


def existing(folder: Path, *patterns: str) -> list[Path]:
    found = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
    return list(dict.fromkeys(found))


def own_folder(tasks: Path) -> Path | None:
    """The folder of a tasks.md, if it is one that a tool makes for each plan."""
    return tasks.parent if tasks.parent.parent.name in ("specs", "changes", "archive") else None


def documents_beside(tasks: Path, *names: str) -> list[Path]:
    """Those named, and then any other markdown in the plan's own folder."""
    patterns = (*names, "*.md") if own_folder(tasks) else names
    return [path for path in existing(tasks.parent, *patterns) if path != tasks]
