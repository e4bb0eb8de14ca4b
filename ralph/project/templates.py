"""The prompt templates: ralph's own, overridden by those in .ralph/prompts/."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import DictLoader, StrictUndefined, TemplateNotFound, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import BaseModel

from ralph.model.errors import RalphError, did_you_mean
from ralph.system import files

OVERRIDES = Path(".ralph/prompts")
SUFFIX = ".md.j2"
ACCEPTED_SUFFIXES = (".j2", ".jinja", ".md")


class TemplateError(RalphError):
    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem} {fix}")
        self.problem = problem


class Sandbox(ImmutableSandboxedEnvironment):
    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """A template may use only the fields of a model, as Pydantic's methods can read files."""
        if isinstance(obj, BaseModel):
            return attr in type(obj).model_fields
        return super().is_safe_attribute(obj, attr, value)


class Templates:
    """Sources by name, such as "implement". They are read once, so that no agent can change them mid-run."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self.sources = dict(sources)
        self._jinja = Sandbox(
            loader=DictLoader(self.sources),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self._jinja.filters["fenced"] = fenced

    @staticmethod
    def load(root: Path) -> "Templates":
        return Templates(_read(files.bundled("prompts")) | _read(root / OVERRIDES))

    def check_syntax(self) -> None:
        """Find an error in the user's templates now, rather than when one is first needed."""
        bundled = _read(files.bundled("prompts"))
        for name, source in self.sources.items():
            if source == bundled.get(name):
                continue
            try:
                self._jinja.get_template(name)
            except TemplateSyntaxError:
                self.render(name)  # raises it again, as a TemplateError

    def render(self, name: str, /, **values: Any) -> str:
        try:
            return self._jinja.get_template(name).render(values)
        except Exception as error:  # a user's template can raise anything
            raise TemplateError(
                _problem(name, error, values),
                f"Mend it in {OVERRIDES}/, or delete it there. It can use: {', '.join(sorted(values))}.",
            ) from None


def _problem(name: str, error: Exception, values: Mapping[str, Any]) -> str:
    where, message = name, str(error)
    if isinstance(error, TemplateSyntaxError):
        where += f":{error.lineno}"
    elif isinstance(error, TemplateNotFound):
        message = f'there is no template called "{error.name}"'
    problem = f"The template {where} cannot be rendered: {message.rstrip('.')}."
    if "' is undefined" in message:  # Jinja gives the name only in its message: "'stroy' is undefined"
        problem += did_you_mean(message.split("'")[1], values)
    return problem


def fenced(text: str, language: str = "text") -> str:
    """The text as a code block that nothing in it can close."""
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _read(folder: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.glob("[!.]*") if path.suffix in ACCEPTED_SUFFIXES)
    if pipe := next(filter(Path.is_fifo, paths), None):
        raise RalphError(f"{pipe} is a named pipe, and not a template. Remove it.")
    return {path.name.split(".")[0]: path.read_text("utf-8-sig", errors="replace") for path in paths}
