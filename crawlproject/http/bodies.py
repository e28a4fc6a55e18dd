"""How much of a response's body we want, going by its request and its headers, and whether what came will do."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile

from crawlproject import limits
from crawlproject.config.table import Options
from crawlproject.fetch.errors import FetchError, Refused
from crawlproject.fetch.state import Purpose, RequestState
from crawlproject.http import coding
from crawlproject.http.download_settings import DownloadSettings
from crawlproject.http.errors import Cancelled, DataLoss
from crawlproject.http.reader import Head, ResponseReader
from crawlproject.model import Rejection, Role, SkipReason, Via
from crawlproject.policy.media import is_asset, is_unread_archive, media_type, named_type

_ENDLESS = ("text/event-stream", "multipart/x-mixed-replace")
_DEFAULTS = DownloadSettings()


def media_of(head: Head) -> str:
    return media_type(head.headers.get(b"Content-Type", [b""])[-1].decode("latin-1"))


class OverMaxsize(Cancelled):
    """The limit is Scrapy's DOWNLOAD_MAXSIZE or its `meta` key, and so are the words."""

    def __init__(self, verb: str, size: int, maxsize: int, status: int) -> None:
        super().__init__("too_large", f"{verb} {size} bytes which is larger than download max size ({maxsize})", status)


class BodyLimit:
    def __init__(
        self,
        state: RequestState,
        options: Options,
        settings: DownloadSettings = _DEFAULTS,
        parsed: Collection[str] = (),
    ) -> None:
        """`parsed` are the media types for which the user has a parser."""
        self._state = state
        self._options = options
        self._settings = settings
        self._parsed = parsed
        self._most = settings.maxsize or options.max_bytes
        self._start_is_enough = False
        self._small: coding.Decoded | None = None

    def allow(self, head: Head, length: int | None) -> int:
        purpose = self._state.purpose
        if not head.is_success:
            self._most, self._start_is_enough = limits.ERROR_BYTES, True
        elif purpose is Purpose.ROBOTS:
            endless = media_of(head) in _ENDLESS  # a server that answers every path with its stream has no rules
            self._most, self._start_is_enough = 0 if endless else limits.ROBOTS_BYTES, True
        else:
            self._most = limits.SITEMAP_BYTES if purpose is Purpose.SITEMAP else self._most
            media = media_of(head)
            named = named_type(media, head.headers.get(b"Content-Disposition", [b""])[-1].decode("latin-1"))
            # A parser of the user's for the label, such as one for all binary files, outweighs the name.
            for kind in (media,) if media in self._parsed else (media, named):
                if self._is_unwanted(kind):
                    raise Refused(Rejection(SkipReason.ASSET, "assets = false"), head.status, kind)
            if media in _ENDLESS or b"Icy-Name" in head.headers:  # the second marks internet radio
                raise Cancelled("stream", f"it is a stream ({media}), which never ends", head.status)
            if length is not None and length > self._most:
                raise self._too_large(head, "Expected to receive", length)
        return self._most

    def _is_unwanted(self, media: str) -> bool:
        if self._state.purpose is Purpose.SITEMAP:
            return is_asset(media)
        row = self._state.row
        if self._options.assets or not row or row.via is Via.SEED or row.role is Role.SCRIPT or row.request is not None:
            return False
        return is_asset(media) or is_unread_archive(media, row.url, self._parsed)

    def room_needed(self, head: Head, reader: ResponseReader) -> int:
        """For the body, once decompressed. Most are small, and those are decompressed only this once."""
        if len(reader.body) > limits.SMALL_BODY_BYTES:
            return self._most if head.words(b"Content-Encoding") or head.words(b"Transfer-Encoding")[:-1] else 0
        decoded = self._decoded(head, reader, min(self._most, limits.SMALL_BODY_BYTES))
        self._small = decoded if len(decoded.body) <= limits.SMALL_BODY_BYTES else None
        return 0 if self._small else self._most

    def body(self, head: Head, reader: ResponseReader) -> bytes:
        if reader.cut and not self._start_is_enough:
            raise self._too_large(head, "Received", len(reader.body))
        body, whole = self._small or self._decoded(head, reader, self._most)
        if len(body) > self._most and not self._start_is_enough:
            raise self._too_large(head, "Received", len(body))
        if reader.cut or len(body) > self._most or whole or not head.is_success:
            return body[: self._most + 1]
        if reader.broken and not (reader.may_end_here and body[-200:].rstrip().lower().endswith(b"</html>")):
            raise reader.broken
        if whole is False and not reader.is_framed:
            raise DataLoss("connection", "the connection closed part-way through the body", head.status)
        return body

    def partial_body(self, head: Head, reader: ResponseReader) -> bytes:
        """What has come of a body that was stopped or broken off, for a spider that asked to have it."""
        return self._decoded(head, reader, self._most).body[: self._most]

    def _decoded(self, head: Head, reader: ResponseReader, most: int) -> coding.Decoded:
        body, codings = bytes(reader.body), head.words(b"Content-Encoding") if self._settings.decompress else []
        codings += head.words(b"Transfer-Encoding")
        try:
            return coding.decode(body, codings, most) if codings else coding.Decoded(body, None)
        except FetchError as error:
            if not head.is_success:
                return coding.Decoded(b"", None)  # its status is what counts
            error.http_status = head.status
            raise

    def _too_large(self, head: Head, verb: str, size: int) -> Cancelled:
        if self._settings.maxsize:
            return OverMaxsize(verb, size, self._most, head.status)
        option = " (max_bytes)" if self._state.purpose is not Purpose.SITEMAP else ""
        return Cancelled("too_large", f"its body is over {self._most:,} bytes{option}", head.status)


@contextmanager
def spooled(body: bytearray) -> Iterator[None]:
    """`body` is empty meanwhile, unless no file can be written."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(TemporaryFile(buffering=0))
            is_written = file.write(body) == len(body)
        except OSError:
            is_written = False
        if is_written:
            body.clear()
        try:
            yield
        finally:
            if is_written:
                file.seek(0)
                body[:0] = file.readall()
