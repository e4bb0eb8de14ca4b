"""`ralph run --pr`."""

import os
import re

import pytest
from harness import story, writes

from ralph.model.errors import RalphError
from ralph.project import status
from ralph.project.locations import Project
from ralph.runner import github as client

pytestmark = pytest.mark.slow


@pytest.fixture
def publish(repo, hub, monkeypatch):
    """Commits a PRD with these stories on its branch, and publishes that as the end of a run does."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)
    repo.git("switch", "-q", "-c", "ralph/feature")

    def publish(*stories, branch="ralph/feature"):
        repo.prd(*stories)
        repo.commit()
        project = Project.find(repo.root)
        return client.publish(project, status.load(project), branch)

    return publish


def test_one_pull_request_is_a_draft_until_all_is_done(repo, hub, publish):
    first, second = story(passes=True, githubIssue=1), story("US-002", githubIssue=2)
    assert publish(first, second) == "http://hub.test/pull/9"
    [pull] = hub.pulls
    assert (pull["draft"], pull["head"], pull["base"]) == (True, "acme:ralph/feature", "main")
    assert re.findall(r"Closes #(\d+)", pull["body"]) == ["1"]
    pull["body"] = f"Before\n{pull['body']}\nAfter"
    publish(first, second | {"passes": True})
    [pull] = hub.pulls
    assert not pull["draft"]
    assert re.findall(r"Closes #(\d+)", pull["body"]) == ["1", "2"]
    assert pull["body"].startswith("Before\n")
    assert pull["body"].endswith("\nAfter")
    assert hub.tip() == repo.git("rev-parse", "HEAD")


def test_a_lost_reply_does_not_open_a_second_pull_request(hub, publish):
    hub.replies_to_lose = 1
    assert publish(story()) == "http://hub.test/pull/9"
    assert hub.requests.count(("POST", "/repos/acme/app/pulls")) == 1


def test_a_repository_without_drafts_gets_a_plain_pull_request(hub, publish):
    hub.has_drafts = False
    publish(story())
    assert [pull["draft"] for pull in hub.pulls] == [False]


def test_story_text_cannot_close_issues_break_the_table_or_leak(repo, hub, publish):
    token = repo.env["GH_TOKEN"]
    title = f"a | b\n\nFixes #5, closes http://hub.test/issues/6 @all <!-- ralph:end --> {token}"
    publish(story(title=title), *(story(f"US-{n}", title="long " * 50) for n in range(2, 500)))
    body = hub.pulls[0]["body"]
    assert not re.search(r"(?i)fixes|closes|#5|@all", body)
    assert token not in body
    assert body.count("<!-- ralph:end") == 1
    assert len(body) < 65_536
    assert "more: see" in body
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in body.splitlines() if "|" in line} == {7}


def test_a_push_is_never_forced_and_obeys_the_users_hook(repo, hub, publish):
    publish(story())
    pushed = hub.tip()
    repo.git("commit", "-q", "--amend", "-m", "Rewritten")
    with pytest.raises(RalphError, match="git pull origin ralph/feature"):
        publish(story())
    repo.git("reset", "-q", "--hard", pushed)
    repo.write({".git/hooks/pre-push": "#!/bin/sh\necho Not today; exit 1\n"})
    (repo.root / ".git/hooks/pre-push").chmod(0o755)
    with pytest.raises(RalphError, match="Not today"):
        publish(story())
    assert hub.tip() == pushed


def test_the_default_branch_is_never_pushed(hub, publish):
    with pytest.raises(RalphError, match="branchName"):
        publish(story(), branch="main")
    assert hub.branches() == []


def test_a_run_reaches_github_only_with_the_flag(repo, hub):
    repo.configure()
    repo.prd(story(checks=["test -f US-001"], githubIssue=1), story("US-002", checks=["test -f US-002"]))
    repo.commit()
    repo.script('touch "$RALPH_STORY_ID"')
    repo.ralph("run", "1", expect=1)
    assert (hub.requests, hub.branches()) == ([], [])
    assert "http://hub.test/pull/9" in repo.ralph("run", "--pr", expect=0).text
    [pull] = hub.pulls
    assert not pull["draft"]
    assert "proven" in pull["body"]
    assert "Closes #1" in pull["body"]


def test_the_pull_request_gives_the_same_warnings_as_the_terminal(repo, hub):
    repo.configure()
    repo.prd(story(acceptanceCriteria=["Verify in browser"], checks=["test -f done"]))
    repo.commit({"tests/test_a.py": "def test_a():\n    assert 1 + 1 == 2\n"})
    repo.script(writes({"done": "", "tests/test_a.py": "def test_a():\n    assert 2 == 1 + 1\n"}))
    terminal = repo.ralph("run", "--pr", expect=0).text
    for place in (terminal, hub.pulls[0]["body"].replace("\\", ""), repo.read("progress.txt")):
        assert "Changed existing tests: tests/test_a.py" in place
        assert "browser not verified" in place
