"""The stories that a template is judged by, and which of them are held out."""

import contextlib
import re
from dataclasses import dataclass

from ralph.model.errors import RalphError
from ralph.model.story import Story
from ralph.project.locations import Project
from ralph.project.prd.file import Prd, load_prd, parse_prd
from ralph.system.git import Git, history

_FEWEST_STORIES = 4
_FEWEST_HELD_OUT = 2
# "tests/test_login.py"
_FILE_NAME = re.compile(r"[\w/-]+\.[A-Za-z]\w*")
_LETTER_OR_DIGIT = r"[^\W_]"


@dataclass(frozen=True)
class Case:
    """A story to replay."""

    story: Story
    base: str
    """The commit that it starts from."""
    prd: Prd
    prd_name: str
    """The PRD's path from the repository's root."""


@dataclass(frozen=True)
class Benchmark:
    training: list[Case]
    held_out: list[Case]

    @staticmethod
    def split(cases: list[Case]) -> "Benchmark":
        """The last third is held out, so that no training story starts from a held-out story's solution."""
        if len(cases) < _FEWEST_STORIES:
            raise RalphError(
                f"Too few stories to judge a template by: {len(cases)}, and it takes {_FEWEST_STORIES}. "
                "Land more `proven` stories with `ralph run`, "
                "or give --prd a file of stories with their own checks."
            )
        held_out = max(_FEWEST_HELD_OUT, len(cases) // 3)
        return Benchmark(cases[:-held_out], cases[-held_out:])

    def censored(self, text: str) -> str:
        """The text without the lines that name a held-out story, as the output of a whole test suite may."""
        names = _names(self.held_out) - _names(self.training)
        if not names:
            return text
        any_name = "|".join(re.escape(name) for name in names)
        as_word = re.compile(f"(?<!{_LETTER_OR_DIGIT})(?:{any_name})(?!{_LETTER_OR_DIGIT})", re.IGNORECASE)
        return "\n".join(line for line in text.split("\n") if not as_word.search(line))


def _names(cases: list[Case]) -> set[str]:
    """What would give these stories away: their ids, titles and checks, and the files that those name."""
    texts = []
    for case in cases:
        story = case.story
        texts += [story.title, *story.checks, *_FILE_NAME.findall(" ".join(story.checks))]
        if not story.id.isdigit():  # a bare number names nothing
            texts.append(story.id)
    lines = "\n".join(texts).splitlines()
    return {line.strip() for line in lines if line.strip()}


def candidates(project: Project) -> list[Case]:
    """The stories that could be replayed, oldest first. Their checks have not been tried yet."""
    if project.named_prd:
        return _from_prd(project)
    return _from_history(project.git)


def _from_prd(project: Project) -> list[Case]:
    prd = load_prd(project.prd_path)
    head = project.git.resolve("HEAD")
    if not head:
        raise RalphError("There is no commit to replay the stories on. Commit the project first.")
    name = project.name(prd.path) if prd.path.is_relative_to(project.root) else "prd.json"
    return [Case(story, head, prd, name) for story in prd.stories if _can_be_replayed(story, prd)]


def _can_be_replayed(story: Story, prd: Prd) -> bool:
    is_ready = all(prd.story(id).passes for id in story.depends_on or [])
    return story.has_proof and is_ready and not story.skipped


def _from_history(git: Git) -> list[Case]:
    cases: dict[tuple[str, str], Case] = {}
    for landing in reversed(history.story_commits(git)):
        if "proven" not in landing.evidence:
            continue
        if case := _case_landed_by(git, landing.commit, landing.story):
            cases.setdefault((landing.story, case.story.title), case)  # a reopened story lands twice
    return list(cases.values())


def _case_landed_by(git: Git, commit: str, id: str) -> Case | None:
    """The PRD may have moved since, so it is found as the file in which the commit passed the story."""
    base = git.resolve(f"{commit}^")
    if not base:
        return None
    for change in git.changes(base, commit):
        is_edited_json = change.old and change.new and change.path.endswith((".json", ".jsonc"))
        if not is_edited_json:
            continue
        with contextlib.suppress(RalphError):  # it is no PRD, or has no such story
            before, after = _prd_at(git, base, change.path), _prd_at(git, commit, change.path)
            story = before.story(id)
            if story.has_proof and not story.passes and after.story(id).passes:
                return Case(story, base, before, change.path)
    return None


def _prd_at(git: Git, commit: str, name: str) -> Prd:
    return parse_prd(git.read(commit, name) or b"", git.root / name)
