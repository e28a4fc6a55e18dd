"""Pages whose main content is known, and the benchmarks' measures of how much of it an extractor found."""

import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from selectolax.lexbor import LexborHTMLParser

from crawlproject.extract.html.view import View, parse

#: Each manual's folder, its content element, and what inside that is not content.
MANUALS = {
    "Python": ("/usr/share/doc/python3.11/html", "div[role=main]", "a.headerlink"),
    "PostgreSQL": ("/usr/share/doc/postgresql-doc-15/html", "body", ".navheader, .navfooter"),
    "SQLite": ("/usr/share/doc/sqlite3", "body", "body > .nosearch"),
}


@dataclass(frozen=True)
class MarkedPage:
    name: str
    body: bytes  # UTF-8
    content: str
    kind: str = "article"
    published: str | None = None
    headline: str | None = None
    content_html: str | None = None


def read_folder(folder: Path) -> Iterator[MarkedPage]:
    """Pages are `html/ID.html.gz`. Their content is in `ground-truth.json`, as in scrapinghub's
    article-extraction-benchmark, or in `ground-truth/ID.json`, as in WCXB."""

    def body(name: str) -> bytes:
        return gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes())

    if (folder / "ground-truth.json").exists():
        for name, truth in json.loads((folder / "ground-truth.json").read_bytes()).items():
            kind, published, headline = truth.get("type", "news"), truth.get("published"), truth.get("headline")
            yield MarkedPage(name, body(name), truth["articleBody"], kind, published, headline)
    for path in sorted(folder.glob("ground-truth/*.json")):
        record = json.loads(path.read_bytes())
        truth, kind = record["ground_truth"], record["_internal"]["page_type"]["primary"]
        if content := truth.get("main_content"):
            yield MarkedPage(path.stem, body(path.stem), content, kind, truth.get("publish_date"), truth.get("title"))


def read_manual(name: str, most: int) -> Iterator[MarkedPage]:
    """An even sample of the pages."""
    folder, content, furniture = MANUALS[name]
    paths = sorted(Path(folder).rglob("*.html"))
    for path in paths[:: len(paths) // most + 1]:
        tree = LexborHTMLParser(body := path.read_text(errors="replace").encode())
        for node in tree.css(f"{furniture}, script, style"):
            node.decompose(recursive=False)
        if (element := tree.css_first(content)) and (text := View(parse(element.html)).text):
            yield MarkedPage(str(path.relative_to(folder)), body, text, "manual", content_html=element.html)


def is_held_out(name: str, kind: str) -> bool:
    """One page in five, and twice as many news pages, since there are few."""
    return zlib.crc32(name.encode()) % 5 < 1 + (kind == "news")


def shingles(text: str, size: int) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower() if size == 1 else text)
    return Counter(zip(*(words[start:] for start in range(min(size, len(words)))), strict=False))


def f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall or 1)


class Score:
    """News is scored by runs of four words, with F1 from the means. Other sets by single words, page by page."""

    def __init__(self, is_news: bool) -> None:
        self._size = 4 if is_news else 1
        self.pages: list[tuple[float | None, float]] = []  # precision and recall

    def add(self, wanted: str, got: str) -> None:
        ours, theirs = shingles(got, self._size), shingles(wanted, self._size)
        both = (ours & theirs).total()
        self.pages.append((both / ours.total() if ours else None, both / (theirs.total() or 1)))

    def figures(self) -> dict[str, float]:
        precision = fmean([p for p, _ in self.pages if p is not None] or [0])
        recall = fmean(r for _, r in self.pages)
        total = f1(precision, recall) if self._size == 4 else fmean(f1(p or 0, r) for p, r in self.pages)
        lost = fmean(r < 0.5 for _, r in self.pages)
        return {"F1": total, "precision": precision, "recall": recall, "lost over half": lost}
