"""`--scheduler`: a real Dask scheduler and worker processes on loopback, each with its own HOME and cache."""

import contextlib
import io
import json
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import shop_project
from harness import story, wait_for

from ralph.model.config import ClusterSettings
from ralph.model.errors import RalphError
from ralph.runner.cluster import transfer
from ralph.runner.cluster.address import secured
from ralph.runner.cluster.slot import admitted
from ralph.system.git import Git

pytestmark = pytest.mark.slow

DONE = 'echo "$WORKER" > "$RALPH_STORY_ID.txt"\n'
HANG = """echo half > half.txt
echo "$WORKER $$" > "$here/pid.tmp"; mv "$here/pid.tmp" "$here/pid"
trap '' TERM; while :; do echo >> "$here/pulse"; sleep 0.05; done
"""
ALONE = 'rm "$here/pulse"; sleep 0.3; cat "$here/pulse" > others.txt\n'
SHORT_LEASE = {"DASK_RALPH__LEASE": "3"}
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, path, *options):
        self.folder, self.path, self.options, self.processes = folder, path, options, {}
        file = folder / "scheduler.json"
        self._start("scheduler", "scheduler", "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().strip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def workers(self, *names, options=()):
        """Start those that are not running."""
        new = [
            name for name in names if name not in self.processes or self.processes[name].poll() is not None
        ]
        for name in new:
            self._start(name, "worker", self.address, "--nthreads", "1", "--no-nanny", *options)
        wait_for(lambda: all("Registered to" in (self.folder / name / "log").read_text() for name in new))

    def kill(self, *names):
        for name in names or list(self.processes):
            self.processes[name].kill()
            self.processes[name].wait()

    def _start(self, name, *args):
        (home := self.folder / name).mkdir(exist_ok=True)
        env = {"PATH": self.path, "HOME": str(home), "TMPDIR": str(home), "WORKER": name, "LANG": "C.UTF-8"}
        argv = [Path(sys.executable).with_name("dask"), *args, *LOOPBACK, *self.options]
        with (home / "log").open("w") as log:
            self.processes[name] = subprocess.Popen(argv, cwd=home, env=env, stdout=log, stderr=log)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, path_without_agents):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), path_without_agents)
    yield cluster
    cluster.kill()


@pytest.fixture
def cluster(shared):
    shared.workers("one", "two")
    return shared


@pytest.fixture
def project(repo):
    repo.commit({"app.py": "value = 1\n", ".gitignore": ".env\ninstalled\n"})
    repo.configure(checks={"test": "true"})
    repo.prd(proven("US-001"))
    repo.script(DONE)
    return repo


def proven(id, after=()):
    return story(id, checks=[f"test -f {id}.txt"], dependsOn=list(after))


def start_hanging(project, cluster, env=SHORT_LEASE):
    """The run, and the worker and process of its first agent."""
    project.script(HANG, ALONE + DONE)
    run = project.start("run", "--json", "--scheduler", cluster.address, env=env)
    wait_for(lambda: (project.outside / "pid").exists() or run.poll() is not None)
    assert run.poll() is None, run.communicate()
    worker, pid = (project.outside / "pid").read_text().split()
    return run, worker, psutil.Process(int(pid))


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def results(run):
    return [event["result"] for event in run.events("attempt_finished")]


def test_stories_run_at_once_on_workers_and_land_at_home(project, cluster):
    secret = "kept-at-home-0123456789"
    project.write({".env": "local\n"})
    setup = f'echo "$WORKER" >> {project.outside}/setups; touch installed'
    project.configure(checks={"test": "test -f installed"}, workspace={"copy": ".env", "setup": setup})
    project.prd(proven("US-001"), proven("US-002"), proven("US-003", after=["US-001", "US-002"]))
    meet = 'touch "$here/$WORKER"; until [ -e "$here/one" -a -e "$here/two" ]; do sleep 0.05; done\n'
    seen = 'echo "$HOME,$API_TOKEN,$(cat .env)" > "seen-$RALPH_STORY_ID"; echo said-remotely\n'
    project.script(meet + seen + DONE + "git add -A; git -c user.name=A -c user.email=a@b commit -qm Mine\n")

    run = project.ralph("run", "--json", "--scheduler", cluster.address, env={"API_TOKEN": secret}, expect=0)

    assert project.passes() == [True] * 3
    assert project.is_clean()
    assert len(project.subjects()) == 5
    assert {project.read("US-001.txt"), project.read("US-002.txt")} == {"one\n", "two\n"}
    assert project.read("seen-US-003") == f"{cluster.folder / project.read('US-003.txt').strip()},,\n"
    assert sorted((project.outside / "setups").read_text().split()) == ["one", "two"]
    assert sorted(event["story"] for event in run.events("agent_finished")) == ["US-001", "US-002", "US-003"]
    assert {event["phase"] for event in run.events("verdict")} >= {"attempt", "landing"}
    logs = list((project.root / ".git").rglob("agent.log"))
    assert len(logs) == 3
    assert all("said-remotely" in log.read_text() for log in logs)
    saved = [event["ref"] for event in run.events("notice") if event["ref"]]
    assert [project.subjects(ref)[-1] for ref in saved] == ["Mine"] * 3


def test_work_that_passes_only_on_the_worker_is_sent_back_with_the_copies(project, cluster):
    project.commit({"agent.sh": f'exec {project.agent_path} "$@"\n'})
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), "../shallow")
    shutil.rmtree(project.root)
    project.root.with_name("shallow").rename(project.root)
    project.write({".env": "local\n"})
    project.prd(proven("US-001"))
    project.configure(
        agent={"command": "sh agent.sh"},
        checks={"test": 'test -n "$WORKER" -o ! -e broken'},
        workspace={"copy": ".env", "send_copies": True},
    )
    project.script(DONE + "touch broken\n", "mv broken mended; cp .env seen\n")

    run = project.ralph("run", "--json", "--scheduler", cluster.address, expect=0)

    assert results(run) == ["failed", "passed"]
    assert project.read("seen") == "local\n"
    assert project.read("mended") == ""
    assert not list(cluster.folder.rglob(".env"))


@pytest.mark.parametrize("how", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "killed"])
def test_a_lost_worker_costs_no_attempt_and_leaves_no_second_agent(project, cluster, how):
    project.configure(checks={"test": "true"}, limits={"attempts": 1})
    run, worker, _ = start_hanging(project, cluster)

    cluster.processes[worker].send_signal(how)
    try:
        run = project.finish(run, expect=0)
    finally:
        cluster.processes[worker].send_signal(signal.SIGCONT)

    assert results(run) == ["lost", "passed"]
    assert len(project.prompts()) == 2
    assert project.read("others.txt") == ""
    assert project.read("US-001.txt").strip() != worker


def test_an_interrupt_ends_the_remote_agent_and_parks_its_work(project, cluster):
    run, _, agent = start_hanging(project, cluster, env={})

    run.send_signal(signal.SIGINT)
    run = project.finish(run, expect=130)

    assert has_ended(agent)
    assert len(run.events("agent_finished")) == 1
    assert project.git("show", f"{run.events('story_parked')[0]['ref']}:half.txt") == "half"


def test_a_plain_stop_ends_the_wait_for_a_free_worker_and_spares_the_attempts_at_work(project, cluster):
    project.prd(*(proven(f"US-00{number}") for number in (1, 2, 3)))
    project.script(project.pause() + DONE)
    run = project.start("run", "--scheduler", cluster.address, "--jobs", "3")
    journal = project.root / ".git/ralph/journal.jsonl"
    wait_for(lambda: journal.exists() and "Waiting for a free worker" in journal.read_text())
    project.ralph("stop", expect=0)
    wait_for(lambda: '"attempt_finished"' in journal.read_text())
    project.resume()
    project.finish(run, 1)
    assert sorted(project.passes()) == [False, True, True]


def test_a_killed_coordinator_ends_its_agent_before_the_next_run_starts_one(project, cluster):
    run, _, agent = start_hanging(project, cluster)

    run.kill()

    project.ralph("run", "--scheduler", cluster.address, expect=0)
    assert has_ended(agent)
    assert project.read("others.txt") == ""


def test_a_worker_with_another_version_is_refused(project, cluster):
    cluster.workers("old", options=["--preload", "import ralph; ralph.__version__ = '0.0.1'"])
    try:
        run = project.ralph("run", "--scheduler", cluster.address, expect=2)
    finally:
        cluster.kill("old")

    assert "has ralph 0.0.1" in run.text
    assert project.git("branch", "--show-current") == "main"
    assert not project.prompts()


def certificate(folder, name):
    """Self-signed, and so its own authority."""
    cert, key = str(folder / f"{name}.pem"), str(folder / f"{name}.key")
    new = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}".split()
    subprocess.run(["openssl", *new, "-out", cert, "-keyout", key], check=True, capture_output=True)
    return cert, key


def test_tls_admits_only_known_clients_and_a_lost_scheduler_ends_the_run(
    project, tmp_path, path_without_agents
):
    (cert, key), stranger = certificate(tmp_path, "ours"), certificate(tmp_path, "stranger")
    tls = ["--protocol", "tls", "--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key]
    cluster = Cluster(tmp_path, path_without_agents, *tls)

    def refusal(**settings):
        project.configure(checks={"test": "true"}, cluster=settings)
        return project.ralph("run", "--scheduler", cluster.address, env=SHORT_LEASE, expect=2).text

    try:
        context = ssl.create_default_context(cafile=cert)
        context.check_hostname = False
        with (
            socket.create_connection(("127.0.0.1", int(cluster.address.rpartition(":")[2])), 30) as plain,
            contextlib.suppress(ssl.SSLError, ConnectionResetError),
            context.wrap_socket(plain) as without_certificate,
        ):
            assert without_certificate.recv(1) == b""  # a client that is admitted gets Dask's greeting
        assert "only clients with a certificate" in refusal(tls_ca=cert)
        assert "Cannot connect" in refusal(tls_ca=cert, tls_cert=stranger[0], tls_key=stranger[1])
        assert "has no workers" in refusal(tls_ca=cert, tls_cert=cert, tls_key=key)
        cluster.workers("one")
        run, _, agent = start_hanging(project, cluster)
        cluster.kill("scheduler")
        run = project.finish(run, expect=3)
    finally:
        cluster.kill()

    assert "no longer answers" in run.events("run_finished")[0]["detail"]
    assert has_ended(agent)
    assert results(run) == ["interrupted"]


@pytest.mark.parametrize("host", ["192.0.2.1", "0.0.0.0", "127.0.0.1.invalid", "localhost.invalid", "[::]"])
def test_only_loopback_may_go_without_tls(host, tmp_path):
    for address in (f"tcp://{host}:8786", f"{host}:8786"):
        with pytest.raises(RalphError, match="needs TLS"):
            secured(address, ClusterSettings(), tmp_path)
    assert secured("[::1]:8786", ClusterSettings(), tmp_path) == ("tcp://[::1]:8786", None)


def test_a_worker_speaks_only_of_its_own_attempt():
    def heard(**event):
        return admitted(json.dumps(event).encode(), "US-001")

    verdict = {"name": "test", "ok": True, "files": ["test.log", "../../config", "/etc/passwd", ".."]}
    assert heard(type="verdict", verdict=verdict).verdict.files == ["test.log"]
    assert heard(type="stage_started", stage="setup").story == "US-001"
    assert not heard(type="verdict", phase="final", verdict=verdict)
    assert not heard(type="story_landed", story="US-001", commit="abc")
    assert not heard(type="activity", story="US-002", text="hello")
    assert not admitted(b"[1]", "US-001")


def test_a_workers_result_reaches_only_its_log_folder_and_the_saved_refs(project):
    head, tree = project.git("rev-parse", "HEAD", "HEAD^{tree}").split()
    logs = project.outside / "logs"

    def deliver(**outcome):
        saved = {"refs/heads/other": head, "refs/ralph/saved/1": head}
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            archive.writestr(transfer.MANIFEST, json.dumps({"outcome": outcome, "saved": saved}))
            for name in ("logs/page.png", "logs/../escaped", "logs/.."):
                archive.writestr(name, "data")
        return transfer.unpack_outcome(Git.find(project.root), SimpleNamespace(base=head), file, logs, "one")

    assert deliver(tree=tree).tree == tree
    assert [path.name for path in logs.iterdir()] == ["page.png"]
    assert not (project.outside / "escaped").exists()
    assert project.git("for-each-ref", "--format=%(refname)").split() == [
        "refs/heads/main",
        "refs/ralph/saved/1",
    ]
    for outcome in (
        {"tree": "HEAD^{tree}"},
        {"tree": "1" * 40},
        {"tree": tree, "halt": ["done", "All passed"]},
    ):
        with pytest.raises(RalphError, match="cannot be used"):
            deliver(**outcome)


def test_a_reviewer_on_a_worker_objects_with_a_test_that_lands_at_home(repo, cluster):
    shop = shop_project.set_up(repo, checks={"test": f"{sys.executable} -m pytest -q"})
    shop.prd(shop_project.shop_story(checks=[]))
    shop.script(shop_project.HALF_WORK, shop_project.WHOLE_WORK)
    cites = shop_project.rules(shop_project.TENTH, shop_project.NEGATIVE, shop_project.TOTAL, mended=[1])
    shop.script(shop_project.REVIEWERS_TESTS + cites, cites, role="review")
    run = shop.ralph("run", "--json", "--scheduler", cluster.address, expect=0)
    assert results(run) == ["failed", "passed"]
    assert shop_project.evidence(shop) == ["shown", "shown", "holds"]


def test_an_agent_on_a_worker_can_ask_for_the_verdict(project, cluster):
    asks = f"""eval "$(grep -e '-m ralph check' "$PROMPT")"; echo $? >> {project.outside}/codes\n"""
    project.script(asks + DONE + asks)
    project.ralph("run", "--scheduler", cluster.address, expect=0)
    assert (project.outside / "codes").read_text().split() == ["1", "0"]
