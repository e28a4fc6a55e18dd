"""A small neural network that gives each passage of a page the probability that it is main content.

Passages and the blocks around them exchange what they know, twice, and so do the passages of one slot.
 `python -m benchmarks.train_content` makes the
weights.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import chain, repeat
from typing import Any

# The matrices are tiny, so more threads would only spin, each with its own reserve of memory.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from crawlproject.extract.html.features import Array, Features, features_of
from crawlproject.extract.html.outline import Outline
from crawlproject.extract.html.repeats import Slots

WEIGHTS = files(__package__) / "classifier.npz"
ROUNDS = 2
_NEARBY = 6  # passages
_RECALL_WEIGHT = 1.5  # β² of the F-measure: losing content is worse than keeping furniture
_SURELY_NOT, _SURELY, _BEYOND_DOUBT = 0.1, 0.6, 0.97


class Pick:
    """Gives each row another row's values."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    def __call__(self, values: Array) -> Array:
        return values.take(self.rows, axis=0)


class Mean:
    """The weighted means of ranges of rows. It takes the running sums of the weighted rows, which several share."""

    def __init__(self, starts: Array, ends: Array, weights: Array) -> None:
        self.starts, self.ends, self.weights = starts, ends, weights
        self.scale = 1 / (range_sums(running_sums(weights), starts, ends) + 1)

    def __call__(self, sums: Array) -> Array:
        means: Array = range_sums(sums, self.starts, self.ends) * self.scale
        return means


class Cover:
    """For each passage, the sum of the rows of the ranges that hold it."""

    def __init__(self, starts: Array, ends: Array, count: int) -> None:
        self.starts, self.ends = starts, ends
        edges = np.concatenate([starts, ends])
        self._order = np.argsort(edges, kind="stable")
        self._passed = np.searchsorted(edges[self._order], np.arange(count), "right")

    def __call__(self, values: Array) -> Array:
        return running_sums(np.concatenate([values, -values])[self._order])[self._passed]


class SlotMean:
    """For each passage, the weighted mean of the rows of its slot."""

    def __init__(self, slots: Array, weights: Array) -> None:
        self.slots, self.weights = slots, weights
        counts = np.bincount(slots)
        self._order, self._starts = np.argsort(slots, kind="stable"), np.cumsum(counts) - counts
        self.scale = 1 / self.totals(weights)

    def totals(self, values: Array) -> Array:
        totals: Array = np.add.reduceat(values.take(self._order, axis=0), self._starts)
        return totals

    def __call__(self, weighted: Array) -> Array:
        means: Array = self.totals(weighted) * self.scale
        return means.take(self.slots, axis=0)


def running_sums(values: Array) -> Array:
    sums = np.zeros((len(values) + 1, values.shape[1]), np.float32)
    np.cumsum(values, axis=0, out=sums[1:])
    return sums


def range_sums(sums: Array, starts: Array, ends: Array) -> Array:
    differences: Array = sums.take(ends, axis=0) - sums.take(starts, axis=0)
    return differences


class Graph:
    """Whom each passage and each group hears from."""

    def __init__(self, page: Features) -> None:
        count = len(page.sizes)
        self.weights = weights = np.sqrt(page.sizes, dtype=np.float32)[:, None]
        at, parents = np.arange(count), page.passage_parents
        self.members = Mean(page.starts, page.ends, weights)
        self.parent = Pick(page.group_parents)
        self.above = [Pick(parents), Pick(page.group_parents[parents]), Pick(at * 0)]
        self.ancestors = Cover(page.starts, page.ends, count)
        self.beside = [Pick(np.maximum(at - 1, 0)), Pick(np.minimum(at + 1, count - 1))]
        self.alike = SlotMean(page.slots, weights)
        self.nearby = [
            Mean(np.maximum(at - _NEARBY, 0), at, weights),
            Mean(at + 1, np.minimum(at + 1 + _NEARBY, count), weights),
        ]


def forward(weights: Mapping[str, Array], page: Features, graph: Graph, embedded: Array) -> tuple[Array, list[Array]]:
    """The passages' log-odds, and each layer's input and output, which training needs."""
    count = len(page.sizes)
    passages = np.maximum(page.passages @ weights["passages"] + weights["passages bias"] + embedded[:count], 0)
    groups = np.maximum(page.groups @ weights["groups"] + weights["groups bias"] + embedded[count:], 0)
    trace = [passages, groups]
    for n in range(ROUNDS):
        weighted = passages * graph.weights
        sums = running_sums(weighted)
        up = np.concatenate([groups, graph.members(sums), graph.parent(groups)], axis=1)
        groups = np.maximum(groups + up @ weights[f"up {n}"] + weights[f"up {n} bias"], 0)
        heard = [graph.ancestors(groups) / 4, *(pick(groups) for pick in graph.above)]
        heard += [
            *(pick(passages) for pick in graph.beside),
            *(mean(sums) for mean in graph.nearby),
            graph.alike(weighted),
        ]
        down = np.concatenate([passages, *heard], axis=1)
        passages = np.maximum(passages + down @ weights[f"down {n}"] + weights[f"down {n} bias"], 0)
        trace += [up, groups, down, passages]
    return passages @ weights["out"] + weights["out bias"], trace


def look_up(known: Mapping[Any, int], lists: Sequence[Sequence[Any]]) -> tuple[Array, Array]:
    """The numbers of the known words in these lists, and the list that each is in."""
    numbers = np.fromiter(map(known.get, chain.from_iterable(lists), repeat(-1)), np.intp)
    is_known = numbers >= 0
    return numbers[is_known], np.repeat(np.arange(len(lists)), list(map(len, lists)))[is_known]


def add_rows(values: Array, rows: Array, count: int) -> Array:
    """Sums the values that belong to each row. This is many times quicker than `np.add.at`."""
    width = values.shape[1]
    cells = (rows[:, None] * width + np.arange(width)).ravel()
    return np.bincount(cells, values.ravel(), count * width).astype(np.float32).reshape(count, width)


class Classifier:
    def __init__(self, weights: Mapping[str, Array], names: Sequence[str], words: Sequence[bytes]) -> None:
        self.weights = weights
        self._names = {name: number for number, name in enumerate(names)}
        self._words = {word: number for number, word in enumerate(words, len(names))}

    @classmethod
    def trained(cls) -> Classifier:
        with WEIGHTS.open("rb") as file:
            stored = dict(np.load(file))
        square = np.ones((256, 256), np.float32)
        np.matmul(square, square)  # so that OpenBLAS maps its buffer now, and not under a later page's limit on memory
        names, words = stored.pop("names").tolist(), stored.pop("words").tolist()
        return cls({name: array.astype(np.float32) for name, array in stored.items()}, names, words)

    def tokens(self, page: Features) -> tuple[Array, Array]:
        """The numbers of the page's known names and words, and the row that each belongs to."""
        of_kinds, owners = look_up(self._names, page.names)
        counts = np.bincount(owners, minlength=len(page.names))
        lengths = counts[page.block_kinds]
        shifts = (np.cumsum(counts) - counts)[page.block_kinds] - (np.cumsum(lengths) - lengths)
        names = of_kinds[np.arange(lengths.sum()) + np.repeat(shifts, lengths)]
        words, word_rows = look_up(self._words, page.words)
        return np.concatenate([names, words]), np.concatenate([np.repeat(page.block_rows, lengths), word_rows])

    def probabilities(self, page: Features) -> Array:
        numbers, rows = self.tokens(page)
        summed = add_rows(self.weights["tokens"].take(numbers, axis=0), rows, len(page.sizes) + len(page.starts))
        odds, _ = forward(self.weights, page, Graph(page), summed @ self.weights["embed"])
        probabilities: Array = (1 + np.tanh(odds / 2)) / 2
        return probabilities

    def classify(
        self, outline: Outline, slots: Slots, title: str, description: str, hints: Sequence[str]
    ) -> tuple[list[bool], range]:
        """Which passages to keep, and the span from the first to the last of which the network is sure."""
        page = features_of(outline, slots, title, description, hints)
        probabilities = self.probabilities(page)
        sure = np.flatnonzero(probabilities >= min(_BEYOND_DOUBT, probabilities.max()))
        return most_likely(probabilities, page.sizes).tolist(), range(sure[0], sure[-1] + 1)


def most_likely(probabilities: Array, sizes: Array) -> Array:
    """The choice with the best expected F-measure. So a page on which the network is unsure keeps more."""
    order = np.argsort(-probabilities, kind="stable")
    expected = np.cumsum((probabilities * sizes)[order])
    scores = expected / (np.cumsum(sizes[order]) + _RECALL_WEIGHT * expected[-1])
    kept: Array = probabilities >= np.clip(probabilities[order[np.argmax(scores)]], _SURELY_NOT, _SURELY)
    return kept
