"""After a review, ESLint looks only at the reviewer's files: the oldest in common use, and the newest."""

import json

import pytest
from harness import passed, replies, story, writes

pytestmark = pytest.mark.slow

FAULT = "debugger;\n"
RULES = {"no-debugger": "error", "no-console": "warn"}


@pytest.fixture(params=["oldest", "newest"])
def eslint(request, repo, node_modules, oldest_tools):
    """It is installed in the project, and ignores drafts/."""
    if request.param == "oldest":
        settings = {"root": True, "env": {"es2022": True}, "rules": RULES, "ignorePatterns": ["drafts/"]}
        repo.write({".eslintrc.json": json.dumps(settings)})
        node_modules = oldest_tools / "node_modules"
    else:
        settings = [{"ignores": ["drafts/"]}, {"rules": RULES}]
        repo.write({"eslint.config.js": f"module.exports = {json.dumps(settings)};\n"})
    (repo.root / "node_modules").symlink_to(node_modules)
    repo.write({"package.json": "{}", ".gitignore": "node_modules\n"})


@pytest.mark.parametrize("command", ["eslint .", "eslint src tests --max-warnings 0", "cd src && eslint ."])
def test_the_other_files_are_left_out(repo, eslint, check, command):
    repo.write({"src/app.js": FAULT, "tests/old.test.js": FAULT, "tests/new.test.js": "\n"})
    assert check(command).code == 1
    assert check(command, only=["tests/new.test.js"]).code == 0


@pytest.mark.parametrize("path", ["tests/new.test.js", "tests/src/new.test.js", "tests/i/a b.test.js"])
def test_a_fault_in_the_file_is_found(repo, eslint, check, path):
    repo.write({"src/app.js": "\n", "tests/[id]/old.test.js": "\n", path: FAULT})
    result = check("eslint .", only=[path])
    assert result.code == 1 and path in result.excerpt


@pytest.mark.parametrize(("command", "path"), [("eslint .", "drafts/a.js"), ("eslint src", "tests/a.js")])
def test_no_file_is_linted_that_the_check_would_pass_over(repo, eslint, check, command, path):
    repo.write({"src/app.js": "\n", path: FAULT})
    assert check(command, only=[path]).code == 0


def test_a_limit_on_warnings_counts_those_of_all_files(repo, eslint, check):
    repo.write({"src/app.js": "console.log(1);\n", "tests/new.test.js": "console.log(2);\n"})
    assert check("eslint . --max-warnings=1", only=["tests/new.test.js"]).code == 1


def test_a_reviewers_file_that_fails_the_lint_goes_back_to_it(repo, eslint):
    test = "require('node:test')('doubles', () => require('assert').equal(require('../app.js')(2), 4));\n"
    repo.configure(
        checks={"lint": "eslint .", "test": "node --test"}, review={"when": "auto"}, workspace={"setup": ""}
    )
    repo.prd(story())
    repo.commit(
        {"app.js": "module.exports = () => 0;\n", "tests/old.test.js": test.replace("(2), 4", "(0), 0")}
    )
    ruling = replies(criteria=[{"index": 1, "met": True, "tests": ["tests/new.test.js"]}])
    repo.script(
        *(writes({"tests/new.test.js": text}) + ruling for text in (FAULT + test, test)), role="review"
    )
    landed = passed(repo, writes({"app.js": "module.exports = (x) => 2 * x;\n"}))
    assert "no-debugger" in repo.prompts(role="review")[1]
    assert landed["criteria"][0]["evidence"] == "shown" and repo.read("tests/new.test.js") == test
