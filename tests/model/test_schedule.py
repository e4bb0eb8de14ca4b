from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.model import schedule
from ralph.model.story import Story


@st.composite
def prds(draw):
    ids = [str(n) for n in range(draw(st.integers(1, 8)))]
    has_dependencies = draw(st.booleans())
    stories = []
    for place, id in enumerate(ids):
        depends_on = None
        if has_dependencies:
            depends_on = [earlier for earlier in ids[:place] if draw(st.booleans())]
        priority = draw(st.none() | st.integers(0, 3))
        state = draw(st.sampled_from([{}, {}, {"passes": True}, {"skipped": True}]))
        stories.append(Story(id=id, title=id, priority=priority, depends_on=depends_on, **state))
    return draw(st.permutations(stories))


@settings(derandomize=True, max_examples=150, database=None, deadline=None)
@given(prds())
def test_a_dry_run_shows_the_order_that_a_run_takes(stories):
    planned, taken = schedule.serial_order(stories), []
    while story := schedule.next_story(stories):
        assert all(other.passes for other in stories if other.id in (story.depends_on or ()))
        taken.append(story)
        stories = [
            other.model_copy(update={"passes": True}) if other is story else other for other in stories
        ]
    assert taken == planned


def test_the_lowest_priority_goes_first_then_file_order_then_those_without_one():
    stories = [
        Story(id=id, title=id, priority=rank) for id, rank in zip("abcd", (None, 1, 0, 1), strict=True)
    ]
    assert [story.id for story in schedule.serial_order(stories)] == ["c", "b", "d", "a"]
