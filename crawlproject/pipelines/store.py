"""Stores each page, and each item of a user's spider, in the commit that gives its URL a new status."""

from __future__ import annotations

import logging
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler

from crawlproject.config.plugins import page_editors
from crawlproject.fetch.component import Component
from crawlproject.fetch.errors import TransientError
from crawlproject.fetch.state import current_state
from crawlproject.frontier.serialize import pack
from crawlproject.model import Page
from crawlproject.pipelines.edits import EditChecker
from crawlproject.terminal import Warnings

logger = logging.getLogger(__name__)


class StorePipeline(Component):
    """It runs last, so a page that an earlier pipeline drops gives no document and no links."""

    def __init__(self, crawler: Crawler) -> None:
        editors = page_editors(crawler.settings, type(crawler.spider))
        self._edits = EditChecker(editors) if editors else None
        self._warnings = Warnings()
        self._has_unstored_items = False
        if editors:
            crawler.signals.connect(self._store_item, signals.item_scraped)  # by then every pipeline has had it
            crawler.signals.connect(self._note_dropped, signals.item_dropped)

    def process_item(self, item: Any) -> Any:
        state = current_state()
        if not isinstance(item, Page) or state is None or state.row is None:
            return item
        try:
            if self._edits:
                self._edits.take_in(item, state.row.url)
        except TypeError as error:
            self._warnings.say(f"{state.row.url[:300]} was not stored: {error}.")
            state.fail(TransientError("callback", str(error)))
        else:
            state.set_page(item)
        return item

    def _note_dropped(self, item: Any) -> None:
        state = current_state()
        if self._edits and state is not None and isinstance(item, Page):
            state.set_page(self._edits.dropped(item))

    def _store_item(self, item: Any) -> None:
        if isinstance(item, Page) or (state := current_state()) is None:
            return
        try:
            state.add_items([pack(item)])
        except ValueError as why:
            if not self._has_unstored_items:
                logger.warning("Some items reach only this process's feeds and pipelines, because %s.", why)
            self._has_unstored_items = True
