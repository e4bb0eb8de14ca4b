"""The settings of one run: ralph.toml, with the flags over it and the agents chosen. Then they are frozen."""

from collections.abc import Sequence
from pathlib import Path

from ralph import agents
from ralph.model import agent_names
from ralph.model.config import AgentSettings, Config
from ralph.model.errors import RalphError
from ralph.model.story import Task
from ralph.project import file_kinds
from ralph.project.locations import Project
from ralph.runner.options import Options

_LONGEST_FILE_NAME = 200
UNREVIEWED = "Until the reviewer works, proven stories land without a review, and any other stops the run."


def settings(project: Project, options: Options, *, installed: bool = True) -> Config:
    """With `installed`, the agents' programs must be on this machine.

    Under `review.when = "auto"` it depends on the stories whether the reviewer must: see `check_reviewer`.
    """
    config, loop = options.over(project.config), options.loop

    def resolved(agent: AgentSettings, table: str) -> AgentSettings:
        agent = agents.resolve(
            agent, project.root, installed=installed and not options.scheduler, table=table
        )
        agents.check_budget(agent, config.limits)
        return agent

    agent = resolved(config.agent, "agent")
    reviewer = reviewer_of(config, agent)
    may_review = config.review.when != "never" or (loop and loop.judge)
    if reviewer and config.review.when == "auto" and not loop:
        reviewer = agents.resolve(reviewer, project.root, installed=False)
    elif reviewer and may_review:
        reviewer = resolved(reviewer, "review.agent")
    if loop and loop.keep_session and not agents.can_resume(agent):
        raise RalphError(
            f"--keep-session works with {agent_names.THOSE_THAT_RESUME}, but the agent is {agent.label}."
        )
    changes = {
        "agent": agent,
        "review": config.review.model_copy(update={"agent": reviewer}),
        "protect": [*config.protect, *_reviewers_files(config, project.root)],
    }
    return config.model_copy(update=changes)


def reviewer_of(config: Config, agent: AgentSettings) -> AgentSettings | None:
    """The reviewer's own settings, if it has any. Those that name no program add to the `agent`'s."""
    reviewer = config.review.agent
    if reviewer and not reviewer.name and not reviewer.command:  # it names only a model, say
        given = {key: getattr(reviewer, key) for key in reviewer.model_fields_set}
        return agent.model_copy(update=given)
    return reviewer


def can_do_without_reviewer(config: Config, stories: Sequence[Task]) -> bool:
    """Whether each of these stories may land on its own checks or steps, should the reviewer fail."""
    return config.review.when == "auto" and all(story.has_proof and not story.may_edit for story in stories)


def check_reviewer(config: Config, root: Path, stories: Sequence[Task], *, installed: bool) -> list[str]:
    """A reviewer that cannot work is an error if one of the stories needs it, and otherwise a warning."""
    if not config.review.agent or config.review.when == "never":
        return []
    try:
        reviewer = agents.resolve(config.review.agent, root, installed=installed, table="review.agent")
        agents.check_budget(reviewer, config.limits)
    except RalphError as error:
        if not can_do_without_reviewer(config, stories):
            raise
        return [f"{error} {UNREVIEWED}"]
    return []


def _reviewers_files(config: Config, root: Path) -> list[str]:
    """A reviewer that is a script in the repository must not be edited by the agent that it reviews."""
    command = (config.review.agent or config.agent).command
    if config.review.when == "never" or not command:
        return []
    program, *arguments = command
    scripts = [word for word in arguments if file_kinds.is_source(word) and len(word) < _LONGEST_FILE_NAME]
    paths = [root / word for word in (program, *scripts)]
    return [f"/{path.relative_to(root)}" for path in paths if path.is_file() and path.is_relative_to(root)]
