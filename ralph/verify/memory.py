"""What an environment remembers, so that nothing is run or installed twice for the same code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

T = TypeVar("T")
_TREES_REMEMBERED = 8


@dataclass
class Installed:
    tree: str | None
    """The tree whose dependencies are installed. None in a fresh worktree, and after a failed set-up."""


class ResultCache:
    """Results by the tree that they were seen on. The trees that were used longest ago are forgotten."""

    def __init__(self) -> None:
        self._by_tree: dict[str, dict[str, Any]] = {}

    def get(self, tree: str, key: str) -> Any:
        return self._by_tree.get(tree, {}).get(key)

    def once(self, tree: str, key: str, run: Callable[[], T], *, again: bool = False) -> T:
        results = self._by_tree.pop(tree, {})
        self._by_tree[tree] = results
        for old in list(self._by_tree)[:-_TREES_REMEMBERED]:
            del self._by_tree[old]
        if again or key not in results:
            results[key] = run()
        return cast(T, results[key])

    def move(self, old_tree: str, new_tree: str) -> None:
        if old_tree in self._by_tree:
            self._by_tree[new_tree] = self._by_tree.pop(old_tree)

    def clear(self) -> None:
        self._by_tree.clear()
