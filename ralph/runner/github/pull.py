"""`ralph run --pr`: push the branch, and keep one pull request up to date."""

import re
from typing import Any
from urllib.parse import urlencode

from ralph.model.errors import RalphError
from ralph.model.text import clip, listed
from ralph.project.locations import Project
from ralph.project.status import Overview
from ralph.runner.github.answers import answer_threads
from ralph.runner.github.body import PullText
from ralph.runner.github.gh import REPOSITORY, GitHubError, NoReply, api
from ralph.system.git import Git, branches, settings
from ralph.system.process import Cancel

_PULL = "{number, html_url, node_id, draft, body}"
"""The fields of a pull request that are needed, as a jq expression."""
_PAUSES = (1, 4)
"""Seconds to wait before each new try, when GitHub does not answer."""
_OWNER_IN_URL = re.compile(
    r"""(?: \w+://[^/]+/     # "https://github.com/"
          | [^/]+:           # or "git@github.com:"
        )
        (?P<owner>[^/]+)     # "acme"
        /[^/]+/?$            # "/app.git"
    """,
    re.VERBOSE,
)
_NO_DRAFTS = re.compile("draft.*not supported", re.IGNORECASE)

Pull = dict[str, Any]


def prepare(project: Project, branch: str | None = None) -> None:
    """Raise now what would keep the pull request from being opened after the run."""
    _repository(project, branch)
    _remote(project.git, branch or "")


def publish(project: Project, overview: Overview, branch: str) -> str:
    """Push the branch, open or update its pull request, and return the URL."""
    git = project.git
    owner, default = _repository(project, branch)
    remote = _remote(git, branch)
    _push(git, remote, branch)
    head = f"{_owner_of(git, remote) or owner}:{branch}"
    base = settings.get(git, f"branch.{branch}.gh-merge-base") or default
    for pause in _PAUSES:
        try:
            return _open_or_update(project, overview, head, base)
        except NoReply:
            Cancel.current().sleep(pause)
    return _open_or_update(project, overview, head, base)


def find_pull(project: Project, branch: str, number: int | None) -> Pull:
    """The pull request with this number, or else the branch's open one."""
    if number is not None:
        [pull] = api(project, f"{REPOSITORY}/pulls/{number}", "{number, head}")
        if (head := pull["head"].get("ref", branch)) != branch:
            raise RalphError(
                f"Pull request {number} is for {head}, and this PRD for {branch}. Use that one's PRD."
            )
        return dict(pull)
    owner = _owner_of(project.git, _remote(project.git, branch)) or _repository(project, None)[0]
    query = urlencode({"state": "open", "head": f"{owner}:{branch}"})
    for pull in api(project, f"{REPOSITORY}/pulls?{query}", ".[] | {number, head}"):
        return dict(pull)
    raise RalphError(f"{branch} has no open pull request. Open one with `ralph run --pr`.")


def _repository(project: Project, branch: str | None) -> tuple[str, str]:
    """The owner and the default branch."""
    [(owner, default)] = api(project, REPOSITORY, "[.owner.login, .default_branch]")
    if branch == default:
        raise RalphError(
            f'A pull request needs a branch other than "{default}", and ralph does not push to that one. '
            'Set "branchName" in the PRD.'
        )
    return owner, default


def _remote(git: Git, branch: str) -> str:
    """The remote that `git push` would use."""
    remotes = branches.remotes(git)
    for key in (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"):
        name = settings.get(git, key)
        if name and name in remotes:
            return name
    if "origin" in remotes:
        return "origin"
    if len(remotes) == 1:
        return remotes[0]
    raise RalphError(f"Choose among the remotes {listed(remotes)} with `git config remote.pushDefault NAME`.")


def _owner_of(git: Git, remote: str) -> str | None:
    """The owner that the remote's address names. For a fork, that is not the repository's owner."""
    found = _OWNER_IN_URL.match(settings.get(git, f"remote.{remote}.url") or "")
    return found["owner"] if found else None


def _push(git: Git, remote: str, branch: str) -> None:
    pushed, said = branches.push(git, remote, branch)
    if pushed:
        return
    has_diverged = "non-fast-forward" in said or "fetch first" in said
    fix = f"Merge what is there with `git pull {remote} {branch}`" if has_diverged else "Mend that"
    raise RalphError(
        f"git could not push {branch} to {remote}:\n{clip(said, 2000)}\n"
        f"{fix}, then use `ralph run --pr` again."
    )


def _open_or_update(project: Project, overview: Overview, head: str, base: str) -> str:
    """Returns the URL. It looks first, so after a lost reply it can be tried again and opens no second."""
    text = PullText(overview, project.secrets)
    draft = not text.is_finished
    query = urlencode({"state": "open", "head": head})
    found = api(project, f"{REPOSITORY}/pulls?{query}", f".[] | {_PULL}")
    if found:
        pull = found[0]
        body = text.body(pull["body"] or "")
        api(project, f"{REPOSITORY}/pulls/{pull['number']}", ".number", method="PATCH", body={"body": body})
        if bool(pull["draft"]) != draft:
            _set_draft(project, pull, draft)
    else:
        fields = {"title": text.title, "body": text.body(), "head": head, "base": base, "draft": draft}
        pull = _open(project, fields)
    answer_threads(project, text, pull["number"])
    return str(pull["html_url"])


def _open(project: Project, fields: Pull) -> Pull:
    try:
        return dict(api(project, f"{REPOSITORY}/pulls", _PULL, method="POST", body=fields)[0])
    except GitHubError as error:
        if "already exists" in error.reply:  # the list lagged behind a request whose reply was lost
            raise NoReply(str(error)) from None
        if fields["draft"] and _lacks_drafts(error):
            return _open(project, fields | {"draft": False})
        raise


def _set_draft(project: Project, pull: Pull, draft: bool) -> None:
    """Only the GraphQL API can change this."""
    verb = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
    query = f"mutation($id: ID!) {{ {verb}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
    body = {"query": query, "variables": {"id": pull["node_id"]}}
    try:
        api(project, "graphql", ".data", method="POST", body=body)
    except GitHubError as error:
        if not _lacks_drafts(error):
            raise


def _lacks_drafts(error: GitHubError) -> bool:
    """Some plans have no drafts. The body still says that the work is unfinished."""
    return bool(_NO_DRAFTS.search(error.reply))
