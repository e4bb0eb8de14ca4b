"""Takes a candidate through the guards and the stages, until one fails or all have passed."""

from collections.abc import Callable, Iterator, Sequence

from ralph.model.events import Judged, Notice
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.verify.guards.files import guards, rejection
from ralph.verify.stages.sequence import STAGES, Rewritten
from ralph.verify.verification import Verification

_ROUNDS = 5
_AT_REST = "A check or hook that rewrites files must come to rest. Have git ignore its output."


def judge(given: Verification, failed: Sequence[Verdict] = ()) -> Verification:
    """The trial with its verdicts and evidence. After a pass, the workspace holds what was judged.

    An attempt that has `failed` already still meets the guards, so that what they reject is put back.
    """
    for verdict in failed:
        _record(given, verdict)
    if failed:
        _passes(given, [guards])
        return given
    for _ in range(_ROUNDS):
        verification = given.afresh()
        try:
            if _passes(verification, [guards]):
                with verification.workspace.files.ignored.without_hidden() as verification.hidden:
                    _passes(verification, STAGES)
            return verification
        except Rewritten as rewritten:
            names = listed(rewritten.args[0])
            verification.workspace.emit(
                Notice(story=verification.job.story.id, message=f"Verifying again: {names} changed")
            )
    _record(verification, rejection("rewrites", f"never settled: {names} kept changing", _AT_REST))
    return verification


def _passes(
    verification: Verification, stages: Sequence[Callable[[Verification], Iterator[Verdict]]]
) -> bool:
    for stage in stages:
        for verdict in stage(verification):
            _record(verification, verdict)
        if not verification.has_passed:
            return False
    return True


def _record(verification: Verification, verdict: Verdict) -> None:
    if not verdict.ok and verification.hidden and verdict.stage in ("check", "browser"):
        hint = f"Ignored files are not committed, so this ran without {listed(verification.hidden)}."
        verdict = verdict.model_copy(update={"detail": f"{hint}\n{verdict.detail}"})
    if (log := verification.log(verdict.name)).exists():
        verdict = verdict.model_copy(update={"files": [*verdict.files, log.name]})
    verification.verdicts.append(verdict)
    verification.workspace.emit(
        Judged(story=verification.job.story.id, phase=verification.phase, verdict=verdict)
    )
