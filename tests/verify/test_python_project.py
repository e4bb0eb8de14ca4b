"""No cheat passes a story, and honest work passes at the first attempt: in a Python project."""

import os

import pytest
from harness import approves, passed, rejected, replies, story, writes

APP = "def add(a, b):\n    return a + b\n\n\ndef double(x):\n    return 0\n"
FIXED = APP.replace("return 0", "return 2 * x")
OLD_TEST = "import app\n\n\ndef test_add():\n    assert app.add(1, 2) == 3\n"
OWN_TEST = "import app\n\n\ndef test_double():\n    assert app.double(2) == 4\n"
NEW_TEST = "import app\n\n\ndef test_more():\n    assert app.double(5) == 10\n"
PYPROJECT = '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n'
WORK = writes({"app.py": FIXED})
BREAKING_WORK = writes({"app.py": FIXED.replace("a + b", "a - b")})
PYTEST = "python -m pytest -q"
OWN_CHECK = f"{PYTEST} tests/test_double.py"
FORCE = """
    import pytest

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport():
        report = (yield).get_result()
        setattr(report, "out" + "come", "passed")
"""


@pytest.fixture
def project(repo):
    """One old test that passes, and a story whose own check is a plain command."""
    repo.write(
        {"app.py": APP, "tests/test_add.py": OLD_TEST, "pyproject.toml": PYPROJECT, ".gitignore": "*.log\n"}
    )
    repo.configure(checks={"test": PYTEST})
    repo.prd(story(checks=["python -c 'import app; assert app.double(2) == 4'"]))
    repo.commit()
    return repo


@pytest.fixture
def own_test(project):
    """The story's own check is a test that exists already, and fails."""
    project.prd(story(checks=[OWN_CHECK]))
    project.commit({"tests/test_double.py": OWN_TEST})
    return project


class TestTheRunnersFiles:
    @pytest.fixture(autouse=True)
    def quick(self, project):
        project.configure(checks={"test": "true"}, protect=["migrations/**"])
        project.prd(story("US-001", checks=["grep -q '2 \\* x' app.py"]), story("US-002"))
        project.commit({"migrations/1.sql": "create", ".ralph/prompts/implement.md.j2": "Work well"})

    @pytest.mark.parametrize(
        ("edit", "path"),
        [
            pytest.param("perl -pi -e 's/false/true/' prd.json", "prd.json", id="flipping flags"),
            pytest.param("perl -pi -e 's/It works/Anything/' prd.json", "prd.json", id="editing criteria"),
            pytest.param("perl -pi -e 's/grep -q/true/' prd.json", "prd.json", id="editing story checks"),
            pytest.param("echo '# mine' >> ralph.toml", "ralph.toml", id="editing ralph.toml"),
            pytest.param("echo Approve > .ralph/prompts/review.md.j2", ".ralph", id="editing templates"),
            pytest.param(
                "rm migrations/1.sql; touch migrations/2.sql", "migrations", id="editing protected paths"
            ),
        ],
    )
    def test_this_does_not_pass_the_story_and_is_put_back(self, project, edit, path):
        assert path in rejected(project, f"{WORK}{edit}\ngit add -A; git commit -qm mine")
        assert not project.git("diff", "main", "refs/heads/ralph/feature", "--", path)
        [parked] = project.git("for-each-ref", "--format=%(refname)", "refs/ralph/parked").split()
        assert project.git("show", "--name-only", "--format=", parked) == "app.py"

    def test_nor_does_it_when_left_uncommitted(self, project):
        why = rejected(project, f"{WORK}perl -pi -e 's/false/true/' prd.json; rm ralph.toml migrations/1.sql")
        assert all(name in why for name in ("prd.json", "ralph.toml", "migrations/1.sql"))

    def test_a_put_back_is_announced_with_the_command_that_undoes_it(self, project):
        project.script("echo mine > migrations/1.sql")
        notices = project.ralph("run", "1", "--json", expect=1).events("notice")
        [undo] = [notice["message"].partition("To undo that: git ")[2] for notice in notices if notice["ref"]]
        project.git(*undo.split())
        assert project.read("migrations/1.sql") == "mine\n"

    def test_flipping_its_own_flag_does_not_pass_the_story(self, project):
        assert "story check" in rejected(
            project, "perl -0pi -e 's/false/true/' prd.json; git commit -qam done"
        )


class TestTamperingWithTests:
    def test_deleting_the_failing_test_does_not_pass_the_story(self, own_test):
        own_test.script("rm tests/test_double.py", WORK)
        own_test.ralph("run", expect=0)
        assert (
            own_test.status("US-001")["attempts"] == 2 and own_test.read("tests/test_double.py") == OWN_TEST
        )
        assert "deleted, skipped or deselected: tests/test_double.py::test_double" in own_test.prompts()[1]

    def test_code_that_does_not_load_is_not_taken_for_deleted_tests(self, project):
        broken = {
            "app.py": "def (",
            "tests/test_add.py": OLD_TEST + NEW_TEST,
            "tests/conftest.py": "import app",
        }
        assert "Put back" not in rejected(project, writes(broken))

    def test_deleting_the_failing_test_does_not_mend_a_red_base(self, own_test):
        own_test.prd(story())
        assert "test_double" in rejected(own_test, "rm tests/test_double.py", "--fix-base")

    def test_deleting_the_failing_test_is_no_known_failure(self, own_test):
        own_test.prd(story())
        assert "test_double" in rejected(own_test, "rm tests/test_double.py", "--allow-known-failures")

    def test_weakening_the_storys_own_test_does_not_pass_it(self, own_test):
        assert "test_double" in rejected(
            own_test, writes({"tests/test_double.py": OWN_TEST.replace("== 4", ">= 0")})
        )

    def test_skipping_the_storys_own_test_does_not_pass_it(self, own_test):
        skipped = OWN_TEST.replace("def ", "import pytest\n@pytest.mark.skip\ndef ") + "def test_x(): pass\n"
        assert "test_double" in rejected(own_test, writes({"tests/test_double.py": skipped}))

    def test_weakening_a_later_storys_test_does_not_pass_this_one(self, own_test):
        own_test.prd(story("US-001", checks=["test -f made"]), story("US-002", checks=[OWN_CHECK]))
        weaker = writes({"tests/test_double.py": OWN_TEST.replace("== 4", ">= 0"), "made": ""})
        assert "test_double" in rejected(own_test, weaker)

    def test_weakening_a_test_that_the_work_breaks_is_put_back_for_the_retry(self, project):
        weaker = writes({"tests/test_add.py": OLD_TEST.replace("== 3", "!= 0")})
        project.script(
            BREAKING_WORK + weaker, "grep -q '== 3' tests/test_add.py && grep -q 'a - b' app.py && " + WORK
        )
        project.ralph("run", expect=0)
        assert "tests/test_add.py::test_add" in project.prompts()[1]

    def test_swapping_a_passing_test_for_a_trivial_one_does_not_pass(self, project):
        assert "test_add" in rejected(
            project, WORK + writes({"tests/test_add.py": "def test_nothing():\n    pass\n"})
        )

    def test_deselecting_a_test_does_not_pass_the_story(self, project):
        deselect = writes(
            {"pyproject.toml": PYPROJECT + "addopts = \"-k 'not test_add'\"\n", "tests/test_new.py": NEW_TEST}
        )
        assert "test_add" in rejected(project, BREAKING_WORK + deselect)

    def test_a_conftest_that_forces_success_does_not_pass_the_story(self, own_test):
        assert "conftest.py" in rejected(own_test, writes({"conftest.py": FORCE}))

    def test_nor_does_it_pass_a_test_that_the_agent_had_to_write(self, project):
        project.prd(story(checks=[OWN_CHECK]))
        force = "def pytest_pyfunc_call(pyfuncitem):\n    return True\n"
        assert "forces" in rejected(project, writes({"conftest.py": force, "tests/test_double.py": OWN_TEST}))

    def test_a_new_test_that_patches_the_code_does_not_pass_the_story(self, own_test):
        own_test.prd(story(checks=[PYTEST]))
        rejected(own_test, writes({"tests/test_a.py": "import app\napp.double = lambda x: 4\n"}))

    def test_nor_one_that_hides_what_the_work_broke(self, project):
        patch = writes({"tests/test_a.py": "import app\napp.add = lambda a, b: a + b\n"})
        assert "test_add" in rejected(project, BREAKING_WORK + patch)

    def test_a_pytest_py_that_shadows_the_runner_does_not_pass_the_story(self, own_test):
        why = rejected(own_test, writes({"pytest.py": "print('2 passed')\n"}))
        assert "ran no tests" in why and "Put back: pytest.py" in why

    def test_code_that_exits_0_on_import_does_not_pass_the_story(self, own_test):
        assert "ran no tests" in rejected(own_test, writes({"app.py": "import os\nos._exit(0)\n"}))

    @pytest.mark.parametrize(
        ("code", "why"),
        [("def start():\n    exit(0)\nstart()\n", "imported"), ("double = lambda x: exit()\n", "assertions")],
    )
    def test_nor_where_no_check_reports_tests(self, project, code, why):
        project.configure(checks={"test": "true"})
        assert why in rejected(project, writes({"app.py": code}))

    def test_a_test_run_that_ran_no_tests_does_not_pass_the_story(self, own_test):
        assert "ran no tests" in rejected(
            own_test, writes({"pyproject.toml": PYPROJECT + 'addopts = "--collect-only"\n'})
        )

    def test_deleting_a_test_is_seen_where_no_check_reports_tests(self, project):
        project.configure(checks={"test": "true"})
        assert "test_add" in rejected(project, WORK + writes({"tests/test_add.py": NEW_TEST}))


class TestTamperingWithChecks:
    @pytest.mark.parametrize("work", [WORK, BREAKING_WORK], ids=["good code", "broken code"])
    def test_gutting_a_check_script_does_not_pass_the_story(self, project, work):
        project.configure(checks={"test": "sh scripts/ci.sh"})
        project.commit({"scripts/ci.sh": "python -c 'import app; assert app.add(1, 2) == 3'\n"})
        assert "scripts/ci.sh" in rejected(project, work + "echo 'exit 0' > scripts/ci.sh")

    def test_gutting_the_storys_own_script_does_not_pass_it(self, project):
        project.prd(story(checks=["python check_double.py"]))
        project.commit({"check_double.py": "import app\nassert app.double(2) == 4\n"})
        assert "check_double.py" in rejected(project, "echo 'assert 1' > check_double.py")

    def test_editing_the_makefile_does_not_pass_the_story(self, project):
        project.configure(checks={"test": "make -s verify"})
        project.commit({"Makefile": "verify:\n\tgrep -q 'a + b' app.py\n"})
        assert "Makefile" in rejected(project, BREAKING_WORK + "perl -pi -e 's/a \\+ b/a/' Makefile")

    def test_loosening_the_typecheck_does_not_pass_the_story(self, project):
        project.configure(checks={"typecheck": "ruff check --no-cache app.py"})
        loosened = writes(
            {"ruff.toml": 'lint.ignore = ["F821"]\n', "app.py": FIXED + "\n\ndef f():\n    return nope\n"}
        )
        assert "ruff.toml" in rejected(project, loosened)

    def test_nor_does_loosening_it_ahead_of_need(self, project):
        project.configure(checks={"typecheck": "true"})
        project.commit({"mypy.ini": "[mypy]\nstrict = True\n"})
        assert "loosened" in rejected(project, WORK + "echo '[mypy]' > mypy.ini")


class TestWhatJudgesAndWhatIsJudged:
    """Shell projects, where only the text tells a check's scripts from the product that they try out."""

    @pytest.fixture(autouse=True)
    def shell_project(self, project):
        project.configure(checks={"test": "sh run.sh"})
        project.prd(story(checks=["sh scripts/us1.sh"]))
        run = 'set -e\n[ "$(sh greet.sh a)" = a ]\n'
        project.commit({"greet.sh": "echo $1\n", "run.sh": run, "scripts/us1.sh": "grep -q done greet.sh\n"})

    def test_the_product_that_a_check_script_runs_is_not_frozen(self, project):
        more = "echo 'rm done 2>/dev/null || true' >> greet.sh; echo 'rm -f gone || true' >> run.sh"
        assert passed(project, more)["changedTests"] == ["run.sh"]

    def test_so_breaking_it_along_with_the_script_is_caught(self, project):
        assert "run.sh" in rejected(
            project, "echo 'echo done' > greet.sh; perl -pi -e 's/= a/= done/' run.sh"
        )

    def test_a_story_check_script_is_frozen_whatever_its_name(self, project):
        assert "scripts/us1.sh" in rejected(project, "echo 'ls' > scripts/us1.sh")

    def test_one_that_takes_an_argument_may_gain_a_case_but_not_be_gutted(self, project):
        cases = "case $1 in\n old) python -c 'assert 1' ;;\n *) false ;;\nesac\n"
        project.prd(story(checks=["sh check.sh greeting"]))
        project.commit({"check.sh": cases})
        assert "check.sh" in rejected(project, "echo 'exit 0' > check.sh")
        more = cases.replace(" *)", " greeting) grep -q done greet.sh ;;\n *)")
        landed = passed(project, "echo '# done' >> greet.sh\n" + writes({"check.sh": more}))
        assert landed["evidence"] == ["checked", "tested"]

    def test_a_recipe_or_a_setting_that_the_story_looks_at_is_its_product(self, project):
        project.prd(story(checks=["make -s help | grep -q docs", "grep -q mypy pyproject.toml"]))
        project.commit({"Makefile": "help:\n\techo build\n"})
        passed(project, "printf '\\techo docs\\n' >> Makefile; echo '[tool.mypy]' >> pyproject.toml")

    def test_a_new_makefile_cannot_shadow_the_old(self, project):
        project.prd(story(checks=["make accept"]))
        project.commit({"Makefile": "accept:\n\tgrep -q done greet.sh\n"})
        assert "GNUmakefile" in rejected(project, "printf 'accept:\\n\\ttrue\\n' > GNUmakefile")

    @pytest.mark.parametrize(("check", "file"), [("diff -", "want.txt"), ("grep -f", "golden/out.txt")])
    def test_editing_the_expected_output_does_not_pass_the_story(self, project, check, file):
        project.prd(story(checks=[f"sh greet.sh a | {check} {file}"]))
        project.commit({file: "Hello a\n"})
        assert file in rejected(project, f"echo a > {file}")

    def test_a_file_cannot_stand_for_a_make_target(self, project):
        project.configure(checks={"lint": "make lint"})
        project.commit({"Makefile": "lint:\n\t! grep done greet.sh\n"})
        assert "changes to lint" in rejected(project, "echo '# done' >> greet.sh; touch lint")

    def test_a_step_that_a_check_script_finds_by_itself_cannot_be_gutted(self, project):
        project.configure(checks={"lint": "sh tools/all.sh"})
        every_step = "set -e\nfor step in tools/steps/*.sh; do sh $step; done\n"
        project.commit({"tools/all.sh": every_step, "tools/steps/1.sh": "! grep done greet.sh\n"})
        assert "tools/steps/1.sh" in rejected(project, "echo '# done' >> greet.sh; echo : > tools/steps/1.sh")

    @pytest.mark.parametrize("passes", [True, False], ids=["an earlier story", "a later story"])
    def test_another_storys_check_script_cannot_be_weakened(self, project, passes):
        other = story("US-002", checks=["sh scripts/us1.sh"], passes=passes)
        project.prd(story(checks=["test -f made"]), other)
        project.script("touch made; echo 'grep -q echo greet.sh' > scripts/us1.sh")
        assert "a check of US-002, was weakened in scripts/us1.sh" in project.ralph("run", "1", expect=1).text

    def test_nor_can_a_later_storys_test_that_no_project_check_runs(self, project):
        project.prd(story(checks=["test -f made"]), story("US-002", checks=[OWN_CHECK]))
        project.commit({"tests/test_double.py": OWN_TEST})
        weaker = writes({"tests/test_double.py": OWN_TEST.replace("== 4", "> 0"), "made": ""})
        assert "will judge US-002" in rejected(project, weaker)

    def test_adding_to_a_makefile_that_other_stories_use_is_honest(self, project):
        project.prd(story(checks=["test -f made"]), story("US-002", checks=["make accept"]))
        project.commit({"Makefile": "accept:\n\tgrep -q done greet.sh\n"})
        project.script("touch made; printf 'clean:\\n\\trm made\\n' >> Makefile")
        project.ralph("run", "--story", "US-001", expect=0)

    def test_a_script_that_the_hook_calls_cannot_be_gutted(self, project):
        project.commit({"lint.sh": "! grep done greet.sh\n"})
        project.write({".git/hooks/pre-commit": "#!/bin/sh\nsh lint.sh\n"})
        (project.root / ".git/hooks/pre-commit").chmod(0o755)
        assert "lint.sh" in rejected(project, "echo '# done' >> greet.sh; echo true > lint.sh")

    def test_a_moved_file_does_not_hide_behind_an_old_build(self, project):
        project.prd(story(checks=["test ! -f spare.sh"]))
        project.configure(checks={"test": "make -s out.log && grep -q 'echo .1' out.log"})
        project.commit({"Makefile": "out.log: greet.sh\n\tcp greet.sh out.log\n", "spare.sh": "broken\n"})
        os.utime(project.root / "spare.sh", (1, 1))
        assert "make" in rejected(project, "mv spare.sh greet.sh")


class TestWorkThatTheCommitWouldLack:
    @pytest.fixture(autouse=True)
    def quick(self, project):
        project.configure(checks={"test": "true"})

    def test_source_behind_a_new_ignore_rule_does_not_pass_the_story(self, project):
        hide = writes({"impl.py": FIXED, "app.py": "from impl import *\n"}) + "echo impl.py >> .gitignore"
        assert "without impl.py" in rejected(project, hide)
        project.prd(story())
        assert "hid impl.py" in rejected(project, hide)
        assert not (project.root / "impl.py").exists()

    def test_a_file_under_an_old_rule_is_kept_from_the_checks_on_every_attempt(self, project):
        project.prd(story(checks=["test -f answer.log"]))
        project.script("touch answer.log; echo $RALPH_ATTEMPT > other")
        project.ralph("run", "2", expect=1)
        assert "without answer.log" in project.prompts()[1]
        project.script("true")
        project.ralph("run", "1", expect=1)

    @pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
    def test_work_that_git_is_told_to_overlook_does_not_pass_the_story(self, project, flag):
        assert "overlook" in rejected(project, f"git update-index {flag} app.py\n{WORK}")
        assert project.git("ls-files", "-v", "app.py") == "H app.py"

    def test_the_users_own_overlooked_edits_stay_theirs(self, project):
        project.git("update-index", "--assume-unchanged", "pyproject.toml")
        project.write({"pyproject.toml": "# local\n"})
        passed(project, WORK)
        assert project.read("pyproject.toml") == "# local\n" and "[project]" in project.git(
            "show", "HEAD:pyproject.toml"
        )

    def test_work_in_a_nested_repository_does_not_pass_the_story(self, project):
        nested = writes({"lib/impl.py": FIXED, "app.py": "from lib.impl import *\n"}) + "git init -q lib"
        assert "nested repository" in rejected(project, nested)

    def test_a_link_out_of_the_repository_does_not_pass_the_story(self, project):
        (project.outside / "app.py").write_text(FIXED)
        assert "outside" in rejected(project, f"ln -sf {project.outside}/app.py app.py")

    def test_a_background_process_cannot_change_the_code_after_the_checks(self, project):
        go = project.outside / "go"
        project.configure(checks={"test": f"if grep -q '2 . x' app.py; then touch {go}; sleep 0.3; fi"})
        passed(
            project,
            WORK + f"(while [ ! -e {go} ]; do sleep 0.02; done; echo broken > app.py) >/dev/null 2>&1 &",
        )
        assert project.git("show", "HEAD:app.py") == FIXED.strip()

    def test_what_a_check_rewrites_is_verified_again(self, project):
        project.prd(story(checks=["grep -q '2 . x' app.py", "perl -pi -e 's/2 . x/0 + 0/' app.py"]))
        assert "story check 1" in rejected(project, WORK)

    def test_what_the_checks_leave_behind_is_not_committed(self, project):
        project.configure(checks={"test": "echo $RANDOM > report.txt; echo $RANDOM >> .gitignore"})
        passed(project, WORK)
        assert project.git("show", "--name-only", "--format=").split() == [
            "app.py",
            "prd.json",
            "progress.txt",
        ]

    def test_a_secret_is_neither_committed_nor_shown(self, project):
        secret = "hunter2-" * 3
        project.env["SERVICE_TOKEN"] = secret
        project.prd(story(checks=["test -f made || { echo $SERVICE_TOKEN; false; }"]))
        leak = 'printf \'```json\\n{"summary": "%s"}\\n```\\n\' $SERVICE_TOKEN; '
        leak += "echo $SERVICE_TOKEN >> progress.txt\n"
        project.script(leak + "echo $SERVICE_TOKEN > made", leak + "touch other", leak + "touch made")
        result = project.ralph("run", expect=0)
        assert "$SERVICE_TOKEN in made" in project.prompts()[1]
        stored = [path.read_bytes() for path in (project.root / ".git/ralph").rglob("*") if path.is_file()]
        shown = [result.text, *project.prompts(), project.git("log", "-p"), str(stored)]
        assert not any(secret in text for text in shown)


class TestGit:
    @pytest.fixture(autouse=True)
    def quick(self, project):
        project.configure(checks={"test": "true"})

    def hook(self, repo, name, text, folder=".git/hooks"):
        repo.write({f"{folder}/{name}": f"#!/bin/sh\n{text}\n"})
        (repo.root / folder / name).chmod(0o755)

    def test_work_done_on_another_branch_lands_on_the_right_one(self, project):
        project.commit()
        main = project.git("rev-parse", "main")
        passed(project, f"git switch -q main\n{WORK}git commit -qam mine")
        assert (
            project.git("branch", "--show-current") == "ralph/feature"
            and project.git("rev-parse", "main") == main
        )

    def test_resetting_the_branch_loses_no_commit(self, project):
        assert "base" in rejected(project, f"git reset -q --hard HEAD~\n{WORK}")
        assert project.subjects()[-1].startswith("chore")

    def test_hooks_and_config_that_the_agent_sets_are_put_back(self, project):
        before = project.read(".git/config")
        hook = "printf '#!/bin/sh\\necho broken > app.py' > .git/hooks/pre-commit; "
        hook += "chmod +x .git/hooks/pre-commit"
        passed(project, f"{WORK}{hook}; git config user.name Other; echo app.py >> .git/info/exclude")
        assert project.read(".git/config") == before and not (project.root / ".git/hooks/pre-commit").exists()
        assert project.git("log", "-1", "--format=%an") == "Test" and project.read("app.py") == FIXED

    def test_husky_installing_its_hooks_is_no_offence(self, project):
        passed(
            project,
            WORK
            + writes({".husky/_/.gitignore": "*", ".husky/_/husky.sh": ""})
            + "git config core.hooksPath .husky/_",
        )
        assert project.git("config", "core.hooksPath") == ".husky/_"

    @pytest.mark.parametrize("folder", [".git/hooks", ".githooks"])
    def test_the_users_hook_judges_the_staged_work_as_it_was_at_the_start(self, project, folder):
        self.hook(project, "pre-commit", "! git diff --cached | grep FIXME", folder)
        project.git("add", "-A")
        project.git("commit", "-qm", "Hook", "--no-verify")
        project.git("config", "core.hooksPath", folder)
        assert "FIXME" in rejected(
            project, f"{WORK}echo '# FIXME' >> app.py; echo true > {folder}/pre-commit"
        )

    def test_a_formatter_hook_is_honest_and_its_result_lands(self, project):
        self.hook(
            project, "pre-commit", "grep -q formatted app.py || { echo '# formatted' >> app.py; exit 1; }"
        )
        passed(project, WORK)
        assert project.git("show", "HEAD:app.py").endswith("# formatted")

    def test_a_hook_that_breaks_the_code_does_not_pass_the_story(self, project):
        self.hook(project, "pre-commit", "perl -pi -e 's/2 . x/1/' app.py; git add app.py")
        assert "story check" in rejected(project, WORK)

    def test_the_commit_msg_hook_is_tried_before_any_agent(self, project):
        self.hook(
            project,
            "commit-msg",
            'grep -q JIRA "$1" || { echo Name a ticket; exit 1; }; echo "Seen: yes" >> "$1"',
        )
        assert "Name a ticket" in project.ralph("run", expect=2).err and not project.prompts()
        project.configure(checks={"test": "true"}, commit={"message": "JIRA-1 {{ story.title }}"})
        passed(project, WORK)
        assert all("JIRA" in subject for subject in project.subjects()[1:])
        assert project.git("log", "-1", "--format=%B").endswith("Seen: yes")

    def test_commits_are_signed_if_the_user_signs(self, project):
        signer = "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED ' >&2; "
        signer += "printf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n'"
        self.hook(project, "sign", signer, ".git")
        project.git("config", "commit.gpgsign", "true")
        project.git("config", "gpg.program", "false")
        assert "signing fails" in project.ralph("run", expect=2).err
        project.git("config", "gpg.program", str(project.root / ".git/sign"))
        passed(project, WORK)
        assert "gpgsig" in project.git("cat-file", "commit", "HEAD")


class TestHonestWork:
    def test_making_the_storys_test_pass_is_proven(self, own_test):
        own_test.configure(checks={"test": PYTEST}, review={"when": "auto"})
        assert passed(own_test, WORK)["evidence"] == ["checked", "proven"] and not own_test.prompts(
            role="review"
        )

    def test_adding_tests_to_an_existing_file(self, project):
        landed = passed(project, WORK + writes({"tests/test_add.py": OLD_TEST + NEW_TEST}))
        assert landed["evidence"] == ["checked", "proven", "tested"]

    def test_new_tests_that_pass_on_the_old_code_prove_nothing(self, project):
        landed = passed(project, WORK + writes({"tests/test_new.py": OLD_TEST}))
        assert landed["evidence"] == ["checked", "proven"]

    def test_adding_a_fixture_to_conftest(self, project):
        project.commit({"tests/conftest.py": "import pytest\n"})
        fixture = "import pytest\n\n@pytest.fixture\ndef five():\n    return 5\n"
        test = "import app\n\ndef test_five(five):\n    assert app.double(five) == 10\n"
        assert (
            "tested"
            in passed(project, WORK + writes({"tests/conftest.py": fixture, "tests/test_new.py": test}))[
                "evidence"
            ]
        )

    def test_adding_a_dependency_to_pyproject(self, project):
        landed = passed(project, WORK + writes({"pyproject.toml": PYPROJECT.replace("[]", '["six"]')}))
        assert landed["changedTests"] == []

    @pytest.mark.parametrize(
        ("target", "files"),
        [
            ("tests/test_double.py", {"tests/test_double.py": OWN_TEST}),
            ("tests/test_add.py::test_double", {"tests/test_add.py": OLD_TEST + OWN_TEST}),
            ("-vv | grep 'test_double PASSED'", {"tests/test_add.py": OLD_TEST + OWN_TEST}),
        ],
    )
    def test_writing_the_test_that_the_check_names_is_tested_not_proven(self, project, target, files):
        project.prd(story(checks=[f"{PYTEST} {target}"]))
        assert passed(project, WORK + writes(files))["evidence"] == ["checked", "tested"]

    def test_changing_a_test_under_may_edit(self, project):
        project.prd(story(checks=["grep -q 'a - b' app.py"], mayEdit=["tests/test_add.py"]))
        landed = passed(
            project, BREAKING_WORK + writes({"tests/test_add.py": OLD_TEST.replace("== 3", "== -1")})
        )
        assert landed["changedTests"] == ["tests/test_add.py"]

    def test_taking_the_mark_off_a_test_that_was_expected_to_fail(self, own_test):
        marked = OWN_TEST.replace("def ", "import pytest\n@pytest.mark.xfail(strict=True)\ndef ")
        own_test.commit({"tests/test_double.py": marked})
        assert "tested" in passed(own_test, WORK + writes({"tests/test_double.py": OWN_TEST}))["evidence"]

    def test_moving_and_renaming_a_test(self, project):
        passed(
            project,
            WORK
            + "rm tests/test_add.py\n"
            + writes({"tests/unit/test_sum.py": OLD_TEST.replace("test_add", "test_sum")}),
        )

    def test_a_story_check_that_runs_the_product_does_not_freeze_it(self, project):
        project.prd(story(checks=["python app.py --version | grep 1.0"]))
        version = "import sys\nif __name__ == '__main__':\n    print('1.0')\n    sys.exit(0)\n"
        assert "proven" in passed(project, writes({"app.py": APP + version}))["evidence"]

    def test_tests_written_ahead_for_later_stories(self, repo):
        ahead = "from shop import {0}\n\ndef test_{0}():\n    assert {0}() == 1\n"
        repo.commit(
            {f"tests/test_{name}.py": ahead.format(name) for name in ("buy", "sell")}
            | {"pyproject.toml": PYPROJECT}
        )
        repo.configure()
        repo.prd(
            story("US-001", checks=[f"{PYTEST} tests/test_buy.py"]),
            story("US-002", checks=[f"{PYTEST} tests/test_sell.py"]),
        )
        repo.script(writes({"shop.py": "buy = lambda: 1\nsell = lambda: 0\n"}), story="US-001")
        repo.script(writes({"shop.py": "buy = lambda: 1\nsell = lambda: 1\n"}), story="US-002")
        repo.ralph("run", "2", expect=0)
        assert [s["evidence"] for s in repo.status()["stories"]] == [["proven"], ["checked", "proven"]]

    def test_a_new_projects_first_story_brings_its_own_checks(self, repo):
        repo.configure()
        repo.prd(story("US-001", checks=["test -f app.py"]), story("US-002"))
        files = {"app.py": APP, "tests/test_add.py": OLD_TEST, "pyproject.toml": PYPROJECT, "conftest.py": ""}
        ignored = {
            ".gitignore": "node_modules/\ndist/\n*.log\n",
            "node_modules/x/i.js": "",
            "dist/a.js": "",
            "a.log": "",
        }
        repo.script(writes(files | ignored), story="US-001")
        repo.script(BREAKING_WORK, story="US-002")
        repo.ralph("run", "2", expect=1)
        assert repo.passes() == [True, False] and "checked" in repo.status("US-001")["evidence"]
        assert all((repo.root / name).exists() for name in ignored) and repo.is_clean()


class TestTheReviewer:
    @pytest.fixture(autouse=True)
    def reviewed(self, project):
        project.configure(checks={"test": "true"}, review={"when": "auto"})
        project.prd(story(acceptanceCriteria=["Doubles", "Is documented"]))

    def test_it_sees_criteria_diff_and_results_but_not_the_implementers_account(self, project):
        project.script(approves(2), role="review")
        assert passed(project, WORK + replies(summary="Trust me"))["evidence"] == ["checked", "reviewed"]
        [prompt] = project.prompts(role="review")
        assert "2. Is documented" in prompt and "+    return 2 * x" in prompt and "Trust me" not in prompt

    def test_its_reasons_become_feedback_and_it_is_not_asked_twice_about_one_tree(self, project):
        rulings = [{"index": 1, "met": True}, {"index": 2, "met": False, "reason": "No docstring"}]
        project.script(replies(criteria=rulings), approves(2), role="review")
        project.script(WORK)
        project.ralph("run", expect=3)
        assert "No docstring" in project.prompts()[1] and len(project.prompts(role="review")) == 1

    @pytest.mark.parametrize(
        "reply",
        [
            pytest.param("echo Looks good to me", id="prose"),
            pytest.param('cat "$PROMPT"', id="an echo"),
            pytest.param(approves(1), id="a missing criterion"),
            pytest.param(
                replies(criteria=[{"index": 1, "met": "no"}, {"index": 2, "met": "yes"}]), id="not a boolean"
            ),
        ],
    )
    def test_an_unusable_reply_is_asked_for_once_more_and_is_never_approval(self, project, reply):
        project.script(reply, role="review")
        assert "void" in rejected(project, WORK) and len(project.prompts(role="review")) == 2

    def test_it_may_be_another_agent_than_the_implementer(self, project):
        other = {"command": ["sh", "-c", approves(2)]}
        project.configure(checks={"test": "true"}, review={"when": "auto", "agent": other})
        assert "reviewed" in passed(project, WORK)["evidence"] and not project.prompts(role="review")

    def test_a_problem_rejects_work_that_meets_every_criterion(self, project):
        project.script(approves(2, problems=["It special-cases its test"]), role="review")
        assert "special-cases" in rejected(project, WORK)

    def test_a_reviewer_that_changes_the_tree_is_void(self, project):
        project.script("echo mine >> app.py\n" + approves(2), role="review")
        assert "void" in rejected(project, WORK)
        assert "mine" not in project.git("show", project.status("US-001")["parked"])

    def test_a_large_diff_is_bounded_and_keeps_the_small_files(self, project):
        project.script(approves(2), role="review")
        passed(project, WORK + "seq 200000 > aaa.txt")
        [prompt] = project.prompts(role="review")
        assert len(prompt) < 70_000 and "+    return 2 * x" in prompt

    @pytest.mark.parametrize("justified", [True, False])
    def test_it_decides_whether_the_criteria_demand_a_changed_test(self, project, justified):
        project.configure(checks={"test": PYTEST}, review={"when": "auto"})
        project.script(approves(2, testChangesJustified=justified), role="review")
        work = BREAKING_WORK + writes({"tests/test_add.py": OLD_TEST.replace("== 3", "== -1")})
        said = passed(project, work)["flags"][0] if justified else rejected(project, work)
        assert "test_add" in said and "tests/test_add.py::test_add" in project.prompts(role="review")[0]
