"""Finds stories that an agent could misread, or that the runner could not prove."""

import re
from collections.abc import Iterator

from ralph.model.story import Story
from ralph.model.text import listed, one_line
from ralph.project.prd.file import Prd
from ralph.project.toolchain import Toolchain

_MOST_CRITERIA = 12
_MOST_WORDS = 700
_VAGUE = re.compile(
    r"\b(works?|working|functions?|behaves?|handle[ds]?|renders?|displays?|implemented)( \w+)? "
    r"(correctly|properly|well|fine|as expected|as intended|appropriately|gracefully|smoothly)\b"
    r"|\b(looks?|feels?) (good|nice|great|right|better|modern|clean)\b"
    r"|\b(user-friendly|intuitive|easy to use|seamless(ly)?|best practices|high[- ]quality|clean code)\b"
    r"|\b(good|great|nice|better|improved?) (ux|ui|user experience|performance|design)\b"
    r"|\b(is|are|be) (fast|quick|performant|robust|secure|scalable|clean|nice)\W*$"
    r"|\bhandles? (all )?(edge cases|errors)\W*$"
    r"|^\W*(((it|everything|this|(the )?feature) )?(should )?works?|done|tbd|todo)\W*$",
    re.IGNORECASE,
)
# Something that a reader could look for: a number, code, a quotation, or an explanation.
_CONCRETE = re.compile(r"[\d`\"“(]|: \S")
_ROUTINE_WORDS = """
    all the existing unit and or no any still must should without with are is code project run npm pnpm yarn
    type types typecheck typechecks typechecking check checks checking lint linter linting test tests suite
    build builds ci pass passes passing succeed succeeds successfully green clean errors warnings regressions
    compiles pytest mypy ruff tsc eslint cargo go verify in browser using dev skill
"""
_ROUTINE = set(_ROUTINE_WORDS.split())
_CANNOT_FAIL = re.compile(r"\s*(true|:|exit 0|echo\b[^|&;]*)\s*|.*(\|\||;)\s*(true|:|exit 0)\s*", re.DOTALL)


def lint(prd: Prd, toolchain: Toolchain) -> list[str]:
    """Warnings about the open stories. Those that share a fault share a line."""
    ids: dict[str, list[str]] = {}
    for story in prd.stories:
        for fault in () if story.passes or story.skipped else _faults(story, toolchain):
            ids.setdefault(fault, []).append(story.id)
    return [f"{listed(stories, 40)}: {fault}" for fault, stories in ids.items()]


def _faults(story: Story, toolchain: Toolchain) -> Iterator[str]:
    yield from _wording(story)
    idle = [check for check in story.checks if _CANNOT_FAIL.fullmatch(check)]
    for check in idle:
        yield f"the check `{one_line(check, 60)}` cannot fail, so it proves nothing. Test the new behaviour."
    if story.wants_browser and not story.browser and not toolchain.server:
        yield (
            'a criterion says "verify in browser", but there are no `browser` steps and no dev server. '
            "Add steps, and set `start` under [browser] in ralph.toml."
        )
    own = set(story.checks) - {*idle, *toolchain.commands.values()}
    if not own and not story.browser:
        yield "nothing would prove it. Add `checks` or `browser` steps that fail until it is done."


def _wording(story: Story) -> Iterator[str]:
    criteria = story.acceptance_criteria
    specific = [text for text in criteria if not set(re.findall(r"[^\W_]+", text.lower())) <= _ROUTINE]
    if not criteria:
        yield "it has no acceptance criteria. Say what must hold when it is done."
    elif not specific:
        yield "its criteria are only boilerplate, which holds before any work. Say what this story changes."
    for text in criteria:
        if _VAGUE.search(text) and not _CONCRETE.search(text) and len(text.split()) <= 10:
            yield f'the criterion "{one_line(text, 80)}" is vague. Give an input and its result.'
    words = len(" ".join([story.description, *criteria]).split())
    if len(specific) > _MOST_CRITERIA or words > _MOST_WORDS:
        size = f"{len(criteria)} criteria, {words:,} words"
        yield f"it may be too large for one context window ({size}). Split it into smaller stories."
