"""What an agent is told. Each part that could grow has a bound, so story 200 costs what story 20 costs."""

import shlex
from collections.abc import Callable, Sequence
from typing import Any

from ralph.model.browser_steps import GUIDE, describe
from ralph.model.policy import Tolerance
from ralph.model.step_words import login_note
from ralph.model.story import Story
from ralph.model.text import clip, clip_together, listed, one_line, plain, size
from ralph.model.verdict import Verdict
from ralph.project import guardrails, progress
from ralph.project.plans.record import record_of
from ralph.project.prd.file import Prd
from ralph.project.templates import Templates
from ralph.verify.checks import rules
from ralph.verify.job import Assignment, Lesson
from ralph.verify.running_attempt import RALPH

MEMORY_BYTES = 11_000  # with its headings, within 12 KB
FEEDBACK_BYTES = 5_600  # with its heading, within 6 KB
_NOTES_BYTES = 3_000
_OBJECTIONS_BYTES = 4_000
_NEIGHBOURS = 3
_DOCUMENTS = 20
_RED_RULES: dict[Tolerance, str] = {
    "always": "They may keep these failures, but must gain none.",
    "if-proven": "They may keep these failures if the story's own checks pass unedited, but must gain none.",
    "never": "Mending them is part of your work: they must pass.",
}


class Briefing(Assignment):
    """The assignment, and what the agent is told of the attempts before it."""

    feedback: str = ""
    continues: bool = False
    """The work of an earlier attempt is in the workspace."""
    earlier_diff: str = ""
    """Earlier work that no longer fits on the branch."""
    notes: list[str] = []
    lesson: Lesson | None = None


def story_prompt(
    templates: Templates,
    briefing: Briefing,
    prd: Prd,
    progress_file: bytes | None,
    guardrails_file: bytes | None,
    path_of: Callable[[str], str] = str,
) -> str:
    """`implement` says how to work, and may be tuned. `story` has the story, its checks and the protocol.

    `path_of` says where the agent finds a document of the plan.
    """
    story, plan = briefing.task.as_story(), record_of(prd)
    documents = plan.documents[:_DOCUMENTS] if plan else []
    values = _values(briefing, progress_file, guardrails_file) | {
        "project": one_line(prd.project) or "this repository",
        "feature": one_line(prd.description, 600),
        "source": one_line(path_of(prd.source) if plan and prd.source else prd.source or ""),
        "plan_format": one_line(plan.format) if plan else "",
        "documents": [one_line(path_of(name), 400) for name in documents],
        "neighbours": _neighbours(prd.stories, story),
        "wants_steps": story.wants_browser and not story.browser and briefing.toolchain.has_server,
        "steps_guide": GUIDE,
        "check_command": f"{RALPH} check {shlex.quote(story.id)}",
    }
    return _joined(templates, briefing, [templates.render(name, **values) for name in ("implement", "story")])


def loop_prompt(
    templates: Templates, briefing: Briefing, guardrails_file: bytes | None, **task: str | None
) -> str:
    values = _values(briefing, None, guardrails_file) | {"reviewed": False} | task
    return _joined(templates, briefing, [templates.render("loop", **values)])


def feedback(verdicts: Sequence[Verdict], denied: Sequence[str] = ()) -> str:
    """Why an attempt failed. Short details are kept whole, and the long ones share the rest of the room."""
    verdicts = verdicts[:8]
    headings = [_heading(verdict) for verdict in verdicts]
    closing = []
    if denied:
        closing.append(one_line(f"The agent's CLI refused to run: {listed(list(denied), 3)}", 300))
    room = FEEDBACK_BYTES - size("\n\n\n".join(headings + closing))
    details = clip_together([plain(verdict.detail).strip() for verdict in verdicts], room, at_least=40)
    parts = [f"{heading}\n{detail}".strip() for heading, detail in zip(headings, details, strict=True)]
    return clip("\n\n".join(parts + closing), FEEDBACK_BYTES)


def _heading(verdict: Verdict) -> str:
    command = f" (`{verdict.command}`)" if verdict.command else ""
    return one_line(f"{verdict.name}{command}: {verdict.summary}", 450)


def _joined(templates: Templates, briefing: Briefing, parts: list[str]) -> str:
    if briefing.lesson:
        parts = [*parts, templates.render("lesson", lesson=briefing.lesson)]
    return "\n\n".join(part.strip() for part in parts) + "\n"


def _values(briefing: Briefing, progress_file: bytes | None, guardrails_file: bytes | None) -> dict[str, Any]:
    """What the templates can use. People's own templates rely on these names, so rename none."""
    story, toolchain, own = briefing.task.as_story(), briefing.toolchain, briefing.own
    rails = guardrails.newest(guardrails_file, MEMORY_BYTES // 4)
    topic = " ".join([story.title, story.description, *story.acceptance_criteria])
    memory = progress.memory(progress_file, topic, MEMORY_BYTES - size("\n- ".join(rails)))
    may_stay_red = briefing.policy.tolerates_known_failures(proven=story.has_proof)
    return {
        "story": story.model_copy(update={"notes": clip(story.notes, _NOTES_BYTES)}),
        "attempt": briefing.attempt,
        "check_command": f"{RALPH} check",
        "checks": [*toolchain.commands.values(), *story.checks],
        "browser_steps": [describe(step) for step in story.browser],
        "login": login_note(toolchain.browser) if toolchain.has_server else "",
        "dev_server": toolchain.browser.start,
        "app_fault": clip(briefing.broken_app.detail, 2000) if briefing.broken_app else "",
        "keep_green": clip("\n".join(_checks_to_keep_green(briefing)), 2000).splitlines(),
        "red": _red_on_the_base(briefing),
        "red_rule": _RED_RULES[briefing.policy.tolerance if may_stay_red else "never"],
        "reviewed": briefing.policy.review != "never",
        "protect": briefing.config.protect,
        "own_files": ", ".join(name for name in (own.prd, own.progress, "ralph.toml") if name),
        "notes": guardrails.last_within(briefing.notes, _NOTES_BYTES),
        "patterns": memory.patterns,
        "guardrails": rails,
        "recent": memory.recent,
        "objections": _objections(briefing),
        "feedback": briefing.feedback,
        "continues": briefing.continues,
        "earlier_diff": briefing.earlier_diff,
    }


def _objections(briefing: Briefing) -> list[str]:
    """The open ones, each with what demonstrates it."""
    lines = []
    for objection in briefing.objections.open[:20]:
        line = f"Objection {objection.number}: {one_line(objection.reason, 600)}"
        if objection.criterion:
            line += f"\n  On the criterion: {one_line(objection.criterion)}"
        if objection.tests:
            line += f"\n  Must pass: {rules.named(objection.tests)}"
        if objection.browser:
            line += f"\n  Must pass in the browser: {'; '.join(map(describe, objection.browser))}"
        if objection.contest:
            line += f"\n  Contested already: {one_line(objection.contest)}"
        lines.append(line)
    return clip_together(lines, _OBJECTIONS_BYTES, at_least=100)


def _red_on_the_base(briefing: Briefing) -> list[str]:
    lines = []
    for name, check in briefing.toolchain.checks.items():
        result = briefing.baseline.results.get(name)
        if result and (problem := rules.fault(result)):
            exception = " (This one must pass: its failure could hide others.)" if result.unfinished else ""
            lines.append(f"{check.run}: {one_line(problem, 300)}{exception}")
    return lines


def _checks_to_keep_green(briefing: Briefing) -> list[str]:
    lines = []
    for passed in briefing.keep_green:
        visits = [
            passed.story.browser or passed.steps,
            *(each.browser for each in passed.criteria),
            *passed.more_steps,
        ]
        steps = ["; ".join(map(describe, visit)) for visit in visits]
        lines += [f"{passed.story.id}: {one_line(line)}" for line in (*passed.story.checks, *steps) if line]
    return lines


def _neighbours(stories: list[Story], story: Story) -> list[str]:
    at = next(index for index, other in enumerate(stories) if other.id == story.id)
    near = stories[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
    return [
        f"{one_line(other.id, 40)} {one_line(other.title, 100)} ({'done' if other.passes else 'to do'})"
        for other in near
        if other.id != story.id and not other.skipped
    ]
