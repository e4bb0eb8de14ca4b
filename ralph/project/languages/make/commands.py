"""Follows `make` into the recipes of its targets."""

from ralph.project.languages.make.makefile import MAKEFILES, Makefile
from ralph.project.languages.support.following import Invocation, Tracer, is_inside, join, working_folder
from ralph.project.languages.support.shell_words import pick_options

_MOST_TARGETS = 200


def follow_make(tracer: Tracer, call: Invocation) -> None:
    options, words = pick_options(call.arguments, with_value={"-C", "--directory", "-f", "--file"})
    cwd = working_folder(call.cwd, options)
    named_files = [value for name, value in options if name in ("-f", "--file")]
    makefile = _load(tracer, named_files or list(MAKEFILES), cwd)
    # The other words set a variable, or are the number after -j.
    targets = [word for word in words if "=" not in word and not word.isdigit()]
    seen: set[str] = set()

    def follow(target: str) -> None:
        if target in seen or len(seen) > _MOST_TARGETS:
            return
        seen.add(target)
        with tracer.group("in turn"):
            with tracer.group("all"):  # as ralph asks make to keep going
                for name in filter(makefile.has, makefile.prerequisites(target)):
                    follow(name)
            for line in makefile.recipe(target):
                tracer.follow_shell(line, cwd)

    with tracer.group("all"):
        for target in targets or [makefile.default_target]:
            if not makefile.has(target) and is_inside(join(cwd, target)):
                tracer.trace.missing.add(f"make {target}")
            follow(target)


def _load(tracer: Tracer, names: list[str], cwd: str) -> Makefile:
    """The first of these files that has any text. Each file that is read counts as executed."""

    def read(name: str) -> str:
        text = tracer.text(join(cwd, name))
        if text is None:
            return ""
        tracer.trace.executed.add(join(cwd, name))
        return text

    for name in names:
        if text := read(name):
            return Makefile(text, include=read)
    return Makefile("", include=read)
