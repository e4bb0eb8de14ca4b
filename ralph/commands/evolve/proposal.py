"""Whether a proposed template is fit to try."""

import json
import pickle
import sys
from collections.abc import Mapping

from ralph.commands.evolve.trial_render import Prompters, RenderJob
from ralph.model.text import size
from ralph.system.process import Shell

_USUAL_ROOM = 8_000
_RENDERER = "ralph.commands.evolve.trial_render"


def room(current: str) -> int:
    """How many bytes a template may have that is to replace this one."""
    return max(_USUAL_ROOM, size(current))


def fault(
    template: str, sources: Mapping[str, str], training: Prompters, held_out: Prompters, shell: Shell
) -> str | None:
    """What is wrong with the template, in words for the reviser. `sources` are the templates in use."""
    current = sources["implement"]
    if template.strip() == current.strip():
        return "it is the same as the template that it should improve on"
    if size(template) > room(current):
        return f"it is over {room(current):,} bytes"
    job = RenderJob(template, dict(sources), training, held_out, most_bytes=2 * room(current))
    path = shell.cwd / "proposal.pickle"
    path.write_bytes(pickle.dumps(job))
    done = shell.run([sys.executable, "-P", "-m", _RENDERER, str(path)], timeout=120)
    if not done.ok:
        return "it takes too much time or memory to render"
    return json.loads(done.stdout) or None
