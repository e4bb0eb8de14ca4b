"""What is detected from a project's files."""

import json
import random

import pytest

from ralph.project.detection import affects_detection, detect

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


UV_GROUPS = """
[dependency-groups]
qa = ["pytest>=8"]
old = ["pytest<8"]
lint = ["mypy"]
typing = ["pyright"]
docs = ["sphinx"]
[tool.uv]
conflicts = [[{ group = "lint" }, { group = "typing" }]]
"""


def specs(config="export default { use: { baseURL }, webServer }", **scripts):
    manifest = package(scripts, devDependencies={"@playwright/test": "1"})
    return {"package.json": manifest, "playwright.config.ts": config}


PLAYWRIGHT = "node_modules/.bin/playwright test"
CHECKS = [
    (specs(test="jest"), {"test": "npm test", "e2e": PLAYWRIGHT}),
    (specs(test="jest && playwright test"), {"test": "npm test"}),
    (specs(e2e="vite build && playwright test"), {"e2e": "npm run e2e"}),
    (specs(e2e="playwright test --headed", smoke="playwright test -g smoke"), {"e2e": PLAYWRIGHT}),
    (specs("", browser="playwright test -c e2e"), {"e2e": "npm run browser"}),
    (specs("use: { baseURL },\n  // webServer: {}", e2e="playwright test"), {}),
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
    (
        {**TEST, "uv.lock": "", "pyproject.toml": UV_GROUPS},
        {
            "typecheck": "uv run --group lint --group qa mypy .",
            "test": "uv run --group lint --group qa python -m pytest",
        },
    ),
    (
        {**TEST, "pyproject.toml": 'dependency-groups.test = ["pytest"]\ntool.uv.default-groups = "all"'},
        {"test": "uv run python -m pytest"},
    ),
    (
        {**TEST, "pyproject.toml": 'dependency-groups.dev = ["pytest"]\ntool.uv.default-groups = []'},
        {"test": "uv run --group dev python -m pytest"},
    ),
    *(
        (
            {
                "package.json": package(
                    {}, workspaces=["p"], devDependencies={"typescript": "5"}, packageManager=yarn
                ),
                "p/package.json": "{}",
                "p/tsconfig.json": "{}",
            },
            {"typecheck": f"(cd p && yarn run {option}tsc --noEmit)"},
        )
        for yarn, option in [("yarn@4.9.0", "-T "), ("yarn@1.22.0", "")]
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
def test_checks_are_detected_from_the_projects_files(found, files, checks):
    assert commands(found(files)) == list(checks.items())
    if checks:
        assert any(affects_detection(name) for name in files)


def test_a_language_that_joins_the_project_takes_no_checks_name(found):
    first = found(npm(test="jest"))
    later = found(TEST, primary=first.primary)
    assert commands(later) == [("test", "npm test"), ("python-test", "python3 -m pytest")]


def test_set_up_installs_the_groups_that_the_checks_need(found):
    poetry = '[tool.poetry.group.qa]\noptional = true\ndependencies.pytest = "*"'
    assert found({"pyproject.toml": poetry}).setup == "poetry install --no-interaction --with qa"
    assert found({"pyproject.toml": UV_GROUPS}).setup == "uv sync --inexact --group lint --group qa"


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
def test_the_detected_dev_server_listens_on_the_port_that_ralph_picks(found, files, start):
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
