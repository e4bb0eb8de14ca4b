"""`ralph feedback`: remarks on a feature become stories at the end of its PRD."""

import json

from ralph.commands.plan import saving
from ralph.commands.plan.feedback_planner import FeedbackPlanner
from ralph.commands.plan.planner import AgentFlags
from ralph.model.errors import RalphError
from ralph.model.text import count, decode, listed, one_line
from ralph.project import feature_branch, tidy_json
from ralph.project.locations import Project
from ralph.project.prd.file import Prd, load_prd
from ralph.project.prd.merge import with_stories
from ralph.project.status import coming_prd
from ralph.runner.github import remarks as github
from ralph.runner.github.pull import find_pull
from ralph.runner.github.remarks import Remark
from ralph.system import files
from ralph.views import ask
from ralph.views.console import say, warn


def from_text(project: Project, text: str, flags: AgentFlags, *, yes: bool) -> None:
    _require_a_terminal(yes)
    with saving.locked(project, "feedback"):
        _add_stories(_planner(project, flags, text, []), yes=yes)


def from_pull_request(project: Project, number: int | None, flags: AgentFlags, *, yes: bool) -> None:
    _require_a_terminal(yes)
    with saving.locked(project, "feedback"):
        prd = coming_prd(project)
        pull = find_pull(project, feature_branch.branch_for(project, prd, prd.project), number)
        seen = project.state_dir / "remarks-taken"
        without_a_story = decode(files.read(seen) or b"").splitlines()
        taken = {*without_a_story, *(id for story in prd.stories for id in story.remark_ids)}
        threads, strangers = github.open_threads(project, pull, taken)
        if strangers:
            warn(f"Left out, for lack of write access: the comments of {one_line(listed(strangers), 400)}")
        remarks = threads + [each for each in github.failed_jobs(project, pull) if each.id not in taken]
        if not remarks:
            say(f"Pull request {pull['number']} has no open thread or failed job that is new.")
            return

        say(f"Taking {count(len(remarks), 'remark')} from pull request {pull['number']}.")
        text = "\n\n".join(_for_the_planner(place, each) for place, each in enumerate(remarks, 1))
        prd = _add_stories(_planner(project, flags, project.secrets.mask(text), remarks), yes=yes)
        in_the_prd = {id for story in prd.stories for id in story.remark_ids}
        passed_over = [each for each in remarks if each.id not in in_the_prd]
        for remark in passed_over:
            said = f"{remark.heading}: {one_line(remark.text)}"
            warn(f"No story was made of this, so it is yours to answer: {said}")
        if passed_over:
            files.write(seen, "\n".join([*without_a_story, *(each.id for each in passed_over)]).encode())


def _for_the_planner(place: int, remark: Remark) -> str:
    lines = [f"Remark {place}. {remark.heading}"]
    if remark.background:
        lines += ["Dealt with already, so make no story of this part:", remark.background, "New since then:"]
    return "\n".join([*lines, remark.text])


def _require_a_terminal(yes: bool) -> None:
    if not yes and not ask.is_interactive():
        raise RalphError(
            "You are to approve the stories, and there is no terminal. Add --yes to ask nothing."
        )


def _planner(project: Project, flags: AgentFlags, text: str, remarks: list[Remark]) -> FeedbackPlanner:
    prd = with_stories(load_prd(project.prd_path), coming_prd(project).stories)
    return FeedbackPlanner(project, flags, "plan", text, prd.project, before=prd, remarks=remarks)


def _add_stories(planner: FeedbackPlanner, *, yes: bool) -> Prd:
    project = planner.project
    planner.may_ask = not yes
    on_disk = files.read(project.prd_path)
    prd = _approved(planner.draft(), planner, may_ask=not yes)
    added = [story.id for story in planner.new_stories(prd).stories]
    if not added:
        say("The planner found nothing to change, so the PRD is as it was.")
        return prd
    if files.read(project.prd_path) != on_disk:  # the person has edited it meanwhile
        planner.before = load_prd(project.prd_path)
        prd = planner.with_new(planner.last_stories)
    files.write(project.prd_path, prd.data)
    command = saving.run_command(project) + (" --pr" if planner.remarks else "")
    say(f"Added {listed(added)} to {project.name(project.prd_path)}. Next: {command}", command=command)
    return prd


def _approved(prd: Prd, planner: FeedbackPlanner, *, may_ask: bool) -> Prd:
    """Raises Cancelled."""
    pending_edit = None  # the person's text, kept for as long as it cannot be read
    while True:
        if planner.new_stories(prd).stories:
            planner.show(prd)
        elif may_ask:
            say("The planner proposes no story.")
        if not may_ask:
            return prd
        choice, _ = ask.choice(["accept", "revise", "edit", "cancel"], yes_means="accept")
        if choice == "accept":
            return prd
        if choice == "cancel":
            raise ask.Cancelled
        try:
            if choice == "edit":
                pending_edit = ask.in_editor(
                    "stories.json", pending_edit or tidy_json.dumps(planner.last_stories)
                )
                prd = planner.with_new(json.loads(decode(pending_edit)))
            elif comment := ask.line("What should change?"):
                prd = planner.revise(prd, comment)
            pending_edit = None
        except (RalphError, ValueError) as error:
            ask.line(f"{one_line(str(error), 600)}\nThe stories are as they were. Press Enter.")
