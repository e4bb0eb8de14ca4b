"""What is detected from a project's files, and what a command reaches."""

import json
import random

import pytest

from ralph.project.languages import affects_detection, detect, is_manifest
from ralph.project.languages.shell import reach

TEST = {"tests/test_a.py": "def test_a(): pass"}
VENV = {".venv/bin/python": "", ".venv/bin/pip": ""}


def package(scripts, **more):
    return json.dumps({"scripts": scripts, **more})


def npm(**scripts):
    return {"package.json": package(scripts)}


@pytest.fixture
def found(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "no programs"))

    def found(files, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return detect(tmp_path, **options)

    return found


def commands(detected):
    return [(name, check.run) for name, check in detected.checks.items()]


CHECKS = [
    ({"README.md": "", "app.py": ""}, {}),
    ({"pyproject.toml": ""}, {}),
    (TEST, {"test": "python3 -m pytest"}),
    ({"tests/test_a.py": "import unittest"}, {"test": "python3 -m unittest discover -v -s tests"}),
    ({**TEST, **VENV}, {"test": ".venv/bin/python -m pytest"}),
    ({**TEST, "pyproject.toml": "[tool.poetry]"}, {"test": "poetry run python -m pytest"}),
    (
        {**TEST, "uv.lock": "", "pyproject.toml": 'dependency-groups.dev = ["pytest", "mypy>1", "ruff"]'},
        {
            "typecheck": "uv run mypy .",
            "lint": "uv run ruff check --no-fix .",
            "test": "uv run python -m pytest",
        },
    ),
    (npm(test='echo "Error: no test specified" && exit 1'), {}),
    (npm(test="vitest", lint="eslint ."), {"lint": "npm run lint", "test": "npm test -- --run"}),
    (npm(test="jest --watch", **{"test:ci": "jest"}), {"test": "npm run test:ci"}),
    (npm(test="jest --watchAll"), {"test": "node_modules/.bin/jest"}),
    (npm(lint="npm run fix", fix="eslint --fix ."), {}),
    ({**npm(test="vitest run"), "pnpm-lock.yaml": ""}, {"test": "pnpm run test"}),
    ({**npm(test="bun test"), "bun.lock": ""}, {"test": "bun run test"}),
    ({**npm(), "tsconfig.json": "{}"}, {}),
    (
        {"package.json": package({}, devDependencies={"typescript": "5"}), "tsconfig.json": "{}"},
        {"typecheck": "node_modules/.bin/tsc --noEmit"},
    ),
    (
        {"package.json": package({}, workspaces=["p/*"]), "p/a/package.json": package({"test": "jest"})},
        {"test": "npm run test --workspaces --if-present"},
    ),
    ({"go.mod": "module m"}, {"typecheck": "go vet ./...", "test": "go test -v ./..."}),
    ({"Cargo.toml": "[package]"}, {"typecheck": "cargo check", "test": "cargo test --no-fail-fast"}),
    ({"Makefile": "lint:\n\tblack .\ncheck:\n\t./run"}, {"test": "make check"}),
    ({**TEST, "Makefile": "test:\n\tPYTHONPATH=src pytest"}, {"test": "make test"}),
    ({**TEST, **npm(test="jest")}, {"test": "python3 -m pytest", "node-test": "npm test"}),
    ({"web/package.json": package({"test": "jest"})}, {"test": "cd web && npm test"}),
]


@pytest.mark.parametrize(("files", "checks"), CHECKS)
def test_checks_follow_from_the_files(found, files, checks):
    assert commands(found(files)) == list(checks.items())
    assert not checks or any(map(affects_detection, files))


def test_a_language_that_joins_takes_no_name(found):
    first = found(npm(test="jest"))
    later = found(TEST, primary=first.primary)
    assert commands(later) == [("test", "npm test"), ("python-test", "python3 -m pytest")]


def test_set_up_never_installs_into_a_global_python(found):
    assert found({"requirements.txt": "flask", **npm(test="node --test")}).setup is None
    assert found(VENV).setup.endswith("&& .venv/bin/python -m pip install -q -r requirements.txt")


@pytest.mark.parametrize(
    ("files", "start"),
    [
        (npm(dev="vite"), "npm run dev -- --host 127.0.0.1 --port {port}"),
        ({**npm(dev="next dev --turbo"), "yarn.lock": ""}, "yarn run dev --hostname 127.0.0.1 --port {port}"),
        (npm(dev="tsc -w", start="node a.js"), "PORT={port} HOST=127.0.0.1 BROWSER=none npm run start"),
        ({"manage.py": ""}, "python3 manage.py runserver 127.0.0.1:{port}"),
        ({"app.py": "app = Flask(__name__)"}, "python3 -m flask --app app.py run --host 127.0.0.1"),
        ({"pyproject.toml": "", "app/main.py": "api = FastAPI()"}, "python3 -m uvicorn app.main:api --host"),
    ],
)
def test_the_dev_server_gets_our_port(found, files, start):
    assert found(files).dev_server.startswith(start)


def test_no_shape_of_manifest_hides_the_tests(found):
    rng = random.Random(1)
    junk = [
        "",
        "[",
        "1",
        "[1]",
        '"x"',
        "{}",
        '["/", "", "a**b", "!", "\\u0000"]',
        '{"test": 1}',
        "[[[[" * 999,
    ]
    for _ in range(60):
        one, two, three = rng.choices(junk, k=3)
        files = {
            "package.json": f'{{"scripts": {one}, "workspaces": {two}, "dependencies": {three}}}',
            "pyproject.toml": f"tool = {one}\nproject.name = {two}\nproject.dependencies = {three}",
            "Makefile": f"include Makefile\nA = $(A) {one}\ntest: test\n\t$(A) '{two}",
        }
        assert "pytest" in found(files | TEST).checks["test"].run


def test_manifests_are_known_at_any_depth():
    assert all(map(is_manifest, ["uv.lock", "a/b/package.json", "requirements/dev.txt", "x/go.sum"]))
    assert not any(map(is_manifest, ["app.py", "my-package.json", "node_modules/a/package.json"]))


FILES = {
    "package.json": package({"pretest": "node gen.js", "test": "npm run unit", "unit": "jest -c j.json"}),
    "web/package.json": package({"test": "tsc -p . && npm test"}),
    "Makefile": "include rules.mk\nRUN = sh\ntest: lint\n\t@$(RUN) ci/check.sh\n",
    "rules.mk": "lint:\n\tmypy --config-file=m.ini app.py\n",
    "ci/check.sh": 'cd "$(dirname "$0")"\n# sh no.sh\nif true; then . ./lib.sh; fi > app.py',
    **dict.fromkeys(["gen.js", "j.json", "web/tsconfig.json", "m.ini", "app.py", "ci/lib.sh", "a/b.py"], ""),
}


def reached(command):
    return reach(command, lambda path: FILES[path].encode() if path in FILES else None)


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
def test_scripts_are_told_from_arguments(command, executed, configs):
    found = reached(command)
    assert (found.executed, found.configs, found.missing) == (
        set(executed.split()),
        set(configs.split()),
        set(),
    )


def test_package_scripts_are_followed_with_their_hooks():
    found = reached("npm test")
    assert found.scripts == {("package.json", name) for name in ("pretest", "test", "unit")}
    assert found.commands == ["npm test", "node gen.js", "npm run unit", "jest -c j.json"]


def test_what_would_run_but_does_not_exist_is_missing():
    found = reached("./new.sh; npm run e2e; make docs; node dist/built.js; sh $UNKNOWN; /bin/true")
    assert found.missing == {"new.sh", "npm run e2e", "make docs"}


def test_a_plain_command_reads_no_file():
    assert reach("true", pytest.fail).commands == ["true"]
