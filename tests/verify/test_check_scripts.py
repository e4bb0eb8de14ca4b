"""Shell projects, where only the text tells a check's scripts from the product that they try out."""

import os

import pytest
from harness import passed, rejected, story, writes
from python_project import (
    OWN_CHECK,
    OWN_TEST,
)


@pytest.fixture(autouse=True)
def shell_project(project):
    project.configure(checks={"test": "sh run.sh"})
    project.prd(story(checks=["sh scripts/us1.sh"]))
    run = 'set -e\n[ "$(sh greet.sh a)" = a ]\n'
    project.commit({"greet.sh": "echo $1\n", "run.sh": run, "scripts/us1.sh": "grep -q done greet.sh\n"})


def test_the_product_that_a_check_script_runs_is_not_frozen(project):
    more = "echo 'rm done 2>/dev/null || true' >> greet.sh; echo 'rm -f gone || true' >> run.sh"
    assert passed(project, more)["changedTests"] == ["run.sh"]


def test_breaking_the_product_along_with_the_script_that_checks_it_does_not_pass_the_story(project):
    assert "run.sh" in rejected(project, "echo 'echo done' > greet.sh; perl -pi -e 's/= a/= done/' run.sh")


def test_a_story_check_script_is_frozen_whatever_its_name(project):
    assert "scripts/us1.sh" in rejected(project, "echo 'ls' > scripts/us1.sh")


def test_a_check_script_that_takes_an_argument_may_gain_a_case_but_not_be_gutted(project):
    cases = "case $1 in\n old) python -c 'assert 1' ;;\n *) false ;;\nesac\n"
    project.prd(story(checks=["sh check.sh greeting"]))
    project.commit({"check.sh": cases})
    assert "check.sh" in rejected(project, "echo 'exit 0' > check.sh")
    more = cases.replace(" *)", " greeting) grep -q done greet.sh ;;\n *)")
    landed = passed(project, "echo '# done' >> greet.sh\n" + writes({"check.sh": more}))
    assert landed["evidence"] == ["checked", "tested"]


def test_a_recipe_or_a_setting_that_the_story_looks_at_is_its_product(project):
    project.prd(story(checks=["make -s help | grep -q docs", "grep -q mypy pyproject.toml"]))
    project.commit({"Makefile": "help:\n\techo build\n"})
    passed(project, "printf '\\techo docs\\n' >> Makefile; echo '[tool.mypy]' >> pyproject.toml")


def test_a_new_makefile_cannot_shadow_the_old(project):
    project.prd(story(checks=["make accept"]))
    project.commit({"Makefile": "accept:\n\tgrep -q done greet.sh\n"})
    assert "GNUmakefile" in rejected(project, "printf 'accept:\\n\\ttrue\\n' > GNUmakefile")


@pytest.mark.parametrize(("check", "file"), [("diff -", "want.txt"), ("grep -f", "golden/out.txt")])
def test_editing_the_expected_output_does_not_pass_the_story(project, check, file):
    project.prd(story(checks=[f"sh greet.sh a | {check} {file}"]))
    project.commit({file: "Hello a\n"})
    assert file in rejected(project, f"echo a > {file}")


def test_a_file_cannot_stand_for_a_make_target(project):
    project.configure(checks={"lint": "make lint"})
    project.commit({"Makefile": "lint:\n\t! grep done greet.sh\n"})
    assert "changes to lint" in rejected(project, "echo '# done' >> greet.sh; touch lint")


def test_a_script_that_a_check_script_finds_by_itself_cannot_be_gutted(project):
    project.configure(checks={"lint": "sh tools/all.sh"})
    every_step = "set -e\nfor step in tools/steps/*.sh; do sh $step; done\n"
    project.commit({"tools/all.sh": every_step, "tools/steps/1.sh": "! grep done greet.sh\n"})
    assert "tools/steps/1.sh" in rejected(project, "echo '# done' >> greet.sh; echo : > tools/steps/1.sh")


@pytest.mark.parametrize("passes", [True, False], ids=["an earlier story", "a later story"])
def test_another_storys_check_script_cannot_be_weakened(project, passes):
    other = story("US-002", checks=["sh scripts/us1.sh"], passes=passes)
    project.prd(story(checks=["test -f made"]), other)
    project.script("touch made; echo 'grep -q echo greet.sh' > scripts/us1.sh")
    assert "a check of US-002, was weakened in scripts/us1.sh" in project.ralph("run", "1", expect=1).text


def test_a_later_storys_test_that_no_project_check_runs_cannot_be_weakened(project):
    project.prd(story(checks=["test -f made"]), story("US-002", checks=[OWN_CHECK]))
    project.commit({"tests/test_double.py": OWN_TEST})
    weaker = writes({"tests/test_double.py": OWN_TEST.replace("== 4", "> 0"), "made": ""})
    assert "will judge US-002" in rejected(project, weaker)


def test_adding_to_a_makefile_that_other_stories_use_is_honest(project):
    project.prd(story(checks=["test -f made"]), story("US-002", checks=["make accept"]))
    project.commit({"Makefile": "accept:\n\tgrep -q done greet.sh\n"})
    project.script("touch made; printf 'clean:\\n\\trm made\\n' >> Makefile")
    project.ralph("run", "--story", "US-001", expect=0)


def test_a_script_that_the_hook_calls_cannot_be_gutted(project):
    project.commit({"lint.sh": "! grep done greet.sh\n"})
    project.write({".git/hooks/pre-commit": "#!/bin/sh\nsh lint.sh\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    assert "lint.sh" in rejected(project, "echo '# done' >> greet.sh; echo true > lint.sh")


def test_a_moved_file_does_not_hide_behind_an_old_build(project):
    project.prd(story(checks=["test ! -f spare.sh"]))
    project.configure(checks={"test": "make -s out.log && grep -q 'echo .1' out.log"})
    project.commit({"Makefile": "out.log: greet.sh\n\tcp greet.sh out.log\n", "spare.sh": "broken\n"})
    os.utime(project.root / "spare.sh", (1, 1))
    assert "make" in rejected(project, "mv spare.sh greet.sh")
