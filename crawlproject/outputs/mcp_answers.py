"""What the MCP tools answer: Markdown that is short, cites its URLs and says how to get more."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import islice
from urllib.parse import unquote

from crawlproject.config.values import read_when
from crawlproject.crawldb.migrate import open_crawl
from crawlproject.errors import CrawlError, UsageError
from crawlproject.model import Change, Document
from crawlproject.outputs.chunks.chunk import address_of
from crawlproject.outputs.chunks.sections import Section, sections_of, shortened
from crawlproject.outputs.documents import documents_of
from crawlproject.outputs.history import History, find_row, last_run_start
from crawlproject.outputs.search.engine import search
from crawlproject.policy.history import state_at
from crawlproject.policy.urls import key_of
from crawlproject.store.connection import Store
from crawlproject.store.crawls import Crawl, crawl_names
from crawlproject.terminal import counted
from crawlproject.times import iso

MOST_HITS = 20
_ANSWER_CHARACTERS = 12_000  # about 3,000 tokens
_CHANGES, _DIFF_CHARACTERS = 20, 500
_CRAWLS, _OUTLINE_HEADINGS = 100, 60
_WITHHELD = "Its owner does not allow its use as input to an AI model, so its text is withheld."


class Answers:
    """For the crawls that are named, or else all those of the store."""

    def __init__(self, store: Store, names: Sequence[str] = ()) -> None:
        self._store, self._only = store, list(names)

    def _names(self) -> list[str]:
        return self._only or crawl_names(self._store)

    def _open(self, name: str | None) -> list[Crawl]:
        if self._store.managed:
            self._store.managed.start()  # the user may have stopped it since the last question
        names = self._names()
        if not names:
            raise UsageError("There is no crawl yet. The user can make one with `crawlproject run URL`.")
        if name and name not in names:
            raise UsageError(f'There is no crawl "{name[:200]}". The tool `crawls` lists them.')
        return [open_crawl(self._store, each) for each in ([name] if name else names)]

    def crawls(self) -> str:
        lines = []
        for crawl in self._open(None)[:_CRAWLS]:
            run = crawl.entry().run
            first = next(iter(crawl.urls.scan(documents=True, batch=1)), None)
            about = f"pages such as {shortened(first.url, 200)}" if first else "no documents"
            lines.append(f"- {crawl.name}: {about}. Last run: {iso(run.started) if run else 'never'}.")
        more = len(self._names()) - len(lines)
        return "\n".join(lines) + (f"\nAnd {more:,} more." if more > 0 else "")

    def search(self, query: str, crawl: str | None, limit: int, offset: int) -> str:
        crawls = {each.name: each for each in self._open(crawl)}
        results = search(list(crawls.values()), query, limit, offset)
        if not results.hits:
            return "No more pages match." if offset else "No page has any of these words. Try others."
        parts = []
        for hit in results.hits:
            passage = shortened(hit.passage, _ANSWER_CHARACTERS // limit)
            if not _may_read(_document(crawls[hit.crawl], hit.url, markdown=False)):
                passage = _WITHHELD
            parts.append(f"Title: {shortened(hit.title, 200)}\nURL: {hit.passage_url}\nCrawl: {hit.crawl}\n\n{passage}")
        end = offset + len(results.hits)
        more = f" For more, search with offset={end}." if results.total > end else ""
        parts.append(f"Results {offset + 1} to {end} of {results.total:,}. `read` gives a URL's whole section.{more}")
        return "\n\n---\n\n".join(parts)

    def read(self, url: str, crawl: str | None, section: str | None, offset: int) -> str:
        document = next(filter(None, (_document(each, url) for each in self._open(crawl))), None)
        if document is None:
            raise UsageError(f"No document is stored for {url[:300]}. `search` finds those that are.")
        if not _may_read(document):
            return f"URL: {document.url}\n\n{_WITHHELD}"
        sections = list(sections_of(document))
        fragment = "" if url == document.url else unquote(url.partition("#")[2])
        chosen = _named(sections, section or fragment)
        if section and not chosen:
            raise UsageError(f'The page has no section "{section[:200]}". {_outline(sections)}')
        text = "\n\n".join(block for each in chosen or sections for block in each.blocks)
        address = address_of(document.url, chosen[0]) if chosen else document.url
        head = f"Title: {shortened(document.title, 200)}\nURL: {address}\nFetched: {document.fetched_at}"
        end = offset + _ANSWER_CHARACTERS
        if end >= len(text):
            return f"{head}\n\n{text[offset:] or f'The text ends at offset {len(text)}.'}"
        end = text.rfind("\n", end - _ANSWER_CHARACTERS // 4, end) + 1 or end
        more = f"This is cut at character {end:,} of {len(text):,}. For the rest, read again with offset={end}."
        return f"{head}\n\n{text[offset:end]}\n---\n{more} {'' if offset else _outline(chosen or sections)}".rstrip()

    def changes(self, crawl: str | None, since: str | None, offset: int) -> str:
        crawls = self._open(crawl)
        if len(crawls) > 1:
            raise UsageError("Say which crawl. The tool `crawls` lists them.")
        moment = read_when(since, "since") if since else last_run_start(crawls[0])
        history = History(crawls[0])
        history.check_reach(moment)
        records = list(islice(history.change_records(moment), offset, offset + _CHANGES + 1))
        lines = [f"Changes since {iso(moment)}, oldest first:" if records else f"No changes since {iso(moment)}."]
        for record in records[:_CHANGES]:
            lines.append(f"- {record['change']} at {record['at']}: {record['url']}")
            if record["change"] == Change.CHANGED:
                lines += _edits(crawls[0], history, record["url"], moment)
        if len(records) > _CHANGES:
            lines.append(f"For the next {counted(_CHANGES, 'change')}, ask again with offset={offset + _CHANGES}.")
        return "\n".join(lines)


def _document(crawl: Crawl, url: str, markdown: bool = True) -> Document | None:
    try:
        row = find_row(crawl, url)
    except CrawlError:
        return None
    original = row.duplicate_of or row.redirect_to
    if original and not row.document:
        row = crawl.urls.get(key_of(original)) or row
    return next((document for _, document in documents_of(crawl, [row], markdown)), None)


def _may_read(document: Document | None) -> bool:
    return document is not None and document.usage.get("ai_input") is not False


def _named(sections: list[Section], name: str) -> list[Section]:
    """The section whose heading has this id or else this text, with those under it. Or a PDF's `page=N`."""
    name = name.strip().lstrip("#").strip()
    pages = [section for section in sections if name == f"page={section.page}"]
    headings = [section.headings[-1] for section in sections if section.headings]
    by_id = (heading for heading in headings if heading["id"] == name)
    by_text = (heading for heading in headings if heading["text"].casefold() == name.casefold())
    heading = next(by_id, None) or next(by_text, None)
    return pages or [section for section in sections if any(each is heading for each in section.headings)]


def _outline(sections: list[Section]) -> str:
    headings = {id(each): each for section in sections for each in section.headings[-1:]}.values()
    outermost = sorted(headings, key=lambda heading: heading["level"])[:_OUTLINE_HEADINGS]
    names = [shortened(each["text"], 200) for each in headings if any(each is kept for kept in outermost)]
    return f"Its sections: {' | '.join(names)}" if names else "It has no headings."


def _edits(crawl: Crawl, history: History, url: str, moment: float) -> list[str]:
    """The first of the lines that the page has lost and gained."""
    row = find_row(crawl, url)
    if not _may_read(_document(crawl, url, markdown=False)):
        return []
    diff = history.diff(row, state_at(row, moment), state_at(row, math.inf)) or ""
    edits = [shortened(line, 240) for line in diff.split("\n")[2:] if line[:1] in ("+", "-") and line[1:].strip()]
    return [f"  {line}" for line in shortened("\n".join(edits), _DIFF_CHARACTERS).splitlines()]
