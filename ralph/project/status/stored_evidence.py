"""Gives the passed stories the evidence that is committed beside the PRD."""

from ralph.model.errors import RalphError
from ralph.model.events import Notice
from ralph.model.state import RunState
from ralph.project.evidence import StoredEvidence, parse_evidence
from ralph.project.locations import Project
from ralph.project.prd.file import Prd
from ralph.system import files


def add_stored_evidence(project: Project, state: RunState, prd: Prd, apart: str | None = None) -> None:
    """The file outranks the journal, as another clone may have gone on with the feature.

    `apart` is the feature's branch, if that has work which this checkout lacks.
    """
    name = project.name(project.evidence_path)
    evidence = _readable(state, files.read(project.evidence_path), name)
    if apart:
        newer = _readable(state, project.git.read(apart, name), f"{name} on {apart}")
        evidence = StoredEvidence(evidence.entries | newer.entries, audit=newer.audit or evidence.audit)
    if audit := evidence.audit_unknown_to(state, prd.stories):
        state.audits = [*state.audits, audit]
    for story in prd.stories:
        if findings := evidence.of(story):
            state.stories[story.id].findings = findings


def _readable(state: RunState, data: bytes | None, name: str) -> StoredEvidence:
    """A damaged file is no reason to withhold all else that is known."""
    try:
        return parse_evidence(data, name)
    except RalphError as error:
        state.notices.append(Notice(level="warning", message=str(error), in_summary=True))
        return StoredEvidence()
