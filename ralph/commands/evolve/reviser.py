"""The analyst and the reviser. They work in an empty folder, and hear of the training stories only."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from ralph import agents
from ralph.agents.read_only import ask_read_only, confined_to_reading, prompt_file
from ralph.commands.evolve import proposal, temp_repo
from ralph.commands.evolve.benchmark import Benchmark
from ralph.commands.evolve.scores import Generation, Replay
from ralph.commands.evolve.spending import Spending
from ralph.model.config import Config
from ralph.model.events import Emit
from ralph.model.story import Story
from ralph.model.text import clip, one_line
from ralph.project.patches import shortened
from ralph.project.templates import Templates
from ralph.project.workspace.read_only import read_only
from ralph.system import files
from ralph.system.git import Git
from ralph.system.process import Cancel, Shell

_MOST_FAILURES = 6
_MOST_EARLIER = 5
_STORY_BYTES = 3_000
_DIFF_BYTES = 6_000


@dataclass(frozen=True)
class Advisers:
    """The analyst says why replays failed, and the reviser proposes a template that should do better."""

    source: Git
    config: Config
    templates: Templates
    benchmark: Benchmark
    spending: Spending
    emit: Emit
    cancel: Cancel

    def analyse(self, best: Generation, logs: Path) -> str:
        """What the analyst said. It is empty if nothing failed, or the analyst said nothing of use."""
        failures = self._failures(best)
        if not failures:
            return ""
        prompt = self.templates.render("diagnose", template=best.template, failures=failures)
        reply = self._ask("analyze", prompt, logs).reply or {}
        said = [key for key in ("cause", "guardrail") if isinstance(reply.get(key), str)]
        return "\n".join(f"{key}: {one_line(reply[key], 2000)}" for key in said)

    def revise(
        self, best: Generation, analysis: str, earlier: list[Generation], logs: Path
    ) -> tuple[str, str]:
        """The proposed template and the reviser's reason for it, or an empty one and what went wrong."""
        tried = [_account_of(generation) for generation in earlier[-_MOST_EARLIER:]]
        prompt = self.templates.render(
            "revise",
            template=best.template,
            training=best.training,
            failures=self._failures(best),
            analysis=analysis,
            tried=tried,
            room=proposal.room(best.template),
        )
        response = self._ask("revise", prompt, logs)
        reply = response.reply or {}
        template = reply.get("template")
        if not isinstance(template, str) or not template.strip():
            return "", response.message
        why = str(reply.get("why") or "")
        return template.replace("\r\n", "\n").rstrip() + "\n", one_line(why, 600)

    def _failures(self, best: Generation) -> list[dict[str, str]]:
        """The last failed replay of each training story, as the prompts show it."""
        assert best.training, "the best generation has been scored"
        failed = [replay for replay in best.training.replays if not replay.passed]
        by_story = {(replay.story, replay.title): replay for replay in failed}
        failures = []
        for case in self.benchmark.training:
            if replay := by_story.get((case.story.id, case.story.title)):
                failures.append(self._failure(case.story, replay))
        return failures[-_MOST_FAILURES:]

    def _failure(self, story: Story, replay: Replay) -> dict[str, str]:
        task = "\n".join([story.description, *story.acceptance_criteria, *story.checks]).strip()
        censored = self.benchmark.censored
        return {
            "story": censored(clip(f"{story.id} - {story.title}\n{task}", _STORY_BYTES)),
            "feedback": censored(replay.feedback),
            "diff": censored(shortened(replay.diff, _DIFF_BYTES)),
        }

    def _ask(self, role: str, prompt: str, logs: Path) -> agents.Response:
        agent = self.config.agent.model_copy(update={"fallback": None})
        self.cancel.check()
        budget = self.spending.left()
        with temp_repo.scratch() as folder:
            empty = Git.init(folder / "empty")
            # A read-only agent may read its log's folder, so that is not the one with the scores.
            log = folder / "agent.log"
            asker = agents.Agents(self._shell(empty.root), self.config.limits, self.emit, budget=budget)
            try:
                request = agents.Request(role, prompt, log=log)
                return ask_read_only(asker, agent, request, read_only(empty, lambda _: None))
            finally:
                self.spending.spend(asker.spent)
                files.write(logs / f"{role}.md", files.read(prompt_file(log)))
                files.write(logs / f"{role}.log", files.read(log))

    def _shell(self, folder: Path) -> Shell:
        """A shell whose sandbox, if it is on, hides the project's history and its files."""
        sandbox = self.config.sandbox
        hidden = [*sandbox.hidden, str(self.source.common_dir)]
        if not self._agent_is_in_project():  # or it could not start
            hidden.append(str(self.source.root))
        sandbox = sandbox.model_copy(update={"hidden": hidden})
        return confined_to_reading(Shell(folder, cancel=self.cancel), sandbox, self.config.agent)

    def _agent_is_in_project(self) -> bool:
        agent = self.config.agent
        words = agent.command or agents.command_line(agent)[:1]
        paths = [Path(shutil.which(word) or word) for word in words]
        return any(path.is_relative_to(self.source.root) for path in paths)


def _account_of(generation: Generation) -> dict[str, object]:
    """What the reviser hears of an earlier proposal. Why one was refused would tell of held-out stories."""
    fault = generation.reason if generation.outcome == "invalid" else ""
    return {"why": generation.why, "fault": fault, "training": generation.training}
