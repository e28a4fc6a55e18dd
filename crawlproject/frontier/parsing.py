"""Parses a response, so that one bad page never stops a crawl or stalls its fetching."""

from __future__ import annotations

import asyncio
import logging

from scrapy.http import Response

from crawlproject.frontier.faults import FetchError
from crawlproject.frontier.job import Job
from crawlproject.frontier.ticket import Ticket
from crawlproject.model import Page

logger = logging.getLogger(__name__)


async def parse_response(job: Job, ticket: Ticket, response: Response, dom: str | None = None) -> Page | None:
    """None if it cannot be read, which fails its URL."""
    if ticket.row is None:
        return None
    capture, parser = ticket.capture(response), job.policies.parser
    try:
        if parser.is_slow(capture):
            return await asyncio.to_thread(parser.parse, ticket.row, capture, dom)
        return parser.parse(ticket.row, capture, dom)
    except Exception as error:
        logger.debug("%s cannot be read", response, exc_info=True)
        ticket.fault = FetchError("unreadable", str(error) or repr(error))
        return None
