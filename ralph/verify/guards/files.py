"""Guards: what no attempt may do, whatever the checks say. Each puts back what it rejects."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ralph.model.events import Notice
from ralph.model.text import listed
from ralph.model.verdict import Kind, Verdict
from ralph.project import file_kinds
from ralph.system.git import GITLINK, SYMLINK, checkouts
from ralph.verify.verification import Verification

_LARGEST_SEARCHED = 20_000_000
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")


def rejection(name: str, summary: str, advice: str, kind: Kind | None = None) -> Verdict:
    return Verdict(
        name=name, stage="guard", ok=False, summary=f"the attempt {summary}", detail=advice, kind=kind
    )


def hidden_work(summary: str, advice: str) -> Verdict:
    return rejection("hidden work", summary, advice, "hidden-work")


def guards(verification: Verification) -> Iterator[Verdict]:
    for guard in (
        _protected,
        _secrets,
        _instructions,
        _newly_ignored,
        _links,
        _nested_repositories,
        _submodules,
    ):
        if verdict := guard(verification):
            yield verdict


def _protected(verification: Verification) -> Verdict | None:
    protected = file_kinds.matcher(verification.job.config.protect)
    names = [path for path in verification.diff.changes if protected(path) or path in verification.job.own]
    if not names:
        return None
    verification.put_back(names, "protected files")
    advice = "These paths are protected, and have been put back. Do the work without changing them."
    return rejection("protected paths", f"changed {listed(names)}", advice)


def _secrets(verification: Verification) -> Verdict | None:
    diff, secrets = verification.diff, verification.environment.shell.secrets
    if not diff.mentions("\nBinary files ", "PRIVATE KEY") and not secrets.find(diff.patch):
        return None
    found = {}
    for path, change in diff.changes.items():
        is_read = (
            change.new and change.new.mode != GITLINK and diff.git.size(change.new.blob) <= _LARGEST_SEARCHED
        )
        text = (diff.git.read(diff.new_tree, path) or b"").decode(errors="replace") if is_read else ""
        text += f"\n{path}" if path in diff.added else ""
        if new := [name for secret, name in secrets.find(text).items() if secret not in diff.texts(path)[0]]:
            found[path] = new[0]
    if not found:
        return None
    verification.put_back(found, "files that hold a secret")
    advice = "They have been put back. Read secrets from the environment, and give tests plainly fake ones."
    return rejection(
        "secrets", f"would commit {listed([f'{n} in {path}' for path, n in found.items()])}", advice
    )


def _instructions(verification: Verification) -> Verdict | None:
    most, diff = verification.job.config.guardrails.max_instructions_bytes, verification.diff
    names = [
        path
        for path in diff.changes
        if PurePosixPath(path).name in _INSTRUCTIONS
        and len(diff.new(path) or b"") > max(most, len(diff.old(path) or b""))
    ]
    if not names:
        return None
    verification.put_back(names, "instructions that grew too long")
    advice = "Every later prompt pays for that, so it has been put back. Condense the file to make room."
    return rejection("instructions", f"grew {listed(names)} past {most:,} bytes", advice)


def _newly_ignored(verification: Verification) -> Verdict | None:
    """Source under a new ignore rule. Other hidden files are merely kept away from the checks."""
    results = verification.job.baseline.results
    if any(results[name].code for name in verification.own_checks):
        return None  # the story's own checks will tell whether the work is in them
    sources = [name for name in verification.workspace.files.ignored.hidden() if file_kinds.is_source(name)]
    if sources and verification.diff.new("tsconfig.json") is not None:
        sources = [name for name in sources if not name.endswith("js")]  # the compiler's output
    rules = verification.workspace.git.ignore_rules(sources) if sources else {}
    names = [
        name
        for name, (file, rule) in rules.items()
        if file.endswith(".gitignore")
        and rule not in map(str.strip, verification.diff.texts(file)[0].splitlines())
    ]
    if not names:
        return None
    advice = "The commit would lack these files. Take the new rule out of .gitignore, or delete the files."
    return hidden_work(f"hid {listed(names)} with a new ignore rule", advice)


def _links(verification: Verification) -> Verdict | None:
    root = verification.workspace.root
    links = [
        path
        for path, change in verification.diff.changes.items()
        if change.new and change.new.mode == SYMLINK
    ]
    if not (
        names := [path for path in links if not Path(os.path.realpath(root / path)).is_relative_to(root)]
    ):
        return None
    verification.put_back(names, "links that lead out of the repository")
    advice = "The commit would lack what they point to, so they have been put back."
    return hidden_work(f"linked {listed(names)} to something outside the repository", advice)


def _nested_repositories(verification: Verification) -> Verdict | None:
    workspace = verification.workspace
    declared = verification.diff.texts(".gitmodules")[1] if ".gitmodules" in verification.diff.changes else ""
    found = workspace.files.nested_repositories()
    if submodules := [name[:-1] for name in found if f"path = {name[:-1]}\n" in declared]:
        workspace.files.take_in(submodules)
    names = [name for name in found if name[:-1] not in submodules]
    if not names:
        return None
    tree = workspace.tree
    for name in names:
        message = f"The history of the nested repository {name} was moved to {workspace.files.dissolve(name)}"
        workspace.emit(Notice(story=verification.job.story.id, level="warning", message=message))
    workspace.files.snapshot()
    workspace.restore(tree, "work in a nested repository")
    advice = (
        "A commit cannot hold the files of another repository, so they were taken out. Do not run `git init`."
    )
    return hidden_work(f"made a nested repository at {listed(names)}", advice)


def _submodules(verification: Verification) -> Verdict | None:
    workspace = verification.workspace
    if not (names := workspace.files.status.submodules):
        return None
    for name in names:
        if checkouts.reset_submodule(workspace.git, name):
            message = f"Put back the submodule {name}. Its changes are in its own stash and reflog."
            workspace.emit(Notice(story=verification.job.story.id, level="warning", message=message))
    advice = "This repository's commit would lack that work, so it has been put back."
    return hidden_work(f"changed the submodule {listed(names)}", advice)
