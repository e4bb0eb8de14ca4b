import signal

import pytest
from harness import DONE, proven, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def project(repo, hub):
    repo.configure(checks={"test": "true"})
    repo.prd(proven("US-001"), proven("US-002"))
    repo.commit({"app.py": "value = 1\n"})
    repo.script(DONE)
    return repo


@pytest.mark.parametrize("how", ["stop", "SIGTERM"])
def test_a_push_that_stalls_hears_a_stop(project, how):
    project.write({".git/hooks/pre-push": "#!/bin/sh\n" + project.pause()})
    (project.root / ".git/hooks/pre-push").chmod(0o755)
    run = project.start("run", "--pr")
    project.until_paused()
    if how == "stop":
        project.ralph("stop", expect=0)
    else:
        run.send_signal(signal.SIGTERM)
    assert "`git push` was ended" in project.finish(run, 1 if how == "stop" else 143).text
    assert project.passes() == [True, True]
    wait_for(lambda: not project.processes(), 10)


def test_a_run_that_reaches_its_time_limit_still_opens_its_draft(project, hub):
    project.script(project.pause(), story="US-002")
    project.ralph("run", "--pr", "--max-time", "5s", expect=1)
    assert [pull["draft"] for pull in hub.pulls] == [True]
