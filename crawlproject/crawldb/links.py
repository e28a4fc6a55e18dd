"""What a page's links do to the crawl database: new rows, shorter depths, more score."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import repeat

from crawlproject import limits
from crawlproject.crawldb.copies import settle_copies
from crawlproject.crawldb.ledger import Ledger
from crawlproject.crawldb.memory import LinkMemory, seen_of
from crawlproject.crawldb.policies import Policies
from crawlproject.model import Link, Role, SkipReason, Status, UrlRow, Via
from crawlproject.policy.lifecycle import apply_verdict
from crawlproject.policy.urls import key_of

__all__ = ["LinkMemory", "LinkUpdate"]

_CLOCK_SLACK = 300.0
_BY_TURN = (SkipReason.TRAP, SkipReason.BUDGET)
_PLAIN = Link("")[2:]
_LOADED = (Role.SCRIPT, Role.ASSET)

_Offer = tuple[str, Link, UrlRow, int, float | None]  # the target's key, the link, its source, its depth and score


class LinkUpdate:
    """Offer links, then `settle` them into the ledger."""

    def __init__(
        self, ledger: Ledger, policies: Policies, memory: LinkMemory, *, uncredited: Container[str] | None = None
    ) -> None:
        """When a commit is repeated, the only stored rows that gain score are those with an `uncredited` key."""
        self._ledger = ledger
        self._policies = policies
        self._memory = memory
        self._crediting = uncredited is None
        self._uncredited = uncredited or ()
        self._offers: list[_Offer] = []
        self._room: int | None = None
        self.found: defaultdict[str, list[UrlRow]] = defaultdict(list)  # by source key: new rows to fetch, and assets
        self.rejudged: list[UrlRow] = []  # those with a stored response, which may be copies

    def offer(self, source: UrlRow, links: Sequence[Link], scores: Iterable[float | None] | None = None) -> None:
        """A link whose score is None has been counted before, and brings no score or anchor."""
        credit_of, crediting, here, deepest = self._memory.credits.get, self._crediting, source.url, source.depth + 1
        for link, score in zip(links, repeat(None) if scores is None else scores, strict=False):
            credit = credit_of(link[0])
            # This loop runs for every link of every page, and most are plain links to URLs that have credit already.
            if credit is None or credit.depth > deepest or link[2:] != _PLAIN:
                self._consider(source, link, score)
            elif score is not None and crediting:
                credit.score += score
                if credit.room:
                    credit.room -= 1
                    credit.inlinks.append([here, link[1]])

    def _consider(self, source: UrlRow, link: Link, score: float | None) -> None:
        if "#" in link.url or self._policies.plugins.normalizers:
            link = link._replace(url=self._policies.final_form(link.url))
        url, _, via, role, _, _, _, lastmod, _, variant = link[:10]
        # A redirect adds nothing, and what a page loads has the page's depth.
        depth = source.depth + (via is not Via.REDIRECT and role not in _LOADED)
        seen = None if lastmod or variant or via in (Via.SITEMAP, Via.REDIRECT) else self._memory.recall(url)
        if seen is None or seen.depth > depth or seen.role < role:
            self._offers.append((key_of(url, variant), link, source, depth, score))
        elif score is not None and self._crediting and role is not Role.ASSET and url != source.url:
            self._memory.credit(url, seen, score, [source.url, link.anchor])

    def spread(self, lowered: Sequence[UrlRow]) -> None:
        """Pass on the shorter depths of these rows, along their stored links."""
        self._offer_stored(lowered)
        self.settle(wave=1)
        settle_copies(self._ledger, [row for row in (*lowered, *self.rejudged) if self._has_new_verdict(row)])

    def _has_new_verdict(self, row: UrlRow) -> bool:
        return row.key in self._ledger.before and self._ledger.before[row.key].status is not row.status

    def settle(self, wave: int = 0) -> None:
        while self._offers:
            offers, self._offers = self._offers, []
            self._ledger.load(offer[0] for offer in offers if not self._memory.complete or self._may_exist(offer[1]))
            lowered = {row.key: row for offer in offers if (row := self._take(*offer, wave))}
            self._offer_stored(lowered.values())
            wave += 1

    def _may_exist(self, link: Link) -> bool:
        return link.request is not None or self._memory.recall(link.url) is not None

    def _offer_stored(self, rows: Iterable[UrlRow]) -> None:
        if fetched := [row.key for row in rows if row.fetched_at is not None and row.status is not Status.GONE]:
            for key, links in self._ledger.crawl.pages.links_of(fetched):
                self.offer(self._ledger.rows[key], links)

    def _take(self, key: str, link: Link, source: UrlRow, depth: int, score: float | None, wave: int) -> UrlRow | None:
        """Gives the row if its depth was lowered."""
        row = self._ledger.rows.get(key)
        if row is None:
            self._create(key, link, source, depth, score, wave)
            return None
        if score is not None and row is not source and link.role is not Role.ASSET and not link.variant:
            self._credit(row, score, [source.url, link.anchor])
        if link.via is Via.SITEMAP:
            self._take_listing(row, link, source)
        if link.lastmod and row.fetched_at and row.fetched_at < link.lastmod:
            believable = link.lastmod < self._ledger.crawl.store.now() + _CLOCK_SLACK
            row.due = min(row.due, row.fetched_at) if believable else row.due
        lowered, promoted = depth < row.depth, link.role > row.role
        if (promoted or (lowered and link.role == row.role)) and row.via is not Via.SEED:
            row.referrer, row.via = source.url, link.via
        if promoted:
            row.role, row.method, row.base = link.role, link.method, link.base
        if lowered or promoted:
            row.depth = min(depth, row.depth)
            self._ledger.waves[key] = wave
            if row.status is not Status.SKIPPED or row.reason not in _BY_TURN:
                self._judge_again(row)
        return row if lowered else None

    def _credit(self, row: UrlRow, score: float, inlink: list[str]) -> None:
        if row.key not in self._ledger.before:
            row.score += score
            row.inlinks = [*(row.inlinks or ()), inlink][: limits.INLINKS_PER_URL]
        elif self._crediting or row.key in self._uncredited:
            self._memory.credit(row.url, seen_of(row), score, inlink, lasting=False)

    def _take_listing(self, row: UrlRow, link: Link, sitemap: UrlRow) -> None:
        """A sitemap is read in every run, so all of this can be repeated."""
        if row.status is Status.SKIPPED and row.reason == SkipReason.TRAP:  # what a site lists is no trap
            row.referrer, row.via = sitemap.url, Via.SITEMAP
            self._judge_again(row)
        if row.status is Status.UNFETCHED:
            row.score = max(row.score, link.score or 0.0)
        inlinks = row.inlinks or []
        if not row.digest and len(inlinks) < limits.INLINKS_PER_URL and [sitemap.url, link.anchor] not in inlinks:
            row.inlinks = [*inlinks, [sitemap.url, link.anchor]]  # for `links --broken`

    def _judge_again(self, row: UrlRow) -> None:
        status = row.status
        apply_verdict(row, self._policies.rules.judge(row))
        if row.digest is not None and row.status is not status:
            self.rejudged.append(row)

    def _create(self, key: str, link: Link, source: UrlRow, depth: int, score: float | None, wave: int) -> None:
        row = UrlRow(
            key, link.url, depth=depth, referrer=source.url, via=link.via, role=link.role, method=link.method,
            base=link.base, request=link.request, score=link.score or score or 0.0, inlinks=[[source.url, link.anchor]],
        )  # fmt: skip
        if link.via is Via.REDIRECT:
            row.hops, row.metadata, row.inlinks = source.hops + 1, source.metadata, source.inlinks or row.inlinks
        apply_verdict(row, self._policies.rules.judge(row))
        if row.status is Status.SKIPPED:
            if row.reason == SkipReason.TOO_LONG:
                row.url = row.url[: limits.URL_LENGTH + 1]  # enough to be judged the same way again
            if not self._policies.rules.territory.has_site(row.url) and not self._has_room_off_site():
                return
        if row.status is not Status.SKIPPED or row.role is Role.ASSET:
            self.found[source.key].append(row)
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
