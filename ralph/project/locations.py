"""Where things are: the repository, its settings, the PRD and the files beside it."""

import os
import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ralph.model import feature_key
from ralph.model.config import Config
from ralph.model.errors import RalphError
from ralph.project.config_file import load_config, prd_setting
from ralph.system.git import Git
from ralph.system.journal import Journal
from ralph.system.secrets import Secrets

PRD_FOLDERS = (".", "scripts/ralph", ".ralph", "ralph", "plans", "tasks")


@dataclass(frozen=True)
class Project:
    """`root` is the repository's top, or outside a repository the folder that ralph was started in."""

    root: Path
    repository: Git | None
    named_prd: Path | None = None
    started_in: Path | None = None

    @staticmethod
    def find(cwd: Path, prd: Path | None = None) -> "Project":
        cwd = cwd.resolve()
        named = (cwd / prd).resolve() if prd else None
        git = Git.find(cwd)
        if git is None and named and named.parent.is_dir():
            git = Git.find(named.parent)
        return Project(git.root if git else cwd, git, named, cwd)

    def read_again(self) -> "Project":
        """A copy that has forgotten the settings and paths that this one has read."""
        return replace(self)

    @property
    def git(self) -> Git:
        if self.repository is None:
            raise RalphError(f"{self.root} is not in a git repository. Run `git init` there first.")
        return self.repository

    @property
    def config_path(self) -> Path:
        return self.root / "ralph.toml"

    @cached_property
    def config(self) -> Config:
        if unread := self._unread_settings():
            raise RalphError(
                f"{self.name(unread)} would not be read: ralph takes its settings from {self.config_path} "
                "and runs commands in that folder. Move them there, with checks such as "
                f'"cd {self.name(unread.parent)} && ...".'
            )
        return load_config(self.config_path)

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets.of(self.repository)

    def _unread_settings(self) -> Path | None:
        """A ralph.toml that lies beside the PRD, or in its package, instead of at the root."""
        try:
            folders = [self.prd_path.parent]
        except RalphError:
            return None
        if not self.named_prd and not prd_setting(self.config_path):
            folders += [folder for folder in self._way_up() if folder in self.prd_path.parents]
        for path in (folder / "ralph.toml" for folder in folders):
            is_in_project = path.is_relative_to(self.root) and path.is_file()
            if is_in_project and path.resolve() != self.config_path.resolve():
                return path
        return None

    @cached_property
    def prd_path(self) -> Path:
        """The PRD, or where a new one belongs if there is none."""
        if self.named_prd:
            return self.named_prd
        if setting := prd_setting(self.config_path):
            return (self.root / setting).resolve()
        return (
            self._the_only(_prds_in_usual_places(self.root)) or self._package_prd() or self.root / "prd.json"
        )

    def _the_only(self, prds: list[Path]) -> Path | None:
        found = list(dict.fromkeys(path.resolve() for path in prds))
        if len(found) > 1:
            names = ", ".join(map(self.name, found))
            raise RalphError(
                f"There are several PRDs: {names}. Choose with --prd, or set `prd` in ralph.toml."
            )
        return found[0] if found else None

    def _package_prd(self) -> Path | None:
        """That of the package of a monorepo in which ralph was started. A plain prd.json comes first."""
        for folder in self._way_up():
            if (folder / "prd.json").is_file():
                return (folder / "prd.json").resolve()
        return self._the_only(self._nearest_prds())

    def _nearest_prds(self) -> list[Path]:
        for folder in self._way_up():
            if found := _prds_in_usual_places(folder):
                return found
        return []

    def _way_up(self) -> list[Path]:
        """The folder that ralph was started in and those above it, without the root."""
        start = self.started_in or self.root
        return [folder for folder in (start, *start.parents) if self.root in folder.parents]

    def prd_warning(self) -> str | None:
        """What to say if another PRD is nearer to where ralph was started than the one that it takes."""
        nearest = [] if self.named_prd else self._nearest_prds()
        if not nearest or self.prd_path in [path.resolve() for path in nearest]:
            return None
        option = shlex.join(["--prd", os.path.relpath(nearest[0], self.started_in)])
        taken = self.name(self.prd_path)
        if self.prd_path.parent == self.root:
            taken += " at the repository's root"
        return f"Using {taken}, and not {self.name(nearest[0])}, which is nearer. For that one, add {option}"

    @cached_property
    def progress_path(self) -> Path:
        """Beside the PRD, or else beside a link to it. A link within the repository is followed."""
        links = [path for path in _prds_in_usual_places(self.root) if path.resolve() == self.prd_path]
        for prd in (self.prd_path, *links):
            path = prd.with_name("progress.txt")
            if path.is_file():
                return path.resolve() if path.resolve().is_relative_to(self.root) else path
        return self.prd_path.with_name("progress.txt")

    @property
    def guardrails_path(self) -> Path:
        return self.prd_path.with_name("guardrails.md")

    @property
    def steps_path(self) -> Path:
        """The browser steps that agents wrote, by story id."""
        return self.prd_path.with_name("browser-steps.json")

    @property
    def evidence_path(self) -> Path:
        """What shows each criterion: prd.evidence.json for prd.json."""
        return self.prd_path.with_name(f"{self.prd_path.stem}.evidence.json")

    @property
    def archive_dir(self) -> Path:
        return self.prd_path.with_name("archive")

    @property
    def journal(self) -> Journal:
        return Journal(self.git.common_dir / "ralph")

    @property
    def state_dir(self) -> Path:
        """What belongs to this checkout alone, such as the lock and the inbox."""
        return self.git.git_dir / "ralph"

    def feature(self, branch_name: str | None) -> str:
        """The name under which the journal keeps the runs of this PRD."""
        return feature_key.of_prd(self.name(self.prd_path), branch_name)

    def name(self, path: Path) -> str:
        """The path as git and the user know it."""
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)


def _prds_in_usual_places(top: Path) -> list[Path]:
    paths = [top / folder / "prd.json" for folder in PRD_FOLDERS]
    return [path for path in paths if path.is_file()]
