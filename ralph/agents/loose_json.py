"""Reading JSON whose shape cannot be trusted, as a CLI may change its events in any release."""

import json
from dataclasses import dataclass
from typing import Any

_LARGEST_AMOUNT = 1e15


@dataclass(frozen=True)
class Json:
    """Parsed JSON of any shape. What is missing, or of the wrong type, reads as empty.

    A `path` is keys joined by dots, such as "usage.input_tokens".
    """

    value: Any = None

    @staticmethod
    def parse(text: str) -> "Json":
        try:
            return Json(json.loads(text))
        except (ValueError, RecursionError):
            return Json()

    def at(self, path: str) -> "Json":
        value = self.value
        for key in path.split("."):
            if not isinstance(value, dict):
                return Json()
            value = value.get(key)
        return Json(value)

    def text(self, path: str) -> str:
        value = self.at(path).value
        if not isinstance(value, str):
            return ""
        return value.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair

    def number(self, path: str) -> float | None:
        """An amount, which is never negative, NaN or absurdly large."""
        value: float = self.at(path).value
        if type(value) in (int, float) and 0 <= value < _LARGEST_AMOUNT:
            return value
        return None

    def count(self, *paths: str) -> int:
        """The sum of the amounts at these paths."""
        return int(sum(self.number(path) or 0 for path in paths))

    def each(self, path: str) -> list["Json"]:
        """The items of a list, or the values of an object."""
        value = self.at(path).value
        if isinstance(value, dict):
            return [Json(member) for member in value.values()]
        if isinstance(value, list):
            return [Json(item) for item in value]
        return []
