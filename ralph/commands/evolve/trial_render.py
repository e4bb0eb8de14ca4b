"""Renders a proposed template for every story, in a process of its own.

Jinja's sandbox bounds neither time nor memory, so this process does. It reads a pickled RenderJob from the
file that its argument names, and prints the first fault, or null, as JSON.
"""

import contextlib
import json
import pickle
import re
import resource
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from ralph.model.text import one_line, plain, size
from ralph.project.templates import TemplateError, Templates

_CPU_SECONDS_A_STORY = 1
_MEMORY_BYTES = 2**30
_CODE_SPAN = re.compile(r"`[^`\n]+`")

Prompters = Sequence[Callable[[Templates], str]]


@dataclass(frozen=True)
class RenderJob:
    template: str
    sources: dict[str, str]
    """The templates that it would join."""
    training: Prompters
    held_out: Prompters
    most_bytes: int
    """Of what the template renders to."""


def hides_what_follows(text: str) -> bool:
    """Whether it leaves a code block, a comment or the like open, which would swallow the story."""
    prose = _CODE_SPAN.sub("", text)
    for opening, closing in (("<!--", "-->"), ("<details", "</details")):
        if prose.rfind(opening) > prose.rfind(closing):
            return True
    tokens = MarkdownIt().parse(f"{text.strip()}\n\n# The story")
    return tokens[-1].type != "heading_close"


def _fault_with(job: RenderJob, prompter: Callable[[Templates], str]) -> str | None:
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_A_STORY)  # kills this process, even in a long C call
    runners_part = prompter(Templates(job.sources | {"implement": ""}))
    try:
        prompt = prompter(Templates(job.sources | {"implement": job.template}))
    except TemplateError as error:
        return one_line(error.problem, 300).rstrip(".")
    text = prompt.removesuffix(runners_part)
    if size(text) > job.most_bytes:
        return f"it renders to over {job.most_bytes:,} bytes"
    if plain(text) != text.replace("\r", ""):
        return "it holds control characters"
    if hides_what_follows(text):
        return "it leaves a code block or comment open, which would hide the story"
    return None


def _first_fault(job: RenderJob) -> str | None:
    for prompter in job.training:
        if fault := _fault_with(job, prompter):
            return fault
    for prompter in job.held_out:
        if _fault_with(job, prompter):
            return "it does not render well for every story"  # the fault's own text could quote the story
    return None


def main() -> None:
    job = pickle.loads(Path(sys.argv[1]).read_bytes())
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    fault = _first_fault(job)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps(fault))


if __name__ == "__main__":
    main()
