import re

from today.page import render
from today.tasks import TaskList


def test_the_form_offers_three_priorities_with_normal_chosen():
    options = re.findall(r"<option [^>]*?( selected)?>(\w+)", render(TaskList()))
    assert options == [("", "High"), (" selected", "Normal"), ("", "Low")]
