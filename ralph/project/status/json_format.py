"""What `ralph status --json` prints and the `notify` command gets. Scripts read it, so rename nothing."""

from typing import Any

from ralph.model.state import RunState, StoryRecord
from ralph.project.status import attention, audits
from ralph.project.status.hand_overs import HandOver, hand_over
from ralph.project.status.notices import lasting_notices
from ralph.project.status.overview import Overview

_OF_A_NOTICE = {"story", "message", "ref", "command", "branch"}


def as_json(overview: Overview) -> dict[str, Any]:
    state = overview.state
    stop = None
    if state.finished:
        stop = {"reason": state.finished.reason, "detail": state.finished.detail}
    return {
        "version": 1,
        "running": overview.running,
        "next": overview.next,
        "stop": stop,
        "verifiedCommit": state.finished.commit if state.finished else None,
        "notices": [notice.model_dump(include=_OF_A_NOTICE) for notice in lasting_notices(state)],
        "usage": state.usage.model_dump(),
        "audit": _audit_json(state),
        "attention": list(audits.left_for_the_person(state)),
        "stories": [_story_json(state, record) for record in state.stories.values()],
    }


def _audit_json(state: RunState) -> dict[str, Any] | None:
    if not state.audits:
        return None
    findings = [
        finding.model_dump(include={"title", "reason", "tests", "fix"})
        | {"mended": audits.is_mended(state, finding)}
        for finding in audits.findings_of(state)
    ]
    return {"problem": state.audits[-1].problem or None, "findings": findings}


def _story_json(state: RunState, record: StoryRecord) -> dict[str, Any]:
    findings = record.findings
    return {
        "id": record.info.id,
        "title": record.info.title,
        "passes": record.state == "passed",
        "state": record.state,
        "attempts": record.attempts_made,
        "evidence": record.evidence,
        "commit": record.landed.commit if record.landed else None,
        "flags": findings.flags,
        "changedTests": findings.changed_tests,
        "browserUnverified": findings.browser_unverified,
        "criteria": [
            {"index": each.index, "text": each.text, "evidence": each.evidence, "by": each.by}
            for each in record.criteria
        ],
        "untested": findings.untested,
        "attention": attention.of_story(record),
        "parked": record.parked.ref if record.parked else None,
        "handOver": _hand_over_json(hand_over(state, record)),
    }


def _hand_over_json(handover: HandOver | None) -> dict[str, Any] | None:
    if handover is None:
        return None
    return {
        "reason": handover.reason,
        "lastFailure": handover.last_failure,
        "lastWords": handover.last_words,
        "ref": handover.ref,
        "commands": handover.commands,
    }
