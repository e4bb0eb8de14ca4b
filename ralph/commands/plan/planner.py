"""The conversation with the planning agent, and with the person who approves its draft."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ralph.agents import Agents, Request, resolve
from ralph.agents.read_only import ask_read_only, confined_to_reading
from ralph.commands.plan import terminal
from ralph.commands.plan.draft import drafted, upstream
from ralph.commands.plan.lint import lint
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

_MOST_QUESTIONS = 5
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
    answers: list[tuple[str, str]] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)

    def draft(self, earlier: Prd | None = None) -> Prd:
        """A valid PRD. Faults go back to the agent; warnings that it cannot mend are left to the user."""
        toolchain, best = self.project.toolchain, None
        previous: Any = earlier and earlier.document
        faults: list[str] = []
        for _ in range(1 + _MOST_REPAIRS):
            reply, trouble = self._reply(toolchain, previous, faults)
            if "prd" not in reply and self.may_ask and (questions := _questions(reply)):
                self.answers, self.may_ask = terminal.ask_questions(questions), False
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
        terminal.say(f"{settings.label} is {doing}…", stderr=True)
        shell = confined_to_reading(Shell(project.root, secrets=project.secrets), config.sandbox, settings)
        agents = Agents(shell, config.limits, terminal.until_reply())
        watched = [
            project.name(path) for path in (project.prd_path, project.progress_path, project.config_path)
        ]
        request = Request("plan", prompt, log=project.state_dir / "plan/agent.log")
        response = ask_read_only(
            agents, settings, request, read_only(project.git, terminal.show_event, watched)
        )
        if response.trouble in ("timeout", "idle") and not response.reply:
            raise RalphError(f"{response.message} Nothing was written. Try again, or raise its time-outs.", 3)
        return response.reply or {}, response.message


def approved(
    prd: Prd,
    toolchain: Toolchain,
    planner: Planner | None,
    *,
    ask: bool,
    settle: Callable[[Prd], Prd] = lambda prd: prd,
) -> Prd:
    """Show the draft, as `settle` leaves it, until the user accepts it. Raises if they cancel."""
    edited = None
    while True:
        prd = settle(prd)
        terminal.show_plan(prd)
        for warning in lint(prd, toolchain):
            terminal.warn(warning)
        choices = ["accept", *(["revise"] if planner else []), "edit", "cancel"]
        choice = terminal.choose(*choices) if ask else "accept"
        if choice == "accept":
            return prd
        if choice == "cancel":
            raise RalphError(terminal.CANCELLED, 1)
        try:
            if choice == "edit":
                edited = terminal.edit(edited or prd.data)
                prd, edited = drafted(upstream(parse_prd(edited, Path("prd.json")), prd.project)), None
            elif planner and (comment := terminal.ask("What should change?")):
                planner.comments.append(comment)
                prd, edited = planner.draft(prd), None
        except RalphError as error:
            kept = " Choose edit to go on with your text." if edited else ""
            terminal.ask(f"{one_line(str(error), 600)}\nThe draft is as it was.{kept} Press Enter.")


def _questions(reply: dict[str, Any]) -> list[tuple[str, list[str]]]:
    questions = []
    for item in reply["questions"] if isinstance(reply.get("questions"), list) else []:
        asked = item if isinstance(item, dict) else {"question": item}
        options = asked["options"][:26] if isinstance(asked.get("options"), list) else []
        if asked.get("question"):
            questions.append((one_line(str(asked["question"]), 500), [_option(text) for text in options]))
    return questions[:_MOST_QUESTIONS]


def _option(text: object) -> str:
    """Without the letter that an agent may have given it."""
    line = one_line(str(text), 300)
    return line[3:] if line[:1].isupper() and line[1:3] in (". ", ") ") else line
