"""`--help` in the user's terms. Typer's own shows Python's types, and puts brackets around "[ID]" again."""

from typing import Any

from typer.core import TyperCommand


class Command(TyperCommand):
    """Shows an argument as its `metavar` spells it, and leaves defaults to the help text."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        names = [argument.metavar for argument in self._of_kind("argument", ctx)]
        return ["[OPTIONS]", *names]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [(argument.metavar, argument.help) for argument in self._of_kind("argument", ctx)]
        options = [_option_row(option, ctx) for option in self._of_kind("option", ctx)]
        for title, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def _of_kind(self, kind: str, ctx: Any) -> list[Any]:
        return [param for param in self.get_params(ctx) if param.param_type_name == kind]


def _option_row(option: Any, ctx: Any) -> tuple[str, str]:
    spellings, _ = option.get_help_record(ctx)
    if option.multiple:
        return spellings, f"{option.help} May be repeated."
    return spellings, option.help
