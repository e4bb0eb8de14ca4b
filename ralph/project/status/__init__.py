"""Where a feature stands: the journal, lined up with the PRD and with git. Reading it changes nothing.

Start at `load` in lining_up.py, which makes the Overview that the views show.
"""

from ralph.project.status.changes import changed_nothing, patch_in_git
from ralph.project.status.counts import STRENGTHS, count_criteria
from ralph.project.status.hand_overs import HandOver, hand_over
from ralph.project.status.json_format import as_json
from ralph.project.status.lining_up import coming_prd, find_missing_commits, load, state_of
from ralph.project.status.notices import is_overcome, lasting_notices, was_put_back_in
from ralph.project.status.overview import Overview

__all__ = [
    "STRENGTHS",
    "HandOver",
    "Overview",
    "as_json",
    "changed_nothing",
    "coming_prd",
    "count_criteria",
    "find_missing_commits",
    "hand_over",
    "is_overcome",
    "lasting_notices",
    "load",
    "patch_in_git",
    "state_of",
    "was_put_back_in",
]
