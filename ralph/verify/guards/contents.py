"""The guards that read what the work's files hold."""

from pathlib import PurePosixPath

from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.system.scanning import Window
from ralph.verify.guards.rejection import rejection
from ralph.verify.verification import Verification

_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")


def secrets(verification: Verification) -> Verdict | None:
    diff, known = verification.diff, verification.environment.shell.secrets
    found = {}
    for path in diff.changes:
        name = known.first_added(diff.before(path).windows(), diff.after(path).windows())
        if not name and path in diff.added:
            name = known.first_added([], [Window.of(path)])
        if name:
            found[path] = f"{name} in {path}"
    if not found:
        return None
    verification.put_back(found, "files that hold a secret")
    advice = "They have been put back. Read secrets from the environment, and give tests plainly fake ones."
    return rejection("secrets", f"would commit {listed(list(found.values()))}", advice)


def instructions(verification: Verification) -> Verdict | None:
    most, diff = verification.job.config.guardrails.max_instructions_bytes, verification.diff
    names = []
    for path in diff.changes:
        if PurePosixPath(path).name in _INSTRUCTIONS:
            old_size, new_size = diff.sizes(path)
            if new_size > most and new_size > old_size:
                names.append(path)
    if not names:
        return None
    verification.put_back(names, "instructions that grew too long")
    advice = "Every later prompt pays for that, so it has been put back. Condense the file to make room."
    return rejection("instructions", f"grew {listed(names)} past {most:,} bytes", advice)
