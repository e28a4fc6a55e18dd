"""How much of a response's body we want, going by its request and its headers."""

from __future__ import annotations

from crawlproject import limits
from crawlproject.frontier.faults import FetchError, Refused
from crawlproject.frontier.ticket import Purpose, Ticket
from crawlproject.http import coding
from crawlproject.http.reader import Head, ResponseReader
from crawlproject.model import Rejection, Role, SkipReason, Via
from crawlproject.options.table import Options
from crawlproject.policy.media import is_asset, media_type

_ENDLESS = ("text/event-stream", "multipart/x-mixed-replace")
_ERROR_BYTES = limits.MIB


def media_of(head: Head) -> str:
    return media_type(head.headers.get(b"Content-Type", [b""])[-1].decode("latin-1"))


class BodyLimit:
    def __init__(self, ticket: Ticket, options: Options) -> None:
        self._ticket = ticket
        self._options = options
        self._most = options.max_bytes
        self._start_is_enough = False

    def allow(self, head: Head, length: int | None) -> int:
        purpose, row = self._ticket.purpose, self._ticket.row
        if not 200 <= head.status < 300:
            self._most, self._start_is_enough = _ERROR_BYTES, True
        elif purpose is Purpose.ROBOTS:
            self._most, self._start_is_enough = limits.ROBOTS_BYTES, True
        else:
            self._most = limits.SITEMAP_BYTES if purpose is Purpose.SITEMAP else self._most
            media = media_of(head)
            unasked = row and row.via is not Via.SEED and row.role is not Role.SCRIPT and row.request is None
            if unasked and not self._options.assets and is_asset(media):
                raise Refused(Rejection(SkipReason.ASSET, "assets = false"), head.status, media)
            if media in _ENDLESS:
                raise FetchError("stream", f"{media} never ends", head.status)
            if length is not None and length > self._most:
                raise self._too_large(head)
        return self._most

    def body(self, head: Head, reader: ResponseReader) -> bytes:
        body = bytes(reader.body)
        if not reader.cut or self._start_is_enough:
            codings = head.words(b"Content-Encoding")
            body = coding.decode(body, codings, self._most) if codings and body else body
        if len(body) > self._most and not self._start_is_enough:
            raise self._too_large(head)
        return body[: self._most + 1]

    def _too_large(self, head: Head) -> FetchError:
        return FetchError("too_large", f"its body is over {self._most} bytes", head.status)
