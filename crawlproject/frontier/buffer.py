"""What is waiting to be written to the store."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from crawlproject.crawldb.updatedb import LinkBatch
from crawlproject.fetch.budgets import BYTES_PER_LINK, size_of_capture, size_of_content, size_of_links
from crawlproject.fetch.context import RunStatus
from crawlproject.fetch.masking import mask_outcome, masked_links
from crawlproject.limits import MIB
from crawlproject.model import Outcome, Seed
from crawlproject.policy.credentials import SecretMask

_FLUSH_BYTES = 10 * MIB
_FULL_BYTES = 44 * MIB
_BYTES_PER_ITEM = 2000
_BYTES_PER_OUTCOME = 16_000  # more than it takes up, so that a batch of small pages is not too long

PART_LINKS = 2500  # their rows are written in about a tenth of a second
_POLL_SECONDS = 0.01


@dataclass(slots=True)
class Batch:
    outcomes: list[Outcome] = field(default_factory=list)
    link_batches: list[LinkBatch] = field(default_factory=list)
    seeds: list[Seed] = field(default_factory=list)
    items: dict[str, list[Any]] = field(default_factory=dict)  # by the key of their row
    fed_by: str | None = None  # the process whose feeds have the items already
    first_writes: list[Callable[[], None]] = field(default_factory=list)  # the store's thread runs these before it
    size: int = 0  # roughly, in memory


class WriteBuffer:
    def __init__(self, flush: Callable[[], None], on_written: Callable[[], None], mask: SecretMask) -> None:
        self._mask = mask
        self._on_written = on_written
        self._flush = flush
        self._batch = Batch()
        self._writing = 0
        self._fed_by: str | None = None

    def note_feeder(self, name: str) -> None:
        self._fed_by = name

    def __bool__(self) -> bool:
        return self._batch.size > 0

    @property
    def size(self) -> int:
        return self._batch.size + self._writing

    @property
    def batched_links(self) -> int:
        """Those that wait for the next commit."""
        return sum(len(link_batch.links) for link_batch in self._batch.link_batches)

    @property
    def is_full(self) -> bool:
        """The store is slower than the network, so fetching must wait for it."""
        return self.size >= _FULL_BYTES

    def add(self, outcome: Outcome) -> None:
        if self._mask:
            mask_outcome(outcome, self._mask)
        self._batch.outcomes.append(outcome)
        response = size_of_capture(outcome.capture) if outcome.capture else 0
        content = size_of_content(outcome.page) if outcome.page else 0
        self._grow(_BYTES_PER_OUTCOME + response + content + size_of_links(outcome.links))

    def add_items(self, key: str, items: list[Any]) -> None:
        self._batch.items[key] = items
        self._grow(_BYTES_PER_ITEM * len(items))

    def write_first(self, write: Callable[[], None]) -> None:
        """Have the store's thread call it before the next commit. It must be safe to repeat."""
        self._batch.first_writes.append(write)

    def add_link_batch(self, link_batch: LinkBatch) -> None:
        if self._mask:
            link_batch = replace(link_batch, links=masked_links(link_batch.links, self._mask))
        self._batch.link_batches.append(link_batch)
        self._grow(size_of_links(link_batch.links))

    def add_seed(self, seed: Seed) -> None:
        self._batch.seeds.append(seed)
        self._grow(BYTES_PER_LINK + len(seed.url) + len(seed.request or ""))
        self._flush()

    def _grow(self, size: int) -> None:
        self._batch.size += size
        if self._batch.size >= _FLUSH_BYTES:
            self._flush()

    def take(self) -> Batch:
        """Hand over the batch. It counts towards `is_full` until `note_written`."""
        batch, self._batch = self._batch, Batch()
        self._writing, batch.fed_by = batch.size, self._fed_by
        return batch

    def note_written(self) -> None:
        self._writing = 0
        self._on_written()


class LinkBatchQueue:
    """Hands long lists of links to the store a part at a time. All hosts wait for each commit, so none may be long."""

    def __init__(self, buffer: WriteBuffer, status: RunStatus, request_sync: Callable[[], None]) -> None:
        self._buffer = buffer
        self._status = status
        self._request_sync = request_sync
        self._turn = asyncio.Lock()  # it is fair, so several long lists go forward together

    async def add(self, part: LinkBatch) -> None:
        """Waits for a commit that has room for it."""
        async with self._turn:
            while self._buffer.batched_links >= PART_LINKS and self._status.error is None:
                self._request_sync()
                await asyncio.sleep(_POLL_SECONDS)
            self._buffer.add_link_batch(part)
