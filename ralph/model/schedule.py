"""Pure decisions: which story is next, and when to give one up."""

import heapq
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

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
    settled = {story.id for story in stories if story.passes} | set(blocked if keep_going else ())
    chained = not has_dependencies(stories)
    for story in in_order([story for story in stories if story.id not in settled and not story.skipped]):
        if story.id in skipped:
            continue
        if story.id not in busy and story.id not in blocked and settled.issuperset(story.depends_on or ()):
            yield story
        if chained:
            return


def next_story(stories: Sequence[Story]) -> Story | None:
    return next(ready(stories), None)


def serial_order(stories: Sequence[Story]) -> list[Story]:
    """The open stories as a serial run would take them if each passed. Those held back are left out."""
    waiting = in_order([story for story in stories if not story.passes and not story.skipped])
    passed = {story.id for story in stories if story.passes}
    needs = [set(story.depends_on or ()) - passed for story in waiting]
    needed_by: dict[str, list[int]] = {}
    for rank, ids in enumerate(needs):
        for id in ids:
            needed_by.setdefault(id, []).append(rank)
    free, order = [rank for rank, ids in enumerate(needs) if not ids], []
    while free:
        order.append(story := waiting[heapq.heappop(free)])
        for rank in needed_by.get(story.id, ()):
            needs[rank].remove(story.id)
            if not needs[rank]:
                heapq.heappush(free, rank)
    return order


@dataclass
class Streak:
    """A story's failed attempts in this run, as far as they show that it is stuck."""

    failures: list[str] = field(default_factory=list)
    states: list[str] = field(default_factory=list)
    empty: int = 0

    def add(self, failure: str, state: str | None, changed: bool) -> str | None:
        """Why to give up now, if so. `state` names the work, unless a guard put some of it back."""
        returned = changed and state in self.states[:-1] and state != self.states[-1]
        self.failures.append(failure)
        self.states += [state] if state else []
        self.empty += not changed
        if self.empty >= 2:
            return "two attempts changed nothing"
        if returned:
            return "the work went back to a state that had already failed"
        if self.failures.count(failure) >= 3:
            return "the same failure came three times"
        return None
