"""Verifying a commit with no agent: at the end of a run, and for `ralph verify`."""

import bisect
import json
from pathlib import Path

from ralph.model.browser_steps import Step, validate_steps
from ralph.model.config import Config
from ralph.model.errors import RalphError
from ralph.model.events import Judged, StageStarted
from ralph.model.state import RunState
from ralph.model.text import decode
from ralph.model.verdict import Verdict
from ralph.project.prd.file import Prd
from ralph.project.toolchain import Toolchain
from ralph.system.git import history
from ralph.verify.baseline import install, verify_check, verify_story
from ralph.verify.environment import Environment
from ralph.verify.job import PassedStory


def kept_steps(data: bytes | None) -> dict[str, list[Step]]:
    try:
        return {id: validate_steps(steps) for id, steps in json.loads(decode(data or b"{}")).items()}
    except (ValueError, AttributeError) as error:
        raise RalphError(
            f"browser-steps.json cannot be read: {error}. Mend it, or restore it from git."
        ) from None


def stories_to_recheck(
    prd: Prd, state: RunState, steps_file: bytes | None, ids: list[str] | None = None
) -> list[PassedStory]:
    """The stories with these ids; by default the passed ones that no passed story supersedes."""
    passed = [story for story in prd.stories if story.passes]
    superseded = {id for story in passed for id in story.supersedes}
    stories = (
        [prd.story(id) for id in ids] if ids else [story for story in passed if story.id not in superseded]
    )
    steps = kept_steps(steps_file)
    landings = {id: record.landed for id, record in state.stories.items() if record.landed}
    return [
        PassedStory(
            story=story,
            steps=steps.get(story.id, []),
            page_errors=landings[story.id].page_errors if story.id in landings else None,
        )
        for story in stories
        if story.has_proof or story.id in steps
    ]


def verify(
    environment: Environment,
    config: Config,
    toolchain: Toolchain,
    stories: list[PassedStory],
    logs: Path,
    known: dict[str, list[str]] | None,
) -> tuple[list[Verdict], dict[str, list[Verdict]]]:
    """The failing verdicts of the project's checks, and those of each story.

    A project check may keep its `known` failures; None stands for whatever it fails for now.
    """
    workspace, tree = environment.workspace, environment.workspace.tree
    project: list[Verdict] = []
    broken: dict[str, list[Verdict]] = {}
    logs.mkdir(parents=True, exist_ok=True)
    install(environment, toolchain, config, logs)
    try:
        for name, check in toolchain.checks.items():
            workspace.emit(StageStarted(stage="final", name=name))
            verdict = verify_check(
                environment, name, check, logs, None if known is None else known.get(name, [])
            )
            workspace.emit(Judged(phase="final", verdict=verdict))
            project += [] if verdict.ok else [verdict]
        for landed in stories:
            workspace.emit(StageStarted(stage="final", name=landed.story.id))
            for verdict in verify_story(environment, landed, config, toolchain, logs):
                workspace.emit(Judged(story=landed.story.id, phase="final", verdict=verdict))
                if not verdict.ok:
                    broken.setdefault(landed.story.id, []).append(verdict)
    finally:
        workspace.restore_after_checks(tree)
    return project, broken


def find_culprit(
    environment: Environment, config: Config, toolchain: Toolchain, landed: PassedStory, logs: Path
) -> str | None:
    """The later story whose commit broke this one, found by bisection."""
    git, later = environment.workspace.git, list[tuple[str, str]]()
    for commit, id, _, _ in history.story_commits(git):
        if id == landed.story.id:
            break
        later.insert(0, (commit, id))
    else:
        return None

    def is_broken(commit: str) -> bool:
        with environment.workspace.swapped(git.tree_of(commit)):
            return not all(
                verdict.ok
                for verdict in verify_story(environment, landed, config, toolchain, logs / "bisect")
            )

    environment.workspace.emit(StageStarted(stage="final", name=f"what broke {landed.story.id}"))
    index = bisect.bisect_left(later, True, key=lambda pair: is_broken(pair[0]))
    return later[index][1] if index < len(later) and not is_broken(f"{later[index][0]}^") else None
