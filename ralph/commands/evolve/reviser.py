"""The analyst and the reviser. They work in an empty folder, and hear of the training stories only."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from ralph import agents
from ralph.agents.read_only import ask_read_only, confined_to_reading, prompt_file
from ralph.commands.evolve import proposal, temp_repo
from ralph.commands.evolve.benchmark import Benchmark
from ralph.commands.evolve.scores import Generation
from ralph.commands.evolve.spending import Spending
from ralph.model.config import Config
from ralph.model.events import Emit
from ralph.model.text import clip, one_line
from ralph.project.patches import shortened
from ralph.project.templates import Templates
from ralph.project.workspace.read_only import read_only
from ralph.system import files
from ralph.system.git import Git
from ralph.system.process import Cancel, Shell

_MOST_FAILURES = 6
_MOST_EARLIER = 5
_DIFF_BYTES = 6_000


@dataclass(frozen=True)
class Advisers:
    source: Git
    config: Config
    templates: Templates
    benchmark: Benchmark
    spending: Spending
    emit: Emit
    cancel: Cancel

    def analyse(self, best: Generation, logs: Path) -> str:
        """Empty if nothing failed, or the analyst said nothing of use."""
        if not (failures := self._failures(best)):
            return ""
        prompt = self.templates.render("diagnose", template=best.template, failures=failures)
        reply = self._ask("analyze", prompt, logs).reply or {}
        said = [(key, reply.get(key)) for key in ("cause", "guardrail")]
        return "\n".join(f"{key}: {one_line(text, 2000)}" for key, text in said if isinstance(text, str))

    def revise(
        self, best: Generation, analysis: str, earlier: list[Generation], logs: Path
    ) -> tuple[str, str]:
        """The proposed template, empty if there is none, and the reason for that."""
        tried = [
            {
                "why": one.why,
                "fault": one.reason if one.outcome == "invalid" else "",
                "training": one.training,
            }
            for one in earlier[-_MOST_EARLIER:]
        ]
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
        template, why = ((response.reply or {}).get(key) for key in ("template", "why"))
        if not isinstance(template, str) or not template.strip():
            return "", response.message
        return template.replace("\r\n", "\n").rstrip() + "\n", one_line(str(why or ""), 600)

    def _failures(self, best: Generation) -> list[dict[str, str]]:
        assert best.training
        failed = {
            (replay.story, replay.title): replay for replay in best.training.replays if not replay.passed
        }
        failures = []
        for story in (case.story for case in self.benchmark.training):
            if replay := failed.get((story.id, story.title)):
                task = "\n".join([story.description, *story.acceptance_criteria, *story.checks]).strip()
                parts = {
                    "story": clip(f"{story.id} - {story.title}\n{task}", 3000),
                    "feedback": replay.feedback,
                    "diff": shortened(replay.diff, _DIFF_BYTES),
                }
                failures.append({key: self.benchmark.censored(text) for key, text in parts.items()})
        return failures[-_MOST_FAILURES:]

    def _ask(self, role: str, prompt: str, logs: Path) -> agents.Response:
        spending, agent = self.spending, self.config.agent.model_copy(update={"fallback": None})
        budget = spending.left()
        with temp_repo.scratch() as folder:
            empty = Git.init(folder / "empty")
            # A read-only agent may read its log's folder, so that is not the one with the scores.
            log = folder / "agent.log"
            asker = agents.Agents(self._shell(empty.root), self.config.limits, self.emit, budget=budget)
            try:
                request = agents.Request(role, prompt, log=log)
                return ask_read_only(asker, agent, request, read_only(empty, lambda _: None))
            finally:
                spending.spend(asker.spent)
                files.write(logs / f"{role}.md", files.read(prompt_file(log)))
                files.write(logs / f"{role}.log", files.read(log))

    def _shell(self, folder: Path) -> Shell:
        """The sandbox hides the project's history, and its files too unless the agent is one of them."""
        settings, agent, root = self.config.sandbox, self.config.agent, self.source.root
        words = [shutil.which(word) or word for word in agent.command or agents.command_line(agent)[:1]]
        inside = any(Path(word).is_relative_to(root) for word in words)
        hidden = [*settings.hidden, str(self.source.common_dir), *([] if inside else [str(root)])]
        settings = settings.model_copy(update={"hidden": hidden})
        return confined_to_reading(Shell(folder, cancel=self.cancel), settings, agent)
