"""The callables that a program gives to `ralph.run(verifiers=...)`."""

from ralph.model.ending import Halt
from ralph.model.verdict import Verdict
from ralph.verify.environment import Candidate, Verifier
from ralph.verify.stage_results import Results
from ralph.verify.verification import Verification


def verifiers(verification: Verification) -> Results:
    job, results = verification.job, Results()
    candidate = Candidate(
        job.task.as_story(), verification.workspace.root, job.base, list(verification.diff.changes)
    )
    for verifier in verification.environment.verifiers:
        name = getattr(verifier, "__name__", type(verifier).__name__)
        verification.begin("verifier", name)
        results += verification.report(_ask(verifier, name, candidate)) + Results(verifiers_ran=True)
    return results


def _ask(verifier: Verifier, name: str, candidate: Candidate) -> Verdict:
    """One that raises, or answers anything but True or a verdict, has not approved."""
    try:
        answer = verifier(candidate)
    except Halt:
        raise
    except Exception as error:
        return Verdict(name=name, ok=False, summary=f"raised {type(error).__name__}: {error}")
    if isinstance(answer, Verdict):
        return answer
    if answer is True:
        return Verdict(name=name, ok=True, summary="passed")
    return Verdict(name=name, ok=False, summary=f"said {answer}")
