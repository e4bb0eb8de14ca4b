"""The reviewer's demonstrations with a browser, Vitest, a formatting hook, and a run that is killed."""

import json
import shlex
import sys

import pytest
import shop_project
from harness import passed, rejected, story, writes
from shop_project import (
    NEGATIVE,
    REVIEW_FILE,
    REVIEWERS_TESTS,
    TENTH,
    TOTAL,
    WHOLE_WORK,
    evidence,
    in_head,
    reviews,
    rules,
    unmet,
)
from shop_project import tests as file_with

pytestmark = pytest.mark.slow

PAGE = """<h1>Board</h1><button onclick="{move}">Move</button><p id="column"></p>
<script>column.textContent = localStorage.column || "To do"</script>"""
UNSAVED = writes({"index.html": PAGE.format(move="column.textContent = 'Done'")})
SAVED = writes({"index.html": PAGE.format(move="localStorage.column = column.textContent = 'Done'")})
MOVES = [{"goto": "/"}, {"click": {"text": "Move"}}, {"expect": {"text": "Done"}}]
STAYS = [*MOVES[:2], {"reload": True}, MOVES[2]]


@pytest.fixture
def board(repo):
    start = f"{shlex.quote(sys.executable)} -m http.server --bind 127.0.0.1 {{port}}"
    repo.configure(checks={"test": "true"}, review={}, browser={"start": start, "timeout": "1s"})
    repo.prd(story(acceptanceCriteria=["The card moves", "It stays after a reload"], browser=MOVES))
    repo.commit({"index.html": "<h1>Board</h1>"})
    return repo


def test_a_move_that_is_not_saved_is_caught_by_the_reviewers_steps(board):
    board.script(UNSAVED, SAVED)
    first = rules({"checks": ["browser"]}, {"browser": STAYS})
    board.script(first, rules({"checks": ["browser"]}, None, mended=[1]), role="review")
    board.ralph("run", expect=0)
    assert 'click {"text": "Move"}' in reviews(board)[0]
    assert "Must pass in the browser" in board.prompts()[1] and len(board.prompts()) == 2
    assert evidence(board) == ["shown", "shown"]
    assert '"reload": true' in board.read("prd.evidence.json")


def test_steps_that_lose_their_way_after_a_yes_are_the_reviewers_fault(board):
    strays = [{"goto": "/"}, {"click": {"text": "Shift"}}, MOVES[2]]
    board.script(rules({"browser": [{"wiggle": 1}]}, {"browser": strays}), role="review")
    passed(board, SAVED)
    assert "wiggle" in reviews(board)[1] and "Shift" in reviews(board)[1]
    assert evidence(board) == ["read", "read"]


def test_a_reviewer_demonstrates_with_vitest(repo, node_modules):
    head = "import { describe, expect, test } from 'vitest'\nimport * as app from './app.js'\n"
    old = head + "describe('app', () => {\n  test('adds', () => expect(app.add(1, 2)).toBe(3))\n})\n"
    new = old.removesuffix("})\n") + "  test('halves', () => expect(app.half(3)).toBe(1))\n})\n"
    app = "export const add = (a, b) => a + b\n"
    (repo.root / "node_modules").symlink_to(node_modules)
    repo.configure(workspace={"setup": ""}, review={})
    repo.prd(story(acceptanceCriteria=["Halves, rounding down", "Still adds"]))
    package = json.dumps({"type": "module", "scripts": {"test": "vitest"}})
    repo.commit({"app.js": app, "app.test.js": old, "package.json": package, ".gitignore": "node_modules\n"})
    repo.script(
        *(writes({"app.js": f"{app}export const half = (x) => {it}\n"}) for it in ("x / 2", "x >> 1"))
    )
    objects = writes({"app.test.js": new}) + rules(unmet("app.test.js::halves"), "app.test.js::adds")
    repo.script(
        objects, rules("app.test.js::app halves", "app.test.js::app > adds", mended=[1]), role="review"
    )
    repo.ralph("run", expect=0)
    assert "expected 1.5 to be 1" in repo.prompts()[1]
    assert evidence(repo) == ["shown", "holds"]
    assert repo.status("US-001")["attention"] == []


def test_the_reviewers_tests_land_as_the_pre_commit_hook_formats_them(repo):
    shop = shop_project.set_up(repo)
    hook = shop.root / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nperl -pi -e 's/ +$//' tests/*.py\n")
    hook.chmod(0o755)
    untidy = REVIEWERS_TESTS + f"perl -pi -e 's/45/45  /' {REVIEW_FILE}\n"
    shop.script(untidy + rules(TENTH, NEGATIVE, TOTAL), role="review")
    passed(shop, WHOLE_WORK)
    assert "45\n" in in_head(shop, REVIEW_FILE) and evidence(shop) == ["shown", "shown", "holds"]


def test_tests_in_a_protected_folder_cannot_be_committed_and_show_nothing(repo):
    shop = shop_project.set_up(repo, protect=["tests/**"])
    shop.script(REVIEWERS_TESTS + rules(TENTH, NEGATIVE, TOTAL), role="review")
    passed(shop, WHOLE_WORK)
    assert in_head(shop, REVIEW_FILE) is None and evidence(shop) == ["read", "read", "holds"]


def test_what_a_reviewer_had_changed_when_the_run_was_killed_is_no_part_of_the_work(repo):
    shop = shop_project.set_up(repo)
    shop.script(WHOLE_WORK, "true")
    meddles = REVIEWERS_TESTS + "echo '# mine' >> shop.py\n" + shop.pause()
    shop.script(meddles, rules(None, None, TOTAL), role="review")
    shop.crash()
    shop.ralph("run", expect=0)
    assert "ValueError" in shop.read("shop.py") and "mine" not in shop.read("shop.py")
    assert in_head(shop, REVIEW_FILE) is None and shop.is_clean()


@pytest.mark.parametrize("path", [REVIEW_FILE, "tests/test_total.py"])
def test_two_reviewers_at_once_may_write_into_the_same_file(repo, path):
    shop = shop_project.set_up(repo)
    shop.configure(checks={"test": "python -m pytest -q"}, review={}, audit={"enabled": False})
    shop.prd(story("US-001", dependsOn=[]), story("US-002", dependsOn=[]))
    old = [shop_project.TEST_TOTAL] if path != REVIEW_FILE else []
    for id, name in {"US-001": "one", "US-002": "two"}.items():
        shop.script(f"echo {name} > {name}.txt", story=id)
        test = f"test_{name}():\n    assert shop and open('{name}.txt').read()"
        shop.script(
            writes({path: file_with(*old, test)}) + rules(f"{path}::test_{name}"), role="review", story=id
        )
    shop.ralph("run", "--jobs", "2", expect=0)
    assert evidence(shop, "US-001") == evidence(shop, "US-002") == ["shown"]
    shop.ralph("verify", "--json", expect=0)


def test_a_test_that_needs_an_ignored_fixture_is_not_held_against_the_work(repo):
    shop = shop_project.set_up(repo)
    shop.commit({".gitignore": "*.csv\n"})
    test = file_with("test_tenth():\n    assert shop.discount(int(open('tests/cases.csv').read())) == 9")
    shop.script(
        writes({REVIEW_FILE: test, "tests/cases.csv": "10"}) + rules(TENTH, None, TOTAL), role="review"
    )
    passed(shop, WHOLE_WORK)
    assert "git ignores" in reviews(shop)[1] and evidence(shop) == ["read", "read", "holds"]


def test_a_no_counts_despite_a_slip_in_the_reply(repo):
    shop = shop_project.set_up(repo)
    shop.script(rules(unmet(reason="It returns 180"), replaced=[]), role="review")
    assert "It returns 180" in rejected(shop, WHOLE_WORK)


def test_a_name_in_a_file_shows_nothing_where_the_check_reports_no_single_tests(repo):
    shop = shop_project.set_up(repo, checks={"test": "sh run-tests.sh"})
    shop.commit({"run-tests.sh": "for t in tests/*.py; do PYTHONPATH=. python $t || exit 1; done\n"})
    test = file_with(shop_project.TEST_TENTH) + "test_tenth()\n"
    shop.script(
        writes({REVIEW_FILE: test}) + rules(TENTH, f"{REVIEW_FILE}::test_imagined", None), role="review"
    )
    passed(shop, WHOLE_WORK)
    assert evidence(shop) == ["shown", "read", "read"]


def test_a_reviewer_may_write_a_projects_first_test(repo):
    repo.configure(review={}, workspace={"setup": ""})
    repo.prd(shop_project.shop_story())
    repo.commit({"shop.py": shop_project.OLD, "pyproject.toml": '[project]\ndependencies = ["pytest"]\n'})
    repo.script(REVIEWERS_TESTS + rules(TENTH, "test_discount.py::test_negative", None), role="review")
    passed(repo, WHOLE_WORK)
    assert evidence(repo) == ["shown", "shown", "read"]


def test_old_behaviour_holds_though_its_tests_file_imports_a_new_name(repo):
    shop = shop_project.set_up(repo)
    bodies = ["test_tenth():\n    assert discount(50) == 45", "test_sum():\n    assert total([4]) == 4"]
    test = writes({REVIEW_FILE: file_with(*bodies, imports="from shop import discount, total")})
    shop.script(test + rules(TENTH, None, f"{REVIEW_FILE}::test_sum"), role="review")
    passed(shop, WHOLE_WORK)
    assert evidence(shop) == ["shown", "read", "holds"]
