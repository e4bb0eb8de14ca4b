"""The conversation with the planning agent, which ends in a valid draft of a PRD."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from ralph.agents import Agents, Request, Response, resolve
from ralph.agents.read_only import ask_read_only, confined_to_reading
from ralph.commands.plan import display
from ralph.commands.plan.check_environment import CheckEnvironment
from ralph.commands.plan.draft import drafted, in_upstream_spelling
from ralph.commands.plan.lint import LONGEST_PLANNED_CHECK, lint, planners_faults
from ralph.commands.plan.questions import Answer, ask_questions, questions_in
from ralph.model.errors import RalphError
from ralph.model.step_words import guide_for
from ralph.model.text import clip, count
from ralph.project import progress
from ralph.project.config_file import overridden
from ralph.project.locations import Project
from ralph.project.prd.file import Prd
from ralph.project.templates import Templates
from ralph.project.toolchain import Toolchain
from ralph.project.workspace.read_only import read_only
from ralph.system import files
from ralph.system.process import Shell
from ralph.views.console import mask_secrets_of, say

_MOST_TRIES = 4
_PATTERNS_BYTES = 4000
_NO_REPLY = 'Your message did not end with one fenced json block that holds valid JSON with the key "prd".'
_NO_QUESTIONS = 'No more questions can be answered. Decide for yourself, and reply with "prd".'


@dataclass(frozen=True)
class AgentFlags:
    """--agent and --model."""

    name: str | None = None
    model: str | None = None


@dataclass
class Planner:
    """Each start of the agent is fresh, so every prompt holds all that has been said."""

    project: Project
    flags: AgentFlags
    task: Literal["plan", "convert"]
    """To plan a feature from an idea, or only to convert a document that has its stories already."""
    idea: str
    name: str
    """For the branch, if the agent names none."""
    may_ask: bool = False
    """Whether the agent may still put questions to the user. It may do so once, before its first draft."""
    answers: list[Answer] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)

    def revise(self, prd: Prd, comment: str) -> Prd:
        self.comments.append(comment)
        return self.draft(prd.document)

    def draft(self, last_draft: Any = None) -> Prd:
        """A valid PRD. Faults go back to the agent; warnings that it cannot mend are left to the user."""
        mask_secrets_of(self.project)
        toolchain = Toolchain.of_project(self.project)
        last_valid = None
        faults: list[str] = []
        for _ in range(_MOST_TRIES):
            response = self._converse(toolchain, last_draft, faults)
            if not response.reply or "prd" not in response.reply:
                faults = [_why_no_draft(response)]
                continue
            last_draft = response.reply["prd"]
            self.may_ask = False
            try:
                last_valid = self._validated(last_draft)
            except RalphError as error:
                faults = [str(error)]
                continue
            faults = self._faults_of(last_valid, toolchain)
            if not faults:
                break
        if last_valid is None:
            raise RalphError(
                f"The agent gave no usable plan in {_MOST_TRIES} tries, so nothing was written. "
                f"The last fault: {faults[0]}\nTry again, or write one with `ralph prd init --no-agent`.",
                exit_code=3,
            )
        return last_valid

    def _faults_of(self, prd: Prd, toolchain: Toolchain) -> list[str]:
        if self.task == "convert":  # the document's weaknesses are its author's
            return []
        faults = lint(prd, toolchain, self.project.config.review.when)
        if not self.comments:  # after that, the user has seen the checks, and may have asked for them
            faults += planners_faults(prd)
        return faults

    def _converse(self, toolchain: Toolchain, last_draft: Any, faults: list[str]) -> Response:
        """Ask the agent. If it has questions, put them to the user, and ask it again."""
        response = self._ask_agent(toolchain, last_draft, faults)
        reply = response.reply or {}
        questions = questions_in(reply)
        if not questions or not self.may_ask or "prd" in reply:
            return response
        self.answers = ask_questions(questions)
        self.may_ask = False
        return self._ask_agent(toolchain, last_draft, [])

    def _validated(self, document: Any) -> Prd:
        respelled = in_upstream_spelling(drafted(document), self.name, keep_unknown=False)
        if self.task == "plan":
            for story in respelled["userStories"]:
                story["passes"] = False
        return drafted(respelled)

    def _ask_agent(self, toolchain: Toolchain, last_draft: Any, faults: list[str]) -> Response:
        project = self.project
        config = overridden(project.config, {"agent.name": self.flags.name, "agent.model": self.flags.model})
        settings = resolve(config.agent, project.root)
        prompt = self._prompt(toolchain, last_draft, faults)
        doing = f"mending {count(len(faults), 'fault')}" if faults else "studying the repository"
        say(f"{settings.label} is {doing}…", stderr=True)

        shell = confined_to_reading(Shell(project.root, secrets=project.secrets), config.sandbox, settings)
        agents = Agents(shell, config.limits, display.without_reply(display.show_event))
        even_if_ignored = (project.prd_path, project.progress_path, project.config_path)
        guard = read_only(project.git, display.show_event, [project.name(path) for path in even_if_ignored])
        request = Request("plan", prompt, log=project.state_dir / "plan/agent.log")
        response = ask_read_only(agents, settings, request, guard)
        if response.trouble in ("timeout", "idle") and not response.reply:
            raise RalphError(
                f"{response.message} Nothing was written. Try again, or raise its time-outs.", exit_code=3
            )
        return response

    def _prompt(self, toolchain: Toolchain, last_draft: Any, faults: list[str]) -> str:
        patterns = progress.patterns(files.read(self.project.progress_path))
        if last_draft:
            last_draft = json.dumps(last_draft, indent=1, ensure_ascii=False)
        return Templates.load(self.project.root).render(
            "plan",
            task=self.task,
            idea=self.idea,
            may_ask=self.may_ask,
            answers=self.answers,
            comments=self.comments,
            draft=last_draft,
            faults=faults,
            checks=toolchain.commands,
            dev_server=toolchain.server,
            patterns=clip("\n".join(patterns), _PATTERNS_BYTES),
            steps_guide=guide_for(toolchain.browser),
            reviewed=self.project.config.review.when != "never",
            proof_spares_review=self.project.config.review.when == "unproven",
            environment=CheckEnvironment.of(self.project),
            longest_check=LONGEST_PLANNED_CHECK,
        )


def _why_no_draft(response: Response) -> str:
    """What to tell an agent whose reply had no PRD in it."""
    if response.reply and "questions" in response.reply:
        return _NO_QUESTIONS
    return response.message or _NO_REPLY
