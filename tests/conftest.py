import os
import sys
from pathlib import Path

import pytest
from harness import TOOLS, Repo

AGENTS = {"claude", "codex", "gemini", "opencode", "copilot", "amp", "cursor-agent", "agent"}


def pytest_xdist_auto_num_workers():
    """One more than there are cores, as many tests spend their time waiting for a time-out."""
    return min(8, (os.cpu_count() or 1) + 1)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that drives a repository takes seconds for each case, so all but its first count as slow."""
    seen = set()
    for item in items:
        test = (item.parent, item.originalname)
        if test in seen and "repo" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
        seen.add(test)


@pytest.fixture(scope="session")
def path_without_agents(tmp_path_factory):
    """The machine's programs, less any coding agent that happens to be installed."""
    folder = tmp_path_factory.mktemp("bin")
    names = set(AGENTS)
    for source in os.get_exec_path():
        for program in Path(source).glob("*"):
            if program.name not in names and not program.name.startswith(("python", "pytest", "pip")):
                names.add(program.name)
                (folder / program.name).symlink_to(program)
    return f"{Path(sys.executable).parent}{os.pathsep}{folder}"


@pytest.fixture
def env(tmp_path, tmp_path_factory, path_without_agents):
    """A clean environment with a fresh HOME."""
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    (tmp_path / "tmp").mkdir()
    browsers = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache") / "ms-playwright"
    return {
        "PATH": path_without_agents,
        "HOME": str(home),
        "TMPDIR": str(tmp_path / "tmp"),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "XDG_CACHE_HOME": str(tmp_path_factory.getbasetemp() / "cache"),
        "PLAYWRIGHT_BROWSERS_PATH": os.environ.get("PLAYWRIGHT_BROWSERS_PATH", str(browsers)),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }


@pytest.fixture
def repo(tmp_path, env):
    repo = Repo(tmp_path, env)
    yield repo
    for process in repo.started:
        process.kill()
        process.wait()


@pytest.fixture
def needs():
    """Skips the test where something that scripts/setup installs is missing. In CI it fails instead."""

    def needs(present, what):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing: run scripts/setup")

    return needs


@pytest.fixture
def node_modules(needs):
    """The pinned npm packages of tests/tools/package.json."""
    needs((TOOLS / "node_modules/.bin").is_dir(), "the npm tools")
    return TOOLS / "node_modules"
