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


class Hub(socketserver.UnixStreamServer):
    def __init__(self, path):
        super().__init__(path, Handler)
        self.issues, self.pulls, self.requests = [], [], []
        self.hosts = set()
        self.replies_to_lose, self.has_drafts = 0, True

    def issue(self, number, title, body=None, labels=(), **more):
        labels = [{"name": name} for name in labels]
        more["html_url"] = f"https://github.localhost/acme/app/issues/{number}"
        self.issues.insert(0, {"number": number, "title": title, "body": body, "labels": labels, **more})

    def route(self, method, path, query, body):
        match method, path:
            case "GET" | "HEAD", "":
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
        hub.bare = bare
        hub.branches = lambda: repo.git("--git-dir", str(bare), "branch", "--format=%(refname:short)").split()
        hub.tip = lambda: repo.git("--git-dir", str(bare), "rev-parse", "ralph/feature")
        threading.Thread(target=hub.serve_forever, args=[0.02]).start()
        yield hub
        hub.shutdown()
