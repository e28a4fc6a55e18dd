"""What a page's links do to the crawl database: new rows, shorter depths, more score."""

from __future__ import annotations

import heapq
import time
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, repeat
from operator import itemgetter
from typing import NamedTuple

from crawlproject import limits
from crawlproject.crawldb.commit import UnitOfWork
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.dedup import deduplicate
from crawlproject.model import SKIPPED_STATES, Link, Role, SkipReason, Status, UrlRow, Via
from crawlproject.policy.actions import WEAK_MARKS, mark_after
from crawlproject.policy.history import note_touched
from crawlproject.policy.lifecycle import apply_lastmod, apply_verdict, ask_again
from crawlproject.policy.scope import is_from_private, is_private_page
from crawlproject.policy.urls import key_of
from crawlproject.store.urls import Urls

_BY_TURN = (SkipReason.TRAP, SkipReason.BUDGET)
ROW_CAPS = {SkipReason.SCOPE: limits.OFF_SITE_ROWS, SkipReason.ASSET: limits.ASSET_ROWS}
_kind_of = itemgetter(slice(Link._fields.index("via"), None))  # all but the URL and the anchor
_PLAIN = _kind_of(Link(""))
_LOADED = (Role.SCRIPT, Role.ASSET)
_ASSET, _REDIRECT = Role.ASSET, Via.REDIRECT  # looking up an enum's member costs as much as a call
_ALWAYS_READ = (Via.SITEMAP, Via.REDIRECT)

_Offer = tuple[str, Link, UrlRow, int, float | None]  # the target's key, the link, its source, its depth and score
_SEEN_URLS = 125_000  # in each of two generations
_MOST_CREDITS = 20_000
_CREDITED_URL_BYTES = 8 * limits.MIB
_WRITES_A_SECOND = 100
_WRITES_AT_ONCE = 500
_INLINKS_PROMISED = 3


class Seen(NamedTuple):
    depth: int
    role: Role
    inlinks: int
    waiting: bool


_seen = lru_cache(4096)(Seen)  # URLs share these, so each costs only its hash


@dataclass(slots=True)
class Credit:
    """What links have brought a URL, and its row has not been told."""

    depth: float  # a plain link at this depth or more changes nothing else
    room: int  # for further inlinks
    inlinks: list[list[str]]
    score: float = 0.0


class LinkMemory:
    """Spares the store most of the work of links to URLs that it already has."""

    def __init__(self, complete: bool = False) -> None:
        self.complete = complete  # a URL that it does not recall is taken to be new, until an insert proves otherwise
        self.full: set[SkipReason] = set()  # the caps on rows that have been reached
        self.credits: dict[str, Credit] = {}  # by URL
        self._recent: dict[int, Seen] = {}  # by the URL's hash
        self._older: dict[int, Seen] = {}
        self._allowance = float(_WRITES_AT_ONCE)
        self._counted = time.monotonic()

    def recall(self, url: str) -> Seen | None:
        mark = hash(url)
        seen = self._recent.get(mark)
        if seen is None and (seen := self._older.get(mark)) is not None:
            self._recent[mark] = seen
        return seen

    def learn(self, rows: Iterable[UrlRow]) -> None:
        for row in rows:
            if row.request is None:
                self._recent[hash(row.url)] = seen_of(row)
        if len(self._recent) > _SEEN_URLS:
            self.complete = self.complete and not self._older
            self._older, self._recent = self._recent, {}

    def credit(self, url: str, seen: Seen, score: float, inlink: list[str], lasting: bool = True) -> None:
        """Note a link's score and anchor for later. `lasting`: `seen` is in the store, not only in this commit."""
        credit = self.credits.get(url)
        if credit is None:
            credit = self.credits[url] = Credit(float("inf"), max(limits.INLINKS_PER_URL - seen.inlinks, 0), [])
        if lasting and seen.role >= Role.PAGE:
            credit.depth = seen.depth
        credit.score += score
        if credit.room:
            credit.room -= 1
            credit.inlinks.append(inlink)

    def write_credits(self, urls: Urls, now: bool = False) -> None:
        """Write the credits that matter most to the queue, or with `now` all of them.

        A write for each link would cost more than the rest of a commit, so in a fast crawl credits accumulate. A URL's
        own commit takes its credit along. When memory is full the oldest go, but for a row's first few inlinks.
        """
        began = time.monotonic()
        self._allowance = min(self._allowance + (began - self._counted) * _WRITES_A_SECOND, _WRITES_AT_ONCE)
        self._counted, chosen = began, set[str]()
        if now or len(self.credits) <= self._allowance:
            chosen = set(self.credits)
        elif self._allowance == _WRITES_AT_ONCE:
            chosen = set(heapq.nlargest(_WRITES_AT_ONCE, self.credits, key=self._urgency))
        self._allowance = max(self._allowance - len(chosen), 0.0)
        most = min(_MOST_CREDITS, _CREDITED_URL_BYTES * len(self.credits) // (sum(map(len, self.credits)) + 1) + 1)
        oldest = list(islice(self.credits, max(len(self.credits) - len(chosen) - most, 0)))
        chosen.update(url for url in oldest if _is_promised(self.credits[url]))
        if chosen:
            urls.credit({key_of(url): (self.credits[url].score, self.credits[url].inlinks) for url in chosen})
        for url in chosen:
            room = self.credits.pop(url).room
            if seen := self.recall(url):
                self._recent[hash(url)] = _seen(seen.depth, seen.role, limits.INLINKS_PER_URL - room, seen.waiting)
        for url in oldest:
            self.credits.pop(url, None)

    def _urgency(self, url: str) -> tuple[bool, float]:
        seen = self.recall(url)
        return seen is not None and seen.waiting, self.credits[url].score


def seen_of(row: UrlRow) -> Seen:
    is_undecided = row.orphaned or row.reason == SkipReason.PRIVATE
    role = Role.TEMPLATE if is_undecided else row.role  # the lowest, so that any link to it reaches its row
    role = min(role, Role.GUESS) if row.mark in WEAK_MARKS else role  # and likewise any plain link
    return _seen(row.depth, role, len(row.inlinks or ()), row.status is Status.UNFETCHED)


def _is_promised(credit: Credit) -> bool:
    return limits.INLINKS_PER_URL - credit.room - len(credit.inlinks) < _INLINKS_PROMISED


def depth_of(link: Link, source: UrlRow) -> int:
    """A redirect adds nothing, and what a page loads has the page's depth."""
    return source.depth + (link.via is not _REDIRECT and link.role not in _LOADED)


def new_row(key: str, link: Link, referrer: str, depth: int, score: float) -> UrlRow:
    row = UrlRow(key, link.url)  # this is quicker than naming its arguments
    row.depth, row.referrer, row.score, row.inlinks = depth, referrer, score, [[referrer, link.anchor]]
    row.via, row.role, row.method, row.base = link.via, link.role, link.method, link.base
    row.request, row.pass_number, row.mark = link.request, link.pass_number, link.mark
    return row


def _revise_inlink(row: UrlRow, source: str, anchor: str | None) -> bool:
    """With no anchor the link has gone. True if the row has changed."""
    before = row.inlinks or []
    after = [
        [url, anchor or "" if url == source else text] for url, text in before if url != source or anchor is not None
    ]
    row.inlinks = after or None
    return after != before


class LinkUpdate:
    """Offer links, then `settle` them into the unit of work."""

    def __init__(
        self, unit: UnitOfWork, config: CrawlConfig, memory: LinkMemory, *, uncredited: Container[str] | None = None
    ) -> None:
        """When a commit is repeated, the only stored rows that gain score are those with an `uncredited` key."""
        self._unit = unit
        self._config = config
        self._memory = memory
        self._crediting = uncredited is None
        self._uncredited = uncredited or ()
        self._offers: list[_Offer] = []
        self._room: dict[SkipReason, int] = {}  # under each cap
        self._stored: list[str] = []  # the keys among the offers that may have a row
        self.found: defaultdict[str, list[UrlRow]] = defaultdict(list)  # by source key: new rows to fetch
        self.refiltered: list[UrlRow] = []  # those with a stored response, which may be copies

    def offer(self, source: UrlRow, links: Sequence[Link], scores: Iterable[float | None] | None = None) -> None:
        """Queue a page's links. One whose score is None has been counted before, and brings no score or anchor."""
        credit_of, crediting, here, deepest = self._memory.credits.get, self._crediting, source.url, source.depth + 1
        for link, score in zip(links, repeat(None) if scores is None else scores, strict=False):
            credit = credit_of(link.url)
            # This loop runs for every link of every page, and most are plain links to URLs that have credit already.
            if credit is None or credit.depth > deepest or _kind_of(link) != _PLAIN:
                self._consider(source, link, score)
            elif score is not None and crediting:
                credit.score += score
                if credit.room:
                    credit.room -= 1
                    credit.inlinks.append([here, link.anchor])

    def revise_inlinks(self, source: UrlRow, before: Sequence[Link], after: Sequence[Link], is_redacted: bool) -> None:
        """Bring the anchors that targets keep into line with a page's new links."""
        anchors = {link.url: link.anchor for link in after}
        stale = [link.url for link in before if anchors.get(link.url) != link.anchor]
        self._unit.load(map(key_of, stale))
        for url in stale:
            row = self._unit.rows.get(key_of(url))
            for _ in range(limits.REDIRECT_HOPS):  # a redirect passes its inlinks on
                if row is None or not _revise_inlink(row, source.url, anchors.get(url)):
                    break
                if is_redacted and row.document:
                    note_touched(row, self._unit.crawl.store.now(), self._unit.run_started)
                row = self._unit.get(key_of(row.redirect_to)) if row.redirect_to else None

    def _consider(self, source: UrlRow, link: Link, score: float | None) -> None:
        if "#" in link.url or self._config.rewrites_urls:
            link = link._replace(url=self._config.final_form(link.url))
        if link.pass_number and score:
            score = 0.0  # its priority alone orders a user's request
        url, role, memory = link.url, link.role, self._memory
        seen = memory.recall(url)
        if not seen and memory.full and self._cap_on(link) in memory.full:
            return
        depth = depth_of(link, source)
        says_more = link.lastmod or link.variant or link.via in _ALWAYS_READ
        if not seen or says_more or seen.depth > depth or seen.role < role:
            self._offers.append((key := key_of(url, link.variant), link, source, depth, score))
            if seen or not memory.complete or link.request is not None:
                self._stored.append(key)
        elif score is not None and self._crediting and role is not _ASSET and url != source.url:
            memory.credit(url, seen, score, [source.url, link.anchor])

    def spread(self, lowered: Sequence[UrlRow]) -> None:
        """Pass on the shorter depths of these rows, along their stored links."""
        self._offer_stored(lowered)
        self.settle(wave=1)
        deduplicate(self._unit, [row for row in (*lowered, *self.refiltered) if self._has_new_verdict(row)])

    def _has_new_verdict(self, row: UrlRow) -> bool:
        return row.key in self._unit.before and self._unit.before[row.key].status is not row.status

    def settle(self, wave: int = 0) -> None:
        """Apply the offered links to the unit's rows, and spread any shorter depths."""
        while self._offers:
            self._unit.load(self._stored)
            offers, self._offers, self._stored = self._offers, [], []
            lowered = {row.key: row for offer in offers if (row := self._take(*offer, wave))}
            self._offer_stored(lowered.values())
            wave += 1

    def _offer_stored(self, rows: Iterable[UrlRow]) -> None:
        rows = (row for row in rows if not row.pass_number)  # its stored requests may be an earlier pass's
        if fetched := [row.key for row in rows if row.fetched_at is not None and row.status is not Status.GONE]:
            for key, links in self._unit.crawl.pages.links_of(fetched):
                self.offer(self._unit.rows[key], links)

    def _take(self, key: str, link: Link, source: UrlRow, depth: int, score: float | None, wave: int) -> UrlRow | None:
        """Apply one link to its target's row. Gives the row if its own links must be offered again."""
        row = self._unit.rows.get(key)
        if row is None:
            self._create(key, link, source, depth, score, wave)
            return None
        if link.pass_number > row.pass_number:
            ask_again(row, link)
            row.depth, row.referrer, row.via, row.role = depth, source.url, link.via, link.role
            self._judge_again(row)
            return None
        if score is not None and row is not source and link.role is not Role.ASSET and not link.variant:
            self._credit(row, score, [source.url, link.anchor])
        mark = mark_after(row, link)
        if mark != row.mark:
            row.mark = mark
            if row.reason in (SkipReason.ACTION, SkipReason.VIEW):
                self._judge_again(row)
        if link.via is Via.SITEMAP:
            self._take_listing(row, link, source)
        if link.lastmod:
            apply_lastmod(row, link.lastmod, self._unit.crawl.store.now())
        if is_named_again := row.orphaned:
            row.orphaned, row.due = False, min(row.due, row.fetched_at or 0.0)
            self._judge_again(row)
        if row.reason == SkipReason.PRIVATE and is_private_page(source) and not is_from_private(row):
            row.from_private = True
            self._judge_again(row)
        lowered, promoted = depth < row.depth, link.role > row.role
        if (promoted or (lowered and link.role == row.role)) and row.via is not Via.SEED:
            row.from_private |= source.private or (is_from_private(row) and not is_private_page(source))
            row.referrer, row.via = source.url, link.via
        if promoted:
            row.role, row.method, row.base = link.role, link.method, link.base
        if lowered or promoted:
            row.depth = min(depth, row.depth)
            self._unit.waves[key] = wave
            if row.status is not Status.SKIPPED or row.reason not in _BY_TURN:
                self._judge_again(row)
        return row if lowered or is_named_again else None

    def _credit(self, row: UrlRow, score: float, inlink: list[str]) -> None:
        if row.key not in self._unit.before:
            row.score += score
            row.inlinks = [*(row.inlinks or ()), inlink][: limits.INLINKS_PER_URL]
        elif self._crediting or row.key in self._uncredited:
            self._memory.credit(row.url, seen_of(row), score, inlink, lasting=False)

    def _take_listing(self, row: UrlRow, link: Link, sitemap: UrlRow) -> None:
        """Apply a sitemap's entry to its row. A sitemap is read in every run, so this is safe to repeat."""
        if row.status is Status.SKIPPED and row.reason == SkipReason.TRAP:  # what a site lists is no trap
            row.referrer, row.via = sitemap.url, Via.SITEMAP
            self._judge_again(row)
        if row.status is Status.UNFETCHED:
            row.score = max(row.score, link.score or 0.0)
        inlinks = row.inlinks or []
        if not row.digest and len(inlinks) < limits.INLINKS_PER_URL and [sitemap.url, link.anchor] not in inlinks:
            row.inlinks = [*inlinks, [sitemap.url, link.anchor]]  # for `why`

    def _judge_again(self, row: UrlRow) -> None:
        status = row.status
        apply_verdict(row, self._config.rules.judge(row))
        if row.digest is not None and row.status is not status:
            self.refiltered.append(row)

    def _create(self, key: str, link: Link, source: UrlRow, depth: int, score: float | None, wave: int) -> None:
        row = new_row(key, link, source.url, depth, link.score or score or 0.0)
        row.from_private = source.private
        if link.lastmod:
            apply_lastmod(row, link.lastmod, self._unit.crawl.store.now())
        if link.via is Via.REDIRECT:
            row.hops, row.metadata, row.inlinks = source.hops + 1, source.metadata, source.inlinks or row.inlinks
        apply_verdict(row, self._config.rules.judge(row))
        if row.status is Status.SKIPPED:
            if row.reason == SkipReason.TOO_LONG:
                row.url = row.url[: limits.URL_LENGTH + 1]  # enough to be judged the same way again
            cap = self._cap_on(link)
            if cap is not None and not self._has_room(cap):
                return
        else:
            self.found[source.key].append(row)
        self._unit.add(row)
        self._unit.waves[row.key] = wave

    def _cap_on(self, link: Link) -> SkipReason | None:
        """The cap that the link's row would count against. Past it, the stored link stands in for the row."""
        rules = self._config.rules
        if link.via is _REDIRECT or link.request is not None:
            return None
        site = rules.judge_site(link.url, link.role in _LOADED, True)
        if not site.is_on_site and site.rejection is not None and site.rejection.reason is SkipReason.SCOPE:
            return SkipReason.SCOPE
        return SkipReason.ASSET if link.role is _ASSET and not rules.assets else None

    def _has_room(self, cap: SkipReason) -> bool:
        if cap in self._memory.full:
            return False
        if not self._room:
            counts = self._unit.crawl.entry().counts
            self._room = {reason: most - counts.get(SKIPPED_STATES[reason], 0) for reason, most in ROW_CAPS.items()}
        self._room[cap] -= 1
        if self._room[cap] < 0:
            self._unit.crawl.note(capped=True)
            self._memory.full.add(cap)
        return self._room[cap] >= 0
