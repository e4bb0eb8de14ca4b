import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.model.browser_steps import GUIDE, STEP_SCHEMA, describe, has_assertion, parse, validate_steps
from ralph.model.step_words import in_words

BOX = {"label": "Box"}
SIZE = {"width": 390, "height": 800}


@pytest.mark.parametrize(
    ("step", "meaning"),
    [
        ({"goto": "/a?b=c:d"}, ("goto", None, "/a?b=c:d")),
        ({"value": 3, "fill": BOX}, ("fill", BOX, "3")),
        ({"fill": BOX, "value": ""}, ("fill", BOX, "")),
        ({"press": "Enter"}, ("press", None, "Enter")),
        ({"press": BOX, "key": "Enter"}, ("press", BOX, "Enter")),
        ({"press": BOX, "value": "Enter"}, ("press", BOX, "Enter")),
        ({"press": "Enter", "on": BOX}, ("press", BOX, "Enter")),
        ({"press": {**BOX, "key": "Enter"}}, ("press", BOX, "Enter")),
        ({"select": BOX, "option": "High"}, ("select", BOX, "High")),
        ({"select": BOX, "value": ["a", "b"]}, ("select", BOX, ["a", "b"])),
        ({"check": BOX}, ("check", BOX, True)),
        ({"check": BOX, "checked": False}, ("check", BOX, False)),
        ({"uncheck": BOX}, ("check", BOX, False)),
        ({"reload": {}}, ("reload", None, None)),
        ({"screenshot": "after"}, ("screenshot", None, "after")),
        ({"screenshot": True}, ("screenshot", None, None)),
        ({"upload": BOX, "file": "a.csv"}, ("upload", BOX, ["a.csv"])),
        ({"click": {**BOX, "frame": "#pay"}}, ("click", {**BOX, "frame": {"css": "#pay"}}, None)),
        ({"route": "/a", "json": None}, ("route", None, {"pattern": "/a", "json": None})),
        ({"expect": BOX, "style": {"opacity": 1}}, ("expect", BOX, {"style": {"opacity": "1"}})),
        ({"expect": BOX, "attribute": {"open": None}}, ("expect", BOX, {"attribute": {"open": False}})),
        ({"viewport": "390x800"}, ("viewport", None, SIZE)),
        ({"viewport": [390, 800]}, ("viewport", None, SIZE)),
        ({"expect": BOX, "visible": False}, ("expect", BOX, {"hidden": True})),
        ({"expect": BOX, "value": 0}, ("expect", BOX, {"value": "0"})),
        ({"expectUrl": {"contains": "/done"}}, ("expectUrl", None, "*/done*")),
    ],
)
def test_natural_spellings_are_understood_and_left_as_written(step, meaning):
    written = json.dumps([step])
    assert parse(step) == meaning
    assert json.dumps(validate_steps([step])) == written


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("click Add", "is not a step"),
        ({"clik": BOX}, 'Did you mean "click"?'),
        ({"goto": "/", "click": BOX}, "Make a step of each"),
        ({"goto": "file:///notes.txt"}, 'like {"goto": "/"}'),
        ({"goto": "java\tscript:void 0"}, 'like {"goto": "/"}'),
        ({"click": "Add"}, '{"role": "button", "name": "Add"}'),
        ({"click": {}}, "the target is empty"),
        ({"click": {"testid": "a"}}, 'Did you mean "testId"?'),
        ({"click": {"name": "Add"}}, '"name" needs a "role"'),
        ({"click": {"css": "a", "label": "b"}}, "Keep one"),
        ({"fill": BOX}, '"value": "Milk"'),
        ({"expect": BOX, "contain": "a"}, 'Did you mean "contains"?'),
        ({"expect": {"css": "li", "count": 1}}, "Move it out"),
        ({"expect": BOX, "count": True}, "a whole number"),
        ({"expect": BOX, "count": -1}, "0 or more"),
        ({"upload": BOX}, '"file": "fixtures/cards.csv"'),
        ({"upload": BOX, "file": []}, '"file": "fixtures/cards.csv"'),
        ({"drag": BOX, "to": "#done"}, '"to": {"css": "#done"}'),
        ({"route": "**/api"}, "needs an answer"),
        ({"route": "**/api", "abort": False}, "needs an answer"),
        ({"route": "**/api", "abort": True, "status": 500}, "Keep one"),
        ({"route": "**/api", "status": "500"}, "a whole number"),
        ({"route": "**/api", "status": 5000}, "from 200 to 599"),
        ({"emulate": {"colourScheme": "dark"}}, 'Did you mean "colorScheme"?'),
        ({"emulate": {"colorScheme": "black"}}, "one of dark, light"),
        ({"expect": BOX, "style": "color: red"}, 'like "style": {"color"'),
        ({"expect": BOX, "style": {"colour": ""}}, 'like "style": {"color"'),
        ({"expect": BOX, "attribute": {}}, 'like "attribute": {"href"'),
        ({"expect": BOX, "enabled": "no"}, "true or false"),
        ({"expectNoOverflow": False}, 'like {"expectNoOverflow": true}'),
        ({"download": BOX, "contains": ["a"]}, "text in quotes"),
        ({"click": BOX, "frame": "#pay"}, "Move it into the target"),
        ({"click": {**BOX, "frame": 1}}, "which iframe"),
        ({"viewport": [0, 800]}, '"width": 390'),
    ],
)
def test_a_bad_step_is_named_with_its_fix(step, words):
    with pytest.raises(ValueError, match=f"^browser step 2: .*{re.escape(words)}"):
        validate_steps([{"goto": "/"}, step])


WORDS = st.sampled_from(sorted(set(re.findall(r'"(\w+)":', GUIDE))))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.dictionaries(WORDS, VALUES, max_size=2))
def test_any_object_is_a_step_or_a_clear_error(step):
    try:
        assert validate_steps([step]) == [step]
    except ValueError as error:
        assert str(error).startswith("browser step 1: ")


def test_the_schema_and_the_guide_show_every_action():
    examples = validate_steps([choice["examples"][0] for choice in STEP_SCHEMA["oneOf"]])
    assert all(f'{{"{next(iter(step))}": ' in GUIDE for step in examples)
    assert all(in_words(step) != describe(step) for step in examples)


def test_only_an_expectation_is_an_assertion():
    assert not has_assertion([{"goto": "/"}, {"click": BOX}, {"screenshot": True}])
    assert has_assertion([{"expect": BOX}])
    assert has_assertion([{"expectUrl": "/"}])
    assert has_assertion([{"expectNoOverflow": True}])
    assert has_assertion([{"download": BOX}])


def test_a_step_is_described_on_one_line_with_its_action_first():
    assert describe({"value": "a\nb", "fill": BOX}) == r'fill {"label": "Box"} value "a\nb"'
