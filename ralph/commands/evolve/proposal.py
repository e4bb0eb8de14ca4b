"""Whether a proposed template is fit to try. Jinja's sandbox bounds neither time nor memory: a child does."""

import contextlib
import json
import pickle
import re
import resource
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from markdown_it import MarkdownIt

from ralph.model.text import one_line, plain, size
from ralph.project.templates import TemplateError, Templates
from ralph.system.process import Shell

MOST_BYTES = 8_000
_SECONDS_EACH = 1
_MEMORY = 2**30
_TOO_COSTLY = "it takes too much time or memory to render"

Prompters = Sequence[Callable[[Templates], str]]


def room(current: str) -> int:
    return max(MOST_BYTES, size(current))


def fault(
    template: str, sources: Mapping[str, str], training: Prompters, held_out: Prompters, shell: Shell
) -> str | None:
    """`sources` are the templates that it would join. The answer is fit for the reviser to read."""
    current = sources["implement"]
    if template.strip() == current.strip():
        return "it is the same as the template that it should improve on"
    if size(template) > room(current):
        return f"it is over {room(current):,} bytes"
    job = shell.cwd / "proposal.pickle"
    job.write_bytes(pickle.dumps((template, dict(sources), training, held_out)))
    done = shell.run([sys.executable, "-P", "-m", __name__, str(job)], timeout=120)
    return json.loads(done.stdout) or None if done.ok else _TOO_COSTLY


def hides_what_follows(text: str) -> bool:
    """Whether it leaves a code block, a comment or the like open, which would swallow the story."""
    prose = re.sub(r"`[^`\n]+`", "", text)
    if prose.rfind("<!--") > prose.rfind("-->") or prose.rfind("<details") > prose.rfind("</details"):
        return True
    return MarkdownIt().parse(f"{text.strip()}\n\n# The story")[-1].type != "heading_close"


def _rendering_fault(template: str, sources: dict[str, str], prompter: Callable[[Templates], str]) -> str:
    signal.setitimer(signal.ITIMER_PROF, _SECONDS_EACH)  # kills this process, even inside a long C call
    fixed = prompter(Templates(sources | {"implement": ""}))
    try:
        text = prompter(Templates(sources | {"implement": template})).removesuffix(fixed)
    except TemplateError as error:
        return one_line(error.problem, 300).rstrip(".")
    if size(text) > (most := 2 * room(sources["implement"])):
        return f"it renders to over {most:,} bytes"
    if plain(text) != text.replace("\r", ""):
        return "it holds control characters"
    return "it leaves a code block or comment open, which would hide the story" * hides_what_follows(text)


def _first_fault(template: str, sources: dict[str, str], training: Prompters, held_out: Prompters) -> str:
    for prompter in training:
        if found := _rendering_fault(template, sources, prompter):
            return found
    # An error's text could quote the story.
    unfit = any(_rendering_fault(template, sources, prompter) for prompter in held_out)
    return "it does not render well for every story" if unfit else ""


if __name__ == "__main__":
    arguments = pickle.loads(Path(sys.argv[1]).read_bytes())
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    answer = _first_fault(*arguments)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps(answer))
