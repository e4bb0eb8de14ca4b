"""A mock of GitHub's API for the real `gh`, which sends every request to the mock's unix socket."""

import json
import shutil
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

PAGE = 2
TOKEN = "dummy-token-for-tests"


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, hub = urlsplit(self.path), self.server
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        hub.requests.append((self.command, url.path))
        query = dict(parse_qsl(url.query))
        hub.hosts.add(self.headers["Host"])
        path = url.path.removeprefix("/api").removeprefix("/v3")  # as on an Enterprise server
        status, reply = hub.route(self.command, path.removeprefix("/repos/acme/app"), query, body)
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
                next_page = f"http://{self.headers['Host']}{url.path}?{urlencode(query | {'page': page + 1})}"
                self.send_header("Link", f'<{next_page}>; rel="next"')
            reply = reply[(page - 1) * PAGE : page * PAGE]
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(json.dumps(reply).encode())

    do_HEAD = do_GET = do_POST = do_PATCH = respond

    def log_message(self, *args):
        pass


def page_of(nodes, cursor=None):
    """As GraphQL has it."""
    end = int(cursor or 0) + PAGE
    return {
        "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)},
        "nodes": nodes[end - PAGE : end],
    }


class Hub(socketserver.UnixStreamServer):
    def __init__(self, path):
        super().__init__(path, Handler)
        self.issues, self.pulls, self.requests = [], [], []
        self.threads, self.jobs, self.writers = [], [], {"ann"}
        self.hosts, self.statuses = set(), []
        self.replies_to_lose, self.has_drafts = 0, True

    def issue(self, number, title, body=None, labels=(), **more):
        labels = [{"name": name} for name in labels]
        more["html_url"] = f"https://github.localhost/acme/app/issues/{number}"
        self.issues.insert(0, {"number": number, "title": title, "body": body, "labels": labels, **more})

    def thread(self, *comments, resolved=False):
        """Each comment is an author and a text. The thread has its first comment's id."""
        thread = {"isResolved": resolved, "path": "app.py", "line": 3, "comments": []}
        self.threads.append(thread)
        ids = [self.comment(thread, login, text) for login, text in comments]
        thread["id"] = str(ids[0])
        return thread

    def comment(self, thread, login, text):
        id = 1 + sum(len(each["comments"]) for each in self.threads)
        thread["comments"].append({"databaseId": id, "body": text, "author": {"login": login}})
        return id

    def route(self, method, path, query, body):
        match method, path:
            case "GET" | "HEAD", "":
                return 200, {"owner": {"login": "acme"}, "name": "app", "default_branch": "main"}
            case "GET", "/issues":
                wanted = [{"name": name} for name in query.get("labels", "").split(",") if name]
                return 200, [i for i in self.issues if all(label in i["labels"] for label in wanted)]
            case "GET", "/pulls":
                head = {"head": {"sha": "abc123", "ref": "ralph/feature"}}
                return 200, [pull | head for pull in self.pulls if pull["head"] == query["head"]]
            case "GET", "/pulls/9/comments":
                comments = [comment for thread in self.threads for comment in thread["comments"]]
                return 200, [{"id": comment["databaseId"], "body": comment["body"]} for comment in comments]
            case "POST", _ if path.endswith("/replies"):
                [thread] = [each for each in self.threads if each["id"] == path.split("/")[-2]]
                return 201, {"id": self.comment(thread, "ann", body["body"])}
            case "GET", _ if path.startswith("/collaborators/"):
                return 200, {"permission": "write" if path.split("/")[2] in self.writers else "read"}
            case "GET", "/commits/abc123/check-runs":
                return 200, {"check_runs": self.jobs}
            case "GET", "/commits/abc123/status":
                return 200, {"statuses": self.statuses}
            case "POST", "/graphql" if "reviewThreads" in body["query"]:
                threads = [each | {"comments": page_of(each["comments"])} for each in self.threads]
                page = page_of(threads, body["variables"]["endCursor"])
                return 200, {"data": {"repository": {"pullRequest": {"reviewThreads": page}}}}
            case "POST", "/graphql" if "PullRequestReviewThread" in body["query"]:
                [thread] = [each for each in self.threads if each["id"] == body["variables"]["id"]]
                page = page_of(thread["comments"], body["variables"]["endCursor"])
                return 200, {"data": {"node": {"comments": page}}}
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
        hub.bare = bare
        hub.branches = lambda: repo.git("--git-dir", str(bare), "branch", "--format=%(refname:short)").split()
        hub.tip = lambda: repo.git("--git-dir", str(bare), "rev-parse", "ralph/feature")
        threading.Thread(target=hub.serve_forever, args=[0.02]).start()
        yield hub
        hub.shutdown()
