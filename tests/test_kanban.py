"""examples/kanban: Vite, React, an Express API and a cookie login, with the scripted agent."""

import shlex
import shutil
import sys

import pytest
import tomlkit
from harness import ROOT, TOOLS
from playwright.sync_api import sync_playwright

from ralph.model.config import BrowserSettings
from ralph.verify.browser.find import find_browser

# For each pair of pictures: whether they stand side by side, each whole and not enlarged.
# On a phone, those of a wide window stand one above the other.
PAIRS_ARE_SOUND = """() => [...document.querySelectorAll('.scene')].map(scene => {
  const images = [...scene.querySelectorAll('img')], boxes = images.map(each => each.getBoundingClientRect());
  const isSound = (image, at) => boxes[at].width <= image.naturalWidth
    && Math.abs(boxes[at].height - boxes[at].width * image.naturalHeight / image.naturalWidth) < 2;
  const edge = images.at(-1).naturalWidth > 640 && innerWidth < 640 ? 'left' : 'top';
  return images.every(isSound) && boxes.every(box => box[edge] == boxes[0][edge]);
})"""


@pytest.mark.slow
def test_the_kanban_stories_land_with_evidence_and_a_drag_that_is_not_saved_is_caught(repo, needs):
    packages = TOOLS / "kanban/node_modules"
    needs(packages.is_dir(), "the kanban example's npm packages")
    shutil.copytree(ROOT / "examples/kanban", repo.root, dirs_exist_ok=True)
    shutil.copytree(packages, repo.root / "node_modules", symlinks=True, dirs_exist_ok=True)
    agent = shlex.join([sys.executable, str(ROOT / "examples/scripted/agent.py"), "kanban"])
    repo.agent_path.write_text(f"#!/bin/sh\nexec {agent}\n")
    ours = {"agent": {"command": [str(repo.agent_path)]}, "workspace": {"setup": ""}}
    repo.commit({"ralph.toml": repo.read("ralph.toml") + tomlkit.dumps(ours)})

    result = repo.ralph("run", "--json", expect=0)

    [caught] = [event for event in result.events("attempt_finished") if event["result"] != "passed"]
    assert caught["story"] == "US-002"
    assert 'Step 5, expect {"css": "#done"}' in caught["feedback"]
    stories = repo.status()["stories"]
    assert [[criterion["evidence"] for criterion in story["criteria"]] for story in stories] == [
        ["shown", "shown", "holds"],
        ["shown", "shown"],
        ["shown", "shown"],
    ]
    assert all("proven" in story["evidence"] for story in stories)
    assert repo.is_clean() and not repo.processes()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_browser(BrowserSettings())).new_page()
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            page.goto((repo.root / ".git/ralph/report.html").as_uri())
            assert page.evaluate("document.documentElement.scrollHeight") < 2500
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") == width
            assert page.evaluate(PAIRS_ARE_SOUND) == [True] * 7
            assert page.get_by_role("heading", name="Moved, and reloaded").count() == 1
