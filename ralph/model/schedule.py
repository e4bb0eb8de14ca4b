"""Pure decisions: which story is next, and when to give one up."""

import heapq
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from ralph.model.story import Story


def has_dependencies(stories: Sequence[Story]) -> bool:
    return any(story.depends_on is not None for story in stories)


def in_order(stories: Sequence[Story]) -> list[Story]:
    """By priority; the sort is stable, so ties go by file order."""
    return sorted(stories, key=lambda story: math.inf if story.priority is None else story.priority)


def ready(
    stories: Sequence[Story],
    *,
    busy: Collection[str] = (),
    blocked: Collection[str] = (),
    skipped: Collection[str] = (),
    keep_going: bool = False,
) -> Iterator[Story]:
    """The stories that could start now, best first.

    Without any dependency lists, each story waits for all before it but the skipped. With `keep_going`
    a story that was given up holds back nothing.
    """
    settled = {story.id for story in stories if story.passes}
    if keep_going:
        settled.update(blocked)
    one_at_a_time = not has_dependencies(stories)
    for story in in_order(stories):
        if story.id in settled or story.skipped or story.id in skipped:
            continue
        is_free = story.id not in busy and story.id not in blocked
        if is_free and settled.issuperset(story.depends_on or ()):
            yield story
        if one_at_a_time:
            return


def next_story(stories: Sequence[Story]) -> Story | None:
    return next(ready(stories), None)


def serial_order(stories: Sequence[Story]) -> list[Story]:
    """The open stories as a serial run would take them if each passed. Those held back are left out."""
    waiting = in_order([story for story in stories if not story.passes and not story.skipped])
    passed = {story.id for story in stories if story.passes}
    ranks = {story.id: rank for rank, story in enumerate(waiting)}
    graph = TopologicalSorter({story.id: set(story.depends_on or ()) - passed for story in waiting})
    graph.prepare()
    ready_ranks: list[int] = []
    order: list[Story] = []
    while True:
        for id in graph.get_ready():
            if id in ranks:  # a skipped story is never done, so it holds back those that depend on it
                heapq.heappush(ready_ranks, ranks[id])
        if not ready_ranks:
            return order
        story = waiting[heapq.heappop(ready_ranks)]
        order.append(story)
        graph.done(story.id)


@dataclass
class Streak:
    """A story's failed attempts in this run, as far as they show that it is stuck."""

    failures: list[str] = field(default_factory=list)
    states: list[str] = field(default_factory=list)
    empty_attempts: int = 0

    def add(self, failure: str, state: str | None, changed: bool) -> str | None:
        """Why to give up now, if so. `state` names the work, unless a guard put some of it back."""
        went_back = changed and state in self.states[:-1] and state != self.states[-1]
        self.failures.append(failure)
        if state:
            self.states.append(state)
        if not changed:
            self.empty_attempts += 1
        if self.empty_attempts >= 2:
            return "two attempts changed nothing"
        if went_back:
            return "the work went back to a state that had already failed"
        if self.failures.count(failure) >= 3:
            return "the same failure came three times"
        return None
