"""The stages that a candidate must get through, in order. The first that fails ends the trial."""

from collections.abc import Iterator

from ralph import paths
from ralph.detect import is_manifest
from ralph.detect.scripts import reach
from ralph.ending import Halt
from ralph.events import Notice
from ralph.site import Candidate
from ralph.system.process import Finished, Shell
from ralph.text import listed
from ralph.verdict import Stage, Verdict
from ralph.verify import disputes, rules
from ralph.verify.crossrun import cross_runs
from ralph.verify.diagnostics import diagnostics, excerpt
from ralph.verify.guards import rejection
from ralph.verify.pages import browser
from ralph.verify.review import review
from ralph.verify.standing import verify_story
from ralph.verify.trial import Dispute, Trial
from ralph.workspace.hooks import Hooks


class Rewritten(Exception):
    """Set-up, a hook or a check changed the candidate, so the result has to be judged afresh."""


def _settle(trial: Trial) -> None:
    """After programs ran on the candidate: drop their litter, but take up what they rewrote."""
    workspace, tree = trial.workspace, trial.diff.new_tree
    trial.site.fence.repair(workspace.emit, trial.job.story.id)
    rewritten = {
        change.path: change.new
        for change in workspace.git.changes(tree, workspace.snapshot())
        if change.path not in trial.job.own
        and (change.path in trial.diff.changes or change.path not in workspace.litter)
        and (change.old or is_manifest(change.path) or paths.is_snapshot(change.path))
    }
    if workspace.head_moved:
        workspace.fold_commits()
    workspace.drop_litter(workspace.git.edited(tree, rewritten))
    if rewritten:
        raise Rewritten(list(rewritten))


def command_verdict(name: str, stage: Stage, command: str | None, done: Finished, trial: Trial) -> Verdict:
    problem = "" if done.ok else "timed out" if done.ending == "timeout" else f"exit code {done.code}"
    return Verdict(
        name=name,
        stage=stage,
        ok=done.ok,
        summary=problem or "passed",
        detail=problem and excerpt(done.output, []),
        command=command,
        seconds=round(done.seconds, 2),
        failures=[] if done.ok else diagnostics(done.output, trial.workspace.root)[:50],
    )


def no_second_chance(trial: Trial) -> Iterator[Verdict]:
    """A tree that failed in this run stays failed. If its check now says otherwise, the check is flaky."""
    if not (earlier := trial.job.rejected.get(trial.diff.new_tree)):
        return
    if check := trial.checks.get(earlier.name):
        trial.begin("check", earlier.name)
        result = trial.site.check(check, trial.log(earlier.name), again=True)
        trial.workspace.tidy(trial.diff.new_tree)
        base = trial.job.baseline.results.get(earlier.name)
        if not rules.fault(result, base, own=earlier.name in trial.own_checks):
            flaky = f"`{check.run}` is flaky: it failed, then passed on the same code. The failure stands."
            trial.workspace.emit(Notice(story=trial.job.story.id, level="warning", message=flaky))
            earlier = earlier.model_copy(update={"summary": f"flaky; at first: {earlier.summary}"})
    yield earlier.model_copy(update={"files": []})


def set_up(trial: Trial) -> Iterator[Verdict]:
    command = trial.tools.setup
    if trial.site.needs_set_up(command):
        trial.begin("setup")
    if done := trial.site.set_up(command, trial.log("setup"), trial.job.config.limits.check_time):
        yield command_verdict("setup", "setup", command, done, trial)
        if done.ok and (made := trial.workspace.git.changes(trial.diff.new_tree, trial.workspace.tree)):
            raise Rewritten([change.path for change in made])


def hooks(trial: Trial) -> Iterator[Verdict]:
    site = trial.site
    if site.hooks and site.hooks.has("pre-commit"):
        trial.begin("check", "pre-commit hook")
        shell = site.hook_shell or site.shell
        done = site.hooks.pre_commit(shell, trial.workspace.git, trial.log("pre-commit hook"))
        _settle(trial)
        if done.ok:
            _old_hook_scripts(trial, site.hooks, shell)
        yield command_verdict("pre-commit hook", "check", None, done, trial)


def _old_hook_scripts(trial: Trial, hooks: Hooks, shell: Shell) -> None:
    """The scripts that the hook calls are machinery, so it has to pass with them as they were too."""
    workspace, changes = trial.workspace, trial.diff.changes
    called = reach(hooks.source("pre-commit"), trial.diff.old).executed
    if names := [name for name in called if name in changes and not trial.may_edit(name)]:
        with workspace.swapped(
            workspace.git.edited(workspace.tree, {name: changes[name].old for name in names})
        ):
            if not hooks.pre_commit(shell, workspace.git, trial.log("pre-commit hook old")).ok:
                summary = f"the pre-commit hook passes only because of the changes to {listed(names)}"
                trial.disputes.append(Dispute(summary, names))


def checks(trial: Trial) -> Iterator[Verdict]:
    """The project's checks and the story's own. Known failures pass for now: `known_failures` decides."""
    job = trial.job
    for name, check in trial.checks.items():
        trial.begin("check", name)
        base, own = job.baseline.results.get(name), name in trial.own_checks
        result = trial.results[name] = trial.site.check(check, trial.log(name))
        if own and job.open_ended:
            continue
        verdict = rules.check_verdict(name, check, result, rules.fault(result, base, own=own))
        may_keep = job.tolerance == "always" or (job.tolerance == "if-proven" and job.story.has_proof)
        if may_keep and not own and rules.only_known_failures(result, base):
            trial.known_failures[name] = rules.failures(result)
            summary = f"no new failures; as on the base, {verdict.summary}"
            verdict = verdict.model_copy(update={"ok": True, "summary": summary})
        yield verdict
    _settle(trial)
    if not trial.has_passed:
        yield from disputes.behind_a_failure(trial)
    said_something = any(trial.results[name].tests != {} for name in trial.tools.checks)
    if said_something and not trial.known_failures:
        trial.evidence.add("checked")


def earlier_stories(trial: Trial) -> Iterator[Verdict]:
    for landed in trial.job.keep_green:
        trial.begin("check", landed.story.id)
        yield from verify_story(trial.site, landed, trial.job.config, trial.tools, trial.logs)


def known_failures(trial: Trial) -> Iterator[Verdict]:
    for name in trial.known_failures:
        if trial.job.tolerance == "always" or "proven" in trial.evidence:
            trial.flags.append(f"`{trial.checks[name].run}` still fails, as it did before this story")
        else:
            result = trial.results[name]
            problem = (
                f"{rules.fault(result)}. Only a story that its own, fixed checks prove may leave that so"
            )
            yield rules.check_verdict(name, trial.checks[name], result, problem)


def verifiers(trial: Trial) -> Iterator[Verdict]:
    """The callables of `ralph.run(verifiers=...)`. One that raises has not approved."""
    candidate = Candidate(trial.job.story, trial.workspace.root, trial.job.base, list(trial.diff.changes))
    for verifier in trial.site.verifiers:
        name = getattr(verifier, "__name__", type(verifier).__name__)
        trial.begin("verifier", name)
        try:
            answer = verifier(candidate)
        except Halt:
            raise
        except Exception as error:
            answer = Verdict(name=name, ok=False, summary=f"raised {type(error).__name__}: {error}")
        if not isinstance(answer, Verdict):
            answer = Verdict(
                name=name, ok=answer is True, summary="passed" if answer is True else f"said {answer}"
            )
        yield answer


def still_the_same(trial: Trial) -> Iterator[Verdict]:
    """Whatever ran since the checks must have left the candidate as it was."""
    if trial.site.verifiers or trial.job.keep_green or any(v.stage == "browser" for v in trial.verdicts):
        _settle(trial)
    yield from ()


def enough_evidence(trial: Trial) -> Iterator[Verdict]:
    story = trial.job.story
    if trial.job.open_ended:
        return
    if not trial.diff.changes and not story.has_proof and "reviewed" not in trial.evidence:
        advice = "Nothing shows that the story is done already. Implement it, or reply that you are blocked."
        yield rejection("no change", "changed nothing", advice)
    elif not (trial.evidence or story.has_proof or trial.known_failures or trial.site.verifiers):
        advice = "No check ran a test, and review is off. Give the project or the story some checks."
        yield rejection("nothing verifies it", "has nothing to verify it", advice, "unverifiable")


STAGES = [
    no_second_chance,
    set_up,
    hooks,
    checks,
    browser,
    cross_runs,
    known_failures,
    earlier_stories,
    verifiers,
    still_the_same,
    review,
    enough_evidence,
]
