"""Calls to GitHub's API. `gh` knows the host, the login, and which repository the remotes mean."""

import json
import re
import shutil
import tempfile
from typing import Any
from urllib.parse import urlencode

from ralph.model.errors import RalphError
from ralph.model.text import one_line
from ralph.project.locations import Project
from ralph.system.git import branches
from ralph.system.process import Shell

REPOSITORY = "repos/{owner}/{repo}"
_TIMEOUT = 60
_ENV = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1", "CLICOLOR_FORCE": "0"}
_ISSUES = (
    ".[] | select(.pull_request == null)"
    " | {number, title, body, html_url, labels: [.labels[]? | .name? // .]}"
)


class GitHubError(RalphError):
    """`reply` is what GitHub or `gh` said, in their own words."""

    def __init__(self, message: str, reply: str = "") -> None:
        super().__init__(message)
        self.reply = reply


class NoReply(GitHubError):
    """The request may or may not have been carried out."""


def api(project: Project, path: str, pick: str, *, method: str = "GET", body: object = None) -> list[Any]:
    """The values that the jq expression `pick` takes from the reply, over all its pages."""
    if not shutil.which("gh"):
        raise RalphError(
            "`gh` is not on PATH. Install it from https://cli.github.com, then run `gh auth login`."
        )
    if not branches.remotes(project.git):
        raise RalphError("This repository has no remote. Add one with `git remote add origin URL`.")
    lines: list[str] = []  # taken as they come, since a long output is kept only in part
    with tempfile.NamedTemporaryFile("w", prefix="ralph-") as request:
        print(json.dumps(body), file=request, flush=True)
        options = ["--paginate"] if method == "GET" else ["--method", method, "--input", request.name]
        argv = ["gh", "api", path, *options, "--jq", f"{pick} | tojson"]
        done = Shell(project.root).with_env(_ENV).run(argv, idle_timeout=_TIMEOUT, on_line=lines.append)
    if done.ok:
        try:
            return [json.loads(line) for line in lines if line]
        except ValueError:
            raise NoReply("GitHub's reply could not be read. Try again.") from None
    why = one_line(done.stderr, 400).rstrip(".") or f"nothing came for {_TIMEOUT} seconds"
    if done.code == 4 or "HTTP 401" in why:
        raise RalphError("`gh` is not logged in. Run `gh auth login`, or set GH_TOKEN.")
    if re.search(r"HTTP 4\d\d|git remotes", why):
        detail = (
            one_line(done.stdout, 400) if "HTTP 422" in why else "Check `git remote -v` and `gh auth status`."
        )
        raise GitHubError(f"GitHub refused: {why}. {detail}", done.output)
    raise NoReply(f"GitHub did not answer: {why}. Try again later.", done.output)


def open_issues(project: Project, labels: list[str]) -> list[dict[str, Any]]:
    """Number, title, body, address and label names of the open issues that have all these labels."""
    query = {"state": "open", "per_page": 100} | ({"labels": ",".join(labels)} if labels else {})
    issues = api(project, f"{REPOSITORY}/issues?{urlencode(query)}", _ISSUES)
    return list({issue["number"]: issue for issue in issues}.values())  # a new issue shifts the pages
