"""Stories that are made of an audit's findings.

The auditor's tests wait under refs/ralph/audit/. Those of a finding enter the tree only for its own story,
as an objection.
"""

import itertools

from ralph.model.audit import Audit, Finding
from ralph.model.events import Audited, Notice, StoryReviewed
from ralph.model.objections import Objection, Objections
from ralph.model.story import Task
from ralph.model.text import safe_name
from ralph.project.prd.file import Prd
from ralph.runner.context import Run
from ralph.verify.diff import Diff
from ralph.verify.review.additions import additions_in, without_additions, without_tests

REFS = "refs/ralph/audit"


def with_fixes(run: Run, prd: Prd, audit: Audit) -> tuple[Prd, Audit]:
    """A story for each demonstrated finding, as far as `max_stories` goes. The workspace has their tests."""
    workspace, findings, room = run.home.workspace, [], run.config.audit.max_stories
    commit = workspace.git.draft(workspace.tree, run.branch.tip, "The auditor's tests\n")
    for finding in audit.findings:
        if finding.is_demonstrated and room > 0:
            id, room = _free_id(run, prd), room - 1
            story = {"id": id, "title": finding.title, "description": finding.reason}
            prd = prd.with_story(
                run.secrets.mask_all(story | {"acceptanceCriteria": [finding.title], "madeBy": "audit"})
            )
            workspace.git.set_ref(_ref(run, id), commit)
            finding = finding.model_copy(update={"fix": id})
        findings.append(finding)
    waiting = [workspace.tree] if room < run.config.audit.max_stories else []
    workspace.restore(
        run.branch.tree, "the auditor's tests", safe=waiting, expected=[each.path for each in audit.additions]
    )
    return prd, audit.model_copy(update={"findings": findings})


def _free_id(run: Run, prd: Prd) -> str:
    taken = {story.id for story in prd.stories} | {
        each.fix for audit in run.state.audits for each in audit.findings
    }
    return next(id for number in itertools.count(1) if (id := f"FIX-{number:03}") not in taken)


def _ref(run: Run, id: str) -> str:
    return f"{REFS}/{safe_name(run.spec.feature)}/{safe_name(id)}"


def forget(run: Run, id: str) -> None:
    """The story has landed, and its test with it."""
    if run.project.git.resolve(_ref(run, id)):
        run.project.git.delete_ref(_ref(run, id))


def head_start(run: Run, task: Task) -> str | None:
    """For a fix that has no work yet: a commit with its tests on the tip. Its finding becomes objection 1."""
    found = [(audit, each) for audit in run.state.audits for each in audit.findings if each.fix == task.id]
    record, git = run.state.stories[task.id], run.project.git
    if not found or record.parked or any(attempt.counts for attempt in record.attempts):
        return None
    audit, finding = found[-1]
    tree = _tip_with_tests(run, audit, finding)
    if tree is None and finding.tests:
        lost = "The auditor's test for this fix is not here: only the clone that made the audit has it, until"
        run.emit(Notice(story=task.id, level="warning", message=f"{lost} `ralph clean`. It needs a new one."))
        finding = finding.model_copy(update={"tests": []})
    tree = tree or run.branch.tree
    diff = Diff(git, run.branch.tree, tree)
    theirs = {test for addition in audit.additions for test in addition.tests}
    additions = additions_in(diff, [test for test in finding.tests if test in theirs], review=0)
    objection = Objection(
        number=1,
        criterion=task.criteria_to_review[0],
        reason=_objection_to(finding),
        tests=[test for test in finding.tests if test not in theirs or diff.changes],
        browser=finding.browser,
    )
    run.emit(StoryReviewed(story=task.id, objections=Objections(raised=[objection], additions=additions)))
    return git.draft(tree, run.branch.tip, f"The auditor's test for {task.id}\n") if diff.changes else None


def _objection_to(finding: Finding) -> str:
    reason = finding.reason or finding.title
    return f"{reason}\n(It fails with: {finding.failure})" if finding.failure else reason


def _tip_with_tests(run: Run, audit: Audited, finding: Finding) -> str | None:
    """Findings may share a file, so go from the tests that have landed to those and this finding's."""
    git = run.project.git
    commit = git.resolve(_ref(run, finding.fix or ""))
    if commit is None:
        return None
    landed = [
        each
        for each in audit.findings
        if each.fix and (record := run.state.stories.get(each.fix)) and record.landed
    ]

    def with_those_of(findings: list[Finding]) -> str:
        wanted = {test for each in findings for test in each.tests}
        unwanted = [test for addition in audit.additions for test in addition.tests if test not in wanted]
        if not wanted and not any(each.browser for each in findings):
            return without_additions(git, git.tree_of(commit), audit.additions)
        return without_tests(git, git.tree_of(commit), audit.additions, unwanted)

    return git.rebase_tree(with_those_of(landed), with_those_of([*landed, finding]), run.branch.tree)[0]
