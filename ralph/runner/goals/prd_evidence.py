"""Keeps a PRD's evidence file up to date during a run, and the journal in step with it."""

from collections.abc import Collection
from pathlib import Path

from ralph.model.events import Audited, Event, EvidenceChanged
from ralph.model.findings import Findings
from ralph.model.story import Story
from ralph.project.evidence import StoredEvidence, parse_evidence
from ralph.project.prd.file import Prd
from ralph.project.status.audits import standing_findings
from ralph.runner.context import Run
from ralph.verify.job import Outcome

Change = tuple[dict[Path, bytes], list[Event]]
"""The files to commit, and the events to record with them."""


def stored(run: Run) -> StoredEvidence:
    path = run.project.evidence_path
    return parse_evidence(run.branch.files.read(path), run.project.name(path))


def unknown_to_the_journal(run: Run, prd: Prd) -> list[Event]:
    evidence, events = stored(run), list[Event]()
    for story in prd.stories:
        findings = evidence.of(story)
        if findings and findings != run.state.stories[story.id].findings:
            events.append(EvidenceChanged(story=story.id, findings=findings))
    if audit := evidence.audit_unknown_to(run.state, prd.stories):
        events.append(audit)
    return events


def on_audit(run: Run, audited: Audited) -> dict[Path, bytes]:
    """The file to commit, if it changes."""
    before = stored(run)
    after = before.with_audit(standing_findings([*run.state.audits, audited]), run.secrets)
    return {} if audited.problem or after == before else {run.project.evidence_path: after.data}


def on_landing(run: Run, prd: Prd, story: Story, outcome: Outcome) -> Change:
    """`prd` has the story as passed."""
    before = stored(run)
    after = before.with_tests_replaced(outcome.replaced, f"{story.id} removed its test, and none replaces it")
    after = after.with_story(story, outcome.findings, run.secrets)
    others = [other for other in prd.stories if other.id != story.id]
    written, events = _change(run, others, before, after)
    if kept := after.of(story):  # which lacks whatever held a secret
        events += _news(story, outcome.findings.lasting, kept)
    return written, events


def without_tests(run: Run, prd: Prd, tests: Collection[str], caveat: str) -> Change:
    before = stored(run)
    after = before.with_tests_replaced({test: [] for test in tests}, run.secrets.mask(caveat))
    return _change(run, prd.stories, before, after)


def _change(run: Run, stories: list[Story], before: StoredEvidence, after: StoredEvidence) -> Change:
    if after == before:
        return {}, []
    events = []
    for story in stories:
        old, new = before.of(story), after.of(story)
        if old and new:
            events += _news(story, old, new)
    return {run.project.evidence_path: after.data}, events


def _news(story: Story, old: Findings, new: Findings) -> list[Event]:
    """An event if any criterion cites something else now."""
    cited = {criterion.index: criterion.by for criterion in old.criteria}
    changed = [criterion for criterion in new.criteria if criterion.by != cited.get(criterion.index, [])]
    if not changed:
        return []
    weakened = [criterion.index for criterion in changed if not criterion.by]
    return [EvidenceChanged(story=story.id, findings=new, weakened=weakened)]
