"""An output that the user names in CRAWLPROJECT_OUTPUTS. docs/reference/outputs.md states what it must do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from crawlproject.errors import CrawlError, UsageError
from crawlproject.model import UrlRow
from crawlproject.outputs.chunks.chunk import Chunk
from crawlproject.outputs.index.target import Parcel, Rejections

SETTING = "CRAWLPROJECT_OUTPUTS"


class OwnOutput:
    """A `Target`, or a `ChunkStore` if it says so."""

    takes_anchors = False
    takes_markdown = True

    def __init__(self, output: Any) -> None:
        self._output = output
        path = f"{type(output).__module__}.{type(output).__qualname__}"
        self.name = f"{path} ({output.name})" if getattr(output, "name", None) else path
        self.takes_chunks = bool(getattr(output, "chunks", False))
        for method in ("write(chunks)", "delete(ids)") if self.takes_chunks else ("write(documents)", "delete(urls)"):
            if not callable(getattr(output, method.partition("(")[0], None)):
                raise UsageError(f"{SETTING}: {path} needs a method {method}.")

    def open(self, for_chunks: bool = False) -> None:
        pass

    def count(self) -> None:
        return None

    def write(self, parcels: Sequence[Parcel]) -> Rejections:
        reasons = self._call("write", [parcel.document for parcel in parcels])
        return {row.key: reasons[row.url] for row, _ in parcels if row.url in reasons}

    def delete(self, rows: Sequence[UrlRow]) -> Rejections:
        reasons = self._call("delete", [row.url for row in rows])
        return {row.key: reasons[row.url] for row in rows if row.url in reasons}

    def write_chunks(self, chunks: Sequence[Chunk]) -> Rejections:
        return self._call("write", list(chunks))

    def delete_chunks(self, ids: Sequence[str]) -> Rejections:
        return self._call("delete", list(ids))

    def flush(self) -> None:
        pass

    def _call(self, method: str, batch: list[Any]) -> dict[str, str]:
        try:
            reasons = getattr(self._output, method)(batch)
        except Exception as error:
            place = error.__traceback__
            while place and place.tb_next:
                place = place.tb_next
            line = f" ({place.tb_frame.f_code.co_filename}, line {place.tb_lineno})" if place else ""
            raise CrawlError(f"{self.name} failed in {method}: {error!r}{line}") from None
        if reasons is not None and not isinstance(reasons, Mapping):
            raise CrawlError(f"{self.name}: {method} must return None, or a dict of reasons by rejected URL or id.")
        return {name: str(reason) for name, reason in (reasons or {}).items()}
