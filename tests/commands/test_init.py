"""`ralph init`."""

import json

import pytest

from ralph.project.config_file import load_config
from ralph.project.detection import detect


def test_init_writes_down_what_is_detected(repo):
    scripts = {"dev": "vite", "test": "vitest run"}
    repo.write({"package.json": json.dumps({"scripts": scripts, "devDependencies": {"vite": "5"}})})
    repo.ralph("init", "--agent", "codex", expect=0)
    config, found = load_config(repo.root / "ralph.toml"), detect(repo.root)
    assert list(config.checks) == ["test"]
    assert config.checks == found.checks
    assert "{port}" in config.browser.start
    assert config.agent.name == "codex"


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


@pytest.mark.parametrize("command", [("init",), ("doctor",), ("prd", "init", "Idea", "--no-agent", "--yes")])
def test_the_scripts_that_are_left_out_are_named(repo, command):
    scripts = {"test": "npm run unit", "unit": "true", "pretest": "true", "prepare": "true", "dev": "vite"}
    scripts |= {"test:e2e": "playwright test", "build": "vite build"}
    repo.commit(
        {
            "package.json": json.dumps({"scripts": scripts}),
            "Makefile": "lint: style\nstyle:\n\t: style\ndocs:\n\tsphinx\nout.o: in.c\n\tcc\n",
            "justfile": "version := '1'\n@spell *words: other\n  codespell\n",
            "tox.ini": "",
        }
    )
    text = repo.ralph(*command).text
    assert (
        "Left out: `npm run test:e2e`, `npm run build`, `just spell`, `make docs`. Not read: tox.ini." in text
    )
    assert "`ralph init --learn`" in text
