"""The evidence as `ralph verify` has checked it: for a terminal, as JUnit XML, and as JSON."""

from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from rich.text import Text

from ralph.model.text import count, listed, one_line
from ralph.runner.evidence_check import CheckedCriterion, Status
from ralph.views.console import show_unwrapped

_WHY_NOT_RUN: dict[Status, str] = {
    "read": "Only read: nothing that can be run shows it",
    "reworded": "Added or reworded since the story landed, so it has no evidence",
    "no-evidence": "The story is marked as passed, but this has no evidence",
}


def print_evidence(checked: list[CheckedCriterion], without_evidence: list[str]) -> None:
    for each in checked:
        about = one_line(f"{each.story.id} criterion {each.criterion.index}, {each.criterion.text}", 140)
        if each.status == "failed":
            show_unwrapped(Text(f"✗ {about}: {one_line(listed(each.problems, 3), 1000)}", "red"))
        elif each.status == "reworded":
            show_unwrapped(Text(f"! {about}: added or reworded since the story landed", "yellow"))
    if without_evidence:
        ids = listed([one_line(id) for id in without_evidence], 50)
        show_unwrapped(Text(f"! Marked as passed, without evidence: {ids}", "yellow"))
    statuses = [each.status for each in checked]
    passed, failed = statuses.count("passed"), statuses.count("failed")
    tally = f"{passed} passed, {failed} failed, {len(checked) - passed - failed} with nothing to run"
    show_unwrapped(Text(f"{count(len(checked), 'criterion', 'criteria')}: {tally}"))


def as_junit(checked: list[CheckedCriterion]) -> bytes:
    """A suite for each story, and a case for each criterion. One with nothing to run is skipped."""
    root = ElementTree.Element("testsuites", _counts(checked), name="ralph verify")
    for id, group in groupby(checked, lambda each: one_line(each.story.id)):
        criteria = list(group)
        name = f"{id} {one_line(criteria[0].story.title)}"
        suite = ElementTree.SubElement(root, "testsuite", _counts(criteria), name=name)
        for each in criteria:
            name = f"{each.criterion.index}. {one_line(each.criterion.text, 1000)}"
            case = ElementTree.SubElement(suite, "testcase", classname=id, name=name)
            if each.status == "failed":
                failure = ElementTree.SubElement(case, "failure", message=one_line(each.problems[0], 400))
                failure.text = "\n".join(one_line(problem, 1000) for problem in each.problems)
            elif each.status != "passed":
                ElementTree.SubElement(case, "skipped", message=_WHY_NOT_RUN[each.status])
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _counts(checked: list[CheckedCriterion]) -> dict[str, str]:
    statuses = [each.status for each in checked]
    skipped = len(statuses) - statuses.count("passed") - statuses.count("failed")
    return {"tests": str(len(statuses)), "failures": str(statuses.count("failed")), "skipped": str(skipped)}


def as_json(each: CheckedCriterion) -> dict[str, Any]:
    criterion = each.criterion
    return {
        "story": each.story.id,
        "index": criterion.index,
        "text": criterion.text,
        "evidence": criterion.evidence,
        "by": criterion.by,
        "status": each.status,
        "problems": each.problems,
    }
