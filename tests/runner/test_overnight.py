"""Processes, signals, crashes, limits and being stuck."""

import json
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest
from harness import DONE, RALPH, ROOT, proven, replies, story, wait_for

FLIP = "perl -pi -e 's/false/true/' prd.json\n"
DAEMONS = f"""
sleep 300 &
{sys.executable} -c 'import os
os.fork() or (os.setsid(), os.execve("/bin/sleep", ["sleep", "300"], os.environ))'
(trap '' TERM; exec sleep 300) >/dev/null 2>&1 &
"""


@pytest.fixture
def project(repo):
    repo.commit({"app.py": "value = 1\n", ".gitignore": ".env\n"})
    repo.configure(checks={"test": "true"})
    repo.prd(proven("US-001"), proven("US-002"))
    repo.script(DONE)
    return repo


def crash(repo, *args):
    """Start a run, and kill it where a step pauses."""
    run = repo.start("run", *args)
    repo.until_paused()
    run.kill()
    run.wait()
    wait_for(lambda: not repo.processes())


class TestProcesses:
    def test_no_descendant_outlives_its_attempt(self, project):
        unmarked = DAEMONS.replace("os.environ", "{}") if sys.platform == "linux" else DAEMONS
        project.script(unmarked + DONE, story="US-001")
        project.script(project.pause() + DONE, story="US-002")
        run = project.start("run")
        project.until_paused()
        assert ["sleep", "300"] not in project.processes()
        project.resume()
        project.finish(run, 0)

    def test_no_descendant_outlives_a_killed_runner(self, project):
        project.script(DAEMONS + project.pause())
        crash(project)
        assert project.status()["stop"]["reason"] == "crashed"

    def test_a_check_that_hangs_fails_at_its_time_out(self, project):
        project.configure(checks={"test": {"run": "test ! -f US-001.txt || sleep 300", "timeout": "300ms"}})
        assert "timed out" in project.ralph("run", "1", expect=1).text and not project.processes()

    def test_an_agent_that_times_out_leaves_its_work_to_the_next(self, project):
        project.configure(checks={"test": "true"}, agent={"timeout": "2s"})
        project.script(DONE + "sleep 300", "true", story="US-001")
        project.ralph("run", expect=0)
        assert project.status("US-001")["attempts"] == 2

    @pytest.mark.slow
    def test_200_mb_without_a_newline_stays_within_memory_and_the_logs_cap(self, project):
        flood = "head -c 200000000 /dev/zero | tr '\\0' x; printf '\\377\\376\\n'\n"
        project.script(flood + DONE + replies(summary="Still read"), story="US-001")
        # A child's peak starts at its parent's size, so a small program starts the run, and not pytest.
        measure = """if True:
            import resource, subprocess, sys
            subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
            print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
        argv = [sys.executable, "-c", measure, *RALPH, "run"]
        peak = int(subprocess.check_output(argv, cwd=project.root, env=project.env, stdin=subprocess.DEVNULL))
        assert peak / (1e6 if sys.platform == "darwin" else 1e3) < 150
        assert sum(path.stat().st_size for path in (project.root / ".git/ralph").rglob("*")) < 10_000_000
        assert "Still read" in project.read("progress.txt")

    @pytest.mark.parametrize(
        ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)]
    )
    def test_a_signal_parks_the_work_and_the_next_run_takes_it_up(self, project, number, code):
        project.script(
            "echo half > half.txt\n" + FLIP + project.pause(), "test -f half.txt && " + DONE, story="US-001"
        )
        run = project.start("run")
        project.until_paused()
        run.send_signal(number)
        project.finish(run, code)
        assert project.is_clean() and project.passes() == [False, False] and not project.processes()
        assert project.git("show", project.status("US-001")["parked"] + ":half.txt") == "half"
        project.ralph("run", expect=0)
        assert project.status("US-001")["attempts"] == 1 and not project.git(
            "for-each-ref", "refs/ralph/parked"
        )

    def test_a_second_ctrl_c_is_immediate(self, project):
        project.script(f"trap 'touch {project.outside}/asked' TERM\n" + project.pause())
        run = project.start("run")
        project.until_paused()
        run.send_signal(signal.SIGINT)
        project.until_paused("asked")
        run.send_signal(signal.SIGINT)
        project.finish(run, 130)
        wait_for(lambda: not project.processes())
        assert project.status()["stop"]["reason"] == "crashed"


@pytest.mark.slow
class TestResume:
    def test_a_second_run_is_refused_naming_the_first(self, project):
        project.script(project.pause() + DONE)
        first = project.start("run")
        project.until_paused()
        assert f"pid {first.pid}" in project.ralph("run", expect=2).err
        project.resume()
        project.finish(first, 0)

    @pytest.mark.parametrize("how", ["uncommitted", "committed", "ignored"])
    def test_a_flag_flipped_before_a_crash_is_not_believed(self, project, how):
        if how == "ignored":
            project.commit({".gitignore": "prd.json\n"})
        project.script(
            FLIP + ("git commit -qam 'All done'\n" if how == "committed" else "") + project.pause()
        )
        crash(project)
        assert not any(story["passes"] for story in project.status()["stories"])
        [plan] = project.ralph("run", "--dry-run", "--json", expect=0).events()
        assert len(plan["stories"]) == 2 and "would not start" not in str(plan["warnings"])
        project.script("true")
        project.ralph("run", expect=3)
        assert project.passes() == [False, False] and project.is_clean()
        assert ("All done" in project.subjects()) == (how == "committed")

    def test_edits_found_after_a_crash_are_saved_and_commits_stay(self, project):
        project.write({".env": "KEY=1"})
        project.script(": > .gitignore; echo half > half.txt\n" + project.pause(), DONE, story="US-001")
        crash(project)
        project.write({"mine.txt": "committed", "draft.txt": "not yet"})
        project.git("add", "mine.txt")
        project.git("commit", "-qm", "By a person")
        mine = project.git("rev-parse", "HEAD")
        notices = project.ralph("run", "--json", expect=0).events("notice")
        [saved] = [notice["ref"] for notice in notices if "draft.txt" in notice["message"]]
        assert project.git("show", f"{saved}:draft.txt") == "not yet" and mine in project.git(
            "rev-list", "HEAD"
        )
        assert project.read(".env") == "KEY=1" and ".env" not in project.git("log", "--all", "--name-only")
        assert "half.txt" in project.git("ls-files")

    def test_settings_are_put_back_after_a_crash_unless_a_person_changed_them(self, project):
        project.script("echo 'broken [' > ralph.toml\n" + project.pause(), story="US-001")
        crash(project)
        (project.outside / "paused").unlink()
        crash(project)
        project.configure(checks={"mine": "true"})
        project.script(DONE, story="US-001")
        assert "mine" in project.ralph("run", "--json", expect=0).events("run_started")[0]["checks"]

    def test_a_kill_during_a_cross_run_loses_no_work(self, project):
        in_cross_run = f"if test -f US-001.txt && ! grep -q new tests/test_a.sh; then {project.pause()}fi"
        project.configure(checks={"test": in_cross_run})
        project.commit({"tests/test_a.sh": "old\n"})
        project.script(DONE + "echo new >> tests/test_a.sh", "true", story="US-001")
        crash(project)
        assert project.read("tests/test_a.sh") == "old\n"
        project.resume()
        project.ralph("run", expect=0)
        assert project.git("show", "HEAD:tests/test_a.sh") == "old\nnew"

    def test_a_torn_journal_line_and_stale_locks_are_harmless(self, project):
        project.script(project.pause(), DONE, story="US-002")
        crash(project)
        with (project.root / ".git/ralph/journal.jsonl").open("a") as journal:
            journal.write('{"version": 1, "type": "story_lan')
        project.write({".git/index.lock": "", ".git/refs/heads/ralph/feature.lock": ""})
        project.ralph("run", expect=0)
        assert project.landed() == ["US-001", "US-002"] and project.status()["stop"]["reason"] == "done"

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
        assert sorted(project.landed()) == ids and all(project.passes()) and project.is_clean()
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
            "run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        )
        assert limited.code == 3 and "disk is full" in limited.text
        assert (project.read("prd.json"), project.read("progress.txt")) == (prd, progress)
        project.ralph("run", expect=0)
        assert project.landed() == ["US-001", "US-002"]

    def test_the_first_releases_journal_opens_whole(self, repo):
        recorded = ROOT / "tests/fixtures/journal-1"
        shutil.copy(recorded / "prd.json", repo.root)
        repo.write({".git/ralph/journal.jsonl": (recorded / "journal.jsonl").read_bytes()})
        status = repo.status()
        assert [(s["state"], s["attempts"]) for s in status["stories"]] == [("passed", 2), ("blocked", 1)]
        assert status["usage"]["costUsd"] == 0.75 and status["stories"][0]["evidence"] == [
            "checked",
            "proven",
            "reviewed",
        ]
        from ralph.system.journal import Journal

        lines = map(json.loads, (recorded / "journal.jsonl").read_text().splitlines())
        for line, event in zip(lines, Journal(recorded).events(), strict=True):
            assert line.keys() <= event.model_dump().keys() and event.type == line["type"]


class TestStuck:
    @pytest.mark.parametrize(
        ("steps", "attempts", "reason"),
        [
            ([replies(blocked="The API key is missing")], 1, "The API key is missing"),
            (["echo $RALPH_ATTEMPT > answer"], 3, "same failure"),
            (["echo No module named openai >&2; exit 1"], 2, "No module named openai"),
            (["echo a > answer", "true"], 3, "two attempts changed nothing"),
            (["echo a > answer", "echo b > answer", "echo a > answer"], 3, "went back"),
            (["echo $RALPH_ATTEMPT | tr 1-9 a-i > answer"], 5, "out of attempts"),
        ],
    )
    def test_a_story_is_given_up_with_its_reason(self, project, steps, attempts, reason):
        check = 'echo "error: got $(tr -d 0-9 < answer) in 0.$RANDOM s, see $(mktemp)"; false'
        project.prd(story(checks=[check]))
        project.script(*steps)
        assert reason in project.ralph("run", expect=3).text
        status = project.status("US-001")
        assert (status["state"], status["attempts"]) == ("blocked", attempts) and project.is_clean()
        assert "abandoned" in project.read("progress.txt")

    def test_the_hand_over_commands_work_and_a_new_run_starts_afresh_knowing_why(self, project):
        project.script("echo half > half.txt\n" + replies(blocked="No database"), story="US-001")
        result = project.ralph("run", expect=3)
        commands = project.status("US-001")["handOver"]["commands"]
        assert all(command in result.text for command in commands.values())
        project.git(*commands["take"].split()[1:])
        assert project.read("half.txt") == "half\n"
        project.git("reset", "-q", "--hard")
        project.script('test "$RALPH_ATTEMPT" = 1 && ' + DONE, story="US-001")
        project.ralph(*commands["retry"].split()[1:], expect=0)
        assert "No database" in project.prompts()[1]

    @pytest.mark.parametrize(
        ("depends", "args", "landed"),
        [(False, [], []), (True, [], ["US-003"]), (True, ["--keep-going"], ["US-002", "US-003"])],
    )
    def test_the_run_goes_on_with_what_does_not_depend_on_it(self, project, depends, args, landed):
        project.prd(
            proven("US-001"),
            proven("US-002", **{"dependsOn": ["US-001"]} if depends else {}),
            proven("US-003"),
        )
        project.script(replies(blocked="No key"), story="US-001")
        project.ralph("run", *args, expect=3)
        assert project.landed() == landed

    def test_a_flaky_check_is_reported_and_never_retried_into_a_pass(self, project):
        seen = project.outside / "seen"
        project.prd(
            story(checks=[f"test -f US-001.txt && {{ test -f {seen} || {{ touch {seen}; false; }}; }}"])
        )
        assert "flaky" in project.ralph("run", expect=3).text and project.passes() == [False]

    def test_a_stronger_model_is_tried_before_giving_up(self, project):
        project.configure(checks={"test": "true"}, agent={"model": "small", "stronger_model": "large"})
        project.script(f'test "$RALPH_MODEL" = large && {DONE}')
        project.ralph("run", expect=0)
        assert project.status("US-001")["attempts"] == 3

    def test_a_blocked_story_outranks_a_limit(self, project):
        project.script(replies(blocked="No key"), story="US-001")
        project.ralph("run", "1", "--keep-going", expect=3)

    def test_the_time_limit_ends_an_attempt_and_parks_its_work(self, project):
        project.script("sleep 300")
        project.ralph("run", "--max-time", "1s", expect=1)
        assert project.status()["stop"]["reason"] == "time" and not project.processes()
