"""`ralph status`: each story's state and evidence, once or until the run ends."""

import json

from ralph.project import status
from ralph.project.locations import Project
from ralph.views.follow import follow
from ralph.views.output import Output
from ralph.views.summary import print_status


def show_status(project: Project, *, as_json: bool, watch: bool) -> None:
    if watch:
        follow(lambda: status.load(project), as_json=as_json)
    elif as_json:
        Output().write(json.dumps(status.as_json(status.load(project)), indent=2) + "\n")
    else:
        print_status(status.load(project))
