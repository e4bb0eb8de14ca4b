"""The file beside the PRD that says what shows each criterion, so that a clone knows it too."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from ralph.model import criteria
from ralph.model.audit import Finding
from ralph.model.browser_steps import validate_steps
from ralph.model.errors import RalphError
from ralph.model.events import Audited
from ralph.model.findings import Findings
from ralph.model.state import RunState
from ralph.model.story import Story
from ralph.model.text import decode
from ralph.project import tidy_json
from ralph.system.secrets import Secrets

FORMAT = 1
_ITEM_KEYS = {
    "tests": "test",
    "checks": "check",
    "holding": "name",
    "flags": "flag",
    "changedTests": "file",
    "extendedTests": "file",
    "untested": "function",
    "skippedTests": "test",
    "notes": "note",
    "steps": "browser",
}
"""In the file, each item of these lists is an object with this key. Formatters rewrap a list of strings."""


@dataclass(frozen=True)
class Entry:
    """What was found when a story landed. Its criteria are worded as they were then."""

    title: str
    findings: Findings

    def is_about(self, story: Story) -> bool:
        """Every feature has a US-001. One with another title must still have most of the criteria."""
        then = self.findings.criteria
        kept = [each for each in criteria.as_worded(story.acceptance_criteria, then) if each.evidence]
        return self.title == story.title or len(kept) > len(then) / 2


@dataclass(frozen=True)
class StoredEvidence:
    entries: dict[str, Entry] = field(default_factory=dict)
    """By the story's id."""
    indent: str = "  "
    """That of the file, which a project's formatter may have changed."""
    audit: list[Finding] = field(default_factory=list)
    """What the feature's audits have found."""

    def of(self, story: Story) -> Findings | None:
        """With the story's criteria as they are worded now. None unless it passes, and has an entry."""
        entry = self.entries.get(story.id)
        if entry is None or not story.passes or not entry.is_about(story):
            return None
        if not entry.findings.criteria:
            return entry.findings
        as_worded = criteria.as_worded(story.acceptance_criteria, entry.findings.criteria)
        return entry.findings.with_criteria(as_worded)

    def with_story(self, story: Story, findings: Findings, secrets: Secrets) -> "StoredEvidence":
        """A story of which there is nothing to say gets no entry."""
        kept = _without_secrets(findings.lasting, secrets)
        entries = self.entries | {story.id: Entry(story.title, kept)}
        if not any(each.evidence for each in kept.criteria) and kept.with_criteria([]) == Findings():
            del entries[story.id]
        return replace(self, entries=entries)

    def with_tests_replaced(self, replaced: Mapping[str, list[str]], caveat: str) -> "StoredEvidence":
        """A criterion that is left with nothing falls to `read`, for the reason that `caveat` gives."""
        entries = {}
        for id, entry in self.entries.items():
            changed = [each.with_tests_replaced(replaced, caveat) for each in entry.findings.criteria]
            entries[id] = Entry(entry.title, entry.findings.with_criteria(changed))
        return replace(self, entries=entries)

    def with_audit(self, findings: Iterable[Finding], secrets: Secrets) -> "StoredEvidence":
        kept = []
        for finding in findings:
            fields = secrets.mask_all(finding.model_dump(exclude={"failure"}))
            if fields["browser"] != finding.browser:  # with the secret masked, they could not be run
                del fields["browser"]
            kept.append(Finding.model_validate(fields))
        return replace(self, audit=kept)

    def audit_unknown_to(self, state: RunState, stories: list[Story]) -> Audited | None:
        """The audit of these stories, for a journal that has none, such as a clone's."""
        is_known = any(not audit.problem for audit in state.audits)
        audited = [story.id for story in stories if self.of(story)]
        if is_known or not self.audit or not audited:
            return None
        return Audited(findings=self.audit, stories=audited, recalled=True)

    def cited_tests(self, stories: Iterable[Story]) -> list[str]:
        found = filter(None, map(self.of, stories))
        tests = [test for findings in found for each in findings.criteria for test in each.tests]
        return list(dict.fromkeys(tests))

    @property
    def data(self) -> bytes:
        stories = {id: _written(entry) for id, entry in self.entries.items()}
        document: dict[str, Any] = {"version": FORMAT, "stories": stories}
        if self.audit:
            document["audit"] = [
                _with_item_keys(each.model_dump(exclude_defaults=True)) for each in self.audit
            ]
        return tidy_json.dumps(document, self.indent)


def parse_evidence(data: bytes | None, name: str) -> StoredEvidence:
    """`name` is the file's, for messages. `data` is None if there is no such file."""
    if data is None:
        return StoredEvidence()
    try:
        text = decode(data)
        document = json.loads(text)
        if document["version"] > FORMAT:
            raise RalphError(f"{name} was written by a newer ralph. Upgrade ralph to go on.")
        entries = {id: _read(fields) for id, fields in document["stories"].items()}
        audit = [_read_finding(fields) for fields in document.get("audit", [])]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise RalphError(
            f"{name} cannot be read: {_problem(error)}. Mend it, or restore it from git."
        ) from None
    second_line = text.strip().partition("\n")[2]
    indent = second_line[: len(second_line) - len(second_line.lstrip(" \t"))]
    return StoredEvidence(entries, indent or "  ", audit)


def _problem(error: Exception) -> str:
    match error:
        case json.JSONDecodeError():
            for number, line in enumerate(error.doc.splitlines(), 1):
                if line.startswith("<<<<<<<"):
                    return f"line {number} has a merge conflict, of which both sides' stories belong in it"
            return f"line {error.lineno} is not valid JSON ({error.msg})"
        case ValidationError():
            first = error.errors()[0]
            return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        case KeyError():
            return f'"{error.args[0]}" is missing'
        case ValueError():
            return str(error)
    return "it is not laid out as ralph writes it"


def _without_secrets(findings: Findings, secrets: Secrets) -> Findings:
    """Browser steps that hold a secret could not be run once it is masked, so they are left out."""
    safe = []
    for criterion in findings.criteria:
        if secrets.mask_all(criterion.browser) != criterion.browser:
            criterion = criterion.citing(criterion.tests, [], "its browser steps held a secret")
        safe.append(criterion)
    steps = [each for each in findings.steps if secrets.mask_all(each) == each]
    kept = findings.model_copy(update={"criteria": safe, "steps": steps})
    return Findings.model_validate(secrets.mask_all(kept.model_dump()))


def _written(entry: Entry) -> dict[str, Any]:
    rows = [each.model_dump(exclude={"index"}, exclude_defaults=True) for each in entry.findings.criteria]
    rest = entry.findings.model_dump(exclude={"criteria"}, exclude_defaults=True)
    return {"title": entry.title, "criteria": [_with_item_keys(row) for row in rows], **_with_item_keys(rest)}


def _read(fields: dict[str, Any]) -> Entry:
    rows = [_without_item_keys(row) | {"index": index} for index, row in enumerate(fields["criteria"], 1)]
    findings = Findings.model_validate(_without_item_keys(fields) | {"criteria": rows})
    for steps in [*findings.steps, *(criterion.browser for criterion in findings.criteria)]:
        validate_steps(steps)
    return Entry(fields["title"], findings)


def _read_finding(fields: dict[str, Any]) -> Finding:
    finding = Finding.model_validate(_without_item_keys(fields))
    validate_steps(finding.browser)
    return finding


def _with_item_keys(fields: dict[str, Any]) -> dict[str, Any]:
    lists = fields.keys() & _ITEM_KEYS
    return fields | {name: [{_ITEM_KEYS[name]: item} for item in fields[name]] for name in lists}


def _without_item_keys(fields: dict[str, Any]) -> dict[str, Any]:
    lists = fields.keys() & _ITEM_KEYS
    return fields | {name: [item[_ITEM_KEYS[name]] for item in fields[name]] for name in lists}
