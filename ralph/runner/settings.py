"""The settings of one run: ralph.toml, with the flags over it and the agents chosen. Then they are frozen."""

import re
from pathlib import Path

from ralph import agents, paths
from ralph.config import AgentSettings, Config
from ralph.detect.scripts import reach
from ralph.errors import RalphError
from ralph.project import Project
from ralph.runner.options import Options
from ralph.system import files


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
        raise RalphError(f"--keep-session works with claude and codex, but the agent is {agent.label}.")
    judges = _reviewers_files(config, project.root) | _until_files(task.until if task else None, project.root)
    changes = {
        "agent": agent,
        "review": config.review.model_copy(update={"agent": reviewer}),
        "protect": [*config.protect, *(f"/{name}" for name in sorted(judges))],
    }
    return config.model_copy(update=changes)


def _reviewers_files(config: Config, root: Path) -> set[str]:
    """A reviewer that is a script in the repository must not be edited by the agent that it reviews."""
    command = (config.review.agent or config.agent).command or []
    scripts = [word for index, word in enumerate(command) if index == 0 or paths.is_source(word)]
    return _existing(scripts, root) if config.review.when != "never" else set()


def _until_files(until: str | None, root: Path) -> set[str]:
    """Nor may the scripts and tests that decide when a loop is done. The product that they run may."""
    if not until:
        return set()
    reached = reach(until, lambda name: files.read(root / name))
    named = _existing(re.findall(r"[\w./-]+", " ".join([until, *reached.commands])), root)
    return {*filter(paths.is_checker, named), *(name for name in reached.executed if name.endswith(".sh"))}


def _existing(words: list[str], root: Path) -> set[str]:
    found = (root / word for word in words if len(word) < 200)
    return {str(path.relative_to(root)) for path in found if path.is_relative_to(root) and path.is_file()}
