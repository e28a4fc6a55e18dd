"""Adds seeds to a crawl. A known URL keeps its state, and moves to depth 0."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from crawlproject.batching import batches
from crawlproject.crawldb.commit import UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.linkdb import LinkMemory, LinkUpdate
from crawlproject.model import Role, Seed, UrlRow, Via
from crawlproject.policy.lifecycle import apply_verdict, ask_again
from crawlproject.policy.score import SEED_SCORE
from crawlproject.policy.seed_scope import root_of
from crawlproject.policy.urls import key_of


def inject(writer: Writer, config: CrawlConfig, seeds: Iterable[Seed]) -> Iterator[tuple[int, int]]:
    """Yields, for each batch, how many seeds it held and how many of their URLs were new."""
    for batch in batches(seeds):
        units = writer.commit(partial(_inject, config, batch))
        yield len(batch), sum(row.key not in unit.before for unit in units for row in unit.written)


def _inject(config: CrawlConfig, seeds: list[Seed], unit: UnitOfWork) -> None:
    urls = [config.final_form(seed.url) for seed in seeds]
    keys = [key_of(url, seed.variant) for url, seed in zip(urls, seeds, strict=True)]
    unit.load(keys)
    roots, lowered = set(), []
    for key, url, seed in zip(keys, urls, seeds, strict=True):
        row = unit.rows.get(key)
        if row is None:
            row = UrlRow(key, url, interval=seed.interval, method=seed.method, request=seed.request)
            unit.add(row)
        if seed.pass_number > row.pass_number:
            ask_again(row, seed)
            row.via, row.score = Via.LINK, 0.0  # so that it is seeded afresh
        if row.forgotten and not seed.pass_number:
            row.forgotten = False
            apply_verdict(row, None)
        if row.via is not Via.SEED:
            roots.add(root_of(url))
            lowered.append(row)
            row.depth, row.via, row.referrer, row.role, row.method = 0, Via.SEED, None, Role.PAGE, seed.method
            row.own_interval = seed.interval
            row.score += SEED_SCORE if seed.score is None else seed.score
            apply_verdict(row, config.rules.judge(row))
        if seed.metadata and row.metadata != seed.metadata:
            row.metadata = seed.metadata
    if roots:
        config.add_roots(unit.crawl, roots)  # before the rows, since a repeat finds the rows and adds no root
    LinkUpdate(unit, config, LinkMemory()).spread(lowered)
