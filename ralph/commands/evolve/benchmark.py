"""The stories that a template is judged by, and which of them are held out."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ralph.model.errors import RalphError
from ralph.model.story import Story
from ralph.project.locations import Project
from ralph.project.prd.file import Prd, load_prd, parse_prd
from ralph.system.git import history

FEWEST = 4


@dataclass(frozen=True)
class Case:
    """A story, the commit that it starts from, and its PRD, whose path is from the repository's root."""

    story: Story
    base: str
    prd: Prd
    prd_name: str


@dataclass(frozen=True)
class Benchmark:
    training: list[Case]
    held_out: list[Case]

    @staticmethod
    def split(cases: list[Case]) -> "Benchmark":
        """The last third is held out, so that no training story starts from a held-out story's solution."""
        if len(cases) < FEWEST:
            raise RalphError(
                f"Too few stories to judge a template by: {len(cases)}, and it takes {FEWEST}. Land more "
                "`proven` stories with `ralph run`, or give --prd a file of stories with their own checks."
            )
        cut = len(cases) - max(2, len(cases) // 3)
        return Benchmark(cases[:cut], cases[cut:])

    def censored(self, text: str) -> str:
        """The text without the lines that name a held-out story, as the output of a whole test suite may."""
        names = _names(self.held_out) - _names(self.training)
        pattern = re.compile("|".join(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])" for name in names), re.I)
        return "\n".join(line for line in text.split("\n") if not (names and pattern.search(line)))


def _names(cases: list[Case]) -> set[str]:
    stories = [case.story for case in cases]
    checks = [check for story in stories for check in story.checks]
    paths = re.findall(r"[\w/-]+\.[A-Za-z]\w*", " ".join(checks))
    ids = [story.id for story in stories if not story.id.isdigit()]  # a bare number names nothing
    titles = [story.title for story in stories]
    return {line.strip() for name in (*ids, *titles, *checks, *paths) for line in name.splitlines()} - {""}


def candidates(project: Project) -> list[Case]:
    """Oldest first. Whether their checks fail on their base is yet to be seen."""
    return _of_prd(project) if project.named_prd else _of_history(project)


def _of_prd(project: Project) -> list[Case]:
    prd, head = load_prd(project.prd_path), project.git.resolve("HEAD")
    if not head:
        raise RalphError("There is no commit to replay the stories on. Commit the project first.")
    name = project.name(prd.path) if prd.path.is_relative_to(project.root) else "prd.json"
    return [
        Case(story, head, prd, name)
        for story in prd.stories
        if story.has_proof
        and not story.skipped
        and all(prd.story(id).passes for id in story.depends_on or ())
    ]


def _of_history(project: Project) -> list[Case]:
    cases: dict[tuple[str, str], Case] = {}
    for commit, id, _, evidence in reversed(history.story_commits(project.git)):
        if "proven" in evidence and (case := next(_landed_by(project, commit, id), None)):
            cases.setdefault((id, case.story.title), case)  # a reopened story lands twice
    return list(cases.values())


def _landed_by(project: Project, commit: str, id: str) -> Iterator[Case]:
    """The PRD may have moved since, so it is found as the file in which the commit passed the story."""
    git = project.git
    if not (base := git.resolve(f"{commit}^")):
        return
    for name, old, new in git.changes(base, commit):
        if old and new and name.endswith((".json", ".jsonc")):
            with contextlib.suppress(RalphError):
                before, after = (
                    parse_prd(git.read(at, name) or b"", git.root / name) for at in (base, commit)
                )
                if after.story(id).passes and not before.story(id).passes and before.story(id).has_proof:
                    yield Case(before.story(id), base, before, name)
