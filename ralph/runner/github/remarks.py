"""What a pull request asks for: its open review threads, and its failed jobs. All of it is only text."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import quote

from ralph.model.text import clip, one_line, plain
from ralph.project.locations import Project
from ralph.runner.github.gh import REPOSITORY, GitHubError, api, lines_of

ANSWER_MARK = "<!-- ralph:answer "
_COMMENTS = "pageInfo { hasNextPage endCursor } nodes { databaseId body author { login } }"
_THREADS = f"""query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {{
  repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{
    reviewThreads(first: 50, after: $endCursor) {{
      pageInfo {{ hasNextPage endCursor }}
      nodes {{ id isResolved path line comments(first: 100) {{ {_COMMENTS} }} }}
}} }} }} }}"""
_MORE_COMMENTS = f"""query($id: ID!, $endCursor: String) {{ node(id: $id) {{
  ... on PullRequestReviewThread {{ comments(first: 100, after: $endCursor) {{ {_COMMENTS} }} }}
}} }}"""
_REMARK_BYTES = 6000
_LOG_LINES = 60


@dataclass(frozen=True)
class Remark:
    id: str
    """For a thread it has the first and the last comment's id, so that a new comment makes a new remark."""
    heading: str
    text: str


def open_threads(project: Project, pull: dict[str, Any]) -> tuple[list[Remark], list[str]]:
    """With only the comments of people who have write access. Also gives the names of the others."""
    may_write, remarks, strangers = cache(lambda login: _may_write(project, login)), [], []
    for thread in _threads(project, pull["number"]):
        if thread["isResolved"]:
            continue
        comments, counted = list(_comments(project, thread)), []
        for comment in comments:
            login = (comment["author"] or {}).get("login", "")
            if not (login and may_write(login)):
                strangers.append(login or "a deleted account")
            elif not comment["body"].startswith(ANSWER_MARK):
                counted.append(comment)
        if counted:
            where = ":".join(str(part) for part in (thread.get("path"), thread.get("line")) if part)
            text = "\n\n".join(f"{each['author']['login']}: {plain(each['body'])}" for each in counted)
            id = f"thread:{comments[0]['databaseId']}:{counted[-1]['databaseId']}"
            remarks.append(Remark(id, one_line(f"A review thread on {where}"), clip(text, _REMARK_BYTES)))
    return remarks, list(dict.fromkeys(strangers))


def first_comment_of(remark_id: str) -> str | None:
    """The comment to which an answer replies. None if the remark is no thread."""
    kind, _, ids = remark_id.partition(":")
    first = ids.partition(":")[0]
    return first if kind == "thread" and first.isdecimal() else None


def _threads(project: Project, number: int) -> Iterator[dict[str, Any]]:
    [(owner, name)] = api(project, REPOSITORY, "[.owner.login, .name]")
    variables = {"owner": owner, "name": name, "number": number}
    return _pages(project, _THREADS, variables, ".data.repository.pullRequest.reviewThreads", None)


def _comments(project: Project, thread: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from thread["comments"]["nodes"]
    if cursor := _next_page(thread["comments"]):
        yield from _pages(project, _MORE_COMMENTS, {"id": thread["id"]}, ".data.node.comments", cursor)


def _pages(
    project: Project, query: str, variables: dict[str, Any], pick: str, cursor: str | None
) -> Iterator[dict[str, Any]]:
    while True:
        body = {"query": query, "variables": variables | {"endCursor": cursor}}
        [page] = api(project, "graphql", pick, method="POST", body=body)
        if page is None:
            raise GitHubError("GitHub's reply has no review threads. Check `gh auth status`.")
        yield from page["nodes"]
        if not (cursor := _next_page(page)):
            return


def _next_page(page: dict[str, Any]) -> str | None:
    info = page.get("pageInfo") or {}
    return info.get("endCursor") if info.get("hasNextPage") else None


def _may_write(project: Project, login: str) -> bool:
    try:
        [permission] = api(project, f"{REPOSITORY}/collaborators/{quote(login)}/permission", ".permission")
    except GitHubError as error:
        if "HTTP 404" not in error.reply:  # which is GitHub's word for a bot
            raise
        return False
    return permission in ("admin", "maintain", "write")


def failed_jobs(project: Project, pull: dict[str, Any]) -> list[Remark]:
    """On the pull request's last commit. A job that fails again on a later one is a new remark."""
    commit, remarks = pull["head"]["sha"], []
    pick = ".check_runs[] | {id, name, conclusion, output}"
    for job in api(project, f"{REPOSITORY}/commits/{commit}/check-runs?per_page=100", pick):
        if job["conclusion"] in ("failure", "timed_out"):
            said = [(job["output"] or {}).get(part) or "" for part in ("title", "summary", "text")]
            text = plain("\n".join(filter(None, [*said, _end_of_log(project, job["id"])])))
            heading = one_line(f"The CI job {job['name']} failed")
            remarks.append(Remark(f"job:{commit[:12]}:{job['name']}", heading, clip(text, _REMARK_BYTES)))
    return remarks


def _end_of_log(project: Project, job: int) -> str:
    """Up to its last error. Only GitHub Actions has logs, and they expire."""
    lines: list[str] = []
    with contextlib.suppress(GitHubError):
        lines = lines_of(project, f"{REPOSITORY}/actions/jobs/{job}/logs")
    errors = [number for number, line in enumerate(lines, 1) if "##[error]" in line]
    return "\n".join(lines[: errors[-1] if errors else None][-_LOG_LINES:])
