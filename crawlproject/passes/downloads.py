"""Gives the downloads of a user's spider the details that Scrapy's have."""

from __future__ import annotations

from scrapy import Request
from scrapy.http import Response

from crawlproject.fetch.errors import Postponed, TransientError
from crawlproject.fetch.state import current_state
from crawlproject.policy.urls import without_fragment


class SpiderRequestsMiddleware:
    def process_response(self, request: Request, response: Response) -> Response:
        if "#" in response.url and not request.meta.get("playwright"):
            return response.replace(url=without_fragment(response.url))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        """An item whose file was not even asked for, as when the run is ending, is not done with."""
        if isinstance(exception, Postponed) and (parent := current_state()) is not None:
            parent.fail(TransientError("callback", f"it needs {request.url}, but {exception}"))
