"""One process of one agent, from its command line to its response."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

from ralph.agents import launch, outages
from ralph.agents.errors import AgentFault
from ralph.agents.json_stream import JsonStream
from ralph.agents.loose_json import Json
from ralph.agents.protocol import Request, Response, Trouble, as_prose, find_reply
from ralph.agents.stream import Stream, last_words
from ralph.model.budget import Budget
from ralph.model.config import AgentSettings
from ralph.model.events import Activity, Emit, Notice
from ralph.model.text import duration, one_line
from ralph.model.verdict import Usage
from ralph.system import files
from ralph.system.capture import Capture
from ralph.system.process import Finished, Shell

_LINES_A_SECOND = 50
_LOGGED_HEAD = 1 << 20  # several agents may flood at once, and a character can take four bytes


class Call:
    """`left` is what it may spend. `stream` holds what was seen so far, also if `run` raises."""

    def __init__(
        self, agent: AgentSettings, request: Request, emit: Emit, left: Budget, context_limit: int | None
    ) -> None:
        self.agent, self.request = agent, request
        self._emit, self._left, self._context_limit = emit, left, context_limit
        self._preset = launch.preset_of(agent)
        parser = self._preset.parser if self._preset else Stream
        self.stream = parser(self._show, request.session or "")
        self._outgrown: AgentFault | None = None
        """Set once its context is larger than `limits.context_tokens`."""
        self._hand_over_flags: list[str] = []
        self._retrying_since: float | None = None
        self._this_second = 0
        self._shown_this_second = 0

    @property
    def usage(self) -> Usage:
        return self.stream.usage(self.agent.prices)

    @property
    def refused_hand_over(self) -> str | None:
        """The flag that was to deliver the prompt, if this version of the CLI does not know it."""
        fault = self.stream.fault
        if not fault or fault.kind != "refusal":
            return None
        return next((flag for flag in self._hand_over_flags if flag.lstrip("-") in fault.message), None)

    def run(self, shell: Shell, timeout: float, *, hand_over: bool = True) -> Response:
        """Without `hand_over`, the prompt goes to stdin whatever the preset prefers."""
        with tempfile.TemporaryDirectory(prefix="ralph-agent-", ignore_cleanup_errors=True) as scratch:
            prompt, readable = self._with_files(shell.secrets.mask(self.request.prompt), Path(scratch))
            done = self._start(shell, as_prose(prompt), timeout, readable, Path(scratch), hand_over)
        without_log = self.stream.without_log
        done = replace(done, output=without_log(done.output), stderr=without_log(done.stderr))
        self.stream.close(done, prompt)
        if done.ending == "lingered" and not self.stream.fault:
            message = f"{self.agent.label} did not exit after its final result, so it was ended."
            self._emit(Notice(story=self.request.story, message=message))
        if self._outgrown:
            self.stream.fault = self._outgrown
        elif done.ending == "asked" and not self.stream.fault and self._overspent():
            self.stream.fault = AgentFault("budget", "ended in mid-attempt")
        trouble, message = self._trouble(done)
        return Response(
            text=self.stream.text,
            reply=find_reply(self.stream.text, prompt),
            usage=self.usage,
            denied=self.stream.denied,
            session=self._session_to_resume(trouble),
            trouble=trouble,
            message=message,
        )

    def _session_to_resume(self, trouble: Trouble | None) -> str | None:
        if self.request.keep_session and launch.can_resume(self.agent) and trouble != "overflow":
            return self.stream.session or None
        return None

    def _with_files(self, prompt: str, scratch: Path) -> tuple[str, Path | None]:
        """The prompt, and the folder that the agent must be let into for the files that it is shown."""
        if not self._preset or self.request.implements or not self.request.log:
            return prompt, self.request.readable
        folder = self.request.log.parent
        if not self._preset.needs_copies:
            return prompt, folder
        # In reverse, so that a path is replaced before any other that is the start of it.
        for path in sorted(folder.rglob("*"), reverse=True):
            if str(path) in prompt and path.is_file():
                copy = scratch / path.relative_to(folder)
                files.write(copy, path.read_bytes())
                prompt = prompt.replace(str(path), str(copy))
        return prompt, scratch

    def _start(
        self, shell: Shell, prompt: str, timeout: float, readable: Path | None, scratch: Path, hand_over: bool
    ) -> Finished:
        usage_file = scratch / "usage.json"
        argv = launch.arguments(
            self.agent,
            self.request,
            workspace=shell.cwd,
            dollars=self._left.dollars,
            usage_file=usage_file,
            readable=readable,
        )
        if self._preset and hand_over:
            last_arguments, prompt = self._preset.hand_over(prompt, scratch)
            self._hand_over_flags = [word for word in last_arguments if word.startswith("--")]
            argv += last_arguments
        env = launch.environment(self.agent, self.request, shell.env, readable)
        try:
            return replace(shell, env=env).run(
                argv,
                capture=Capture(self.request.log, _LOGGED_HEAD),
                stdin=prompt,
                timeout=timeout,
                idle_timeout=self.agent.idle_timeout,
                on_line=self._read,
                on_error_line=self._read_stderr,
                exit_by=self._exit_by,
                interrupt_first=self._preset is not None and self._preset.reports_on_sigint,
            )
        except (FileNotFoundError, PermissionError) as error:
            return Finished(127, "exit", 0, str(error), "", str(error))
        finally:
            usage = files.read(usage_file)
            if usage and isinstance(self.stream, JsonStream):
                self.stream.take_usage_file(Json.parse(usage.decode(errors="replace")))

    def _read(self, line: str) -> bool:
        """Take in a line, and say whether to end the process."""
        stream = self.stream
        calls_before = stream.tool_calls
        stream.feed(line)
        if self._context_limit and stream.context > self._context_limit and not self._outgrown:
            grown = f"{stream.context:,} tokens, and limits.context_tokens is {self._context_limit:,}"
            self._outgrown = AgentFault("overflow", grown)
        if self._outgrown or self._retries_in_vain():
            return True
        # Only a tool call is sure to spend more: an agent at its final message may finish.
        return stream.tool_calls > calls_before and self._overspent()

    def _read_stderr(self, line: str) -> bool:
        self.stream.feed_stderr(line)
        return self._retries_in_vain()

    def _exit_by(self) -> float | None:
        """Some CLIs retry for hours. An optional request is not worth that."""
        if not (self.request.optional and self.stream.retrying):
            self._retrying_since = None
            return self.stream.exit_by()
        self._retrying_since = self._retrying_since or time.monotonic()
        return self._retrying_since + outages.PATIENCE_IF_OPTIONAL

    def _retries_in_vain(self) -> bool:
        """A CLI that has given up is another matter: it exits by itself, and says more if left to."""
        return self.stream.fault is not None and self.stream.fault is self.stream.retrying

    def _overspent(self) -> bool:
        return self._left.used_up_by(self.usage) is not None

    def _trouble(self, done: Finished) -> tuple[Trouble | None, str]:
        name, fault = self.agent.label, self.stream.fault
        if fault and fault.kind == "overflow":
            return "overflow", f"{name} ran out of context: {one_line(fault.message, 400)}"
        if done.ending == "timeout":
            return "timeout", f"{name} timed out after {duration(self.agent.timeout)} (agent.timeout)."
        if done.ending == "idle":
            silence = duration(self.agent.idle_timeout)
            return "idle", f"{name} was idle: it printed nothing for {silence} (agent.idle_timeout)."
        if (done.ok or done.ending == "lingered") and not fault:
            return None, ""
        return "crash", self._crash_message(done)

    def _crash_message(self, done: Finished) -> str:
        if done.ending == "lingered":
            what = f"{self.agent.label} gave up"
        elif done.code < 0:
            what = f"{self.agent.label} was killed by signal {-done.code}"
        else:
            what = f"{self.agent.label} exited with code {done.code}"
        if self.stream.fault:
            words = one_line(self.stream.fault.message, 600)
        else:
            words = last_words(done.stderr or self.stream.text)
        return f"{what}: {words}" if words else f"{what}."

    def _show(self, text: str) -> None:
        """Pass a line on to the views, unless they come faster than anyone could read."""
        second = int(time.monotonic())
        if second != self._this_second:
            self._this_second = second
            self._shown_this_second = 0
        if self._shown_this_second >= _LINES_A_SECOND:
            return
        if line := one_line(text[:2000]):
            self._shown_this_second += 1
            self._emit(Activity(story=self.request.story, text=line))
