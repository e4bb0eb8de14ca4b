"""What runs before the checks: the project's set-up, and the user's pre-commit hook."""

from ralph.model.text import listed
from ralph.model.verdict import Stage, Verdict
from ralph.project.tracing import trace_command
from ralph.project.workspace.hooks import Hooks
from ralph.system.process import Finished
from ralph.verify.checks.diagnostics import diagnostics, excerpt
from ralph.verify.stage_results import Dispute, Results
from ralph.verify.stages.rewrites import take_up_rewrites
from ralph.verify.verification import PRE_COMMIT_HOOK, Verification


def set_up(verification: Verification) -> Results:
    """Install the dependencies that the work declares. A lockfile that this writes joins the work."""
    runner, workspace = verification.runner, verification.workspace
    if runner.needs_set_up():
        verification.begin("setup")
    done = runner.set_up("setup")
    if done is None:
        return Results()
    results = verification.report(_verdict(verification, "setup", "setup", done, runner.toolchain.setup))
    if not done.ok:
        return results
    written = workspace.git.changed_paths(verification.diff.new_tree, workspace.tree)
    return results + Results(rewritten=tuple(written))


def pre_commit_hook(verification: Verification) -> Results:
    hooks = verification.environment.hooks
    if not (hooks and hooks.has("pre-commit")):
        return Results()
    verification.begin("check", PRE_COMMIT_HOOK)
    done = verification.run_hook(hooks, PRE_COMMIT_HOOK)
    results = take_up_rewrites(verification)
    if results.rewritten:
        return results
    if done.ok:
        results += _hook_with_its_old_scripts(verification, hooks)
    return results + verification.report(_verdict(verification, PRE_COMMIT_HOOK, "check", done))


def _hook_with_its_old_scripts(verification: Verification, hooks: Hooks) -> Results:
    """The scripts that the hook calls judge the work, so it has to pass with them as they were too."""
    called = trace_command(hooks.source("pre-commit"), verification.diff.old).executed
    edited = [
        name for name in called if name in verification.diff.changes and not verification.may_edit(name)
    ]
    if not edited:
        return Results()
    with verification.workspace.swapped(verification.with_old(edited)):
        done = verification.run_hook(hooks, "pre-commit hook old")
    if done.ok:
        return Results()
    summary = f"the pre-commit hook passes only because of the changes to {listed(edited)}"
    return Results(disputes=(Dispute(summary, edited),))


def _verdict(
    verification: Verification, name: str, stage: Stage, done: Finished, command: str | None = None
) -> Verdict:
    seconds = round(done.seconds, 2)
    if done.ok:
        return Verdict(name=name, stage=stage, ok=True, summary="passed", command=command, seconds=seconds)
    return Verdict(
        name=name,
        stage=stage,
        ok=False,
        summary="timed out" if done.ending == "timeout" else f"exit code {done.code}",
        detail=excerpt(done.output, []),
        command=command,
        seconds=seconds,
        failures=diagnostics(done.output, verification.workspace.root)[:50],
    )
