"""What a page's links do to the crawl database: new rows, shorter depths, more score."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat

from crawlproject import limits
from crawlproject.crawldb.ledger import LAST, Ledger
from crawlproject.crawldb.policies import Policies
from crawlproject.model import Link, Role, SkipReason, Status, UrlRow, Via
from crawlproject.policy.lifecycle import apply_verdict
from crawlproject.policy.urls import key_of
from crawlproject.store.urls import Urls

_SEEN_URLS = 150_000  # in each of two generations
_FEW_CREDITS = 100
_MANY_CREDITS = 20_000
_CREDIT_SECONDS = 15.0
_CLOCK_SLACK = 300.0
_BY_TURN = (SkipReason.TRAP, SkipReason.BUDGET)


class LinkMemory:
    """Spares the store most of the work of links that it has had before."""

    def __init__(self) -> None:
        self._recent: dict[int, int] = {}  # by the URL's hash: its depth and role
        self._older: dict[int, int] = {}
        self.credits: dict[str, tuple[float, list[list[str]]]] = {}  # by URL: score and inlinks not yet written
        self._credited = time.monotonic()

    def knows(self, url: str, depth: int, role: Role) -> bool:
        """Does the URL have a row that this mention would not change?"""
        known = self._recent.get(mark := hash(url))
        if known is None:
            if (known := self._older.get(mark)) is None:
                return False
            self._recent[mark] = known
        return known >> 3 <= depth and known & 7 >= role

    def learn(self, rows: Iterable[UrlRow]) -> None:
        for row in rows:
            if row.request is None:
                self._recent[hash(row.url)] = row.depth << 3 | row.role
        if len(self._recent) > _SEEN_URLS:
            self._older, self._recent = self._recent, {}

    def credit(self, url: str, score: float, inlink: list[str]) -> None:
        total, inlinks = self.credits.get(url) or (0.0, [])
        if len(inlinks) < limits.INLINKS_PER_URL:
            inlinks.append(inlink)
        self.credits[url] = (total + score, inlinks)

    def write_credits(self, urls: Urls, now: bool = False) -> None:
        """Many pages link to the same URLs, so a busy crawl lets credits add up. A crash costs only some score."""
        late = time.monotonic() - self._credited > _CREDIT_SECONDS
        if self.credits and (now or late or not _FEW_CREDITS < len(self.credits) < _MANY_CREDITS):
            urls.credit({key_of(url): credit for url, credit in self.credits.items()})
            self.credits, self._credited = {}, time.monotonic()


_Offer = tuple[str, Link, UrlRow, float | None]  # the target's key, the link, its source, the score that it brings


class LinkUpdate:
    """Offer links, then `settle` them into the ledger."""

    def __init__(self, ledger: Ledger, policies: Policies, memory: LinkMemory, run_started: float = 0.0) -> None:
        self._ledger = ledger
        self._policies = policies
        self._memory = memory
        self._run_started = run_started
        self._offers: list[_Offer] = []
        self._room: int | None = None
        self.discoveries: defaultdict[str, list[str]] = defaultdict(list)  # by source key: new URLs to be fetched

    def offer(self, source: UrlRow, links: Sequence[Link], scores: Iterable[float | None] | None = None) -> None:
        """A link whose score is None has been counted before, and brings no score or anchor."""
        knows, credit, final_form = self._memory.knows, self._memory.credit, self._policies.final_form
        rewriting = bool(self._policies.plugins.normalizers)
        deepest = source.depth + 1
        for link, score in zip(links, repeat(None) if scores is None else scores, strict=False):
            if rewriting or "#" in link.url:
                link = link._replace(url=final_form(link.url))
            url, role = link.url, link.role
            depth = deepest if role is Role.PAGE and link.via is Via.LINK else _depth_through(source, link)
            if link.lastmod or link.variant or not knows(url, depth, role):
                self._offers.append((key_of(url, link.variant), link, source, score))
            elif score is not None and role is not Role.ASSET and url != source.url:
                credit(url, score, [source.url, link.anchor])

    def spread(self, lowered: Sequence[UrlRow]) -> None:
        """Pass on the shorter depths of these rows, along their stored links."""
        self._offer_stored(lowered)
        self.settle(wave=1)

    def settle(self, wave: int = 0) -> None:
        while self._offers:
            offers, self._offers = self._offers, []
            self._ledger.load(key for key, *_ in offers)
            lowered = {row.key: row for offer in offers if (row := self._take(*offer, wave))}
            self._offer_stored(lowered.values())
            wave += 1

    def _offer_stored(self, rows: Iterable[UrlRow]) -> None:
        if fetched := [row.key for row in rows if row.fetched_at is not None]:
            for key, links in self._ledger.crawl.pages.links_of(fetched):
                self.offer(self._ledger.rows[key], links)

    def _take(self, key: str, link: Link, source: UrlRow, score: float | None, wave: int) -> UrlRow | None:
        """Gives the row if its depth was lowered."""
        row, depth = self._ledger.rows.get(key), _depth_through(source, link)
        if row is None:
            self._create(key, link, source, score, wave)
            return None
        if score is not None and row is not source and link.role is not Role.ASSET and not link.variant:
            if key in self._ledger.before:
                self._memory.credit(row.url, score, [source.url, link.anchor])
            else:
                row.score += score
                row.inlinks = [*(row.inlinks or ()), [source.url, link.anchor]][: limits.INLINKS_PER_URL]
        if link.lastmod and row.fetched_at and row.fetched_at < min(link.lastmod, self._run_started):
            believable = link.lastmod < self._ledger.crawl.store.now() + _CLOCK_SLACK
            row.due = min(row.due, row.fetched_at) if believable else row.due
        lowered, promoted = depth < row.depth, link.role > row.role
        if (promoted or (lowered and link.role == row.role)) and row.via is not Via.SEED:
            row.referrer, row.via = source.url, link.via
        if promoted:
            row.role, row.method, row.base = link.role, link.method, link.base
        if lowered or promoted:
            row.depth = min(depth, row.depth)
            if self._ledger.waves.get(key) != LAST:
                self._ledger.waves[key] = wave
            if row.status is not Status.SKIPPED or row.reason not in _BY_TURN:
                apply_verdict(row, self._policies.rules.judge(row))
        return row if lowered else None

    def _create(self, key: str, link: Link, source: UrlRow, score: float | None, wave: int) -> None:
        row = UrlRow(
            key, link.url, depth=_depth_through(source, link), referrer=source.url, via=link.via, role=link.role,
            method=link.method, base=link.base, request=link.request, score=link.score or score or 0.0,
            inlinks=[[source.url, link.anchor]],
        )  # fmt: skip
        if link.via is Via.REDIRECT:
            row.hops, row.metadata, row.inlinks = source.hops + 1, source.metadata, source.inlinks or row.inlinks
        apply_verdict(row, self._policies.rules.judge(row))
        if row.reason == SkipReason.TOO_LONG:
            row.url = row.url[: limits.URL_LENGTH + 1]  # enough to be judged the same way again
        if row.status is not Status.SKIPPED:
            self.discoveries[source.key].append(row.url)
        elif not self._policies.rules.territory.has_site(row.url) and not self._has_room_off_site():
            return
        self._ledger.add(row)
        self._ledger.waves[key] = wave

    def _has_room_off_site(self) -> bool:
        if self._room is None:
            entry = self._ledger.crawl.entry()
            self._room = limits.OFF_SITE_ROWS - entry.counts.get(f"skipped:{SkipReason.SCOPE}", 0)
            self._capped = entry.capped
        self._room -= 1
        if self._room < 0 and not self._capped:
            self._ledger.crawl.note(capped=True)
            self._capped = True
        return self._room >= 0


def _depth_through(source: UrlRow, link: Link) -> int:
    """A redirect adds nothing, and what a page loads has the page's depth."""
    return source.depth + (link.via is not Via.REDIRECT and link.role not in (Role.SCRIPT, Role.ASSET))
