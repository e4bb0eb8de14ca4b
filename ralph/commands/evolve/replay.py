"""Replaying a story: one attempt of the ordinary run, in a throwaway repository."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ralph.commands.evolve import temp_repo
from ralph.commands.evolve.benchmark import Case
from ralph.commands.evolve.scores import Replay, total
from ralph.commands.evolve.spending import Spending
from ralph.commands.evolve.watch import Watch
from ralph.model.config import Config
from ralph.model.ending import Ending, Halt
from ralph.model.errors import RalphError
from ralph.model.events import AgentFinished, Emit, Event
from ralph.model.policy import Policy
from ralph.model.state import RunState
from ralph.model.story import Story
from ralph.model.verdict import Usage
from ralph.project import runner_files
from ralph.project.locations import Project
from ralph.project.prd.file import load_prd
from ralph.project.runner_files import RunnerFiles
from ralph.project.templates import Templates
from ralph.project.toolchain import Toolchain, story_checks
from ralph.runner.options import Options
from ralph.runner.prompt import Briefing, story_prompt
from ralph.runner.session import execute
from ralph.system import files, journal
from ralph.system.git import Git
from ralph.system.process import Cancel
from ralph.verify.baseline import baseline, install
from ralph.verify.check_runner import CheckRunner
from ralph.verify.checks import rules
from ralph.verify.environment import Environments
from ralph.verify.job import Baseline

Prompter = Callable[[Templates], str]
"""Makes a story's prompt from the values that a replay will have."""


class Unfit(Exception):
    """A story can tell nothing about a template."""


@dataclass(frozen=True)
class Solver:
    """Replays stories with the project's agent and settings."""

    source: Git
    config: Config
    overrides: Mapping[str, str]
    """The project's own templates."""
    emit: Emit
    watch: Watch

    @property
    def cancel(self) -> Cancel:
        return self.watch.cancel

    def examine(self, case: Case) -> Prompter:
        """Returns what makes the story's prompt. Raises Unfit unless its own checks fail on its base."""
        with temp_repo.repository(self.source, case, self.config, self.overrides) as project:
            prd, config = load_prd(project.prd_path), project.config
            story, own = prd.stories[0], runner_files.for_prd(project, prd)
            try:
                runner = self._set_up(project, own)
            except Halt as halt:
                if halt.ending.reason == "checks":  # its dependencies cannot be installed
                    raise Unfit(halt.ending.detail) from None
                raise
            before = baseline(runner, story)
            if not _fails_at_first(story, config, before):
                raise Unfit("its own checks do not fail before any work")
            return partial(
                story_prompt,
                briefing=Briefing(
                    task=story,
                    config=config,
                    toolchain=runner.toolchain,
                    own=own,
                    policy=Policy(review=config.review.when),
                    baseline=before,
                ),
                prd=prd,
                progress_file=files.read(project.progress_path),
                guardrails_file=files.read(project.guardrails_path),
            )

    def replay(self, case: Case, template: str, spending: Spending, logs: Path) -> Replay:
        """Raises Halt unless the attempt was judged: an outage or a limit says nothing about a template."""
        config = self.config.model_copy(update={"limits": spending.limits_left()})
        state = RunState()
        by_role: dict[str, Usage] = defaultdict(Usage)
        optional: list[Usage] = []

        def add_usage(event: Event) -> None:
            if isinstance(event, AgentFinished) and event.optional:
                optional.append(event.usage)
            elif isinstance(event, AgentFinished):
                by_role[event.role] += event.usage

        overrides = {**self.overrides, "implement": template}
        with temp_repo.repository(self.source, case, config, overrides) as project:
            try:
                self._set_up(project, runner_files.for_prd(project, load_prd(project.prd_path)))
                with self.watch.replaying():
                    ended = execute(project, Options(), state, [add_usage, self.emit], Cancel(self.cancel))
            except RalphError as error:
                self.cancel.check()  # a run that is cancelled before it starts counts as refused
                raise Halt(Ending("error", f"{case.story.id} could not be replayed: {error}")) from None
            finally:
                spending.spend(*by_role.values())
                spending.spend_if_known(*optional)
            attempts = state.stories[case.story.id].attempts
            finished = attempts[0].finished if attempts else None
            if finished is None or not attempts[0].counts:
                raise Halt(ended)
            shutil.copytree(project.journal.home / attempts[0].started.logs, logs)
        known_costs = [usage.cost_usd for usage in optional if usage.cost_usd is not None]
        return Replay(
            story=case.story.id,
            title=case.story.title,
            passed=finished.result == "passed",
            cost_usd=total([*(usage.cost_usd for usage in by_role.values()), *known_costs]),
            feedback=finished.feedback,
            diff=(files.read(logs / journal.DIFF) or b"").decode(errors="replace"),
        )

    def _set_up(self, project: Project, own: RunnerFiles) -> CheckRunner:
        """Install the dependencies. A run would take them for installed, as they are in a user's checkout."""
        git, config = project.git, project.config
        environments = Environments(git, config, own, project.secrets, lambda _: None, self.cancel)
        runner = CheckRunner(
            environments.open(git, fresh=True), config, Toolchain.of_project(project), project.state_dir
        )
        install(runner)
        return runner


def _fails_at_first(story: Story, config: Config, before: Baseline) -> bool:
    """Whether one of the story's own checks or browser steps fails on its base."""
    if before.browser and before.browser.started and before.browser.failure:
        return True
    return any(rules.fault(before.results[name], own=True) for name in story_checks(story, config))
