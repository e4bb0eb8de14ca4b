from today.tasks import TaskList


def test_urgent_tasks_come_first_and_equals_keep_their_order():
    tasks = TaskList()
    for title, priority in [("Dust", "low"), ("Shop", "normal"), ("Pay rent", "high"), ("Cook", "normal")]:
        tasks.add(title, priority)
    assert [task.title for task in tasks.in_order()] == ["Pay rent", "Shop", "Cook", "Dust"]
