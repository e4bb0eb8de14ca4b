"""Commit messages: from the user's template, and through the user's hooks."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from jinja2 import StrictUndefined

from ralph.model.errors import RalphError
from ralph.model.story import Task
from ralph.model.text import one_line, plain
from ralph.project.templates import Sandbox
from ralph.system.process import Cancel
from ralph.verify.environment import Environment

# On GitHub, a commit that says "fixes #9" closes that issue.
_CLOSING = re.compile(
    r"""\b(clos(?:e[sd]?) | fix(?:e[sd])? | resolve[sd]?)
        (:?[ ]+)
        (?=\S*(\#|/issues/|GH-)\d)""",
    re.IGNORECASE | re.VERBOSE,
)


class Messages:
    """No text from outside can start a line, and so pose as a trailer."""

    def __init__(self, template: str, home: Environment) -> None:
        self._home = home
        try:
            self._template = Sandbox(undefined=StrictUndefined).from_string(template)
        except Exception as error:
            raise _unusable(error) from None

    def for_task(self, task: Task, evidence: Sequence[str], summary: str = "", id: str = "") -> str:
        """With the agent's summary as its body, if the hooks accept that. `id` is for the trailer."""
        subject = self._subject(task)
        trailers = f"Ralph-Story: {one_line(id or task.id)}\nRalph-Evidence: {', '.join(evidence) or 'none'}"
        choices = [f"{subject}\n\n{trailers}\n"]
        if summary:
            body = textwrap.fill(f"Summary by the agent: {_harmless(summary, 600)}", 72)
            choices.insert(0, f"{subject}\n\n{body.replace('Ralph-', 'Ralph ')}\n\n{trailers}\n")
        return self._first_accepted(choices)

    def for_chore(self, what: str) -> str:
        """If the hooks refuse "chore:", the user's own template is tried."""
        return self._first_accepted([f"chore: {what}\n", self._subject(Task(id="PRD", title=what)) + "\n"])

    def _subject(self, task: Task) -> str:
        task = task.model_copy(update={"id": one_line(task.id), "title": _harmless(task.title, 120)})
        try:
            subject = plain(self._template.render(story=task.as_story())).strip()
        except Exception as error:  # a user's template can raise anything
            raise _unusable(error) from None
        if not subject:
            raise _unusable("it gives an empty message")
        return subject

    def _first_accepted(self, choices: list[str]) -> str:
        """The first that the hooks accept, as they leave it."""
        hooks, said = self._home.hooks, ""
        shell = replace(self._home.hook_shell, cancel=Cancel())  # a run that is stopping still commits
        for choice in choices:
            message = shell.secrets.mask(choice)
            if hooks is None:
                return message
            message, refusal = hooks.message(shell, message)
            if refusal is None:
                return message
            said = refusal.output.strip()[-1500:]
        raise RalphError(
            f'The commit-msg hook refuses "{choices[-1].splitlines()[0]}", and no agent can mend that. '
            f"Set `message` under [commit] in ralph.toml. The hook said:\n{said}"
        )


def _harmless(text: str, width: int) -> str:
    return _CLOSING.sub(r"\1\2issue ", one_line(text, width))


def _unusable(why: object) -> RalphError:
    return RalphError(
        f"ralph.toml: commit.message cannot be used: {why}. It can use story.id and story.title."
    )
