"""A reviewer that cannot work: the run, the dry run and `ralph doctor` agree on what follows from that."""

import json

import pytest
from harness import story, writes

pytestmark = pytest.mark.slow

MISSING = {"command": ["./no-such-reviewer"]}
PROVEN = {"checks": ["test -e hello.txt"]}


def prepare(repo, when, reviewer=MISSING, **fields):
    repo.prd(story(**fields))
    repo.configure(checks={"test": "true"}, review={"when": when, "agent": reviewer})
    repo.commit()
    repo.script(writes({"hello.txt": "hello"}))


def dry_run(repo):
    return json.loads(repo.ralph("run", "--dry-run", "--json", expect=0).out)


def test_proven_stories_land_without_the_reviewer_and_the_person_is_told(repo):
    prepare(repo, "auto", **PROVEN)
    [warning] = dry_run(repo)["warnings"]
    assert "`./no-such-reviewer` was not found. Mend `command` under [review.agent]" in warning
    assert "proven stories land without a review" in warning
    assert f"warn reviewer {warning}" in repo.ralph("doctor", expect=0).text
    assert warning in repo.ralph("run", expect=0).text
    assert repo.passes() == [True]


@pytest.mark.parametrize(
    ("when", "fields"),
    [("auto", {}), ("auto", {**PROVEN, "mayEdit": ["tests/*"]}), ("always", PROVEN), ("unproven", PROVEN)],
)
def test_a_run_that_needs_the_reviewer_does_not_start_without_it(repo, when, fields):
    prepare(repo, when, **fields)
    assert dry_run(repo)["warnings"][0].startswith("A run would not start")
    assert "FAIL reviewer" in repo.ralph("doctor", expect=1).text
    assert "`./no-such-reviewer` was not found" in repo.ralph("run", expect=2).text
    assert not repo.prompts()


def test_a_reviewer_that_names_only_a_model_is_the_agents_own_program(repo):
    prepare(repo, "auto", {"model": "large"})
    assert "ok reviewer" in repo.ralph("doctor", expect=0).text
    plan = dry_run(repo)
    assert plan["reviewer"] == plan["agent"]
