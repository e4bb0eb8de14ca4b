import json
import os

import pytest
from harness import DONE, passed, proven, rejected, replies, story

from ralph.commands.plan.markdown import document, links
from ralph.model.errors import RalphError
from ralph.project import progress
from ralph.project.config_file import load_config
from ralph.project.prd import reading
from ralph.project.prd.file import parse_prd

DEEP = "[" * 1000 + "]" * 1000


@pytest.mark.slow
def test_an_invalid_may_edit_pattern_is_refused_with_its_line_before_any_agent_starts(repo):
    repo.prd(story(mayEdit=["tests\\"]))
    repo.configure()
    repo.commit()
    text = repo.ralph("run", expect=2).text
    assert "prd.json:14:" in text and 'Write folders with slashes: "tests/"' in text
    assert not repo.prompts()


@pytest.mark.slow
def test_a_path_written_with_backslashes_is_protected(repo):
    repo.prd(proven())
    repo.configure(protect=["docs\\legal\\*.md"])
    repo.commit({"docs/legal/terms.md": "Terms\n"})
    assert "changed docs/legal/terms.md" in rejected(repo, DONE + "echo more >> docs/legal/terms.md")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("protect = ['tests\\']", r'ralph.toml:1: protect: .* slashes: "tests/"'),
        ("protect = ['!']", "not a valid pattern"),
        ("[workspace]\ncopy = ['**.env']", r"ralph.toml:2: workspace.copy: .* stands alone"),
        ("[workspace]\ncopy = ['/']", "names nothing inside the repository"),
        ("[workspace]\ncopy = ['../.env']", "names nothing inside the repository"),
        ('[checks]\ntest = "a\\u0000"', "ralph.toml:2: checks.test: has a NUL character"),
        (f"protect = {DEEP}", "nested too deeply"),
        ("a = " + "{a = " * 1000 + "1" + "}" * 1000, "nested too deeply"),
        ("[agent" + ".fallback" * 1000 + "]", "nested too deeply"),
        ("a = " + "9" * 5000, "number that is too long"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_settings_are_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "ralph.toml").write_text(text)
    with pytest.raises(RalphError, match=message):
        load_config(tmp_path / "ralph.toml")


@pytest.mark.slow
def test_deeply_nested_manifests_and_replies_do_not_stop_a_run(repo):
    repo.prd(proven())
    repo.configure(workspace={"setup": ""})
    repo.commit({"package.json": DEEP, "pyproject.toml": f"a = {DEEP}"})
    passed(repo, DONE + replies(summary="Done").replace('"Done"', DEEP))


@pytest.mark.slow
def test_a_branch_name_may_hold_a_unicode_line_separator(repo):
    repo.prd(proven(), branchName="ralph/feature")
    repo.configure()
    repo.commit()
    repo.git("switch", "-c", "one\u2028two\x85three")
    passed(repo, DONE + "echo > 'a\u2028b.txt'")
    for command in ("status", "log", "report", "clean --yes"):
        repo.ralph(*command.split(), expect=0)


@pytest.mark.slow
def test_a_prd_that_is_a_named_pipe_is_refused(repo):
    repo.configure()
    os.mkfifo(repo.root / "prd.json")
    assert "prd.json" in repo.ralph("run", "--prd", "prd.json", expect=2).text


@pytest.mark.slow
def test_a_progress_file_with_cr_line_ends_keeps_its_patterns_and_its_line_ends(repo):
    old = (
        b"# Log\r\r## Codebase Patterns\r- Use tabs\r- Run make\r\r---\r\r## 2026-01-02 - US-000\r- Did it\r"
    )
    repo.prd(proven())
    repo.configure()
    repo.commit({"progress.txt": old})
    passed(repo, DONE + "echo 'A note' >> progress.txt\n" + replies(patterns=["Use tabs", "Name things"]))
    new = (repo.root / "progress.txt").read_bytes()
    assert progress.patterns(new) == ["Use tabs", "Run make", "Name things"]
    assert new.startswith(old.replace(b"make\r", b"make\r- Name things\r"))
    assert b"\n" not in new and b"  > A note\r" in new
    assert "- Run make\n" in repo.prompts()[0]


def test_patterns_with_cr_line_ends_are_found_below_lines_with_other_ends():
    data = b"## Codebase Patterns\n- New\n\n---\n\n## Codebase Patterns\r- Old\r---\r"
    assert progress.patterns(data) == ["New", "Old"]


def test_importing_stories_looks_at_each_id_only_a_few_times(monkeypatch, tmp_path):
    calls, normalized = [], links._normalized
    monkeypatch.setattr(links, "_normalized", lambda id: calls.append(id) or normalized(id))
    stories = [f"## US-{n}: Story {n}\n**Depends on:** US-{n + 1}\n- [ ] Works\n" for n in range(1, 200)]
    prd = document.read_markdown("\n".join([*stories, "## US-200: Last\n- [ ] Works"]), tmp_path / "plan.md")
    assert json.dumps(prd).count('"dependsOn"') == 199
    assert len(calls) < 5 * 200


def test_adding_and_editing_stories_reads_only_those_again(monkeypatch, tmp_path):
    prd = parse_prd(json.dumps({"userStories": [story()]}, indent=2).encode(), tmp_path / "prd.json")
    with monkeypatch.context() as patch:
        patch.delattr(reading, "read_stories")
        for _ in range(30):
            last = prd.stories[-1].id
            prd = prd.with_story({"title": "Next"})
            prd = prd.with_fields(prd.stories[-1].id, {"dependsOn": [last]}).with_fields(last, {"notes": "é"})
    assert prd == parse_prd(prd.data, prd.path) and len(prd.stories) == 31
    with pytest.raises(RalphError, match="circular dependency"):
        prd.with_fields("US-001", {"dependsOn": ["US-031"]})
