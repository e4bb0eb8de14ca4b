"""The presets, and the few places outside their modules that must keep in step with them."""

import json
import pkgutil
from pathlib import Path

import pytest

from ralph.agents import Request, clis, command_line, resolve
from ralph.agents.clis import PRESETS
from ralph.agents.launch import environment
from ralph.model import agent_names
from ralph.model.config import AgentSettings
from ralph.model.errors import RalphError

REVIEW = Request("review", "", may_add_tests=True)


def test_each_module_of_a_cli_has_its_name_in_the_settings():
    assert {module.name for module in pkgutil.iter_modules(clis.__path__)} == set(agent_names.NAMES)


def test_the_help_names_the_clis_that_can_resume_a_session():
    resuming = [name for name, preset in PRESETS.items() if preset.resume]
    assert agent_names.THOSE_THAT_RESUME.replace(" and ", ", ").split(", ") == resuming


@pytest.mark.parametrize("name", ["gemini", "amp"])
def test_the_file_that_makes_a_cli_read_only_is_there(name):
    [path] = [word for word in command_line(AgentSettings(name=name), read_only=True) if "/" in word]
    assert Path(path).is_file()


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode", "copilot", "amp"])
def test_bypass_is_only_for_an_implementer_that_was_given_it(name):
    careful, bold = AgentSettings(name=name), AgentSettings(name=name, bypass=True)
    bypass = set(command_line(bold)) - set(command_line(careful))
    assert bypass
    assert not bypass & set(command_line(bold, read_only=True))


@pytest.mark.parametrize("name", agent_names.NAMES)
def test_a_reviewer_that_may_add_tests_has_the_rights_of_a_careful_implementer(name):
    reviewer = command_line(AgentSettings(name=name, bypass=True), may_add_tests=True)
    assert reviewer == command_line(AgentSettings(name=name))


@pytest.mark.parametrize(
    ("name", "bypass"),
    [
        ("claude", "--dangerously-skip-permissions"),
        ("claude", "--permission-mode bypassPermissions"),
        ("claude", "--permission-mode=bypassPermissions"),
        ("codex", "--yolo"),
        ("codex", "-s danger-full-access"),
        ("codex", "-sdanger-full-access"),
        ("gemini", "-y"),
        ("gemini", "--yolo=true"),
        ("gemini", "--approval-mode yolo"),
        ("opencode", "--auto"),
        ("copilot", "--allow-all-tools --allow-all-paths"),
        ("amp", "--dangerously-allow-all"),
        ("cursor", "--yolo --sandbox disabled"),
    ],
)
def test_a_bypass_among_the_arguments_does_not_reach_the_reviewer(name, bypass):
    bold = AgentSettings(name=name, args=f"--before yolo {bypass} --after")
    careful = AgentSettings(name=name, args="--before yolo --after")
    assert command_line(bold, may_add_tests=True) == command_line(careful)
    assert bypass in " ".join(command_line(bold))


def test_a_bypass_in_the_environment_does_not_reach_the_reviewer():
    copilot, inherited = AgentSettings(name="copilot"), {"COPILOT_ALLOW_ALL": "true"}
    assert "COPILOT_ALLOW_ALL" in environment(copilot, Request("implement", ""), inherited, None)
    assert "COPILOT_ALLOW_ALL" not in environment(copilot, REVIEW, inherited, None)


def test_opencode_is_let_into_the_logs_and_keeps_the_users_other_rules():
    rules = {"webfetch": "deny", "external_directory": "deny"}
    inherited = {"OPENCODE_PERMISSION": json.dumps(rules)}
    env = environment(AgentSettings(name="opencode"), REVIEW, inherited, Path("/logs"))
    outside = {"*": "deny", "/logs/*": "allow"}
    assert json.loads(env["OPENCODE_PERMISSION"]) == {"webfetch": "deny", "external_directory": outside}


def test_without_a_name_the_first_cli_on_path_is_taken(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("cursor", "amp", "copilot", "opencode", "gemini", "codex", "claude"):
        (tmp_path / PRESETS[name].program).touch(0o755)
        assert resolve(AgentSettings(), tmp_path).name == name


def test_a_program_called_agent_is_taken_for_cursor_only_if_cursor_was_chosen(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "agent").touch(0o755)
    assert command_line(resolve(AgentSettings(name="cursor"), tmp_path))[0] == "agent"
    with pytest.raises(RalphError, match="No coding agent is on PATH"):
        resolve(AgentSettings(), tmp_path)
