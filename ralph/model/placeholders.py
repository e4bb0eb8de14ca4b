"""`{port}`, `{ports.NAME}` and `{tmp}` in the settings of the app and its services."""

import re
from collections.abc import Mapping

APP = "app"
"""The dev server's name in `{ports.NAME}`, unless a service has taken it."""

_PLACEHOLDER = re.compile(r"(?<!\$)\{(port|tmp|ports\.[^{}\s]*)\}")  # ${tmp} is the shell's


def filled(text: str, values: Mapping[str, object]) -> str:
    return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), text)


def services_named_in(text: str) -> list[str]:
    return [name.removeprefix("ports.") for name in _PLACEHOLDER.findall(text) if name.startswith("ports.")]
