"""A language is one file in ralph/project/languages, and no logic elsewhere knows its tools."""

import ast
import re
import shutil

import pytest
from harness import ROOT, rejected, story

TOY = r"""
import re

from ralph.project.languages.base import FileKinds, Language, TestRunner
from ralph.project.languages.support.detecting import Part
from ralph.project.languages.support.reports import ReportedTest


def read_toytest(output, root):
    if "toytest has finished" not in output:
        return None
    lines = re.findall(r"^(\S+) (\w+) is (right|wrong)$", output, re.M)
    outcomes = {"right": "passed", "wrong": "failed"}
    return [ReportedTest(file, name, outcomes[word]) for file, name, word in lines]


class Toy(Language):
    files = FileKinds(source=("*.toy", "*.claims"), tests=("*.claims",), manifests=("toy.project",))
    test_runners = (TestRunner(read_output=read_toytest, command_words=("toytest",)),)

    def detect(self, folder):
        if not folder.text("toy.project"):
            return None
        return Part(name="toy", tools="toytest", checks={"test": "toytest"})


LANGUAGE = Toy()
"""
# Each line of a .claims file is a test: a name, and a word that app.toy must have.
TOYTEST = """#!/bin/sh
code=0
for file in *.claims; do
    while read -r name word; do
        if grep -q "$word" app.toy; then verdict=right; else verdict=wrong; code=1; fi
        echo "$file $name is $verdict"
    done < "$file"
done
echo toytest has finished
exit $code
"""


@pytest.fixture
def toy_project(repo):
    """A project in a made-up language, and a copy of ralph that has one more file for it."""
    copy = repo.outside / "checkout"
    shutil.copytree(ROOT / "ralph", copy / "ralph")
    (copy / "prompts").symlink_to(ROOT / "prompts")
    (copy / "ralph/project/languages/toy.py").write_text(TOY)
    program = repo.outside / "bin/toytest"
    program.parent.mkdir()
    program.write_text(TOYTEST)
    program.chmod(0o755)
    repo.env |= {"PYTHONPATH": str(copy), "PATH": f"{program.parent}:{repo.env['PATH']}"}
    claims = {"hello.claims": "greets hello\n", "bye.claims": "parts goodbye\n"}
    repo.configure()
    repo.prd(story(checks=["toytest"]))
    repo.commit({"toy.project": "greeter", "app.toy": "hello\n", **claims})
    return repo


def test_one_new_file_gives_a_language_detected_checks_and_results_for_each_test(toy_project):
    toy_project.script("echo goodbye >> app.toy")
    text = toy_project.ralph("run", "1", expect=0).text
    assert "check test (detected): toytest" in text
    assert "1 test failed: bye.claims::parts" in text
    assert toy_project.status("US-001")["evidence"] == ["checked", "proven"]


def test_deleting_the_failing_test_of_a_newly_added_language_does_not_pass_the_story(toy_project):
    why = rejected(toy_project, "rm bye.claims")
    assert "deleted, skipped or deselected: bye.claims::parts" in why
    assert "Put back: bye.claims" in why


TOOL_NAME = re.compile(
    r"""(?<![a-z]) (
        pytest|unittest|conftest|mypy|pyright|ruff|pyproject|venv|pip|poetry|uv|pythonunbuffered
        |vitest|jest|eslint|tsc|tsconfig|package\W+json|node_modules|npm|npx|pnpm|yarn
        |cargo|clippy|rust|gofmt|go\W(test|vet|mod|pkg)|makefile
    ) (?![a-z])""",
    re.IGNORECASE | re.VERBOSE,
)
# Text that may name a tool, because it says nothing about the user's project.
ALLOWED_TEXT = re.compile(
    r"""npm[ ]install | npm[ ]run[ ]dev | pip[ ]install    # how to install ralph or an agent, and examples
    | ^npm_\[                                              # the shape of npm's access tokens
    """,
    re.VERBOSE,
)


def names_and_text(source):
    """The identifiers and strings of a module, less its docstrings and the comments in its patterns."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield re.sub(r"  # .*", "", node.value)


def test_no_logic_outside_the_languages_names_their_tools():
    found = []
    for path in sorted((ROOT / "ralph").rglob("*.py")):
        name = path.relative_to(ROOT).as_posix()
        if name.startswith(("ralph/project/languages/", "ralph/commands/demo")):  # the demo is in Python
            continue
        for text in names_and_text(path.read_text()):
            if TOOL_NAME.search(text) and not ALLOWED_TEXT.search(text):
                found.append(f"{name}: {text}")
    assert found == []
