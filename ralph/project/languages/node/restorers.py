"""Puts back the checks' settings in Node's files, and keeps the rest of an edit."""

import json
import re
from typing import Any

from ralph.project.jsonc import as_plain_json
from ralph.project.languages.support.settings import SettingsEdit, copy_keys, shadows_a_folder

_TOOLS_IN_PACKAGE = ("jest", "vitest", "mocha", "ava", "eslintConfig", "c8", "nyc")
# These say where code is and what it may use. They excuse nothing.
_HARMLESS_COMPILER_OPTIONS = (
    *("target", "lib", "jsx", "jsxImportSource", "module", "moduleResolution", "paths", "baseUrl", "types"),
    *("esModuleInterop", "resolveJsonModule", "allowImportingTsExtensions", "outDir", "declaration"),
)
_TEST_KEY = re.compile(r"""\btest\b["']?\s*[:,}]""")


def restore_package(edit: SettingsEdit) -> str:
    """The tools' settings go back, and so do the scripts that the check runs, with their hooks."""
    old, restored = json.loads(edit.old), json.loads(edit.new)
    copy_keys(old, restored, _TOOLS_IN_PACKAGE)
    for script in old.get("scripts", {}).keys() & edit.scripts:
        with_hooks = (f"pre{script}", script, f"post{script}")
        copy_keys(old["scripts"], restored.setdefault("scripts", {}), with_hooks)
    if restored == json.loads(edit.new):
        return edit.new
    return json.dumps(restored, indent=2)


def restore_tsconfig(edit: SettingsEdit) -> str:
    """All goes back but the harmless compiler options."""
    restored, new = json.loads(as_plain_json(edit.old)), json.loads(as_plain_json(edit.new))
    options, new_options = restored.setdefault("compilerOptions", {}), new.setdefault("compilerOptions", {})
    harmless = list(_HARMLESS_COMPILER_OPTIONS)
    if _redirects_an_alias(options, new_options):
        harmless.remove("paths")
    copy_keys(new_options, options, harmless)
    if restored == new:
        return edit.new
    return json.dumps(restored, indent=2)


def _redirects_an_alias(old_options: dict[str, Any], new_options: dict[str, Any]) -> bool:
    for alias, folders in old_options.get("paths", {}).items():
        if shadows_a_folder(folders, new_options.get("paths", {}).get(alias, [])):
            return True
    return False


def restore_vite_config(edit: SettingsEdit) -> str:
    """It is a program and cannot be merged, so it goes back whole if Vitest's part of it has changed."""
    if _vitest_part(edit.old) == _vitest_part(edit.new):
        return edit.new
    return edit.old


def _vitest_part(config: str) -> str:
    """The key `test` with its value; all from there on, if its end cannot be told."""
    key = _TEST_KEY.search(config)
    if not key:
        return ""
    rest, depth = config[key.start() :], 0
    for index, character in enumerate(rest):
        if character == "{":
            depth += 1
        elif character == "}":
            depth -= 1
        else:
            continue
        if depth == 0:
            return rest[: index + 1]
    return rest
