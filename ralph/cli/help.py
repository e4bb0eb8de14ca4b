"""`--help` in the user's terms: Typer's own shows Python's types, and brackets the brackets."""

from typing import Any

from typer.core import TyperCommand


class Command(TyperCommand):
    """An argument is shown as its `metavar` spells it, and defaults are left to the help text."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(argument.metavar for argument in self._of_kind("argument", ctx))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [(argument.metavar, argument.help) for argument in self._of_kind("argument", ctx)]
        options = [
            (option.get_help_record(ctx)[0], option.help + " May be repeated." * option.multiple)
            for option in self._of_kind("option", ctx)
        ]
        for title, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def _of_kind(self, kind: str, ctx: Any) -> list[Any]:
        return [param for param in self.get_params(ctx) if param.param_type_name == kind]
