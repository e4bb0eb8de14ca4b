"""Takes a candidate through the guards and the stages, until one fails or all have passed."""

from collections.abc import Callable, Iterator, Sequence

from ralph.events import Judged, Notice
from ralph.text import listed
from ralph.verdict import Verdict
from ralph.verify.guards import guards, rejection
from ralph.verify.stages import STAGES, Rewritten
from ralph.verify.trial import Trial

_ROUNDS = 5
_AT_REST = "A check or hook that rewrites files must come to rest. Have git ignore its output."


def judge(given: Trial, failed: Sequence[Verdict] = ()) -> Trial:
    """The trial with its verdicts and evidence. After a pass, the workspace holds what was judged.

    An attempt that has `failed` already still meets the guards, so that what they reject is put back.
    """
    for verdict in failed:
        _record(given, verdict)
    if failed:
        _passes(given, [guards])
        return given
    for _ in range(_ROUNDS):
        trial = given.afresh()
        try:
            if _passes(trial, [guards]):
                with trial.workspace.without_hidden() as trial.hidden:
                    _passes(trial, STAGES)
            return trial
        except Rewritten as rewritten:
            names = listed(rewritten.args[0])
            trial.workspace.emit(
                Notice(story=trial.job.story.id, message=f"Verifying again: {names} changed")
            )
    _record(trial, rejection("rewrites", f"never settled: {names} kept changing", _AT_REST))
    return trial


def _passes(trial: Trial, stages: Sequence[Callable[[Trial], Iterator[Verdict]]]) -> bool:
    for stage in stages:
        for verdict in stage(trial):
            _record(trial, verdict)
        if not trial.has_passed:
            return False
    return True


def _record(trial: Trial, verdict: Verdict) -> None:
    if not verdict.ok and trial.hidden and verdict.stage in ("check", "browser"):
        hint = f"Ignored files are not committed, so this ran without {listed(trial.hidden)}."
        verdict = verdict.model_copy(update={"detail": f"{hint}\n{verdict.detail}"})
    if (log := trial.log(verdict.name)).exists():
        verdict = verdict.model_copy(update={"files": [*verdict.files, log.name]})
    trial.verdicts.append(verdict)
    trial.workspace.emit(Judged(story=trial.job.story.id, phase=trial.phase, verdict=verdict))
