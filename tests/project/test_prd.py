"""Reading PRDs in any spelling, refusing the unreadable, and changing only the bytes that must change."""

import json
import random
import subprocess
from pathlib import Path

import pytest
from harness import story

from ralph.model.errors import RalphError
from ralph.model.story import Story
from ralph.project.prd.aliases import STORY_FIELDS
from ralph.project.prd.file import load_prd, parse_prd
from ralph.project.prd.schema import json_schema


def read(content):
    if not isinstance(content, (str, bytes)):
        content = json.dumps(content, indent=2)
    return parse_prd(content if isinstance(content, bytes) else content.encode(), Path("prd.json"))


def one(**fields):
    return read([{"title": "T", **fields}]).stories[0]


def refusal(content):
    with pytest.raises(RalphError) as caught:
        read(content)
    assert caught.value.exit_code == 2
    return str(caught.value)


# Reading


def test_an_upstream_prd_is_read_with_all_of_our_fields_and_its_unknown_keys():
    ours = {"dependsOn": ["US-001"], "checks": ["true"], "mayEdit": ["t.py"], "supersedes": ["US-001"]}
    stories = [story(passes=True), story("US-002", browser=[{"goto": "/"}], owner="me", **ours)]
    document = {"project": "App", "branchName": "ralph/x", "description": "D", "userStories": stories}
    prd = read(document)
    first, second = prd.stories
    assert (prd.project, prd.branch_name, prd.description, prd.document) == ("App", "ralph/x", "D", document)
    assert (first.passes, first.depends_on, first.acceptance_criteria) == (True, None, ["It works"])
    assert (second.depends_on, second.checks, second.may_edit, second.supersedes) == tuple(ours.values())
    assert second.browser == [{"goto": "/"}]


@pytest.mark.parametrize("key", ["userStories", "user_stories", "stories", "tasks", "features", "units"])
def test_the_list_of_stories_has_many_names(key):
    assert read({key: [story()]}).story("US-001").title == "Story 1"


def test_a_list_without_flags_does_not_compete_with_the_stories():
    assert read({"features": [{"name": "Search"}], "tasks": [story()]}).stories[0].title == "Story 1"


def test_ids_become_text_and_missing_ones_go_by_position():
    prd = read([{"id": 0, "title": "a"}, {"title": "b", "dependencies": [0]}, {"id": "US-002", "title": "c"}])
    assert [story.id for story in prd.stories] == ["0", "US-002b", "US-002"]
    assert prd.stories[1].depends_on == ["0"]


def test_a_description_stands_in_for_the_title():
    found = read([{"details": "First line\nand more"}]).stories[0]
    assert (found.title, found.description) == ("First line", "First line\nand more")


@pytest.mark.parametrize(
    ("given", "priority"),
    [(0, 0), (1.5, 1.5), ("2", 2), ("P1", 1), ("High", 1), ("low", 3), ("must-have", 1), (None, None)],
)
def test_a_priority_may_be_a_number_or_a_word(given, priority):
    assert one(priority=given).priority == priority


@pytest.mark.parametrize(
    ("fields", "criteria"),
    [
        ({"acceptance_criteria": ["a", "b"]}, ["a", "b"]),
        ({"acceptance": "a, b"}, ["a, b"]),
        ({"steps": ["a"], "tests": "b"}, ["a", "b"]),
        ({"acceptanceCriteria": ["a"], "steps": ["how to"]}, ["a"]),
        ({"acceptanceCriteria": [], "subtasks": [{"id": 1, "text": "a", "done": False}]}, ["a"]),
        ({"criteria": [{"given": "a", "then": "b"}]}, ["given: a; then: b"]),
        ({"criteria": ["half a pair \ud83d"]}, ["half a pair ?"]),
    ],
)
def test_criteria_are_read_under_many_names_and_in_many_shapes(fields, criteria):
    assert one(**fields).acceptance_criteria == criteria


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({}, "open"),
        ({"passes": "false"}, "open"),
        ({"passes": None}, "open"),
        ({"passes": "cancelled"}, "skipped"),
        ({"passed": True}, "done"),
        ({"complete": 1}, "done"),
        ({"tested": True}, "done"),
        ({"status": "In Progress"}, "open"),
        ({"status": "won't fix"}, "skipped"),
        ({"passes": False, "tested": True}, "open"),
        ({"passes": False, "status": "cancelled"}, "skipped"),
        ({"passes": False, "skip": True}, "skipped"),
        ({"passes": True, "status": "pending"}, "done"),
        ({"completed": "2026-01-02", "status": "done"}, "done"),
    ],
)
def test_a_storys_flags_say_whether_it_is_open_done_or_skipped(fields, state):
    found = one(**fields)
    assert (found.passes, found.skipped) == (state == "done", state == "skipped")


def test_what_looks_like_syntax_inside_a_string_stays_text():
    title = 'http://x /* y */ ,] ``` "passes": true \\'
    text = '```json\n[\xa0// it\'s a "list"\n' + json.dumps({"title": title}) + ", /* end */ ]\n```\n"
    assert read(text).stories[0].title == title


def test_the_most_stories_allowed_may_form_one_chain():
    chain = [{"id": n, "title": "T", "dependsOn": [n + 1] if n < 9999 else []} for n in range(10_000)]
    assert read(json.dumps(chain)).with_flag("9999", True).stories[-1].passes


# Refusing

REFUSALS = {
    "empty file": (" \n", "prd.json:1:1: the file is empty"),
    "empty list": ("[]", "no stories. Plan some with `ralph prd init`"),
    "empty key": ('{\n"userStories": []}', "prd.json:2:1: there are no stories"),
    "other shape": ({"epics": []}, 'an object with the keys "epics"'),
    "list of text": (["Do it"], 'this is "Do it". Convert the file with `ralph prd import`'),
    "map of stories": ({"stories": {"a": {}}}, "expected a list of stories"),
    "groups": ({"features": [{"name": "F", "stories": [story()]}]}, "is a group"),
    "two lists": ({"stories": [story()], "tasks": [story()]}, 'both "stories" and "tasks"'),
    "markdown": ("# PRD\n", "not JSON: it starts with '# PRD'"),
    "no title": ([{"id": 1}], '1 has no "title" or "description"'),
    "same id": ('[{"id": 1, "title": "a"},\n {"id": "1", "title": "b"}]', 'prd.json:2:3: duplicate id "1"'),
    "id with a newline": ([story("a\nb")], "one short line"),
    "itself": ([story(dependsOn=["US-001"])], "depends on itself"),
    "circle": ([story("A", deps="B"), story("B", deps="C"), story("C", deps="A")], "A -> B -> C -> A"),
    "supersedes": ([story(supersedes=["X"])], 'supersedes "X", which is not a story'),
    "conflict": ('[\r\n<<<<<<< HEAD\r\n{"title": "a"}\r\n=======\r\n', "prd.json:2:1: a merge conflict"),
    "missing comma": ('[{"title": "a"\n  "id": 1}]', "prd.json:2:3: not valid JSON"),
    "two documents": ('[{"title": "a"}]\n[{"title": "b"}]', "prd.json:2:1: not valid JSON: extra data"),
    "latin-1": (b'[\n{"title": "caf\xe9"}]', "prd.json:2:15: this is not UTF-8"),
    "unknown word": ([story(passes="maybe", status="done")], 'unknown value "maybe" for "passes"'),
    "unknown status": ([{"title": "T", "status": "hm", "completed": None}], 'unknown value "hm"'),
    "contradiction": ([story(status="done")], '"passes": false but "status": "done"'),
    "flag twice": ('[{"title": "a", "passes": true,\n"passes": false}]', ':2:1: US-001 has the key "passes"'),
    "list twice": ('{"tasks": [{"title": "a"}], "tasks": [{"title": "b"}]}', '"tasks" twice'),
    "check": ([story(check="pytest")], 'unknown key "check". Did you mean "checks"?'),
    "pases": ([{"title": "T", "pases": True}], 'Did you mean "passes"?'),
    "dependOn": ([story(dependOn=[])], 'Did you mean "dependsOn"?'),
    "priority": ([story(priority="soon")], 'unknown priority "soon"'),
    "not a number": ([story(priority=float("nan"))], "unknown priority NaN"),
    "long number": ("[" + "9" * 5000 + "]", "number is too long"),
    "odd check": ([story(checks=[{"run": "x"}])], "must list shell commands"),
    "browser": ([story(browser=["look at it"])], 'US-001 has a fault in "browser"'),
    "nested": ('[{"title": "a", "x":\n' + "[" * 99 + "]" * 99 + "}]", "prd.json:2:99: more than 100 levels"),
    "very nested": ("[" * 200_000, "more than 100 levels"),
    "too many": (json.dumps([{}] * 10_001), "10,001 stories"),
    "too large": (b" " * (10 * 2**20 + 1), "over 10 MB"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_what_cannot_be_read_for_certain_is_refused(case):
    content, message = REFUSALS[case]
    assert message in refusal(content)


def test_a_refusal_gives_the_place_and_the_nearest_id():
    text = (
        '[{"id": "US-003", "title": "a"},\n {"id": "US-004", "title": "b", "dependsOn": [\n      "US-03"]}]'
    )
    expected = 'prd.json:3:7: US-004 depends on "US-03", which is not a story. Did you mean "US-003"?'
    assert refusal(text) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_that_is_cut_anywhere_is_called_truncated(encoding):
    text = '{"tasks": [ /* c */\n {"title": "é [x] \\u00e9\\n", "priority": -1.5, "passes": false},\n]}'
    data = text.encode(encoding)
    for end in range(4, len(data)):
        assert "truncated" in refusal(data[:end]), data[:end]


def test_branch_names_are_judged_as_git_judges_them():
    good = ["main", "ralph/é-1.2", "a@b", "a/-b", "a.locks"]
    bad = [
        "a b",
        "a..b",
        "-a",
        "a/",
        "/a",
        "a//b",
        "a.",
        ".a",
        "a/.b",
        "a.lock/b",
        "a~1",
        "a\\b",
        "HEAD",
        "a\n",
    ]
    for name in good + bad:
        git = subprocess.run(["git", "check-ref-format", "--branch", name], capture_output=True, check=False)
        assert (git.returncode == 0) == (name in good)
    for name in good:
        assert read({"branchName": name, "tasks": [story()]}).branch_name == name
    for name in [*bad, "@{-1}", 7]:
        assert "git does not accept" in refusal({"branchName": name, "tasks": [story()]})


def test_a_missing_file_or_story_gets_the_next_step(tmp_path):
    with pytest.raises(RalphError, match="ralph prd init"):
        load_prd(tmp_path / "prd.json")
    with pytest.raises(RalphError, match="Cannot read"):
        load_prd(tmp_path)
    with pytest.raises(RalphError, match='Did you mean "US-001"'):
        read([story()]).story("us-1")


# Writing

FLAGS = [
    ("passes", "false", "true"),
    ("passed", '"false"', '"true"'),
    ("complete", "0", "1"),
    ("done", '"No"', '"Yes"'),
    ("status", '"todo"', '"done"'),
    ("Status", '"TODO"', '"DONE"'),
]


def random_prd(rng, size):
    """A function from the stories' flags to a file's bytes, in one random formatting."""
    key, *words = rng.choice(FLAGS)
    newline = rng.choice(["\n", "\r\n", "\r"])
    gaps = ["", " ", "\t", newline + "  ", f'/* "{key}": true, ] */', f'// }} "{newline}']
    texts = ["plain", "日本語 👩‍🔧", f'"{key}": false', "// \\", "/* ,}"]

    def joined(brackets, items):
        spaced = [rng.choice(gaps) + item + rng.choice(gaps) for item in items]
        return brackets[0] + ",".join(spaced) + rng.choice(["", ","]) + rng.choice(gaps) + brackets[1]

    def record(members):
        pairs = [f'"{name}"{rng.choice(gaps)}:{rng.choice(gaps)}{value}' for name, value in members.items()]
        return joined("{}", rng.sample(pairs, len(pairs)))

    def title():
        return json.dumps(rng.choice(texts), ensure_ascii=rng.random() < 0.5)

    decoy = {key: words[0]}
    text = joined("[]", [record({"title": title(), key: f"<{n}>", "x": record(decoy)}) for n in range(size)])
    text = (
        rng.choice(["", "\ufeff"]) + rng.choice([text, record({"tasks": text, **decoy})]) + rng.choice(gaps)
    )
    encoding = rng.choice(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])

    def written(flags):
        result = text
        for n, flag in enumerate(flags):
            result = result.replace(f"<{n}>", words[flag])
        return result.encode(encoding)

    return written


def test_flipping_a_flag_changes_only_that_flag_in_any_formatting():
    for seed in range(400):
        rng = random.Random(seed)
        flags = [rng.random() < 0.5 for _ in range(rng.randint(1, 5))]
        written = random_prd(rng, len(flags))
        prd = original = read(written(flags))
        untouched = [story.passes for story in original.stories]
        for _ in range(6):
            index = rng.randrange(len(flags))
            flags[index] = not flags[index]
            prd = prd.with_flag(prd.stories[index].id, flags[index])
            assert prd.data == written(flags), seed
        assert prd == read(prd.data)
        assert [story.passes for story in original.stories] == untouched
        assert prd.with_story({"title": "New"}).stories[:-1] == prd.stories


def test_a_status_takes_the_words_that_the_file_already_uses():
    prd = read([{"title": "T", "status": word} for word in ("in_progress", "completed", "pending")])
    flipped = prd.with_flag("US-001", True).with_flag("US-002", False)
    assert [raw["status"] for raw in flipped.document] == ["completed", "pending", "pending"]


def test_a_story_without_a_flag_gets_one_like_its_neighbours():
    text = '[\r\n\t{"title":"a","status":"todo"},\r\n\t{"title":"b"},\r\n\t{\r\n\t\t"title": "c",\r\n\t}]'
    prd = read(text).with_flag("US-002", True).with_flag("US-003", True)
    expected = text.replace('"b"', '"b","status":"done"').replace('"c"', '"c",\r\n\t\t"status": "done"')
    assert prd.data.decode() == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"passes": "cancelled"}, {"passes": False}),
        ({"passes": True, "status": "done"}, {"passes": False, "status": "todo"}),
        ({"passes": False, "skip": True}, {"passes": False, "skip": False}),
    ],
)
def test_reopening_a_story_leaves_no_flag_that_contradicts_it(before, after):
    prd = read([{"title": "T", **before}, story("B")]).with_flag("US-001", False)
    assert prd.document[0] == {"title": "T", **after}
    assert prd == read(prd.data)


def test_a_skipped_story_is_never_passed():
    with pytest.raises(RalphError, match="skipped"):
        read([story(passes="cancelled")]).with_flag("US-001", True)


@pytest.mark.parametrize("indent", [None, 2, 4, "\t"])
def test_a_new_story_is_laid_out_like_the_others(indent):
    def written(*stories):
        text = json.dumps({"stories": stories, "z": 1}, indent=indent, ensure_ascii=False)
        return text.replace("\n", "\r\n").encode("utf-16")

    first = {"id": 7, "title": "a", "steps": ["x"], "depends_on": [], "priority": 3, "status": "open"}
    new = {"id": 8, "title": "é", "steps": ["y"], "depends_on": [7], "priority": 4, "status": "open"}
    prd = read(written(first)).with_story({"title": "é", "acceptanceCriteria": ["y"], "dependsOn": ["7"]})
    assert prd.data == written(first, new)


def test_a_new_story_is_validated():
    with pytest.raises(RalphError, match="duplicate id"):
        read([story()]).with_story({"id": "US-001", "title": "Again"})


@pytest.mark.parametrize(
    ("ids", "next_id"), [(["US-009", "US-002"], "US-010"), (["S09-cli"], "S10"), (["login"], "US-002")]
)
def test_the_next_id_follows_the_files_style(ids, next_id):
    assert read([story(id) for id in ids]).next_id() == next_id


def test_fields_are_replaced_or_added_in_the_storys_own_spelling():
    text = '[{\n  "title": "a", // mine\n  "steps": ["x"],\n  "priority": 1.0\n}]'
    prd = read(text).with_fields("US-001", {"acceptanceCriteria": ["y"], "priority": 1, "notes": "n"})
    expected = text.replace('["x"]', '["y"]').replace("1.0", '1.0,\n  "notes": "n"')
    assert prd.data.decode() == expected


def test_the_schema_describes_every_field_that_is_read():
    schema = json.loads(json.dumps(json_schema()))
    assert set(schema["properties"]["userStories"]["items"]["properties"]) == set(STORY_FIELDS) - {"skipped"}


def test_every_field_of_a_story_has_its_spellings():
    assert {field.alias for field in Story.model_fields.values()} == set(STORY_FIELDS)


def test_every_field_of_a_story_is_filled_in_by_the_reader():
    assert one().model_fields_set == set(Story.model_fields)
