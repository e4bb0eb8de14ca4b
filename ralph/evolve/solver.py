"""Replaying a story: one attempt of the ordinary run, in a throwaway repository."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ralph.config import Config
from ralph.ending import Ending, Halt
from ralph.errors import RalphError
from ralph.events import AgentFinished, Emit, Event
from ralph.evolve import throwaway
from ralph.evolve.benchmark import Case
from ralph.evolve.budget import Budget
from ralph.evolve.scores import Replay, total
from ralph.job import OwnFiles, Tools, checks_of
from ralph.prd.file import load_prd
from ralph.project import Project
from ralph.prompt import Briefing, story_prompt
from ralph.runner import checkout
from ralph.runner.options import Options
from ralph.runner.session import execute
from ralph.site import Site, open_site
from ralph.state import RunState
from ralph.system import files, journal
from ralph.system.git import Git
from ralph.system.process import Cancel
from ralph.templates import Templates
from ralph.verdict import Usage
from ralph.verify import rules
from ralph.verify.standing import baseline, install

Prompter = Callable[[Templates], str]
"""Makes a story's prompt from the values that a replay will have."""


class Unfit(Exception):
    """A story can tell nothing about a template."""


@dataclass(frozen=True)
class Solver:
    source: Git
    config: Config
    overrides: Mapping[str, str]
    """The project's own templates."""
    emit: Emit
    cancel: Cancel

    def examine(self, case: Case) -> Prompter:
        """With no agent, see that the story's own checks fail on its base. Raises Unfit."""
        with throwaway.repository(self.source, case, self.config, self.overrides) as project:
            prd, config, logs = load_prd(project.prd_path), project.config, project.state_dir
            story, own = prd.stories[0], checkout.belongings(project, prd).own
            try:
                site, tools = self._set_up(project, own)
            except Halt as halt:
                raise Unfit(halt.ending.detail) if halt.ending.reason == "checks" else halt from None
            before = baseline(site, story, config, tools, logs, blank=False)
            failing = [
                name for name in checks_of(story, config) if rules.fault(before.results[name], own=True)
            ]
            if not failing and not (before.browser and before.browser.failure):
                raise Unfit("its own checks do not fail before any work")
            return partial(
                story_prompt,
                briefing=Briefing(story, config, tools, own, baseline=before),
                prd=prd,
                progress_file=files.read(project.progress_path),
                guardrails_file=files.read(project.guardrails_path),
            )

    def replay(self, case: Case, template: str, budget: Budget, logs: Path) -> Replay:
        """Raises Halt unless the attempt was judged: an outage or a limit says nothing about a template."""
        config = self.config.model_copy(update={"limits": budget.left()})
        state, by_role = RunState(), defaultdict[str, Usage](Usage)

        def count(event: Event) -> None:
            if isinstance(event, AgentFinished):
                by_role[event.role] += event.usage

        overrides = {**self.overrides, "implement": template}
        with throwaway.repository(self.source, case, config, overrides) as project:
            try:
                self._set_up(project, checkout.belongings(project, load_prd(project.prd_path)).own)
                ended = execute(project, Options(), state, [count, self.emit], Cancel(self.cancel))
            except RalphError as error:
                raise Halt(Ending("error", f"{case.story.id} could not be replayed: {error}")) from None
            finally:
                budget.spend(*by_role.values())
            attempts = state.stories[case.story.id].attempts
            if not (attempts and attempts[0].counts and (finished := attempts[0].finished)):
                raise Halt(ended)
            shutil.copytree(project.journal.home / attempts[0].started.logs, logs)
        return Replay(
            story=case.story.id,
            title=case.story.title,
            passed=finished.result == "passed",
            cost_usd=total(usage.cost_usd for usage in by_role.values()),
            feedback=finished.feedback,
            diff=(files.read(logs / journal.DIFF) or b"").decode(errors="replace"),
        )

    def _set_up(self, project: Project, own: OwnFiles) -> tuple[Site, Tools]:
        """A run takes a checkout's dependencies for installed, and here they are not."""
        site = open_site(project.git, project.config, own, lambda _: None, self.cancel, fresh=True)
        tools = Tools.of(project.config, project.root)
        install(site, tools, project.config, project.state_dir)
        return site, tools
