"""The right app is judged: its own servers, on their own ports, with their own data."""

import shlex
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import pytest
from harness import replies, story, wait_for

from ralph.model.config import Config
from ralph.project.config_file import load_config
from ralph.system import ports
from ralph.system.process import Shell
from ralph.verify.browser.app import ListensElsewhere, NotServed, PortTaken
from ralph.verify.browser.server import serve

PYTHON = shlex.quote(sys.executable)
# Answers every request with $SAY. `quiet` makes it give up as Express 5 does if its port is taken.
SERVER = """
import os, sys, time
from http.server import BaseHTTPRequestHandler, HTTPServer

kind, ready_at = sys.argv[1], time.time() + float(os.environ.get("WARM_UP", 0))
port = int(sys.argv[2] if sys.argv[2:] else os.environ["PORT"])

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if time.time() > ready_at else 503)
        self.send_header("Content-Type", "text/html" if kind == "page" else "application/json")
        self.end_headers()
        self.wfile.write(os.environ.get("SAY", kind).encode())

time.sleep(0.2)
try:
    server = HTTPServer(("127.0.0.1", port), Handler)
except OSError:
    if kind == "quiet":
        sys.exit()
    raise
print(f"Local: http://localhost:\\x1b[1m{port}\\x1b[22m/")
server.serve_forever()
"""
RUN = f"{PYTHON} server.py"


@pytest.fixture
def served(tmp_path):
    (tmp_path / "server.py").write_text(SERVER)

    def served(start, services=None, **browser):
        config = Config(browser={"start": start, **browser}, services=services or {})
        return serve(config.browser, config.services, Shell(tmp_path), tmp_path / "server.log")

    return served


@pytest.fixture
def users_own(served, tmp_path):
    """Starts a server as the user would, on a port that the project has fixed."""
    started = []

    def start(kind):
        port = ports.free_port()
        started.append(subprocess.Popen([sys.executable, "server.py", kind, str(port)], cwd=tmp_path))
        wait_for(lambda: ports.is_in_use(port))
        return port

    yield start
    for process in started:
        process.kill()
        process.wait()


def read(url):
    with urlopen(url) as response:
        return response.read().decode()


def test_each_start_has_its_own_ports_and_folder_and_waits_until_its_services_are_ready(served, tmp_path):
    api = {
        "start": f'tmp=mine; echo "${{tmp}}" > {{tmp}}/note; {RUN} api {{port}}',
        "ready": "http://127.0.0.1:{port}/health",
        "env": {"SAY": "{tmp} {ports.app}", "WARM_UP": 0.6},
    }
    settings = {"services": {"api": api}, "env": {"SAY": "http://127.0.0.1:{ports.api}"}}
    with served(f"{RUN} page", **settings) as one, served(f"{RUN} page", **settings) as other:
        folders = []
        for app in (one, other):
            folder, port = read(read(app.url)).split()
            assert (int(port), Path(folder, "note").read_text()) == (app.port, "mine\n")
            assert not Path(folder).is_relative_to(tmp_path)
            folders.append(Path(folder))
        assert folders[0] != folders[1]
    assert not any(folder.exists() for folder in folders)
    assert not any(ports.is_in_use(server.port) for server in one.servers + other.servers)
    assert "503" in (tmp_path / "server-api.log").read_text()


def test_a_service_that_exits_is_named_with_its_output(served):
    with pytest.raises(NotServed, match="The service db exited with code 4") as caught:  # noqa: SIM117
        with served(f"{RUN} page", {"db": "echo no such table; exit 4"}):
            pass
    assert "no such table" in caught.value.output


@pytest.mark.parametrize("kind", ["api", "quiet"])
def test_a_process_that_finds_its_port_taken_stops_everything_though_its_sibling_serves(
    served, users_own, kind
):
    port = users_own(kind)
    with pytest.raises(PortTaken, match="taken"), served(f"{RUN} {kind} {port} & {RUN} page"):
        pass


def test_the_users_own_server_is_no_obstacle_to_one_on_a_free_port(served, users_own):
    users_own("api")
    with served(f"{RUN} page", {"api": f"{RUN} api"}) as app:
        assert read(app.url) == "page"


@pytest.mark.parametrize("api_port", ["$PORT", "{free}"])
def test_an_app_that_ignores_its_port_is_found_where_it_serves_pages(served, api_port):
    port, began = ports.free_port(), time.monotonic()
    api = f"{RUN} api {api_port.format(free=ports.free_port())}"
    with served(f"{api} & {RUN} page {port}") as app:
        assert (app.port, read(app.url)) == (port, "page")
        assert ("[services.NAME]" in app.advice) == (api_port == "$PORT")
    assert time.monotonic() - began < 60


def test_a_service_that_ignores_its_port_is_named_with_its_address(served):
    port = ports.free_port()
    with pytest.raises(ListensElsewhere, match=f"service api listens at http://127.0.0.1:{port},"):  # noqa: SIM117
        with served(f"{RUN} page", {"api": f"{RUN} api {port}"}):
            pass


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        (
            '[services.api]\nstart = "x"\n[browser]\nenv = {A = "{ports.apii}"}',
            'service. Did you mean "api"?',
        ),
        ('[services.api]\nstart = "x {ports.db}"', "Add [services.db]."),
        ('[services.api]\nstart = "x"\nredy = "y"', 'Did you mean "ready"?'),
        ('[services.api]\nstart = "x"\nready = "/health"', "is no address"),
        ('[services.api]\nenv = {A = ""}', "services.api.start is missing"),
        ('[services."a b"]\nstart = "x"', "cannot name a service"),
    ],
)
def test_a_mistake_in_the_services_is_explained(repo, settings, error):
    repo.write({"ralph.toml": settings})
    assert error in " ".join(repo.ralph("run", expect=2).text.split())


API = {"start": f"{RUN} api", "ready": "http://127.0.0.1:{port}/", "env": {"SAY": "{tmp}"}}
PAGE = {
    "start": f"{RUN} page",
    "env": {"SAY": "<button onclick='this.after(`Hello`)'>In {ports.api}</button>"},
}
LOGIN = [{"click": {"role": "button"}}, {"expect": {"text": "Hello"}}]


@pytest.mark.slow
def test_a_server_on_the_wrong_port_ends_the_run_before_any_agent_is_paid(repo):
    port = ports.free_port()
    repo.prd(story(acceptanceCriteria=["Verify in browser"]))
    repo.configure(checks={"test": "true"}, services={"api": f"{RUN} api {port}"}, browser=PAGE)
    repo.commit({"server.py": SERVER})
    assert f"http://127.0.0.1:{port}" in repo.ralph("run", expect=3).text
    assert repo.prompts() == []


@pytest.mark.slow
def test_doctor_starts_the_services_and_the_app_and_logs_in(repo):
    repo.commit({"server.py": SERVER})
    repo.configure(checks={"test": "true"}, services={"api": API}, browser=PAGE | {"login": LOGIN})
    assert "logged in, loaded a page" in " ".join(repo.ralph("doctor", expect=0).text.split())
    wrong = {"login": [{"click": {"text": "Enter"}}], "timeout": "0.5s"}
    repo.configure(checks={"test": "true"}, services={"api": API}, browser=PAGE | wrong)
    assert "Login step 1" in repo.ralph("doctor", expect=1).text
    repo.configure(checks={"test": "true"}, services={"api": "echo no table; false"}, browser=PAGE)
    assert "| no table" in repo.ralph("doctor", expect=1).text


@pytest.mark.slow
@pytest.mark.parametrize("old", [{}, {"services": {"db": {"start": f"{RUN} api"}}}])
def test_learn_writes_the_services_that_start_and_nothing_that_needs_another(repo, old):
    repo.commit({"server.py": SERVER})
    repo.configure(**old)
    services = {"api": API, "mail": "exit 1", "jobs": "true {ports.mail}"}
    repo.script(replies(services=services, browser=PAGE | {"login": LOGIN}), role="setup")
    repo.ralph("init", "--learn", "--yes", expect=0)
    config = load_config(repo.root / "ralph.toml")
    assert config.services.keys() == {"api", *old.get("services", {})}
    assert (config.services["api"].env, config.browser.env) == (API["env"], PAGE["env"])
    assert "left out: does not start" in repo.read("ralph.toml")
