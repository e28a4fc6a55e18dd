"""One connection, which carries one request at a time."""

from __future__ import annotations

import asyncio
from typing import cast

from crawlproject.frontier.faults import PassingError, StaleConnection
from crawlproject.http.reader import ResponseReader


class Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.is_open = True
        self.idle_since = 0.0
        self._used = False
        self._reader: ResponseReader | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    async def exchange(self, request: bytes, reader: ResponseReader, deadline: float, may_repeat: bool = False) -> None:
        """Send the request and fill the reader. The deadline is by the loop's clock."""
        loop = asyncio.get_running_loop()
        self._reader, self._done = reader, loop.create_future()
        self._may_be_stale, self._used = self._used and may_repeat, True
        timer = loop.call_at(deadline, self._finish, PassingError("timeout", "the response took too long"))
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
            timer.cancel()
            self._reader = None

    def data_received(self, data: bytes) -> None:
        if self._reader is None:
            self.close()  # it spoke unasked, so its next answer cannot be trusted
            return
        try:
            if self._reader.feed(data):
                self._finish(None)
        except Exception as fault:
            self._finish(fault)

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_open = False
        if (reader := self._reader) is None:
            return
        try:
            if self._may_be_stale and not reader.started:
                raise StaleConnection("connection", "the connection closed with no response")
            if isinstance(exc, ConnectionError):
                raise PassingError("connection", "the connection was reset")
            reader.end()
        except Exception as fault:
            self._finish(fault)
        else:
            self._finish(None)

    def _finish(self, fault: Exception | None) -> None:
        self._reader = None
        if not self._done.done():
            if fault is None:
                self._done.set_result(None)
            else:
                self._done.set_exception(fault)

    def close(self) -> None:
        self.is_open = False
        self.transport.abort()
