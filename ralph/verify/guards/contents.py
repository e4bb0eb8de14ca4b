"""The guards that read what the work's files hold."""

from pathlib import PurePosixPath

from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.system.git import GITLINK
from ralph.verify.diff import Diff
from ralph.verify.guards.rejection import rejection
from ralph.verify.verification import Verification

_LARGEST_SEARCHED = 20_000_000
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")


def secrets(verification: Verification) -> Verdict | None:
    diff, known = verification.diff, verification.environment.shell.secrets
    # A patch leaves out binary files, and its "+" at each line's start breaks up a key.
    patch_may_hide_one = diff.mentions("\nBinary files ", "PRIVATE KEY")
    if not patch_may_hide_one and not known.find(diff.patch):
        return None
    found = {}
    for path in diff.changes:
        for secret, name in known.find(_searchable_text(diff, path)).items():
            if secret not in diff.texts(path)[0]:
                found[path] = f"{name} in {path}"
                break
    if not found:
        return None
    verification.put_back(found, "files that hold a secret")
    advice = "They have been put back. Read secrets from the environment, and give tests plainly fake ones."
    return rejection("secrets", f"would commit {listed(list(found.values()))}", advice)


def _searchable_text(diff: Diff, path: str) -> str:
    """The file's new contents, and its name if that is new too."""
    entry, text = diff.changes[path].new, ""
    if entry and entry.mode != GITLINK and diff.git.size(entry.blob) <= _LARGEST_SEARCHED:
        text = (diff.git.read(diff.new_tree, path) or b"").decode(errors="replace")
    return f"{text}\n{path}" if path in diff.added else text


def instructions(verification: Verification) -> Verdict | None:
    most, diff = verification.job.config.guardrails.max_instructions_bytes, verification.diff
    names = []
    for path in diff.changes:
        if PurePosixPath(path).name in _INSTRUCTIONS:
            old_size, new_size = len(diff.old(path) or b""), len(diff.new(path) or b"")
            if new_size > most and new_size > old_size:
                names.append(path)
    if not names:
        return None
    verification.put_back(names, "instructions that grew too long")
    advice = "Every later prompt pays for that, so it has been put back. Condense the file to make room."
    return rejection("instructions", f"grew {listed(names)} past {most:,} bytes", advice)
