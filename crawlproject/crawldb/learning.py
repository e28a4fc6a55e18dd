"""Shows each commit's answers to the learner, stores what it learns, and takes back what a sample disproves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

from cachetools import LRUCache

from crawlproject import limits
from crawlproject.crawldb.commit import UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.dedup import deduplicate, deduplicate_rest
from crawlproject.crawldb.refilter import readmit
from crawlproject.model import SKIPPED_STATES, Outcome, Rejection, SkipReason, Status, UrlRow, Via
from crawlproject.policy.learning.evidence import Source
from crawlproject.policy.learning.learner import Finding, Learner
from crawlproject.policy.learning.lessons import Evidence
from crawlproject.policy.url_patterns import Kind, Pattern, folder_patterns, is_from_data, list_of, view_patterns
from crawlproject.policy.urls import key_of, path_of, without_params

_HOSTS_KEPT = 5000
_DATA_KEPT = 20_000
_DATA_HOPS = 10
_NO_ANSWER = (Status.RETRY, Status.SKIPPED)
_LEARNED = (SkipReason.TRAP, SkipReason.VIEW, SkipReason.ACTION, SkipReason.GUESS)


class Learning:
    def __init__(self, writer: Writer, config: CrawlConfig) -> None:
        self._writer = writer
        self._crawl = writer.crawl
        self._config = config
        self._learner = Learner(lambda: config.rules, self._source_of)
        self._lessons: LRUCache[str, dict[str, Rejection]] = LRUCache(_HOSTS_KEPT)  # by host, as the store had them
        self._credited: LRUCache[str, bool] = LRUCache(_DATA_KEPT)  # URLs of data that has led to a page
        # These last until the commit is through, since it may be repeated and an answer must count once.
        self._findings: dict[str, tuple[UrlRow, Finding]] = {}  # by key
        self._samples: dict[str, bool] = {}  # by the key of a row that was turned away: is it a sample?
        self._stale_hosts: set[str] = set()  # whose owner has other lessons than the store

    def is_readmitted(self, row: UrlRow, outcome: Outcome) -> bool:
        """Is a URL that was turned away for a lesson to be requested after all? It may be chosen as a sample here."""
        rules = self._config.rules
        if outcome.status is not Status.SKIPPED or outcome.reason not in _LEARNED or rules.judge(row):
            return False
        if not rules.left_patterns(row, self._lessons_of(row.host)) and row.host not in self._stale_hosts:
            self._lessons.pop(row.host)  # another worker may have learned more
            self._stale_hosts.add(row.host)
        left = rules.left_patterns(row, self._lessons_of(row.host))
        if not left:
            return True
        if self._is_view_of_revision(row, left):
            return row.sample
        if row.key not in self._samples:
            self._samples[row.key] = self._is_only_address(row, left) or self._learner.wants_sample(row, left)
        row.sample = row.sample or self._samples[row.key]
        return row.sample

    def _is_view_of_revision(self, row: UrlRow, left: list[Pattern]) -> bool:
        """A tag's own history says nothing about the histories of files, so it would be a misleading sample."""
        if left[0].kind is not Kind.SHAPE or row.referrer is None:
            return False
        lessons = self._lessons_of(row.host)
        return any(folder.name in lessons for folder in folder_patterns(path_of(row.referrer)))

    def _is_only_address(self, row: UrlRow, left: list[Pattern]) -> bool:
        """A query that other paths ignore is needless only if the crawl knows the URL without it.

        A list's later page may spell its first in another order, but was itself reached from that first.
        """
        if not all(pattern.is_query_on_any_path or pattern.is_first_page for pattern in left):
            return False
        is_paged = left[0].is_first_page
        plain = without_params(row.url, [left[0].name[3:].partition("=")[0] if is_paged else "*"])
        return self._crawl.urls.get(key_of(plain)) is None and not (is_paged and list_of(row.referrer or row.url))

    def watch(
        self, unit: UnitOfWork, turns: Iterable[tuple[UrlRow, Outcome]], found: Mapping[str, list[UrlRow]]
    ) -> None:
        """Safe to repeat."""
        changed = []
        for row, outcome in turns:
            if outcome.status in _NO_ANSWER or not outcome.requested or row.request is not None:
                continue
            is_first, new = outcome.row.digest is None, found.get(row.key, [])
            is_same = (row.digest, row.readable) == (outcome.row.digest, outcome.row.readable)
            if not is_first and (is_same or outcome.row.document):
                continue
            if row.key not in self._findings:
                self._findings[row.key] = row, self._observe(row, outcome, new)
            _, finding = self._findings[row.key]
            for child in new if is_first else ():
                child.barren_hops = finding.barren_hops
            if _apply_view(row, finding.views.get(row.key)):
                changed.append(row)
        if changed:
            deduplicate(unit, changed)

    def _observe(self, row: UrlRow, outcome: Outcome, new: list[UrlRow]) -> Finding:
        lessons = self._lessons_of(row.host)
        if outcome.row.digest is None:
            return self._learner.observe(row, outcome, new, lessons)
        return self._learner.observe_change(row, outcome, outcome.row.duplicate_of is not None, lessons)

    def conclude(self, units: list[UnitOfWork], cutoff: float) -> dict[str, dict[str, Rejection]]:
        """After the commit. Gives all the lessons of each host where they have changed."""
        learned: defaultdict[str, dict[str, Rejection]] = defaultdict(dict)
        disproved: defaultdict[str, set[str]] = defaultdict(set)
        earlier_samples: dict[str, Evidence] = {}
        for row, finding in self._findings.values():
            if finding.learned:
                learned[row.host] = finding.learned | learned[row.host]
            earlier_samples |= {key: evidence for key, evidence in finding.views.items() if key != row.key}
            if finding.disproved:
                disproved[row.host] |= finding.disproved
            for host, pattern in self._data_behind(row) if row.readable else ():
                self._learner.vouch_for(host, pattern)
                disproved[host].add(pattern)
        changed = self._stale_hosts
        changed |= {host for host, lessons in learned.items() if self._add(host, lessons, disproved.get(host, set()))}
        changed |= {host for host, patterns in disproved.items() if self._take_back(host, patterns, units, cutoff)}
        if earlier_samples:
            withdrawals = self._writer.commit(partial(_withdraw, earlier_samples), cutoff)
            deduplicate_rest(self._writer, withdrawals)
        self._findings, self._samples, self._stale_hosts = {}, {}, set()
        return {host: dict(self._lessons_of(host)) for host in changed}

    def _add(self, host: str, learned: Mapping[str, Rejection], disproved: set[str]) -> bool:
        lessons = self._lessons_of(host)
        known = len(lessons)
        for pattern, lesson in learned.items():
            has_room = lesson.reason is SkipReason.TRAP or len(lessons) < limits.VIEWS_PER_HOST
            if has_room and pattern not in lessons and pattern not in disproved:
                self._crawl.hosts.add_lesson(host, pattern, lesson)
                lessons[pattern] = lesson
        return len(lessons) > known

    def _take_back(self, host: str, patterns: set[str], units: list[UnitOfWork], cutoff: float) -> bool:
        """The rows come first, so that a crash leaves none skipped for a lesson that is no longer on record."""
        lessons, rules = self._lessons_of(host), self._config.rules
        wrong = {pattern: lessons[pattern] for pattern in patterns if pattern in lessons}
        if not wrong:
            return False
        skipped = self._crawl.urls.in_states([host], {SKIPPED_STATES[lesson.reason] for lesson in wrong.values()})
        freed = (row for row in skipped if row.fetched_at is None and rules.left_patterns(row, wrong))
        units += readmit(self._writer, self._config, freed, cutoff)
        self._crawl.hosts.drop_lessons(host, wrong)
        self._lessons.pop(host, None)
        return True

    def _data_behind(self, row: UrlRow) -> list[tuple[str, str]]:
        """The hosts and patterns of the data on the way to a page. All of it was worth reading."""
        patterns: list[tuple[str, str]] = []
        source: UrlRow | None = row
        for _ in range(_DATA_HOPS):
            if source is None or not (is_from_data(source) or source.via is Via.REDIRECT):
                break
            if is_from_data(source) and (source is not row or row.view is None):
                patterns += [(source.host, pattern.name) for pattern in view_patterns(source)]
            referrer = source.referrer
            if referrer is None or referrer in self._credited or source.depth == 0 or row.view is not None:
                break
            source = self._crawl.urls.get(key_of(referrer))
            self._credited[referrer] = True
        return patterns

    def _lessons_of(self, host: str) -> dict[str, Rejection]:
        if host not in self._lessons:
            record = self._crawl.hosts.get(host)
            self._lessons[host] = record.lessons if record else {}
        return self._lessons[host]

    def _source_of(self, url: str) -> Source:
        page = self._crawl.pages.get(key_of(url))
        return Source(page.text, page.content) if page else Source()


def _apply_view(row: UrlRow, evidence: Evidence | None) -> bool:
    """True if the row has changed. A copy of the page that links to it stays a duplicate, which says more."""
    is_needless = not row.readable or (row.duplicate_of is not None and row.duplicate_of == row.referrer)
    view = None if evidence is None or is_needless else evidence.value
    if view == row.view:
        return False
    row.view = view
    if view is not None and row.duplicate_of is not None:
        row.duplicate_of = None
        row.status = Status.FETCHED if row.status is Status.DUPLICATE else row.status
    return True


def _withdraw(samples: Mapping[str, Evidence], unit: UnitOfWork) -> None:
    """Samples make no document once their kind is known."""
    unit.load(samples)
    deduplicate(unit, [row for row in list(unit.rows.values()) if _apply_view(row, samples[row.key])])
