"""Whether a check that failed has looked at everything. If not, an old failure may be hiding a new one.

That takes two things: no failure kept a later step from running, and each step that may have failed went on
to its own end. Whatever cannot be shown counts as unfinished.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ralph.model.text import one_line
from ralph.project.languages import gather
from ralph.project.languages.base import Tool
from ralph.project.languages.support.patterns import any_of
from ralph.project.languages.support.reports import Remarks, Report
from ralph.project.languages.support.steps import Group, Step, Steps, each_step
from ralph.project.steps import tool_of
from ralph.system.process import Finished
from ralph.verify.checks import diagnostics

_TOOLS = gather(lambda language: language.tools)
_INTERPRETERS = gather(lambda language: language.commands.interpreters)
_CONDITIONS = {"test", "[", "[["}
_SEARCHES = {"grep", "egrep", "rg"}
_UTILITIES = {*_CONDITIONS, *_SEARCHES, "git", "find", "ls", "diff", "cmp", "head", "tail"}
"""These go through all that they are given."""
_STOP_OPTION = re.compile(r" (-x\b|--?(bail|fail-?fast|max-?fail|stop-on|exit-?first))")
_NOT_STARTED = (126, 127)
_KILLED = (134, 137, 139, 143)
_SPLIT = "Give each of its steps a check of its own under [checks] in ralph.toml"
_VOUCH = "If it does, set `runs_to_end = true` for this check in ralph.toml"


@dataclass(frozen=True)
class Observed:
    """One run of a command."""

    done: Finished
    output: str
    """Without the labels of task runners."""
    reports: list[Report] = field(default_factory=list)
    ended: list[str] = field(default_factory=list)
    """See `Probe.ended`. "NAME going on" is a program that was made to go on after a failure."""
    has_own_reports: bool = False
    """The reports are the JUnit files that the check names."""
    remarks: Remarks = field(default_factory=Remarks)

    @property
    def has_failed_tests(self) -> bool:
        return any(test.outcome in ("failed", "broken") for report in self.reports for test in report)


@dataclass(frozen=True)
class Completion:
    unfinished: str = ""
    """Why, and what to do about it."""
    has_findings: bool = False
    """What failed was a judge of the code, and not a step that prepares or guards the next."""
    has_several_tasks: bool = False
    has_more_than_tests: bool = False
    is_home_made: bool = False
    """The project's own scripts say what failed, in words of their own."""
    allows_warnings: bool = False
    """A linter's warnings have no part in the failure."""


class _Unfinished(Exception):
    pass


def was_killed(code: int) -> bool:
    return code < 0 or code in _KILLED


def tools_in(steps: Steps | None) -> list[Tool]:
    return [tool for step in each_step(steps) if (tool := tool_of(step))]


def completion(failed: Steps | None, earlier: Steps | None, run: Observed, *, vouched: bool) -> Completion:
    """Of the steps that `failed` after the `earlier` ones had passed. A person may have `vouched`."""
    reading = _Reading(run, [*each_step(earlier), *each_step(failed)])
    try:
        reading.check_it_started_and_survived()
        suspects = list(each_step(failed)) if vouched else reading.suspects(failed)
        judges = [step for step in suspects if step.program not in _UTILITIES]
        reading.check_it_gave_up_nowhere(judges)
        if not vouched:
            reading.check_each_went_on(suspects)
    except _Unfinished as why:
        return Completion(unfinished=str(why))
    has_runner = _has_task_runner(failed)
    has_searched = any(step.program in _SEARCHES for step in suspects)
    only_tests = all((tool := tool_of(step)) and tool.runs_tests for step in judges)
    may_be_guards = all(step in reading.known_by_their_text for step in judges)
    return Completion(
        has_findings=not may_be_guards or (has_searched and bool(run.done.stdout.strip())),
        is_home_made=all(_script_went_on(step, run) for step in judges),
        allows_warnings=_allows_warnings(judges),
        has_several_tasks=has_runner or len(suspects) > 1,
        has_more_than_tests=has_runner or (len(judges) > 1 and not only_tests),
    )


def _allows_warnings(judges: list[Step]) -> bool:
    for step in judges:
        tool = tool_of(step)
        if tool and tool.runs_tests:
            continue
        if not tool or tool.fails_on_warnings is None or any_of(tool.fails_on_warnings).search(step.text):
            return False
    return bool(judges)


def _script_went_on(step: Step, run: Observed) -> bool | None:
    """What the text of the project's own script shows, if it shows anything."""
    if not step.script or tool_of(step):
        return None
    shebang = step.script.partition("\n")[0] if step.script.startswith("#!") else ""
    programs = [step.program, *re.split(r"[/\s]", shebang)]
    for interpreter in _INTERPRETERS:
        is_its_own = step.program.endswith(interpreter.wrapped_scripts) or any(
            re.fullmatch(interpreter.program, program) for program in programs
        )
        if interpreter.went_on and is_its_own:
            return interpreter.went_on(step.script, run.output)
    return None


def _has_task_runner(steps: Steps | None) -> bool:
    return isinstance(steps, Group) and (bool(steps.runner) or any(map(_has_task_runner, steps.members)))


class _Reading:
    def __init__(self, run: Observed, steps: Iterable[Step]) -> None:
        self._run = run
        self._ended = Counter(run.ended)
        self._expected = Counter(_name(step) for step in steps)
        self._tests = [test for report in run.reports for test in report]
        self.known_by_their_text: list[Step] = []
        """Scripts whose output gave no sign that they judge the code."""

    def suspects(self, steps: Steps | None) -> list[Step]:
        """The steps that may have failed, provided that none of them kept another from running."""
        if not isinstance(steps, Group):
            return list(each_step(steps))
        members = steps.members
        if steps.order == "loop":
            raise _Unfinished(f"its loop over {_quoted(steps)} ends at the first failure. Let it go on")
        if steps.order == "in turn":
            self._check_it_ran(members[-1:], members, steps.runner)
            members = members[-1:]
        elif steps.order == "any order" and not self._was_made_to_go_on(steps.runner):
            self._check_it_ran(members, members, steps.runner)
        return [step for member in members for step in self.suspects(member)]

    def _check_it_ran(self, wanted: Iterable[Steps], among: tuple[Steps, ...], runner: str) -> None:
        for steps in wanted:
            if len(among) > 1 and not any(self._has_ended(step) for step in each_step(steps)):
                who = f"`{runner}`" if runner else "it"
                raise _Unfinished(
                    f"{who} stops at the first step that fails, and nothing shows that it got to "
                    f"{_quoted(steps)}. {_SPLIT}"
                )

    def check_it_started_and_survived(self) -> None:
        code = self._run.done.code
        if was_killed(code):
            raise _Unfinished("it was killed before its end. Mend what makes it crash")
        if code in _NOT_STARTED:
            raise _Unfinished("a program that it needs could not be started. Install it, or mend the check")

    def check_it_gave_up_nowhere(self, judges: list[Step]) -> None:
        if self._run.remarks.unfinished:
            raise _Unfinished(self._run.remarks.unfinished)
        for step in judges:
            tool = tool_of(step)
            # A program that is not known may have started any test runner.
            for each in [tool] if tool else [each for each in _TOOLS if each.runs_tests]:
                if any_of(each.gave_up, re.M).search(self._run.output):
                    raise _Unfinished(f"{_quoted(step)} stopped before its end. {each.advice}")
            if tool and any_of(tool.stop_options).search(step.text) and not self._was_reached(tool):
                raise _Unfinished(f"{_quoted(step)} stops at a failure. Take out the option that stops it")

    def check_each_went_on(self, suspects: list[Step]) -> None:
        has_failed_tests = self._run.has_failed_tests
        has_tools = any(tool_of(step) for step in suspects)
        for step in suspects:
            if step.program in ("head", "tail") and not has_failed_tests:
                raise _Unfinished(f"{_quoted(step)} drops a part of its output. Take that out")
            if step.program in _UTILITIES:
                is_mere_help = step.program in (*_CONDITIONS, "head", "tail", "git", "find")
                if has_tools and not is_mere_help and not has_failed_tests:
                    raise _Unfinished(
                        f"the findings of {_quoted(step)} cannot be told from the rest. {_SPLIT}"
                    )
            elif not self._went_on(step, is_alone=len(suspects) == 1):
                raise _Unfinished(f"nothing shows that {_quoted(step)} goes on after a failure. {_VOUCH}")
        checks_several_things = len(suspects) > 1 or any(step.is_repeated for step in suspects)
        if checks_several_things or self.known_by_their_text:
            self._check_it_says_what_failed()

    def _check_it_says_what_failed(self) -> None:
        if not (self._run.has_failed_tests or diagnostics.names_a_fault(self._run.output)):
            raise _Unfinished("it does not say what failed. Let it print a line for each failure")

    def _went_on(self, step: Step, *, is_alone: bool) -> bool:
        run, tool = self._run, tool_of(step)
        if tool and self._has_ended(step):
            return True
        if tool and not tool.runs_tests:
            may_have_run = run.has_failed_tests or diagnostics.is_a_linters_report(run.output)
            return may_have_run and not diagnostics.says_not_installed(run.output)
        if not tool and _STOP_OPTION.search(step.text):
            return False
        if run.has_own_reports and self._tests:
            ran = [test.outcome for test in self._tests if test.outcome != "skipped"]
            return ran[-1:] == ["passed"] or len(ran) - ran.count("passed") > 1
        if tool or (self._tests and not _is_a_runner(step)):  # what started the runner may have more to run
            return False
        if self._tests:
            return True
        by_its_text = _script_went_on(step, run)
        if by_its_text is False:
            return False
        if diagnostics.is_a_linters_report(run.output):
            return True
        if is_alone and any(map(diagnostics.went_past_its_faults, (run.done.stdout, run.done.stderr))):
            return True
        if by_its_text:
            self.known_by_their_text.append(step)
        return bool(by_its_text)

    def _has_ended(self, step: Step) -> bool:
        """Runs of one program cannot be told apart, so all that the command has must have ended."""
        name, tool = _name(step), tool_of(step)
        seen = self._ended[name]
        if tool and not seen:
            seen = sum(1 for _ in any_of(tool.ended, re.M).finditer(self._run.output))
            if seen:  # where its output does not tell one run from the next, its shim does
                seen = max(seen, self._ended[f"{name} going on"])
        return seen >= self._expected[name]

    def _was_made_to_go_on(self, name: str) -> bool:
        return self._ended[f"{name} going on"] > 0

    def _was_reached(self, tool: Tool) -> bool:
        return self._was_made_to_go_on(tool.name) or self._ended[tool.name] > 0


def _is_a_runner(step: Step) -> bool:
    """Whether a language reads this very program's results, though it says no more about it."""
    runners = gather(lambda language: language.test_runners)
    return any(step.program in runner.command_words for runner in runners)


def _name(step: Step) -> str:
    if tool := tool_of(step):
        return tool.name
    return Path(step.program).stem


def _quoted(steps: Steps) -> str:
    return f"`{one_line(list(each_step(steps))[-1].text, 60)}`"
