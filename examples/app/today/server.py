"""The routes. Every POST changes the tasks and answers with the whole page."""

import contextlib
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl

from today.page import render
from today.tasks import TaskList

STATIC = {"/static/style.css": "text/css", "/static/app.js": "text/javascript"}


def post(tasks: TaskList, path: str, form: dict[str, str]) -> int:
    """Carry out a request, and return its status."""
    try:
        match path:
            case "/add":
                tasks.add(form["title"])
            case "/toggle":
                tasks.toggle(int(form["id"]))
            case _:
                return 404
    except (KeyError, ValueError):
        return 400
    return 200


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True


def serve(tasks: TaskList, port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path in STATIC:
                text = Path(__file__).parent.joinpath(self.path[1:]).read_text("utf-8")
                self.answer(200, text, STATIC[self.path])
            else:
                self.answer(200 if self.path == "/" else 404, render(tasks))

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            self.answer(post(tasks, self.path, dict(parse_qsl(body))), render(tasks))

        def answer(self, status: int, text: str, kind: str = "text/html") -> None:
            self.send_response(status)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.end_headers()
            self.wfile.write(text.encode())

    with Server(("127.0.0.1", port), Handler) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"Serving http://127.0.0.1:{port}")
        server.serve_forever()
