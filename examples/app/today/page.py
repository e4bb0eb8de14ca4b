"""The HTML."""

from html import escape

from today.tasks import Task, TaskList


def render(tasks: TaskList) -> str:
    rows = "".join(map(row, tasks.in_order()))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Today</title>
<link rel="stylesheet" href="/static/style.css">
<script src="/static/app.js" defer></script>
<main>
  <header>
    <h1>Today</h1>
    <p>One thing at a time.</p>
  </header>
  <form id="new-task">
    <input name="title" aria-label="Title" placeholder="What needs doing?" autocomplete="off" required>
    <button>Add</button>
  </form>
  <ul id="tasks" data-live>{rows}</ul>
</main>
</html>"""


def row(task: Task) -> str:
    return f"""
    <li class="task">
      <label>
        <input type="checkbox" value="{task.id}"{" checked" if task.done else ""}>
        <span class="title">{escape(task.title)}</span>
      </label>
    </li>"""
