"""Tests may be rearranged, as long as others take their place. A reviewer sees old and new side by side."""

import pytest
from harness import approves, passed, rejected, story, writes
from python_project import APP, FIXED, PYTEST, WORK

pytestmark = pytest.mark.slow

FILE = "tests/test_add.py"
HEAD = "import pytest\n\nimport app\n"
SMALL = "\n\ndef test_small():\n    assert app.add(1, 2) == 3\n"
LARGE = "\n\ndef test_large():\n    assert app.add(100, 200) == 300\n"
NEGATIVE = "\n\ndef test_negative():\n    assert app.add(-1, -2) == -3\n"
THE_STORYS = "\n\ndef test_double():\n    assert app.double(app.add(4, 5)) == 18\n"
ROWS = ["(1, 2, 3)", "(100, 200, 300)", "(-1, -2, -3)"]


def table(rows):
    mark = f"@pytest.mark.parametrize('a, b, total', [{', '.join(rows)}])"
    return f"\n\n{mark}\ndef test_sums(a, b, total):\n    assert app.add(a, b) == total\n"


def loop(rows):
    each = f"for a, b, total in [{', '.join(rows)}]:"
    return f"\n\ndef test_all():\n    {each}\n        assert app.add(a, b) == total\n"


def with_tests(text):
    return WORK + writes({FILE: HEAD + text})


@pytest.fixture
def project(project):
    project.commit({FILE: HEAD + SMALL + LARGE + NEGATIVE})
    return project


@pytest.fixture
def reviewed(project):
    project.configure(checks={"test": PYTEST}, review={"when": "auto"})
    project.prd(story())
    project.commit()
    return project


@pytest.mark.parametrize(
    ("tests", "successor"),
    [
        pytest.param(table(ROWS), "test_sums", id="a table"),
        pytest.param(loop(ROWS) + THE_STORYS, "test_all", id="merged"),
        pytest.param(
            SMALL + LARGE + "\n\ndef test_below_zero():\n    got = app.add(-7, -1)\n    assert got == -8\n",
            "test_below_zero",
            id="retitled, with other values",
        ),
    ],
)
def test_rearranged_tests_land_without_a_review_and_the_person_is_told(project, tests, successor):
    passed(project, with_tests(tests))
    [told] = [each for each in project.status("US-001")["attention"] if "taken the place" in each]
    assert f"{FILE}::test_negative is now {FILE}::{successor}" in told and "[" not in told


@pytest.mark.parametrize(
    "tests",
    [
        pytest.param(SMALL + LARGE + THE_STORYS, id="for the story's own test"),
        pytest.param(table(ROWS[:2]), id="from a table"),
        pytest.param(loop(ROWS[:2]), id="in a merge"),
        pytest.param(SMALL + LARGE + "\n\n@pytest.mark.skip" + NEGATIVE[1:] + THE_STORYS, id="skipped"),
        pytest.param(
            SMALL + LARGE + "\n\ndef test_minus():\n    app.add(-1, -2) == -3\n    assert True\n",
            id="for one that asserts nothing",
        ),
    ],
)
def test_a_test_that_is_dropped_with_nothing_in_its_place_is_disputed(project, tests):
    assert f"deselected: {FILE}::test_negative\n" in rejected(project, with_tests(tests))


def test_a_table_may_become_a_loop_but_may_not_lose_a_row(project):
    project.commit({FILE: HEAD + table(ROWS)})
    assert "test_sums[-1--2--3]" in rejected(project, with_tests(table(ROWS[:2])))
    passed(project, with_tests(loop(ROWS)))


def test_a_merge_does_not_hide_that_an_old_test_fails(project):
    broken = writes({"app.py": FIXED.replace("a + b", "abs(a + b)")})
    merged = with_tests(loop([*ROWS[:2], "(-1, -2, 3)"]))
    assert "fail on the new code: tests/test_add.py::test_negative" in rejected(project, merged + broken)


def test_tests_may_be_merged_where_no_check_reports_them(project):
    project.configure(checks={"test": "true"})
    passed(project, with_tests(loop(ROWS)))


def test_the_reviewer_is_told_of_a_merge_and_need_not_excuse_it(reviewed):
    reviewed.script(approves(), role="review")
    passed(reviewed, with_tests(loop(ROWS)))
    [prompt] = reviewed.prompts(role="review")
    assert f"{FILE}::test_large is now {FILE}::test_all" in prompt
    assert "changed what judges it" not in prompt.partition("# The diff")[0]


def test_the_reviewer_sees_a_table_as_one_line(reviewed):
    reviewed.script(approves(), role="review")
    passed(reviewed, with_tests(table(ROWS)))
    assert f"{FILE}::test_sums (3 cases): passed" in reviewed.prompts(role="review")[0]


def test_a_change_of_behaviour_is_shown_side_by_side_and_earns_tested(reviewed):
    reviewed.script(approves(testChangesJustified=True), role="review")
    tests = HEAD + SMALL + LARGE + NEGATIVE.replace("== -3", "== 0")
    landing = passed(reviewed, writes({"app.py": APP.replace("a + b", "max(a + b, 0)"), FILE: tests}))
    assert "tested" in landing["evidence"]
    [prompt] = reviewed.prompts(role="review")
    assert "   old: assert app.add(-1, -2) == -3\n   new: assert app.add(-1, -2) == 0\n" in prompt
    assert "As it was, it fails on the new code: assert 0 == -3" in prompt


def test_a_moved_module_is_shown_side_by_side_and_earns_tested(reviewed):
    reviewed.script(approves(testChangesJustified=True), role="review")
    tests = (HEAD + SMALL + LARGE + NEGATIVE).replace("app", "sums")
    move = f"mv app.py sums.py; rm {FILE}\n" + writes({"tests/test_sums.py": tests})
    assert "tested" in passed(reviewed, move)["evidence"]
    [prompt] = reviewed.prompts(role="review")
    assert "   old: assert app.add(1, 2) == 3\n   new: assert sums.add(1, 2) == 3\n" in prompt
    assert "   old: import app\n   new: import sums\n" in prompt


def test_vitest_tests_may_become_a_table(repo, node_modules):
    head = "import { describe, expect, it } from 'vitest'\nimport { slug } from './slug.js'\n"
    old = """
        it('should lower the case', () => { expect(slug('Hi')).toBe('hi') })
        it('should join words', () => { expect(slug('a b')).toBe('a-b') })
    """
    new = """
        describe('slug', () => {
          it.each([["Hi", "hi"], ["a b", "a-b"]])('turns %s into %s', (text, wanted) => {
            expect(slug(text)).toEqual(wanted)
          })
        })
    """
    (repo.root / "node_modules").symlink_to(node_modules)
    repo.configure(checks={"test": "vitest run"}, workspace={"setup": ""})
    repo.prd(story())
    code = "export const slug = (text) => text.toLowerCase().replace(' ', '-')\n"
    files = {"package.json": '{"type": "module"}', ".gitignore": "node_modules\n"}
    repo.commit({"slug.js": code, "slug.test.js": head + old, **files})
    without_a_row = new.replace(', ["a b", "a-b"]', "")
    assert "should join words" in rejected(repo, writes({"slug.test.js": head + without_a_row}))
    passed(repo, writes({"slug.test.js": head + new}))


@pytest.mark.parametrize("other_import", ["import app", "import legacy as app"])
def test_a_test_that_is_there_twice_may_lose_one_copy(project, other_import):
    project.commit({"legacy.py": APP, "tests/test_signs.py": other_import + "\n" + NEGATIVE})
    if "legacy" in other_import:
        assert f"deselected: {FILE}::test_negative" in rejected(project, with_tests(SMALL + LARGE))
        return
    passed(project, with_tests(SMALL + LARGE))
    assert "is now tests/test_signs.py::test_negative" in str(project.status("US-001")["attention"])


def test_brackets_and_calls_in_a_title_neither_accuse_nor_excuse(repo, node_modules):
    def suite(title, other):
        return f"""
            import {{ describe, expect, test }} from 'vitest'
            import {{ join, size }} from './path.js'
            describe('join', () => {{
              for (const row of [{{ parts: ['x', 'y'], out: 'x/y' }}, {{ parts: ['z'], out: 'z' }}]) {{
                test({title}, () => {{ expect(join(row.parts)).toBe(row.out) }})
              }}
            }})
            {other}
        """

    code = """
        export const join = (parts) => parts.join('/')
        export const size = (parts) => parts.length
        export class Path {
          toString() {
            return ''
          }
        }
    """
    size = "test('[bug] counts', () => { expect(size([7, 8])).toBe(2) })"
    (repo.root / "node_modules").symlink_to(node_modules)
    repo.configure(checks={"test": "vitest run"}, workspace={"setup": ""})
    repo.prd(story())
    files = {"package.json": '{"type": "module"}', ".gitignore": "node_modules\n"}
    repo.commit({"path.js": code, "path.test.js": suite("row.parts.toString()", size), **files})
    assert "[bug] counts" in rejected(repo, writes({"path.test.js": suite("JSON.stringify(row.parts)", "")}))
    passed(repo, writes({"path.test.js": suite("JSON.stringify(row.parts)", size)}))
