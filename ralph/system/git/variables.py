"""The variables by which git tells a hook, or an alias, which repository and index it is working on."""

import os
from pathlib import Path

OF_ANOTHER_COMMAND = (
    # What `git rev-parse --local-env-vars` lists. Like git, when it enters a submodule, we keep the two that
    # carry settings: GIT_CONFIG_PARAMETERS and GIT_CONFIG_COUNT.
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
    # No ref can be written under this one, which a server's hooks get.
    "GIT_QUARANTINE_PATH",
    # From options such as `git --literal-pathspecs`, which editors pass. Some commands fail under them.
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
)


def own_environment() -> dict[str, str]:
    """This process's variables, less those that belong to a git command that started it."""
    return {name: value for name, value in os.environ.items() if name not in OF_ANOTHER_COMMAND}


def inherited() -> list[str]:
    """The names that `own_environment` leaves out."""
    return [name for name in OF_ANOTHER_COMMAND if name in os.environ]


def is_callers_index(path: Path) -> bool:
    """Whether a git command that started ralph is making its commit from this file, such as index.lock."""
    index = os.environ.get("GIT_INDEX_FILE")
    return index is not None and os.path.realpath(index) == os.path.realpath(path)
