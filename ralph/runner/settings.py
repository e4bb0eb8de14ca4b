"""The settings of one run: ralph.toml, with the flags over it and the agents chosen. Then they are frozen."""

from pathlib import Path

from ralph import agents
from ralph.model import agent_names
from ralph.model.config import AgentSettings, Config
from ralph.model.errors import RalphError
from ralph.project import file_kinds
from ralph.project.locations import Project
from ralph.runner.options import Options


def settings(project: Project, options: Options, *, installed: bool = True) -> Config:
    """With `installed`, the agents' programs must be on this machine."""
    config, task = options.over(project.config), options.task

    def chosen(agent: AgentSettings) -> AgentSettings:
        agent = agents.resolve(agent, project.root, installed=installed and not options.scheduler)
        agents.check_budget(agent, config.limits)
        return agent

    agent, reviewer = chosen(config.agent), config.review.agent
    if reviewer and not reviewer.name and not reviewer.command:  # such as only another model
        reviewer = agent.model_copy(update={key: getattr(reviewer, key) for key in reviewer.model_fields_set})
    if reviewer and (config.review.when != "never" or (task and task.judge)):
        reviewer = chosen(reviewer)
    if task and task.keep_session and not agents.can_resume(agent):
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
    command = [] if config.review.when == "never" else (config.review.agent or config.agent).command or []
    words = [*command[:1], *(word for word in command[1:] if file_kinds.is_source(word) and len(word) < 200)]
    scripts = (root / word for word in words if (root / word).is_file())
    return [f"/{path.relative_to(root)}" for path in scripts if path.is_relative_to(root)]
