"""What kind of file a path is."""

import pytest

from ralph.project import file_kinds
from ralph.project.languages.support.patterns import any_path


@pytest.mark.parametrize(
    ("is_kind", "yes", "no"),
    [
        (
            file_kinds.is_manifest,
            "uv.lock a/b/package.json requirements/dev.txt x/go.sum Gemfile",
            "app.py my-package.json node_modules/a/package.json",
        ),
        (file_kinds.is_source, "a.py a.mts a.go a.rs a.rb A.java", "a.md a.json Makefile"),
        (
            file_kinds.is_test,
            "test_a.py a.spec.ts a_test.go a/CartTest.java spec/helper.rb a/testdata/x.txt",
            "contest.py tests/README.md api/spec/users.yaml .github/workflows/test.yml "
            ".github/actions/test/a.yml docker-compose.test.yml test-requirements.txt docs/test-plan.rst",
        ),
        (
            file_kinds.is_never_committed,
            "a/node_modules/x a.egg-info/x target/debug/a venv/bin/python",
            "dist/a.js a/target/debug/a venv/notes.txt",
        ),
        (file_kinds.is_check_config, "a/conftest.py src/pytest/x.py .rspec jest.config.js", "lib/pytest.py"),
    ],
)
def test_a_files_kind_follows_from_the_conventions_of_every_language(is_kind, yes, no):
    assert [path for path in f"{yes} {no}".split() if is_kind(path)] == yes.split()


@pytest.mark.parametrize(
    ("glob", "matched"),
    [
        ("go.mod", ["go.mod", "a/go.mod"]),
        ("/go.mod", ["go.mod"]),
        ("a/", ["a/go.mod", "b/a/x.yml"]),
        ("/a/", ["a/go.mod"]),
        ("*.{yml,yaml}", ["b/a/x.yml", ".yaml"]),
        ("?*.{yml,yaml}", ["b/a/x.yml"]),
    ],
)
def test_a_languages_glob_matches_whole_names_at_any_depth_unless_it_starts_with_a_slash(glob, matched):
    paths = ["go.mod", "a/go.mod", "ergo.mod", "go-mod", "b/a/x.yml", "ba/x", ".yaml"]
    assert [path for path in paths if any_path([glob]).search(path)] == matched
