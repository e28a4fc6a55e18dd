"""Parses a response, so that one bad page never stops a crawl or stalls its fetching."""

from __future__ import annotations

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from scrapy.http import Response

from crawlproject.extract.faults import UnreadableError
from crawlproject.extract.parser import Lane
from crawlproject.frontier.faults import FetchError
from crawlproject.frontier.job import Job
from crawlproject.frontier.ticket import Ticket
from crawlproject.model import Page

logger = logging.getLogger(__name__)

# A user's parser has one thread, so that it need not be thread-safe.
_THREADS = {Lane.LARGE: 2, Lane.PDF: 2, Lane.OWN: 1}


@cache
def _threads_of(lane: Lane) -> ThreadPoolExecutor:
    """Not the event loop's own pool, which slow files would fill while name lookups wait in it."""
    return ThreadPoolExecutor(_THREADS[lane], f"parse-{lane.name.lower()}")


async def parse_response(job: Job, ticket: Ticket, response: Response, dom: str | None = None) -> Page | None:
    """None if it cannot be read, which fails its URL."""
    if ticket.row is None:
        return None
    capture, parser = ticket.capture(response), job.policies.parser
    try:
        if (lane := parser.lane(capture, dom)) is None:
            return parser.parse(ticket.row, capture, dom)
        loop, work = asyncio.get_running_loop(), partial(parser.parse, ticket.row, capture, dom)
        # After a second Ctrl-C the loop is gone, and Python would still wait for the whole queue before it exits.
        is_wanted = loop.is_running
        return await loop.run_in_executor(_threads_of(lane), lambda: work(is_wanted) if is_wanted() else None)
    except UnreadableError as error:
        ticket.fault = FetchError(error.reason, str(error))
    except Exception as error:  # a bug, in a user's parser or in ours
        logger.warning("%s cannot be parsed: %r", response, error)
        logger.debug("%s raised this", response, exc_info=True)
        ticket.fault = FetchError("unreadable", str(error) or repr(error))
    return None
