"""What kind of file a path is, going by the conventions of many languages."""

import re
from collections.abc import Callable

_NEVER_COMMITTED = re.compile(
    r"(^|/)(node_modules|__pycache__|\.venv|\.tox|\.nox|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.turbo|\.next"
    r"|[^/]+\.egg-info)/"
    r"|^venv/(bin|lib|lib64|include|share|pyvenv\.cfg)\b|^target/(debug|release|tmp|CACHEDIR|\.rustc_info)|(^|/)\.DS_Store$"
)
_BUILT = re.compile(
    r"(^|/)(build|dist|out|target|obj|vendor|venv|env|coverage|htmlcov|\.?cache|bower_components|Pods|_build|deps"
    r"|generated|__generated__"
    r"|\.(yarn|pnpm-store|nuxt|output|svelte-kit|astro|vite|parcel-cache|nx|gradle|build|angular|expo|dart_tool))/"
    r"|(^|/)\.husky/_/|\.(pyc|tsbuildinfo|d\.ts)$|(^|/)(\.pnp\.[^/]+|_version\.py)$"
)
_SOURCE = re.compile(
    r"\.(pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|php|java|kt|scala|swift|cs|c|cc|cpp|h|hpp|exs?|dart|lua|pl|sh"
    r"|html|s?css|sql)$"
)
_PAPERWORK = re.compile(r"\.(md|rst)$|(^|/)(\.[^/]+|(README|LICEN[CS]E|COPYING)[^/]*)$|^(docs|\.[^/]+)/")
_TEST_FILE = re.compile(
    r"(^|/)(tests?\.\w+|test[_-][^/]+|[^/]+[._-](test|spec|cy)\.\w+|[^/]+_tests\.\w+|[^/]+Tests?\.(java|kt|cs|php|swift))$"
)
_TEST_FOLDER = re.compile(r"(^|/)([tT]ests?|__tests__|__mocks__|e2e|cypress|testdata)/|^spec/")
_CHECKER = re.compile(
    r"(^|[/_.-])(checks?|verify|validate|accept(ance)?|smoke|expected|golden|tests?)([/_.\d-]|$)"
)
_SNAPSHOT = re.compile(r"(^|/)(__snapshots__|[^/]+-snapshots)/|\.(snap|ambr|golden)$")
_CHECK_CONFIG = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|noxfile\.py|\.?mypy\.ini|pyrightconfig\.json"
    r"|\.?ruff\.toml|\.flake8|\.coveragerc|(site|user)customize\.py|[tj]sconfig[^/]*\.json|\.npmrc"
    r"|(vite|vitest|jest|playwright|eslint|ava|karma)\.(config|workspace|setup)\.[^/]+|setupTests\.\w+"
    r"|\.(mocharc|eslintrc|eslintignore|golangci)[^/]*|biome\.jsonc?|turbo\.json|phpunit\.xml(\.dist)?|\.rspec"
    r"|\.cargo/config(\.toml)?|clippy\.toml|\.pre-commit-config\.yaml)$"
    r"|^(src/)?(_?pytest|unittest|mypy|pyright|ruff)(\.py$|/)"  # these would shadow the tool
)


def is_never_committed(path: str) -> bool:
    """Dependencies and caches, which stay out of commits even if the project forgot to ignore them."""
    return bool(_NEVER_COMMITTED.search(path))


def is_built(path: str) -> bool:
    """What is usually installed or built, and so is rightly ignored."""
    return is_never_committed(path) or bool(_BUILT.search(path))


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def is_paperwork(path: str) -> bool:
    return bool(_PAPERWORK.search(path))


def is_test(path: str) -> bool:
    """A test, or a helper or data file among the tests."""
    return not path.endswith(".md") and bool(_TEST_FILE.search(path) or _TEST_FOLDER.search(path))


def is_test_case(path: str) -> bool:
    """A file of tests, as opposed to a helper that other tests may use."""
    return is_source(path) and bool(_TEST_FILE.search(path))


def is_checker(path: str) -> bool:
    """Named like something that checks the product, as opposed to being the product."""
    return is_test(path) or bool(_CHECKER.search(path))


def is_snapshot(path: str) -> bool:
    return bool(_SNAPSHOT.search(path))


def is_check_config(path: str) -> bool:
    return bool(_CHECK_CONFIG.search(path))


def matcher(patterns: list[str]) -> Callable[[str], bool]:
    """Patterns as in .gitignore. A path also matches itself, whatever characters it has."""
    if not patterns:
        return lambda _: False
    from pathspec import GitIgnoreSpec  # slow to import, and most runs have no patterns

    patterns = [pattern.removeprefix("./") for pattern in patterns]
    spec = GitIgnoreSpec.from_lines(patterns)
    return lambda path: path in patterns or spec.match_file(path)
