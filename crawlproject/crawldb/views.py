"""Learns from samples which shapes of URL are only views of known pages, and takes that back if it was a mistake."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cachetools import LRUCache

from crawlproject import limits
from crawlproject.crawldb.commit import UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.refilter import readmit
from crawlproject.model import SKIPPED_STATES, Outcome, Role, SkipReason, Status, UrlRow, Via
from crawlproject.policy.url_patterns import is_from_data, pattern_of, shape_of
from crawlproject.policy.urls import key_of
from crawlproject.policy.views import shapes
from crawlproject.policy.views.shapes import ViewEvidence
from crawlproject.store.views import add_view, documents_matching, drop_views

_SHAPES_KEPT = 20_000
_HOSTS_KEPT = 5000
_DOCUMENTS_CHECKED = 20
_DATA_HOPS = 10
_AS_VIEW = SKIPPED_STATES[SkipReason.VIEW]

_Shape = tuple[str, str]  # a host and a shape


@dataclass(slots=True)
class _Samples:
    sources: dict[str, str] = field(default_factory=dict)  # by key: the page that links to it, or itself for data
    is_settled: bool = False


class ViewTracker:
    """One sample that is a page, or leads to a new one, clears its whole shape."""

    def __init__(self, writer: Writer, config: CrawlConfig) -> None:
        self._writer = writer
        self._crawl = writer.crawl
        self._config = config
        self._samples: LRUCache[_Shape, _Samples] = LRUCache(_SHAPES_KEPT)
        self._views: LRUCache[str, dict[str, str]] = LRUCache(_HOSTS_KEPT)  # as the store had them
        self._credited: LRUCache[str, bool] = LRUCache(_SHAPES_KEPT)  # URLs of data that has led to a page
        # These last until the commit is through.
        self._ripe: dict[_Shape, _Samples] = {}
        self._cleared: set[_Shape] = set()
        self._new_documents: list[UrlRow] = []

    def watch(self, turns: Iterable[tuple[UrlRow, Outcome]], found: Mapping[str, list[UrlRow]]) -> None:
        """Safe to repeat."""
        for row, outcome in turns:
            if not outcome.requested or not self._config.rules.leaves_out_views(row):
                continue
            if row.readable and not outcome.row.document:  # `document` is settled only when the row is written
                self._new_documents.append(row)
            shape = shape_of(row)
            if shape is None or not shapes.is_sample(row, shape):
                continue
            new = () if is_from_data(row) else found.get(row.key, ())  # what data names may be only more data
            if outcome.links_ahead or any(_is_discovery(child, shape) for child in new):
                self._clear((row.host, shape))
            elif outcome.row.fetched_at is None and shapes.has_answered(row):
                self._add_sample(row, shape)

    def _add_sample(self, row: UrlRow, shape: str) -> None:
        samples = self._samples.setdefault((row.host, shape), _Samples())
        if samples.is_settled or len(samples.sources) > 10 * shapes.SAMPLES:
            return
        samples.sources[row.key] = row.url if is_from_data(row) else row.referrer or ""
        if len(set(samples.sources.values())) >= (shapes.DATA_SAMPLES if is_from_data(row) else shapes.SAMPLES):
            self._ripe[row.host, shape] = samples

    def _clear(self, shape: _Shape) -> None:
        self._samples[shape] = _Samples(is_settled=True)
        self._cleared.add(shape)

    def is_readmitted(self, row: UrlRow, outcome: Outcome) -> bool:
        """Was the URL turned away as a view, and has its shape been cleared, or a sitemap listed it, since?"""
        if outcome.status is not Status.SKIPPED or outcome.reason != SkipReason.VIEW or self._config.rules.judge(row):
            return False
        if self._config.rules.judge_shape(row, self._views_of(row.host)) is None:
            self._views.pop(row.host)  # another worker may have learned the shape
        return self._config.rules.judge_shape(row, self._views_of(row.host)) is None

    def conclude(self, units: list[UnitOfWork], cutoff: float) -> dict[str, dict[str, str]]:
        """After the commit. Gives all the views, with their evidence, for each host where they have changed."""
        for row in self._new_documents:
            if row.document:
                self._note_document(row)
        changed = self._readmit_cleared(units, cutoff)
        for (host, shape), samples in self._ripe.items():
            if (host, shape) not in self._cleared and (evidence := self._verdict(host, shape, samples)):
                add_view(self._crawl, host, shape, evidence)
                changed.add(host)
            self._samples[host, shape] = _Samples(is_settled=True)
        self._ripe, self._cleared, self._new_documents = {}, set(), []
        for host in changed:
            self._views.pop(host, None)
        return {host: self._views_of(host) for host in changed}

    def _note_document(self, row: UrlRow) -> None:
        shape = shape_of(row)
        if shape and shape in self._views_of(row.host) and self._evidence(row, shape) is None:
            self._clear((row.host, shape))
        source: UrlRow | None = row
        for _ in range(_DATA_HOPS):  # all the data on the way to a page was worth reading
            if source is None or not (is_from_data(source) or source.via is Via.REDIRECT):
                break
            if is_from_data(source) and (shape := shape_of(source)):
                self._clear((source.host, shape))
            if source.referrer is None or source.referrer in self._credited or source.depth == 0:
                break
            referrer = source.referrer
            source = self._crawl.urls.get(key_of(referrer))
            self._credited[referrer] = True

    def _verdict(self, host: str, shape: str, samples: _Samples) -> str | None:
        kinds = Counter(self._evidence(row, shape) for row in self._crawl.urls.get_many(samples.sources))
        if None in kinds or not kinds or len(self._views_of(host)) >= limits.VIEWS_PER_HOST:
            return None
        # An earlier run, or a sitemap, may have found a page of this shape.
        others = documents_matching(self._crawl, host, pattern_of(shape), _DOCUMENTS_CHECKED)
        if any(row.key not in samples.sources and self._evidence(row, shape) is None for row in others):
            return None
        what = " or ".join(str(kind) for kind, _ in kinds.most_common())
        return f"{kinds.total()} URLs of the shape {shape} were {what}, and led to no new page"

    def _evidence(self, row: UrlRow, shape: str) -> ViewEvidence | None:
        return shapes.evidence_of(row, shape, self._repeats_referrer)

    def _repeats_referrer(self, row: UrlRow) -> bool:
        own, referrer = (self._crawl.pages.get(key) for key in (row.key, key_of(row.referrer or row.url)))
        return own is not None and referrer is not None and shapes.repeats(own.text, referrer.text)

    def _views_of(self, host: str) -> dict[str, str]:
        if host not in self._views:
            record = self._crawl.hosts.get(host)
            self._views[host] = record.views if record else {}
        return self._views[host]

    def _readmit_cleared(self, units: list[UnitOfWork], cutoff: float) -> set[str]:
        """The rows come first, so that a crash leaves none skipped for a shape that is no longer on record."""
        by_host = defaultdict(set)
        for host, shape in self._cleared:
            if shape in self._views_of(host):
                by_host[host].add(shape)
        for host, cleared in by_host.items():
            skipped = self._crawl.urls.in_states([host], [_AS_VIEW])
            units += readmit(self._writer, self._config, (row for row in skipped if shape_of(row) in cleared), cutoff)
            drop_views(self._crawl, host, cleared)
        return set(by_host)


def _is_discovery(new: UrlRow, shape: str) -> bool:
    """A history page's revisions are none, and neither is the next URL of the same shape."""
    if new.status is Status.SKIPPED or new.role is Role.SCRIPT:
        return False
    own = shape_of(new)
    return own is None or not (own == shape or shapes.names_a_view(own))
