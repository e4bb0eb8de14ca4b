"""Calls to GitHub's API. `gh` knows the host, the login, and which repository the remotes mean."""

import json
import re
import shutil
import tempfile
from typing import Any
from urllib.parse import urlencode, urlsplit

from ralph.model.errors import RalphError
from ralph.model.text import one_line
from ralph.project.locations import Project
from ralph.system.git import branches
from ralph.system.process import Cancel, Finished, Shell

REPOSITORY = "repos/{owner}/{repo}"
_TIMEOUT = 60
_NOT_LOGGED_IN = 4
"""An exit code of `gh`."""
_CLIENT_ERROR = re.compile(r"HTTP 4\d\d")
_ENV = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1", "CLICOLOR_FORCE": "0"}
# GitHub lists pull requests among the issues, and gives a label as an object or as a string.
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
    # Left to itself, `gh api` takes the owner and the name from a remote, but asks its default host.
    host, name = _repository(project)
    with tempfile.NamedTemporaryFile("w", prefix="ralph-") as request:
        print(json.dumps(body), file=request, flush=True)
        options = ["--paginate"] if method == "GET" else ["--method", method, "--input", request.name]
        arguments = ["api", path, "--hostname", host, *options, "--jq", f"{pick} | tojson"]
        lines = _gh(project, arguments, {"GH_REPO": f"{host}/{name}"})
    try:
        return [json.loads(line) for line in lines if line]
    except ValueError:
        raise NoReply("GitHub's reply could not be read. Try again.") from None


def lines_of(project: Project, path: str) -> list[str]:
    """For a reply that is plain text."""
    host, name = _repository(project)
    return _gh(project, ["api", path, "--hostname", host], {"GH_REPO": f"{host}/{name}"})


def _repository(project: Project) -> tuple[str, str]:
    """The host and the "OWNER/NAME" of the repository that the other commands of `gh` would work on."""
    if not shutil.which("gh"):
        raise RalphError(
            "`gh` is not on PATH. Install it from https://cli.github.com, then run `gh auth login`."
        )
    if not branches.remotes(project.git):
        raise RalphError("This repository has no remote. Add one with `git remote add origin URL`.")
    address = urlsplit("".join(_gh(project, ["browse", "--no-browser"], {})).strip())
    return address.netloc, "/".join(address.path.split("/")[1:3])


def _gh(project: Project, args: list[str], env: dict[str, str]) -> list[str]:
    """The lines of its output. They are taken as they come, since a long output is kept only in part."""
    lines: list[str] = []
    shell = Shell(project.root, cancel=Cancel.current()).with_env(_ENV | env)
    done = shell.run(["gh", *args], timeout=10 * _TIMEOUT, idle_timeout=_TIMEOUT, on_line=lines.append)
    if not done.ok:
        raise _error_of(done)
    return lines


def _error_of(done: Finished) -> RalphError:
    """What a failed `gh` means for the user. Its messages name the HTTP status, as in "(HTTP 404)"."""
    why = one_line(done.stderr, 400).rstrip(".") or f"nothing came for {_TIMEOUT} seconds"
    if done.code == _NOT_LOGGED_IN or "HTTP 401" in why:
        return RalphError(
            "`gh` is not logged in. Run `gh auth login`, or set GH_TOKEN. For GitHub Enterprise, run "
            "`gh auth login --hostname HOST`, or set GH_HOST and GH_ENTERPRISE_TOKEN."
        )
    if "HTTP 422" in why:  # the reply says which field is wrong
        return GitHubError(f"GitHub refused: {why}. {one_line(done.stdout, 400)}", done.output)
    if _CLIENT_ERROR.search(why) or "git remotes" in why or "doesn't exist" in why:
        return GitHubError(f"GitHub refused: {why}. Check `git remote -v` and `gh auth status`.", done.output)
    return NoReply(f"GitHub did not answer: {why}. Try again later.", done.output)


def open_issues(project: Project, labels: list[str]) -> list[dict[str, Any]]:
    """Number, title, body, address and label names of the open issues that have all these labels."""
    query = {"state": "open", "per_page": "100"}
    if labels:
        query["labels"] = ",".join(labels)
    issues = api(project, f"{REPOSITORY}/issues?{urlencode(query)}", _ISSUES)
    # An issue that is opened meanwhile shifts the pages, so that another comes twice.
    by_number = {issue["number"]: issue for issue in issues}
    return list(by_number.values())
