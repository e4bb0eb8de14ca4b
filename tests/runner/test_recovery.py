"""A run that was killed is taken up by the next, which believes nothing unverified."""

import json
import random
import resource
import shutil
import subprocess
import time

import pytest
from harness import DONE, FLIP, ROOT, proven, wait_for


@pytest.mark.slow
class TestRecovery:
    def test_a_second_run_is_refused_naming_the_first(self, project):
        project.script(project.pause() + DONE)
        first = project.start("run")
        project.until_paused()
        assert f"pid {first.pid}" in project.ralph("run", expect=2).err
        project.resume()
        project.finish(first, 0)

    @pytest.mark.parametrize("how", ["uncommitted", "committed", "ignored"])
    def test_a_pass_claimed_before_a_crash_is_not_believed(self, project, how):
        if how == "ignored":
            project.commit({".gitignore": "prd.json\n"})
        project.script(
            FLIP + ("git commit -qam 'All done'\n" if how == "committed" else "") + project.pause()
        )
        project.crash()
        assert not any(story["passes"] for story in project.status()["stories"])
        [plan] = project.ralph("run", "--dry-run", "--json", expect=0).events()
        assert len(plan["stories"]) == 2
        assert "would not start" not in str(plan["warnings"])
        project.script("true")
        project.ralph("run", expect=3)
        assert project.passes() == [False, False]
        assert project.is_clean()
        assert ("All done" in project.subjects()) == (how == "committed")

    def test_edits_found_after_a_crash_are_saved_and_commits_stay(self, project):
        project.write({".env": "KEY=1"})
        project.script(": > .gitignore; echo half > half.txt\n" + project.pause(), DONE, story="US-001")
        project.crash()
        project.write({"mine.txt": "committed", "draft.txt": "not yet"})
        project.git("add", "mine.txt")
        project.git("commit", "-qm", "By a person")
        mine = project.git("rev-parse", "HEAD")
        notices = project.ralph("run", "--json", expect=0).events("notice")
        [saved] = [notice["ref"] for notice in notices if "draft.txt" in notice["message"]]
        assert project.git("show", f"{saved}:draft.txt") == "not yet"
        assert mine in project.git("rev-list", "HEAD")
        assert project.read(".env") == "KEY=1"
        assert ".env" not in project.git("log", "--all", "--name-only")
        assert "half.txt" in project.git("ls-files")

    def test_settings_are_put_back_after_a_crash_unless_a_person_changed_them(self, project):
        project.script("echo 'broken [' > ralph.toml\n" + project.pause(), story="US-001")
        project.crash()
        (project.outside / "paused").unlink()
        project.crash()
        project.configure(checks={"mine": "true"})
        project.script(DONE, story="US-001")
        assert "mine" in project.ralph("run", "--json", expect=0).events("run_started")[0]["checks"]

    def test_a_kill_during_a_cross_run_loses_no_work(self, project):
        in_cross_run = f"if test -f US-001.txt && ! grep -q new tests/test_a.sh; then {project.pause()}fi"
        project.configure(checks={"test": in_cross_run})
        project.commit({"tests/test_a.sh": "old\n"})
        project.script(DONE + "echo new >> tests/test_a.sh", "true", story="US-001")
        project.crash()
        assert project.read("tests/test_a.sh") == "old\n"
        project.resume()
        project.ralph("run", expect=0)
        assert project.git("show", "HEAD:tests/test_a.sh") == "old\nnew"

    def test_a_torn_journal_line_and_stale_locks_are_harmless(self, project):
        project.script(project.pause(), DONE, story="US-002")
        project.crash()
        with (project.root / ".git/ralph/journal.jsonl").open("a") as journal:
            journal.write('{"version": 1, "type": "story_lan')
        project.write({".git/index.lock": "", ".git/refs/heads/ralph/feature.lock": ""})
        project.ralph("run", expect=0)
        assert project.landed() == ["US-001", "US-002"]
        assert project.status()["stop"]["reason"] == "done"

    @pytest.mark.parametrize(
        ("kills", "args"),
        [(50, []), (12, ["--jobs", "3"])],
        ids=["serial", "parallel"],
    )
    def test_killed_at_random_moments_every_story_lands_exactly_once(self, project, kills, args):
        ids = [f"US-{n:03}" for n in range(1, 1 + kills * 3)]
        project.prd(*(proven(id, dependsOn=[]) for id in ids))
        project.configure(checks={"test": "true"}, progress={"max_bytes": 2000})
        project.script("sleep 300 &\n" + DONE + "perl -0pi -e 's/false/true/' prd.json" * (not args))
        chance = random.Random(5)
        for _ in range(kills):
            run = project.start("run", "--json", *args)
            for _ in range(chance.randrange(1, 25)):
                run.stdout.readline()
            time.sleep(chance.random() * 0.04)
            run.kill()
            assert not run.communicate()[1]
        project.ralph("run", *args, expect=0)
        assert sorted(project.landed()) == ids
        assert all(project.passes())
        assert project.is_clean()
        assert all(story["evidence"] for story in project.status()["stories"])
        kept = "".join(
            path.read_text() for path in [project.root / "progress.txt", *project.root.glob("archive/*")]
        )
        assert all(kept.count(f"{id}.txt") == 1 for id in ids)
        assert len(project.git("worktree", "list").splitlines()) == 1
        wait_for(lambda: not project.processes())

    @pytest.mark.parametrize("room", [3_000, 20_000])
    def test_a_full_disk_is_a_clear_error_and_leaves_the_files_whole(self, project, room):
        project.commit({"progress.txt": "## Old\n" + "A line of notes\n" * 1500})
        prd, progress = project.read("prd.json"), project.read("progress.txt")
        limited = project.ralph(
            "run",
            env={"PYTHONDONTWRITEBYTECODE": "1"},  # or it would be cut off, for every later run
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
        assert limited.code == 3
        assert "disk is full" in limited.text
        assert (project.read("prd.json"), project.read("progress.txt")) == (prd, progress)
        project.ralph("run", expect=0)
        assert project.landed() == ["US-001", "US-002"]

    def test_the_first_releases_journal_opens_whole(self, repo):
        recorded = ROOT / "tests/fixtures/journal-1"
        shutil.copy(recorded / "prd.json", repo.root)
        repo.write({".git/ralph/journal.jsonl": (recorded / "journal.jsonl").read_bytes()})
        status = repo.status()
        assert [(s["state"], s["attempts"]) for s in status["stories"]] == [("passed", 2), ("blocked", 1)]
        assert status["usage"]["costUsd"] == 0.75
        assert status["stories"][0]["evidence"] == [
            "checked",
            "proven",
            "reviewed",
        ]
        from ralph.system.journal import Journal

        lines = map(json.loads, (recorded / "journal.jsonl").read_text().splitlines())
        for line, event in zip(lines, Journal(recorded).events(), strict=True):
            assert line.keys() <= event.model_dump().keys()
            assert event.type == line["type"]


def test_a_filter_that_the_agent_set_up_before_a_crash_never_runs(project):
    marker = project.outside / "filter-ran"
    set_up = f"git config filter.x.clean 'touch {marker}; cat'; echo '* filter=x' > .git/info/attributes\n"
    project.script(set_up + "echo 'value = 2' > app.py\n" + project.pause(), DONE)
    project.crash()
    project.script(DONE)
    project.ralph("run", expect=0)
    assert not marker.exists()


@pytest.mark.slow
@pytest.mark.parametrize("refs", ["packed", "reftable"])
def test_recovery_tells_a_persons_later_commit_from_the_agents_however_refs_are_stored(project, refs):
    project.commit({"tests/test_a.sh": "old\n", "tests/test_b.sh": "old\n"})
    if refs == "reftable":
        shutil.rmtree(project.root / ".git/logs")
        migrate = ["git", "refs", "migrate", "--ref-format=reftable"]
        if subprocess.run(migrate, cwd=project.root, env=project.env, capture_output=True).returncode:
            pytest.skip("this git has no reftable")
    project.script("echo agent > tests/test_a.sh; git commit -qam Agent\n" + project.pause(), DONE)
    project.crash()
    project.commit({"tests/test_b.sh": "person\n"})
    project.git("pack-refs", "--all")
    project.script(DONE)
    project.ralph("run", expect=0)
    assert (project.read("tests/test_a.sh"), project.read("tests/test_b.sh")) == ("old\n", "person\n")


@pytest.mark.slow
def test_what_the_agent_merged_into_main_before_a_crash_is_taken_off_it(project):
    main = project.git("rev-parse", "main")
    project.script(f"{DONE}git add -A; git commit -qm Mine; git branch -f main\n" + project.pause())
    project.crash()
    project.script("echo more >> app.py\n" + DONE)
    project.ralph("run")
    assert project.git("rev-parse", "main") == main
    assert "An agent moved the branch main" in project.ralph("status").text
