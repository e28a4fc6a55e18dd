"""Adds to each page the links that its scripts name."""

from __future__ import annotations

from typing import Any

from scrapy.exceptions import NotConfigured

from crawlproject.config.table import Options
from crawlproject.extract.js.merging import merged
from crawlproject.fetch.component import Component
from crawlproject.fetch.errors import FetchError, TransientError
from crawlproject.fetch.parsing import ResponseParser
from crawlproject.fetch.state import current_state
from crawlproject.model import Page
from crawlproject.terminal import Warnings


class LiteralsPipeline(Component):
    def __init__(self, options: Options, parser: ResponseParser) -> None:
        if not options.js:
            raise NotConfigured
        self._parser = parser
        self._warnings = Warnings()

    async def process_item(self, item: Any) -> Any:
        if isinstance(item, Page) and item.scripts and not item.nofollow:
            scripts, item.scripts, state = item.scripts, [], current_state()
            try:
                item.links = merged(item.links, await self._parser.find_literals(item.url, scripts, state))
            except FetchError as error:
                if isinstance(error, TransientError) and state:
                    state.fail(error)
                else:
                    self._warnings.say(f"The scripts of {item.url[:300]} were not searched for URLs: {error}.")
        return item
