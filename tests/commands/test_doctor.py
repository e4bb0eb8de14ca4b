"""`ralph doctor`."""

import os
from pathlib import Path

import pytest
from harness import story


def test_doctor_passes_a_sound_project_and_leaves_it_as_it_was(repo):
    repo.configure(checks={"unit": "test -f prd.json", "build": "touch app.lock; echo >> notes"})
    repo.commit({"notes": "old"})
    repo.write({"notes": "mine"})
    repo.prd(story())
    text = repo.ralph("doctor", expect=0).text
    assert "unit: `test -f prd.json` passes" in text
    assert "0 of 1 story passed" in text
    assert repo.read("notes") == "mine"
    assert not (repo.root / "app.lock").exists()


def test_doctor_gives_the_fix_for_every_failure_at_once(repo):
    Path(repo.env["HOME"], ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    checks = {"unit": "echo '[/boom]'; exit 1", "lint": "no-such-linter"}
    repo.configure(agent={"name": "claude"}, checks=checks, browser={"executable": "/no/browser"})
    repo.prd(story(), story())
    text = repo.ralph("doctor", expect=1).text
    fixes = ["git config --global user.name", "`claude` is not on PATH", "--fix-base", "| [/boom]"]
    fixes += ["Install what it needs", "browser.executable", "duplicate id", "6 problems"]
    assert [fix for fix in fixes if fix not in text] == []


def test_doctor_gives_a_check_the_time_that_a_run_would(repo):
    repo.configure(checks={"test": "sleep 5"}, limits={"check_time": "300ms"})
    repo.commit()
    assert "timed out" in repo.ralph("verify", expect=1).text
    assert "`sleep 5` ran for 0.3s" in repo.ralph("doctor", expect=1).text


def test_doctor_reports_settings_that_cannot_be_read(repo):
    repo.write({"ralph.toml": "[agnet]\n"})
    assert 'Did you mean "agent"?' in repo.ralph("doctor", expect=1).text


def test_doctor_masks_the_secrets_of_dotenv_files_in_what_a_check_prints(repo):
    repo.configure(checks={"test": "cat .env; exit 1"})
    repo.commit({".gitignore": ".env\n", ".env": "API_KEY=correct-horse-battery\n"})
    text = repo.ralph("doctor", expect=1).text
    assert "API_KEY=[masked]" in text
    assert "correct-horse-battery" not in text


def test_doctor_never_wraps_the_command_that_sets_gits_identity(repo):
    Path(repo.env["HOME"], ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    shown = repo.terminal("doctor", size=(24, 60)).read()
    assert 'git config --global user.name "NAME" && git config --global user.email "EMAIL"' in shown


@pytest.mark.slow
def test_doctor_says_through_a_pipe_which_check_it_is_waiting_for(repo):
    repo.configure(checks={"long": repo.pause()})
    repo.commit()
    doctor = repo.start("doctor")
    repo.until_paused()
    assert b"trying long: `touch" in os.read(doctor.stdout.fileno(), 10_000)
    repo.resume()
    assert "--learn" not in repo.finish(doctor, expect=0).text
