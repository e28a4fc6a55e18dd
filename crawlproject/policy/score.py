"""A URL's importance, computed as links are found."""

from typing import Protocol

SEED_SCORE = 1.0
SITEMAP_SCORE = 0.1  # for an entry of priority 1: below the seeds, and among the links of a home page


class Scoring(Protocol):
    def share(self, score: float, source: str, targets: list[str]) -> list[float]:
        """What each of a page's links adds to its target's score."""


class Opic:
    """On-line page importance: a page passes its score on, in equal parts, to the pages it links to."""

    DAMPING = 0.85  # or a chain of single links would stay ahead of everything else

    def share(self, score: float, source: str, targets: list[str]) -> list[float]:
        return [score * self.DAMPING / len(targets)] * len(targets)
