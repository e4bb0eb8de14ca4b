"""The JSON Schema of a PRD in the upstream spelling, for editors and for agents that write one."""

from typing import Any

from ralph.model.browser_steps import STEP_SCHEMA
from ralph.project.prd.reading import MAX_STORIES


def json_schema() -> dict[str, Any]:
    story = {
        "id": _field(["string", "integer"], 'Unique in the file, such as "US-001".'),
        "title": _field("string", "One line. It becomes the commit's subject."),
        "description": _field("string", "What the story is for."),
        "acceptanceCriteria": _list("string", "What must hold when the story is done."),
        "priority": _field("number", "Lower goes first. Stories without one go last."),
        "passes": _field("boolean", "Whether the story is done. The runner flips it."),
        "notes": _field("string", "Anything else that the agent should know."),
        "dependsOn": _list(["string", "integer"], "Ids of the stories that must pass first."),
        "checks": _list("string", "Shell commands that fail before the story and exit 0 after it."),
        "mayEdit": _list("string", "Existing tests and check settings that the story may change."),
        "supersedes": _list(["string", "integer"], "Ids of the stories whose own checks this one retires."),
        "madeBy": _field("string", 'Set by ralph: "audit" for a fix, or "feedback".'),
        "remarkIds": _list("string", "Set by ralph: what it answers on a pull request."),
        "browser": _field("array", "Steps that the runner takes in a real browser.") | {"items": STEP_SCHEMA},
    }
    stories = {
        "minItems": 1,
        "maxItems": MAX_STORIES,
        "items": {"type": "object", "required": ["id", "title"], "properties": story},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "ralph PRD",
        "type": "object",
        "required": ["userStories"],
        "properties": {
            "project": _field("string", "The project's name."),
            "branchName": _field("string", "The git branch that the stories land on."),
            "description": _field("string", "The feature, in a sentence or two."),
            "userStories": _field("array", "Each small enough for one attempt.") | stories,
        },
    }


def _field(type: str | list[str], description: str) -> dict[str, Any]:
    return {"type": type, "description": description}


def _list(type: str | list[str], description: str) -> dict[str, Any]:
    return _field("array", description) | {"items": {"type": type}}
