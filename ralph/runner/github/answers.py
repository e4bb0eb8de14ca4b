"""Answers each review thread whose stories have landed, once."""

from collections import defaultdict

from ralph.model.state import StoryRecord
from ralph.project.locations import Project
from ralph.runner.github.body import PullText
from ralph.runner.github.gh import REPOSITORY, api
from ralph.runner.github.remarks import ANSWER_MARK, first_comment_of


def answer_threads(project: Project, text: PullText, number: int) -> None:
    """It looks first, so it can be tried again after a lost reply, or from another clone."""
    prd, state = text.overview.prd, text.overview.state
    stories: dict[str, list[StoryRecord]] = defaultdict(list)
    for story in prd.stories if prd else ():
        for remark in filter(first_comment_of, story.remark_ids):
            if not story.skipped and story.id in state.stories:
                stories[remark].append(state.stories[story.id])
    done = {remark: its for remark, its in stories.items() if all(each.landed for each in its)}
    if not done:
        return
    path = f"{REPOSITORY}/pulls/{number}/comments"
    comments = {str(id): body for id, body in api(project, f"{path}?per_page=100", ".[] | [.id, .body]")}
    for remark, records in done.items():
        mark, first = f"{ANSWER_MARK}{remark} -->", first_comment_of(remark)
        if first in comments and not any(body.startswith(mark) for body in comments.values()):
            body = {"body": "\n\n".join([mark, *map(text.answer, records)])}
            api(project, f"{path}/{first}/replies", ".id", method="POST", body=body)
