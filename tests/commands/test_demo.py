import json
import sys
from pathlib import Path

import pytest

from ralph.commands import demo
from ralph.model.errors import RalphError


@pytest.mark.slow
def test_the_demo_catches_four_mistakes_and_lands_every_story(repo):
    Path(repo.env["HOME"], ".gitconfig").unlink()
    repo.root = repo.outside / "my demo"
    output = repo.ralph("demo", "my demo", cwd=repo.outside, expect=0).text
    assert "scripted" in output
    assert "1 test failed: tests/test_tasks.py::test_finished_tasks_sink_to_the_bottom" in output
    assert "The test that said so was deleted" in output
    assert "it is still visible" in output
    assert "cd 'my demo'" in output
    assert [(story["attempts"], story["evidence"]) for story in repo.status()["stories"]] == [
        (1, ["checked", "proven", "tested", "reviewed"]),
        (3, ["checked", "proven", "reviewed"]),
        (2, ["checked", "proven", "tested", "reviewed"]),
        (2, ["checked", "tested", "reviewed"]),
        (1, ["checked", "tested", "reviewed"]),
    ]
    assert "Criterion 3 (An empty list shows neither) is not met" in output
    assert "13 criteria: 12 shown, 1 holds" in output
    assert "The audit found 1 fault: 1 mended (FIX-001)" in output
    assert "test_finished_tasks_sink_to_the_bottom" in repo.read("tests/test_tasks.py")
    assert repo.is_clean()


@pytest.mark.parametrize(
    ("args", "words"),
    [(["."], "no earlier demo"), (["mine.txt"], "no earlier demo"), (["--agent", "claud"], '"claude"')],
)
def test_a_demo_that_cannot_start_changes_nothing(repo, args, words):
    repo.write({"mine.txt": "Mine"})
    assert words in repo.ralph("demo", *args, expect=2).text
    assert sorted(path.name for path in repo.root.iterdir()) == [".git", "mine.txt"]


def test_an_earlier_demo_is_replaced_but_what_a_person_added_is_kept(tmp_path):
    folder = tmp_path / "demo"
    for _ in range(2):
        with demo.prepared(folder, None, None) as made:
            assert made.earlier is None
            with pytest.raises(RalphError, match="is running"), demo.prepared(folder, None, None):
                pass
    (folder / "mine.txt").write_text("Mine")
    with demo.prepared(folder, "claude", None) as made:
        assert (made.earlier / "mine.txt").read_text() == "Mine"
        assert not (folder / "mine.txt").exists()
        assert made.project.config.agent.name == "claude"
        assert sys.executable in json.loads((folder / "prd.json").read_text())["userStories"][1]["checks"][0]


def test_without_its_checks_the_demo_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mypy", None)
    with pytest.raises(RalphError, match="pip install mypy"), demo.prepared(tmp_path / "demo", None, None):
        pass
    assert not (tmp_path / "demo").exists()


@pytest.mark.skipif(sys.platform == "darwin", reason="a browser in /Applications cannot be hidden")
def test_without_a_browser_the_demo_says_how_to_get_one(repo):
    (repo.outside / "git").symlink_to(Path(repo.env["PATH"].split(":")[-1], "git"))
    env = {"PATH": str(repo.outside), "PLAYWRIGHT_BROWSERS_PATH": str(repo.outside)}
    assert "playwright install chromium" in repo.ralph("demo", expect=2, env=env).text
    assert not (repo.root / "ralph-demo").exists()
