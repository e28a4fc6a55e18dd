"""Applies new rules and options to the stored rows, with no request."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from crawlproject.batching import batches
from crawlproject.config.table import Options
from crawlproject.crawldb.commit import LAST, UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.dedup import deduplicate, deduplicate_rest
from crawlproject.crawldb.linkdb import LinkMemory, LinkUpdate
from crawlproject.crawldb.usage import apply_new_rules
from crawlproject.model import SKIPPED_STATES, SUCCESSFUL, HostRecord, Rejection, SkipReason, Status, UrlRow
from crawlproject.policy.lifecycle import apply_verdict
from crawlproject.policy.scope import Rules
from crawlproject.policy.url_patterns import trap_patterns
from crawlproject.store.crawls import Crawl, Entry
from crawlproject.store.views import fetch_afresh
from crawlproject.terminal import inform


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
            verdict = rules.judge_turn(row, host.lessons, host.spent)
        current = (row.reason, row.rule) if row.status is Status.SKIPPED else None
        is_overruled = row.view is not None and verdict is None and not rules.leaves_out_views(row)
        if is_overruled or current != (verdict and (verdict.reason, verdict.rule)):
            yield row, verdict


def refilter(writer: Writer, config: CrawlConfig, only_skipped: bool) -> None:
    """Judge the stored rows again. `only_skipped` is enough after new seeds, which only widen the scope."""
    crawl = writer.crawl
    config.load_seeds(crawl)
    version, only_skipped = config.roots_version, only_skipped and not crawl.entry().refiltering
    if not only_skipped:
        crawl.note(refiltering=True)
    rows = crawl.rows_in(list(SKIPPED_STATES.values())) if only_skipped else crawl.urls.scan()
    readmitted: set[str] = set()  # hosts
    for batch in batches(new_verdicts(crawl, config.rules, rows)):
        readmitted |= {row.host for row, verdict in batch if verdict is None and row.reason == SkipReason.TRAP}
        deduplicate_rest(writer, writer.commit(partial(_apply, config.rules, batch)))
    for host in readmitted:
        _forget_empty_traps(crawl, host)
    if not only_skipped:
        apply_new_rules(writer, config)
    if crawl.entry().capped or (config.options.url_rewrite and not only_skipped):
        _find_rowless_links(writer, config)
    crawl.note(judged_roots=version, refiltering=False)


def _apply(rules: Rules, verdicts: list[tuple[UrlRow, Rejection | None]], unit: UnitOfWork) -> None:
    unit.load(row.key for row, _ in verdicts)
    for row, verdict in verdicts:
        apply_verdict(unit.rows[row.key], verdict)
        if not rules.leaves_out_views(row):
            unit.rows[row.key].view = None
        unit.stages[row.key] = LAST
    deduplicate(unit, [unit.rows[row.key] for row, _ in verdicts])


def _forget_empty_traps(crawl: Crawl, host: str) -> None:
    """Stop reporting the trap families that no skipped row is in any more."""
    record = crawl.hosts.get(host)
    families = set(record.traps if record else ())
    skipped = crawl.urls.in_states([host], [SKIPPED_STATES[SkipReason.TRAP]])
    crawl.hosts.drop_lessons(host, families - {pattern.name for row in skipped for pattern in trap_patterns(row)})


def _find_rowless_links(writer: Writer, config: CrawlConfig) -> None:
    """Offer the stored outlinks again, since URLs past the caps on rows exist only there."""
    memory = LinkMemory()

    def offer(rows: list[UrlRow], unit: UnitOfWork) -> None:
        update = LinkUpdate(unit, config, memory)
        update.spread([unit.adopt(row) for row in writer.crawl.urls.get_many(row.key for row in rows)])

    for batch in batches(writer.crawl.urls.scan(stored=True), 200):
        memory.learn(writer.commit(partial(offer, batch))[-1].rows.values())


def readmit(writer: Writer, config: CrawlConfig, rows: Iterable[UrlRow], cutoff: float) -> list[UnitOfWork]:
    """Judge skipped rows by the rules alone, once what was learned against them has been taken back."""

    def judge(keys: list[str], unit: UnitOfWork) -> None:
        unit.load(keys)
        for row in unit.rows.values():
            apply_verdict(row, config.rules.judge(row))

    return [unit for keys in batches(row.key for row in rows) for unit in writer.commit(partial(judge, keys), cutoff)]


def refetch_where_changed(crawl: Crawl, last: Options, options: Options, now: float) -> None:
    """Make a host's pages due if an option has changed what its responses mean.

    Call it before the rows are judged again, since it forgets the views that were learned on those hosts.
    """
    if not any(_differs(last, options, name) for name in ("", *last.hosts, *options.hosts)):
        return
    for host in crawl.hosts.scan():
        if host.spent and _differs(last, options, host.name):
            fetch_afresh(crawl, host.name, now)


def _differs(last: Options, options: Options, host: str) -> bool:
    before, after = last.on(host), options.on(host)
    signs_in = options.for_host(host).login is not None and not last.for_host(host).signed_in
    return (
        (before.robots_tags, before.ignore_params) != (after.robots_tags, after.ignore_params)
        or (after.cookies is not None and before.cookies is None)
        or signs_in
    )


def refetch_for_new_editors(crawl: Crawl, entry: Entry, editors: Mapping[str, str], now: float) -> None:
    """A pipeline sees no page that answers 304. A new one has every page fetched now, and a changed one in its turn."""
    earlier = json.loads(entry.page_editors or "{}")
    if earlier == editors:
        return
    crawl.urls.forget_validators()
    if editors.keys() - earlier.keys() and entry.run:
        inform("Every page is due, so that the new pipeline sees it.")
        crawl.urls.make_due(now, [status.value for status in SUCCESSFUL])
        crawl.hosts.wake_all()
    crawl.note(page_editors=json.dumps(editors))
