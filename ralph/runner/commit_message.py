"""Commit messages: the first form that the user's hooks accept, with ralph's trailers."""

import textwrap
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ralph.model.config import CommitSettings
from ralph.model.ending import Halt
from ralph.model.errors import RalphError
from ralph.model.events import Notice
from ralph.model.story import Task
from ralph.model.text import duration, one_line
from ralph.runner.message_forms import Subjects, harmless
from ralph.system.cancel import Cancel, Delayed
from ralph.system.git import trailers
from ralph.verify.environment import Environment

_GRACE = 3
"""The seconds that hooks still get once the run is cancelled, so that verified work is committed."""
_PATIENCE_IF_ASKED_TO_STOP = 10


class Accepted(NamedTuple):
    subject: str
    """As it was offered to the hooks."""
    message: str
    """As they left it."""


class Messages:
    """No text from outside can start a line, and so pose as a trailer."""

    def __init__(self, settings: CommitSettings, home: Environment) -> None:
        self._home, self._subjects = home, Subjects(settings)
        self._shell = replace(home.hook_shell, cancel=Delayed(home.hook_shell.cancel, _GRACE))
        self._install: Callable[[], None] = lambda: None
        self._a_story: str | None = None
        self._has_said_so = False

    def prepare(self, install: Callable[[], None], first: Task | None) -> None:
        """`install` sets up the dependencies of the files in the workspace, which a hook may need."""
        self._install, self._a_story = install, first.id if first else None

    def for_task(self, task: Task, evidence: Sequence[str], summary: str = "", id: str = "") -> str:
        """With the agent's summary as its body, if the hooks accept that. `id` is for the trailer."""
        ours = _trailers(id or task.id, evidence)
        usual = next(self._subjects.for_task(task))
        if summary and (accepted := self._offer(_draft(usual, _body(summary), ours))[0]):
            return self._with_trailers(accepted, ours)
        subject, message = self._first_accepted(self._subjects.for_task(task), ours)
        if subject != usual:
            self._say_once(usual, subject)
            is_whole = harmless(task.title, 120).rstrip(". ").lower() in subject.lower()
            if body := _body(summary, title="" if is_whole else task.title):
                message = self._offer(_draft(subject, body, ours))[0] or message
        return self._with_trailers(message, ours)

    def for_chore(self, what: str) -> str:
        self._set_up()
        return self._first_accepted(self._subjects.for_chore(what, self._a_story), {}).message

    def try_out(self, task: Task) -> None:
        """Raises RalphError if the hooks accept no form of this story's message."""
        self._set_up()
        self._first_accepted(self._subjects.for_task(task), _trailers(task.id, ["checked"]))

    def _set_up(self) -> None:
        if self._home.hooks and self._home.hooks.see_messages:
            self._install()

    def _first_accepted(self, subjects: Iterable[str], ours: Mapping[str, str]) -> Accepted:
        refusals: dict[str, str] = {}
        for subject in subjects:
            if subject not in refusals:
                message, refusals[subject] = self._offer(_draft(subject, [], ours))
                if message:
                    return Accepted(subject, message)
        subject, said = next(iter(refusals.items()))
        first_line = subject.partition("\n")[0]
        raise RalphError(
            f'The commit-msg hook refuses "{first_line}", and no agent can mend that. '
            "Plainer forms fail too. Set `message` under [commit] in ralph.toml, or, if the hook lacks a "
            f"program, `setup` under [workspace]. The hook said:\n{said}"
        )

    def _offer(self, draft: str) -> tuple[str | None, str]:
        """The message as the hooks leave it; or None, and why they refuse it."""
        hooks, draft = self._home.hooks, self._shell.secrets.mask(draft)
        if not (hooks and hooks.see_messages):
            return draft, ""
        shell = replace(self._shell, cancel=_Patience(self._shell.cancel))
        message, refusal = hooks.message(shell, self._home.workspace.git, draft)
        if refusal is None and not message.strip():
            return None, "Nothing, but it left the message empty."
        if refusal is None:
            return message, ""
        said = refusal.output.strip()[-1500:]
        if refusal.ending == "timeout":  # another form would only wait as long again
            raise RalphError(
                f"A commit-message hook did not end within {duration(refusal.seconds)}. It must not wait "
                f"for an answer, as it has no terminal here.\n{said}".strip()
            )
        return None, said

    def _with_trailers(self, message: str, ours: Mapping[str, str]) -> str:
        if not (self._home.hooks and self._home.hooks.see_messages):
            return message
        masked = {key: self._shell.secrets.mask(value) for key, value in ours.items()}
        return trailers.ensured(self._home.workspace.git, message, masked)

    def _say_once(self, refused: str, accepted: str) -> None:
        if not self._has_said_so:
            self._has_said_so = True
            text = f'The commit-msg hook refuses "{one_line(refused)}", so it is "{one_line(accepted)}".'
            advice = "To choose the form, set `message` under [commit] in ralph.toml."
            self._home.workspace.emit(Notice(message=f"{text} {advice}"))


class _Patience(Cancel):
    """For one offer to the hooks. Even a plain `ralph stop`, which spares work, does not wait long for it."""

    def __init__(self, run: Cancel) -> None:
        super().__init__(run)
        self._end = time.monotonic() + _PATIENCE_IF_ASKED_TO_STOP

    def check(self) -> None:
        super().check()
        if self.wish and time.monotonic() > self._end:
            raise Halt(self.wish)


def _trailers(id: str, evidence: Sequence[str]) -> dict[str, str]:
    return {"Ralph-Story": one_line(id), "Ralph-Evidence": ", ".join(evidence) or "none"}


def _body(summary: str, title: str = "") -> list[str]:
    """Its paragraphs. `title` is one that had to be cut short in the subject."""
    paragraphs = []
    if title:
        paragraphs.append(f"The full title: {harmless(title, 600)}")
    if summary:
        paragraphs.append(f"Summary by the agent: {harmless(summary, 600)}")
    return [textwrap.fill(paragraph, 72).replace("Ralph-", "Ralph ") for paragraph in paragraphs]


def _draft(subject: str, body: list[str], ours: Mapping[str, str]) -> str:
    last = "\n".join(f"{key}: {value}" for key, value in ours.items())
    return "\n\n".join(filter(None, [subject, *body, last])) + "\n"
