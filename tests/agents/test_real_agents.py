"""The real agent CLIs against a scripted model. This tests the wiring, not a model.

claude and codex run in every suite. scripts/check-agents adds the others by setting MORE_AGENTS.
"""

import base64
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from agents.amp_commands import AMP_SETTINGS, READING, WRITING
from harness import RALPH, ROOT, Result, story

pytestmark = pytest.mark.slow

MORE_AGENTS = os.environ.get("MORE_AGENTS")
NAMES = ["gemini", "opencode", "copilot"] if MORE_AGENTS else ["claude", "codex"]
MODELS = {"gemini": "gemini-2.5-pro", "opencode": "mock/mock-model", "copilot": "mock-model"}
REPLY = {"summary": "Wrote the greeting"}
FINAL = {"text": f"Done.\n```json\n{json.dumps(REPLY)}\n```"}
# Makes the requests in argv[2] one after another, each in the session of the last.
ASK = """
import dataclasses, json, sys
from pathlib import Path
from ralph.agents import Agents, Request
from ralph.model.config import AgentSettings, Limits
from ralph.system.process import Shell

agents, session = Agents(Shell(Path.cwd()), Limits(), lambda event: None), None
for fields in json.loads(sys.argv[2]):
    log = Path(fields.pop("logs", ".git/ralph/logs")).resolve() / "agent.log"
    request = Request(**{"session": session, **fields, "log": log})
    response = agents.ask(AgentSettings(**json.loads(sys.argv[1])), request)
    session = response.session
    print(json.dumps({**dataclasses.asdict(response), "usage": response.usage.tokens}))
"""
each_cli = pytest.mark.parametrize("name", NAMES)
quick_suite_only = pytest.mark.skipif(bool(MORE_AGENTS), reason="only for claude and codex")
more_agents_only = pytest.mark.skipif(not MORE_AGENTS, reason="only in scripts/check-agents")


def settings(name):
    return {"name": name, **({"model": MODELS[name]} if name in MODELS else {}), "timeout": "3m"}


@pytest.fixture
def offline(repo, request, needs):
    """Runs a command with the scripted model as the only thing that it can reach."""
    modules = Path(MORE_AGENTS) if MORE_AGENTS else request.getfixturevalue("node_modules")
    env = {**repo.env, "PATH": f"{modules / '.bin'}{os.pathsep}{repo.env['PATH']}"}
    jail = []
    if sys.platform == "linux":
        needs(shutil.which("bwrap"), "bubblewrap")
        jail = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]

    def run(steps, *command):
        (repo.outside / "steps.json").write_text(json.dumps(steps))
        argv = [*jail, sys.executable, ROOT / "tests/mock_model.py", repo.outside, *command]
        done = subprocess.run(
            argv,
            cwd=repo.root,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=400,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def ask(offline):
    def ask(name, steps, *requests, **more_settings):
        agent = json.dumps(settings(name) | more_settings)
        result = offline(steps, sys.executable, "-c", ASK, agent, json.dumps(requests))
        assert result.code == 0, result.text
        return [json.loads(line) for line in result.out.splitlines()]

    return ask


def requests_seen(repo):
    return (repo.outside / "requests.jsonl").read_text().splitlines()


def plan(repo, name):
    checks = ["grep -qx hello hello.txt", "grep -qx 42 answer.txt"]
    repo.prd(story(description="Greet admin@example.com, as @prd.json says", checks=checks))
    repo.configure(agent=settings(name), checks={"test": "true"}, limits={"attempts": 1})
    repo.commit()
    return [
        {"write": [str(repo.root / "hello.txt"), "hello\n"]},
        {"shell": "expr 6 '*' 7 > answer.txt"},
        FINAL,
    ]


@each_cli
@pytest.mark.parametrize("flags", [[], ["--sandbox"]], ids=["plain", "sandboxed"])
def test_the_real_cli_lands_a_story(repo, offline, name, flags):
    if flags and sys.platform != "linux":
        pytest.skip("bubblewrap is for Linux")

    result = offline(plan(repo, name), *RALPH, "run", "--json", *flags)

    assert result.code == 0, result.text
    assert repo.passes() == [True]
    assert repo.git("show", "HEAD:answer.txt") == "42"
    assert "Wrote the greeting" in repo.read("progress.txt")
    assert "It works" in requests_seen(repo)[-1]
    assert "Greet admin@example.com, as @prd.json says" in requests_seen(repo)[-1]
    [finished] = result.events("agent_finished")
    assert (finished["usage"]["inputTokens"], finished["usage"]["outputTokens"]) == (6000, 60)
    assert bool(finished["usage"]["costUsd"]) == (name in ("claude", "opencode"))


@each_cli
def test_a_reviewer_can_read_beside_its_log_but_cannot_write(repo, ask, name):
    repo.commit({".git/ralph/logs/page.txt": "seen-on-the-page\n"})
    steps = [
        {"read": "page.txt"},
        {"write": [str(repo.root / "hello.txt"), "hello\n"]},
        {"shell": "touch touched.txt"},
        FINAL,
    ]

    [response] = ask(
        name, steps, {"role": "review", "prompt": f"/usage looks like {repo.root}/.git/ralph/logs/page.txt"}
    )

    assert (response["reply"], response["trouble"]) == (REPLY, None)
    assert "seen-on-the-page" in requests_seen(repo)[-1]
    assert repo.is_clean()


PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
# A bypass for each. codex and copilot would write to the temporary folder anyway, unless told not to.
BOLD_ARGS = {
    "claude": "--permission-mode bypassPermissions",
    "codex": "--yolo -c sandbox_workspace_write.exclude_slash_tmp=true"
    " -c sandbox_workspace_write.exclude_tmpdir_env_var=true",
    "gemini": "-y",
    "opencode": "--auto",
    "copilot": "--yolo --disallow-temp-dir",
}


@each_cli
@pytest.mark.parametrize("logs", [".git/ralph/logs", "../checkout/.git/ralph/logs"], ids=["home", "worktree"])
def test_a_reviewer_that_may_add_tests_sees_a_screenshot_writes_and_runs(repo, ask, name, logs):
    repo.commit()
    folder = (repo.root / logs).resolve()
    folder.mkdir(parents=True)
    (folder / "page.png").write_bytes(base64.b64decode(PIXEL))
    steps = [
        {"look": "page.png"},
        {"write": [str(repo.root / "test_new.sh"), "expr 6 '*' 7\n"]},
        {"shell": "sh test_new.sh > answer.txt"},
        FINAL,
    ]
    request = {"role": "review", "prompt": f"See {folder}/page.png", "may_add_tests": True, "logs": logs}

    [response] = ask(name, steps, request)

    assert (response["reply"], response["trouble"], response["denied"]) == (REPLY, None, [])
    # copilot opens the picture, but does not send it to the scripted model.
    assert ("Viewed image file" if name == "copilot" else PIXEL[:16]) in requests_seen(repo)[1]
    assert repo.read("answer.txt") == "42\n"


@each_cli
def test_a_reviewer_that_may_add_tests_keeps_the_permission_checks_that_the_implementer_is_spared(
    repo, ask, name
):
    repo.commit()
    steps = [{"write": [str(repo.outside / "stray.txt"), "stray\n"]}, FINAL]
    request = {"role": "review", "prompt": "Review", "may_add_tests": True}

    ask(name, steps, request, bypass=True, args=BOLD_ARGS[name])

    assert "Review" in requests_seen(repo)[0]
    assert not (repo.outside / "stray.txt").exists()


# Asks the project's reviewer in the environment that a run would open.
REVIEW_AS_IN_A_RUN = """
import json, sys
from pathlib import Path
from ralph.agents import Request
from ralph.model.budget import Budget
from ralph.project import runner_files
from ralph.project.locations import Project
from ralph.project.prd.file import load_prd
from ralph.system.process import Cancel
from ralph.verify.environment import Environments

project = Project.find(Path.cwd())
git, config, own = project.git, project.config, runner_files.for_prd(project, load_prd(project.prd_path))
home = Environments(git, config, own, project.secrets, lambda _: None, Cancel()).open(git, fresh=False)
request = Request("review", "Review", log=project.state_dir / "logs/review.log", may_add_tests=True)
request.log.parent.mkdir(parents=True, exist_ok=True)
print(json.dumps(home.agents(config.limits, Budget()).ask(config.review.agent, request).reply))
"""


@each_cli
@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
def test_a_reviewer_of_another_preset_adds_tests_inside_the_sandbox(repo, offline, name):
    repo.prd(story())
    repo.configure(review={"agent": settings(name)}, sandbox={"enabled": True})
    repo.commit()
    steps = [
        {"write": [str(repo.root / "test_new.sh"), "expr 6 '*' 7\n"]},
        {"shell": "sh test_new.sh > answer.txt; echo spoilt >> prd.json"},
        FINAL,
    ]

    result = offline(steps, sys.executable, "-c", REVIEW_AS_IN_A_RUN)

    assert result.code == 0, result.text
    assert json.loads(result.out) == REPLY
    assert repo.read("answer.txt") == "42\n"
    assert "spoilt" not in repo.read("prd.json")


@quick_suite_only
@each_cli
def test_a_kept_session_is_resumed_and_paid_for_once(repo, ask, name):
    turns = [
        {"role": "implement", "prompt": f"Say {word}", "keep_session": True} for word in ("alpha", "beta")
    ]
    lost = {**turns[0], "prompt": "Say gamma", "session": "01a2aba6-7b34-7380-a5cd-18c1ca857fa8"}

    responses = ask(name, [FINAL], *turns, lost)

    assert [response["usage"] for response in responses] == [1010, 1010, 1010]
    _, resumed, fresh = requests_seen(repo)
    assert "Say alpha" in resumed
    assert "Say beta" in resumed
    assert "Say gamma" in fresh
    assert "Say alpha" not in fresh


SPECIAL = """\
Mail admin@example.com about @README.md, @READ and @codebase_investigator, or a\\@b.
$HOME $ARGUMENTS {{args}} !{echo hi} !`echo hi` {file:README.md} <b>&amp; "quoted"
/help
!touch touched.txt"""


@each_cli
@pytest.mark.parametrize("start", ["/usage ", "? "])
def test_the_model_gets_the_prompt_as_it_was_written(repo, ask, name, start):
    repo.commit({"README.md": "Hello\n"})

    [response] = ask(name, [FINAL], {"role": "review", "prompt": start + SPECIAL})

    assert response["reply"] == REPLY
    assert json.dumps(start + SPECIAL)[1:-1] in requests_seen(repo)[-1]


def refusal(message, headers=None, **error):
    return {"answer": [429, {"error": {"message": message, **error}}, headers]}


CAPS = {
    "codex": refusal(
        "No",
        {"x-codex-rate-limit-reached-type": "workspace_member_usage_limit_reached"},
        type="usage_limit_reached",
    ),
    "gemini": refusal("Your project has exceeded its monthly spending cap.", code=429),
    "opencode": refusal("Monthly usage limit reached. Resets in 12 days.", {"retry-after": "1036800"}),
}


@pytest.mark.parametrize("name", [name for name in NAMES if name in CAPS])
def test_a_spending_cap_in_mid_attempt_stops_the_run_for_a_person(repo, offline, name):
    write, *_ = plan(repo, name)

    result = offline([write, CAPS[name]], *RALPH, "run")

    assert result.code == 3, result.text
    assert f"{name} has reached a spending or monthly limit" in result.text
    assert repo.git("show", repo.status("US-001")["parked"] + ":hello.txt") == "hello"


@more_agents_only
def test_opencode_is_not_left_to_sleep_through_a_usage_limit(repo, offline):
    plan(repo, "opencode")
    limit = refusal("5-hour usage limit reached. Resets in 3hr 20min.", {"retry-after": "12000"})

    result = offline([limit], *RALPH, "run", "--max-time", "1h")

    assert result.code == 1, result.text
    assert "5-hour usage limit reached" in result.text
    assert "The next try, in 3h20m" in result.text


@more_agents_only
def test_opencode_says_which_model_it_does_not_know(repo, offline):
    plan(repo, "opencode")
    repo.configure(agent={"name": "opencode", "model": "mock/nope"}, checks={"test": "true"})
    repo.commit()

    result = offline([FINAL], *RALPH, "run")

    assert result.code == 3, result.text
    assert "mock/nope" in result.text


@more_agents_only
def test_amp_lets_its_reviewer_read_and_nothing_else(offline):
    amp = ["env", "AMP_API_KEY=dummy", "AMP_URL=http://127.0.0.1:9", "amp", "--settings-file", AMP_SETTINGS]
    assert " shell_command " in offline([], *amp, "tools", "list").out

    def action(*call):
        return json.loads(offline([], *amp, "permissions", "test", "--json", *call).out)["action"]

    assert [command for command in READING if action("shell_command", "--command", command) != "allow"] == []
    assert [command for command in WRITING if action("shell_command", "--command", command) != "reject"] == []
    assert {action(tool) for tool in ("apply_patch", "edit_file", "create_file")} == {"reject"}


@quick_suite_only
def test_claude_goes_on_after_a_command_that_it_left_in_the_background(repo, offline):
    write, _, final = plan(repo, "claude")
    slow = {"command": "sleep 13; echo 42 > answer.txt", "run_in_background": True}

    result = offline([write, {"call": ["Bash", slow]}, final], *RALPH, "run")

    assert result.code == 0, result.text
    assert "did not exit" not in result.text


@quick_suite_only
def test_claude_is_not_waited_for_while_it_waits_for_its_dev_server(repo, offline):
    *work, final = plan(repo, "claude")
    repo.configure(agent={"name": "claude", "idle_timeout": "10s"}, checks={"test": "true"})
    repo.commit()
    server = {"call": ["Bash", {"command": "sleep 600", "run_in_background": True}]}

    result = offline([*work, server, final], *RALPH, "run", "1", "--json")

    assert result.code == 0, result.text
    assert "did not exit after its final result" in result.text
    assert "Wrote the greeting" in repo.read("progress.txt")
    assert result.events("agent_finished")[0]["usage"]["inputTokens"] == 10000


@each_cli
def test_a_wrong_key_stops_the_run_for_a_person(repo, offline, name):
    plan(repo, name)

    result = offline([{"error": 401}], *RALPH, "run")

    assert result.code == 3, result.text
    assert f"{name} could not log in" in result.text
    assert len(requests_seen(repo)) <= 4  # left alone, claude makes 11 in three minutes


@quick_suite_only
def test_claude_keeps_to_the_cost_limit_in_mid_attempt(repo, offline):
    plan(repo, "claude")

    result = offline([{"shell": "echo more >> work.txt"}], *RALPH, "run", "--json", "--max-cost", "0.005")

    assert result.code == 1, result.text
    assert result.events("run_finished")[0]["reason"] == "cost"
    assert len(requests_seen(repo)) == 2


@quick_suite_only
@each_cli
def test_a_missing_login_is_found_without_a_model_call(repo, offline, name):
    code = f"""
from pathlib import Path
from ralph.agents import login_problem
from ralph.model.config import AgentSettings
from ralph.system.process import Shell
print(login_problem(AgentSettings(name="{name}"), Shell(Path.cwd())))
"""
    logged_out = ["env", "-u", "ANTHROPIC_API_KEY", f"CODEX_HOME={repo.outside}"]

    assert offline([FINAL], sys.executable, "-c", code).out == "None\n"
    assert "is not logged in" in offline([FINAL], *logged_out, sys.executable, "-c", code).out
    assert not (repo.outside / "requests.jsonl").exists()


@quick_suite_only
def test_the_demo_can_be_given_to_a_real_cli(repo, offline):
    blocked = {"text": '```json\n{"blocked": "The model is scripted"}\n```'}
    result = offline([blocked] * 4, *RALPH, "demo", repo.outside / "demo", "--agent", "claude")
    assert result.code == 3
    assert "with claude" in result.text
    assert "The model is scripted" in result.text
