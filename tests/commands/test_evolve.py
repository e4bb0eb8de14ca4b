"""`ralph evolve`, with a scripted solver, analyst and reviser."""

import json
import signal
from pathlib import Path

import pytest
from harness import replies, story, wait_for

pytestmark = pytest.mark.slow

IDS = ["US-001", "US-002", "US-003", "US-004"]
TEMPLATE = ".ralph/prompts/implement.md.j2"
RECORDS = ".git/ralph/evolve/1"
ONCE = ["--generations", "1", "--trials", "1", "--yes"]
DONE = 'echo solved > "$RALPH_STORY_ID.txt"\n'
# It solves a story if its prompt has the general hint, or the answer to this very story.
SOLVER = f'if grep -q -e "Name the file" -e "Answer to $RALPH_STORY_ID" "$PROMPT"; then {DONE} fi\n'
HELPFUL = "Work on {{ project }}. Name the file after the story.\n"


def proven(id, **fields):
    return story(id, **{"checks": [f"test -f {id}.txt"], **fields})


def outcomes(repo):
    paths = sorted((repo.root / RECORDS).glob("generation-*/scores.json"))
    return [json.loads(path.read_text()) for path in paths]


def leftovers(repo):
    return [*Path(repo.env["TMPDIR"]).iterdir(), *Path(repo.env["XDG_CACHE_HOME"]).rglob("ralph-evolve-*")]


@pytest.fixture
def project(repo):
    repo.configure(checks={"test": "true"})
    repo.prd(*map(proven, IDS))
    repo.commit({"app.py": "value = 1\n", ".gitignore": ".env\ninstalled\n"})
    repo.script(SOLVER)
    repo.script(replies(cause="The file is misnamed", guardrail="Mind names"), role="analyze")
    repo.script(replies(template=HELPFUL, why="Names matter"), role="revise")
    return repo


def test_a_revision_that_helps_is_offered_and_only_adopt_takes_it(project):
    project.script(DONE)
    project.ralph("run", expect=0)
    seen, head = project.outside / "seen", project.git("rev-parse", "HEAD")
    workspace = {"setup": "cat .env > installed", "copy": [".env"]}
    project.configure(
        checks={"test": "test -s installed"}, workspace=workspace, notify=f"touch {seen}.notified"
    )
    project.commit({".env": "KEY=1\n"})
    look = "git remote; git cat-file --batch-all-objects --batch; cat progress.txt"
    project.script(f'({look}) > {seen}.$RALPH_STORY_ID\n{SOLVER}echo "US-004 is red too" > notes.md\n')
    project.script(f"ls -A > {seen}.reviser\n" + replies(template=HELPFUL, why="Names matter"), role="revise")

    result = project.ralph("evolve", *ONCE, expect=0)

    assert "At most 10 agent runs" in result.text
    assert "0 0/2 unknown 0/2 unknown baseline 1 2/2 unknown 2/2 unknown won" in result.text
    assert "ralph evolve --adopt" in result.text
    assert "+Work on {{ project }}" in project.read(f"{RECORDS}/generation-1/template.diff")
    assert project.is_clean()
    assert not (project.root / TEMPLATE).exists()
    assert not leftovers(project)
    assert "# The story: US-004" in project.prompts("US-004")[-1]

    visible = Path(f"{seen}.US-002").read_text(errors="replace")
    assert "US-001.txt" in visible
    assert not any(later in visible for later in ("US-003", "US-004", head, str(project.root)))
    assert not Path(f"{seen}.notified").exists()

    (analyst,), (reviser,) = project.prompts("", "analyze"), project.prompts("", "revise")
    assert "test -f US-001.txt" in analyst
    assert "notes.md" in analyst
    assert "The file is misnamed" in reviser
    assert not any(name in analyst + reviser for name in ("US-003", "US-004", "Story 3", "Story 4"))
    assert Path(f"{seen}.reviser").read_text() == ".git\n"

    project.write({TEMPLATE: "My own words\n"})
    assert "has been edited" in project.ralph("evolve", "--adopt", expect=2).text
    assert project.read(TEMPLATE) == "My own words\n"
    (project.root / TEMPLATE).unlink()
    project.ralph("evolve", "--adopt", expect=0)
    assert project.read(TEMPLATE) == HELPFUL
    assert len(project.prompts("", "revise")) == 1


def test_bad_proposals_are_lost_generations_and_memorising_is_refused(project):
    proposals = {
        "{{ nonsense }}": "'nonsense' is undefined",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}": "too much time",
        "{% if story.id == 'US-004' %}{{ {}[story.title] }}{% endif %}": "for every story",
        "Answer to US-001. Answer to US-002.": "no better on the held-out stories",
    }
    project.script("echo Sorry\n", *(replies(template=text) for text in proposals), role="revise")

    result = project.ralph("evolve", "--prd", "prd.json", *ONCE, "--generations", "5", "--adopt", expect=0)

    _, *tried = outcomes(project)
    assert [one["outcome"] for one in tried] == ["invalid"] * 4 + ["refused"]
    for one, reason in zip(tried, ["no template", *proposals.values()], strict=True):
        assert reason in one["reason"]
    assert (tried[-1]["training"]["passes"], tried[-1]["heldOut"]["passes"]) == (2, 0)
    last = project.prompts("", "revise")[-1]
    assert "'nonsense' is undefined" in last
    assert "Story 4" not in last
    assert "No candidate won" in result.text
    assert not (project.root / TEMPLATE).exists()
    assert "none to adopt" in project.ralph("evolve", "--adopt", expect=2).text


def test_evolve_ends_early_and_well_if_no_template_could_do_better(project):
    project.script(DONE)

    result = project.ralph("evolve", "--prd", "prd.json", *ONCE, expect=0)

    assert "Nothing can do better" in result.text
    assert not project.prompts("", "revise")


def test_one_budget_covers_replays_and_advisers(project):
    for role in ("implement", "analyze"):
        project.script(replies(usage={"costUsd": 1.0}), role=role)

    result = project.ralph("evolve", "--prd", "prd.json", *ONCE, "--max-cost", "5", expect=1)

    assert "Reached the limit on cost" in result.text
    assert "Spent $5.00" in result.text
    assert not project.prompts("", "revise")
    assert outcomes(project)[0]["training"]["costUsd"] == 2


def test_an_agent_that_hides_its_cost_is_not_run_twice_under_a_limit(project):
    result = project.ralph("evolve", "--prd", "prd.json", *ONCE, "--max-cost", "5", expect=1)

    assert "did not report its cost" in result.text
    assert len(list((project.outside / "prompts").iterdir())) == 1


def test_ctrl_c_during_a_replay_leaves_nothing_behind(project):
    project.configure(checks={"test": "python -c 'import app'"})
    project.commit()
    project.script(f"touch {project.outside}/working; sleep 100\n")
    process = project.start("evolve", "--prd", "prd.json", *ONCE)
    wait_for((project.outside / "working").exists)

    process.send_signal(signal.SIGINT)

    project.finish(process, expect=130)
    assert project.is_clean()
    assert not leftovers(project)


def test_evolve_counts_the_agent_runs_and_starts_none_unasked(project):
    unfit = [proven("US-005", checks=["true"]), proven("US-006", dependsOn=["US-001"]), story("US-007")]
    project.prd(*map(proven, IDS), *unfit)

    result = project.ralph("evolve", "--prd", "prd.json", expect=2)

    assert "US-005 is left out" in result.text
    assert "Held out US-003, US-004 Rounds" in result.text
    assert "38 agent runs" in result.text
    assert "Add --yes" in result.text
    assert not list((project.outside / "prompts").iterdir())


@pytest.mark.parametrize(("answer", "words"), [("n", "No agent was run"), ("y", "generation 0")])
def test_at_a_terminal_evolve_asks_before_it_starts(project, answer, words):
    project.prd(*map(proven, IDS))
    with project.terminal("evolve", "--prd", "prd.json", "--generations", "1", "--trials", "1") as child:
        child.expect_exact("Start? [y/N]")
        child.sendline(answer)
        child.expect_exact(words)
        child.read()


def test_evolve_refuses_to_judge_by_too_few_stories(project):
    assert "Too few stories" in project.ralph("evolve", "--yes", expect=2).text
