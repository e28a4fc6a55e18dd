"""Lines that nearly all of a site's pages start or end with, and that no single page shows to be furniture.

They are taken off when documents are read, and play no part in changes. A host's template is stored, so that all
outputs agree. When it changes, they all get the host's documents again.
"""

from __future__ import annotations

from collections import Counter
from itertools import takewhile

from cachetools import LRUCache

from crawlproject.crawldb.commit import Writer
from crawlproject.policy.media import HTML, XHTML
from crawlproject.store.crawls import Crawl
from crawlproject.store.pages import StoredPage
from crawlproject.store.templates import Templates

_SAMPLE = 24  # documents of a host, in the order of their keys, which is not that of fetching
_FEWEST = 4  # that must have a line
_SHARE_TO_JOIN, _SHARE_TO_STAY = 0.8, 0.5  # they differ, so that a line does not come and go with each run


class SiteTemplates:
    def __init__(self, crawl: Crawl) -> None:
        self._stored = Templates(crawl)
        self._by_host: LRUCache[str, set[str]] = LRUCache(256)

    def edges(self, host: str, page: StoredPage) -> tuple[int, int]:
        """How many lines at the start and at the end of the page's main text belong to its site."""
        first, last = _doubtful(page)
        if not (first or last):
            return 0, 0
        if host not in self._by_host:
            self._by_host[host] = self._stored.lines(host)
        is_template = self._by_host[host].__contains__
        return len(list(takewhile(is_template, first))), len(list(takewhile(is_template, last)))


class TemplateLearner:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._hosts = set(Templates(writer.crawl).unannounced())

    def note_page(self, host: str) -> None:
        self._hosts.add(host)

    def learn(self) -> None:
        """For the hosts that have had pages since the last call."""
        for host in list(self._hosts):
            learn_template(self._writer.crawl, host, self._writer.run_started)
            self._hosts.remove(host)


def learn_template(crawl: Crawl, host: str, run_started: float | None) -> None:
    """Without `run_started`, no follower is told of a change."""
    keys = crawl.urls.sample_documents(host, _SAMPLE, ())
    if len(keys) < _FEWEST:
        return
    stored = Templates(crawl)
    before = stored.lines(host)
    pages = [page for _, page in crawl.pages.get_many(keys) if page.content_type in (HTML, XHTML, None)]
    candidates = {line for page in pages for edge in _doubtful(page) for line in edge}
    counts = Counter(line for page in pages for line in candidates.intersection(page.text.split("\n")))
    shares = {line: _SHARE_TO_STAY if line in before else _SHARE_TO_JOIN for line in counts}
    lines = {line for line, count in counts.items() if count >= max(_FEWEST, shares[line] * len(pages))}
    if lines != before or host in stored.unannounced(host):
        stored.save(host, lines, is_announced=False)
        if run_started is not None:
            crawl.urls.touch_documents(host, crawl.store.now(), run_started)
        stored.save(host, lines, is_announced=True)


def _doubtful(page: StoredPage) -> tuple[list[str], list[str]]:
    """From the outside inwards."""
    if not page.doubtful_lines:
        return [], []
    (first, last), lines = page.doubtful_lines, page.content.split("\n")
    return lines[:first], lines[::-1][:last]
