"""The files that may configure any check. One that also holds what a story may change is put back in part."""

import re
from collections.abc import Collection

from ralph.project import file_kinds
from ralph.project.languages import gather
from ralph.project.languages.support.patterns import any_path, either
from ralph.project.languages.support.settings import SET_TO, SettingsEdit
from ralph.verify.diff import Diff
from ralph.verify.tampering.traced_check import module_files

_MANIFEST_WITH_SETTINGS = any_path(gather(lambda language: language.settings.in_manifests))
_RESTORERS = gather(lambda language: language.settings.restorers.items())
_STUBS = gather(lambda language: language.settings.stubs.items())
_LOADERS = gather(lambda language: language.settings.loaders)
_LOADING_KEY = "|".join(gather(lambda language: language.settings.loading_keys))
# Such a key with its value, which is a list, a tuple or one word.
_LOADING_SETTING = re.compile(rf"(?:{_LOADING_KEY})\w*{SET_TO}(\[[^]]*]|\([^)]*\)|\S+)")
_ROOT_ALIAS = either(map(re.escape, ["./", *gather(lambda language: language.settings.root_aliases)]))
_QUOTED_PATH = re.compile(rf"""["']{_ROOT_ALIAS}?([^"']+)""")


def changed_settings(diff: Diff, tests: set[str]) -> set[str]:
    """The changed files that may configure any check, whatever its command names."""
    edited = diff.changes.keys() - diff.added
    found = {path for path in diff.changes if file_kinds.is_check_config(path)}
    found |= {path for path in edited if _MANIFEST_WITH_SETTINGS.search(path)}
    found |= {path for path in diff.added if _stands_in_for_a_module(path, diff)}
    if edited - tests:
        found |= (edited - tests) & _loaded_by_settings(diff)
    return found


def with_old_settings(path: str, old: str, new: str, scripts: Collection[str]) -> str:
    """The new file with its settings of the checks as they were: `new` itself, if they still are.

    `scripts` are the package scripts that the check runs. A file that no language can take apart is all
    settings, and so is one that cannot be parsed.
    """
    for glob, restore in _RESTORERS:
        if any_path([glob]).search(path):
            try:
                return restore(SettingsEdit(old, new, scripts))
            except (ValueError, AttributeError, TypeError, RecursionError):
                return old
    return old


def _stands_in_for_a_module(path: str, diff: Diff) -> bool:
    """Whether it is a stub, which a typechecker reads instead of the module beside it."""
    for stub_extension, extension in _STUBS:
        module = path.removesuffix(stub_extension) + extension
        if path.endswith(stub_extension) and diff.new(module) is not None:
            return True
    return False


def _loaded_by_settings(diff: Diff) -> set[str]:
    """The paths that the old settings may mean where they name set-up files, plugins and base settings."""
    loaders = [f":(glob){glob}" for glob in _LOADERS]
    lines = diff.git.grep(diff.old_tree, _LOADING_KEY, loaders, lines_after=3)
    values = " ".join(_LOADING_SETTING.findall(lines))
    paths = set()
    for name in _QUOTED_PATH.findall(values):
        paths |= {name, f"{name}.json", *module_files(name)}
    return paths
