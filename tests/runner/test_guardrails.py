"""The analyst's lessons, and the limit on instructions."""

import pytest
from harness import DONE, proven, replies

pytestmark = pytest.mark.slow


class TestGuardrails:
    LESSON = replies(cause="It guessed the name", guardrail="Read the check first")

    @pytest.fixture(autouse=True)
    def fails_twice(self, repo):
        repo.commit({"app.py": ""})
        repo.configure(checks={"test": "true"}, guardrails={"max_instructions_bytes": 100})
        repo.prd(proven("US-001"), proven("US-002"))
        repo.script("echo first > guess", "echo second > guess", DONE)

    def test_a_guardrail_that_helped_reaches_later_stories_once(self, repo):
        repo.script(self.LESSON, role="analyze")
        repo.ralph("run", expect=0)
        [analysis] = repo.prompts(role="analyze")
        assert "+first" in analysis
        assert "+second" in analysis
        assert "test -f US-001.txt" in analysis
        assert "It guessed the name" in repo.prompts()[2]
        assert "Read the check first" in repo.prompts("US-002")[0]
        assert repo.git("show", "HEAD:guardrails.md").count("Read the check first") == 1

    def test_a_guardrail_is_not_kept_if_the_story_still_fails(self, repo):
        repo.script(self.LESSON, role="analyze")
        repo.script("echo $RALPH_ATTEMPT > guess")
        repo.ralph("run", expect=3)
        assert not (repo.root / "guardrails.md").exists()

    @pytest.mark.parametrize("reply", ["echo Hmm", replies(cause="", guardrail=7), "touch mine\n" + LESSON])
    def test_a_useless_or_meddling_analyst_changes_nothing(self, repo, reply):
        repo.script(reply, role="analyze")
        repo.ralph("run", "3", expect=1)
        assert repo.passes()[0]
        assert "analyst" not in repo.prompts()[2]
        assert not (repo.root / "guardrails.md").exists()
        assert not (repo.root / "mine").exists()

    def test_a_setting_turns_the_analyst_off(self, repo):
        repo.configure(checks={"test": "true"}, guardrails={"enabled": False})
        repo.ralph("run", "3", expect=1)
        assert not repo.prompts(role="analyze")

    def test_instructions_may_grow_only_so_far(self, repo):
        repo.script(DONE + "seq 100 > AGENTS.md", "seq 10 > AGENTS.md")
        repo.ralph("run", "2", expect=1)
        assert "Condense" in repo.prompts()[1]
        assert repo.git("show", "HEAD:AGENTS.md").endswith("10")
