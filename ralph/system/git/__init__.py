"""All of git. Only this package spells out git commands.

`Git` has what is needed everywhere: refs, trees and the index. The other modules add rarer jobs as functions.
"""

from ralph.system.git.command import KILLED_WITH_GROUP, GitError, GitStuck
from ralph.system.git.repository import GITLINK, SYMLINK, Change, Git, TreeEntry
from ralph.system.git.status import Status
from ralph.system.git.variables import own_environment

__all__ = [
    "GITLINK",
    "KILLED_WITH_GROUP",
    "SYMLINK",
    "Change",
    "Git",
    "GitError",
    "GitStuck",
    "Status",
    "TreeEntry",
    "own_environment",
]
