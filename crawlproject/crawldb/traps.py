"""Leaves a family of URLs that has stopped giving anything new, and takes it up again if that was a mistake."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from crawlproject.crawldb.commit import UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.refilter import readmit
from crawlproject.model import SKIPPED_STATES, Outcome, SkipReason, Status, UrlRow
from crawlproject.policy.traps.detector import Finding, TrapDetector, blocked_family, family_among, probed_family

_NO_ANSWER = (Status.RETRY, Status.SKIPPED)
_RECOVERED_PAGES = 5
_IN_TRAP = SKIPPED_STATES[SkipReason.TRAP]


class TrapTracker:
    def __init__(self, writer: Writer, config: CrawlConfig) -> None:
        self._writer = writer
        self._config = config
        self._detector = TrapDetector()
        self._findings: dict[str, Finding] = {}  # by key, until the commit is through: a page is observed once
        self._revived: dict[str, set[str]] = {}  # by host: families to take up again
        self._recovered: dict[str, set[str | None]] = {}  # by family: the digests of former copies
        self._left: dict[str, set[str]] = {}  # by host, as the store had them during this commit

    def watch(
        self, unit: UnitOfWork, turns: Iterable[tuple[UrlRow, Outcome]], found: Mapping[str, list[UrlRow]]
    ) -> None:
        for row, outcome in turns:
            if outcome.row.duplicate_of and row.duplicate_of is None and row.digest not in (None, outcome.row.digest):
                self._note_recovery(row)
            if (
                outcome.row.digest is not None
                or outcome.status in _NO_ANSWER
                or not self._config.rules.may_be_trap(row)
            ):
                continue
            new = found.get(row.key, [])
            finding = self._findings.get(row.key)
            if finding is None:
                finding = self._findings[row.key] = self._observe(row, outcome, new)
            for child in new:
                child.barren_hops = finding.barren_hops
            if finding.ended:
                unit.hosts[row.host].traps.update(finding.ended)

    def _note_recovery(self, row: UrlRow) -> None:
        """Copies that have each got a text of their own were a notice, and their family was no trap."""
        if _IN_TRAP in self._writer.entry.counts and (family := family_among(row, self._blocked_families(row.host))):
            texts = self._recovered.setdefault(family, set())
            texts.add(row.digest)
            if len(texts) >= _RECOVERED_PAGES:
                self._revived.setdefault(row.host, set()).add(family)
                del self._recovered[family]

    def _observe(self, row: UrlRow, outcome: Outcome, new: Sequence[UrlRow]) -> Finding:
        any_left = _IN_TRAP in self._writer.entry.counts
        probed = probed_family(row, self._blocked_families(row.host)) if any_left else None
        finding = self._detector.observe(row, outcome, new, read=probed is not None)
        if probed and outcome.status is Status.FETCHED and not finding.barren_hops:
            self._revived.setdefault(row.host, set()).add(probed)
        return finding

    def _blocked_families(self, host: str) -> set[str]:
        if host not in self._left:
            record = self._writer.crawl.hosts.get(host)
            self._left[host] = set(record.traps if record else ())
        return self._left[host]

    def is_readmitted(self, row: UrlRow, outcome: Outcome) -> bool:
        """Was the URL turned away for a family that has been taken up again since?"""
        if outcome.status is not Status.SKIPPED or outcome.reason != SkipReason.TRAP or self._config.rules.judge(row):
            return False
        return blocked_family(row, self._blocked_families(row.host)) is None

    def conclude(self, units: list[UnitOfWork], cutoff: float) -> dict[str, set[str]]:
        """After the commit. Gives all the families that are left, for each host where that has changed."""
        changed = {name for unit in units for name, change in unit.hosts.items() if change.traps}
        for host, families in self._revived.items():
            self._writer.crawl.hosts.drop_traps(host, families)
            skipped = self._writer.crawl.urls.in_states([host], [_IN_TRAP])
            freed = (row for row in skipped if _was_left_with(row, families))
            units += readmit(self._writer, self._config, freed, cutoff)
        changed |= self._revived.keys()
        self._findings, self._revived, self._left = {}, {}, {}
        left = {host: self._blocked_families(host) for host in changed}
        self._left = {}
        return left


def _was_left_with(row: UrlRow, families: Collection[str]) -> bool:
    return row.fetched_at is None and blocked_family(row, families) is not None
