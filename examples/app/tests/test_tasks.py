import pytest
from today.tasks import TaskList


def test_a_new_task_is_open():
    task = TaskList().add("  Buy milk ")
    assert (task.title, task.done) == ("Buy milk", False)


def test_finished_tasks_sink_to_the_bottom():
    tasks = TaskList()
    first, second = tasks.add("First"), tasks.add("Second")
    tasks.toggle(first.id)
    assert tasks.in_order() == [second, first]


def test_a_task_needs_a_title():
    with pytest.raises(ValueError, match="needs a title"):
        TaskList().add(" ")
