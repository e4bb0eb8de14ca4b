"""What a run works towards: the stories of a PRD, or the prompt of `ralph loop`.

Only this package knows which of the two it is. The rest of the runner asks the `Goal`.
"""

from ralph.project.locations import Project
from ralph.runner.context import Run
from ralph.runner.goal_spec import GoalSpec
from ralph.runner.goals.audited_prd import AuditedPrdGoal
from ralph.runner.goals.base import Goal
from ralph.runner.goals.prd import PrdGoal
from ralph.runner.options import Options

__all__ = ["Goal", "goal_of", "spec_of"]


def spec_of(project: Project, options: Options) -> GoalSpec:
    if options.loop:
        from ralph.runner.goals.prompt_loop import LoopGoal

        return LoopGoal.spec(project, options.loop)
    return PrdGoal.spec(project, options.stories)


def goal_of(run: Run) -> Goal:
    if run.options.loop:
        from ralph.runner.goals.prompt_loop import LoopGoal

        return LoopGoal(run, run.options.loop)
    return AuditedPrdGoal(run)
