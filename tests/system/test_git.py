"""Git, where a whole run would be too slow a test."""

import shutil

from ralph.system.git import Git


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_files_folders_and_links_can_take_each_others_places(repo):
    repo.commit({"linked/deep/f": "1", "target/f": "1", "folder/f": "1", "file": "1"})
    shutil.rmtree(repo.root / "linked")
    shutil.rmtree(repo.root / "folder")
    (repo.root / "file").unlink()
    (repo.root / "linked").symlink_to("target")
    repo.write({"folder": "2", "file/f": "2\n", ".gitattributes": "* text=auto eol=crlf\n"})
    repo.git("config", "core.safecrlf", "true")
    git = Git.find(repo.root)
    status = git.status()
    tree = git.stage(status.changed + status.untracked)
    assert git.files(tree) == [".gitattributes", "file/f", "folder", "linked", "target/f"]


def test_a_huge_text_file_stays_out_of_a_patch(repo):
    git = Git.find(repo.root)
    empty, entry = git.tree_of(None), git.store(b"line\n" * 1_000_000)
    assert "Binary files" in git.patch(empty, git.edited(empty, {"data.csv": entry}))


def test_a_git_that_was_killed_before_it_began_is_run_again(repo):
    script = f'[ -e "$0.ran" ] && exec {shutil.which("git")} "$@"; : > "$0.ran"; kill -TERM $$'
    program(repo.outside / "git", script)
    assert Git.find(repo.root).run("version", env={"PATH": str(repo.outside)}).startswith("git version")
