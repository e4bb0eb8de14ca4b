"""What the audits of a feature have found, and what became of it."""

from collections.abc import Iterator, Sequence

from ralph.model.audit import Audit, Finding
from ralph.model.state import RunState, StoryRecord
from ralph.model.text import count, listed, one_line


def audit_in_short(state: RunState) -> str:
    """Such as "The audit found 3 faults: 2 mended (FIX-001, FIX-002), 1 left for you". Empty without one."""
    if not state.audits:
        return ""
    findings = findings_of(state)
    if not findings and state.audits[-1].postponed:
        return "The audit is still to come"
    if not findings:
        return "The audit gave no result" if state.audits[-1].problem else "The audit found no fault"
    mended = [finding.fix or "" for finding in findings if is_mended(state, finding)]
    parts = [f"{len(mended)} mended ({listed(mended, 5)})"] if mended else []
    if len(mended) < len(findings):
        parts.append(f"{len(findings) - len(mended)} left for you")
    return f"The audit found {count(len(findings), 'fault')}: {', '.join(parts)}"


def findings_of(state: RunState) -> list[Finding]:
    return standing_findings(state.audits)


def standing_findings(audits: Sequence[Audit]) -> list[Finding]:
    """Those of the latest audit that gave a result, and of earlier ones those that became stories."""
    results = [audit for audit in audits if not audit.problem]
    return [each for audit in results for each in audit.findings if each.fix or audit is results[-1]]


def is_mended(state: RunState, finding: Finding) -> bool:
    record = state.stories.get(finding.fix or "")
    return record is not None and record.state == "passed"


def is_withdrawn(record: StoryRecord) -> bool:
    """Whether it is a fix whose review has withdrawn the finding."""
    return record.info.is_fix and record.objections.first_is_withdrawn


def left_for_the_person(state: RunState) -> Iterator[str]:
    if state.audits and (problem := state.audits[-1].problem):
        why = one_line(problem, 400).rstrip(".")
        if state.audits[-1].postponed:
            yield f"The audit is left for the next run: {why}"
        else:
            yield f"The audit gave no result: {why}. `ralph audit` asks for another"
    for finding in findings_of(state):
        if not is_mended(state, finding):
            said = one_line(f"{finding.title}: {finding.reason}" if finding.reason else finding.title, 800)
            record = state.stories.get(finding.fix or "")
            yield f"The audit found ({_fate(finding, record)}): {said}"
            if record and is_withdrawn(record):
                yield from (f"{finding.fix}: {one_line(note, 900)}" for note in record.objections.notes)


def _fate(finding: Finding, record: StoryRecord | None) -> str:
    if not finding.is_demonstrated:
        return "no failing test shows it"
    if record is None:
        return "a test shows it, but it has no story"
    if is_withdrawn(record):
        return f"{finding.fix}, withdrawn by its reviewer"
    if record.state == "skipped":
        return f"{finding.fix}, skipped"
    return f"{finding.fix}, given up" if record.state == "blocked" else f"{finding.fix}, not mended yet"
