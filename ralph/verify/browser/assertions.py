"""What keeps an assertion from holding, in words. They are empty if it holds."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.sync_api import Download, Locator, Page

from ralph.model.text import count, decode, listed, one_line
from ralph.verify.browser.targets import visible

# For each element, a list of what is wanted of it: whether that is so, and what there is.
_COMPARE = """(elements, wanted) => elements.map(element => {
  const facts = [], add = (name, found, fits) => facts.push({name, found, fits});
  const asColour = text => {
    const pen = document.createElement("canvas").getContext("2d");
    const read = ["red", "blue"].map(ifInvalid => {
      pen.fillStyle = ifInvalid;
      pen.fillStyle = text;
      return pen.fillStyle;
    });
    return read[0] == read[1] ? read[0] : text.replace(/\\s+/g, "");
  };
  const plain = {
    checked: element.checked ?? element.ariaChecked == "true",
    value: String(element.value),
    enabled: !(element.control ?? element).matches(":disabled")
      && !element.closest("button:disabled, [aria-disabled=true]"),
  };
  for (const name in plain) if (name in wanted) add(name, plain[name], plain[name] === wanted[name]);
  for (const [name, value] of Object.entries(wanted.style ?? {})) {
    const style = getComputedStyle(element);
    const found = String(style.getPropertyValue(name) || style[name] || "");
    add(name, found, asColour(found.trim()) == asColour(value.trim()));
  }
  for (const [name, value] of Object.entries(wanted.attribute ?? {})) {
    const found = element.getAttribute(name), isSet = found !== null && found != "false";
    add(name, found, value === (typeof value == "boolean" ? isSet : found));
  }
  return facts;
})"""
# The culprit is the outermost element that sticks out, other than within something that scrolls by itself.
_MEASURE_OVERFLOW = """() => {
  const {scrollWidth, clientWidth} = document.scrollingElement ?? document.documentElement;
  const culpritIn = parent => {
    for (const child of parent.children) {
      const {left, right} = child.getBoundingClientRect();
      if (right + scrollX > clientWidth + 1 || (document.dir == "rtl" && left < -1)) return child;
      if (getComputedStyle(child).overflowX != "visible") continue;
      const found = culpritIn(child) ?? (child.scrollWidth > clientWidth ? child : null);
      if (found) return found;
    }
  };
  const culprit = scrollWidth > clientWidth && document.body && culpritIn(document.body);
  return [scrollWidth, clientWidth, culprit ? culprit.outerHTML.match(/<[^>]*>/)[0] : ""];
}"""


def unmet_conditions(found: Locator, wanted: dict[str, Any]) -> str:
    """Of several matches, one that fits is enough."""
    candidates = found
    if "contains" in wanted:
        candidates = candidates.filter(has_text=_with_any_spacing(wanted["contains"]))
    if "hidden" in wanted or not wanted:
        candidates = visible(candidates)
    elements = candidates.evaluate_all(_COMPARE, wanted)
    fitting = [facts for facts in elements if all(fact["fits"] for fact in facts)]

    if wanted.get("hidden"):
        return "it is still visible" if fitting else ""
    if "count" in wanted and len(fitting) != wanted["count"]:
        return f"found {count(len(fitting), 'match', 'matches')}"
    if "count" in wanted or fitting:
        return ""
    if elements:
        return "found " + listed([_said(fact) for facts in elements for fact in facts if not fact["fits"]], 5)
    texts = found.all_text_contents()
    if not texts:
        return "nothing matches"
    if "contains" in wanted:
        return "found " + listed([repr(" ".join(text.split())) for text in texts], 5)
    return "it is there, but not visible"


def _said(fact: dict[str, Any]) -> str:
    if fact["found"] is None:
        return f"no {fact['name']}"
    return f"{fact['name']} {fact['found']!r}"


def unmet_width(page: Page) -> str:
    page_width, window_width, culprit = page.evaluate(_MEASURE_OVERFLOW)
    if page_width <= window_width:
        return ""
    fault = f"the page is {page_width} px wide in a window of {window_width} px"
    return f"{fault}, as {one_line(culprit, 120)} sticks out" if culprit else fault


def unmet_download(download: Download, wanted: dict[str, str]) -> str:
    if failure := download.failure():
        return f"the download did not complete ({failure})"
    if wanted.get("filename", download.suggested_filename) != download.suggested_filename:
        return f"the file is named {download.suggested_filename!r}"
    if "contains" in wanted:
        text = decode(Path(download.path()).read_bytes(), "replace")
        if not _with_any_spacing(wanted["contains"]).search(text):
            return f"the file has {one_line(text[:1000])!r}"
    return ""


def _with_any_spacing(text: str) -> re.Pattern[str]:
    return re.compile(r"\s+".join(re.escape(word) for word in text.split()))


def unmet_url(url: str, wanted: str) -> str:
    """A path or an address must match whole, but may leave out the query. Other text may be any part."""
    if not wanted.startswith(("/", "*", "http://", "https://")):
        wanted = f"*{wanted}*"
    wanted = unquote(wanted).replace("{port}", "*").rstrip("/")
    between_stars = [re.escape(part) for part in re.split(r"\*+", wanted)]
    any_query = r"/?([?&#].*)?"
    path = urlsplit(url)._replace(scheme="", netloc="").geturl()
    actual = url if wanted.startswith("http") else path
    if re.fullmatch(".*".join(between_stars) + any_query, unquote(actual)):
        return ""
    return f"the page is at {path}"
