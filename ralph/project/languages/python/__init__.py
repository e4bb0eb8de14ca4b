"""Python: with uv, with Poetry, with a venv, or with the interpreter on PATH."""

import re

from ralph.project.languages.base import (
    CheckSettings,
    FileKinds,
    Language,
    Runtime,
    TestRunner,
    Tool,
    ToolOutput,
)
from ralph.project.languages.python import caches, detection, dev_server, failures, modules
from ralph.project.languages.python.commands import COMMANDS
from ralph.project.languages.python.launcher import venv_programs
from ralph.project.languages.python.own_environment import own_places
from ralph.project.languages.python.pytest_probe import PytestProbe
from ralph.project.languages.python.restorers import restore_pyproject
from ralph.project.languages.python.syntax import GRAMMAR
from ralph.project.languages.python.unittest_output import read_unittest
from ralph.project.languages.python.weakening import TEST_SYNTAX, WEAKENING
from ralph.project.languages.support.detecting import Folder, Part

_PYTEST = TestRunner(
    probe=PytestProbe,
    locate_in_junit=modules.locate,
    read_failure=failures.read_failure,
    read_load_failure=failures.read_conftest_failure,
    selectors=("::", r"\s-k[ =]"),
    no_tests_codes=(5,),
)
_UNITTEST = TestRunner(
    read_output=read_unittest,
    command_words=("unittest", "manage.py"),
    selectors=(r"\.(?=\w*[Tt]est)",),  # tests.test_cart.CartTest
    no_tests_codes=(5,),
)
_TOOLS = (
    Tool(
        "pytest",
        r"py\.?test",
        runs_tests=True,
        ended=(r"^=* ?(\d+ (failed|passed|errors?)\b.*|no tests ran) in \d",),
        gave_up=(r"^!+ .*(stopping after|Interrupt|Exit).* !+$", "^INTERNALERROR>"),
        advice="Take out -x or --maxfail, and whatever else ends it early",
    ),
    Tool(
        "unittest",
        r"python[\d.]* .*(-m unittest|manage\.py test)|(\S*/)?(manage\.py|django-admin) test|unittest",
        runs_tests=True,
        ended=(r"^Ran \d+ tests? in ",),
        stop_options=(r" -[bcvq]*f[bcvq]*\b", " --failfast"),
    ),
    Tool(
        "mypy",
        "mypy",
        ended=(r"^Found \d+ errors? in \d+ files? ", "^Success: no issues"),
        gave_up=("errors prevented further checking", "INTERNAL ERROR"),
        advice="Mend the error that stops it",
    ),
    Tool(
        "ruff",
        "ruff",
        ended=(
            r"^Found \d+ errors?\.",
            "^All checks passed",
            r"^\d+ files? (would be|already) (re)?formatted",
        ),
        gave_up=("^ruff failed",),
        advice="Mend the error that stops it",
    ),
    Tool("coverage", r"(python[\d.]* -m )?coverage (report|xml|html|json|lcov)", follows_tests=True),
    Tool("pyright", "(based)?pyright", ended=(r"^\d+ errors?, \d+ warnings?",)),
    Tool("black", r"(python[\d.]* -m )?black", ended=(r"^\d+ files? would be ",)),
    Tool("isort", r"(python[\d.]* -m )?isort", ended=("(?s:Imports are incorrectly sorted.*)",)),
    Tool("flake8", r"(python[\d.]* -m )?(flake8|pylint)"),
)


class Python(Language):
    rank = 10
    files = FileKinds(
        source=("*.py", "*.pyi"),
        snapshots=("*.ambr",),
        entry_points=(re.compile(r"(^|/)(__main__|manage)\.\w+$"),),
        manifests=(
            "{pyproject.toml,setup.py,setup.cfg,Pipfile}",
            "{uv,poetry,pdm,Pipfile}.lock",
            "*requirements*.{txt,in}",
            "requirements/?*.{txt,in}",
        ),
        detected_from=(
            "{pyvenv.cfg,pyrightconfig.json,tox.ini,conftest.py,manage.py}",
            "{,.}{mypy.ini,pytest.ini,pytest.toml,ruff.toml}",
            "{test_*,*_test,tests}.py",  # it may be the project's first test
            *dev_server.APP_FILES,
        ),
        never_committed=(
            "{__pycache__,.venv,.tox,.nox,.hypothesis,?*.egg-info}/",
            ".{pytest,mypy,ruff}_cache/",
            re.compile(r"^venv/(bin|lib|lib64|include|share|pyvenv\.cfg)\b"),
        ),
        built=("{venv,env,htmlcov}/", "*.pyc", "_version.py"),
    )
    commands = COMMANDS
    runtime = Runtime(
        not_inherited=(
            "PY_COLORS",
            "PYTHONDONTWRITEBYTECODE",  # with a private cache, every library would be compiled on every run
            "PYTEST_CURRENT_TEST",  # a check is no part of a test that started ralph
        ),
        server_variables={"PYTHONUNBUFFERED": "1"},
        program_folders=venv_programs,
        fresh_caches=caches.fresh,
        own_places=own_places,
    )
    output = ToolOutput(
        summaries=(r"Ran \d+ tests?", r"FAILED \(\w+=\d"),
        noise=("generated xml file: ",),
        not_installed=("No module named",),
    )
    test_runners = (_PYTEST, _UNITTEST)
    tools = _TOOLS
    test_syntax = TEST_SYNTAX
    settings = CheckSettings(
        files=(
            "{conftest,noxfile,sitecustomize,usercustomize}.py",
            "{,.}{mypy.ini,pytest.ini,pytest.toml,ruff.toml}",
            "{tox.ini,setup.cfg,pyrightconfig.json,.flake8,.coveragerc}",
            # A module or a package of such a name would shadow the tool.
            "/{,src/}{pytest,_pytest,unittest,mypy,pyright,ruff}.py",
            "/{,src/}{pytest,_pytest,unittest,mypy,pyright,ruff}/",
        ),
        in_manifests=("pyproject.toml",),
        restorers={"pyproject.toml": restore_pyproject},
        stubs={".pyi": ".py"},
        loaders=("conftest.py", "test*/conftest.py"),
        loading_keys=("pytest_plugins",),
        module_file=modules.file_of_module,
    )
    weakening = WEAKENING
    grammar = GRAMMAR

    def detect(self, folder: Folder) -> Part | None:
        return detection.detect(folder)


LANGUAGE = Python()
