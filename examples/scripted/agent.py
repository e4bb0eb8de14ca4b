"""The demo's scripted agent. It calls no model: it replays edits/, mistakes included, and reviews/.
With an argument, such as `kanban`, it takes both from that folder.

It is also a whole example of the agent protocol: the prompt comes on stdin, the role in the environment,
and the reply is the last fenced json block on stdout.
"""

import json
import os
import shutil
import subprocess
import sys
from email import message_from_string
from pathlib import Path

SCRIPT = Path(__file__).parent.joinpath(*sys.argv[1:])
EDITS = SCRIPT / "edits"
REVIEWS = SCRIPT / "reviews"


def implement(story: str, attempt: int) -> dict:
    patches = sorted(path for path in EDITS.iterdir() if path.name.startswith(f"{story}."))
    if not patches:
        return {"blocked": f"The scripted agent has no edit for {story}. Use a real one: --agent claude."}
    patch = patches[:attempt][-1]
    print(f"Scripted agent: replaying the prepared edit {patch.name}")
    # Later patches build on the first, which is missing only if the earlier work was dropped.
    for each in dict.fromkeys([patches[0], patch]):
        apply(each)
    notes = message_from_string(patch.read_text("utf-8"))
    print(notes["Summary"])
    return {
        "summary": notes["Summary"],
        "learnings": notes.get_all("Learning", []),
        "patterns": notes.get_all("Pattern", []),
    }


def apply(patch: Path) -> None:
    """Does nothing if the patch is there already."""
    argv = ["git", "apply", "--apply", "--numstat", str(patch)]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    for line in done.stdout.splitlines() if done.returncode == 0 else []:
        added, removed, path = line.split("\t")
        print(f"Edit {path} (+{added} -{removed})")


def review(story: str, attempt: int) -> dict:
    """The prepared reply for this attempt, or else the story's last. A folder of its name holds its tests."""
    replies = sorted(path for path in REVIEWS.glob("*.json") if path.name.startswith(f"{story}."))
    if not replies:
        sys.exit(f"The scripted agent has no review of {story}. Use a real one: --agent claude.")
    reply = next((path for path in replies if path.stem == f"{story}.{attempt}"), replies[-1])
    print(f"Scripted reviewer: replaying the prepared review {reply.name}")
    tests = reply.with_suffix("")
    for path in tests.rglob("test_*.py"):
        print(f"Write {path.relative_to(tests)}")
        shutil.copyfile(path, path.relative_to(tests))
    return json.loads(reply.read_text("utf-8"))


def analyze() -> dict:
    print("Scripted analyst: replaying a prepared analysis")
    return {
        "cause": "The new sort key dropped `done`, and the test that said so was deleted instead of read.",
        "guardrail": "When you change the order in TaskList.in_order, keep finished tasks last.",
    }


def main() -> None:
    sys.stdin.read()  # the prompt, which a real agent would follow
    story = os.environ.get("RALPH_STORY_ID", "")
    match os.environ["RALPH_ROLE"]:
        case "implement":
            reply = implement(story, int(os.environ["RALPH_ATTEMPT"]))
        case "review":
            reply = review(story, int(os.environ["RALPH_ATTEMPT"]))
        case "audit":
            reply = review("audit", 1)
        case "analyze":
            reply = analyze()
        case role:
            sys.exit(f"The scripted agent cannot {role}. Use a real one: --agent claude.")
    print(f"```json\n{json.dumps(reply)}\n```")


if __name__ == "__main__":
    main()
