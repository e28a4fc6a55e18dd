"""A URL's importance, computed as links are found."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from crawlproject.model import Link, Role, UrlRow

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


def link_scores(scoring: Scoring, source: UrlRow, links: Sequence[Link]) -> list[float]:
    """What each link passes on. Images and styles get no share, and a redirect passes on the whole score."""
    asset = Role.ASSET
    urls = [link.url for link in links if link.role is not asset]
    shares = [source.score] * len(urls)
    if urls and not source.redirect_to:
        shares = scoring.share(source.score, source.url, urls)
    if len(urls) == len(links):
        return shares
    remaining = iter(shares)
    return [0.0 if link.role is asset else next(remaining) for link in links]


def new_link_scores(
    scoring: Scoring, source: UrlRow, links: Sequence[Link], earlier: Iterable[Link]
) -> Sequence[float | None]:
    """None for a link that the page had before, or scores would grow with every recrawl."""
    shares, known = link_scores(scoring, source, links), {link.url for link in earlier}
    if not known:
        return shares
    return [None if link.url in known else share for link, share in zip(links, shares, strict=True)]
