"""Stores the links of a page that has very many, in parts that go ahead of the page's own commit."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.updatedb import LinkBatch
from crawlproject.fetch.component import Component
from crawlproject.fetch.state import current_state
from crawlproject.frontier.buffer import PART_LINKS, LinkBatchQueue
from crawlproject.policy.score import link_scores


class LongPagesPipeline(Component):
    """The page's request lasts until its last part is queued. So its URL is still due if the run is killed."""

    def __init__(self, config: CrawlConfig, link_batches: LinkBatchQueue) -> None:
        self._config = config
        self._link_batches = link_batches

    async def process_item(self, item: Any) -> Any:
        state = current_state()
        page = state.scraped.page if state and not state.error else None
        if state and state.row and page and page is item and len(page.links) > 2 * PART_LINKS:
            row, links = state.row, page.links
            scores = link_scores(self._config.plugins.scoring, replace(row, redirect_to=None), links)
            # The last part stays with the page, since what it finds tells whether the page is in a trap.
            for start in range(0, len(links) - PART_LINKS, PART_LINKS):
                part, shares = links[start : start + PART_LINKS], scores[start : start + PART_LINKS]
                if row.fetched_at is None:
                    await self._link_batches.add(LinkBatch(row.url, part, row, shares))
                else:  # a link passes score on only once, so now only new rows get any
                    scored = [
                        link._replace(score=link.score or share) for link, share in zip(part, shares, strict=True)
                    ]
                    await self._link_batches.add(LinkBatch(row.url, scored, row))
                state.note_links_ahead(start + PART_LINKS)
        return item
