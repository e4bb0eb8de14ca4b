"""What is shown while the planner works."""

from ralph.commands.plan import terminal
from ralph.model.events import Activity


def test_the_planners_fenced_reply_is_not_shown(monkeypatch):
    said = []
    monkeypatch.setattr(terminal, "show_event", lambda event: said.append(event.text))
    show = terminal.until_reply()
    for line in ("Reading", "Here: ```json", '{"prd": {}}', "```"):
        show(Activity(story=None, text=line))
    assert said == ["Reading", "Here: "]
