from today.page import render
from today.server import post
from today.tasks import examples


def test_clearing_finished_tasks_keeps_the_days_progress():
    tasks = examples()
    post(tasks, "/clear", {})
    assert "Feed the sourdough" not in render(tasks)
    assert "1 of 4 done" in render(tasks)
