"""Scores main content and Markdown against marked pages, beside trafilatura if that is installed.

Give it folders of marked pages (see rig/marked_pages.py), or `--manuals` for those that Debian's python3.11-doc,
postgresql-doc-15 and sqlite3-doc install. CPU time is that of the whole parse: links, text and metadata too.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from benchmarks import pdfs
from benchmarks.rig.marked_pages import MANUALS, MarkedPage, Score, is_held_out, read_folder, read_manual
from benchmarks.rig.measure import table
from crawlproject.extract.html import classifier
from crawlproject.extract.html.content import content_of
from crawlproject.extract.html.markdown import markdown_of
from crawlproject.extract.html.reader import HtmlReader
from crawlproject.extract.html.view import View, parse
from crawlproject.extract.links import Links
from crawlproject.extract.parser import Parser
from crawlproject.extract.pool import worker
from crawlproject.model import Capture, Page, Selectors, UrlRow

URL = "http://pages.test/page"
PARTS = {"code blocks": "pre", "table rows": "tr", "headings": "h1, h2, h3, h4, h5, h6", "list items": "li"}
SCORES = ["F1", "precision", "recall", "lost over half"]
render = MarkdownIt("commonmark").enable("table").render


class Extractor(NamedTuple):
    read: Callable[[bytes], tuple[str, str | None]]  # the main text, and the date of publication
    markdown: Callable[[bytes], str]


def ours() -> Extractor:
    def read(body: bytes) -> tuple[str, str | None]:
        capture = Capture(200, [("Content-Type", "text/html; charset=utf-8")], body)
        page = Parser("benchmark").parse(UrlRow("pages.test 0", URL), capture)
        return page.content or page.text, page.published

    return Extractor(read, lambda body: markdown_of(*content_of(body, URL, Selectors(), is_rendered=False)))


def trafilatura() -> Extractor:
    from trafilatura import bare_extraction, extract

    def read(body: bytes) -> tuple[str, str | None]:
        found = bare_extraction(body.decode(errors="replace"), with_metadata=True, include_comments=False)
        return (found.text or "", found.date) if found else ("", None)

    return Extractor(read, lambda body: extract(body.decode(errors="replace"), output_format="markdown") or "")


class Result(NamedTuple):
    page: MarkedPage
    text: str
    published: str | None
    seconds: float


def score(pages: list[MarkedPage], extractor: Extractor) -> list[tuple[str, int, list[str]]]:
    """For all the pages, and for each kind if there are several: its name, its number of pages and its figures."""
    extractor.read(pages[0].body)  # it may load a model
    results = []
    for page in pages:
        began = time.process_time()
        results.append(Result(page, *extractor.read(page.body), time.process_time() - began))
    kinds = sorted({page.kind for page in pages})
    groups = {"all": results}
    if len(kinds) > 1:
        groups |= {kind: [one for one in results if one.page.kind == kind] for kind in kinds}
    return [(kind, len(group), figures_of(group)) for kind, group in groups.items()]


def figures_of(results: list[Result]) -> list[str]:
    scores = Score(results[0].page.kind == "news")
    for one in results:
        scores.add(one.page.content, one.text)
    dated = [(one.published or "")[:10] == one.page.published[:10] for one in results if one.page.published]
    *means, lost = scores.figures().values()
    dates = f"{sum(dated) / len(dated):.1%} of {len(dated)}" if dated else ""
    cost = 1000 * sum(one.seconds for one in results) / len(results)
    return [*(f"{mean:.3f}" for mean in means), f"{lost:.1%}", dates, f"{cost:.1f}"]


def added_cost(pages: list[MarkedPage]) -> str:
    """CPU ms a page for main content and metadata, once the page has been parsed for its text and links."""
    seconds = 0.0
    for page in pages:
        view, reader = View(parse(page.body)), HtmlReader(Page(URL), Links(URL), "benchmark", "utf-8")
        began = time.process_time()
        reader._describe(view, None)
        seconds += time.process_time() - began
    return f"{1000 * seconds / len(pages):.1f}"


def parts_of(html: str, selector: str) -> Counter[str]:
    """Each by its letters and digits."""
    texts = ("".join(re.findall(r"\w+", node.text())) for node in LexborHTMLParser(html).css(selector))
    return Counter(text.replace("_", "") for text in texts if text)


def structure_kept(pages: list[MarkedPage], extractor: Extractor) -> list[str]:
    """The share of each kind of element that the Markdown, once rendered, has as that kind and with the same text."""
    kept, wanted = Counter(), Counter()
    for page in pages:
        rendered = render(extractor.markdown(page.body))
        for name, selector in PARTS.items():
            parts = parts_of(page.content_html, selector)
            wanted[name] += parts.total()
            kept[name] += (parts & parts_of(rendered, selector)).total()
    return [f"{kept[name] / wanted[name]:.1%}" if wanted[name] else "" for name in PARTS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--manuals", type=int, nargs="?", const=60, metavar="N", help="about N pages of each")
    parser.add_argument("--held-out", type=Path, metavar="WEIGHTS", help="score these on the pages that they never saw")
    parser.add_argument("--alone", action="store_true", help="leave trafilatura out")
    args = parser.parse_args()
    worker.is_serving = True  # or large pages would be parsed, unmeasured, in another process
    if args.held_out:
        classifier.WEIGHTS = args.held_out
    extractors = {"crawlproject": ours()}
    if not args.alone and find_spec("trafilatura"):
        extractors["trafilatura"] = trafilatura()
    sets = {
        str(folder): [p for p in read_folder(folder) if not args.held_out or is_held_out(p.name, p.kind)]
        for folder in args.folders
    }
    manuals = {name: list(read_manual(name, args.manuals)) for name in MANUALS if args.manuals}
    if not (sets or manuals):
        parser.error("give a folder of pages, or --manuals")
    if empty := [name for name, pages in (sets | manuals).items() if not pages]:
        parser.error(f"no marked pages in: {', '.join(empty)}")
    rows = [
        [Path(name).name, kind, str(count), by, *figures]
        for name, pages in (sets | manuals).items()
        for by, extractor in extractors.items()
        for kind, count, figures in score(pages, extractor)
    ]
    table("Main text", ["set", "kind", "pages", "extractor", *SCORES, "dates exact", "CPU ms a page"], rows)
    costs = [[Path(name).name, added_cost(pages)] for name, pages in (sets | manuals).items()]
    table("Main content and metadata alone", ["set", "CPU ms a page"], costs)
    if manuals:
        rows = [
            [name, by, *structure_kept(pages, one)] for name, pages in manuals.items() for by, one in extractors.items()
        ]
        table("Kept in Markdown", ["manual", "extractor", *PARTS], rows)
        pdfs.report(args.manuals)


if __name__ == "__main__":
    main()
