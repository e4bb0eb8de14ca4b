"""What an evolve leaves in the journal's folder, and adopting its winner."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from ralph.commands.evolve.scores import Generation
from ralph.model.errors import RalphError
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.project.templates import ACCEPTED_SUFFIXES, OVERRIDES, SUFFIX, Templates
from ralph.system import files

TEMPLATE = f"implement{SUFFIX}"


@dataclass(frozen=True)
class Records:
    """One evolve's folder. They are numbered from 1."""

    home: Path

    @staticmethod
    def all(project: Project) -> "list[Records]":
        """Oldest first."""
        folders = [path for path in _evolves_folder(project).glob("*") if path.name.isdecimal()]
        return [Records(path) for path in sorted(folders, key=lambda path: int(path.name))]

    @staticmethod
    def new(project: Project) -> "Records":
        last = max((int(records.home.name) for records in Records.all(project)), default=0)
        home = _evolves_folder(project) / str(last + 1)
        home.mkdir(parents=True)
        return Records(home)

    @staticmethod
    def with_last_winner(project: Project) -> "Records | None":
        for records in reversed(Records.all(project)):
            if records.winner.exists():
                return records
        return None

    @property
    def winner(self) -> Path:
        return self.home / f"winner{SUFFIX}"

    @property
    def original(self) -> Path:
        return self.folder(0) / TEMPLATE

    def folder(self, number: int) -> Path:
        return self.home / f"generation-{number}"

    def keep(self, generation: Generation, parent: Generation) -> None:
        folder, template = self.folder(generation.number), generation.template
        files.write(folder / TEMPLATE, template.encode())
        files.write(folder / "template.diff", difference(parent.template, template).encode())
        files.write(folder / "scores.json", generation.model_dump_json(indent=2).encode() + b"\n")
        if generation.outcome == "won":
            files.write(self.winner, template.encode())

    def is_waiting(self, project: Project) -> bool:
        """Whether the project still has the template that the winner beat."""
        return files.read(self.original) == _current_template(project)

    def adopt(self, project: Project) -> str:
        """Make the winner the project's template, and say what was done."""
        path = _own_template_path(project) or project.root / OVERRIDES / TEMPLATE
        with CheckoutLock(project.state_dir).held("evolve --adopt"):
            winner = self.winner.read_bytes()
            if winner == _current_template(project):
                return f"{project.name(path)} is the winner already."
            if path.exists() and not self.is_waiting(project):
                raise RalphError(
                    f"{project.name(path)} has been edited since the winner was scored, so it is left alone. "
                    f"Run `ralph evolve` again, or merge the winner by hand: {project.name(self.winner)}"
                )
            files.write(path, winner)
        return f"Adopted the winner as {project.name(path)}. The old one is {project.name(self.original)}."


def difference(old: str, new: str) -> str:
    """A unified diff of two templates."""
    lines = difflib.unified_diff(
        old.splitlines(), new.splitlines(), f"a/{TEMPLATE}", f"b/{TEMPLATE}", lineterm=""
    )
    return "".join(f"{line}\n" for line in lines)


def _evolves_folder(project: Project) -> Path:
    return project.journal.home / "evolve"


def _own_template_path(project: Project) -> Path | None:
    """The project's own implement template, if it has one. Of several, the last by name is the one in use."""
    paths = (project.root / OVERRIDES).glob("implement.*")
    return max((path for path in paths if path.suffix in ACCEPTED_SUFFIXES), default=None)


def _current_template(project: Project) -> bytes:
    return Templates.load(project.root).sources["implement"].encode()
