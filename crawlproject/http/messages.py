"""Between Scrapy's requests and responses, and what goes over the wire."""

from __future__ import annotations

import re

from scrapy import Request
from scrapy.http import Headers, HtmlResponse, Response

from crawlproject.fetch.errors import FetchError
from crawlproject.http import coding
from crawlproject.http.bodies import media_of
from crawlproject.http.connection import Connection
from crawlproject.http.proxies import Route
from crawlproject.http.reader import Head
from crawlproject.policy.urls import authority_of, origin_of, target_of

_OURS = (b"Host", b"Content-Length", b"Transfer-Encoding", b"Connection", b"Proxy-Authorization")
_LINE_BREAK = re.compile(rb"[\r\n\0]").search
_METHOD = re.compile(r"[A-Z-]+").fullmatch


def request_bytes(request: Request, url: str, route: Route, compressed: bool) -> bytes:
    relay = route.relay
    target = origin_of(url) + target_of(url) if relay else target_of(url)
    lines = [f"{request.method} {target} HTTP/1.1\r\nHost: {authority_of(url)}".encode()]
    for name, values in dict.items(request.headers):
        if name not in _OURS:
            lines += [name + b": " + value for value in values]
    proxy_header = route.proxy.authorization[:-2] if route.proxy else b""
    if any(map(_LINE_BREAK, [*lines[1:], proxy_header])) or not _METHOD(request.method):
        raise FetchError("request", "its method or one of its headers holds a line break")
    if compressed and not dict.__contains__(request.headers, b"Accept-Encoding"):
        lines.append(b"Accept-Encoding: " + coding.ACCEPTED)
    if request.body or request.method in ("POST", "PUT", "PATCH"):
        lines.append(b"Content-Length: %d" % len(request.body))
    return b"\r\n".join(lines) + b"\r\n" + (relay.authorization if relay else b"") + b"\r\n" + request.body


def headers_of(head: Head) -> Headers:
    headers = Headers()
    dict.update(headers, head.headers)  # they are already in the form that `Headers` keeps
    return headers


def build_response(request: Request, connection: Connection, head: Head, body: bytes, flags: list[str]) -> Response:
    kind: type[Response] = HtmlResponse
    if media_of(head) != "text/html":
        from scrapy.responsetypes import responsetypes

        kind = responsetypes.from_args(headers_of(head), request.url, body=body)
    response = kind(
        request.url,
        status=head.status,
        body=body,
        flags=flags,
        certificate=connection.certificate,
        ip_address=connection.ip_address,
        protocol=f"HTTP/{head.version.decode()}",
    )
    dict.update(response.headers, head.headers)
    return response
