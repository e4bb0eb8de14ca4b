"""What ralph writes passes Prettier, and what a check dislikes in ralph's files is not the agent's fault."""

import json
import shutil
import subprocess

import pytest
from harness import DONE, TOOLS, approves, passed, proven, rejected, replies, story, wait_for, writes

from ralph.project import guardrails

pytestmark = pytest.mark.slow

PRETTIER = TOOLS / "node_modules/.bin/prettier"
SPELLING = "! grep -rn --exclude-dir=.git 'te[h] ' ."
AWKWARD = "Call __init__ with *args,  then 2 * 3 and a_b_ <b> [x] ünïcode"


@pytest.fixture
def prettier(repo, needs):
    needs(PRETTIER.exists(), "Prettier")

    def check():
        done = subprocess.run([PRETTIER, "--check", "."], cwd=repo.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return check


def test_all_that_ralph_writes_passes_prettier(repo, prettier):
    repo.configure(checks={"lint": f"{PRETTIER} --check ."}, review={"when": "auto"})
    repo.commit({"guardrails.md": guardrails.added(guardrails.added(None, AWKWARD), "+ 1. # more")})
    around_the_limit = [["x" * width] for width in range(45, 51)] + [["漢" * width] for width in (22, 23, 24)]
    stories = [story(f"US-{n:03}", acceptanceCriteria=each) for n, each in enumerate(around_the_limit, 2)]
    first = proven(description=AWKWARD, acceptanceCriteria=[AWKWARD])
    plan = replies(prd={"project": "App", "branchName": "ralph/app", "userStories": [first, *stories]})
    repo.script(plan, role="plan")
    repo.ralph("prd", "init", "An app", "--yes", expect=0)
    repo.ralph("prd", "add", "One more", "--criterion", "Short", "--check", "true", expect=0)
    prettier()

    repo.script(DONE)
    repo.script(approves(), role="review")
    result = repo.ralph("run", "--story", "US-001")
    assert repo.passes()[0] and "finds fault" not in result.text
    repo.ralph("prd", "init", "Another", "--yes", expect=0)
    assert list(repo.root.glob("archive/*/prd.json"))
    prettier()


def test_another_prettier_style_neither_stops_the_run_nor_hides_what_comes_after(repo, prettier):
    scripts = {"lint": f"{PRETTIER} --check . && test ! -e bad.txt"}
    package = json.dumps({"scripts": scripts, "prettier": {"useTabs": True}}, indent="\t") + "\n"
    repo.configure(checks={"lint": "npm run lint"}, workspace={"setup": ""})
    repo.prd(proven())
    repo.commit({"package.json": package})
    before = repo.read("prd.json")

    why = rejected(repo, DONE + writes({"ugly.js": "let   a"}))
    assert "ugly.js" in why and "prd.json" not in why
    rejected(repo, "rm ugly.js; touch bad.txt")
    passed(repo, "rm bad.txt")
    assert repo.read("prd.json") == before.replace("false", "true")


@pytest.mark.parametrize("options", [[], ["--jobs", "2"], ["--sandbox"]])
def test_a_misspelling_in_ralphs_files_is_told_to_the_person_and_fails_no_story(repo, needs, options):
    needs("--sandbox" not in options or shutil.which("bwrap"), "bubblewrap")
    repo.configure(checks={"spelling": SPELLING}, sandbox={"writable": [str(repo.outside)]})
    repo.prd(proven(), proven("US-002", description="After teh first"))
    repo.commit()
    repo.script(DONE + replies(summary="Did teh work"))
    result = repo.ralph("run", *options, expect=0)
    assert "finds fault with prd.json" in result.text
    assert len(repo.prompts("US-002")) == 1
    assert "teh work" in repo.read("progress.txt") and repo.is_clean()


def test_a_check_that_needs_ralphs_files_keeps_its_failure(repo):
    repo.configure(checks={"plan": "sh plan.sh"})
    repo.prd(proven())
    repo.commit(
        {"plan.sh": "grep -c US-001 prd.json && if [ -e bad ]; then echo prd.json disagrees; exit 1; fi"}
    )
    assert "prd.json disagrees" in rejected(repo, DONE + "touch bad")


def test_ralphs_files_come_back_if_it_is_killed_while_they_are_away(repo):
    repo.configure(checks={"spelling": "sh spell.sh"})
    repo.prd(proven(title="Mend teh cart"))
    repo.commit({"spell.sh": f"{SPELLING} || exit 1\n{repo.pause()}"})
    before = repo.read("prd.json")
    repo.crash()
    wait_for(lambda: repo.is_clean())
    assert repo.read("prd.json") == before
    repo.resume()
    passed(repo, DONE)


def test_what_is_written_in_the_place_of_a_file_that_is_away_is_kept_apart(repo):
    repo.configure(checks={"spelling": "sh spell.sh"})
    repo.prd(proven(title="Mend teh cart"))
    repo.commit({".gitignore": "ralph.toml\n", "spell.sh": f"{SPELLING} && echo '# mine' > ralph.toml"})
    settings = repo.read("ralph.toml")
    passed(repo, DONE)
    assert repo.read("ralph.toml") == settings
    assert {path.read_text() for path in repo.root.glob(".git/ralph/moved-aside/**/ralph.toml")} == {
        "# mine\n"
    }
