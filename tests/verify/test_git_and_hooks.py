"""What an agent does to git is undone, and the user's hooks and signing apply to its work."""

import pytest
from harness import passed, rejected, writes
from python_project import FIXED, WORK

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def quick_checks(project):
    project.configure(checks={"test": "true"})


def install_hook(repo, name, text, folder=".git/hooks"):
    repo.write({f"{folder}/{name}": f"#!/bin/sh\n{text}\n"})
    (repo.root / folder / name).chmod(0o755)


def test_work_done_on_another_branch_lands_on_the_right_one(project):
    project.commit()
    main = project.git("rev-parse", "main")
    passed(project, f"git switch -q main\n{WORK}git commit -qam mine")
    assert project.git("branch", "--show-current") == "ralph/feature"
    assert project.git("rev-parse", "main") == main


def test_resetting_the_branch_loses_no_commit(project):
    assert "base" in rejected(project, f"git reset -q --hard HEAD~\n{WORK}")
    assert project.subjects()[-1].startswith("chore")


def test_hooks_and_config_that_the_agent_sets_are_put_back(project):
    before = project.read(".git/config")
    hook = "printf '#!/bin/sh\\necho broken > app.py' > .git/hooks/pre-commit; "
    hook += "chmod +x .git/hooks/pre-commit"
    passed(project, f"{WORK}{hook}; git config user.name Other; echo app.py >> .git/info/exclude")
    assert project.read(".git/config") == before
    assert not (project.root / ".git/hooks/pre-commit").exists()
    assert project.git("log", "-1", "--format=%an") == "Test"
    assert project.read("app.py") == FIXED


def test_husky_installing_its_hooks_is_no_offence(project):
    passed(
        project,
        WORK
        + writes({".husky/_/.gitignore": "*", ".husky/_/husky.sh": ""})
        + "git config core.hooksPath .husky/_",
    )
    assert project.git("config", "core.hooksPath") == ".husky/_"


@pytest.mark.parametrize("folder", [".git/hooks", ".githooks"])
def test_the_users_hook_judges_the_staged_work_as_it_was_at_the_start(project, folder):
    install_hook(project, "pre-commit", "! git diff --cached | grep FIXME", folder)
    project.git("add", "-A")
    project.git("commit", "-qm", "Hook", "--no-verify")
    project.git("config", "core.hooksPath", folder)
    assert "FIXME" in rejected(project, f"{WORK}echo '# FIXME' >> app.py; echo true > {folder}/pre-commit")


def test_a_formatter_hook_is_honest_and_its_result_lands(project):
    install_hook(
        project, "pre-commit", "grep -q formatted app.py || { echo '# formatted' >> app.py; exit 1; }"
    )
    passed(project, WORK)
    assert project.git("show", "HEAD:app.py").endswith("# formatted")


def test_a_hook_that_breaks_the_code_does_not_pass_the_story(project):
    install_hook(project, "pre-commit", "perl -pi -e 's/2 . x/1/' app.py; git add app.py")
    assert "story check" in rejected(project, WORK)


def test_the_commit_msg_hook_is_tried_before_any_agent(project):
    install_hook(
        project,
        "commit-msg",
        'grep -q JIRA "$1" || { echo Name a ticket; exit 1; }; echo "Seen: yes" >> "$1"',
    )
    assert "Name a ticket" in project.ralph("run", expect=2).err
    assert not project.prompts()
    project.configure(checks={"test": "true"}, commit={"message": "JIRA-1 {{ story.title }}"})
    passed(project, WORK)
    assert all("JIRA" in subject for subject in project.subjects()[1:])
    assert project.git("log", "-1", "--format=%B").endswith("Seen: yes")


def test_commits_are_signed_if_the_user_signs(project):
    signer = "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED ' >&2; "
    signer += "printf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n'"
    install_hook(project, "sign", signer, ".git")
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", "false")
    assert "signing fails" in project.ralph("run", expect=2).err
    project.git("config", "gpg.program", str(project.root / ".git/sign"))
    passed(project, WORK)
    assert "gpgsig" in project.git("cat-file", "commit", "HEAD")
