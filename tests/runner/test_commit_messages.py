"""Commit messages get through the user's hooks, keep their trailers, and hold up no verified work."""

import signal
import time

import pytest
from harness import DONE, proven, replies

pytestmark = pytest.mark.slow

LONG = "Show the priority of each task as a coloured badge on its card, and in the list, and in the export"
AT_MOST_72 = 'test "$(head -n 1 "$1" | wc -c)" -le 73'


@pytest.fixture(autouse=True)
def project(repo):
    repo.configure()
    repo.prd(proven())
    repo.commit()
    repo.script(DONE + replies(summary="Did it."))


def set_hook(repo, text, name="commit-msg"):
    repo.write({f".git/hooks/{name}": f"#!/bin/sh\n{text}\n"})
    (repo.root / ".git/hooks" / name).chmod(0o755)


def trailers(repo):
    return repo.git("log", "-1", "--format=%(trailers:only)").splitlines()


@pytest.mark.parametrize(
    ("hook", "kept"),
    [
        ("printf '\\nThis was checked by a hook.\\n' >> \"$1\"", "checked by a hook"),
        ("printf '\\nChange-Id: I1\\n' >> \"$1\"", "Change-Id: I1\nRalph-Story"),
        ("echo 'see the wiki' >> \"$1\"; printf '\\n---\\nA note' >> \"$1\"", "A note"),
        ('head -n 1 "$1" > "$1.new"; mv "$1.new" "$1"', "Story 1"),
        ("echo 'Ralph-Story: US-999' >> \"$1\"", "Did it."),
        (
            "printf '\\nText\\n# ------------------------ >8 ------------------------\\nx\\n' >> \"$1\"",
            "Text",
        ),
    ],
    ids=["paragraph", "trailer", "divider", "subject only", "second story", "scissors"],
)
def test_git_finds_the_trailers_whatever_a_hook_does_to_the_message(repo, hook, kept):
    set_hook(repo, hook)
    repo.ralph("run", expect=0)
    assert trailers(repo)[-2:] == ["Ralph-Story: US-001", "Ralph-Evidence: proven"]
    message = repo.git("log", "-1", "--format=%B")
    assert kept in message and message.count("Ralph-Story") == 1


@pytest.mark.parametrize("settings", [{}, {"commit": {"message": "[{{ story.id }}] {{ story.title }}"}}])
def test_a_later_title_that_is_too_long_is_cut_short_and_given_in_the_body(repo, settings):
    repo.configure(**settings)
    repo.prd(proven(), proven("US-002", title=LONG))
    set_hook(repo, AT_MOST_72)
    repo.ralph("run", expect=0)
    first, second = repo.subjects()[-2:]
    assert first == ("[US-001] Story 1" if settings else "feat: US-001 - Story 1")
    assert second.startswith(first.replace("001", "002").replace("Story 1", "Show the priority of each task"))
    assert LONG in " ".join(repo.git("log", "-1", "--format=%b").split())
    assert repo.landed() == ["US-001", "US-002"] and len(repo.prompts("US-002")) == 1


def test_a_later_story_that_no_form_suits_is_found_before_any_agent(repo):
    repo.prd(proven("APP-1"), proven("FIX-2"))
    set_hook(repo, 'grep -q "APP-[0-9]" "$1" || { echo Name a ticket; exit 1; }')
    said = repo.ralph("run", expect=2).text
    assert "FIX-2" in said and "Name a ticket" in said
    assert not repo.prompts("APP-1")
    assert repo.git("branch", "--format=%(refname:short)") == repo.git("branch", "--show-current") == "main"
    assert "FIX-2" in repo.read("prd.json")


def test_a_chore_names_a_story_for_a_hook_that_wants_a_ticket(repo):
    repo.prd(proven("APP-1"))
    set_hook(repo, 'head -n 1 "$1" | grep -q "APP-[0-9]"')
    repo.ralph("run", expect=0)
    assert len(repo.subjects()) == 3 and repo.landed() == ["APP-1"]


def test_a_configured_template_is_not_replaced(repo):
    repo.configure(commit={"message": "feat: {{ story.id }} - {{ story.title }}"})
    set_hook(repo, '! grep -q "^feat: US" "$1"')
    assert "Set `message` under [commit]" in repo.ralph("run", expect=2).text


def test_hooks_see_the_runs_branch_and_what_they_write_is_not_committed(repo):
    set_hook(repo, 'echo x > hook.log; test "$(git branch --show-current)" = ralph/feature')
    repo.ralph("run", expect=0)
    assert "hook.log" not in repo.git("log", "--name-only") and repo.is_clean()


@pytest.mark.parametrize("flags", [["--worktree"], ["--worktree", "--jobs", "2"]], ids=" ".join)
def test_a_hook_finds_its_dependencies_in_a_worktree(repo, flags):
    repo.configure(workspace={"setup": "mkdir -p node_modules && echo true > node_modules/lint"})
    repo.commit({".gitignore": "node_modules/\n"})
    repo.prd(proven(), description="Not committed yet")
    set_hook(repo, "sh node_modules/lint")
    repo.ralph("run", *flags, expect=0)
    assert repo.landed("ralph/feature") == ["US-001"]
    repo.ralph("run", *flags, expect=0)


def test_the_real_commitlint_accepts_every_commit_of_a_run(repo, node_modules, needs):
    commitlint = node_modules / ".bin/commitlint"
    needs(commitlint.exists(), "commitlint")
    preset = node_modules / "@commitlint/config-conventional/lib/index.js"
    repo.configure(limits={"attempts": 1})
    repo.commit({".commitlintrc.json": f'{{"extends": ["{preset}"]}}'})
    repo.prd(proven(title="Add a priority."), proven("US-002", title=f"API: {LONG}"), proven("US-003"))
    repo.script("true", story="US-003")
    set_hook(repo, f"{commitlint} --edit")
    assert "hook refuses" in repo.ralph("run", expect=3).text
    start, first, second, end = repo.subjects("main..HEAD")
    assert (start, end) == ("chore: add the plan and settings for ralph", "chore: note an unfinished story")
    assert first == "feat: add a priority (US-001)"
    assert second.startswith("feat: implement API: Show the priority") and second.endswith(" (US-002)")
    assert repo.landed() == ["US-001", "US-002"]


def test_a_loops_commits_fall_back_too(repo):
    repo.commit({"PROMPT.md": "Go on."})
    repo.script("echo x > done\n" + replies(summary="Wrote the file."))
    set_hook(repo, '! head -n 1 "$1" | grep -q "[A-Z]"')
    repo.ralph("loop", "PROMPT.md", "--until", "test -f done", expect=0)
    assert repo.subjects()[-1] == "feat: wrote the file (step 1)"


@pytest.mark.parametrize("when", ["true", "test -f US-001.txt"], ids=["at the start", "at the landing"])
@pytest.mark.parametrize(("how", "code"), [("stop", 1), ("SIGTERM", 143), ("time", 1)])
def test_a_hook_that_hangs_hears_a_stop_and_the_work_is_kept(repo, when, how, code):
    set_hook(repo, f"if {when}; then {repo.pause()} fi")
    limit = 8 if how == "time" else 0
    run = repo.start("run", *([f"--max-time={limit}s"] if limit else []))
    repo.until_paused()
    began = time.monotonic()
    if how == "stop":
        repo.ralph("stop", "--now", expect=0)
    elif how == "SIGTERM":
        run.send_signal(signal.SIGTERM)
    repo.finish(run, expect=code)
    assert time.monotonic() - began < limit + 15
    assert not repo.processes() and repo.is_clean() and repo.passes() == [False]
    if when != "true":
        assert repo.git("show", f"{repo.status('US-001')['parked']}:US-001.txt") == "US-001"


def test_verified_work_is_still_committed_if_the_hook_ends_just_after_a_stop(repo):
    set_hook(repo, f"if test -f US-001.txt; then {repo.pause()} fi")
    run = repo.start("run")
    repo.until_paused()
    run.send_signal(signal.SIGTERM)
    time.sleep(0.3)
    repo.resume()
    repo.finish(run, expect=143)
    assert repo.landed() == ["US-001"]
