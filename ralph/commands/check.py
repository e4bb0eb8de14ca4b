"""`ralph check`: what the runner would make of the working tree, short of the review."""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

from ralph.model import schedule
from ralph.model.browser_steps import Step, validate_steps
from ralph.model.ending import Halt
from ralph.model.errors import RalphError
from ralph.model.policy import Policy
from ralph.model.story import Story, Task, others_with_checks
from ralph.model.text import decode
from ralph.project import runner_files
from ralph.project.locations import Project
from ralph.project.prd.file import load_prd
from ralph.project.toolchain import Toolchain
from ralph.project.workspace.claim import ClaimFile
from ralph.runner.options import Options
from ralph.runner.rehearsal import BROWSER, Rehearsal
from ralph.system import files
from ralph.system.process import environment
from ralph.system.signals import Signals
from ralph.verify.job import Job
from ralph.verify.running_attempt import RunningAttempt, running_in
from ralph.views.check import CheckView
from ralph.views.console import warn
from ralph.views.output import spooled


def check(
    project: Project, id: str | None, only: str | None, steps_file: str | None, options: Options
) -> int:
    """Returns the exit code. During an attempt, the run's settings hold, and not `options`."""
    attempt = running_in(project.git)
    job = _of_the_attempt(attempt, id) if attempt else _of_uncommitted_work(project, id, options)
    steps = _read_steps(steps_file) if steps_file else job.steps or None
    if steps_file and job.task.browser and only == BROWSER:
        job = job.model_copy(update={"task": job.task.model_copy(update={"browser": steps})})
    elif steps_file and job.task.browser:
        warn("The runner takes the story's own browser steps. To try yours, add --only browser.")

    logs = _new_folder(attempt)
    view = CheckView(job, logs, only)
    try:
        with Signals().handled() as cancel, spooled():
            view.begin(in_a_run=attempt is not None)
            forecast = Rehearsal(project, job, attempt, steps, only, logs).run(view.show, cancel)
            view.conclude(forecast, steps, has_verifiers=bool(attempt and attempt.has_verifiers))
    except Halt as halt:
        raise RalphError(halt.ending.detail, halt.ending.exit_code) from None
    finally:
        if not view.has_named_files:
            files.remove(logs)
    return 0 if forecast.passes else 1


def _of_the_attempt(attempt: RunningAttempt, id: str | None) -> Job:
    working_on = attempt.job.task.id
    if id and id.casefold() != working_on.casefold():
        raise RalphError(f"The files here are a run's work on {working_on}, not on {id}. Leave out the id.")
    return attempt.job


def _of_uncommitted_work(project: Project, id: str | None, options: Options) -> Job:
    """Without a story, the work only has to break nothing, as in `ralph loop`."""
    if claim := ClaimFile(project.state_dir).read_leftover():
        warn(f"A run has left its work on {claim.story} here, and may be swapping files to check it.")
    config, prd, story = options.over(project.config), None, None
    if id or project.named_prd or project.prd_path.exists():
        prd = load_prd(project.prd_path)
        id = id or _story_of_the_agent(prd.stories)
        story = prd.story(id) if id else schedule.next_story(prd.stories)
    policy = Policy(tolerance=options.tolerance, review=config.review.when, needs_evidence=story is not None)
    others = others_with_checks(prd.stories, story) if prd and story else []
    toolchain = Toolchain.of(config, project.root)
    if story is None and not toolchain.checks and not toolchain.has_server:
        raise RalphError(
            "There is nothing to check: no story is open, and no check is configured or detected. "
            "Add [checks] to ralph.toml."
        )
    return Job(
        task=story or Task(id="", title=""),
        config=config,
        toolchain=toolchain,
        own=runner_files.for_prd(project, prd),
        policy=policy,
        base="",
        base_tree="",
        start="",
        templates={},
        prompt="",
        other_checks={other.id: other.checks for other in others},
        open_stories=[other.id for other in others if not other.passes],
    )


def _story_of_the_agent(stories: list[Story]) -> str | None:
    """In `ralph loop`, the variable holds a number that is no story's."""
    id = environment().get("RALPH_STORY_ID")
    is_an_iteration = id and id.isdecimal() and all(story.id != id for story in stories)
    return None if is_an_iteration else id


def _read_steps(name: str) -> list[Step]:
    """A list of steps, or a reply that has one under "browser"."""
    try:
        given = json.loads(decode(sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()))
        steps = validate_steps(given.get("browser") if isinstance(given, dict) else given)
    except (OSError, ValueError) as error:
        example = '[{"goto": "/"}, {"expect": {"text": "Welcome"}}]'
        raise RalphError(f"--steps {name}: {error}. Give a JSON list such as {example}.") from None
    return steps


def _new_folder(attempt: RunningAttempt | None) -> Path:
    if attempt:
        with contextlib.suppress(OSError):  # a sandbox may have a temporary folder of its own
            return Path(tempfile.mkdtemp(prefix="", dir=attempt.output))
    return Path(tempfile.mkdtemp(prefix="ralph-check-"))
