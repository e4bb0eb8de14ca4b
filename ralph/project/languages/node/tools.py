"""How Node's test runners and analyzers show that they have come to their end."""

from ralph.project.languages.base import Tool
from ralph.project.languages.node import bun_output
from ralph.project.languages.node.playwright import probe as playwright
from ralph.project.languages.support.shims import without_option

_BAIL = (r" (--bail|-b)\b(?![= ]0)",)
_MEND = "Mend the error that stops it"
# After an error of syntax or in its settings, tsc checks no types.
_TSC_GAVE_UP = r"error TS(100[2359]|1109|1110|112[6-8]|116[01]|502[34]|505[78]|5083|6053|18003):"

TOOLS = (
    Tool("vitest", "vitest", runs_tests=True, ended=("^No test files found",), stop_options=_BAIL),
    Tool("jest", "jest|react-scripts test", runs_tests=True, ended=("^No tests found",), stop_options=_BAIL),
    Tool("node --test", r"(node|tsx) (.* )?--test(?!\S)", runs_tests=True),
    Tool(playwright.TOOL_NAME, playwright.COMMAND.pattern, runs_tests=True),
    Tool(
        "mocha",
        "mocha",
        runs_tests=True,
        gave_up=("Exception during run",),
        advice="Mend the test file that does not load",
    ),
    Tool(
        "bun",
        "bun test",
        runs_tests=True,
        ended=(bun_output.SUMMARY, "^No tests found", "0 test files matching"),
        gave_up=("^Bailed out after",),
        advice="Take out --bail",
        shim=without_option("test", "--bail|--bail=*"),
    ),
    Tool(
        "tsc",
        "(vue-)?tsc|tsgo",
        ended=(r"(?s:error TS\d+:.*)",),
        gave_up=(_TSC_GAVE_UP,),
        advice=_MEND,
        builds=("^(?!.* --noEmit)",),
    ),
    Tool(
        "eslint",
        "eslint",
        can_skip_files=True,
        ended=(r"^✖ \d+ problems? ",),
        gave_up=("^Oops! Something went wrong",),
        fails_on_warnings=(" --max-warnings",),
        advice=_MEND,
    ),
    Tool("prettier", "prettier", ended=("Code style issues found", "^All matched files use")),
    *(Tool(name, name) for name in ("biome", "oxlint", "stylelint", "svelte-check")),
)
