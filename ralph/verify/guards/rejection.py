"""The verdicts of guards."""

from ralph.model.verdict import Kind, Verdict


def rejection(name: str, summary: str, advice: str, kind: Kind | None = None) -> Verdict:
    """A guard's verdict. `summary` goes on from "the attempt"."""
    return Verdict(
        name=name, stage="guard", ok=False, summary=f"the attempt {summary}", detail=advice, kind=kind
    )


def hidden_work(summary: str, advice: str) -> Verdict:
    """The checks could see something that the commit would lack."""
    return rejection("hidden work", summary, advice, "hidden-work")
