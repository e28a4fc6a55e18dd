"""What is needed of an embedding model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from crawlproject.store.vectors import Vector


class Model(Protocol):
    """Its vectors have length 1. It reads all of a text, however long, and raises CrawlError if it cannot go on."""

    def embed(self, texts: Sequence[str]) -> list[Vector]: ...

    def embed_query(self, text: str) -> Vector: ...


def unit(vector: Vector) -> Vector:
    return (vector / (np.linalg.norm(vector) or 1.0)).astype(np.float32)


def joined(parts: Sequence[Vector], lengths: Sequence[int]) -> Vector:
    """The vector of a text that was too long to be read at once."""
    return unit(np.average(np.array(parts), axis=0, weights=lengths))
