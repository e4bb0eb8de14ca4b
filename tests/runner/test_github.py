"""The real `gh` against a mock API. `gh` sends every request to the mock's unix socket."""

import json
import os
import re
import shutil
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from harness import story, writes

from ralph.model.errors import RalphError
from ralph.project import status
from ralph.project.locations import Project
from ralph.runner import github as client

PAGE = 2
TOKEN = "dummy-token-for-tests"


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, hub = urlsplit(self.path), self.server
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        hub.requests.append((self.command, url.path))
        query = dict(parse_qsl(url.query))
        status, reply = hub.route(self.command, url.path.removeprefix("/repos/acme/app"), query, body)
        if TOKEN not in self.headers.get("Authorization", ""):
            status, reply = 401, {"message": "Requires authentication"}
        if self.command == "POST" and hub.replies_to_lose:
            hub.replies_to_lose -= 1
            return
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if isinstance(reply, list):
            page = int(query.get("page", 1))
            if len(reply) > page * PAGE:
                next_page = f"http://api.github.localhost{url.path}?{urlencode(query | {'page': page + 1})}"
                self.send_header("Link", f'<{next_page}>; rel="next"')
            reply = reply[(page - 1) * PAGE : page * PAGE]
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *args):
        pass


class Hub(socketserver.UnixStreamServer):
    def __init__(self, path):
        super().__init__(path, Handler)
        self.issues, self.pulls, self.requests = [], [], []
        self.replies_to_lose, self.has_drafts = 0, True

    def issue(self, number, title, body=None, labels=(), **more):
        labels = [{"name": name} for name in labels]
        more["html_url"] = f"https://github.localhost/acme/app/issues/{number}"
        self.issues.insert(0, {"number": number, "title": title, "body": body, "labels": labels, **more})

    def route(self, method, path, query, body):
        match method, path:
            case "GET", "":
                return 200, {"owner": {"login": "acme"}, "default_branch": "main"}
            case "GET", "/issues":
                wanted = [{"name": name} for name in query.get("labels", "").split(",") if name]
                return 200, [i for i in self.issues if all(label in i["labels"] for label in wanted)]
            case "GET", "/pulls":
                return 200, [pull for pull in self.pulls if pull["head"] == query["head"]]
            case "POST", "/pulls" if body["draft"] and not self.has_drafts:
                return 422, {"message": "Draft pull requests are not supported in this repository."}
            case "POST", "/pulls":
                self.pulls.append(
                    body | {"number": 9, "node_id": "PR_9", "html_url": "http://hub.test/pull/9"}
                )
                return 201, self.pulls[-1]
            case "PATCH", "/pulls/9":
                self.pulls[0] |= body
                return 200, self.pulls[0]
            case "POST", "/graphql":
                self.pulls[0]["draft"] = "convertPullRequestToDraft" in body["query"]
                return 200, {"data": {}}
        return 404, {"message": "Not Found"}


@pytest.fixture
def hub(repo, needs):
    needs(shutil.which("gh"), "gh")
    bare = repo.outside / "remote.git"
    repo.git("init", "-q", "--bare", str(bare))
    repo.git("remote", "add", "origin", "http://github.localhost/acme/app.git")
    repo.git("remote", "set-url", "--push", "origin", str(bare))
    # A socket's path must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Hub(f"{folder}/api") as hub:
        Path(folder, "config.yml").write_text(f"http_unix_socket: {folder}/api\n")
        repo.env |= {"GH_CONFIG_DIR": folder, "GH_HOST": "github.localhost", "GH_TOKEN": TOKEN}
        hub.branches = lambda: repo.git("--git-dir", str(bare), "branch", "--format=%(refname:short)").split()
        hub.tip = lambda: repo.git("--git-dir", str(bare), "rev-parse", "ralph/feature")
        threading.Thread(target=hub.serve_forever, args=[0.02]).start()
        yield hub
        hub.shutdown()


@pytest.fixture
def publish(repo, hub, monkeypatch):
    """Commits a PRD with these stories on its branch, and publishes that as the end of a run does."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)
    repo.git("switch", "-q", "-c", "ralph/feature")

    def publish(*stories, branch="ralph/feature"):
        repo.prd(*stories)
        repo.commit()
        project = Project.find(repo.root)
        return client.publish(project, status.load(project), branch)

    return publish


def stories(repo):
    return {story["id"]: story for story in json.loads(repo.read("prd.json"))["userStories"]}


def test_issues_from_all_pages_become_stories_and_never_commands(repo, hub):
    hub.issue(1, "Store", "Why.\r\n- [x] Has a column\r\n- [ ] Migrates\r\n<!-- - [ ] Hidden -->", ["P2"])
    hub.issue(2, "A pull request", pull_request={"url": "x"})
    hub.issue(3, "Show", "Depends on #1 and #77\n\n**Checks:**\n- `touch ran`", ["priority: high"])
    hub.issue(4, "$(touch ran)")
    form = "### Terms\n- [x] I agree to the Code of Conduct\n- [x] No duplicate\n- [ ] I'd like to help"
    hub.issue(5, "Sort", f"No longer depends on #4. Blocked by Acme/app#3, other/app#1, #6\n{form}")
    link = "https://github.localhost/acme/app/issues/5"
    hub.issue(6, "Parse", f"```\n<!--\n```\nDepends on {link}\n- [ ] Takes `<!--`\n- [ ] I can see it")
    said = repo.ralph("prd", "import", "--github", expect=0).text
    for warning in ("#3 will not wait for #77", "#5 will not wait for other/app#1", "not wait for GH-6"):
        assert warning in said
    found = stories(repo)
    assert list(found) == ["GH-1", "GH-3", "GH-4", "GH-5", "GH-6"]
    assert (found["GH-5"]["acceptanceCriteria"], found["GH-5"]["dependsOn"]) == (["Sort"], ["GH-3"])
    assert found["GH-6"]["acceptanceCriteria"] == ["Takes `<!--`", "I can see it"]
    assert found["GH-6"]["dependsOn"] == ["GH-5"]
    assert found["GH-1"]["acceptanceCriteria"] == ["Has a column", "Migrates"]
    assert [story.get("priority") for story in found.values()] == [2, 1, None, None, None]
    assert found["GH-3"]["dependsOn"] == ["GH-1"]
    assert not any("checks" in story or story["passes"] for story in found.values())
    assert "Hidden" not in repo.read("prd.json") and not (repo.root / "ran").exists()


def test_importing_again_updates_without_duplicates_or_lost_flags(repo, hub):
    hub.issue(1, "Store", labels=["good first", "P1"])
    hub.issue(2, "Other")
    repo.ralph("prd", "import", "--github", "--label", "good first", expect=0)
    repo.prd(stories(repo)["GH-1"] | {"passes": True, "checks": ["./mine"]}, story())
    hub.issues[-1] |= {"title": "Store it", "body": "Blocked by #3", "labels": [{"name": "good first"}]}
    hub.issue(3, "New", labels=["good first"])
    again = repo.ralph("prd", "import", "--github", "--label", "good first", expect=0)
    assert "GH-1 has passed, but its criteria changed" in again.text
    first = stories(repo)["GH-1"]
    assert list(stories(repo)) == ["GH-1", "US-001", "GH-3"]
    assert (first["title"], first["passes"], first["checks"]) == ("Store it", True, ["./mine"])
    assert (first["dependsOn"], first["priority"]) == (["GH-3"], None)


def test_a_missing_login_remote_or_issue_is_named(repo, hub):
    assert "no open issues" in repo.ralph("prd", "import", "--github", expect=2).text
    assert "gh auth login" in repo.ralph("prd", "import", "--github", env={"GH_TOKEN": ""}, expect=2).text
    repo.git("remote", "remove", "origin")
    assert "git remote add" in repo.ralph("prd", "import", "--github", expect=2).text


def test_one_pull_request_is_a_draft_until_all_is_done(repo, hub, publish):
    first, second = story(passes=True, githubIssue=1), story("US-002", githubIssue=2)
    assert publish(first, second) == "http://hub.test/pull/9"
    [pull] = hub.pulls
    assert (pull["draft"], pull["head"], pull["base"]) == (True, "acme:ralph/feature", "main")
    assert re.findall(r"Closes #(\d+)", pull["body"]) == ["1"]
    pull["body"] = f"Before\n{pull['body']}\nAfter"
    publish(first, second | {"passes": True})
    [pull] = hub.pulls
    assert not pull["draft"] and re.findall(r"Closes #(\d+)", pull["body"]) == ["1", "2"]
    assert pull["body"].startswith("Before\n") and pull["body"].endswith("\nAfter")
    assert hub.tip() == repo.git("rev-parse", "HEAD")


def test_a_lost_reply_does_not_open_a_second_pull_request(hub, publish):
    hub.replies_to_lose = 1
    assert publish(story()) == "http://hub.test/pull/9"
    assert hub.requests.count(("POST", "/repos/acme/app/pulls")) == 1


def test_a_repository_without_drafts_gets_a_plain_pull_request(hub, publish):
    hub.has_drafts = False
    publish(story())
    assert [pull["draft"] for pull in hub.pulls] == [False]


def test_story_text_cannot_close_issues_break_the_table_or_leak(hub, publish):
    title = f"a | b\n\nFixes #5, closes http://hub.test/issues/6 @all <!-- ralph:end --> {TOKEN}"
    publish(story(title=title), *(story(f"US-{n}", title="long " * 50) for n in range(2, 500)))
    body = hub.pulls[0]["body"]
    assert not re.search(r"(?i)fixes|closes|#5|@all", body) and TOKEN not in body
    assert body.count("<!-- ralph:end") == 1 and len(body) < 65_536 and "more: see" in body
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in body.splitlines() if "|" in line} == {7}


def test_a_push_is_never_forced_and_obeys_the_users_hook(repo, hub, publish):
    publish(story())
    pushed = hub.tip()
    repo.git("commit", "-q", "--amend", "-m", "Rewritten")
    with pytest.raises(RalphError, match="git pull origin ralph/feature"):
        publish(story())
    repo.git("reset", "-q", "--hard", pushed)
    repo.write({".git/hooks/pre-push": "#!/bin/sh\necho Not today; exit 1\n"})
    (repo.root / ".git/hooks/pre-push").chmod(0o755)
    with pytest.raises(RalphError, match="Not today"):
        publish(story())
    assert hub.tip() == pushed


def test_the_default_branch_is_never_pushed(hub, publish):
    with pytest.raises(RalphError, match="branchName"):
        publish(story(), branch="main")
    assert hub.branches() == []


def test_a_run_reaches_github_only_with_the_flag(repo, hub):
    repo.configure()
    repo.prd(story(checks=["test -f US-001"], githubIssue=1), story("US-002", checks=["test -f US-002"]))
    repo.commit()
    repo.script('touch "$RALPH_STORY_ID"')
    repo.ralph("run", "1", expect=1)
    assert (hub.requests, hub.branches()) == ([], [])
    assert "http://hub.test/pull/9" in repo.ralph("run", "--pr", expect=0).text
    [pull] = hub.pulls
    assert not pull["draft"] and "proven" in pull["body"] and "Closes #1" in pull["body"]


def test_the_pull_request_gives_the_same_warnings_as_the_terminal(repo, hub):
    repo.configure()
    repo.prd(story(acceptanceCriteria=["Verify in browser"], checks=["test -f done"]))
    repo.commit({"tests/test_a.py": "def test_a():\n    assert 1 + 1 == 2\n"})
    repo.script(writes({"done": "", "tests/test_a.py": "def test_a():\n    assert 2 == 1 + 1\n"}))
    terminal = repo.ralph("run", "--pr", expect=0).text
    for place in (terminal, hub.pulls[0]["body"].replace("\\", ""), repo.read("progress.txt")):
        assert "Changed existing tests: tests/test_a.py" in place
        assert "browser not verified" in place
