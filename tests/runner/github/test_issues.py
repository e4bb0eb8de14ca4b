"""`ralph prd import --github`."""

import json

from harness import story


def stories(repo):
    return {story["id"]: story for story in json.loads(repo.read("prd.json"))["userStories"]}


def test_issues_from_all_pages_become_stories_and_never_commands(repo, hub):
    hub.issue(1, "Store", "Why.\r\n- [x] Has a column\r\n- [ ] Migrates\r\n<!-- - [ ] Hidden -->", ["P2"])
    hub.issue(2, "A pull request", pull_request={"url": "x"})
    hub.issue(3, "Show", "Depends on #1 and #77\n\n**Checks:**\n- `touch ran`", ["priority: high"])
    hub.issue(4, "$(touch ran)")
    form = "### Terms\n- [x] I agree to the Code of Conduct\n- [x] No duplicate\n- [ ] I'd like to help"
    hub.issue(5, "Sort", f"No longer depends on #4. Blocked by Acme/app#3, other/app#1, #6\n{form}")
    link = "https://github.localhost/acme/app/issues/5"
    hub.issue(6, "Parse", f"```\n<!--\n```\nDepends on {link}\n- [ ] Takes `<!--`\n- [ ] I can see it")
    said = repo.ralph("prd", "import", "--github", expect=0).text
    for warning in ("#3 will not wait for #77", "#5 will not wait for other/app#1", "not wait for GH-6"):
        assert warning in said
    found = stories(repo)
    assert list(found) == ["GH-1", "GH-3", "GH-4", "GH-5", "GH-6"]
    assert (found["GH-5"]["acceptanceCriteria"], found["GH-5"]["dependsOn"]) == (["Sort"], ["GH-3"])
    assert found["GH-6"]["acceptanceCriteria"] == ["Takes `<!--`", "I can see it"]
    assert found["GH-6"]["dependsOn"] == ["GH-5"]
    assert found["GH-1"]["acceptanceCriteria"] == ["Has a column", "Migrates"]
    assert [story.get("priority") for story in found.values()] == [2, 1, None, None, None]
    assert found["GH-3"]["dependsOn"] == ["GH-1"]
    assert not any("checks" in story or story["passes"] for story in found.values())
    assert "Hidden" not in repo.read("prd.json")
    assert not (repo.root / "ran").exists()


def test_importing_issues_again_makes_no_duplicates_and_keeps_what_has_passed(repo, hub):
    hub.issue(1, "Store", labels=["good first", "P1"])
    hub.issue(2, "Other")
    repo.ralph("prd", "import", "--github", "--label", "good first", expect=0)
    repo.prd(stories(repo)["GH-1"] | {"passes": True, "checks": ["./mine"]}, story())
    hub.issues[-1] |= {"title": "Store it", "body": "Blocked by #3", "labels": [{"name": "good first"}]}
    hub.issue(3, "New", labels=["good first"])
    again = repo.ralph("prd", "import", "--github", "--label", "good first", expect=0)
    assert "GH-1 has passed, but its criteria changed" in again.text
    first = stories(repo)["GH-1"]
    assert list(stories(repo)) == ["GH-1", "US-001", "GH-3"]
    assert (first["title"], first["passes"], first["checks"]) == ("Store it", True, ["./mine"])
    assert (first["dependsOn"], first["priority"]) == (["GH-3"], None)


def test_a_missing_login_remote_or_issue_is_named(repo, hub):
    assert "no open issues" in repo.ralph("prd", "import", "--github", expect=2).text
    assert "gh auth login" in repo.ralph("prd", "import", "--github", env={"GH_TOKEN": ""}, expect=2).text
    repo.git("remote", "remove", "origin")
    assert "git remote add" in repo.ralph("prd", "import", "--github", expect=2).text
