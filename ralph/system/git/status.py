"""Reads the output of `git status --porcelain=v2`."""

from dataclasses import dataclass, field


@dataclass
class Status:
    """How the working tree differs from an index. Folders end with a slash."""

    head: str | None = None
    branch: str | None = None
    staged: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    submodules: list[str] = field(default_factory=list)
    """Those that hold work of their own."""
    modified: dict[str, str] = field(default_factory=dict)
    """Of `changed`, the plain files of which only the contents differ, with their blobs in the index."""
    at_head: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Of those, the ones that HEAD has with other contents than the index, with that mode and blob."""


def parse_status(records: list[str]) -> Status:
    status = Status()
    for record in records:
        kind, rest = record.split(" ", 1)
        match kind:
            case "#":
                _add_header(status, *rest.split(" ", 1))
            case "?":
                status.untracked.append(rest)
            case "!":
                status.ignored.append(rest)
            case "1":
                _add_tracked(status, rest.split(" ", 7))
                _add_blobs(status, rest.split(" ", 7))
            case "u":  # in conflict
                _add_tracked(status, rest.split(" ", 9))
    return status


def _add_header(status: Status, name: str, value: str) -> None:
    if name == "branch.oid" and value != "(initial)":
        status.head = value
    elif name == "branch.head" and value != "(detached)":
        status.branch = value


def _add_blobs(status: Status, fields: list[str]) -> None:
    codes, _, head_mode, index_mode, mode, head_blob, index_blob, path = fields
    if codes[1] == "M" and mode == index_mode and mode.startswith("100"):
        status.modified[path] = index_blob
        if mode == head_mode and head_blob != index_blob:
            status.at_head[path] = (mode, head_blob)


def _add_tracked(status: Status, fields: list[str]) -> None:
    codes, submodule, *_, path = fields
    in_index, in_tree = codes[0], codes[1]
    if in_index != ".":
        status.staged.append(path)
    if submodule.startswith("S") and in_tree not in ".D":
        status.submodules.append(path)
    elif in_tree != ".":
        status.changed.append(path)
