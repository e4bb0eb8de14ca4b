import io
import random
import re
from xml.etree import ElementTree

import pytest

from ralph.system import scanning, xml_outline
from ralph.system.git import Git, GitError, blobs, patches
from ralph.system.secrets import Secrets

TOKEN = "ghp_" + "0123456789abcdefghijABCDEFGHIJ012345"


def in_chunks(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@pytest.mark.parametrize("seed", range(5))
def test_a_search_in_windows_finds_what_a_search_of_the_whole_finds(seed):
    choose = random.Random(seed)
    text = "".join(choose.choices(["ab", "é", "\n", " ", "b" * 40], k=30_000))
    for pattern in map(re.compile, [r"(?m)^ab+", r"\bab\b", r"(?<!é)b+", r"[^\n]+"]):
        windows = scanning.windows(in_chunks(text.encode(), choose.randrange(999, 50_000)))
        assert [match[0] for match in scanning.matches(pattern, windows)] == pattern.findall(text)


@pytest.mark.parametrize("offset", [19_990, 20_000, 29_990, 30_000, 59_999])
def test_a_secret_is_found_wherever_the_chunks_cut_it(offset):
    def windows(text):
        return scanning.windows(in_chunks(text.encode(), 30_000))

    text = " " * offset + TOKEN + " " * 50_000
    assert Secrets().first_added(windows(""), windows(text)) == "an access token or key"
    assert Secrets().first_added(windows(text[17:]), windows(text)) is None


@pytest.fixture
def git(tmp_path):
    return Git.init(tmp_path / "repository")


def tree_of(git, files):
    return git.edited(git.tree_of(None), {name: git.store(data) for name, data in files.items()})


def test_one_reader_gives_files_of_any_name_and_size_in_turn(git):
    files = {"large": b"x" * 3_000_000, "a b missing": b"one", "line\nbreak": b"two", "folder/empty": b""}
    tree, reader = tree_of(git, files), blobs.BlobReader(git)
    for name, data in [*files.items()] * 2:
        assert reader.read(f"{tree}:{name}", 10)[1:] == (len(data), data[:10])
    assert [reader.read(f"{tree}:{name}", 10) for name in ("folder", "no such 1", "no\nsuch")] == [None] * 3


def test_a_blob_that_git_cannot_give_is_an_error_and_not_an_empty_file(git):
    with pytest.raises(GitError, match="cat-file failed"):
        list(blobs.chunks(git, "1" * 40))


def test_a_patch_that_is_cut_shows_no_part_of_a_secret(git):
    tree = tree_of(git, dict.fromkeys("abc", f"{TOKEN} ".encode() * 40_000))
    patch = patches.patch(git, git.tree_of(None), tree)
    assert len(patch.encode()) <= patches.MOST_BYTES
    assert set(re.findall(r"ghp\w*", patch)) == {TOKEN}


def test_a_huge_file_is_named_in_the_patch_and_the_rest_is_as_git_gives_it(git):
    old = tree_of(git, {"gone*": b"x" * 3_000_000, "gone.txt": b"old\n"})
    new = tree_of(git, {"a\nb": b"y" * 3_000_000})
    patch = patches.patch(git, old, new)
    assert "deleted file mode 100644\nBinary files a/gone* and /dev/null differ\n" in patch
    assert 'new file mode 100644\nBinary files /dev/null and "b/a\\nb" differ\n' in patch
    assert patch.endswith(git.run("diff-tree", "-p", old, new, "--", "gone.txt") + "\n")


def test_large_reports_that_follow_each_other_keep_their_tests():
    printed = "<![CDATA[" + "<?xml <testcase name='printed'/>\n" * 50_000 + "]]>"
    report = f"""<?xml version="1.0"?><testsuite><testcase name="é &amp; a"><failure message="no">{printed}
        </failure></testcase><testcase name="b"/></testsuite>\n"""
    outline = xml_outline.of_stream(io.BytesIO(report.encode() * 2))
    documents = [ElementTree.fromstring(part) for part in re.split(rb"(?=<\?xml )", outline)[1:]]
    cases = [(case.get("name"), len(case)) for document in documents for case in document]
    assert cases == [("é & a", 1), ("b", 0)] * 2


@pytest.mark.parametrize(
    "body", ['<testcase name="a"/>' * 130_000, f'<testcase name="{"a" * 10_000_000}"/>'], ids=["many", "long"]
)
def test_a_report_whose_tags_alone_are_too_much_counts_as_none(body):
    assert xml_outline.of_stream(io.BytesIO(f"<testsuite>{body}</testsuite>".encode())) == b""
