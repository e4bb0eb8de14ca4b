"""Running an imported plan keeps its source true."""

import json
import subprocess

import pytest
from harness import ROOT, approves

PLANS = ROOT / "tests/fixtures/plans"
TASKS = "specs/001-cart/tasks.md"
BRANCH = "ralph/001-cart"
WORK = 'echo done > "$RALPH_STORY_ID.txt"\n'
TICKS_ALL = f"sed 's/\\[ \\]/[x]/' {TASKS} > ticked; mv ticked {TASKS}\n"


def imported(repo, folder="specs/001-cart", save=bytes, ignored="", step=WORK, **fields):
    """The plan is imported but not committed, and each story has a check. Returns tasks.md."""
    repo.configure()
    repo.commit({".gitignore": ignored})
    repo.write({str(path.relative_to(PLANS)): save(path.read_bytes()) for path in (PLANS / folder).iterdir()})
    repo.ralph("prd", "import", folder, expect=0)
    prd = json.loads(repo.read("prd.json"))
    for story in prd["userStories"]:
        if not story["passes"]:
            story |= {"checks": [f"test -f {story['id']}.txt"], **fields}
    repo.write({"prd.json": json.dumps(prd, indent=2)})
    repo.script(step)
    return save((PLANS / TASKS).read_bytes())


def ticked(data, *ids):
    for id in ids or (2, 3, 4, 5):
        data = data.replace(b"[ ] T00%d" % id, b"[X] T00%d" % id)
    return data


def at(repo, revision):
    return subprocess.check_output(["git", "show", f"{revision}:{TASKS}"], cwd=repo.root, env=repo.env)


def here(repo):
    return (repo.root / TASKS).read_bytes()


def as_on_windows(data):
    return b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")


def test_each_story_ticks_its_tasks_in_its_own_commit_whatever_the_agent_ticks(repo):
    before = imported(repo, save=as_on_windows, step=WORK + TICKS_ALL)
    assert "warning" not in repo.ralph("run", "2", expect=0).text
    assert [at(repo, f"HEAD~{back}") for back in (2, 1, 0)] == [before, ticked(before, 2, 3), ticked(before)]
    assert repo.is_clean()
    assert "- specs/001-cart/plan.md" in repo.prompts("phase-2")[0]


@pytest.mark.slow
def test_ticks_without_work_pass_nothing(repo):
    before = imported(repo, step=TICKS_ALL)
    repo.ralph("run", "1", expect=1)
    assert (here(repo), repo.passes()) == (before, [True, False, False])


@pytest.mark.slow
def test_an_agents_other_edit_of_the_plan_is_saved_and_costs_no_attempt(repo):
    before = imported(repo, step=f"{WORK}echo 'All done' > {TASKS}")
    assert "refs/ralph/saved" in repo.ralph("run", "2", expect=0).text
    assert here(repo) == ticked(before)


@pytest.mark.slow
def test_stories_that_run_at_once_both_tick(repo):
    before = imported(repo, step=WORK + TICKS_ALL, dependsOn=[])
    repo.ralph("run", "2", "--jobs", "2", expect=0)
    assert at(repo, "HEAD~1") in (ticked(before, 2, 3), ticked(before, 4, 5))
    assert (here(repo), repo.is_clean()) == (ticked(before), True)


@pytest.mark.slow
def test_a_worktree_ticks_on_its_branch_and_keeps_the_ticks_when_the_plan_is_edited_here(repo):
    before = imported(repo)
    repo.ralph("run", "1", "--worktree", expect=1)
    assert (here(repo), at(repo, BRANCH)) == (before, ticked(before, 2, 3))
    repo.write({TASKS: b"A new first line\n" + before})
    repo.ralph("run", "--worktree", expect=0)
    assert at(repo, BRANCH) == b"A new first line\n" + ticked(before)


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--worktree"], ["--jobs", "2"]])
def test_an_ignored_plan_is_ticked_where_it_lies(repo, flags):
    before = imported(repo, ignored="specs/\n", step=f"{WORK}cd {repo.root}\n{TICKS_ALL}")
    repo.ralph("run", "1", *flags, expect=1)
    assert here(repo) == ticked(before, 2, 3)
    assert "specs" not in repo.git("ls-tree", BRANCH)
    assert f"- {repo.root}/specs/001-cart/plan.md" in repo.prompts("phase-2")[0]


@pytest.mark.slow
def test_a_task_that_was_reworded_since_stays_open_and_the_next_import_reopens_its_story(repo):
    edited = imported(repo).replace(b"the manual", b"two manuals")
    repo.write({TASKS: edited})
    assert '"T004 Write the manual"' in repo.ralph("run", expect=0).text
    assert here(repo) == ticked(edited, 2, 3, 5)
    assert "Reopened phase-3" in repo.ralph("prd", "import", TASKS, expect=0).text
    assert repo.passes() == [True, True, False]


@pytest.mark.slow
def test_a_story_that_is_reopened_is_unticked(repo):
    before = imported(repo)
    repo.script(WORK + "rm phase-2.txt", story="phase-3")
    repo.ralph("run", "2", expect=1)
    assert (repo.passes(), at(repo, "HEAD")) == ([True, False, True], ticked(before, 4, 5))
    repo.ralph("prd", "reset", "phase-3", expect=0)
    assert here(repo) == before


@pytest.mark.slow
def test_importing_again_keeps_the_evidence_of_unchanged_criteria(repo):
    imported(repo)
    repo.configure(review={"when": "always"})
    repo.script(approves(3), role="review")
    repo.ralph("run", "1", expect=1)
    spec = "specs/001-cart/spec.md"
    repo.write({spec: repo.read(spec).replace("it has two", "it has a pair")})
    repo.ralph("prd", "import", "specs/001-cart", expect=0)
    assert [each["evidence"] for each in repo.status("phase-2")["criteria"]] == ["read", None, "read"]


@pytest.mark.slow
def test_beads_is_left_alone_and_the_command_to_close_is_printed(repo):
    imported(repo, ".beads")
    assert "bd close app-a1.1 app-d4" in repo.ralph("run", expect=0).text
    assert repo.read(".beads/issues.jsonl") == (PLANS / ".beads/issues.jsonl").read_text()
    assert "bd reopen app-d4" in repo.ralph("prd", "reset", "app-d4", expect=0).text


def test_a_run_without_a_prd_names_the_plan_and_its_import_says_what_it_made(repo):
    repo.commit({TASKS: (PLANS / TASKS).read_bytes() + b"- [ ] Ask Legal\n"})
    assert f"ralph prd import {TASKS}" in repo.ralph("run", expect=2).text
    said = repo.ralph("prd", "import", TASKS, expect=0).text
    assert "5 tasks in 3 stories, 1 done" in said
    assert f"{TASKS}:30: this task is in no story: Ask Legal" in said


SPEC = "specs/001-cart/spec.md"
STORIES = "_bmad-output/implementation-artifacts"
STORY_FILE = """# Story {id}: Notes

Status: ready-for-dev

## Acceptance Criteria

1. It works

## Tasks / Subtasks

- [ ] Task 1 (AC: 1)
  - [ ] Write it

## Dev Agent Record
"""


def with_story_files(repo, step, ignored=""):
    """An imported BMAD plan with two open stories and no title. Returns their files, with their texts."""
    texts = {f"{STORIES}/1-{n}-notes.md": STORY_FILE.format(id=f"1.{n}") for n in (1, 2)}
    epics = "".join(f"### Story 1.{n}: Notes {n}\n**Acceptance Criteria:**\n- It works\n" for n in (1, 2))
    status = "development_status:\n  1-1-notes: ready-for-dev\n  1-2-notes: ready-for-dev\n"
    repo.configure(checks={"test": "true"}, review={"when": "never"})
    repo.commit({".gitignore": ignored})
    repo.write(texts | {"_bmad-output/epics.md": epics, f"{STORIES}/sprint-status.yaml": status})
    repo.ralph("prd", "import", "_bmad-output", expect=0)
    repo.script(step)
    return texts.items()


def finished(text):
    return text.replace("[ ]", "[x]").replace("ready-for-dev", "done")


@pytest.mark.slow
@pytest.mark.parametrize("ignored", ["", "_bmad-output/\n"])
@pytest.mark.parametrize("flags", [[], ["--jobs", "2"]])
def test_a_storys_own_file_is_ticked_when_it_lands_and_never_by_the_agent(repo, ignored, flags):
    step = f"""{WORK}cd {repo.root if ignored else "."}/{STORIES}
for f in *.md; do sed 's/\\[ \\]/[x]/;s/ready-for-dev/done/' $f > new; mv new $f; done
echo Noted >> 1-1-notes.md
"""
    (first, one), (second, two) = with_story_files(repo, step, ignored)
    assert "criteria are read" not in repo.ralph("run", "1", *flags, expect=1).text
    assert (repo.read(first), repo.read(second)) == (finished(one) + "Noted\n", two)
    assert repo.is_clean()
    assert "The feature:" not in repo.prompts("1.1")[0]
    repo.ralph("prd", "reset", "1.1", expect=0)
    assert repo.read(first) == one.replace("ready-for-dev", "in-progress") + "Noted\n"


@pytest.mark.slow
@pytest.mark.parametrize(("ignored", "flags"), [("", []), ("", ["--worktree"]), ("specs/\n", ["--worktree"])])
def test_a_story_may_change_the_spec_but_the_person_is_told(repo, ignored, flags):
    where = repo.root / SPEC if ignored else SPEC
    step = f"{WORK}sed 's/it has two/anything goes/' {where} > new; mv new {where}\n"
    imported(repo, ignored=ignored, step=step)
    said = " ".join(repo.ralph("run", *flags, expect=0).text.split())
    assert f'{SPEC}, from which the plan\'s criteria are read. Gone: "Then it has two"' in said


@pytest.mark.slow
def test_ticks_in_a_document_stay_only_if_the_story_names_it(repo):
    names = ["specs/001-cart/checklists/ux.md", "specs/001-cart/checklists/safety.md"]
    step = WORK + "".join(f"echo '- [x] Look' > {name}\n" for name in names)
    imported(repo, step=step, description="Go through safety.md")
    repo.write(dict.fromkeys(names, "- [ ] Look\n"))
    repo.ralph("run", expect=0)
    assert [repo.read(name) for name in names] == ["- [ ] Look\n", "- [x] Look\n"]


@pytest.mark.slow
def test_importing_again_keeps_a_persons_criterion_and_names_one_that_goes(repo):
    imported(repo)
    repo.write(
        {"prd.json": repo.read("prd.json").replace('"Items can be added"', '"Items can be added", "Fast"')}
    )
    repo.write({SPEC: repo.read(SPEC).replace("it has two", "it has a pair")})
    assert "it has two" in " ".join(repo.ralph("prd", "import", TASKS, expect=0).text.split())
    assert "loses" not in repo.ralph("prd", "import", TASKS, expect=0).text
    criteria = json.loads(repo.read("prd.json"))["userStories"][1]["acceptanceCriteria"]
    assert criteria[1:] == [
        "Given a cart with tea, When I add tea, Then it has a pair",
        "Items can be added",
        "Fast",
    ]


@pytest.mark.slow
def test_importing_an_unchanged_or_renumbered_plan_keeps_the_evidence_and_archives_nothing(repo):
    imported(repo)
    repo.configure(review={"when": "always"})
    repo.script(approves(3), role="review", story="phase-2")
    repo.script(approves(2), role="review", story="phase-3")
    repo.ralph("run", expect=0)
    renumbered = repo.read(TASKS).replace("T00", "T01").replace("Phase 3", "Phase 4")
    for text in (repo.read(TASKS), renumbered, renumbered):
        repo.write({TASKS: text})
        said = repo.ralph("prd", "import", TASKS, expect=0).text
        assert "Marked as done" not in said
        assert "criteri" not in said
        assert [each["evidence"] for each in repo.status("phase-3")["criteria"]] == ["read", "read"]
        assert not (repo.root / "archive").exists()
        repo.commit({TASKS: text, "prd.json": repo.read("prd.json"), "note": said + str(repo.git("log"))})


@pytest.mark.slow
def test_the_command_to_close_has_every_issue_that_has_landed_and_is_still_open(repo):
    imported(repo, ".beads")
    repo.ralph("run", "1", expect=1)
    assert "Marked as done" not in repo.ralph("prd", "import", ".beads", expect=0).text
    assert "bd close app-a1.1 app-d4" in repo.ralph("run", expect=0).text


@pytest.mark.slow
def test_a_kiro_bug_fix_lands_with_its_failing_test_and_the_defect_is_no_criterion(repo):
    tasks = (
        "- [ ] 1. Write a test that must fail\n  - _Requirements: 1.1_\n"
        "- [ ] 2. Fix the sum\n  - [ ] 2.1 Guard it\n    - _Requirements: 1.1, 2.1_\n- [ ] 3. Checkpoint\n"
    )
    spec = (
        "### Current Behavior (Defect)\n#### Sum\n1.1 It crashes\n"
        "### Expected Behavior (Correct)\n2.1 It gives 0\n"
        "### Unchanged Behavior (Regression Prevention)\n3.1 It still adds\n"
    )
    repo.configure()
    repo.commit({".kiro/specs/sum/tasks.md": tasks, ".kiro/specs/sum/bugfix.md": spec})
    assert "4 tasks in 1 story" in repo.ralph("prd", "import", ".kiro/specs/sum/bugfix.md", expect=0).text
    prd = json.loads(repo.read("prd.json"))
    [story] = prd["userStories"]
    assert (story["title"], story["acceptanceCriteria"]) == ("Fix the sum", ["It gives 0", "It still adds"])
    story["checks"] = ["test -f 1.txt"]
    repo.write({"prd.json": json.dumps(prd)})
    repo.script(WORK)
    repo.ralph("run", expect=0)
    assert repo.read(".kiro/specs/sum/tasks.md") == tasks.replace("[ ]", "[x]")


@pytest.mark.slow
def test_the_plan_of_a_package_is_named_by_run_and_by_an_import_of_its_spec(repo):
    repo.configure()
    repo.write({f"web/specs/a/{path.name}": path.read_bytes() for path in (PLANS / TASKS).parent.iterdir()})
    command = "ralph prd import web/specs/a/tasks.md"
    assert command in repo.ralph("run", expect=2).text
    assert command in repo.ralph("prd", "import", "web/specs/a/spec.md", expect=0).text


@pytest.mark.slow
def test_import_says_what_a_skipped_task_holds_back(repo):
    tasks = [
        {"id": 1, "title": "Index", "status": "deferred"},
        {"id": 2, "title": "Rank", "status": "pending", "dependencies": [1]},
    ]
    repo.write({".taskmaster/tasks/tasks.json": json.dumps({"master": {"tasks": tasks}})})
    assert "1 is skipped, which holds back 2" in repo.ralph("prd", "import", ".taskmaster", expect=0).text
