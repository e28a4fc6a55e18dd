"""What a response asks of its client: to go elsewhere, or to come back later."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple, TypeVar
from urllib.parse import quote_from_bytes

from scrapy.http import Response

from crawlproject.policy.politeness import TRANSIENT_STATUSES
from crawlproject.policy.urls import origin_of, resolve

T = TypeVar("T")

REDIRECT_STATUSES = frozenset({300, 301, 302, 303, 307, 308})
_ASCII = bytes(range(0x21, 0x7F))


def is_transient(response: Response) -> bool:
    """Might the same request do better later? Some sites throttle with a 403 and Retry-After."""
    return response.status in TRANSIENT_STATUSES or (response.status == 403 and b"Retry-After" in response.headers)


def location_of(response: Response) -> str | None:
    locations = response.headers.getlist("Location") if response.status in REDIRECT_STATUSES else None
    if not locations or not locations[0].strip():
        return None
    try:
        return locations[0].decode()
    except UnicodeDecodeError:  # browsers send such bytes back as they came
        return quote_from_bytes(locations[0], _ASCII)


def redirect_target(response: Response) -> str | None:
    """The URL that a browser would go on to."""
    location = location_of(response)
    return resolve(location, response.url) if location else None


class Hop(NamedTuple):
    source: str
    target: str
    status: int


def after_redirect(hop: Hop, method: str, headers: Mapping[str, T], body: bytes) -> tuple[str, dict[str, T], bytes]:
    """The method, headers and body of the request that a redirect leads to, by the Fetch standard."""
    dropped = {"cookie"}  # the jar gives the target its own
    if origin_of(hop.target) != origin_of(hop.source):
        dropped |= {"authorization", "referer"}
    if (hop.status == 303 and method != "HEAD") or (hop.status in (301, 302) and method == "POST"):
        method, body = "GET", b""
        dropped |= {"content-type", "content-length"}
    return method, {name: value for name, value in headers.items() if name.lower() not in dropped}, body


async def follow_redirects(
    url: str, fetch: Callable[[str], Awaitable[Response]], may_follow: Callable[[Response, str], bool], most: int
) -> Response:
    """The last response. It is a redirect if `may_follow` declined its target, or if `most` were followed."""
    response = await fetch(url)
    for _ in range(most):
        target = redirect_target(response)
        if target is None or not may_follow(response, target):
            break
        response = await fetch(target)
    return response
