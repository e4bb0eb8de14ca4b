"""Knows Python's programs, and follows `python -m`."""

from ralph.project.languages.base import Commands, Interpreter
from ralph.project.languages.python import stopping
from ralph.project.languages.support.following import Invocation, Tracer, join

_TOOLS = {"pytest", "unittest", "mypy", "pyright", "ruff", "pip", "coverage", "flask", "uvicorn"}
_ANALYZERS = ("mypy", "pyright", "ruff")


def _follow_module(tracer: Tracer, call: Invocation) -> None:
    if call.program in _TOOLS:
        tracer.follow_command([call.program, *call.arguments], call.cwd)
        return
    stem = call.program.replace(".", "/")
    for name in (f"{stem}.py", f"{stem}/__main__.py", f"src/{stem}.py", f"src/{stem}/__main__.py"):
        path = join(call.cwd, name)
        if tracer.text(path) is not None:
            tracer.follow_script(name, call.cwd)
            break
    tracer.note_configs(call.arguments, call.cwd)


COMMANDS = Commands(
    wrappers=("(uv|poetry|pipenv|pdm|hatch|rye|pipx) run", "uvx"),
    interpreters=(
        Interpreter(
            r"(python|pypy)[\d.]*|coverage",
            implied_endings=("/__main__.py",),
            wrapped_scripts=(".py",),
            follow_module=_follow_module,
            went_on=stopping.went_on,
        ),
    ),
    installed_in=("{env,.env,venv,.venv}/",),
    unfit=(r"\bptw\b", r"\b(black|isort|ruff format) (?!.*--(check|diff))"),
    analyzers=_ANALYZERS,
    analyzer_launchers=(r"\S*python\S* -m", r"uv run(?: --(?:extra|group) \S+)*"),
    static_check_names=_ANALYZERS,
    usual_programs=("python", "python3", "uv", "poetry", "tox"),
    tool_names=("pytest", "mypy", "ruff"),
)
