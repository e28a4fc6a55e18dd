"""PageRank, which is Nutch's LinkRank, over a graph that is held in pieces."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DAMPING = 0.85
_TOLERANCE = 1e-6  # of the mean change in a step
_MOST_STEPS = 100  # each leaves at most DAMPING of the error


class Edges(NamedTuple):
    """The links of some pages, which are known by number. It takes four bytes for a link."""

    sources: NDArray[np.int32]  # each once
    degrees: NDArray[np.int32]  # how many links each has; never 0
    targets: NDArray[np.int32]  # the first source's, then the second's


def pagerank(size: int, pieces: Sequence[Edges]) -> NDArray[np.float64]:
    """Each page's rank, scaled to a mean of 1. A page with no link spreads its rank over all pages."""
    ranks = np.ones(size)
    for _ in range(_MOST_STEPS if size else 0):
        received = np.zeros(size)
        for sources, degrees, targets in pieces:
            np.add.at(received, targets, np.repeat(DAMPING * ranks[sources] / degrees, degrees))
        received += 1 - received.mean()
        change = np.abs(received - ranks).mean()
        ranks = received
        if change < _TOLERANCE:
            break
    return ranks
