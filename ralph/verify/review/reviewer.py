"""Asks the reviewer once, and says what it is shown."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from ralph.agents import Agents, Request, Response
from ralph.model.browser_steps import describe
from ralph.model.criteria import BROWSER
from ralph.model.objections import Objection
from ralph.model.step_words import guide_for, told
from ralph.model.text import clip, clip_together, listed, one_line, size
from ralph.project.patches import shortened
from ralph.project.templates import Templates
from ralph.verify.check_runner import log_path
from ralph.verify.checks.rules import file_of
from ralph.verify.review.citations import all_outcomes
from ralph.verify.review.subject import Subject

_MOST_DIFF_BYTES = 60_000
_MOST_TESTS_BYTES = 6_000
_MOST_COMPARISONS_BYTES = 24_000
_MOST_OBJECTIONS_BYTES = 16_000


@dataclass(frozen=True)
class SentBack:
    """A review whose demonstrations could not be used. Its files are still in the workspace."""

    reply: str
    faults: list[str]


@dataclass(frozen=True)
class Reviewer:
    agents: Agents
    templates: Templates

    def ask(
        self, subject: Subject, number: int, *, problem: str = "", sent_back: SentBack | None = None
    ) -> Response:
        """`problem` is why the last reply was void."""
        verification = subject.verification
        job, environment = verification.job, verification.environment
        may_add_tests = not job.config.review.read_only
        values = _the_work(subject) | _the_rules(subject)
        request = Request(
            role="review",
            prompt=self.templates.render(
                "review", **values, may_add_tests=may_add_tests, problem=problem, sent_back=sent_back
            ),
            log=log_path(verification.logs, f"review {number}"),
            story=job.task.id,
            attempt=job.attempt,
            may_add_tests=may_add_tests,
            optional=subject.is_optional,
        )
        ask = environment.ask_for_tests if may_add_tests else environment.consult
        return ask(self.agents, job.config.review.agent or job.config.agent, request)


def _the_work(subject: Subject) -> dict[str, Any]:
    """People's own templates rely on these names, so rename none."""
    verification, found = subject.verification, subject.found
    files = [name for verdict in found.verdicts for name in verdict.files]
    outcomes = all_outcomes(found.check_results.values())
    new = {test: outcome for test, outcome in outcomes.items() if file_of(test) in verification.diff.changes}
    others = [test for test in outcomes if file_of(test) not in verification.diff.changes]
    return {
        "story": verification.job.task.as_story(),
        "criteria": subject.criteria,
        "diff": shortened(verification.diff.patch, _MOST_DIFF_BYTES),
        "verdicts": list(found.verdicts),
        "screenshots": [verification.logs / name for name in files if name.endswith(".png")],
        "walkthroughs": [
            "\n".join(told(walkthrough, verification.logs))
            for verdict in found.verdicts
            for walkthrough in verdict.walkthroughs
            if not verdict.earlier_story
        ],
        "other_screenshots": [
            verification.logs / name for verdict in found.verdicts for name in verdict.other_screenshots
        ],
        "disputes": list(found.disputes),
        "changed_tests": listed(sorted(found.changed_tests), 30),
        "browser_unverified": found.browser_unverified,
        "browser_steps": [describe(step) for step in subject.steps_that_ran],
        "new_tests": clip("\n".join(_one_line_a_table(new)), _MOST_TESTS_BYTES),
        "other_tests": others[:1],
        "untested": list(found.untested),
        "removed_tests": subject.removed_tests[:30],
        "replaced_tests": clip("\n".join(dict.fromkeys(map(str, found.replacements))), _MOST_TESTS_BYTES),
        "comparisons": _first_within(found.comparisons, _MOST_COMPARISONS_BYTES),
    }


def _the_rules(subject: Subject) -> dict[str, Any]:
    verification = subject.verification
    job, toolchain = verification.job, verification.toolchain
    return {
        "objections": clip_together(
            [_described(each) for each in subject.objections.raised], _MOST_OBJECTIONS_BYTES, at_least=100
        ),
        "reviews": subject.objections.reviews,
        "later_stories": job.later_stories,
        "checks": [*verification.checks, *([BROWSER] if subject.steps_that_ran else [])],
        "dev_server": toolchain.browser.start,
        "has_server": toolchain.has_server,
        "steps_guide": guide_for(toolchain.browser),
    }


def _one_line_a_table(outcomes: Mapping[str, str]) -> Iterator[str]:
    """The cases of a parametrized test share a line, as far as they share an outcome."""
    tables = defaultdict(list)
    for test, outcome in outcomes.items():
        file, separator, name = test.partition("::")
        if name.endswith("]"):
            name = name.partition("[")[0] or name
        tables[file + separator + name, outcome].append(test)
    for (table, outcome), cases in tables.items():
        yield f"{table} ({len(cases)} cases): {outcome}" if len(cases) > 1 else f"{cases[0]}: {outcome}"


def _first_within(texts: Sequence[str], max_bytes: int) -> str:
    fitting = sum(total <= max_bytes for total in accumulate(map(size, texts)))
    rest = [f"And {len(texts) - fitting} more: see the diff."] if fitting < len(texts) else []
    return "\n\n".join([*texts[:fitting], *rest])


def _described(objection: Objection) -> str:
    lines = [f"Objection {objection.number} ({objection.state}): {one_line(objection.reason, 1500)}"]
    if objection.criterion:
        lines.append(f"On the criterion: {one_line(objection.criterion)}")
    if objection.tests:
        lines.append(f"Its tests: {listed(objection.tests)}")
    if objection.browser:
        lines.append(f"Its browser steps: {'; '.join(map(describe, objection.browser))}")
    if objection.contest:
        lines.append(f"The implementer contests it: {objection.contest}")
    return "\n  ".join(lines)
