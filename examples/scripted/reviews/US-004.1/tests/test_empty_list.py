from today.page import render
from today.tasks import TaskList


def test_progress_appears_only_with_the_first_task():
    tasks = TaskList()
    assert "<progress" not in render(tasks)
    tasks.add("Shop")
    assert "0 of 1 done" in render(tasks)
