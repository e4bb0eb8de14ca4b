"""The conversation with the planning agent, and with the person who approves its draft."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ralph.agents import Agents, Request, resolve
from ralph.agents.read_only import ask_read_only, confined_to_reading
from ralph.commands.plan import display
from ralph.commands.plan.draft import drafted, upstream
from ralph.commands.plan.lint import lint
from ralph.commands.plan.questions import Answer, ask_questions, questions_in
from ralph.model.browser_steps import GUIDE
from ralph.model.errors import RalphError
from ralph.model.text import clip, count, one_line
from ralph.project import progress
from ralph.project.config_file import overridden
from ralph.project.locations import Project
from ralph.project.prd.file import Prd, parse_prd
from ralph.project.templates import Templates
from ralph.project.toolchain import Toolchain
from ralph.project.workspace.read_only import read_only
from ralph.system import files
from ralph.system.process import Shell
from ralph.views import ask
from ralph.views.console import say, warn

_MOST_REPAIRS = 3
_NO_REPLY = 'Your message did not end with one fenced json block that holds valid JSON with the key "prd".'
_NO_QUESTIONS = 'No more questions can be answered. Decide for yourself, and reply with "prd".'


@dataclass(frozen=True)
class AgentFlags:
    name: str | None = None
    model: str | None = None


@dataclass
class Planner:
    """Each start of the agent is fresh, so every prompt holds all that has been said."""

    project: Project
    flags: AgentFlags
    task: Literal["plan", "convert"]
    idea: str
    name: str
    """For the branch, if the agent names none."""
    may_ask: bool = False
    answers: list[Answer] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)

    def draft(self, earlier: Prd | None = None) -> Prd:
        """A valid PRD. Faults go back to the agent; warnings that it cannot mend are left to the user."""
        toolchain, best = self.project.toolchain, None
        previous: Any = earlier and earlier.document
        faults: list[str] = []
        for _ in range(1 + _MOST_REPAIRS):
            reply, trouble = self._reply(toolchain, previous, faults)
            if "prd" not in reply and self.may_ask and (questions := questions_in(reply)):
                self.answers, self.may_ask = ask_questions(questions), False
                reply, trouble = self._reply(toolchain, previous, [])
            if "prd" not in reply:
                faults = [_NO_QUESTIONS if "questions" in reply else trouble or _NO_REPLY]
                continue
            previous, self.may_ask = reply["prd"], False
            try:
                best = self._validated(previous)
            except RalphError as error:
                faults = [str(error)]
                continue
            if not (faults := lint(best, toolchain) if self.task == "plan" else []):
                break
        if best is None:
            raise RalphError(
                f"The agent gave no usable plan in {1 + _MOST_REPAIRS} tries, so nothing was written. "
                f"The last fault: {faults[0]}\nTry again, or write one with `ralph prd init --no-agent`.",
                3,
            )
        return best

    def _validated(self, document: Any) -> Prd:
        plan = upstream(drafted(document), self.name, keep_unknown=False)
        for story in plan["userStories"] if self.task == "plan" else []:
            story["passes"] = False
        return drafted(plan)

    def _reply(self, toolchain: Toolchain, previous: Any, faults: list[str]) -> tuple[dict[str, Any], str]:
        """The agent's reply, or an empty one and what went wrong."""
        project = self.project
        config = overridden(project.config, {"agent.name": self.flags.name, "agent.model": self.flags.model})
        settings = resolve(config.agent, project.root)
        prompt = Templates.load(project.root).render(
            "plan",
            task=self.task,
            idea=self.idea,
            may_ask=self.may_ask,
            answers=self.answers,
            comments=self.comments,
            draft=previous and json.dumps(previous, indent=1, ensure_ascii=False),
            faults=faults,
            checks=toolchain.commands,
            dev_server=toolchain.server,
            patterns=clip("\n".join(progress.patterns(files.read(project.progress_path))), 4000),
            steps_guide=GUIDE,
        )
        doing = f"mending {count(len(faults), 'fault')}" if faults else "studying the repository"
        say(f"{settings.label} is {doing}…", stderr=True)
        shell = confined_to_reading(Shell(project.root, secrets=project.secrets), config.sandbox, settings)
        agents = Agents(shell, config.limits, display.without_reply(display.show_event))
        watched = [
            project.name(path) for path in (project.prd_path, project.progress_path, project.config_path)
        ]
        request = Request("plan", prompt, log=project.state_dir / "plan/agent.log")
        response = ask_read_only(
            agents, settings, request, read_only(project.git, display.show_event, watched)
        )
        if response.trouble in ("timeout", "idle") and not response.reply:
            raise RalphError(f"{response.message} Nothing was written. Try again, or raise its time-outs.", 3)
        return response.reply or {}, response.message


def approved(
    prd: Prd,
    toolchain: Toolchain,
    planner: Planner | None,
    *,
    may_ask: bool,
    settle: Callable[[Prd], Prd] = lambda prd: prd,
) -> Prd:
    """Show the draft, as `settle` leaves it, until the user accepts it. Raises if they cancel."""
    edited = None
    while True:
        prd = settle(prd)
        display.show_prd(prd)
        for warning in lint(prd, toolchain):
            warn(warning)
        choices = ["accept", *(["revise"] if planner else []), "edit", "cancel"]
        choice = ask.choice(choices, yes_means="accept")[0] if may_ask else "accept"
        if choice == "accept":
            return prd
        if choice == "cancel":
            raise ask.Cancelled
        try:
            if choice == "edit":
                edited = ask.in_editor("prd.json", edited or prd.data)
                prd, edited = drafted(upstream(parse_prd(edited, Path("prd.json")), prd.project)), None
            elif planner and (comment := ask.line("What should change?")):
                planner.comments.append(comment)
                prd, edited = planner.draft(prd), None
        except RalphError as error:
            kept = " Choose edit to go on with your text." if edited else ""
            ask.line(f"{one_line(str(error), 600)}\nThe draft is as it was.{kept} Press Enter.")
