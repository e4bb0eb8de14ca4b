"""Which of a project's extras and dependency groups its checks need."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from ralph.project.languages.support.reading import strings, table

DEVELOPMENT_GROUPS = ("dev", "test", "tests", "testing", "lint", "typing")
"""The usual names of such extras and groups."""
_END_OF_NAME = re.compile(r"[^\w-]")


def package_names(requirements: Any) -> set[str]:
    names = {_END_OF_NAME.split(requirement.strip().lower())[0] for requirement in strings(requirements)}
    if any(name.startswith("pytest-") for name in names):
        names.add("pytest")
    return names


def dependency_groups(pyproject: dict[str, Any]) -> dict[str, list[str]]:
    """Each group's requirements, with those of the groups that it includes."""
    written = {
        name: items
        for name, items in table(pyproject, "dependency-groups").items()
        if isinstance(items, list)
    }
    groups: dict[str, list[str]] = {}
    for name in written:
        reached = [name]
        for each in reached:
            included = [str(table(item).get("include-group")) for item in written[each]]
            reached += [
                other for other in dict.fromkeys(included) if other in written and other not in reached
            ]
        groups[name] = [requirement for each in reached for requirement in strings(written[each])]
    return groups


class Choice:
    """Those with a usual name, and for each tool that these lack, one that has it."""

    def __init__(self, pyproject: dict[str, Any], tools: Collection[str]) -> None:
        uv = table(pyproject, "tool", "uv")
        groups = dependency_groups(pyproject)
        for name, group in table(pyproject, "tool", "poetry", "group").items():
            groups[name] = [*groups.get(name, []), *table(group, "dependencies")]
        if "dev-dependencies" in uv:
            groups["dev"] = [*groups.get("dev", []), *strings(uv["dev-dependencies"])]
        extras = table(pyproject, "project", "optional-dependencies")
        offered = {("group", name): package_names(items) for name, items in groups.items()}
        offered |= {("extra", name): package_names(items) for name, items in extras.items()}

        defaults = uv.get("default-groups", ["dev"])
        self.uv_defaults = list(groups) if defaults == "all" else strings(defaults)
        self._conflicts = _conflicts(uv)
        self._chosen = [("group", name) for name in self.uv_defaults if name in groups]
        for name in DEVELOPMENT_GROUPS:
            for key in (("group", name), ("extra", name)):
                if key in offered and self._fits(key):
                    self._chosen.append(key)
        always = package_names(table(pyproject, "project").get("dependencies"))
        for tool in tools:
            having = [key for key, names in offered.items() if tool in names]
            if tool not in always and set(having).isdisjoint(self._chosen):
                self._chosen += [key for key in having if self._fits(key)][:1]
        supplied = always.union(*(offered[key] for key in self._chosen))
        self.out_of_reach = set().union(*offered.values()) - supplied
        """Packages that only the other extras and groups have."""
        self.groups = [name for kind, name in self._chosen if kind == "group"]
        self.extras = [name for kind, name in self._chosen if kind == "extra"]

    def _fits(self, key: tuple[str, str]) -> bool:
        rivals = {other for conflict in self._conflicts if key in conflict for other in conflict}
        return key not in self._chosen and rivals.isdisjoint(self._chosen)


def _conflicts(uv: Mapping[str, Any]) -> list[set[tuple[str, str]]]:
    """The sets of which uv installs one at most, as in `[{ group = "old" }, { extra = "new" }]`."""
    conflicts = uv.get("conflicts")
    return [
        {(kind, str(name)) for item in conflict for kind, name in table(item).items()}
        for conflict in (conflicts if isinstance(conflicts, list) else [])
        if isinstance(conflict, list)
    ]
