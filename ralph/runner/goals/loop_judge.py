"""--judge: a review of all that has changed since the loop began. It demonstrates, like any other."""

from dataclasses import dataclass

from ralph.model.objections import Objections
from ralph.model.story import Task
from ralph.model.verdict import Verdict
from ralph.runner.context import Run
from ralph.runner.whole_work import whole_work
from ralph.verify.review.reviewer import Reviewer
from ralph.verify.review.stage import review
from ralph.verify.review.verdicts import no_review, review_verdict
from ralph.verify.stage_results import Results


@dataclass(frozen=True)
class Demonstration:
    """Failing tests or steps, for the next iteration to make pass. `commit` has them on top of the tip."""

    commit: str
    objections: Objections


class Judge:
    def __init__(self, run: Run, criteria: str) -> None:
        self._run, self._criteria = run, criteria
        self._start = run.home.workspace.head.commit
        self._objections = Objections()
        self.demonstration: Demonstration | None = None

    def rule_on(self, landed: Task) -> Verdict:
        """If it approves, the tests that it wrote are committed."""
        run, workspace = self._run, self._run.home.workspace
        task = landed.model_copy(update={"acceptance_criteria": [self._criteria]})
        self.demonstration = None
        results = self._review(task)
        if results.review is None:
            return no_review(f"the review is void: {results.void_review}")

        objections = results.review.objections
        if results.review.approves and workspace.tree != run.branch.tree:
            run.branch.commit({}, run.branch.messages.for_chore("add the reviewer's tests"), lambda _: [])
        elif demonstrated := [each for each in objections.open if each.is_demonstrated]:
            commit = workspace.git.draft(workspace.tree, run.branch.tip, "The reviewer's tests\n")
            raised = [
                each.model_copy(update={"criterion": None, "number": number})
                for number, each in enumerate(demonstrated, 1)
            ]
            additions = [each.model_copy(update={"review": 1}) for each in objections.additions]
            self.demonstration = Demonstration(
                commit, Objections(reviews=1, raised=raised, additions=additions)
            )
        workspace.restore(
            run.branch.tree, "the reviewer's tests", expected=[each.path for each in objections.additions]
        )

        # The iterations answer for the tests and steps from here on.
        opinions = [each.model_copy(update={"tests": [], "browser": []}) for each in objections.raised]
        self._objections = Objections(reviews=objections.reviews, raised=opinions)
        verdict = review_verdict(task, results.review)
        return verdict.model_copy(update={"kind": "judge", "warnings": objections.notes})

    def _review(self, task: Task) -> Results:
        run = self._run
        subject = whole_work(run, task, self._start, run.logs(f"judge-{task.id}"), self._objections)
        agents = run.home.agents(run.config.limits, run.budget.after(run.state.run_usage))
        return review(subject, Reviewer(agents, run.templates))
