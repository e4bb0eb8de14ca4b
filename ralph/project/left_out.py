"""What a project has for checking itself, and ralph does not run."""

from pathlib import Path

from ralph.project.detection import APP_FOLDERS, ProjectFolder
from ralph.project.languages import gather
from ralph.project.languages.support.following import CommandTrace
from ralph.project.steps import trace_on_disk
from ralph.project.toolchain import Toolchain

_CI_AND_TASK_FILES = (
    *(".github/workflows/*.y*ml", ".gitlab-ci.yml", ".circleci/config.yml", ".buildkite/*.y*ml"),
    *(".travis.yml", "azure-pipelines.yml", "bitbucket-pipelines.yml", "Jenkinsfile"),
    *("tox.ini", "tox.toml", "noxfile.py", "Taskfile.y*ml", "Rakefile", ".pre-commit-config.yaml"),
)


def unread_files(root: Path) -> list[str]:
    """The files of CI systems and task runners, from which ralph takes no commands."""
    paths = [path for pattern in _CI_AND_TASK_FILES for path in sorted(root.glob(pattern))]
    return [str(path.relative_to(root)) for path in paths]


def unused_tasks(root: Path, toolchain: Toolchain) -> list[str]:
    """The commands of the scripts and targets that neither a check, the set-up nor the dev server runs."""
    commands = [*toolchain.commands.values(), toolchain.setup, toolchain.browser.start]
    in_use = [trace_on_disk(command, root) for command in commands if command]
    return [task for task in _tasks(root) if not _is_covered(trace_on_disk(task, root), in_use)]


def _tasks(root: Path) -> list[str]:
    tasks = _tasks_in(root)
    for name in APP_FOLDERS:
        tasks += [f"cd {name} && {task}" for task in _tasks_in(root / name)]
    return list(dict.fromkeys(tasks))


def _tasks_in(path: Path) -> list[str]:
    return gather(lambda language: language.tasks(ProjectFolder(path)))


def _is_covered(task: CommandTrace, in_use: list[CommandTrace]) -> bool:
    """It is if it is called, or if all that it would do is done anyway."""
    if task.scripts and task.scripts <= {script for trace in in_use for script in trace.scripts}:
        return True
    done = {command for trace in in_use if task.folders <= trace.folders for command in trace.commands}
    call, steps = task.commands[:1], task.commands[1:]
    return done.issuperset(call) or (bool(steps) and done.issuperset(steps))
