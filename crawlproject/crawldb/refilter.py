"""Applies new rules to the stored rows, with no request."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from crawlproject.batching import batches
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.dedup import deduplicate, deduplicate_rest
from crawlproject.crawldb.linkdb import LinkMemory, LinkUpdate
from crawlproject.crawldb.policies import Policies
from crawlproject.crawldb.unit_of_work import LAST, UnitOfWork
from crawlproject.model import SKIPPED_STATES, HostRecord, Rejection, SkipReason, Status, UrlRow
from crawlproject.policy.lifecycle import apply_verdict
from crawlproject.policy.scope import Rules
from crawlproject.policy.traps.detector import family_left
from crawlproject.store.crawls import Crawl


def new_verdicts(crawl: Crawl, rules: Rules, rows: Iterable[UrlRow]) -> Iterator[tuple[UrlRow, Rejection | None]]:
    """The rows that these rules treat differently, each with its new verdict. The rows come in order of host."""
    host = HostRecord("")
    for row in rows:
        if row.pass_number and row.reason == SkipReason.EXCLUDE and row.due and row.held is None:
            continue  # a middleware ignored it when its turn came, and its errback has heard of that
        verdict = rules.judge(row)
        if verdict is None and row.fetched_at is None:
            if host.name != row.host:
                host = crawl.hosts.get(row.host) or HostRecord(row.host)
            verdict = rules.judge_turn(row, host.traps, host.spent, host.views)
        current = (row.reason, row.rule) if row.status is Status.SKIPPED else None
        if current != (verdict and (verdict.reason, verdict.rule)):
            yield row, verdict


def refilter(writer: Writer, policies: Policies, only_skipped: bool) -> None:
    """`only_skipped` is enough when seeds were added, since those only widen the scope."""
    crawl = writer.crawl
    policies.load_seeds(crawl)
    version, only_skipped = policies.roots_version, only_skipped and not crawl.entry().refiltering
    if not only_skipped:
        crawl.note(refiltering=True)
    rows = crawl.rows_in(list(SKIPPED_STATES.values())) if only_skipped else crawl.urls.scan()
    readmitted: set[str] = set()  # hosts
    for batch in batches(new_verdicts(crawl, policies.rules, rows)):
        readmitted |= {row.host for row, verdict in batch if verdict is None and row.reason == SkipReason.TRAP}
        deduplicate_rest(writer, writer.commit(partial(_apply, batch)))
    for host in readmitted:
        _forget_empty_traps(crawl, host)
    if crawl.entry().capped:
        _find_off_site_links(writer, policies)
    crawl.note(judged_roots=version, refiltering=False)


def _apply(verdicts: list[tuple[UrlRow, Rejection | None]], unit: UnitOfWork) -> None:
    unit.load(row.key for row, _ in verdicts)
    for row, verdict in verdicts:
        apply_verdict(unit.rows[row.key], verdict)
        unit.stages[row.key] = LAST
    deduplicate(unit, [unit.rows[row.key] for row, _ in verdicts])


def _forget_empty_traps(crawl: Crawl, host: str) -> None:
    """A family that the user has overruled is no longer to be reported as left."""
    record = crawl.hosts.get(host)
    families = set(record.traps if record else ())
    holding = {family_left(row, families) for row in crawl.urls.in_states([host], [SKIPPED_STATES[SkipReason.TRAP]])}
    crawl.hosts.drop_traps(host, families - holding)


def _find_off_site_links(writer: Writer, policies: Policies) -> None:
    """Links past the cap on off-site rows exist only among the stored outlinks."""
    memory = LinkMemory()

    def offer(rows: list[UrlRow], unit: UnitOfWork) -> None:
        update = LinkUpdate(unit, policies, memory)
        update.spread([unit.adopt(row) for row in writer.crawl.urls.get_many(row.key for row in rows)])

    for batch in batches(writer.crawl.urls.scan(stored=True), 200):
        memory.learn(writer.commit(partial(offer, batch))[-1].rows.values())
