"""An embedding model behind a server that speaks OpenAI's protocol."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from crawlproject.errors import CrawlError
from crawlproject.outputs.embed.model import joined, unit
from crawlproject.outputs.index.server import Answer, Server, encode
from crawlproject.store.vectors import Vector

KEY_VARIABLE = "CRAWLPROJECT_EMBED_KEY"
_TOO_LARGE = (400, 413, 422)
_SHORTEST_CUT = 200  # characters. If so few are refused, their length is not the cause
_CURE = "`embed` takes the API's base URL and a model, as in http://localhost:11434/v1#all-minilm"


class RemoteModel:
    def __init__(self, name: str, ca_file: str | None) -> None:
        url, _, self._model = name.partition("#")
        url = url.rstrip("/").removesuffix("/embeddings")
        self._server = Server("The embedding server", url, ca_file, KEY_VARIABLE)

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        """What is refused as too large is sent in halves: first the batch, and then a text."""
        answer = self._ask(texts, is_patient=True)
        if answer.status not in _TOO_LARGE:
            return self._vectors_in(answer, len(texts))
        if len(texts) > 1:
            return self.embed(texts[: len(texts) // 2]) + self.embed(texts[len(texts) // 2 :])
        [text] = texts
        if len(text) < _SHORTEST_CUT:
            raise self._server.refusal(answer, _CURE)
        middle = text.rfind(" ", len(text) // 3, len(text) // 2) + 1 or len(text) // 2
        return [joined(self.embed([text[:middle], text[middle:]]), [middle, len(text) - middle])]

    def embed_query(self, text: str) -> Vector:
        return self._vectors_in(self._ask([text], is_patient=False), 1)[0]

    def _ask(self, texts: Sequence[str], is_patient: bool) -> Answer:
        body = encode({"model": self._model, "input": list(texts)})
        return self._server.ask("POST", "/embeddings", body, is_patient=is_patient)

    def _vectors_in(self, answer: Answer, count: int) -> list[Vector]:
        rows = _matrix(self._server.member(answer, "data", _CURE))
        if rows is None or len(rows) != count:
            raise CrawlError(f"{self._server.name} did not give one vector of numbers for each text.\n{_CURE}")
        return [unit(row) for row in rows]


def _matrix(items: Any) -> Vector | None:
    try:
        ordered = sorted(items, key=lambda item: item.get("index", 0))
        rows = np.array([item["embedding"] for item in ordered], np.float32)
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
    return rows if rows.ndim == 2 and rows.size and np.isfinite(rows).all() else None
