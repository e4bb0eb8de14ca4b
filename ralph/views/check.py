"""What `ralph check` prints. An agent reads it as often as a person, so no line is wrapped."""

from pathlib import Path

from rich.text import Text

from ralph.model.browser_steps import Step
from ralph.model.events import Event, Judged, StageStarted
from ralph.model.step_words import told
from ralph.model.text import listed, one_line, plain
from ralph.model.verdict import Verdict
from ralph.runner.rehearsal import BROWSER, Forecast
from ralph.verify.job import Job
from ralph.views.console import show_unwrapped
from ralph.views.verify import print_event


class CheckView:
    def __init__(self, job: Job, logs: Path, only: str | None) -> None:
        self._job, self._logs, self._only = job, logs, only
        self.has_named_files = False
        """Whether the reader has been sent to anything in `logs`."""

    def begin(self, *, in_a_run: bool) -> None:
        task = self._job.task
        what = f"the work on {one_line(task.id)}" if task.id else "the work"
        base = "the base of this attempt" if in_a_run else "HEAD"
        _say(f"Checking {what} against {base}, in a copy. Your files stay as they are.", "dim")

    def show(self, event: Event) -> None:
        if isinstance(event, StageStarted) and event.stage == "base":
            _say(f"Before the work: {one_line(event.name)}", "dim")
        elif isinstance(event, Judged) and event.phase != "base":
            print_event(event)
            self._details(event.verdict)
        elif not isinstance(event, Judged):
            print_event(event)

    def conclude(self, forecast: Forecast, steps: list[Step] | None, *, has_verifiers: bool) -> None:
        self._browser(forecast, steps)
        for what, names in forecast.put_back.items():
            _say(f"The runner would put back {what}: {listed(names, 20)}. Here, nothing was.", "yellow")
        for warning in forecast.warnings:
            _say(f"! {warning}", "yellow")
        if forecast.awaits_review:
            self._for_the_reviewer(forecast)
        if has_verifiers and not self._only:
            _say("The run also has verifiers of its own, which were not asked.", "yellow")
        _say(self._conclusion(forecast), "green" if forecast.passes else "red")

    def _details(self, verdict: Verdict) -> None:
        for warning in verdict.warnings:
            _say(f"    {one_line(warning, 500)}", "yellow")
        if not verdict.ok:
            for name in verdict.files:
                if not name.endswith(".png"):
                    self._name("    More in", self._logs / name)

    def _browser(self, forecast: Forecast, offered: list[Step] | None) -> None:
        task = self._job.task
        steps = task.browser or offered or []
        for verdict in forecast.results.verdicts:
            if verdict.ok and verdict.earlier_story:
                continue
            for walkthrough in verdict.walkthroughs:
                self.has_named_files = True
                _say(f"The steps of {one_line(verdict.name)}:")
                _say("\n".join(told(walkthrough, self._logs.absolute())))
            for name in verdict.other_screenshots:
                self._name("Screenshot:", self._logs / name)
        has_verdict = any(verdict.stage == BROWSER for verdict in forecast.results.verdicts)
        if offered and forecast.passes and not has_verdict and self._only in (None, BROWSER):
            _say("The steps count for nothing, as they assert nothing that fails on the old code.", "yellow")
        if task.wants_browser and not steps and self._job.toolchain.has_server and not self._only:
            _say(
                "Not tried: a criterion asks for a look in the browser, so the reply must give steps. "
                "Try them with --steps FILE.",
                "yellow",
            )

    def _for_the_reviewer(self, forecast: Forecast) -> None:
        job, results = self._job, forecast.results
        _say("Still to go to the reviewer:")
        for number, criterion in enumerate(job.task.criteria_to_review if job.task.id else [], 1):
            _say(f"  Criterion {number}: {one_line(criterion)}")
        for objection in job.objections.open:
            _say(f"  Objection {objection.number}: {one_line(objection.reason)}")
        for dispute in results.disputes:
            _say(f"  Disputed: {one_line(dispute.summary, 500)}")
        if results.untested:
            _say(f"  No new test fails with this function emptied: {listed(list(results.untested))}")

    def _conclusion(self, forecast: Forecast) -> str:
        if self._only:
            return f"{self._only} {'passes' if forecast.passes else 'fails'}. Nothing else was checked."
        if not forecast.passes:
            unless = ", unless the reviewer allows it" if forecast.awaits_review else ""
            return f"The runner would reject this work{unless}."
        evidence = f" ({', '.join(forecast.evidence)})" if forecast.evidence else ""
        if forecast.awaits_review:
            return f"This work passes all but the review{evidence}."
        return f"The runner would pass this work{evidence}."

    def _name(self, label: str, path: Path) -> None:
        self.has_named_files = True
        _say(f"{label} {path.absolute()}")


def _say(text: str, style: str = "") -> None:
    show_unwrapped(Text(plain(text), style))
