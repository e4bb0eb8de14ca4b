"""What the tests of the terminal's views share."""

from ralph.model import events as ev
from ralph.model.state import RunState

HOSTILE = "[/a/b] [bold]x \x1b]0;owned\x07\x1b[2J 漢字 :smile:"
CHECK = "! grep -rh BAD --include='*.txt' --exclude=progress.txt ."
GOOD = 'echo good > "$RALPH_STORY_ID.txt"\n'
BAD = 'echo "BAD apple" > "$RALPH_STORY_ID.txt"\necho "Trying an apple"\n'


def set_up(repo, *stories, **settings):
    repo.prd(*stories)
    repo.configure(checks={"test": CHECK}, **settings)
    repo.commit()


def begun(stories, **fields):
    """The state of a run that has just started, with this many stories."""
    infos = [
        ev.StoryInfo(id=f"US-{n:03}", title=f"Story {n} {HOSTILE * (n % 3)}") for n in range(1, stories + 1)
    ]
    state = RunState()
    names = {"feature": "prd.json:b", "title": HOSTILE, "branch": "b", "base": "0", "agent": "claude"}
    state.apply(ev.RunStarted(**names, pid=1, stories=infos, **fields))
    return state
