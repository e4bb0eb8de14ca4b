"""Where a repository of several packages keeps them."""

import posixpath
import re
from pathlib import Path
from typing import Any

from ralph.project.languages.support.reading import strings, table

# The key `packages` of pnpm-workspace.yaml, with the lines that belong to it.
_PNPM_PACKAGES = re.compile(r"^packages:(.*(?:\n[ \t#-].*|\n$)*)", re.M)
_YAML_ITEM = re.compile(
    r"""
    (?: -[ ]+ | [\[,][ ]* )     # after a dash, or within [a, b]
    ['"]? ([^\s'",\]\#]+)
    """,
    re.VERBOSE,
)


def workspace_patterns(manifest: dict[str, Any], pnpm_workspace: str) -> list[str]:
    """The globs of the workspaces that lie inside the project. One that starts with "!" takes some out."""
    if section := _PNPM_PACKAGES.search(pnpm_workspace):
        listed = _YAML_ITEM.findall(section[1])
    else:
        listed = strings(manifest.get("workspaces")) or strings(table(manifest, "workspaces").get("packages"))
    patterns = []
    for pattern in map(posixpath.normpath, listed):
        if pattern != "!" and not pattern.lstrip("!").startswith(("/", ".")):
            patterns.append(pattern)
    return patterns


def workspace_folders(root: Path, patterns: list[str]) -> list[Path]:
    found: set[Path] = set()
    for pattern in patterns:
        # `**` would walk all of node_modules, so it stands for one level or two.
        for levels in ("*", "*/*"):
            glob = pattern.lstrip("!").replace("**", levels)
            folders = {manifest.parent for manifest in root.glob(f"{glob}/package.json")}
            if pattern.startswith("!"):
                found -= folders
            else:
                found |= folders
    return sorted(folder for folder in found if "node_modules" not in folder.relative_to(root).parts)
