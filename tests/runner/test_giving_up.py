"""A story that is stuck is given up, and handed over to a person."""

import pytest
from harness import DONE, proven, replies, story


class TestStuck:
    @pytest.mark.parametrize(
        ("steps", "attempts", "reason"),
        [
            ([replies(blocked="The API key is missing")], 1, "The API key is missing"),
            (["echo $RALPH_ATTEMPT > answer"], 3, "same failure"),
            (["echo No module named openai >&2; exit 1"], 2, "No module named openai"),
            (["echo a > answer", "true"], 3, "two attempts changed nothing"),
            (["echo a > answer", "echo b > answer", "echo a > answer"], 3, "went back"),
            (["echo $RALPH_ATTEMPT | tr 1-9 a-i > answer"], 5, "out of attempts"),
        ],
    )
    def test_a_story_is_given_up_with_its_reason(self, project, steps, attempts, reason):
        check = 'echo "error: got $(tr -d 0-9 < answer) in 0.$RANDOM s, see $(mktemp)"; false'
        project.prd(story(checks=[check]))
        project.script(*steps)
        assert reason in project.ralph("run", expect=3).text
        status = project.status("US-001")
        assert (status["state"], status["attempts"]) == ("blocked", attempts)
        assert project.is_clean()
        assert "abandoned" in project.read("progress.txt")

    def test_the_hand_over_commands_work_and_a_new_run_starts_afresh_knowing_why(self, project):
        project.script("echo half > half.txt\n" + replies(blocked="No database"), story="US-001")
        result = project.ralph("run", expect=3)
        commands = project.status("US-001")["handOver"]["commands"]
        assert all(command in result.text for command in commands.values())
        project.git(*commands["take"].split()[1:])
        assert project.read("half.txt") == "half\n"
        project.git("reset", "-q", "--hard")
        project.script('test "$RALPH_ATTEMPT" = 1 && ' + DONE, story="US-001")
        project.ralph(*commands["retry"].split()[1:], expect=0)
        assert "No database" in project.prompts()[1]

    @pytest.mark.parametrize(
        ("depends", "args", "landed"),
        [(False, [], []), (True, [], ["US-003"]), (True, ["--keep-going"], ["US-002", "US-003"])],
    )
    def test_the_run_goes_on_with_what_does_not_depend_on_it(self, project, depends, args, landed):
        project.prd(
            proven("US-001"),
            proven("US-002", **{"dependsOn": ["US-001"]} if depends else {}),
            proven("US-003"),
        )
        project.script(replies(blocked="No key"), story="US-001")
        project.ralph("run", *args, expect=3)
        assert project.landed() == landed

    def test_a_flaky_check_is_reported_and_never_retried_into_a_pass(self, project):
        seen = project.outside / "seen"
        project.prd(
            story(checks=[f"test -f US-001.txt && {{ test -f {seen} || {{ touch {seen}; false; }}; }}"])
        )
        assert "flaky" in project.ralph("run", expect=3).text
        assert project.passes() == [False]

    def test_a_stronger_model_is_tried_before_giving_up(self, project):
        project.configure(checks={"test": "true"}, agent={"model": "small", "stronger_model": "large"})
        project.script(f'test "$RALPH_MODEL" = large && {DONE}')
        project.ralph("run", expect=0)
        assert project.status("US-001")["attempts"] == 3

    def test_a_blocked_story_outranks_a_limit(self, project):
        project.script(replies(blocked="No key"), story="US-001")
        project.ralph("run", "1", "--keep-going", expect=3)

    def test_the_time_limit_ends_an_attempt_and_parks_its_work(self, project):
        project.script("sleep 300")
        project.ralph("run", "--max-time", "1s", expect=1)
        assert project.status()["stop"]["reason"] == "time"
        assert not project.processes()


@pytest.mark.slow
def test_the_agents_unanswered_question_is_shown(project):
    project.script("echo 'Should I use SQLite or Postgres?'\n" + replies(summary="I need an answer"))
    assert "Agent said Should I use SQLite or Postgres?" in project.ralph("run", expect=3).text
    assert project.status("US-001")["handOver"]["lastWords"] == "Should I use SQLite or Postgres?"


@pytest.mark.slow
def test_the_last_output_of_a_dev_server_that_dies_is_shown(project):
    project.configure(checks={"test": "true"}, browser={"start": "seq 20; echo No such table: cards; exit 1"})
    project.prd(story(browser=[{"goto": "/"}, {"expect": {"text": "Cards"}}]))
    assert "No such table: cards" in project.ralph("run", expect=3).out.partition("is blocked:")[2]
    assert "No such table: cards" in project.status("US-001")["handOver"]["lastFailure"]


@pytest.mark.slow
def test_a_check_that_fails_once_on_the_final_commit_blames_no_story(project):
    flaky = f"test -f US-001.txt && ! {{ test -f US-002.txt && mkdir {project.outside}/once; }}"
    project.prd(story("US-001", checks=[flaky]), proven("US-002"))
    text = project.ralph("run", expect=0).text
    assert "broke it" not in text
    assert project.landed() == ["US-001", "US-002"]
    assert "flaky" in project.ralph("status").text
