"""What is shown while the planner works."""

from ralph.commands.plan import display
from ralph.model.events import Activity


def test_the_planners_fenced_reply_is_not_shown():
    said = []
    show = display.without_reply(lambda event: said.append(event.text))
    for line in ("Reading", "Here: ```json", '{"prd": {}}', "```"):
        show(Activity(story=None, text=line))
    assert said == ["Reading", "Here: "]
