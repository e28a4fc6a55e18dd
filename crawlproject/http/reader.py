"""Reads one HTTP/1 response from bytes as they come, as leniently as a browser does."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from crawlproject import limits
from crawlproject.fetch.errors import TransientError
from crawlproject.http.errors import BadResponse, Cancelled, ConnectionBroken, DataLoss

_END_OF_HEAD = re.compile(rb"\n\r?\n")
# Chromium allows four stray bytes before it, and takes a missing status for 200.
_STATUS_LINE = re.compile(rb"\s*+.{0,4}?(?:HTTP/?(\d(?:\.\d)?)?|ICY)(?:[ \t]+(\d{3})|[ \t\r]*(?:\n|\Z))", re.I | re.S)
_STATUS_BYTES = 64  # enough to tell that an answer is not HTTP
_CHUNK_LINE_BYTES = 16 * limits.KIB  # as in Chromium
_FOLD = re.compile(rb"\n[ \t]+")
_SPACES = bytes.maketrans(b"\r\0", b"  ")  # RFC 9110 §5.5, or an ETag could not be sent back
_CHUNK_SIZE = re.compile(rb"\s*+0*([0-9a-fA-F]{1,16})[ \t]*+(?:;[^\n]*+|\r)?\n")


@dataclass(slots=True)
class Head:
    version: bytes
    status: int
    headers: dict[bytes, list[bytes]]  # names in Title-Case
    size: int = 0  # roughly, in memory

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    def words(self, name: bytes) -> list[bytes]:
        values = self.headers.get(name)
        return [word.strip().lower() for value in values for word in value.split(b",")] if values else []


class ResponseReader:
    """`allow` sees the head and gives the most body bytes to read, or raises to drop the response.

    `on_body` sees each piece of the body, and may raise too.
    """

    def __init__(
        self, has_body: bool, allow: Callable[[Head, int | None], int], on_body: Callable[[bytes], None] | None = None
    ) -> None:
        self.head: Head | None = None
        self.body = bytearray()
        self.started = False  # a byte has come
        self.cut = False  # the body went on past what was allowed
        self.broken: TransientError | None = None  # why the body stopped before its end, if it did
        self.reusable = False  # the connection can take another request
        self._has_body = has_body
        self._allow = allow
        self._on_body = on_body
        self._pending = bytearray()
        self._searched = 0
        self._heads = 0  # bytes of interim responses
        self._most = 0
        self._length: int | None = None
        self._chunked = False
        self._chunk_left = 0
        self._last_chunk = False

    def feed(self, data: bytes) -> bool:
        """True once the response is complete."""
        self.started = True
        if self.head is None:
            self._pending += data
            if not self._read_head():
                return False
            data, self._pending = bytes(self._pending), bytearray()
        known = len(self.body)
        if self._chunked:
            done = self._read_chunks(data)
        else:
            self.body += data
            done = self._length is not None and len(self.body) >= self._length
            if done and self._length is not None and len(self.body) > self._length:
                del self.body[self._length :]
                self.reusable = False
        if self._on_body and len(self.body) > known:
            self._on_body(data if len(data) == len(self.body) - known else bytes(self.body[known:]))
        if len(self.body) > self._most:
            self.cut, self.reusable = True, False
            return True
        return done

    @property
    def room_needed(self) -> int:
        """For the whole body. If its length is not given, for the next power of two."""
        return min(self._length or 1 << len(self.body).bit_length(), self._most)

    @property
    def is_framed(self) -> bool:
        """Does something other than the closing of the connection mark the end of the body?"""
        return self._chunked or self._length is not None

    @property
    def may_end_here(self) -> bool:
        """No byte that was announced is missing."""
        return self._length is None and not self._chunk_left

    def end(self, error: TransientError | None = None) -> None:
        """No more will come: the connection has closed, or else `error` says why. Raises if there is no head."""
        in_head = self.head is None
        if in_head and error is None and self._pending.endswith(b"\n"):  # some scripts leave out a redirect's last line
            self.feed(b"\n")
        if self.head is None:
            raise error or ConnectionBroken("connection", "the connection closed with no response")
        if error is None and (self.is_framed or in_head):
            error = DataLoss("connection", "the connection closed part-way through the response")
        if error is not None:
            error.http_status = self.head.status
        self.reusable, self.broken = False, error

    def _read_head(self) -> bool:
        while True:
            end = _END_OF_HEAD.search(self._pending, self._searched)
            if self._heads + (end.start() if end else len(self._pending)) > limits.HEADER_BYTES:
                raise Cancelled("too_large", f"its headers are over {limits.HEADER_BYTES:,} bytes")
            if end is None:
                start = self._pending[:_STATUS_BYTES].lstrip()
                if len(start) > _STATUS_BYTES // 4 and b"HTTP" not in start.upper() and b"ICY" not in start:
                    raise BadResponse("protocol", "the answer is not HTTP")
                self._searched = max(len(self._pending) - 3, 0)
                return False
            raw = bytes(self._pending[: end.start()])
            self._heads, self._searched = self._heads + end.end(), 0
            del self._pending[: end.end()]
            if raw.strip() and not 100 <= (head := _parse_head(raw)).status < 200:
                self._frame(head)
                return True

    def _frame(self, head: Head) -> None:
        """RFC 9112 §6.3."""
        self.head = head
        connection = head.words(b"Connection")
        self.reusable = b"close" not in connection and (head.version != b"1.0" or b"keep-alive" in connection)
        if not self._has_body or head.status in (204, 304):
            self._length = 0
        elif b"chunked" in head.words(b"Transfer-Encoding"):
            self._chunked = True
        elif (lengths := head.words(b"Content-Length")) and lengths[0].isdigit() and len(lengths[0]) < 19:
            if len(set(lengths)) > 1:
                raise BadResponse("protocol", "it has two different Content-Length headers", head.status)
            self._length = int(lengths[0])
        self._most = self._allow(head, self._length)

    def _read_chunks(self, data: bytes) -> bool:
        pending, at = self._pending, 0
        pending += data
        while not self._last_chunk and at < len(pending):
            if self._chunk_left:
                piece = pending[at : at + self._chunk_left]
                self.body += piece
                self._chunk_left -= len(piece)
                at += len(piece)
            elif size := _CHUNK_SIZE.match(pending, at):
                self._chunk_left = int(size[1], 16)
                self._last_chunk = not self._chunk_left
                at = size.end() - self._last_chunk  # the last line's end helps to find the end of the trailers
            elif b"\n" in pending[at:].lstrip() or len(pending) - at > _CHUNK_LINE_BYTES:
                raise ConnectionBroken("protocol", "its chunked encoding is broken")
            else:
                break
        del pending[:at]
        if self._last_chunk and not ((end := _END_OF_HEAD.search(pending)) and end.end() == len(pending)):
            self.reusable = False  # the body is whole, so do not wait for the rest
        return self._last_chunk


def _parse_head(raw: bytes) -> Head:
    status = _STATUS_LINE.match(raw)
    if status is None:
        raise BadResponse("protocol", "the answer is not HTTP")
    headers: dict[bytes, list[bytes]] = {}
    lines = raw[status.start(2) if status[2] else status.end() - 1 :].replace(b"\r\n", b"\n")
    if b"\n " in lines or b"\n\t" in lines:
        lines = _FOLD.sub(b" ", lines)
    for line in (fields := _within_limit(lines.translate(_SPACES).split(b"\n")[1:])):
        name, colon, value = line.partition(b":")
        if colon and name:
            headers.setdefault(name.strip().title(), []).append(value.strip())
    return Head(
        status[1] or b"1.0", int(status[2] or 200), headers, 2 * len(raw) + limits.BYTES_PER_HEADER * len(fields)
    )


def _within_limit(lines: list[bytes]) -> list[bytes]:
    """Each takes far more memory than its bytes. Some sites set one cookie thousands of times, so repeats are free."""
    if len(lines) > limits.HEADER_LINES:
        lines = list(dict.fromkeys(reversed(lines)))[::-1]
    if len(lines) > limits.HEADER_LINES:
        raise Cancelled("too_large", f"it has more than {limits.HEADER_LINES:,} different headers")
    return lines
