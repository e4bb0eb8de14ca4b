"""The manual's links lead somewhere, and the PRDs that it shows can be run."""

import json
import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

import ralph

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
PASTED_PRD = re.compile(r"^cat > prd\.json <<'EOF'\n(.*?)^EOF$", re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def links_in(page):
    for block in tokens_of(page):
        for token in block.children or []:
            if token.type == "link_open":
                yield token.attrs["href"]
            elif token.type == "image":
                yield token.attrs["src"]


def anchors_in(page):
    """As GitHub makes them from headings: a repeated one gets -1, -2 and so on."""
    tokens, seen = tokens_of(page), Counter()
    for index, token in enumerate(tokens):
        if token.type != "heading_open":
            continue
        text = "".join(child.content for child in tokens[index + 1].children)
        anchor = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def is_broken(page, link):
    url = urlsplit(link)
    if url.scheme:
        return False
    target = page.parent / unquote(url.path) if url.path else page
    if not target.exists():
        return True
    return bool(url.fragment) and unquote(url.fragment) not in anchors_in(target)


def prds_in(page):
    """Whole PRDs, also those that a shell block pastes, and single stories as a PRD of their own."""
    for token in tokens_of(page):
        if token.type != "fence":
            continue
        if token.info == "sh":
            yield from PASTED_PRD.findall(token.content)
        elif token.info == "json" and '"userStories"' in token.content:
            yield token.content
        elif token.info == "json" and token.content.startswith("{") and '"title"' in token.content:
            story = json.loads(token.content)
            named = story.get("dependsOn", []) + story.get("supersedes", [])
            others = [{"id": id, "title": "An earlier story"} for id in named]
            yield json.dumps({"userStories": [*others, story]})


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_relative_link_and_anchor_in_the_manual_resolves(page):
    assert [link for link in links_in(page) if is_broken(page, link)] == []


@pytest.mark.parametrize("page", [page for page in PAGES if any(prds_in(page))], ids=name_of)
def test_every_prd_in_the_manual_loads(page, tmp_path):
    for text in prds_in(page):
        (tmp_path / "prd.json").write_text(text, "utf-8")
        assert ralph.load_prd(tmp_path / "prd.json").stories


@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md", "docs/prd.md"])
def test_the_pages_that_introduce_the_prd_show_one(name):
    assert any(prds_in(ROOT / name))


@pytest.mark.parametrize("page", ["architecture.md", "development.md"])
def test_the_source_files_that_a_page_names_exist(page):
    names = re.findall(r"`([\w.]+/[\w./-]*)`", (ROOT / "docs" / page).read_text())
    in_source = [name for name in names if name.endswith(".py") or name.startswith(("ralph/", "tests/"))]
    assert in_source
    assert [
        name for name in in_source if not (ROOT / name).exists() and not (ROOT / "ralph" / name).exists()
    ] == []
