"""Stories that wait for each other in a circle, which other tools allow and a PRD does not."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from ralph.project.prd.aliases import Raw
from ralph.views.console import warn

Dependencies = dict[str, list[str]]
"""The ids that each story waits for, by its id."""


def break_circles(stories: list[Raw], kept: Dependencies) -> None:
    """Removes dependencies from `stories` until they make no circle, even with those that are `kept`."""
    fresh: Dependencies = {story["id"]: story["dependsOn"] for story in stories}
    while circle := _circle({id: kept.get(id, []) + fresh.get(id, []) for id in kept | fresh}):
        removable = [(id, needed) for needed, id in pairwise(circle) if needed in fresh.get(id, [])]
        id, needed = min(removable)
        fresh[id].remove(needed)
        warn(f"{id} will not wait for {needed}, as that would close a circle.")


def _circle(dependencies: Dependencies) -> list[str]:
    """Ids of which each is needed by the next, and the last is the first. Empty if there is no circle."""
    try:
        TopologicalSorter(dependencies).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []
