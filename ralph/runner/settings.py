"""The settings of one run: ralph.toml, with the flags over it and the agents chosen. Then they are frozen."""

from pathlib import Path

from ralph import agents
from ralph.model import agent_names
from ralph.model.config import AgentSettings, Config
from ralph.model.errors import RalphError
from ralph.project import file_kinds
from ralph.project.locations import Project
from ralph.runner.options import Options

_LONGEST_FILE_NAME = 200


def settings(project: Project, options: Options, *, installed: bool = True) -> Config:
    """With `installed`, the agents' programs must be on this machine."""
    config, loop = options.over(project.config), options.loop

    def resolved(agent: AgentSettings) -> AgentSettings:
        agent = agents.resolve(agent, project.root, installed=installed and not options.scheduler)
        agents.check_budget(agent, config.limits)
        return agent

    agent = resolved(config.agent)
    reviewer = config.review.agent
    if reviewer and not reviewer.name and not reviewer.command:  # it names only a model, say
        given = {key: getattr(reviewer, key) for key in reviewer.model_fields_set}
        reviewer = agent.model_copy(update=given)
    may_review = config.review.when != "never" or (loop and loop.judge)
    if reviewer and may_review:
        reviewer = resolved(reviewer)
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


def _reviewers_files(config: Config, root: Path) -> list[str]:
    """A reviewer that is a script in the repository must not be edited by the agent that it reviews."""
    command = (config.review.agent or config.agent).command
    if config.review.when == "never" or not command:
        return []
    program, *arguments = command
    scripts = [word for word in arguments if file_kinds.is_source(word) and len(word) < _LONGEST_FILE_NAME]
    paths = [root / word for word in (program, *scripts)]
    return [f"/{path.relative_to(root)}" for path in paths if path.is_file() and path.is_relative_to(root)]
