"""The files in a project that belong to the runner: no attempt may change them."""

import re
from pathlib import Path

from ralph.model.base import Model
from ralph.project import file_kinds
from ralph.project.locations import Project
from ralph.project.plans.record import PlanRecord, record_of
from ralph.project.prd.file import Prd
from ralph.project.templates import OVERRIDES
from ralph.system import files

_MARKDOWN_PRD = re.compile(r"(^|/)(tasks/prd|prd-)[^/]*\.md$")


class RunnerFiles(Model):
    """By their path from the root; a folder ends with a slash. The checkpoint stores this: rename nothing."""

    prd: str | None = None
    progress: str | None = None
    others: list[str] = []
    prefixes: list[str] = []
    """How the names of the archives begin. Their folder may hold the project's own code too."""
    prompt: str | None = None
    """The prompt of `ralph loop`, which a person may edit at any time."""
    documents: list[str] | None = None
    """What goes with the PRD, such as prd.md. These are committed at the start, but not guarded."""
    source: str | None = None
    """The document that the PRD was made from, which is treated in the same way."""
    plan: PlanRecord | None = None
    """If that is another tool's plan: where its ticks are, which only the runner sets."""

    @property
    def ticked(self) -> list[str]:
        """An agent's edits to it are put back, but are no offence: the plan's tool asks for them."""
        return [self.plan.status_file] if self.plan and self.plan.status_file else []

    @property
    def frozen(self) -> list[str]:
        """Those that an agent has no reason to write to. It may, out of habit, add to progress.txt."""
        return [self.prd, *self.others] if self.prd else self.others

    @property
    def all(self) -> list[str]:
        return [*self.frozen, self.progress] if self.progress else self.frozen

    def __contains__(self, path: str) -> bool:
        return _is_among(path, self.all) or path.startswith(tuple(self.prefixes))

    def is_committed_at_start(self, path: str) -> bool:
        """Whether a run commits this file itself, rather than refusing to start while it has changes."""
        if path in self or path == self.prompt:
            return True
        if self.documents is None or file_kinds.is_source(path):
            return False
        return path == self.source or _is_among(path, self.documents) or bool(_MARKDOWN_PRD.search(path))


def for_prd(project: Project, prd: Prd | None) -> RunnerFiles:
    if prd is None:
        return RunnerFiles(others=_settings(project))
    archives = [f"{folder}/" for folder in _names(project, project.archive_dir)]
    beside = [project.prd_path.with_name(name) for name in ("prd.md", "PRD.md", ".last-branch")]
    plan = record_of(prd)
    of_plan = [plan.status_file, plan.folder, *plan.documents, *plan.story_files] if plan else []
    return RunnerFiles(
        prd=next(iter(_names(project, project.prd_path)), None),
        progress=next(iter(_names(project, project.progress_path)), None),
        others=_settings(project) + _names(project, project.steps_path, project.evidence_path),
        prefixes=[folder + start for folder in archives for start in ("20", "progress-")],
        documents=[*_names(project, *beside), *archives, *filter(None, of_plan)],
        source=prd.source,
        plan=plan,
    )


def for_loop(project: Project, prompt: Path) -> RunnerFiles:
    """A loop leaves the stories of `ralph run` alone, unless its prompt makes that file the agent's plan."""
    guarded = _settings(project)
    is_the_agents_plan = project.prd_path.name.encode() in (files.read(prompt) or b"")
    if project.prd_path.exists() and not is_the_agents_plan:
        guarded += _names(project, project.prd_path, project.evidence_path)
    return RunnerFiles(others=guarded, prompt=project.name(prompt))


def _settings(project: Project) -> list[str]:
    return [*_names(project, project.config_path, project.guardrails_path), f"{OVERRIDES}/"]


def _names(project: Project, *paths: Path) -> list[str]:
    """Of those that lie in the repository."""
    return [project.name(path) for path in paths if path.is_relative_to(project.root)]


def _is_among(path: str, names: list[str]) -> bool:
    folders = tuple(name for name in names if name.endswith("/"))
    return path in names or path.startswith(folders)
