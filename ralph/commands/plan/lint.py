"""Finds stories that an agent could misread, or that nothing would judge."""

import re
from collections.abc import Iterator

from ralph.model.browser_steps import has_assertion
from ralph.model.policy import ReviewWhen
from ralph.model.story import Story
from ralph.model.text import listed, one_line
from ralph.project.languages import gather
from ralph.project.prd.file import Prd
from ralph.project.toolchain import Toolchain

_MOST_CRITERIA = 12
_MOST_WORDS = 700
LONGEST_PLANNED_CHECK = 160
_MOST_WORDS_OF_A_VAGUE_CRITERION = 10
_VAGUE_PHRASES = [
    re.compile(phrase, re.IGNORECASE)
    for phrase in (
        # "Search works correctly", "Handles errors gracefully"
        r"\b(works?|working|functions?|behaves?|handle[ds]?|renders?|displays?|implemented)( \w+)? "
        r"(correctly|properly|well|fine|as expected|as intended|appropriately|gracefully|smoothly)\b",
        # "The page looks good"
        r"\b(looks?|feels?) (good|nice|great|right|better|modern|clean)\b",
        # "The form is easy to use"
        r"\b(user-friendly|intuitive|easy to use|seamless(ly)?|best practices|high[- ]quality|clean code)\b",
        # "Good UX"
        r"\b(good|great|nice|better|improved?) (ux|ui|user experience|performance|design)\b",
        # "Search is fast."
        r"\b(is|are|be) (fast|quick|performant|robust|secure|scalable|clean|nice)\W*$",
        # "Handles edge cases"
        r"\bhandles? (all )?(edge cases|errors)\W*$",
        # "It works", "TBD"
        r"^\W*(((it|everything|this|(the )?feature) )?(should )?works?|done|tbd|todo)\W*$",
    )
]
# Something that a reader could look for: a number, code, a quotation, or an explanation.
_CONCRETE = re.compile(r"[\d`\"“(]|: \S")
_WORD = re.compile(r"[^\W_]+")
_BOILERPLATE_WORDS = """
    all the existing unit and or no any still must should without with are is code project run
    type types typecheck typechecks typechecking check checks checking lint linter linting test tests suite
    build builds ci pass passes passing succeed succeeds successfully green clean errors warnings regressions
    compiles verify in browser using dev skill
"""
_BOILERPLATE = {*_BOILERPLATE_WORDS.split(), *gather(lambda language: language.commands.tool_names)}
_CANNOT_FAIL = re.compile(
    r"""
      \s* ( true | : | exit[ ]0 | echo\b[^|&;]* ) \s*        # echo done
    | .* ( \|\| | ; ) \s* ( true | : | exit[ ]0 ) \s*        # pytest || true
    """,
    re.VERBOSE | re.DOTALL,
)


def lint(prd: Prd, toolchain: Toolchain, review: ReviewWhen = "auto") -> list[str]:
    """Warnings about the open stories. Those that share a weakness share a line."""
    ids_by_weakness: dict[str, list[str]] = {}
    for story in prd.stories:
        if story.passes or story.skipped:
            continue
        for weakness in (*_weak_wording(story), *_weak_proof(story, toolchain, review)):
            ids_by_weakness.setdefault(weakness, []).append(story.id)
    return [f"{listed(ids, 40)}: {weakness}" for weakness, ids in ids_by_weakness.items()]


def planners_faults(prd: Prd) -> Iterator[str]:
    """What a person may write, having tried it, but not a planner, which can run nothing."""
    for story in prd.stories:
        for check in story.checks:
            if len(check) > LONGEST_PLANNED_CHECK or "\n" in check.strip():
                yield (
                    f"{story.id}: the check `{one_line(check, 60)}` is too long to trust untried. "
                    "Leave it out, and say in the criteria what it was to show."
                )
        if story.browser and not has_assertion(story.browser):
            yield f"{story.id}: its browser steps expect nothing. End them with what the criterion promises."


def _weak_wording(story: Story) -> Iterator[str]:
    criteria = story.acceptance_criteria
    specific = [criterion for criterion in criteria if not _is_boilerplate(criterion)]
    if not criteria:
        yield "it has no acceptance criteria. Say what must hold when it is done."
    elif not specific:
        yield "its criteria are only boilerplate, which holds before any work. Say what this story changes."
    for criterion in criteria:
        if _is_vague(criterion):
            yield f'the criterion "{one_line(criterion, 80)}" is vague. Give an input and its result.'
    words = len(" ".join([story.description, *criteria]).split())
    if len(specific) > _MOST_CRITERIA or words > _MOST_WORDS:
        size = f"{len(criteria)} criteria, {words:,} words"
        yield f"it may be too large for one context window ({size}). Split it into smaller stories."


def _is_boilerplate(criterion: str) -> bool:
    """Whether it says no more than "All existing tests pass" and the like."""
    return all(word in _BOILERPLATE for word in _WORD.findall(criterion.lower()))


def _is_vague(criterion: str) -> bool:
    if _CONCRETE.search(criterion) or len(criterion.split()) > _MOST_WORDS_OF_A_VAGUE_CRITERION:
        return False
    return any(phrase.search(criterion) for phrase in _VAGUE_PHRASES)


def _weak_proof(story: Story, toolchain: Toolchain, review: ReviewWhen) -> Iterator[str]:
    never_failing = [check for check in story.checks if _CANNOT_FAIL.fullmatch(check)]
    for check in never_failing:
        yield f"the check `{one_line(check, 60)}` cannot fail, so it proves nothing. Test the new behaviour."
    if story.wants_browser and not story.browser and not toolchain.server:
        yield (
            'a criterion says "verify in browser", but there are no `browser` steps and no dev server. '
            "Add steps, and set `start` under [browser] in ralph.toml."
        )
    own_checks = set(story.checks) - {*never_failing, *toolchain.commands.values()}
    if review == "never" and not own_checks and not story.browser:
        yield (
            "nothing would prove it, as review is off. Add `checks` or `browser` steps that fail until it is "
            'done, or set `when = "auto"` under [review].'
        )
