"""When a PRD's feature is audited, and what the auditor is told of it."""

from dataclasses import replace

from ralph.model.audit import Audit
from ralph.model.events import StageStarted
from ralph.model.objections import Objections
from ralph.model.story import Story, Task, in_force
from ralph.model.text import clip, one_line
from ralph.project.prd.file import Prd
from ralph.runner.context import Run
from ralph.runner.whole_work import whole_work
from ralph.system.git import history

_STORIES_BYTES = 24_000
_ONLY_READ_BYTES = 6_000
_MOST_OTHER_FINDINGS = 5


def planned(prd: Prd) -> list[Story]:
    """The stories of the feature itself, as opposed to fixes and feedback."""
    return [story for story in prd.stories if not story.made_by and not story.skipped]


def is_due(run: Run, prd: Prd) -> bool:
    """Once for a finished feature, and again only if it has gained a planned story since."""
    config, state = run.config, run.state
    if (
        not config.audit.enabled
        or config.review.when == "never"
        or run.options.stories
        or len(planned(prd)) < 2
    ):
        return False
    if state.audits and state.audits[-1].postponed:
        return True
    audited = {id for audit in state.audits for id in audit.stories}
    new = [state.stories[story.id].landed for story in planned(prd) if story.id not in audited]
    if state.audits:
        return any(landed and landed.run == run.emit.run for landed in new)
    return any(landed and landed.criteria for landed in new) or any(
        landed and landed.run == run.emit.run for landed in new
    )


def audit(run: Run, prd: Prd) -> Audit:
    """Afterwards the home workspace holds the tip with the auditor's tests."""
    from ralph.verify.audit import Auditor  # see commands/warm_up.py

    run.emit(StageStarted(stage="audit"))
    criteria = [criterion for story in in_force(prd.stories) for criterion in story.acceptance_criteria]
    task = Task(id="", title=prd.project, description=prd.description, acceptance_criteria=criteria)
    subject = whole_work(run, task, _before_the_feature(run, prd), run.logs("audit"), Objections())
    agents = run.home.agents(run.config.limits, run.budget.after(run.state.run_usage))
    return Auditor(agents, run.templates, _about(run, prd)).audit(replace(subject, has_criteria=False))


def _before_the_feature(run: Run, prd: Prd) -> str | None:
    """The parent of its first story's commit. Other features on the same branch use the same ids."""
    git, wanted = run.project.git, {story.id for story in prd.stories if story.passes}
    landed = {record.landed.commit for record in run.state.stories.values() if record.landed}
    first = None
    for each in history.story_commits(git, run.branch.tip):  # the newest first
        if each.story in wanted or each.commit in landed:
            wanted.discard(each.story)
            first = each.commit
    return git.resolve(f"{first}^") if first else run.branch.tip


def _about(run: Run, prd: Prd) -> dict[str, object]:
    stories, only_read = [], []
    for story in in_force(prd.stories):
        stories += [
            one_line(f"{story.id} {story.title}"),
            *(f"  - {one_line(text, 600)}" for text in story.acceptance_criteria),
        ]
        unshown = [each for each in run.state.stories[story.id].criteria if each.evidence in (None, "read")]
        only_read += [f"{story.id}: {one_line(criterion.text, 600)}" for criterion in unshown]
    findings = [finding for earlier in run.state.audits for finding in earlier.findings]
    is_mended = {story.id: story.passes for story in prd.stories}
    return {
        "project": one_line(prd.project) or "this repository",
        "feature": one_line(prd.description, 2000),
        "source": one_line(prd.source or ""),
        "stories": clip("\n".join(stories), _STORIES_BYTES),
        "only_read": clip("\n".join(only_read), _ONLY_READ_BYTES),
        "earlier": clip(
            "\n".join(each.title for each in findings if each.fix and not is_mended.get(each.fix)), 3000
        ),
        "most_findings": run.config.audit.max_stories + _MOST_OTHER_FINDINGS,
    }
