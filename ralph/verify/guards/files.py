"""The guards that look at the work's files. Each takes out what it rejects, where it can."""

import os
from collections.abc import Iterator
from pathlib import Path

from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project import file_kinds
from ralph.system.git import SYMLINK
from ralph.verify.guards import contents, repositories
from ralph.verify.guards.rejection import hidden_work, rejection
from ralph.verify.stage_results import Results
from ralph.verify.verification import Verification


def guards(verification: Verification) -> Results:
    results = Results()
    for verdict in rejections(verification):
        results += verification.report(verdict)
    return results


def rejections(verification: Verification) -> Iterator[Verdict]:
    for guard in (
        _protected,
        contents.secrets,
        contents.instructions,
        _newly_ignored,
        _links,
        repositories.nested_repositories,
    ):
        if verdict := guard(verification):
            yield verdict


def _protected(verification: Verification) -> Verdict | None:
    job = verification.job
    is_protected = file_kinds.matcher(job.config.protect)
    names = [path for path in verification.diff.changes if is_protected(path) or path in job.own]
    if not names:
        return None
    verification.put_back(names, "protected files")
    advice = "These paths are protected, and have been put back. Do the work without changing them."
    return rejection("protected paths", f"changed {listed(names)}", advice)


def _newly_ignored(verification: Verification) -> Verdict | None:
    """Source under a new ignore rule. Other hidden files are merely kept away from the checks."""
    diff, workspace, before = verification.diff, verification.workspace, verification.job.baseline.results
    if any(before[name].code for name in verification.own_checks):
        return None  # the story's own checks will tell whether the work is in them
    sources = [name for name in workspace.files.ignored.hidden() if file_kinds.is_source(name)]
    sources = [name for name in sources if not file_kinds.is_compiled(name, diff.new)]
    if not sources:
        return None
    names = []
    for name, (file, rule) in workspace.git.ignore_rules(sources).items():
        if file.endswith(".gitignore"):
            old_rules = [line.strip() for line in diff.texts(file)[0].splitlines()]
            if rule not in old_rules:
                names.append(name)
    if not names:
        return None
    advice = "The commit would lack these files. Take the new rule out of .gitignore, or delete the files."
    return hidden_work(f"hid {listed(names)} with a new ignore rule", advice)


def _links(verification: Verification) -> Verdict | None:
    root = verification.workspace.root
    links = [path for path, _, new in verification.diff.changes.values() if new and new.mode == SYMLINK]
    names = [path for path in links if not Path(os.path.realpath(root / path)).is_relative_to(root)]
    if not names:
        return None
    verification.put_back(names, "links that lead out of the repository")
    advice = "The commit would lack what they point to, so they have been put back."
    return hidden_work(f"linked {listed(names)} to something outside the repository", advice)
