"""Prints pages of the manuals with Chromium, and compares each PDF's Markdown with that of its HTML.

A part counts if the PDF gives it as the same kind, with the same letters and digits, and a row with the same cells.
The PDFs are not tagged. Pages of over 200 kB, which are mostly indexes, are left out so that none outweighs the rest.
"""

import argparse
import re
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import anydoc
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright
from selectolax.lexbor import LexborHTMLParser, LexborNode

from benchmarks.rig.marked_pages import MANUALS
from benchmarks.rig.measure import table
from crawlproject.extract.html.content import content_of
from crawlproject.extract.html.markdown import markdown_of
from crawlproject.extract.parser import Parser
from crawlproject.model import Capture, Selectors, UrlRow
from crawlproject.render.chromium import find_chromium

URL = "http://pages.test/page"
PARTS = {
    "headings": "h1, h2, h3, h4, h5, h6", "paragraphs": "p", "table rows": "tr", "list items": "li",
    "code blocks": "pre",
}  # fmt: skip
_PROSE = ("paragraphs", "list items")  # which count as each other, since a list need not show its bullets
_BLOCKS = ("p", "ul", "ol", "pre", "table", "blockquote")
_LARGEST = 200_000
render = MarkdownIt("commonmark").enable("table").render


def ours(pdf: bytes) -> str:
    return Parser("benchmark").parse(UrlRow("pages.test 0", URL), Capture(200, [], pdf)).markdown or ""


def by_anydoc(pdf: bytes) -> str:
    try:
        return anydoc.to_markdown_bytes(pdf, ocr="reject")
    except anydoc.ConvertError:
        return ""


def printed(paths: list[Path]) -> Iterator[bytes]:
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        tab = playwright.chromium.launch(executable_path=find_chromium(), args=offline).new_page(
            java_script_enabled=False
        )
        for path in paths:
            tab.goto(path.as_uri())
            yield tab.pdf(margin=dict.fromkeys(("top", "right", "bottom", "left"), "1cm"))


def letters(text: str) -> str:
    return "".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text)))


def key_of(node: LexborNode) -> str:
    if node.tag == "tr":
        return "|".join(filter(None, (letters(cell.text()) for cell in node.iter())))
    return letters("".join(child.text() for child in node.iter(include_text=True) if child.tag not in _BLOCKS))


def parts_of(markdown: str) -> dict[str, Counter[str]]:
    tree = LexborHTMLParser(render(markdown))
    return {name: Counter(filter(None, map(key_of, tree.css(selector)))) for name, selector in PARTS.items()}


def score(pages: list[tuple[str, bytes]], convert: Callable[[bytes], str]) -> list[str]:
    """Each page is its HTML's Markdown, and its PDF."""
    kept, wanted, seconds = Counter(), Counter(), 0.0
    for markdown, pdf in pages:
        began = time.process_time()
        converted = convert(pdf)
        seconds += time.process_time() - began
        got = parts_of(converted)
        got |= dict.fromkeys(_PROSE, got["paragraphs"] + got["list items"])
        for name, parts in parts_of(markdown).items():
            wanted[name] += parts.total()
            kept[name] += (parts & got[name]).total()
    shares = (f"{kept[name] / wanted[name]:.1%} of {wanted[name]}" if wanted[name] else "" for name in PARTS)
    return [*shares, f"{1000 * seconds / len(pages):.0f}"]


def report(most: int) -> None:
    """Scores about `most` pages of each manual that is installed."""
    rows = []
    for name, (folder, _, _) in MANUALS.items():
        paths = [path for path in sorted(Path(folder).rglob("*.html")) if path.stat().st_size <= _LARGEST]
        paths = paths[:: len(paths) // most + 1]
        marked = (markdown_of(*content_of(path.read_bytes(), URL, Selectors(), is_rendered=False)) for path in paths)
        pages = list(zip(marked, list(printed(paths)), strict=True))
        if pages:
            rows += [[name, "crawlproject", *score(pages, ours)], [name, "anydoc", *score(pages, by_anydoc)]]
    table("Kept whole in a PDF's Markdown", ["manual", "reader", *PARTS, "CPU ms a file"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=60, metavar="N", help="about N of each manual")
    report(parser.parse_args().pages)
