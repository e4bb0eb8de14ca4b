"""Memory whatever the agent writes, and time against the size of the job."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import tomlkit

from .project import RALPH, Failed, Project, Run, prd
from .results import Row

MOST_MEMORY = 200e6
MB = 1_000_000
_LINE = "assert total(prices) == 42  # a line of a large file"
_TEST = "def test_total():\n    assert total([]) == 0\n"
_REPORT = (
    """echo '<testsuite><testcase name="t"><system-out>'; {}; echo '</system-out></testcase></testsuite>'"""
)
_TOKEN = "printf ' ghp_%s\\n' 0123456789abcdefghijABCDEFGHIJ012345"


@dataclass
class Case:
    name: str
    writes: str
    """The agent's shell text."""
    lands: bool = True
    files: dict[str, str] = field(default_factory=dict)
    settings: dict[str, object] = field(default_factory=dict)
    needs: str = "git"


def _text(size: int) -> str:
    return f"yes '{_LINE}' | head -c {size}"


def _binary(size: int) -> str:
    return f"head -c {size} /dev/urandom"


def _one_line(size: int) -> str:
    return f"head -c {size} /dev/zero | tr '\\0' x"


def _many(count: int, command: str) -> str:
    return f"for ((n = 0; n < {count}; n++)); do {command}; done"


def cases(shrink: int) -> list[Case]:
    """`shrink` divides each size and number."""
    large, huge, files = 99 * MB // shrink, 2000 * MB // shrink, 300 // min(shrink, 30)
    junit = {"run": f"{{ {_REPORT.format(_text(large))}; }} > report.xml", "junit": "report.xml"}
    tests = {"tests/test_total.py": _TEST}
    return [
        Case("99 MB of text under tests/", f"{_text(large)} > tests/test_large.py", files=tests),
        Case("99 MB added to a test", f"{_text(large)} >> tests/test_total.py", files=tests),
        Case("99 MB of random bytes under tests/", f"{_binary(large)} > tests/data.bin", files=tests),
        Case("99 MB on one line", f"{_one_line(large)} > app.js"),
        Case("99 MB that end in a secret", f"{{ {_text(large)}; {_TOKEN}; }} > data.txt", lands=False),
        Case("99 MB as AGENTS.md", f"{_text(large)} > AGENTS.md", lands=False),
        Case("99 MB as a lockfile", f"{_text(large)} > package-lock.json", files={"package.json": "{}"}),
        Case("99 MB as requirements.txt", f"{_text(large)} > requirements.txt", files=tests),
        Case("99 MB as an ignored .env", f"{_text(large)} > .env", files={".gitignore": ".env\n"}),
        Case("99 MB over progress.txt", f"{_text(large)} > progress.txt"),
        Case("99 MB over prd.json", f"{_text(large)} > prd.json", lands=False),
        Case(
            "99 MB as a JUnit report",
            "",
            files={".gitignore": "report.xml\n"},
            settings={"checks": {"test": junit}},
        ),
        Case("300 text files of 3 MB", _many(files, f"{{ echo $n; {_text(3 * MB)}; }} > data-$n.txt")),
        Case("The agent prints 500 MB", _text(huge // 4)),
        Case("The agent prints 500 MB on one line", _one_line(huge // 4)),
        Case("A check prints 500 MB", "", settings={"checks": {"test": f"{_text(huge // 4)}; true"}}),
        Case(
            "2 GB, which is over the limit",
            f"{_binary(huge)} > tests/data.bin",
            lands=False,
            files=tests,
            settings={"limits": {"file_size": 100 * MB // shrink}},
        ),
        Case(
            "2 GB, with the limit raised",
            f"{_text(huge)} > data.csv",
            settings={"limits": {"file_size": "3GB"}},
        ),
        Case(
            "2 GB in LFS",
            f"git lfs install --local; git lfs track '*.bin'; {_text(huge)} > data.bin",
            needs="git-lfs",
        ),
    ]


def memory(folder: Path, shrink: int, only: str) -> Iterator[Row]:
    for case in cases(shrink):
        if only.lower() not in case.name.lower():
            continue
        if not shutil.which(case.needs):
            yield Row(case.name, f"not measured: {case.needs} is missing")
            continue
        project = Project(folder, 10)
        try:
            run = _attempt(project, case)
            afterwards = [project.run(RALPH, "report", "-o", str(project.folder / "report.html"))]
            afterwards += [project.run(RALPH, "log", "US-0001", *flags) for flags in ([], ["--diff"])]
        finally:
            shutil.rmtree(project.folder)
        peak, later = run.peak_bytes, max(each.peak_bytes for each in afterwards)
        result = f"{peak / MB:.0f} MB, {run.cpu_seconds:.1f} s; report and log {later / MB:.0f} MB"
        yield Row(case.name, result, "under 200 MB", max(peak, later) < MOST_MEMORY)


def growth(folder: Path, shrink: int, only: str) -> Iterator[Row]:
    """Four times the job may take five times as long. If time grew by the square, it would be 16."""
    project = Project(folder, 10)
    for name, count, job in _JOBS:
        if only.lower() in name.lower():
            count = max(1, count // shrink)
            small, large = job(project, count).cpu_seconds, job(project, 4 * count).cpu_seconds
            measure = f"{4 * count:,} {name} / {count:,}"
            yield Row(measure, _ratio(large, small), "at most 5x", large <= 5 * small)
    name, count = "changed files, with an image / without", max(1, 1500 // shrink)
    if only.lower() in name:
        without = _changed_files(project, count).cpu_seconds
        with_one = _changed_files(project, count, f"{_binary(5000)} > logo.png").cpu_seconds
        yield Row(f"{count:,} {name}", _ratio(with_one, without), "at most 1.5x", with_one <= 1.5 * without)


def _ratio(one: float, other: float) -> str:
    return f"{one / other:.1f}x ({one:.1f} s / {other:.1f} s)"


def _attempt(project: Project, case: Case) -> Run:
    settings = {
        "agent": {"command": [str(project.agent)]},
        "checks": {"test": "true"},
        "review": {"when": "never"},
        "workspace": {"setup": ""},
    }
    ours = {"prd.json": prd(1), "ralph.toml": tomlkit.dumps(settings | case.settings)}
    project.prepare(ours | case.files, case.writes)
    run = project.run(RALPH, "run", "1", expect=0 if case.lands else 1)
    if ('"passes": true' in (project.root / "prd.json").read_text()) != case.lands:
        raise Failed(f"{case.name}: the story ended the wrong way:\n{run.output[-1500:]}")
    return run


def _changed_files(project: Project, count: int, then: str = "") -> Run:
    files = {f"app/{number}.py": "total = 0\n" for number in range(count)}
    return _attempt(
        project, Case("Changed", f"{_many(count, 'echo n=$n >> app/$n.py')}\n{then}", files=files)
    )


def _deleted_files(project: Project, count: int) -> Run:
    files = {f"app/{number}.py": f"total = {number}\n" for number in range(count)}
    return _attempt(project, Case("Deleted", "rm -r app", files=files))


def _renamed_tests(project: Project, count: int) -> Run:
    files = {f"tests/test_{n}.py": f"def test_old_{n}():\n    assert total({n})\n" for n in range(count)}
    rename = r"printf 'def test_new_%s():\n    assert total(%s)\n' $n $n > tests/test_$n.py"
    return _attempt(project, Case("Renamed", _many(count, rename), files=files))


def _ignored_files(project: Project, count: int) -> Run:
    writes = _many(count, "echo $n > src/$n.log")
    return _attempt(project, Case("Ignored", writes, files={".gitignore": "*.log\n"}))


def _imported_stories(project: Project, count: int) -> Run:
    stories = [
        f"### US-{number}: Write file {number}\n\n**Depends on:** {earlier}"
        "\n\n**Acceptance criteria:**\n- [ ] The file exists\n"
        for number, earlier in enumerate(["none", *(f"US-{each}" for each in range(1, count))], 1)
    ]
    project.prepare({"plan.md": "# Files\n\n## User stories\n\n" + "\n".join(stories)})
    run = project.run(RALPH, "prd", "import", "plan.md", "--yes")
    if (project.root / "prd.json").read_text().count('"dependsOn"') != count:
        raise Failed(f"not all of {count} stories were imported:\n{run.output[-1500:]}")
    return run


_JOBS: list[tuple[str, int, Callable[[Project, int], Run]]] = [
    ("changed files", 1500, _changed_files),
    ("deleted files", 1500, _deleted_files),
    ("files of renamed tests", 500, _renamed_tests),
    ("new ignored files", 2500, _ignored_files),
    ("imported markdown stories with dependencies", 400, _imported_stories),
]
