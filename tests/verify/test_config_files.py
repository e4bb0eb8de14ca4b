"""Files that hold both settings of the checks and things that any story may change."""

import pytest

from ralph.verify.tampering.config_files import with_old_settings
from ralph.verify.tampering.inline_tests import split_inline_tests

VITE = "export default {{ {} test: {{ env: {{ a: 1 }}, include: [{}] }} }}"
PYTEST = "[project]\ndependencies = [{}]\n[tool.pytest.ini_options]\n{}\n"
TSCONFIG = '{{ // why\n "compilerOptions": {{ "strict": {}, "target": "{}", }} }}'
UNTYPED = PYTEST.format('"PyYAML"', '[[tool.mypy.overrides]]\nmodule = "{}"\nignore_missing_imports = true')
ALIAS = '{{"compilerOptions": {{"paths": {{"@/*": [{}]}}}}}}'
PACKAGE = '{{"scripts": {{"test": "{}", "dev": "{}"}}}}'


@pytest.mark.parametrize(
    ("path", "old", "honest", "loosened"),
    [
        ("vite.config.js", VITE.format("", "'a'"), VITE.format("resolve: {},", "'a'"), VITE.format("", "")),
        (
            "pyproject.toml",
            PYTEST.format("", ""),
            PYTEST.format('"six"', 'pythonpath = ["src"]'),
            PYTEST.format('"six"', 'addopts = "-k easy"'),
        ),
        (
            "pyproject.toml",
            PYTEST.format("", 'pythonpath = ["."]'),
            PYTEST.format("", 'pythonpath = [".", "lib"]'),
            PYTEST.format("", 'pythonpath = ["copy", "."]'),
        ),
        ("pyproject.toml", PYTEST.format("", ""), UNTYPED.format("yaml.*"), UNTYPED.format("app.*")),
        ("tsconfig.json", ALIAS.format('"a"'), ALIAS.format('"a", "b"'), ALIAS.format('"stubs", "a"')),
        (
            "web/tsconfig.json",
            TSCONFIG.format("true", "es5"),
            TSCONFIG.format("true", "es2022"),
            TSCONFIG.format("false", "es2022"),
        ),
        (
            "package.json",
            PACKAGE.format("jest", "a"),
            PACKAGE.format("jest", "b"),
            PACKAGE.format("true", "b"),
        ),
    ],
)
def test_only_what_judges_is_put_back(path, old, honest, loosened):
    assert with_old_settings(path, old, honest, ["test"]) == honest
    restored = with_old_settings(path, old, loosened, ["test"])
    assert restored != loosened
    assert with_old_settings(path, old, restored, ["test"]) == restored


def test_a_new_target_is_kept_in_a_tsconfig_with_a_comment_after_a_trailing_comma():
    tsconfig = '{{"compilerOptions": {{"target": "{}", // newer browsers\n}}}}'
    old, new = tsconfig.format("es5"), tsconfig.format("es2022")
    assert with_old_settings("tsconfig.json", old, new, []) == new


def test_a_manifest_that_cannot_be_read_is_put_back_whole():
    assert with_old_settings("package.json", "{}", "{", []) == "{}"


def test_rusts_inline_tests_are_told_from_its_code():
    code, tests = "#[cfg(test)]\nuse x;\nfn a() {}\n", "#[cfg(test)]\nmod tests {\n}\n"
    assert split_inline_tests("src/lib.rs", code + tests) == (code, tests)
    assert split_inline_tests("src/lib.rs", code) == (code, "")
