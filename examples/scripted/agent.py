"""The demo's scripted agent. It calls no model: it replays the patches in edits/, mistakes included.

It is also a whole example of the agent protocol: the prompt comes on stdin, the role in the environment,
and the reply is the last fenced json block on stdout.
"""

import json
import os
import re
import subprocess
import sys
from email import message_from_string
from pathlib import Path

EDITS = Path(__file__).parent / "edits"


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


def review(story: str, prompt: str) -> dict:
    print("Scripted reviewer: replaying a prepared verdict")
    stories = json.loads(Path("prd.json").read_text("utf-8"))["userStories"]
    criteria = next(each["acceptanceCriteria"] for each in stories if each["id"] == story)
    reason = "A prepared verdict of the scripted reviewer."
    deleted = re.findall(r"^-def (test_\w+)", prompt, re.MULTILINE)
    return {
        "criteria": [{"index": index + 1, "met": True, "reason": reason} for index in range(len(criteria))],
        "testChangesJustified": False,
        "problems": [f"{test} was deleted, and no criterion asks for that." for test in deleted],
    }


def analyze() -> dict:
    print("Scripted analyst: replaying a prepared analysis")
    return {
        "cause": "The new sort key dropped `done`, and the test that said so was deleted instead of read.",
        "guardrail": "When you change the order in TaskList.in_order, keep finished tasks last.",
    }


def main() -> None:
    prompt = sys.stdin.read()
    story = os.environ.get("RALPH_STORY_ID", "")
    match os.environ["RALPH_ROLE"]:
        case "implement":
            reply = implement(story, int(os.environ["RALPH_ATTEMPT"]))
        case "review":
            reply = review(story, prompt)
        case "analyze":
            reply = analyze()
        case role:
            sys.exit(f"The scripted agent cannot {role}. Use a real one: --agent claude.")
    print(f"```json\n{json.dumps(reply)}\n```")


if __name__ == "__main__":
    main()
