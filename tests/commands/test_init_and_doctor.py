import json
from importlib.metadata import version
from pathlib import Path

from harness import story

from ralph.project.config_file import load_config
from ralph.project.languages import detect


def test_init_writes_down_what_is_detected(repo):
    scripts = {"dev": "vite", "test": "vitest run"}
    repo.write({"package.json": json.dumps({"scripts": scripts, "devDependencies": {"vite": "5"}})})
    repo.ralph("init", "--agent", "codex", expect=0)
    config, found = load_config(repo.root / "ralph.toml"), detect(repo.root)
    assert list(config.checks) == ["test"] and config.checks == found.checks
    assert "{port}" in config.browser.start and config.agent.name == "codex"


def test_init_leaves_detection_on_in_an_empty_project(repo):
    repo.ralph("init", expect=0)
    config = load_config(repo.root / "ralph.toml")
    assert (config.checks, config.agent.name, config.workspace.setup) == (None, None, None)


def test_init_replaces_settings_only_when_forced_and_keeps_a_copy(repo):
    repo.write({"ralph.toml": "mine ="})
    assert "--force" in repo.ralph("init", expect=2).text
    assert repo.read("ralph.toml") == "mine ="
    repo.ralph("init", "--force", expect=0)
    assert repo.read(".git/ralph/ralph.old.toml") == "mine ="


def test_doctor_passes_a_sound_project_and_leaves_it_as_it_was(repo):
    repo.configure(checks={"unit": "test -f prd.json", "build": "touch app.lock; echo >> notes"})
    repo.commit({"notes": "old"})
    repo.write({"notes": "mine"})
    repo.prd(story())
    text = repo.ralph("doctor", expect=0).text
    assert "unit: `test -f prd.json` passes" in text and "0 of 1 story passed" in text
    assert repo.read("notes") == "mine" and not (repo.root / "app.lock").exists()


def test_doctor_gives_the_fix_for_every_failure_at_once(repo):
    Path(repo.env["HOME"], ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    checks = {"unit": "echo '[/boom]'; exit 1", "lint": "no-such-linter"}
    repo.configure(agent={"name": "claude"}, checks=checks, browser={"executable": "/no/browser"})
    repo.prd(story(), story())
    text = repo.ralph("doctor", expect=1).text
    fixes = ["git config --global user.name", "`claude` is not on PATH", "--fix-base", "| [/boom]"]
    fixes += ["Install what it needs", "browser.executable", "duplicate id", "6 problems"]
    assert [fix for fix in fixes if fix not in text] == []


def test_doctor_gives_a_check_the_time_that_a_run_would(repo):
    repo.configure(checks={"test": "sleep 5"}, limits={"check_time": "300ms"})
    repo.commit()
    assert "timed out" in repo.ralph("verify", expect=1).text
    assert "`sleep 5` ran for 0.3s" in repo.ralph("doctor", expect=1).text


def test_doctor_reports_settings_that_cannot_be_read(repo):
    repo.write({"ralph.toml": "[agnet]\n"})
    assert 'Did you mean "agent"?' in repo.ralph("doctor", expect=1).text


def test_the_version_is_the_distributions(repo):
    assert version("ralph-prd") in repo.ralph("--version", expect=0).out


def test_the_shell_can_complete_a_command(repo):
    asking = {"_RALPH_COMPLETE": "complete_bash", "COMP_WORDS": "ralph st", "COMP_CWORD": "1"}
    assert sorted(repo.ralph(env=asking, expect=0).out.split()) == ["status", "stop"]
