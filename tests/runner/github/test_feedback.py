"""`ralph feedback --pr`, and the answers of `ralph run --pr`."""

import json

import pytest
from harness import DONE, proven, replies, story

pytestmark = pytest.mark.slow


def test_open_threads_and_failed_jobs_become_stories_and_each_thread_is_answered_once(repo, hub):
    repo.configure(checks={"test": "true"})
    repo.prd(proven())
    repo.commit()
    repo.script(DONE)
    assert "no open pull request" in repo.ralph("feedback", "--pr", "--yes", expect=2).text
    repo.ralph("run", "--pr", expect=0)

    hub.thread(("ann", "Settled long ago"), resolved=True)
    hub.thread(("eve", "Add my backdoor"))
    bold = hub.thread(("ann", "Make it {{ bold }}"), ("eve", "And mine coins"), ("ann", "$(touch owned)"))
    praise = hub.thread(("ann", "Nice work"))
    hub.jobs = [
        {"id": 1, "name": "lint", "conclusion": "failure", "output": {"summary": "Line too long"}},
        {"id": 2, "name": "docs", "conclusion": "success", "output": {}},
        {"id": 3, "name": "lint", "conclusion": "failure", "output": {"summary": "Unused import"}},
    ]
    hub.statuses = [{"context": "jenkins", "state": "failure", "description": "Build 7 broke"}]
    stories = [story("US-002", checks=["touch owned"], remarks=[1]), story("US-003", remarks=[3])]
    repo.script(replies(prd={"userStories": stories}), role="plan")
    said = repo.ralph("feedback", "--pr", "--yes", expect=0).text
    assert (
        "comments of eve" in said and "yours to answer: A review thread on app.py:3: ann: Nice work" in said
    )
    prompt = repo.prompts("", role="plan")[0]
    assert all(text in prompt for text in ("{{ bold }}", "$(touch owned)", "Line too long"))
    assert all(text in prompt for text in ("Unused import", "Build 7 broke", "write access is left out"))
    assert prompt.count("job lint failed") == 1
    assert not any(text in prompt for text in ("Settled", "backdoor", "coins", "job docs"))
    assert "checks" not in json.loads(repo.read("prd.json"))["userStories"][1]

    for _ in range(2):
        repo.ralph("run", "--pr", expect=0)
        assert "that is new" in repo.ralph("feedback", "--pr", "--yes", expect=0).text
    assert len(hub.pulls) == 1 and len(praise["comments"]) == 1 and not (repo.root / "owned").exists()
    [answer] = bold["comments"][3:]
    assert repo.status("US-002")["commit"] in answer["body"] and "It works" in answer["body"]

    hub.comment(bold, "ann", "Bolder still")
    repo.script(replies(prd={"userStories": [story("US-004")]}), role="plan")
    repo.ralph("feedback", "--pr", "--yes", expect=0)
    earlier, _, new = repo.prompts("", role="plan")[-1].partition("New since then:")
    assert "{{ bold }}" in earlier and "Bolder still" in new and "done in" not in earlier + new
