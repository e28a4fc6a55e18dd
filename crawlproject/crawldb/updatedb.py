"""Nutch's updatedb, a batch at a time: stores responses and links, and only then marks their URLs done."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from crawlproject import limits
from crawlproject.crawldb.copies import settle_copies
from crawlproject.crawldb.ledger import LAST, Ledger
from crawlproject.crawldb.links import LinkMemory, LinkUpdate
from crawlproject.crawldb.policies import Policies
from crawlproject.crawldb.writer import Writer
from crawlproject.model import Link, Outcome, Status, UrlRow
from crawlproject.policy.lifecycle import apply_outcome
from crawlproject.policy.traps import TrapDetector
from crawlproject.policy.urls import key_of
from crawlproject.store.pages import PageWrite

_COOKIE_HOPS = 6  # how long to go round a redirect loop that sets cookies, which may be a gate


@dataclass(frozen=True, slots=True)
class Listing:
    """The entries of a sitemap, which has no row of its own."""

    sitemap: str
    links: Sequence[Link]


@dataclass(slots=True)
class Committed:
    woken: set[str] = field(default_factory=set)  # hosts that gained due URLs
    traps: dict[str, set[str]] = field(default_factory=dict)  # by host: the families just left


class Updater:
    def __init__(self, writer: Writer, policies: Policies) -> None:
        self._writer = writer
        self._crawl = writer.crawl
        self._policies = policies
        self._memory = LinkMemory()
        self._traps = TrapDetector()

    def commit(
        self, outcomes: Sequence[Outcome], listings: Sequence[Listing], segment: str | None, cutoff: float
    ) -> Committed:
        """Safe to repeat with the same arguments after a failure."""
        ledgers = self._writer.commit(partial(self._update, outcomes, listings, segment, {}), cutoff)
        self._memory.learn(ledgers[-1].rows.values())
        self._memory.write_credits(self._crawl.urls)
        requested = {outcome.row.key for outcome in outcomes if outcome.requested}
        done = {row.key: row.status.value for ledger in ledgers for row in ledger.written if row.key in requested}
        if done and segment:
            self._crawl.segments.add(segment, Counter(done.values()), self._crawl.store.now())
        changes = [item for ledger in ledgers for item in ledger.hosts.items()]
        return Committed(
            woken={name for name, change in changes if change.due <= cutoff},
            traps={name: change.traps for name, change in changes if change.traps},
        )

    def finish(self) -> None:
        """Write what has been let add up."""
        self._memory.write_credits(self._crawl.urls, now=True)

    def _update(
        self,
        outcomes: Sequence[Outcome],
        listings: Sequence[Listing],
        segment: str | None,
        stored: dict[str, set[str]],
        ledger: Ledger,
    ) -> None:
        """`stored` lasts from one attempt to the next. See `_store_responses`."""
        ledger.load(outcome.row.key for outcome in outcomes)
        turns = [(row, outcome) for outcome in outcomes if (row := ledger.rows.get(outcome.row.key))]
        # A row that has been fetched since its turn began was done by an earlier attempt, or by the host's next owner.
        current = [(row, outcome) for row, outcome in turns if row.fetched_at == outcome.row.fetched_at]
        fresh = [(row, outcome) for row, outcome in current if row.key not in stored]
        stored |= self._store_responses(fresh)
        links = LinkUpdate(ledger, self._policies, self._memory, self._writer.run_started)
        for row, outcome in current:
            ledger.waves[row.key] = LAST
            apply_outcome(row, outcome, self._policies.timing)
            row.segment = segment if outcome.requested else row.segment
            if outcome.links and (not row.redirect_to or self._may_follow(row, ledger)):
                links.offer(row, outcome.links, self._scores(row, outcome.links, stored[row.key]))
        for listing in listings:
            links.offer(UrlRow("", listing.sitemap), listing.links)
        links.settle()
        for row, outcome in fresh:
            if family := self._family_ended_by(outcome, links.discoveries.get(row.key, [])):
                ledger.hosts[row.host].traps.add(family)
        settle_copies(ledger, [row for row, _ in turns])

    def _family_ended_by(self, outcome: Outcome, new_links: list[str]) -> str | None:
        row, page = outcome.row, outcome.page
        if page is None or row.digest is not None or not self._policies.rules.may_be_trap(row):
            return None
        return self._traps.observe(row.url, f"{page.title}\n{page.content}", new_links) if page.content else None

    def _store_responses(self, turns: list[tuple[UrlRow, Outcome]]) -> dict[str, set[str]]:
        """Gives, for each row, the URLs that its previous response linked to."""
        captured = [(row, outcome, outcome.capture) for row, outcome in turns if outcome.capture]
        replaced = {row.key for row, _, _ in captured if row.fetched_at is not None}
        stored = self._crawl.pages.links_of(replaced) if replaced else ()
        known_links = {key: {link.url for link in links} for key, links in stored}
        self._crawl.pages.write(
            [
                PageWrite(row.key, outcome.at, capture, outcome.page, outcome.links, first=row.key not in known_links)
                for row, outcome, capture in captured
            ],
            deleted=[row.key for row, outcome in turns if outcome.status is Status.GONE and row.fetched_at is not None],
        )
        return {row.key: known_links.get(row.key, set()) for row, _ in turns}

    def _scores(self, row: UrlRow, links: list[Link], known: set[str]) -> Sequence[float | None]:
        """A link passes score on once, or scores would grow with every recrawl."""
        urls = [link.url for link in links]
        shares = [row.score] if row.redirect_to else self._policies.plugins.scoring.share(row.score, row.url, urls)
        if known:
            return [None if url in known else share for url, share in zip(urls, shares, strict=True)]
        return shares

    def _may_follow(self, row: UrlRow, ledger: Ledger) -> bool:
        """Fail a redirect that ends a chain too long, or that closes a loop."""
        loop = self._loop_through(row, ledger)
        if loop and row.hops < _COOKIE_HOPS and any(member.sets_cookie for member in loop):
            loop[0].hops, loop[0].due, loop[0].status = row.hops + 1, 0.0, Status.UNFETCHED
        elif loop or row.hops >= limits.REDIRECT_HOPS:
            row.status, row.reason = Status.FAILED, "redirects"
            row.rule = "the redirects go round in a loop" if loop else f"more than {limits.REDIRECT_HOPS} redirects"
            return False
        return True

    def _loop_through(self, start: UrlRow, ledger: Ledger) -> list[UrlRow]:
        """The rows by which this run's redirects lead from `start` back to it, ending with it."""
        chain: list[UrlRow] = []
        row: UrlRow | None = start
        while row and row.redirect_to and (row.fetched_at or 0) >= self._writer.run_started:
            if row is not start and row.status is not Status.REDIRECTED:
                break
            if (row := ledger.get(key_of(row.redirect_to))) is None or len(chain) > limits.REDIRECT_HOPS:
                break
            chain.append(row)
            if row is start:
                return chain
        return []
