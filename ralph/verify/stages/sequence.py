"""The stages that a candidate must get through, in order. The first that fails ends the trial."""

from collections.abc import Iterator

from ralph.model.ending import Halt
from ralph.model.events import Notice
from ralph.model.text import listed
from ralph.model.verdict import Stage, Verdict
from ralph.project import file_kinds
from ralph.project.languages import is_manifest
from ralph.project.languages.shell import reach
from ralph.project.workspace.hooks import Hooks
from ralph.system.process import Finished, Shell
from ralph.verify.baseline import verify_story
from ralph.verify.checks import rules
from ralph.verify.checks.diagnostics import diagnostics, excerpt
from ralph.verify.environment import Candidate
from ralph.verify.guards.files import rejection
from ralph.verify.stages.browser import browser
from ralph.verify.stages.review import review
from ralph.verify.tampering import disputes
from ralph.verify.tampering.cross_runs import cross_runs
from ralph.verify.verification import Dispute, Verification


class Rewritten(Exception):
    """Set-up, a hook or a check changed the candidate, so the result has to be judged afresh."""


def _settle(verification: Verification) -> None:
    """After programs ran on the candidate: drop their litter, but take up what they rewrote."""
    workspace, tree = verification.workspace, verification.diff.new_tree
    verification.environment.git_config.repair(workspace.emit, verification.job.story.id)
    rewritten = {
        change.path: change.new
        for change in workspace.git.changes(tree, workspace.files.snapshot())
        if change.path not in verification.job.own
        and (change.path in verification.diff.changes or change.path not in workspace.check_output)
        and (change.old or is_manifest(change.path) or file_kinds.is_snapshot(change.path))
    }
    if workspace.head.has_moved:
        workspace.fold_commits()
    workspace.restore_after_checks(workspace.git.edited(tree, rewritten), snapshot=False)
    if rewritten:
        raise Rewritten(list(rewritten))


def command_verdict(
    name: str, stage: Stage, command: str | None, done: Finished, verification: Verification
) -> Verdict:
    problem = "" if done.ok else "timed out" if done.ending == "timeout" else f"exit code {done.code}"
    return Verdict(
        name=name,
        stage=stage,
        ok=done.ok,
        summary=problem or "passed",
        detail=problem and excerpt(done.output, []),
        command=command,
        seconds=round(done.seconds, 2),
        failures=[] if done.ok else diagnostics(done.output, verification.workspace.root)[:50],
    )


def no_second_chance(verification: Verification) -> Iterator[Verdict]:
    """A tree that failed in this run stays failed. If its check now says otherwise, the check is flaky."""
    if not (earlier := verification.job.rejected.get(verification.diff.new_tree)):
        return
    if check := verification.checks.get(earlier.name):
        verification.begin("check", earlier.name)
        result = verification.environment.check(check, verification.log(earlier.name), again=True)
        verification.workspace.restore_after_checks(verification.diff.new_tree)
        base = verification.job.baseline.results.get(earlier.name)
        if not rules.fault(result, base, own=earlier.name in verification.own_checks):
            flaky = f"`{check.run}` is flaky: it failed, then passed on the same code. The failure stands."
            verification.workspace.emit(
                Notice(story=verification.job.story.id, level="warning", message=flaky)
            )
            earlier = earlier.model_copy(update={"summary": f"flaky; at first: {earlier.summary}"})
    yield earlier.model_copy(update={"files": []})


def set_up(verification: Verification) -> Iterator[Verdict]:
    command = verification.toolchain.setup
    if verification.environment.needs_set_up(command):
        verification.begin("setup")
    if done := verification.environment.set_up(
        command, verification.log("setup"), verification.job.config.limits.check_time
    ):
        yield command_verdict("setup", "setup", command, done, verification)
        if done.ok and (
            made := verification.workspace.git.changes(
                verification.diff.new_tree, verification.workspace.tree
            )
        ):
            raise Rewritten([change.path for change in made])


def hooks(verification: Verification) -> Iterator[Verdict]:
    environment = verification.environment
    if environment.hooks and environment.hooks.has("pre-commit"):
        verification.begin("check", "pre-commit hook")
        shell = environment.hook_shell or environment.shell
        done = environment.hooks.pre_commit(
            shell, verification.workspace.git, verification.log("pre-commit hook")
        )
        _settle(verification)
        if done.ok:
            _old_hook_scripts(verification, environment.hooks, shell)
        yield command_verdict("pre-commit hook", "check", None, done, verification)


def _old_hook_scripts(verification: Verification, hooks: Hooks, shell: Shell) -> None:
    """The scripts that the hook calls are machinery, so it has to pass with them as they were too."""
    workspace, changes = verification.workspace, verification.diff.changes
    called = reach(hooks.source("pre-commit"), verification.diff.old).executed
    if names := [name for name in called if name in changes and not verification.may_edit(name)]:
        with workspace.swapped(
            workspace.git.edited(workspace.tree, {name: changes[name].old for name in names})
        ):
            if not hooks.pre_commit(shell, workspace.git, verification.log("pre-commit hook old")).ok:
                summary = f"the pre-commit hook passes only because of the changes to {listed(names)}"
                verification.disputes.append(Dispute(summary, names))


def checks(verification: Verification) -> Iterator[Verdict]:
    """The project's checks and the story's own. Known failures pass for now: `known_failures` decides."""
    job = verification.job
    for name, check in verification.checks.items():
        verification.begin("check", name)
        base, own = job.baseline.results.get(name), name in verification.own_checks
        result = verification.results[name] = verification.environment.check(check, verification.log(name))
        if own and job.open_ended:
            continue
        verdict = rules.check_verdict(name, check, result, rules.fault(result, base, own=own))
        may_keep = job.tolerance == "always" or (job.tolerance == "if-proven" and job.story.has_proof)
        if may_keep and not own and rules.only_known_failures(result, base):
            verification.known_failures[name] = rules.failures(result)
            summary = f"no new failures; as on the base, {verdict.summary}"
            verdict = verdict.model_copy(update={"ok": True, "summary": summary})
        yield verdict
    _settle(verification)
    if not verification.has_passed:
        yield from disputes.behind_a_failure(verification)
    said_something = any(verification.results[name].tests != {} for name in verification.toolchain.checks)
    if said_something and not verification.known_failures:
        verification.evidence.add("checked")


def earlier_stories(verification: Verification) -> Iterator[Verdict]:
    for landed in verification.job.keep_green:
        verification.begin("check", landed.story.id)
        yield from verify_story(
            verification.environment,
            landed,
            verification.job.config,
            verification.toolchain,
            verification.logs,
        )


def known_failures(verification: Verification) -> Iterator[Verdict]:
    for name in verification.known_failures:
        if verification.job.tolerance == "always" or "proven" in verification.evidence:
            verification.flags.append(
                f"`{verification.checks[name].run}` still fails, as it did before this story"
            )
        else:
            result = verification.results[name]
            problem = (
                f"{rules.fault(result)}. Only a story that its own, fixed checks prove may leave that so"
            )
            yield rules.check_verdict(name, verification.checks[name], result, problem)


def verifiers(verification: Verification) -> Iterator[Verdict]:
    """The callables of `ralph.run(verifiers=...)`. One that raises has not approved."""
    candidate = Candidate(
        verification.job.story,
        verification.workspace.root,
        verification.job.base,
        list(verification.diff.changes),
    )
    for verifier in verification.environment.verifiers:
        name = getattr(verifier, "__name__", type(verifier).__name__)
        verification.begin("verifier", name)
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


def still_the_same(verification: Verification) -> Iterator[Verdict]:
    """Whatever ran since the checks must have left the candidate as it was."""
    if (
        verification.environment.verifiers
        or verification.job.keep_green
        or any(v.stage == "browser" for v in verification.verdicts)
    ):
        _settle(verification)
    yield from ()


def enough_evidence(verification: Verification) -> Iterator[Verdict]:
    story = verification.job.story
    if verification.job.open_ended:
        return
    if not verification.diff.changes and not story.has_proof and "reviewed" not in verification.evidence:
        advice = "Nothing shows that the story is done already. Implement it, or reply that you are blocked."
        yield rejection("no change", "changed nothing", advice)
    elif not (
        verification.evidence
        or story.has_proof
        or verification.known_failures
        or verification.environment.verifiers
    ):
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
