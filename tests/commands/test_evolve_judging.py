"""Which stories `ralph evolve` judges by, which template wins, and which it refuses to try."""

import pytest
from harness import proven

from ralph.commands.evolve.benchmark import Benchmark, Case, candidates
from ralph.commands.evolve.scores import Generation, Replay, Score, objection
from ralph.commands.evolve.trial_render import hides_what_follows
from ralph.model.story import Story
from ralph.project.locations import Project


def test_the_history_gives_each_proven_story_as_it_was_then(repo):
    for title, evidence in (("Old", "checked, proven"), ("Unproven", "checked"), ("New", "proven")):
        for passes, message in ((False, "Plan"), (True, f"Go\n\nRalph-Story: A\nRalph-Evidence: {evidence}")):
            repo.prd(proven("A", title=title, passes=passes))
            repo.commit(message=message)

    cases = candidates(Project.find(repo.root))

    assert [case.story.title for case in cases] == ["Old", "New"]
    assert cases[1].base == repo.git("rev-parse", "HEAD^")


def test_a_story_that_was_trained_on_is_never_held_out_as_the_history_grows():
    cases = [Case(Story(id=str(n), title=str(n)), "", None, "") for n in range(40)]
    trained = []
    for size in range(4, 40):
        benchmark = Benchmark.split(cases[:size])
        assert len(benchmark.held_out) >= 2
        assert not any(case in trained for case in benchmark.held_out)
        trained += benchmark.training


@pytest.mark.parametrize(
    ("old", "new", "wins"),
    [
        # (passes, cost) on the training stories, then on the held-out ones
        ([(1, 1), (1, 1)], [(1, 2), (2, 2)], True),
        ([(1, 1), (1, 2)], [(1, 1), (1, 1)], True),
        ([(2, 1), (1, 1)], [(1, 1), (2, 1)], False),
        ([(1, 1), (1, 1)], [(2, 1), (1, 1)], False),
        ([(1, 1), (1, 2)], [(1, 9), (1, 1)], False),
        ([(1, 1), (1, 1)], [(1, 1), (1, None)], False),
        ([(1, 1), (1, 1)], [(2, 1), (1, 0.9)], False),
        ([(0, 2), (0, 2)], [(0, 1), (0, 1)], False),
    ],
)
def test_a_template_wins_by_its_passes_and_then_by_a_known_cost(old, new, wins):
    def score(passes, cost):
        costs = enumerate([cost, 0.5])
        return Score.of([Replay(story="A", title="A", passed=n < passes, cost_usd=usd) for n, usd in costs])

    old, new = (
        Generation(number=0, template="", training=score(*a), held_out=score(*b)) for a, b in (old, new)
    )
    assert (objection(new, old) is None) == wins


@pytest.mark.parametrize("ending", ["```", "~~~sh\nls", "<!--", "So <!-- hush", "<script>", "<details>"])
def test_a_template_cannot_leave_open_what_would_swallow_the_story(ending):
    closed = "Use `<!--` sparingly.\n\n```sh\nls\n```\n<!-- a note -->\n\n- a list\n"
    assert not hides_what_follows(closed)
    assert hides_what_follows(f"{closed}\n{ending}")
