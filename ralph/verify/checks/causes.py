"""Why a test failed, going by the kind of error and by whose code raised it."""

from ralph.project import file_kinds
from ralph.project.languages.support.reports import Cause, ReportedTest


def cause(test: ReportedTest) -> Cause:
    kind, raised_in = test.failure.kind, test.failure.raised_in
    if kind == "missing-name":
        return "missing-name"
    is_its_own = bool(raised_in) and (raised_in == test.file or file_kinds.is_test(raised_in))
    if raised_in and not is_its_own:
        return "other"
    if kind == "missing-member":
        return "missing-name"
    if kind == "assertion":
        return "assertion"
    if is_its_own and (kind == "bad-code" or test.outcome == "broken"):
        return "own-error"
    return "other"
