"""What kind of file a path is: by the conventions that most languages share, and by each one's own."""

import re
from collections.abc import Callable

from ralph.project.languages import gather
from ralph.project.languages.base import Language
from ralph.project.languages.support.patterns import Globs, any_path
from ralph.project.languages.support.reading import FileReader
from ralph.project.path_patterns import matcher as matcher


def _kind(question: Callable[[Language], Globs], *common: str | re.Pattern[str]) -> re.Pattern[str]:
    return any_path([*common, *gather(question)])


_TEST_NAME = re.compile(
    r"""(?x: (^|/)
    ( tests?\.\w+                     # test.js
    | test[_-][^/]+                   # test_cart.py
    | [^/]+[._-](test|spec)\.\w+      # cart.spec.ts, cart_test.go
    | [^/]+_tests\.\w+
    )$ )"""
)
_CHECKER_WORD = re.compile(
    r"""
    (^|[/_.-])
    (checks?|verify|validate|accept(ance)?|smoke|expected|golden|tests?)
    ([/_.\d-]|$)
    """,
    re.VERBOSE,
)
_ENTRY_POINT_NAME = re.compile(r"(^|/)(app|main|index|cli|server)\.\w+$")

_SOURCE = _kind(lambda language: language.files.source)
_TEST_FILE = _kind(lambda language: language.files.tests, _TEST_NAME)
_TEST_FOLDER = _kind(lambda language: language.files.test_folders, "{test,tests,Test,Tests,e2e}/")
_SNAPSHOT = _kind(lambda language: language.files.snapshots, "*.golden")
_ENTRY_POINT = _kind(lambda language: language.files.entry_points, _ENTRY_POINT_NAME)
_MANIFEST = _kind(lambda language: language.files.manifests)
_NEVER_COMMITTED = _kind(lambda language: language.files.never_committed, ".DS_Store")
_BUILT = _kind(
    lambda language: language.files.built,
    "{build,dist,out,coverage,cache,.cache,generated,__generated__}/",
)
_CHECK_CONFIG = _kind(lambda language: language.settings.files, ".pre-commit-config.yaml")
# Settings and lists that serve the tests: docker-compose.test.yml, test-requirements.txt.
_NAMED_FOR_THE_TESTS = any_path(
    ["*compose*.{yml,yaml}", "*requirements*.{txt,in}", "*.rst", "ci/*.{yml,yaml}"]
)
_IN_HIDDEN_FOLDER = any_path(["/.?*/"])
_PAPERWORK = any_path(["*.{md,rst}", "{README,LICENSE,LICENCE,COPYING}*", "/docs/", ".?*", "/.?*/"])


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def is_paperwork(path: str) -> bool:
    """Documentation, a licence, or a hidden file."""
    return bool(_PAPERWORK.search(path))


def is_test(path: str) -> bool:
    """A test, or a helper or data file among the tests."""
    if path.endswith(".md"):
        return False
    if _IN_HIDDEN_FOLDER.search(path) and not is_source(path):  # .github/workflows/test.yml
        return False
    if _TEST_FOLDER.search(path):
        return True
    return bool(_TEST_FILE.search(path)) and not _NAMED_FOR_THE_TESTS.search(path)


def is_test_case(path: str) -> bool:
    """A file of tests, as opposed to a helper that other tests may use."""
    return is_source(path) and bool(_TEST_FILE.search(path))


def is_checker(path: str) -> bool:
    """Named like something that checks the product, as opposed to being the product."""
    return is_test(path) or bool(_CHECKER_WORD.search(path))


def is_entry_point(path: str) -> bool:
    """Named like the file that starts the product."""
    return bool(_ENTRY_POINT.search(path))


def is_snapshot(path: str) -> bool:
    return bool(_SNAPSHOT.search(path))


def is_check_config(path: str) -> bool:
    """A file that configures a checking tool, or would shadow one."""
    return bool(_CHECK_CONFIG.search(path))


def is_manifest(path: str) -> bool:
    """A list of dependencies or a lockfile of the project's own, at any depth."""
    return bool(_MANIFEST.search(path)) and not is_never_committed(path)


def is_never_committed(path: str) -> bool:
    """Dependencies and caches, which stay out of commits even if the project forgot to ignore them."""
    return bool(_NEVER_COMMITTED.search(path))


def is_built(path: str) -> bool:
    """What is usually installed or built, and so is rightly ignored."""
    return is_never_committed(path) or bool(_BUILT.search(path))


def is_compiled(path: str, read: FileReader) -> bool:
    """Whether what looks like source is a compiler's output. `read` gives the project's files."""
    for settings_file, outputs in gather(lambda language: language.files.compiled.items()):
        if any_path(outputs).search(path) and read(settings_file) is not None:
            return True
    return False
