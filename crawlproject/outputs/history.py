"""A crawl's past: the documents that it had at a time, what has changed since, and how."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import unified_diff
from itertools import chain, takewhile
from typing import Any, NamedTuple

from crawlproject.batching import batches
from crawlproject.config.seed_url import seed_url
from crawlproject.config.sources import last_options
from crawlproject.crawldb.site_template import SiteTemplates
from crawlproject.crawldb.stored_robots import StoredRobots
from crawlproject.errors import CrawlError, UsageError
from crawlproject.model import Change, Document, Revision, UrlRow
from crawlproject.outputs.documents import document_from, documents_of
from crawlproject.policy.changes import DOUBTFUL, OWN, has_changed, stable
from crawlproject.policy.history import change_since, is_kept_out, state_at
from crawlproject.policy.urls import key_of
from crawlproject.store.crawls import Crawl
from crawlproject.store.pages import StoredPage, unpacked
from crawlproject.times import iso, precise

_BATCH = 100
_LONGEST_DIFFED = 20_000  # lines of both versions, past those that they start and end with. Matching is quadratic
_CONTEXT = 3


class Difference(NamedTuple):
    """A document that is not as it was. `then` is also None if that version may not be shown, or is no longer kept."""

    row: UrlRow
    then: Document | None
    now: Document | None


class History:
    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._templates = SiteTemplates(crawl)
        options = last_options(crawl.entry().options)
        self._robots = StoredRobots(crawl, options.agent)
        self._horizon = crawl.store.now() - options.history

    def check_reach(self, moment: float) -> None:
        """Raises UsageError for a time whose versions may have been deleted."""
        entry = self._crawl.entry()
        if entry.created < entry.pruned_until > moment:
            raise UsageError(
                f'The history of "{entry.name}" reaches back only to {iso(entry.pruned_until)}. '
                "A longer --history keeps more from now on."
            )

    def may_show(self, row: UrlRow) -> bool:
        """May its earlier versions be shown?"""
        return not is_kept_out(row) and (row.document or self._robots.rule_against(row.url) is None)

    def page(self, row: UrlRow, revision: Revision | None) -> StoredPage | None:
        if revision is None or revision.version is None:
            return None
        packed = self._crawl.pages.get_version(row.key, revision.version)
        return unpacked(packed) if packed else None

    def document(self, row: UrlRow, revision: Revision | None, is_shown: bool = True) -> Document | None:
        """The document that a revision gave the row. Without `is_shown`, even one that is kept out."""
        page = self.page(row, revision) if not is_shown or self.may_show(row) else None
        return self._document_of(row, revision, page)

    def _document_of(self, row: UrlRow, revision: Revision | None, page: StoredPage | None) -> Document | None:
        if page is None or revision is None:
            return None
        as_then = replace(row, digest=revision.digest, content_type=page.content_type or row.content_type)
        return document_from(as_then, page, self._templates)

    def document_at(self, row: UrlRow, moment: float = math.inf) -> Document | None:
        return self.document(row, state_at(row, moment))

    def change(self, row: UrlRow, moment: float) -> Change | None:
        """How the row's document differs from then. After several changes, the two versions are compared."""
        change = change_since(row, moment)
        steps = sum(revision.at > moment and bool(revision.change) for revision in row.log or ())
        if change is Change.CHANGED and steps > 1:
            then, now = (self.page(row, state_at(row, at)) for at in (moment, math.inf))
            if then and now and then.text and not has_changed(then, now):
                return None
        return change

    def diff(self, row: UrlRow, old: Revision | None, new: Revision | None) -> str | None:
        """A unified diff of two revisions. None if one of them may not be shown, or is no longer kept."""
        pages = (self.page(row, old), self.page(row, new)) if self.may_show(row) else (None, None)
        then, now = self._document_of(row, old, pages[0]), self._document_of(row, new, pages[1])
        if (old and not then) or (new and not now):
            return None
        before, after = _lines(then, pages[0]), _lines(now, pages[1])
        if then and now and before == after:  # as when a link's target differs outside the main content
            before, after = (((page and page.own_lines) or "").split("\n") for page in pages)
        labels = [f"{row.url}\t{iso(revision.at)}" if revision else "/dev/null" for revision in (old, new)]
        return "".join(f"{line}\n" for line in _unified(before, after, *labels))

    def change_records(self, moment: float, with_diffs: bool = False) -> Iterator[dict[str, Any]]:
        """One for each document that is new, changed or gone since then, oldest first."""
        for row in self._crawl.urls.revised_since(moment):
            if change := self.change(row, moment):
                last = next(revision for revision in reversed(row.log or ()) if revision.change)
                record = {
                    "url": row.url,
                    "change": change,
                    "status": row.status,
                    "at": iso(last.at),
                    "reason": last.reason,
                }
                if with_diffs:
                    record["diff"] = self.diff(row, state_at(row, moment), state_at(row, math.inf))
                yield record

    def version_records(self, row: UrlRow) -> Iterator[dict[str, Any]]:
        """Oldest first. Of a page that is kept out, only its withdrawal."""
        log = row.log or []
        for revision, later in zip(log, [*log[1:], None], strict=True):
            if later is None or (later.at > self._horizon and self.may_show(row)):
                about = {"change": revision.change or "metadata", "digest": revision.digest, "reason": revision.reason}
                yield {"at": precise(revision.at), **about}


def find_row(crawl: Crawl, given: str) -> UrlRow:
    """The row of a URL as a user types it. Raises CrawlError if the crawl has none."""
    try:
        url = seed_url(given)
    except ValueError:
        raise UsageError(f'"{given[:200]}" is not an http or https URL.') from None
    spellings = [url] if "://" in given else [url, url.replace("https:", "http:", 1)]
    row = next(filter(None, (crawl.urls.get(key_of(spelling)) for spelling in spellings)), None)
    if row is None:
        raise CrawlError(f'The crawl "{crawl.name}" does not have {url[:300]}. `crawlproject why` says why.')
    return row


def last_run_start(crawl: Crawl) -> float:
    run = crawl.entry().run
    return run.started if run else crawl.store.now()


def documents_at(crawl: Crawl, moment: float, rows: Iterable[UrlRow]) -> Iterator[tuple[UrlRow, Document]]:
    """The documents that the rows had then. Give all rows, since one that has no document now may have had one."""
    history = History(crawl)
    history.check_reach(moment)
    for batch in batches((row for row in rows if state_at(row, moment)), _BATCH):
        yield from documents_of(crawl, (row for row in batch if _is_as_then(row, moment)))
        for row in batch:
            if not _is_as_then(row, moment) and (document := history.document_at(row, moment)):
                yield row, document


def _is_as_then(row: UrlRow, moment: float) -> bool:
    then = state_at(row, moment)
    return row.document and then is not None and then.version == row.page_version


def differences_since(crawl: Crawl, moment: float) -> Iterator[Difference]:
    """What a copy of the export of that time needs, to equal today's. It takes time in proportion to that.

    `then` is there even for a page that is kept out, since its chunks' ids follow from it. Never write it out.
    """
    history = History(crawl)
    history.check_reach(moment)
    for batch in batches(crawl.urls.revised_since(moment), _BATCH):
        withdrawn = ((row, None) for row in batch if not row.document)
        for row, now in chain(documents_of(crawl, batch), withdrawn):
            revision = state_at(row, moment)
            then = history.document(row, revision, is_shown=False)
            is_taken_back = then and now and replace(then, fetched_at=now.fetched_at, digest=now.digest) == now
            was_revised = state_at(row, math.inf) != revision  # if not, only its site's template differs
            if (revision or now) and not (is_taken_back and was_revised):
                yield Difference(row, then, now)


def _lines(document: Document | None, page: StoredPage | None) -> list[str]:
    """All of a document in which a change can lie."""
    if document is None or page is None:
        return []
    lines = [f"title: {document.title}"]
    lines += [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in document.fields.items()]
    lines += [f"row: {json.dumps(row, ensure_ascii=False)}" for row in document.rows]
    lines += ["", *document.markdown.split("\n")]
    main = {*stable(page.content).split("\n"), *(heading["text"] for heading in document.headings)}
    own = [line[1:] for line in (page.own_lines or "").split("\n") if line.startswith((OWN, DOUBTFUL))]
    others = [line for line in own if line not in main]
    return [*lines, "", "Elsewhere on the page:", *others] if others else lines


def _unified(before: list[str], after: list[str], old_label: str, new_label: str) -> Iterable[str]:
    same = zip(before, after, strict=False), zip(before[::-1], after[::-1], strict=False)
    head, tail = (sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs)) for pairs in same)
    if len(before) + len(after) - 2 * (head + tail) <= _LONGEST_DIFFED:
        return unified_diff(before, after, old_label, new_label, n=_CONTEXT, lineterm="")
    tail = min(tail, len(before) - head, len(after) - head)
    lost, gained = before[head : len(before) - tail], after[head : len(after) - tail]
    hunk = f"@@ -{head + bool(lost)},{len(lost)} +{head + bool(gained)},{len(gained)} @@"
    return [
        f"--- {old_label}",
        f"+++ {new_label}",
        hunk,
        *(f"-{line}" for line in lost),
        *(f"+{line}" for line in gained),
    ]
