"""The tasks, and what can be done to them."""

from dataclasses import dataclass
from itertools import count


@dataclass
class Task:
    id: int
    title: str
    done: bool = False


class TaskList:
    def __init__(self) -> None:
        self._tasks: dict[int, Task] = {}
        self._ids = count(1)

    def add(self, title: str) -> Task:
        if not title.strip():
            raise ValueError("A task needs a title")
        task = Task(next(self._ids), title.strip())
        self._tasks[task.id] = task
        return task

    def toggle(self, task_id: int) -> None:
        task = self._tasks[task_id]
        task.done = not task.done

    def in_order(self) -> list[Task]:
        """The tasks as the page shows them."""
        return sorted(self._tasks.values(), key=lambda task: task.done)


def examples() -> TaskList:
    tasks = TaskList()
    tasks.add("Water the tomatoes")
    tasks.add("Book the night train to Vienna")
    tasks.add("Return the library books")
    tasks.toggle(tasks.add("Feed the sourdough").id)
    return tasks
