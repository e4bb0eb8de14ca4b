"""just. ralph makes no checks of its recipes, but names them among what it has left out."""

import re

from ralph.project.languages.base import Commands, Language
from ralph.project.languages.support.detecting import Folder

_JUSTFILES = ("justfile", "Justfile", ".justfile")
# "lint:" or "@test *options: build", but not "version := '1'", nor a private "_helper:"
_RECIPE = re.compile(r"^@?([A-Za-z][\w-]*)(?: [^:\n]*)?:(?!=)", re.MULTILINE)


class Just(Language):
    commands = Commands(usual_programs=("just",))

    def tasks(self, folder: Folder) -> list[str]:
        text = next(filter(None, map(folder.text, _JUSTFILES)), "")
        return [f"just {name}" for name in _RECIPE.findall(text)]


LANGUAGE = Just()
