from ralph.model import events as ev
from ralph.model.stage_times import StageTimes
from ralph.model.verdict import Usage, Verdict


def test_each_second_of_an_attempt_goes_to_the_stage_that_spent_it():
    def finished(role, time):
        return ev.AgentFinished.model_construct(role=role, time=time, usage=Usage())

    times = StageTimes()
    for event in [
        ev.StageStarted(stage="agent", name="implement", time=0),
        finished("implement", 100),
        ev.StageStarted(stage="check", name="test", time=101),
        ev.StageStarted(stage="cross-run", name="test, old code", time=111),
        ev.StageStarted(stage="agent", name="review", time=113),
        finished("review", 163),
        ev.StageStarted(stage="check", name="lint", time=163),
        ev.StageStarted(stage="cross-run", name="test, old code", time=165),
        ev.Judged(verdict=Verdict(name="review", ok=True), time=166),
        ev.StageStarted(stage="landing", time=186),
        ev.StageStarted(stage="check", name="test", time=187),
        ev.AttemptFinished(attempt=1, result="passed", time=198),
    ]:
        times.follow_attempt(event)
    assert times.seconds == {
        "agent": 100,
        "guards": 1,
        "checks": 10,
        "cross-runs": 2,
        "reviewer": 50,
        "reviewer's tests": 3,
        "waiting": 20,
        "landing": 12,
    }
