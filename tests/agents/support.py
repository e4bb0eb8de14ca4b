"""Scripted CLIs, and what the tests of agents share."""

import json

from harness import ROOT, story

TRANSCRIPTS = ROOT / "tests/fixtures/transcripts"
WORK = 'touch "$RALPH_STORY_ID.txt"\n'
HANG = "sleep 600\n"


def plays(case, code=0, lines=999):
    return f"head -n {lines} {TRANSCRIPTS}/{case}.jsonl\n" + ("" if code is None else f"exit {code}\n")


def plan(repo, *steps, stories=1, agent=None, **limits):
    """With a `name`, a program of that name takes the scripted steps, and notes its arguments."""
    if name := (agent or {}).get("name"):
        fake = repo.outside / "bin" / name.replace("cursor", "cursor-agent")
        fake.parent.mkdir()
        fake.write_text(f'#!/bin/sh\necho "$*" >> {repo.outside}/arguments\nexec {repo.agent_path}\n')
        fake.chmod(0o755)
        repo.env["PATH"] = f"{fake.parent}:{repo.env['PATH']}"
    ids = [f"US-00{number + 1}" for number in range(stories)]
    repo.prd(*(story(id, checks=[f"test -e {id}.txt"]) for id in ids))
    repo.configure(agent=agent or {}, checks={"test": "true"}, limits={"backoff": "20ms", **limits})
    repo.commit()
    repo.script(*steps)


def run(repo, *flags, expect=0):
    return repo.ralph("run", "--json", *flags, expect=expect)


def stop(result):
    [finished] = result.events("run_finished")
    return finished["reason"], finished["detail"]


def notices(result):
    return " ".join(event["message"] for event in result.events("notice"))


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def prints(*events):
    return "cat <<'END'\n" + "".join(json.dumps(event) + "\n" for event in events) + "END\n"


def result(text, **more):
    return {"type": "result", "subtype": "success", "is_error": False, "result": text, **more}
