"""`ralph log`: the attempts at the stories, or the files that one attempt left."""

from ralph.project import status
from ralph.project.locations import Project
from ralph.system.journal import DIFF, OUTPUT, PROMPT
from ralph.views.log import print_files, print_log


def show_log(
    project: Project, id: str | None, attempt: int | None, *, prompt: bool, output: bool, diff: bool
) -> None:
    overview = status.load(project)
    wanted = {PROMPT: prompt, OUTPUT: output, DIFF: diff}
    file_names = [name for name in wanted if wanted[name]]
    if file_names:
        print_files(overview, id, attempt, file_names)
    else:
        print_log(overview, id, attempt)
