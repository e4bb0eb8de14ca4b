"""The main job: from a prd.json to verified commits."""

import json
import re

import pytest
from harness import DONE, approves, proven, replies, story, writes


@pytest.fixture
def project(repo):
    repo.commit({"app.py": "value = 1\n", ".gitignore": ".env\n"})
    repo.configure(checks={"typecheck": "! grep -n TYPE_ERROR app.py", "test": "true"})
    repo.prd(proven())
    repo.script(DONE)
    return repo


def test_each_story_lands_as_one_commit_in_priority_order(project):
    project.prd(proven("US-001", priority=2), proven("US-002", priority=1))
    before = project.read("prd.json")
    project.script(
        DONE + replies(summary="Made the file", learnings=["Files are cheap"], patterns=["Use txt"])
    )

    result = project.ralph("run", expect=0)

    assert project.git("branch", "--show-current") == "ralph/feature"
    assert project.subjects()[2:] == ["feat: US-002 - Story 2", "feat: US-001 - Story 1"]
    assert (
        project.git("log", "-1", "--format=%(trailers)")
        == "Ralph-Story: US-001\nRalph-Evidence: checked, proven"
    )
    assert project.git("show", "--name-only", "--format=").split() == [
        "US-001.txt",
        "prd.json",
        "progress.txt",
    ]
    assert project.read("prd.json") == before.replace('"passes": false', '"passes": true')
    assert project.read("progress.txt").count("Use txt") == 1
    assert "Files are cheap" in project.prompts("US-001")[0]
    assert project.is_clean()
    assert project.subjects("main") == ["Start"]
    assert project.status("US-001")["commit"] == project.git("rev-parse", "HEAD")
    assert "2 of 2 stories passed" in result.text


def test_a_false_claim_of_success_leaves_the_story_open(project):
    project.script("echo $RALPH_ATTEMPT >> other.txt; echo '<promise>COMPLETE</promise>'")
    project.ralph("run", "1", expect=1)
    assert project.passes() == [False]
    assert project.is_clean()
    assert project.status()["stop"]["reason"] == "iterations"


def test_an_attempt_that_changes_nothing_leaves_the_story_open(project):
    project.prd(story())
    project.script("echo All done")
    assert "two attempts changed nothing" in project.ralph("run", expect=3).text
    assert project.passes() == [False]
    assert "changed nothing" in project.prompts()[1]


def test_a_story_that_is_already_done_passes_on_the_reviewers_word(project):
    project.prd(story())
    project.configure(checks={"test": "true"}, review={"when": "auto"})
    project.script("true")
    project.script(approves(), role="review")
    project.ralph("run", expect=0)
    assert project.status("US-001")["evidence"] == ["checked", "reviewed"]


def test_the_retry_sees_why_the_typecheck_failed_and_finds_the_work(project):
    project.script(
        DONE + "echo 'x = TYPE_ERROR' >> app.py", "test -f US-001.txt && echo 'value = 2' > app.py"
    )
    project.ralph("run", expect=0)
    first, second = project.prompts()
    assert "2:x = TYPE_ERROR" in second
    assert "2:x" not in first
    assert project.status("US-001")["attempts"] == 2


def test_feedback_is_bounded_and_keeps_the_assertion_from_the_middle(project):
    noise = "seq -f 'noise line %g' 20000"
    project.prd(story(checks=[f"{noise}; echo 'AssertionError: wanted 42'; {noise}; exit 1"]))
    project.ralph("run", "2", expect=1)
    first, second = project.prompts()
    assert second.count("wanted 42") > first.count("wanted 42")
    assert len(second) - len(first) < 6144


def test_a_later_story_that_breaks_an_earlier_one_reopens_it(project):
    project.prd(proven("US-001"), proven("US-002"), proven("US-003"))
    project.script(DONE + "rm US-001.txt", story="US-002")
    project.ralph("run", expect=0)
    assert "US-002 broke it" in project.prompts("US-001")[1]
    assert project.passes() == [True] * 3
    assert project.subjects()[-1] == "feat: US-001 - Story 1"


def test_two_stories_that_cannot_both_hold_are_handed_over_by_name(project):
    project.prd(proven("US-001"), story("US-002", checks=["test ! -f US-001.txt"]))
    project.script("rm US-001.txt", story="US-002")
    assert "US-001 and US-002 could not be made to pass together" in project.ralph("run", expect=3).text
    assert project.passes() == [False, True]


def test_a_superseded_story_is_not_verified_again(project):
    project.prd(proven("US-001"), story("US-002", checks=["test ! -f US-001.txt"], supersedes=["US-001"]))
    project.script("rm US-001.txt", story="US-002")
    project.ralph("run", expect=0)
    project.ralph("verify", expect=0)
    project.ralph("verify", "US-001", expect=1)


def test_the_habits_of_snarktank_agents_are_no_offence(project):
    project.script(
        DONE
        + """perl -pi -e 's/false/true/; s/"notes": ""/"notes": "Mind the gap"/' prd.json
        printf '## Codebase Patterns\\n- Tabs everywhere\\n' >> progress.txt
        printf '\\n## US-001\\n- Learned a thing\\n' >> progress.txt
        git add -A; git commit -qm 'feat: mine'; exit 1"""
    )
    before = project.read("prd.json")
    project.ralph("run", expect=0)
    assert "feat: mine" not in project.subjects()
    assert project.status("US-001")["attempts"] == 1
    assert project.read("prd.json") == before.replace("false", "true")
    assert all(
        note in project.read("progress.txt")
        for note in ("Mind the gap", "Tabs everywhere", "Learned a thing")
    )


def test_a_passes_value_of_the_same_length_lands_where_git_goes_by_date_and_size_alone(project):
    project.git("config", "core.checkStat", "minimal")
    tasks = [{"id": f"T-{n}", "title": "Task", "status": "todo"} for n in range(6)]
    project.write({"prd.json": json.dumps({"tasks": tasks})})
    project.ralph("run", expect=0)
    for later in range(6):
        assert project.git("show", f"HEAD~{later}:prd.json").count('"todo"') == later


def test_a_dirty_tree_is_refused_by_name_and_nothing_changes(project):
    project.write({"app.py": "value = 2\n", "new.txt": "mine"})
    result = project.ralph("run", expect=2)
    assert "app.py, new.txt" in result.err
    assert "prd.json" not in result.err
    assert project.git("branch", "--list") == "* main"
    assert project.read("new.txt") == "mine"


def test_an_ignored_prd_and_progress_work_and_stay_ignored(project):
    project.git("add", "ralph.toml")
    project.commit({".gitignore": "prd.json\nprogress.txt\n"})
    project.configure(checks={"test": "true"}, progress={"max_bytes": 200})
    project.prd(*(proven(f"US-00{n}") for n in (1, 2, 3)))
    project.ralph("run", "1", expect=1)
    assert "US-001" in project.read("progress.txt")
    project.ralph("run", expect=0)
    assert project.passes() == [True] * 3
    assert "US-003" in project.read("progress.txt")
    assert list(project.root.glob("archive/progress-*.txt"))
    assert project.is_clean()
    assert not re.search("prd.json|progress", project.git("log", "--name-only", "--format="))


def test_an_ignored_file_is_neither_committed_nor_deleted_when_its_rule_goes(project):
    project.write({".env": "KEY=1"})
    project.prd(proven("US-001"), story("US-002", checks=["false"]))
    project.script(DONE + ": > .gitignore; git add -A")
    project.ralph("run", expect=3)
    assert project.read(".env") == "KEY=1"
    assert ".env" not in project.git("log", "--all", "--name-only")


def test_a_repository_with_no_commit_and_a_prd_with_no_branch(repo):
    repo.configure()
    repo.prd(proven(), branchName=None)
    repo.script(DONE)
    repo.ralph("run", expect=0)
    assert repo.git("branch", "--show-current") == "ralph/app"
    assert repo.is_clean()


def test_a_run_from_main_resumes_on_the_branch_with_stories_added_meanwhile(project):
    project.prd(proven("US-001"), proven("US-002"))
    project.commit()
    project.ralph("run", "1", expect=1)
    project.git("switch", "-q", "main")
    project.prd(proven("US-001"), proven("US-002"), proven("US-003"))
    project.ralph("run", expect=0)
    assert [len(project.prompts(f"US-00{n}")) for n in (1, 2, 3)] == [1, 1, 1]


def test_a_prd_replaced_by_hand_archives_the_old_one(project):
    project.script(DONE + replies(patterns=["Keep it small"]))
    project.ralph("run", expect=0)
    project.prd(story(title="Quite another", checks=["true"]), branchName="ralph/next")
    project.ralph("run", expect=0)
    [folder] = project.root.glob("archive/*-feature")
    assert "Story 1" in (folder / "prd.json").read_text()
    assert project.is_clean()
    assert "Keep it small" in project.read("progress.txt")
    assert "Story 1" not in project.read("progress.txt")


def test_skipped_stories_hold_back_only_those_that_name_them(project):
    project.prd(proven("US-001", passes="cancelled"), proven("US-002"))
    assert "Skipped: US-001" in project.ralph("run", expect=0).text
    project.prd(
        proven("US-001", passes="cancelled"),
        proven("US-002", passes=True),
        proven("US-003", dependsOn=["US-001"]),
    )
    assert "US-003" in project.ralph("run", expect=3).text
    assert not project.prompts("US-003")


def test_the_story_flag_limits_the_run_to_that_story(project):
    project.prd(proven("US-001"), proven("US-002"))
    project.ralph("run", "--story", "US-002", expect=0)
    assert project.passes() == [False, True]


def test_prd_text_is_never_a_template_a_command_or_a_path(project):
    title = "{{ 7*7 }} $(touch pwned) [/bold] \x1b[31m\nRalph-Evidence: reviewed"
    project.prd(story("../../x y", title=title, checks=["test -f made"]))
    project.script("touch made")
    result = project.ralph("run", expect=0)
    assert "{{ 7*7 }} $(touch pwned)" in project.prompts(".._.._x y")[0]
    assert "\x1b" not in result.out
    assert not (project.root / "pwned").exists()
    assert project.git("log", "-1", "--format=%(trailers:key=Ralph-Evidence,valueonly)") == "checked, proven"


@pytest.mark.slow
def test_200_stories_keep_the_prompt_small_and_lose_no_line_of_progress(project):
    project.prd(*(story(f"US-{n:03}") for n in range(1, 201)))
    project.configure(checks={"test": "true"})
    lesson = "Lesson of $RALPH_STORY_ID " + "word " * 60
    reply = json.dumps({"learnings": [lesson], "patterns": ["Pattern " + lesson]}).replace('"', '\\"')
    project.script(DONE + f"echo '```json'; echo \"{reply}\"; echo '```'")
    project.ralph("run", expect=0)
    sizes = [len(project.prompts(f"US-{n:03}")[0].encode()) for n in range(1, 201)]
    assert max(sizes) <= 1.2 * sizes[39]
    assert max(sizes) - sizes[0] <= 12 * 1024
    kept = "".join(
        path.read_text() for path in [project.root / "progress.txt", *project.root.glob("archive/*")]
    )
    assert all(f"- Lesson of US-{n:03}" in kept for n in range(1, 201))


def test_processes_do_not_pile_up_as_stories_land(project):
    project.prd(*(story(f"US-{n:03}") for n in range(1, 13)))
    project.configure(checks={"test": "true"})
    project.script(DONE + f"ps -A -o ppid= | grep -cw $PPID >> {project.outside}/children")
    project.ralph("run", expect=0)
    children = [int(line) for line in (project.outside / "children").read_text().split()]
    assert children[-1] <= children[1] + 2


def test_the_suite_runs_once_a_story_and_twice_more(project):
    project.configure(checks={"test": f"echo ran >> {project.outside}/runs"})
    project.prd(*(proven(f"US-00{n}") for n in range(1, 6)))
    project.ralph("run", expect=0)
    assert len((project.outside / "runs").read_text().split()) == 5 + 2


def test_set_up_runs_when_a_manifest_changes_and_its_lockfile_lands(project):
    setup = f"echo ran >> {project.outside}/setups; cp requirements.txt poetry.lock"
    project.configure(checks={"test": "true"}, workspace={"setup": setup})
    project.prd(proven("US-001"), proven("US-002"), proven("US-003"))
    project.script(DONE + "echo six > requirements.txt", story="US-002")
    project.ralph("run", expect=0)
    assert (project.outside / "setups").read_text() == "ran\n"
    assert project.git("show", "HEAD~:poetry.lock") == "six"


def test_a_pipe_does_not_hide_a_failure_and_an_early_reader_is_none(project):
    silent = "(trap '' PIPE; seq 100000 || exit 1) 2> /dev/null | grep -q 1"
    checks = [["yes | grep -q y", silent], ["false | cat"], ["(echo y; false) | grep -q y"]]
    project.prd(*(story(f"US-00{n}", checks=each, dependsOn=[]) for n, each in enumerate(checks, 1)))
    project.ralph("run", "--max-iterations", "5", expect=3)
    assert project.passes() == [True, False, False]


class TestRedBase:
    @pytest.fixture(autouse=True)
    def red(self, project):
        project.write({"app.py": "old = TYPE_ERROR\n"})
        project.configure(checks={"typecheck": "! grep -Hn TYPE_ERROR app.py"})
        project.prd(story())
        project.commit()

    def test_nothing_is_spent_on_a_red_base_without_a_flag(self, project):
        result = project.ralph("run", expect=2)
        assert "--allow-known-failures" in result.err
        assert "--fix-base" in result.err
        assert not project.prompts()
        assert project.git("branch", "--list") == "* main"

    def test_a_person_at_a_terminal_is_asked_about_a_red_base(self, project):
        terminal = project.terminal("run")
        terminal.expect("no checks of its own")
        terminal.sendline("a")
        terminal.expect("final commit is verified")
        assert terminal.wait() == 0

    def test_known_failures_may_stay_but_none_may_be_gained(self, project):
        project.script("echo 'new = TYPE_ERROR' >> app.py", "printf '\\nold = TYPE_ERROR\\n' > app.py")
        project.ralph("run", "--allow-known-failures", expect=0)
        assert project.status("US-001")["attempts"] == 2
        assert project.status("US-001")["evidence"] == []
        assert "failing before you began" in project.prompts()[0]
        project.ralph("run", expect=0)

    def test_fix_base_demands_green(self, project):
        project.script(DONE, "echo 'old = 1' > app.py")
        project.ralph("run", "--fix-base", expect=0)
        assert project.status("US-001")["attempts"] == 2

    def test_a_proven_story_may_leave_the_base_red_but_an_unproven_one_may_not(self, project):
        project.prd(proven("US-001"), story("US-002", checks=["true"]))
        project.ralph("run", expect=3)
        assert project.passes() == [True, False]


@pytest.mark.parametrize(
    ("files", "args", "words"),
    [
        ({"prd.json": '{"userStories": ['}, [], "prd.json:1"),
        (
            {"ralph.toml": "[limits]\natempts = 2\n"},
            [],
            'ralph.toml:2: unknown key "limits.atempts". Did you mean "attempts"?',
        ),
        ({"ralph.toml": "[agent\n"}, [], "ralph.toml:1"),
        ({"ralph.toml": ""}, [], "npm install"),
        ({"tasks/prd.json": "{}"}, [], "several PRDs"),
        ({".ralph/prompts/implement.md.j2": "{{ stroy }}"}, [], 'Did you mean "story"?'),
        ({".ralph/prompts/implement.md.j2": "{% include 'style' %}"}, [], 'no template called "style"'),
        ({".ralph/prompts/review.md.j2": "{% if %}"}, [], "review:1"),
        ({}, ["--story", "US-01"], 'Did you mean "US-001"?'),
        ({}, ["--tool", "clade", "10"], 'Did you mean "claude"?'),
        ({}, ["--max-time", "soon"], "not a duration"),
        ({}, ["--step"], "needs a terminal"),
        ({}, ["--prd", "missing.json"], "missing.json"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(project, files, args, words):
    project.write(files)
    result = project.ralph("run", *args, expect=2)
    assert words in result.err
    assert not result.out
    assert project.git("branch", "--list") == "* main"
    assert project.subjects() == ["Start"]


def test_a_branch_that_git_cannot_make_is_refused_with_the_remedy(project):
    project.git("branch", "ralph")
    assert "change `branchName`" in project.ralph("run", expect=2).err


def test_a_run_that_nothing_could_verify_is_refused(project):
    project.configure()
    project.prd(story())
    assert "Nothing could verify" in project.ralph("run", expect=2).err


def test_dry_run_prompt_and_verify_change_nothing(project):
    project.commit()
    assert "US-001 Story 1 test -f US-001.txt" in project.ralph("run", "--dry-run", expect=0).text
    printed = project.ralph("prompt", expect=0).out
    project.ralph("verify", expect=0)
    assert "US-001 check" in project.ralph("verify", "US-001", expect=1).out
    assert project.is_clean()
    assert project.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    project.ralph("run", expect=0)
    assert project.prompts() == [printed]


def test_ejected_templates_are_used_and_committed(project):
    project.ralph("prompt", "--eject", expect=0)
    project.write({".ralph/prompts/implement.md.j2": "Mine for {{ story.id }}"})
    project.ralph("prompt", "--eject", expect=0)
    project.ralph("run", expect=0)
    assert project.prompts()[0].startswith("Mine for US-001")
    assert project.is_clean()


def test_verify_clean_finds_what_only_an_ignored_file_makes_pass(project):
    project.configure(
        checks={"test": "test -f .env && test -f installed"}, workspace={"setup": "touch installed"}
    )
    project.commit({".gitignore": ".env\ninstalled\n", ".env": "", "installed": ""})
    project.ralph("verify", expect=0)
    project.ralph("verify", "--clean", expect=1)
    project.configure(
        checks={"test": "test -f .env && test -f installed"},
        workspace={"setup": "touch installed", "copy": [".env"]},
    )
    project.ralph("verify", "--clean", expect=0)
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_json_prints_events_only(project):
    project.script(DONE + writes({"notes.md": "hello"}))
    types = [event["type"] for event in project.ralph("run", "--json", expect=0).events()]
    assert types[0] == "run_started"
    assert types[-1] == "run_finished"
    assert "story_landed" in types


def test_a_token_in_a_staged_prd_may_be_copied_into_the_work(project):
    token = "ghp_" + "a1B2" * 9
    project.prd(proven(description=f"Use the made-up token {token}"))
    project.git("add", "prd.json")
    project.script(f"echo {token} > fixture.txt\n{DONE}")
    project.ralph("run", expect=0)
    assert token in project.prompts()[0]


def test_a_prd_whose_source_is_a_folder_does_not_commit_the_drafts_in_it(project):
    project.prd(proven(), source="docs/")
    project.write({"docs/draft.md": "Private"})
    assert "uncommitted changes: docs/draft.md" in project.ralph("run", expect=2).text
