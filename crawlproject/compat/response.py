"""What a Scrapy response keeps besides its body."""

from __future__ import annotations

from scrapy.http import Response, TextResponse
from scrapy.http.response.text import _NONE


def drop_caches(response: Response) -> None:
    """Its text, tree and JSON take ten times the room of its body. Each is made again if it is asked for."""
    if isinstance(response, TextResponse):
        response._cached_ubody = response._cached_selector = None
        response._cached_decoded_json = _NONE
