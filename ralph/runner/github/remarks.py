"""What a pull request asks for: its open review threads, and its failed jobs. All of it is only text."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterator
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
      nodes {{ id isResolved path line startLine originalLine comments(first: 100) {{ {_COMMENTS} }} }}
}} }} }} }}"""
_MORE_COMMENTS = f"""query($id: ID!, $endCursor: String) {{ node(id: $id) {{
  ... on PullRequestReviewThread {{ comments(first: 100, after: $endCursor) {{ {_COMMENTS} }} }}
}} }}"""
_REMARK_BYTES = 6000
_LOG_LINES = 60
_LEFT_OUT = "(A comment by somebody without write access is left out.)"


@dataclass(frozen=True)
class Remark:
    id: str
    """For a thread it has the first and the last comment's id, so that a new comment makes a new remark."""
    heading: str
    text: str
    background: str = ""
    """The comments of its thread that were taken before."""


def open_threads(
    project: Project, pull: dict[str, Any], taken: Collection[str]
) -> tuple[list[Remark], list[str]]:
    """With only the comments of people who have write access. Also gives the names of the others.

    `taken` has the ids of earlier remarks. What those held comes again only as background.
    """
    may_write, remarks, strangers = cache(lambda login: _may_write(project, login)), [], []
    for thread in _threads(project, pull["number"]):
        if thread["isResolved"]:
            continue
        comments = list(_comments(project, thread))
        id, earlier, said = "", list[str](), list[str]()
        for comment in comments:
            login = (comment["author"] or {}).get("login", "")
            if not (login and may_write(login)):
                strangers.append(login or "a deleted account")
                said.append(_LEFT_OUT)
            elif not comment["body"].startswith(ANSWER_MARK):
                id = f"thread:{comments[0]['databaseId']}:{comment['databaseId']}"
                said.append(f"{login}: {plain(comment['body'])}")
                if id in taken:
                    id, earlier, said = "", earlier + said, []
        if id:
            text, background = (clip("\n\n".join(each), _REMARK_BYTES) for each in (said, earlier))
            remarks.append(Remark(id, one_line(f"A review thread on {_place_of(thread)}"), text, background))
    return remarks, list(dict.fromkeys(strangers))


def _place_of(thread: dict[str, Any]) -> str:
    """A thread has no `line` once the code under it has changed."""
    path = thread.get("path") or "the pull request"
    if line := thread.get("line"):
        first = thread.get("startLine") or line
        return f"{path}:{line}" if first == line else f"{path}:{first}-{line}"
    if line := thread.get("originalLine"):
        return f"{path}, at what was line {line}"
    return path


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
    by_name = defaultdict(list)  # several workflows may each have a job of that name
    for name, text in [*_failed_check_runs(project, commit), *_failed_statuses(project, commit)]:
        by_name[name].append(plain(text))
    for name, texts in by_name.items():
        text = "\n\n".join(clip(each, _REMARK_BYTES // len(texts)) for each in texts)
        remarks.append(Remark(f"job:{commit[:12]}:{name}", one_line(f"The CI job {name} failed"), text))
    return remarks


def _failed_check_runs(project: Project, commit: str) -> Iterator[tuple[str, str]]:
    pick = ".check_runs[] | {id, name, conclusion, output}"
    for job in api(project, f"{REPOSITORY}/commits/{commit}/check-runs?per_page=100", pick):
        if job["conclusion"] in ("failure", "timed_out"):
            said = [(job["output"] or {}).get(part) or "" for part in ("title", "summary", "text")]
            yield job["name"], "\n".join(filter(None, [*said, _end_of_log(project, job["id"])]))


def _failed_statuses(project: Project, commit: str) -> Iterator[tuple[str, str]]:
    """Jenkins, CircleCI and the like report in this older way, which a token may have no right to read."""
    with contextlib.suppress(GitHubError):
        pick = ".statuses[]? | {context, state, description}"
        for status in api(project, f"{REPOSITORY}/commits/{commit}/status?per_page=100", pick):
            if status["state"] in ("failure", "error"):
                yield status["context"], status["description"] or ""


def _end_of_log(project: Project, job: int) -> str:
    """Up to its last error. Only GitHub Actions has logs, and they expire."""
    lines: list[str] = []
    with contextlib.suppress(GitHubError):
        lines = lines_of(project, f"{REPOSITORY}/actions/jobs/{job}/logs")
    errors = [number for number, line in enumerate(lines, 1) if "##[error]" in line]
    return "\n".join(lines[: errors[-1] if errors else None][-_LOG_LINES:])
