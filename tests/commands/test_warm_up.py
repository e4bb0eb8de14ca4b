"""What a run loads only after it has started."""

import subprocess
import sys

from harness import DONE, proven


def test_a_run_starts_without_what_it_needs_only_later():
    argv = [sys.executable, "-X", "importtime", "-c", "import ralph.commands.run"]
    imports = subprocess.run(argv, capture_output=True, text=True, check=True).stderr.split()
    assert "ralph.runner.loop" in imports
    assert not {"ralph.verify.pipeline", "ralph.verify.review.stage", "ralph.views.report.page"} & {*imports}


def test_a_file_of_the_project_does_not_pass_for_a_library(repo):
    repo.configure(checks={"test": "true"})
    repo.prd(proven())
    repo.commit({"pygments.py": f"open({str(repo.outside / 'loaded')!r}, 'w')\n"})
    repo.script(DONE)
    subprocess.run([sys.executable, "-m", "ralph", "run"], cwd=repo.root, env=repo.env, check=True)
    assert repo.passes() == [True] and not (repo.outside / "loaded").exists()
