from today.page import render
from today.server import post
from today.tasks import TaskList


def test_a_posted_task_is_shown_as_text():
    tasks = TaskList()
    assert post(tasks, "/add", {"title": "<b>Milk</b>"}) == 200
    assert "&lt;b&gt;Milk&lt;/b&gt;" in render(tasks)


def test_bad_requests_are_refused():
    assert post(TaskList(), "/toggle", {"id": "7"}) == 400
    assert post(TaskList(), "/nowhere", {}) == 404
