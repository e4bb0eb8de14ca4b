"""Following a command into the scripts, targets and settings that it reaches."""

import json

import pytest

from ralph.project.tracing import trace_command


def package(scripts):
    return json.dumps({"scripts": scripts})


FILES = {
    "package.json": package({"pretest": "node gen.js", "test": "npm run unit", "unit": "jest -c j.json"}),
    "web/package.json": package({"test": "tsc -p . && npm test"}),
    "Makefile": "include rules.mk\nRUN = sh\ntest: lint\n\t@$(RUN) ci/check.sh\n",
    "rules.mk": "lint:\n\tmypy --config-file=m.ini app.py\n",
    "ci/check.sh": 'cd "$(dirname "$0")"\n# sh no.sh\nif true; then . ./lib.sh; fi > app.py',
    **dict.fromkeys(["gen.js", "j.json", "web/tsconfig.json", "m.ini", "app.py", "ci/lib.sh", "a/b.py"], ""),
}


def traced(command):
    return trace_command(command, lambda path: FILES[path].encode() if path in FILES else None)


@pytest.mark.parametrize(
    ("command", "executed", "configs"),
    [
        ("grep -c x app.py && mypy app.py && python -m pytest app.py", "", ""),
        ("A=1 uv run --with x python -X dev app.py --version", "app.py", ""),
        ("(cd ci && source lib.sh) && timeout 5 python -m a.b", "ci/lib.sh a/b.py", ""),
        ('test "$(python app.py)" = 1', "app.py", ""),
        ("bash -euo pipefail -c 'npm test'", "gen.js", "j.json"),
        ("npm --prefix web test", "", "web/tsconfig.json"),
        ("make -j 2 test", "Makefile rules.mk ci/check.sh ci/lib.sh", "m.ini"),
    ],
)
def test_scripts_that_run_are_told_from_files_that_are_only_arguments(command, executed, configs):
    trace = traced(command)
    assert trace.executed == set(executed.split())
    assert trace.configs == set(configs.split())
    assert not trace.missing


def test_package_scripts_are_followed_with_their_hooks():
    trace = traced("npm test")
    assert trace.scripts == {("package.json", name) for name in ("pretest", "test", "unit")}
    assert trace.commands == ["npm test", "node gen.js", "npm run unit", "jest -c j.json"]


def test_what_would_run_but_does_not_exist_is_missing():
    trace = traced("./new.sh; npm run e2e; make docs; node dist/built.js; sh $UNKNOWN; /bin/true")
    assert trace.missing == {"new.sh", "npm run e2e", "make docs"}


def test_following_a_plain_command_reads_no_file():
    assert trace_command("true", pytest.fail).commands == ["true"]
