"""The evidence file's format, and the rules by which evidence follows criteria and tests."""

import json

import pytest

from ralph.model.criteria import Criterion
from ralph.model.errors import RalphError
from ralph.model.findings import Findings
from ralph.model.story import Story
from ralph.project import tidy_json
from ralph.project.evidence import StoredEvidence, parse_evidence
from ralph.system.secrets import Secrets

STEPS = [{"goto": "/"}, {"select": {"label": "Größe"}, "value": ["S", "M"]}, {"expect": {"text": "2"}}]
FINDINGS = Findings(
    criteria=[
        Criterion(index=1, text="Adds 漢字", evidence="shown", tests=["t.py::a", "t.py::b"], reason="Seen"),
        Criterion(index=2, text="Removes", evidence="shown", tests=["t.py::b"]),
        Criterion(index=3, text="Shows", evidence="holds", checks=["lint"], browser=STEPS),
    ],
    untested=["shop.py::refund"],
    notes=["A remark"],
    steps=[STEPS],
)
CART = Story(id="US-001", title="Cart", acceptance_criteria=["Adds 漢字", "Removes", "Shows"], passes=True)
STORED = StoredEvidence().with_story(CART, FINDINGS, Secrets())


def strengths(stored, **edits):
    findings = stored.of(CART.model_copy(update=edits))
    return findings and [criterion.evidence for criterion in findings.criteria]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_back_whole_however_an_editor_saved_it(encoding):
    saved = STORED.data.decode().replace("\n", "\r\n").encode(encoding)
    assert parse_evidence(saved, "e.json").of(CART) == FINDINGS
    assert parse_evidence(saved, "e.json").data == STORED.data


def test_no_list_in_the_file_depends_on_a_formatters_line_width():
    holding = [each.model_copy(update={"holding": ["lint"], "browser": []}) for each in FINDINGS.criteria]
    findings = Findings(criteria=holding, flags=["a"], changed_tests=["b"], skipped_tests=["c"], notes=["d"])
    data = StoredEvidence().with_story(CART, findings, Secrets()).data
    assert b'["' not in data and parse_evidence(data, "e.json").of(CART) == findings


def test_the_indent_that_a_formatter_gave_the_file_is_kept():
    with_tabs = json.dumps(json.loads(STORED.data), indent="\t").encode()
    assert parse_evidence(with_tabs, "e.json").data.startswith(b'{\n\t"version": 1,\n\t"stories": {\n\t\t"US')


def test_json_is_laid_out_as_prettier_does():
    value = {
        "short": ["a", 1],
        "long": ["x" * 40, "y" * 40],
        "objects": [{"a": {}}],
        "table": [[1, 2], [3, 4]],
    }
    assert tidy_json.dumps(value).decode().splitlines() == [
        "{",
        '  "short": ["a", 1],',
        *('  "long": [', f'    "{"x" * 40}",', f'    "{"y" * 40}"', "  ],"),
        *('  "objects": [', "    {", '      "a": {}', "    }", "  ],"),
        *('  "table": [', "    [1, 2],", "    [3, 4]", "  ]"),
        "}",
    ]


def test_evidence_belongs_to_a_criterions_wording_and_to_a_story_that_passes():
    assert strengths(STORED, acceptance_criteria=["Shows", "New", " Removes "]) == ["holds", None, "shown"]
    assert strengths(STORED, acceptance_criteria=["Removes all"]) == [None]
    assert strengths(STORED, title="The cart") == ["shown", "shown", "holds"]
    assert (
        strengths(STORED, title="Another feature's story", acceptance_criteria=["Shows", "Logs in"]) is None
    )
    assert strengths(STORED, passes=False) is None


def test_a_replaced_test_is_followed_and_a_criterion_left_with_nothing_falls_to_read():
    followed = STORED.with_tests_replaced({"t.py::b": ["u.py::c", "t.py::a"]}, "it went")
    assert followed.cited_tests([CART]) == ["t.py::a", "u.py::c"]
    assert strengths(followed) == ["shown", "shown", "holds"]
    first, second, _ = STORED.with_tests_replaced({"t.py::b": []}, "it went").of(CART).criteria
    assert (first.evidence, first.by, first.caveat) == ("shown", ["t.py::a"], "")
    assert (second.evidence, second.by, second.caveat) == ("read", [], "it went")


def test_a_story_that_lands_again_without_a_ruling_does_not_keep_its_old_evidence():
    unruled = Findings(criteria=[Criterion(index=1, text="Removes")])
    assert STORED.with_story(CART, unruled, Secrets()).entries == {}


def test_no_secret_is_stored_and_steps_that_need_one_do_not_count():
    steps = [{"fill": {"label": "Password"}, "value": "correct-horse-battery"}]
    criterion = Criterion(
        index=1, text="Shows", evidence="shown", browser=steps, reason="correct-horse-battery"
    )
    findings, secrets = Findings(criteria=[criterion], steps=[steps]), {"PASSWORD": "correct-horse-battery"}
    stored = StoredEvidence().with_story(CART, findings, Secrets(secrets))
    assert b"horse" not in stored.data
    assert strengths(stored) == [None, None, "read"] and stored.of(CART).steps == []


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b'{\n<<<<<<< HEAD\n"a": 1', "line 2 has a merge conflict"),
        (b"", "line 1 is not valid JSON"),
        (b"[]", "not laid out as ralph writes it"),
        (b"{}", '"version" is missing'),
        (b'{"version": 2}', "newer ralph"),
        (STORED.data.replace(b'"holds"', b'"fine"'), "criteria.2.evidence"),
        (STORED.data.replace(b'"goto"', b'"go"'), '"go" is not an action'),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(data, words):
    with pytest.raises(RalphError, match=r"^prd\.evidence\.json") as raised:
        parse_evidence(data, "prd.evidence.json")
    assert words in str(raised.value)
