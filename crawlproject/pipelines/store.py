"""Hands each page to the frontier, which stores it with its URL's row in the next commit."""

from __future__ import annotations

from typing import Any

from crawlproject.frontier.scheduler import current_ticket
from crawlproject.model import Page


class StorePipeline:
    """It runs last, so a page that an earlier pipeline drops gives no document and no links."""

    def process_item(self, item: Any) -> Any:
        if isinstance(item, Page) and (ticket := current_ticket()) is not None:
            ticket.page = item
        return item
