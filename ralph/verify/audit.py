"""The audit: a fresh agent uses the whole feature, and demonstrates what is wrong with it.

Its tests and steps are tried like a reviewer's.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from ralph.agents import Agents, Request, Response
from ralph.model.audit import Audit, Finding
from ralph.model.base import Model
from ralph.model.step_words import guide_for
from ralph.model.text import clip, one_line
from ralph.project.patches import shortened
from ralph.project.templates import Templates
from ralph.verify.check_runner import log_path
from ralph.verify.review.citations import all_outcomes
from ralph.verify.review.conclusion import concluded
from ralph.verify.review.reply import Citing, Problem, ReviewReply, UnusableReply, read_as
from ralph.verify.review.reviewer import SentBack
from ralph.verify.review.stage import to_send_back, try_out
from ralph.verify.review.step_runs import StepRuns
from ralph.verify.review.subject import Subject
from ralph.verify.review.trial import Trial

_MOST_DIFF_BYTES = 80_000
_MOST_FINDINGS = 30


class _Claim(Citing):
    title: str = ""


class _Reply(Model):
    findings: list[_Claim]


@dataclass(frozen=True)
class Auditor:
    agents: Agents
    templates: Templates
    about_the_feature: Mapping[str, object]
    """Values for its prompt."""

    def audit(self, subject: Subject) -> Audit:
        """Afterwards the workspace holds the feature with the tests of all findings."""
        workspace = subject.verification.workspace
        steps = StepRuns(subject.verification, "audit-browser")
        try:
            reply, trial = self._tried(subject, steps, None)
        except UnusableReply as void:
            workspace.restore(subject.checked_tree, "what the auditor changed")
            return Audit(problem=str(void))
        if sent_back := to_send_back(trial, reply.model_dump(exclude_defaults=True)):
            try:
                reply, trial = self._tried(subject, steps, sent_back)
            except UnusableReply:
                workspace.restore(trial.runs.tree, "what the auditor changed")

        review = concluded(trial).review
        assert review
        findings = [
            Finding(
                title=one_line(claim.title or claim.reason, 120) or "A fault that the audit found",
                reason=clip(claim.reason.strip(), 1500),
                tests=objection.tests,
                browser=objection.browser,
                failure=review.failures.get(objection.number, ""),
            )
            for claim, objection in zip(reply.findings, review.objections.raised, strict=True)
        ]
        return Audit(findings=findings, additions=review.objections.additions)

    def _tried(self, subject: Subject, steps: StepRuns, sent_back: SentBack | None) -> tuple[_Reply, Trial]:
        response = self._ask(subject, sent_back)
        reply = _Reply(findings=read_as(_Reply, response).findings[:_MOST_FINDINGS])
        problems = [
            Problem(reason=each.reason, tests=each.tests, browser=each.browser) for each in reply.findings
        ]
        return reply, try_out(subject, response, ReviewReply(criteria=[], problems=problems), steps)

    def _ask(self, subject: Subject, sent_back: SentBack | None) -> Response:
        verification = subject.verification
        config, environment, toolchain = (
            verification.job.config,
            verification.environment,
            verification.toolchain,
        )
        may_add_tests = not config.review.read_only
        prompt = self.templates.render(
            "audit",
            **self.about_the_feature,
            diff=shortened(verification.diff.patch, _MOST_DIFF_BYTES),
            checks=list(toolchain.commands.values()),
            other_tests=list(all_outcomes(subject.found.check_results.values()))[:1],
            dev_server=toolchain.browser.start,
            has_server=toolchain.has_server,
            steps_guide=guide_for(toolchain.browser),
            may_add_tests=may_add_tests,
            sent_back=sent_back,
        )
        log = log_path(verification.logs, "audit 2" if sent_back else "audit")
        request = Request("audit", prompt, log, may_add_tests=may_add_tests, optional=True)
        ask = environment.ask_for_tests if may_add_tests else environment.consult
        return ask(self.agents, config.review.agent or config.agent, request)
