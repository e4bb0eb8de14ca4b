"""Writes the reference pages from the code. With --check, fails if they are out of date."""

import inspect
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ralph.model import config, events
from ralph.model.sizes import size
from ralph.model.text import duration, one_line
from ralph.model.verdict import Kind, Ruling, Usage, Verdict

DOCS = Path(__file__).parent.parent / "docs"
GENERATED = "<!-- Written by scripts/reference from the code. -->"
CONFIGURATION = f"""# Settings

{GENERATED}

`ralph.toml` at the repository's root is optional; `ralph init` writes a short one. Flags beat it, and
it beats detection. Durations are written like `"500ms"`, `"90s"` or `"1h30m"`,
and sizes like `"500KB"` or `"2GB"`.

```toml
protect = ["migrations/**"]

[agent]
name = "claude"

[checks]
typecheck = "mypy ."
test = {{ run = "make test", junit = "build/junit.xml", timeout = "20m" }}
```

`agent.fallback` and `review.agent` take the keys of `[agent]`.
"""
EVENTS = f"""# Events

{GENERATED}

`--json` prints these, one object a line, and the journal in `.git/ralph/journal.jsonl` stores them.
In Python the fields are in snake_case. Later releases may add types and fields: ignore those you do not know.

Every event has `version` ({events.FORMAT}), `type`, `time` (seconds since the epoch),
`run` (the run's id) and `story` (an id, or null). What is unknown is null, never 0.
`--dry-run --json` prints one object of the type `plan` instead.
"""
VERDICTS = """A verdict's `name` is for people. A program can go by `stage`, `kind` and `earlierStory`.

`earlierStory` is null, unless the verdict is on a check or the browser steps of a story that has passed
already. Then it is that story's id.

`kind` is null for an ordinary verdict, and otherwise says which special case it is:

| Kind | Meaning |
|---|---|"""
KINDS = {
    "blocked": "The agent said that it cannot go on.",
    "overflow": "The agent ran out of context.",
    "timeout": "The agent ran out of time, or printed nothing for too long.",
    "crash": "The agent's process failed.",
    "hidden-work": "The commit would lack some of the work.",
    "tolerated": "A check fails, but only as it did before, and so counts as `ok`",
    "no-review": "A review was needed, and there is none that counts.",
    "unverifiable": "No check, browser step or reviewer could say anything of the story.",
    "until": "The result of the `--until` command of `ralph loop`.",
    "judge": "The reviewer's answer to the `--judge` criteria of `ralph loop`.",
}


def configuration() -> Iterator[str]:
    yield CONFIGURATION
    sections: dict[str, type[BaseModel]] = {"At the top": config.Config}
    for name, field in config.Config.model_fields.items():
        if inspect.isclass(field.annotation) and issubclass(field.annotation, BaseModel):
            sections[f"`[{name}]`"] = field.annotation
        if name == "agent":
            sections |= {"`[agent.prices]`": config.Prices, "A table under `[checks]`": config.Check}
        if name == "services":
            sections["`[services.NAME]`"] = config.Service
    for title, section in sections.items():
        yield f"## {title}\n\n| Key | Default | Meaning |\n|---|---|---|"
        for name, field in section.model_fields.items():
            if field.description:
                yield f"| `{field.alias or name}` | {default(field)} | {field.description} |"
        yield ""


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default in (None, [], {}):
        return ""
    if field.annotation is float:
        return f'`"{duration(field.default)}"`'
    if get_args(config.Size)[-1] in field.metadata:
        return f'`"{size(field.default)}"`'
    return f"`{json.dumps(field.default)}`"


def event_types() -> Iterator[str]:
    yield EVENTS
    yield "| Type | Fields | Meaning |\n|---|---|---|"
    for name, kind in events.TYPES.items():
        yield f"| `{name}` | {fields(kind, but=events.Event.model_fields)} | {one_line(kind.__doc__, 1000)} |"
    yield "\n| Object | Fields |\n|---|---|"
    parts = {
        "`verdict`": Verdict,
        "Each of `rulings`": Ruling,
        "`usage`": Usage,
        "`limits`": events.RunLimits,
        "`info`, and each of `stories`": events.StoryInfo,
    }
    for name, part in parts.items():
        yield f"| {name} | {fields(part)} |"
    yield ""
    yield VERDICTS
    for kind in get_args(Kind):
        yield f"| `{kind}` | {KINDS[kind]} |"
    yield ""


def fields(model: type[BaseModel], but: Any = ()) -> str:
    described = []
    for name, field in model.model_fields.items():
        if name in but:
            continue
        text = f"`{field.alias}`"
        if choices := literals(field.annotation):
            text += f" ({', '.join(choices)})"
        described.append(text)
    return ", ".join(described)


def literals(annotation: Any) -> list[str]:
    if isinstance(annotation, str):
        return [annotation]
    return [choice for argument in get_args(annotation) for choice in literals(argument)]


for page, lines in ((DOCS / "configuration.md", configuration()), (DOCS / "events.md", event_types())):
    text = "\n".join(lines)
    if "--check" not in sys.argv:
        page.write_text(text)
    elif page.read_text() != text:
        sys.exit(f"{page.name} is out of date: run scripts/reference")
