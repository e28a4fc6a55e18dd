"""One connection, which carries one request at a time."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from ipaddress import ip_address
from typing import cast

from twisted.internet.ssl import Certificate

from crawlproject import limits
from crawlproject.fetch.errors import StaleConnection, TransientError
from crawlproject.http.bodies import spooled
from crawlproject.http.errors import ConnectionBroken, DataLoss, ResponseTimeout
from crawlproject.http.reader import ResponseReader

_GRACE_SECONDS = 3.0  # for the body of a redirect or an error, which we can do without
_RECHECK_SECONDS = 1.0  # earned time is taken back when the run is ending

#: Asks for memory for so many bytes. It gives a future if the download must wait for that.
Reserve = Callable[[int], asyncio.Future[None] | None]

SLOWEST_DOWNLOAD = 8 * limits.KIB  # bytes a second; each second's worth earns one more second
MOST_TIMEOUTS = 20  # no response gets more than this many times `timeout`


class Connection(asyncio.Protocol):
    def __init__(self, address: str) -> None:
        self.address = address
        self.ip_address = ip_address(address)
        self.certificate_der: bytes | None = None  # the site's, never a proxy's
        self.is_open = True
        self.idle_since = 0.0
        self._used = False
        self._reader: ResponseReader | None = None
        self._spool = ExitStack()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    @cached_property
    def certificate(self) -> Certificate | None:
        """Of the type that Scrapy's own handler gives."""
        return Certificate.load(self.certificate_der) if self.certificate_der else None

    async def exchange(
        self,
        request: bytes,
        reader: ResponseReader,
        deadline: Deadline,
        may_repeat: bool = False,
        reserve: Reserve | None = None,
    ) -> None:
        """Send the request and fill the reader."""
        self._loop = loop = asyncio.get_running_loop()
        self._reader, self._deadline, self._done = reader, deadline, loop.create_future()
        self._may_be_stale, self._used = self._used and may_repeat, True
        self._reserve = reserve
        self._timer = loop.call_at(deadline.first, self._check_deadline)
        try:
            if self.is_open:
                self.transport.write(request)
            else:
                self.connection_lost(None)
            await self._done
        except BaseException:
            self.close()
            raise
        finally:
            self._timer.cancel()
            self._reader = self._reserve = None  # or an idle connection would keep its last page in memory
            self._spool.close()

    def data_received(self, data: bytes) -> None:
        if (reader := self._reader) is None:
            self.close()  # it spoke unasked, so its next answer cannot be trusted
            return
        try:
            if reader.feed(data):
                self._finish(None)
            elif reader.head is not None and not reader.head.is_success:
                self._hurry()
            else:
                self._deadline.note_progress(len(reader.body), self._loop.time())
                if self._reserve and (turn := self._reserve(reader.room_needed)):
                    self._wait_for_memory(turn, reader.body)
        except Exception as error:
            self._finish(error)

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_open = False
        if self._reader is not None and self._may_be_stale and not self._reader.started:
            self._finish(StaleConnection("connection", "the connection closed with no response"))
        elif exc is None:
            self._end(None)
        else:
            kind = DataLoss if self._reader is not None and self._reader.head is not None else ConnectionBroken
            self._end(kind("connection", "the connection was reset"))

    def _wait_for_memory(self, turn: asyncio.Future[None], body: bytearray) -> None:
        """The clock stops meanwhile."""
        done, paused_at = self._done, self._loop.time()

        def resume(_: object) -> None:
            if not done.done():
                self._spool.close()
                self._deadline.add_pause(self._loop.time() - paused_at)
                self._timer = self._loop.call_at(self._deadline.first, self._check_deadline)
                self.transport.resume_reading()

        self._timer.cancel()
        self.transport.pause_reading()
        self._spool.enter_context(spooled(body))
        turn.add_done_callback(resume)
        done.add_done_callback(lambda _: turn.cancel())

    def _hurry(self) -> None:
        if self._timer.when() > self._loop.time() + _GRACE_SECONDS:
            self._timer.cancel()
            self._timer = self._loop.call_later(_GRACE_SECONDS, self._check_deadline, True)

    def _check_deadline(self, is_final: bool = False) -> None:
        now = self._loop.time()
        if not is_final and (later := self._deadline.current()) > now:
            self._timer = self._loop.call_at(min(later, now + _RECHECK_SECONDS), self._check_deadline)
        else:
            self._end(ResponseTimeout("timeout", "the response did not end within the timeout"))

    def _end(self, cause: TransientError | None) -> None:
        if self._reader is not None:
            try:
                self._reader.end(cause)
            except Exception as error:
                self._finish(error)
            else:
                self._finish(None)

    def _finish(self, error: Exception | None) -> None:
        self._reader = None
        if not self._done.done():
            if error is None:
                self._done.set_result(None)
            else:
                self._done.set_exception(error)

    def close(self) -> None:
        self.is_open = False
        self.transport.abort()


class Deadline:
    """Times are by the event loop's clock. While `may_extend` is false, the response has `timeout` and no more."""

    def __init__(self, began: float, timeout: float, may_extend: Callable[[], bool] = lambda: False) -> None:
        self.began = self._last_data = began
        self.timeout = timeout
        self._may_extend = may_extend
        self._received = 0

    @property
    def first(self) -> float:
        return self.began + self.timeout

    def add_pause(self, seconds: float) -> None:
        """Time for which we did not read is not the server's."""
        self.began += seconds
        self._last_data += seconds

    def note_progress(self, received: int, now: float) -> None:
        """`received` is the size of the body so far."""
        if received > self._received:
            self._received, self._last_data = received, now

    def current(self) -> float:
        if not self._may_extend():
            return self.first
        earned = self.first + self._received / SLOWEST_DOWNLOAD
        return min(earned, self._last_data + self.timeout, self.began + MOST_TIMEOUTS * self.timeout)
