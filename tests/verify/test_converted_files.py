"""Files that git calls modified straight after checking them out, as a rule to convert them came later."""

import os
import shutil

import pytest
from harness import DONE, proven, story

pytestmark = pytest.mark.slow
CRLF = b"@echo off\r\nexit\r\n"
KINDS = {
    "crlf": (CRLF, "text eol=crlf"),
    "mixed line ends": (b"one\r\ntwo\n", "text eol=crlf"),
    "lf": (CRLF, "text eol=lf"),
    "clean filter": (b"lower\n", "filter=upper"),
    "ident": (b"$Id: old $\n", "ident"),
    "encoding": ("text\n".encode("utf-16"), "working-tree-encoding=UTF-16"),
    "lfs": (b"\0binary", "filter=lfs -text"),
}


def start(repo, data=CRLF, attributes="text eol=crlf"):
    repo.configure(checks={"test": "true"}, limits={"attempts": 2})
    repo.prd(proven())
    repo.commit({"gradlew.bat": data})
    repo.write({".gitattributes": f"*.bat {attributes}\n"})
    repo.git("add", ".gitattributes")
    repo.git("commit", "-qm", "Convert")
    repo.git("config", "filter.upper.clean", "tr a-z A-Z")
    os.utime(repo.root / "gradlew.bat", (2**31, 2**31))  # or git would not look into it
    return repo.git("rev-parse", "HEAD:gradlew.bat")


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_nobody_edited_stays_out_of_a_parallel_run(repo, kind, needs):
    blob = start(repo, *KINDS[kind])
    if kind == "lfs":
        needs(shutil.which("git-lfs"), "git-lfs")
        repo.git("lfs", "install", "--local")
    assert repo.git("status", "--porcelain") == "M gradlew.bat"
    repo.script(f"{DONE}touch gradlew.bat")
    result = repo.ralph("run", "--jobs", "2", expect=0)
    assert repo.git("rev-parse", "HEAD:gradlew.bat") == blob and "gradlew.bat" not in result.text


def test_a_fresh_clone_is_not_refused_and_the_agents_commit_does_not_bring_the_file_in(repo):
    blob, clone = start(repo, b"one\r\ntwo\n"), repo.outside / "clone"
    repo.git("clone", "-q", ".", str(clone))
    os.utime(clone / "gradlew.bat", (2**31, 2**31))
    repo.script(f"{DONE}git add -A; git commit -qm Work")
    repo.ralph("run", cwd=clone, expect=0)
    assert repo.git("-C", str(clone), "rev-parse", "HEAD:gradlew.bat") == blob


def test_a_persons_edit_of_such_a_file_is_still_refused(repo):
    start(repo)
    repo.write({"gradlew.bat": CRLF.upper()})
    assert "uncommitted changes: gradlew.bat" in repo.ralph("run", expect=2).text


def test_an_agents_edit_of_such_a_file_lands(repo):
    start(repo)
    repo.script(f"{DONE}printf 'pause\\r\\n' >> gradlew.bat")
    repo.ralph("run", expect=0)
    assert repo.git("show", "HEAD:gradlew.bat").split() == ["@echo", "off", "exit", "pause"]


def test_an_edit_that_is_given_up_leaves_the_old_bytes(repo):
    start(repo)
    repo.script("echo pause >> gradlew.bat")
    repo.ralph("run", expect=3)
    assert (repo.root / "gradlew.bat").read_bytes() == CRLF


def test_an_edit_that_the_next_attempt_undoes_leaves_no_trace(repo):
    blob = start(repo)
    repo.script("echo pause >> gradlew.bat", f"{DONE}git checkout HEAD gradlew.bat")
    repo.ralph("run", expect=0)
    assert repo.git("rev-parse", "HEAD:gradlew.bat") == blob


def test_a_story_may_convert_the_files_whose_rule_it_adds(repo):
    blob = start(repo)
    repo.prd(story(checks=["grep -q cmd .gitattributes"]))
    repo.write({"build.cmd": CRLF})
    repo.git("add", "build.cmd", "prd.json")
    repo.git("commit", "-qm", "Add a script")
    repo.script("echo '*.cmd text' >> .gitattributes; git add --renormalize .")
    repo.ralph("run", expect=0)
    assert repo.git("ls-files", "--eol", "build.cmd").startswith("i/lf")
    assert repo.git("rev-parse", "HEAD:gradlew.bat") == blob


def test_such_a_file_does_not_hinder_the_switch_to_a_branch_that_has_edited_it(repo):
    start(repo)
    repo.prd(proven(), proven("US-002"))
    repo.git("add", "prd.json")
    repo.git("commit", "-qm", "Plan")
    repo.script(f"{DONE}echo pause >> gradlew.bat")
    repo.ralph("run", "1", expect=1)
    repo.git("switch", "-q", "main")
    os.utime(repo.root / "gradlew.bat", (2**31, 2**31))
    repo.ralph("run", expect=0)
    assert repo.read("gradlew.bat").count("pause") == 2
