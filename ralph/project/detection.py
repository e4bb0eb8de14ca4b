"""Works out a project's checks, set-up and dev server, by asking each language what it finds in the files."""

from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from ralph.model.config import Check
from ralph.project import file_kinds
from ralph.project.languages import LANGUAGES, gather
from ralph.project.languages.base import Language
from ralph.project.languages.support.detecting import CHECK_KINDS, Folder, Part
from ralph.project.languages.support.following import CommandTrace
from ralph.project.languages.support.patterns import any_of, any_path
from ralph.project.languages.support.reading import reader, text_of
from ralph.project.languages.support.steps import Step, each_step
from ralph.project.steps import steps_of, tool_of
from ralph.project.tracing import trace_command

APP_FOLDERS = ("backend", "server", "api", "app", "frontend", "client", "web", "ui")
_DETECTED_FROM = any_path(gather(lambda language: language.files.detected_from))
_UNFIT = any_of(
    [
        r"\s--(watch|ui|fix|write|apply)(=true)?(?!\S)",
        r"\b(watchexec|entr)\b",
        *gather(lambda language: language.commands.unfit),
    ]
)
_LONGEST_COMMAND = 2000


@dataclass(frozen=True)
class Detected:
    checks: dict[str, Check]
    """In running order."""
    setup: str | None = None
    dev_server: str | None = None
    primary: str | None = None
    """The part of the project whose checks have the plain names."""


@dataclass(frozen=True)
class ProjectFolder:
    """The `Folder` that languages are given."""

    path: Path

    def text(self, name: str) -> str:
        return text_of(self.path / name)

    def at(self, path: Path) -> Folder:
        return ProjectFolder(path)

    def trace(self, command: str) -> CommandTrace:
        return trace_command(command, reader(self.path))

    def is_fit(self, trace: CommandTrace) -> bool:
        return not any(_UNFIT.search(command[:_LONGEST_COMMAND]) for command in trace.commands)

    def is_built(self, path: str) -> bool:
        return file_kinds.is_built(path)

    def is_never_committed(self, path: str) -> bool:
        return file_kinds.is_never_committed(path)


def detect(root: Path, primary: str | None = None) -> Detected:
    """Pass the last result's `primary`, and a language that joins the project takes no check's name."""
    parts = _find_parts(root)
    for language in LANGUAGES:
        parts = language.revise(ProjectFolder(root), parts)
    if not parts:
        return Detected(checks={})
    parts = sorted(parts, key=lambda part: part.name != primary)  # the primary first, the others as they were
    return Detected(
        checks=_checks(parts, root), setup=_setup(parts), dev_server=_dev_server(parts), primary=parts[0].name
    )


def affects_detection(path: str) -> bool:
    """Whether adding or changing this path could change what `detect` says."""
    return file_kinds.is_manifest(path) or bool(_DETECTED_FROM.search(path))


def _find_parts(root: Path) -> list[Part]:
    """Each language at the root. Those with no checks there get a look at the usual folders of an app."""
    parts = []
    without_checks: list[Language] = []
    for language in LANGUAGES:
        part = language.detect(ProjectFolder(root))
        if part:
            parts.append(part)
        if not part or not part.checks:
            without_checks.append(language)
    for name in APP_FOLDERS:
        if not (root / name).is_dir():
            continue
        for language in without_checks:
            if part := language.detect(ProjectFolder(root / name)):
                parts.append(_from_above(part, name))
                break
    return parts


def _from_above(part: Part, folder: str) -> Part:
    """The part that was found in this folder, for a shell that starts at the root."""
    cd = f"cd {folder} && "
    checks = {kind: cd + command for kind, command in part.checks.items()}
    part = replace(part, name=folder, checks=checks, activate="")
    if part.setup:
        part = replace(part, setup=cd + part.setup)
    if part.dev_server:
        part = replace(part, dev_server=cd + part.dev_server)
    return part


def _checks(parts: list[Part], root: Path) -> dict[str, Check]:
    first, *others = parts
    checks = {}
    for kind in CHECK_KINDS:
        if kind in first.checks:
            checks[kind] = Check(run=first.checks[kind])
        for part in others:
            if kind in part.checks:
                checks[f"{part.name}-{kind}"] = Check(run=part.checks[kind])
    static = {name: check for name, check in checks.items() if not name.endswith("test")}
    if len(static) > 1 and _are_independent([check.run for check in static.values()], root):
        checks |= {name: Check(run=check.run, parallel=True) for name, check in static.items()}
    return checks


def _are_independent(commands: list[str], root: Path) -> bool:
    """Not if one builds what another may read, or if two start with the same step, such as a generator."""
    steps = [set(each_step(steps_of(command, root))) for command in commands]
    share_a_step = any(one & other for one, other in combinations(steps, 2))
    return not share_a_step and not any(_builds(step) for each in steps for step in each)


def _builds(step: Step) -> bool:
    tool = tool_of(step)
    return tool is not None and bool(any_of(tool.builds).search(step.text))


def _setup(parts: list[Part]) -> str | None:
    commands = []
    for part in parts:
        if not part.setup:
            continue
        if part.setup.startswith("cd "):
            commands.append(f"({part.setup})")
        else:
            commands.append(part.setup)
    return " && ".join(commands) or None


def _dev_server(parts: list[Part]) -> str | None:
    front_ends = [part for part in parts if part.is_front_end]
    for part in [*front_ends, *parts]:
        if part.dev_server:
            return part.dev_server
    return None
