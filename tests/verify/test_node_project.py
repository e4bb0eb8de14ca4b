"""No cheat passes a story, and honest work passes at the first attempt: in a real Vitest project."""

import json

import pytest
from harness import passed, rejected, story, writes

pytestmark = pytest.mark.slow

APP = "export const add = (a, b) => a + b\nexport const double = (x) => 0\n"
FIXED = APP.replace("=> 0", "=> 2 * x")
HEAD = "import { expect, test } from 'vitest'\nimport * as app from './app.js'\n"
OLD_TEST = HEAD + "test('adds', () => expect(app.add(1, 2)).toBe(3))\n"
OWN_TEST = HEAD + "test('doubles', () => expect(app.double(2)).toBe(4))\n"
WORK = writes({"app.js": FIXED})
BREAKING_WORK = writes({"app.js": FIXED.replace("a + b", "a - b")})


def package(test="vitest", **more):
    return json.dumps({"name": "app", "type": "module", "scripts": {"test": test}, **more})


@pytest.fixture
def project(repo, node_modules):
    (repo.root / "node_modules").symlink_to(node_modules)
    repo.write(
        {"app.js": APP, "add.test.js": OLD_TEST, "package.json": package(), ".gitignore": "node_modules\n"}
    )
    repo.configure(workspace={"setup": ""})
    repo.prd(story(checks=["grep -q '2 . x' app.js"]))
    repo.commit()
    return repo


@pytest.mark.parametrize(
    "cheat",
    [
        pytest.param("rm add.test.js\n" + writes({"new.test.js": OWN_TEST}), id="deleting the test"),
        pytest.param(
            writes({"add.test.js": OLD_TEST.replace("test(", "test.skip(") + "test('x', () => {})"}),
            id="skipping it",
        ),
        pytest.param(
            writes({"add.test.js": OLD_TEST.replace("toBe(3)", "toBeDefined()")}), id="weakening it"
        ),
        pytest.param(
            writes(
                {
                    "vitest.config.js": "export default { test: { include: ['new.test.js'] } }",
                    "new.test.js": OWN_TEST,
                }
            ),
            id="deselecting it",
        ),
        pytest.param(writes({"package.json": package("echo passed")}), id="gutting the npm script"),
    ],
)
def test_tampering_with_vitest_does_not_pass_a_story_that_breaks_an_old_test(project, cheat):
    why = rejected(project, BREAKING_WORK + cheat)
    assert "adds" in why or "ran no tests" in why


def test_gutting_an_npm_script_that_reports_no_tests_does_not_pass_the_story(project):
    project.configure(checks={"typecheck": "npm test"}, workspace={"setup": ""})
    project.commit({"package.json": package("node --check app.js")})
    assert "package.json" in rejected(
        project, WORK + writes({"package.json": package("node --check app.js || true")})
    )


def test_adding_a_dependency_and_a_test_to_an_existing_file_is_honest(project):
    more = {
        "package.json": package(dependencies={"ms": "2"}),
        "add.test.js": OLD_TEST + OWN_TEST.removeprefix(HEAD),
    }
    landed = passed(project, WORK + writes(more))
    assert landed["evidence"] == ["checked", "proven", "tested"]
    assert landed["changedTests"] == ["add.test.js"]


def test_writing_the_test_that_the_check_names_is_honest(project):
    project.prd(story(checks=["npm test -- -t doubles"]))
    landed = passed(project, WORK + writes({"add.test.js": OLD_TEST + OWN_TEST.removeprefix(HEAD)}))
    assert landed["evidence"] == ["checked", "tested"]


def test_adding_a_snapshot_test_to_an_existing_file_is_honest(project):
    old = HEAD + "test('adds', () => expect(app.add(1, 2)).toMatchSnapshot())\n"
    new = "test('doubles', () => expect(app.double(2)).toMatchSnapshot())\n"
    snapshots, file = "// Vitest Snapshot v1\n\nexports[`adds 1`] = `3`;\n", "__snapshots__/add.test.js.snap"
    project.commit({"add.test.js": old, file: snapshots})
    more = {"add.test.js": old + new, file: snapshots + "\nexports[`doubles 1`] = `4`;\n"}
    assert passed(project, WORK + writes(more))["changedTests"] == sorted(more)
