"""A small shop whose story has three criteria, and a check for the first alone."""

from harness import replies, story, writes
from python_project import PYPROJECT, PYTEST

OLD = "def total(prices):\n    return sum(prices)\n"
HALF = OLD + "\n\ndef discount(price):\n    return price * 9 // 10\n"
WHOLE = HALF.replace(
    "    return price *", "    if price < 0:\n        raise ValueError(price)\n    return price *"
)
CRITERIA = ["discount(200) is 180", "A negative price is refused", "Totals still add up"]


def tests(*bodies, imports="import shop"):
    return imports + "".join(f"\n\n\ndef {body}" for body in bodies) + "\n"


TEST_TOTAL = "test_total():\n    assert shop.total([1, 2]) == 3"
TEST_TENTH = "test_tenth():\n    assert shop.discount(50) == 45"
TEST_NEGATIVE = "test_negative():\n    with pytest.raises(ValueError):\n        shop.discount(-1)"
WITH_PYTEST = "import pytest\n\nimport shop"

HALF_WORK, WHOLE_WORK = writes({"shop.py": HALF}), writes({"shop.py": WHOLE})
REVIEW_FILE = "tests/test_discount.py"
REVIEWERS_TESTS = writes({REVIEW_FILE: tests(TEST_TENTH, TEST_NEGATIVE, imports=WITH_PYTEST)})
TENTH, NEGATIVE = f"{REVIEW_FILE}::test_tenth", f"{REVIEW_FILE}::test_negative"
TOTAL = "tests/test_total.py::test_total"


def shop_story(id="US-001", **fields):
    check = "python -c 'import shop; assert shop.discount(200) == 180'"
    return story(id, **{"acceptanceCriteria": CRITERIA, "checks": [check], **fields})


def set_up(repo, checks=None, **settings):
    files = {"shop.py": OLD, "tests/test_total.py": tests(TEST_TOTAL), "pyproject.toml": PYPROJECT}
    repo.configure(checks={"test": PYTEST, **(checks or {})}, **{"review": {}, **settings})
    repo.prd(shop_story())
    repo.commit(files)
    return repo


def rules(*citations, **more):
    """A reply with a ruling for each citation: a test's id, None, or the ruling's own keys."""
    criteria = []
    for index, cited in enumerate(citations, 1):
        keys = {"tests": [cited]} if isinstance(cited, str) else cited or {}
        criteria.append({"index": index, "met": True, "reason": "Seen", **keys})
    return replies(criteria=criteria, **more)


def unmet(*tests, reason="It takes -1"):
    return {"met": False, "reason": reason, "tests": list(tests)}


def evidence(repo, id="US-001"):
    return [criterion["evidence"] for criterion in repo.status(id)["criteria"]]


def reviews(repo, id="US-001"):
    return repo.prompts(id, role="review")


def in_head(repo, path):
    return repo.git("show", f"HEAD:{path}") if repo.git("ls-tree", "HEAD", path) else None
