"""Counts, for each pattern of URL, the answers in a row that gave nothing new.

A pattern is left out when that run is long enough. How long depends on the evidence: one redirect to a sign-in page, a
few views of a known page, or fifty barren pages. It goes on being sampled, and one real page takes it back.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache

from crawlproject.model import Outcome, Page, Rejection, Role, Status, UrlRow
from crawlproject.policy.learning.evidence import (
    NO_SOURCE,
    Sample,
    Source,
    is_sorting,
    is_telling,
    items_of,
    permalinks_of,
)
from crawlproject.policy.learning.lessons import Evidence, lesson_from, permalink_lesson, trap_lesson
from crawlproject.policy.learning.novelty import News, Novelty
from crawlproject.policy.link_words import parts_of
from crawlproject.policy.scope import Rules
from crawlproject.policy.url_patterns import (
    Kind,
    Pattern,
    family_of,
    folder_patterns,
    has_hash,
    is_from_data,
    list_of,
    masked,
    masked_path,
    names_a_view,
    own_family,
    wider_families,
)
from crawlproject.policy.urls import key_of, path_of, target_of

# The runs that leave a pattern out.
_SURE_RUN = 2  # of views that are named as such
_SHORT_RUN = 3  # of forms, feeds and misses, and of parameters, whose other values are sampled anyway
_VIEW_RUN = 5
_DATA_RUN = 10
_TRAP_RUN = 50
_WIDER_RUN = 100  # each with new links
_MOST_PATIENCE = 16  # the factor by which real pages may lengthen a view's run. One more, and it is never left out

# Sampling of what is left out.
_FIRST_GAP, _LONGEST_GAP = 10, 160  # between samples. It grows fourfold, and starts long after sure evidence
_SHARE_OF_MADE_UP = 0.1  # a view that only a barren page links to counts for this much of the gap
_UNLIKE_LABELS = 3
_UNLIKE_PATHS = 30
_UNLIKE_WORDS = 8  # values of a parameter, on each path
_UNLIKE_FIGURES = 1  # its other values, on all paths

_DRY_RUN = 10  # a link into a family that has given no text for this long is no discovery
_LONGEST_REST = 31  # a productive family has one page in 32 read, since reading costs as much as parsing
_FEW_PAGES = 4  # a family no larger is read at the pace of its host
_MANY_VARIANTS = 3
_RECOVERED_PAGES = 5
_PATTERNS_KEPT = 20_000
_LISTS_KEPT = 2000
_SAMPLES_KEPT = 100
_DATA_READ = 20_000
_LOADED = (Role.SCRIPT, Role.ASSET)
_TRAPS = (Kind.FAMILY, Kind.WIDER)
_FIGURE = re.compile(r"\d+")
_SURE = (Evidence.FORMAT, Evidence.REVISION, Evidence.DATA)

Lessons = Mapping[str, Rejection]


@dataclass(slots=True)
class Finding:
    """What one answer has taught."""

    barren_hops: int = 0  # for the URLs that were first found on the page
    learned: dict[str, Rejection] = field(default_factory=dict)  # by pattern
    disproved: set[str] = field(default_factory=set)  # patterns
    views: dict[str, Evidence] = field(default_factory=dict)  # by key: samples that are to make no document


@dataclass(slots=True)
class _Tally:
    answers: int = 0
    run: int = 0
    patience: int = 1
    samples: dict[str, Evidence] = field(default_factory=dict)  # those of the run, by key
    sources: set[str | None] = field(default_factory=set)  # the pages that link to them
    sampled: dict[str, set[str]] = field(default_factory=dict)  # labels, or by path a parameter's values
    files: int = 0  # under version control, that were first seen in this folder
    passed: float = 0  # URLs left out since the last sample
    gap: int = 0  # before the next. A pattern that an earlier run has left out is sampled at once
    recovered: set[str | None] = field(default_factory=set)  # the digests of former copies

    def restart(self, patience: int = 1) -> None:
        self.run, self.samples, self.sources = 0, {}, set()
        self.patience *= patience


@dataclass(slots=True)
class _Pace:
    """How closely the pages of a family, or of a host, are read."""

    pages: int = 0
    dry: int = 0  # responses in a row with nothing new of their own
    rest: int = 0  # pages to pass unread
    last_rest: int = 0


class Learner:
    """Watches answers go by, in bounded memory. To forget only makes it slower to leave a pattern out."""

    def __init__(self, rules: Callable[[], Rules], source_of: Callable[[str], Source]) -> None:
        self._rules = rules
        self._source_of = source_of
        self._tallies: LRUCache[tuple[str, str], _Tally] = LRUCache(_PATTERNS_KEPT)
        self._paces: LRUCache[str, _Pace] = LRUCache(_PATTERNS_KEPT)
        self._files: LRUCache[int, tuple[str, int]] = LRUCache(_PATTERNS_KEPT)  # by permalink: its folder and depth
        self._lists: LRUCache[str, bool] = LRUCache(_LISTS_KEPT)  # URLs without their query
        self._novelty = Novelty()

    def observe(self, row: UrlRow, outcome: Outcome, found: Sequence[UrlRow], lessons: Lessons) -> Finding:
        """Take in a URL's first answer, and the new rows that it led to."""
        rules, finding = self._rules(), Finding(row.barren_hops)
        left = rules.left_patterns(row, lessons)
        patterns = [pattern for pattern in left if pattern.kind not in _TRAPS]
        patterns += [each for each in rules.view_patterns(row) if each not in left and self._is_open(each, row)]
        if row.role in _LOADED:
            self._count_sample(Sample(row, outcome, NO_SOURCE, news=News.TEXT), patterns, found, lessons, finding)
            return finding
        sample = self._read(row, outcome, found, is_sample=bool(patterns), closely=bool(left))
        is_view = self._count_revision(row, outcome.page, finding)
        is_view = is_view or self._count_sample(sample, patterns, found, lessons, finding)
        is_barren = is_view or not (sample.news > News.DETAIL or sample.has_new_items or sample.has_new_picture)
        if outcome.status is Status.FETCHED:
            finding.barren_hops = row.barren_hops + 1 if is_barren else 0
        if rules.may_be_trap(row):
            self._count_in_families(sample, is_barren, found, finding)
        if outcome.status is Status.FETCHED and not is_barren:
            finding.disproved |= {pattern.name for pattern in left if pattern.kind in _TRAPS}
        return finding

    def observe_change(self, row: UrlRow, outcome: Outcome, was_copy: bool, lessons: Lessons) -> Finding:
        """Take in a new answer from a URL that had no document. It may have become a page."""
        finding, page = Finding(), outcome.page
        left = self._rules().left_patterns(row, lessons)
        if page is None or not row.readable or row.duplicate_of is not None:
            return finding
        for pattern in (pattern for pattern in left if pattern.kind in _TRAPS and was_copy):
            recovered = self._tally(row.host, pattern.name).recovered
            recovered.add(row.digest)
            if len(recovered) >= _RECOVERED_PAGES:  # the copies were a notice
                finding.disproved.add(pattern.name)
                recovered.clear()
        if row.view in (Evidence.LIST, Evidence.REVISION):  # these change with what they show
            finding.views[row.key] = Evidence(row.view)
        elif row.view is not None or any(pattern.kind not in _TRAPS for pattern in left):
            patterns = [pattern for pattern in self._rules().view_patterns(row) if is_telling(pattern, row)]
            sample = self._read(row, outcome, (), is_sample=True, closely=True)
            evidence = next(filter(None, map(sample.evidence, patterns)), None)
            if evidence is not None:
                finding.views[row.key] = evidence
            else:
                finding.disproved |= {pattern.name for pattern in left if pattern.kind not in _TRAPS}
        return finding

    def wants_sample(self, row: UrlRow, left: Sequence[Pattern]) -> bool:
        """Is this URL to be requested, although these patterns of it are left out?"""
        pattern = left[0]
        tally = self._tally(row.host, pattern.name)
        is_near = pattern.kind is Kind.FAMILY and row.barren_hops <= 1  # real pages link to it
        is_made_up = row.barren_hops > 0 and pattern.kind not in _TRAPS
        tally.passed += _SHARE_OF_MADE_UP if is_made_up else 1
        is_due = tally.passed >= tally.gap and (pattern.kind not in _TRAPS or is_near or tally.gap > 0)
        if is_due:
            tally.passed = 0
            longer = _LONGEST_GAP if pattern.kind is Kind.FOLDER else max(4 * tally.gap, _FIRST_GAP)
            tally.gap = _FIRST_GAP if is_near else min(longer, _LONGEST_GAP)
        elif not tally.gap:
            tally.gap = _FIRST_GAP
        if row.barren_hops or any(map(is_sorting, left)) or any(each.kind is Kind.FOLDER for each in left):
            return is_due
        return sum(self._note_unlike(row, each) for each in left) > 0 or is_due

    def vouch_for(self, host: str, pattern: str) -> None:
        """A URL of the pattern has turned out to lead to a page."""
        self._tally(host, pattern).restart(patience=2 * _MOST_PATIENCE)

    def _tally(self, host: str, pattern: str) -> _Tally:
        tally = self._tallies.get((host, pattern))
        if tally is None:
            tally = self._tallies[host, pattern] = _Tally()
        return tally

    def _pace(self, name: str) -> _Pace:
        pace = self._paces.get(name)
        if pace is None:
            pace = self._paces[name] = _Pace()
        return pace

    def _is_open(self, pattern: Pattern, row: UrlRow) -> bool:
        return is_telling(pattern, row) and self._tally(row.host, pattern.name).patience <= _MOST_PATIENCE

    def _note_unlike(self, row: UrlRow, pattern: Pattern) -> bool:
        """Is the URL unlike the pattern's samples so far? `state=closed` may show what `state=open` does not."""
        tally = self._tally(row.host, pattern.name)
        if pattern.kind is Kind.PARAMETER:
            place = masked_path(path_of(row.url)) if row.url.partition("?")[0] in self._lists else ""
            trait = _value_of(pattern, row)
            place, most = (place, _UNLIKE_WORDS) if trait.isalpha() else ("#", _UNLIKE_FIGURES)
        elif pattern.kind is Kind.SHAPE and row.inlinks and not names_a_view(pattern.name):
            place, trait, most = "", row.inlinks[0][1], _UNLIKE_LABELS
        else:
            return False
        if place not in tally.sampled and len(tally.sampled) >= _UNLIKE_PATHS:
            return False
        traits = tally.sampled.setdefault(place, set())
        if trait in traits or len(traits) >= most:
            return False
        traits.add(trait)
        return True

    # What a page has that is new.

    def _read(self, row: UrlRow, outcome: Outcome, found: Sequence[UrlRow], is_sample: bool, closely: bool) -> Sample:
        page, sample = outcome.page, Sample(row, outcome, NO_SOURCE)
        if outcome.status is not Status.FETCHED:
            return sample
        if page is None or not page.readable:
            sample.news = self._read_file(row, outcome)
            return sample
        sample.has_new_picture = self._has_new_picture(row, page)
        listed = list_of(row.url)
        is_list = listed is not None or _has_list_controls(row, page, found)
        if is_list:
            self._lists[row.url.partition("?")[0]] = True
        if is_list or is_sample:
            has_new_items = self._has_new_items(row, page, listed)
            sample.is_first_list = self._novelty.count_new("", [row.url.partition("?")[0]]) > 0
            sample.has_new_items = has_new_items and (listed is not None or (is_sample and not sample.is_first_list))
        anchors = (link.anchor for link in page.links)
        if is_sample:
            path, _, query = row.url.partition("?")
            sample.source = self._source_of(row.referrer) if row.referrer else NO_SOURCE
            sample.bare = self._source_of(path) if query else NO_SOURCE
        if row.duplicate_of is not None:
            self._note_pace(row, News.NOTHING)
        elif is_sample or is_list:
            sample.news = self._novelty.read(row.url, page.content, anchors, sample.source.text)
        elif not (closely or row.barren_hops) and self._may_pass_unread(row):
            sample.news = News.TEXT
        else:
            sample.news = self._novelty.skim(row.url, f"{page.title}\n{page.content}", anchors)
            self._note_pace(row, sample.news)
        return sample

    def _read_file(self, row: UrlRow, outcome: Outcome) -> News:
        kind = row.content_type or ""
        if kind == "text/calendar":  # a calendar offers one for each day, and each has stamps of its own
            return News.NOTHING
        if outcome.capture and kind.endswith(("json", "xml")):
            return self._novelty.skim(row.url, outcome.capture.body[:_DATA_READ].decode(errors="replace"))
        return News.TEXT

    def _has_new_items(self, row: UrlRow, page: Page, listed: str | None) -> bool:
        """A list's next page must only differ from its earlier ones. A variant must add to all lists with its path."""
        path = row.url.partition("?")[0]
        items = [link.url for link in items_of(page, row.url)]
        new_here = self._novelty.count_new(path, items)
        if listed is None:
            return new_here > 0
        figures = _FIGURE.findall(target_of(row.url))[-1:]  # a link that is made from the page's number is no item
        unnumbered = [url for url in items if not any(figure in target_of(url) for figure in figures)]
        if row.barren_hops and "&" in listed:
            return new_here > 0 and bool(unnumbered)
        return self._novelty.count_new(listed, unnumbered) > 0 and row.duplicate_of is None

    def _may_pass_unread(self, row: UrlRow) -> bool:
        host, family = self._pace(row.host), self._pace(family_of(row.url))
        host.pages += 1
        family.pages += 1
        pace = family if family.pages > _FEW_PAGES or family.dry else host
        may_pass = pace.rest > 0 or host.pages <= _FEW_PAGES
        pace.rest = max(pace.rest - 1, 0)
        return may_pass

    def _note_pace(self, row: UrlRow, news: News) -> None:
        family = self._pace(family_of(row.url))
        pace = family if family.pages > _FEW_PAGES or family.dry else self._pace(row.host)
        if news > News.DETAIL:
            pace.rest = pace.last_rest = min(3 * pace.last_rest + 1, _LONGEST_REST)
        else:
            pace.rest = pace.last_rest = family.rest = family.last_rest = 0

    def _has_new_picture(self, row: UrlRow, page: Page) -> bool:
        """A gallery's pages differ only in these. A known file with a query of its own making is a counter, though."""
        asset = Role.ASSET
        urls = [link.url for link in page.links if link.role is asset]
        numbered = [url for url in urls if "?" in url and _shares_a_figure(url.partition("?")[2], target_of(row.url))]
        return self._novelty.count_new("", [*(url.partition("?")[0] for url in urls), *numbered]) > 0

    # Views, actions and guesses.

    def _count_sample(
        self, sample: Sample, patterns: Sequence[Pattern], found: Sequence[UrlRow], lessons: Lessons, finding: Finding
    ) -> bool:
        """True if the sample has nothing of its own, and leads to nothing."""
        row, is_view = sample.row, False
        for pattern in patterns:
            if is_view and pattern.kind is Kind.SHAPE and pattern.name not in lessons:
                continue  # a wider pattern has explained it
            tally, evidence = self._tally(row.host, pattern.name), sample.evidence(pattern)
            tally.answers += row.digest is not None or evidence is not None
            self._note_unlike(row, pattern)
            alone = _enough_alone(sample, pattern, evidence)
            if alone is not None:
                finding.views.setdefault(row.key, alone)
            if self._leads_on(sample, pattern, evidence, found, lessons) or (evidence is None and sample.has_new_items):
                if _may_have_caused(pattern, patterns, row):
                    tally.restart(patience=1 if is_sorting(pattern) or tally.patience == _MOST_PATIENCE else 2)
                    finding.disproved.add(pattern.name)
            elif evidence is not None:
                is_view = True
                # An empty list says nothing of the others, unless a barren page has made it up.
                if evidence is not Evidence.EMPTY or row.barren_hops > 0:
                    self._count(pattern, row, evidence, self._run_needed(sample, pattern, evidence), finding)
            elif alone is None and _is_page(sample, pattern) and _may_have_caused(pattern, patterns, row):
                # The first view of a kind shows that kind's own headings, and a wrong guess copies a right one.
                is_expected = tally.answers == 1 and (sample.is_named(pattern) or pattern.kind is Kind.GUESS)
                tally.restart(patience=1 if is_expected or is_sorting(pattern) else 2)
                finding.disproved.add(pattern.name)
            if evidence is not None and pattern.name in lessons:
                finding.views.setdefault(row.key, evidence)
        return is_view and not finding.disproved

    def _run_needed(self, sample: Sample, pattern: Pattern, evidence: Evidence) -> int:
        if evidence in (Evidence.SIGN_IN, Evidence.COMMAND) and self._tally(sample.row.host, pattern.name).answers == 1:
            return 1
        if is_from_data(sample.row) and pattern.kind is Kind.SHAPE:
            return _DATA_RUN
        if evidence is Evidence.FORMAT or is_sorting(pattern) or pattern.is_first_page:
            return _SURE_RUN
        is_short = evidence in (Evidence.FORM, Evidence.DATA, Evidence.MISSING) or pattern.kind in (
            Kind.PARAMETER,
            Kind.QUERY,
        )
        return _SHORT_RUN if is_short else _VIEW_RUN

    def _count(self, pattern: Pattern, row: UrlRow, evidence: Evidence, needed: int, finding: Finding) -> None:
        tally = self._tally(row.host, pattern.name)
        if len(tally.samples) < _SAMPLES_KEPT:
            tally.samples[row.key] = evidence
            # One page must not decide for all. In `?p=7`, the first few may be drafts or deleted.
            is_numbered = _value_of(pattern, row).isdigit() and evidence not in (Evidence.LIST, Evidence.COPY)
            is_per_page = is_numbered or (pattern.kind is Kind.SHAPE and not is_from_data(row))
            source = path_of(row.url) if pattern.is_query_on_any_path else row.url
            tally.sources.add(row.referrer if is_per_page else source)
        if evidence is Evidence.FORMAT and len(tally.sources) > 1:  # one may be a page that is called "Print"
            finding.views |= tally.samples
        if len(tally.sources) >= needed * tally.patience:
            finding.learned[pattern.name] = lesson_from(pattern, Counter(tally.samples.values()))
            finding.views |= tally.samples
            is_sure = evidence in _SURE or pattern.kind in (Kind.PARAMETER, Kind.QUERY) or row.role is Role.SCRIPT
            tally.gap = tally.gap or (_LONGEST_GAP // 4 if is_sure else _FIRST_GAP)

    def _leads_on(
        self, sample: Sample, pattern: Pattern, evidence: Evidence | None, found: Sequence[UrlRow], lessons: Lessons
    ) -> bool:
        """Has it found a page? A history's revisions are none, nor a list's other orders, nor what data names."""
        row, rules = sample.row, self._rules()
        if is_from_data(row) or row.redirect_to is not None:
            return False
        if sample.outcome.links_ahead or (sample.has_new_picture and self._tally(row.host, pattern.name).answers > 1):
            return True
        for new in found:
            if new.status is Status.SKIPPED or new.role is not Role.PAGE or path_of(new.url) == path_of(row.url):
                continue
            own = rules.view_patterns(new)
            is_named = any(each == pattern or each.kind is Kind.PARAMETER or names_a_view(each.name) for each in own)
            is_revision = (evidence is Evidence.DATA or sample.is_named(pattern)) and (
                has_hash(new.url) or any("*" in each.name for each in own)
            )
            if not (is_named or is_revision or rules.left_patterns(new, lessons)):
                return True
        return False

    def _count_revision(self, row: UrlRow, page: Page | None, finding: Finding) -> bool:
        """A file under version control links to itself below a hash. True if the page is a known file's revision.

        The files are in the folder that has most of them, nearest to a seed. Any other is a branch or a tag.
        """
        is_candidate = page is not None and self._rules().leaves_out_views(row) and not has_hash(row.url)
        permalinks = permalinks_of(page, row.url) if page and is_candidate else []
        permalink = next(iter(permalinks), None)
        if permalink is None or (row.referrer or "").endswith(f"/{permalink.file}"):
            return False  # the second is the file's history or the like, which its shape decides
        folder = path_of(row.url).removesuffix(f"/{permalink.file}")
        pattern = folder_patterns(folder)[-1]
        mark = hash((row.host, masked_path(permalink.folder), permalink.file))
        first, depth = self._files.setdefault(mark, (pattern.name, row.depth))
        ours, theirs = self._tally(row.host, pattern.name), self._tally(row.host, first)
        if depth >= row.depth or theirs.files <= ours.files:
            ours.files += first == pattern.name
            for hashed in {folder_patterns(each.folder)[-1] for each in permalinks}:
                self._count_permalink(hashed, row, finding)
            return False
        finding.views[row.key] = Evidence.REVISION
        self._count(pattern, row, Evidence.REVISION, 1, finding)
        if row.referrer and f"{path_of(row.referrer)}/".startswith(f"{folder}/"):  # the revision's listing
            finding.views[key_of(row.referrer)] = Evidence.REVISION
        return True

    def _count_permalink(self, pattern: Pattern, row: UrlRow, finding: Finding) -> None:
        """No URL of the folder has been requested, so the first that is left out will be a sample."""
        tally = self._tally(row.host, pattern.name)
        tally.run += 1
        if tally.run == _SHORT_RUN * tally.patience and tally.patience <= _MOST_PATIENCE:
            finding.learned[pattern.name] = permalink_lesson(pattern, tally.run)

    # Traps.

    def _count_in_families(self, sample: Sample, is_barren: bool, found: Sequence[UrlRow], finding: Finding) -> None:
        row, page = sample.row, sample.outcome.page
        family = family_of(row.url)
        pace, name = self._pace(family), own_family(row, family)
        if sample.outcome.status is not Status.FETCHED:  # a dead link on each day must not keep a calendar alive
            pace.dry = 0 if self._discoveries(found, family) else pace.dry + 1
            return
        spreads = any(new.role not in _LOADED for new in found)
        # A series that differs in one figure is no trap if it ends: other pages list it, and it adds nothing to itself.
        if not is_barren or (sample.news is News.DETAIL and not spreads and not finding.views):
            pace.dry = 0
            for each in (name, *(wider for wider, _ in wider_families(family) if not is_barren)):
                if (row.host, each) in self._tallies:
                    self._tallies[row.host, each].run = 0
            return
        pace.dry += 1
        if not spreads and page and page.readable and not page.content:
            return  # perhaps a shell that a browser would fill
        tally, discoveries = self._tally(row.host, name), self._discoveries(found, family)
        tally.run = 0 if discoveries else tally.run + 1
        if tally.run >= _TRAP_RUN:
            finding.learned[name] = trap_lesson(name)
            tally.gap = tally.gap or _FIRST_GAP
        # One family alone must not end its wider, which may be a whole site behind one `index.php`.
        for wider, hops in wider_families(family) if spreads and tally.run <= _DRY_RUN else ():
            if row.barren_hops >= hops - 1 and all(other.startswith(wider[:-1]) for other in discoveries):
                wider_tally = self._tally(row.host, wider)
                wider_tally.run += 1
                if wider_tally.run >= _WIDER_RUN:
                    finding.learned[wider] = trap_lesson(wider)
                    return

    def _discoveries(self, found: Sequence[UrlRow], source_family: str) -> set[str]:
        """The other families that a page has new links into, unless they too have run dry."""
        names = {family_of(new.url) for new in found if new.role not in _LOADED} - {source_family}
        return {name for name in names if name not in self._paces or self._paces[name].dry < _DRY_RUN}


def _enough_alone(sample: Sample, pattern: Pattern, evidence: Evidence | None) -> Evidence | None:
    """Why this one sample is to make no document, whatever the others of its pattern turn out to be."""
    if evidence in (Evidence.REVISION, Evidence.COMMAND, Evidence.LIST):
        return evidence
    if sample.has_new_picture or not sample.row.readable:
        return None
    if pattern.kind is Kind.QUERY and sample.repeats_own_path:
        return Evidence.COPY
    if pattern.kind is Kind.QUERY and sample.is_known_list and not sample.is_first_list:
        return Evidence.LIST
    return evidence if pattern.kind is Kind.PARAMETER else None


def _may_have_caused(pattern: Pattern, patterns: Sequence[Pattern], row: UrlRow) -> bool:
    """Of several parameters, a switch such as `state=closed` gets the credit, and not `sort` or `label=7`."""
    if pattern.kind is not Kind.PARAMETER:
        return True
    switches = [each for each in patterns if _value_of(each, row).isalpha() and not is_sorting(each)]
    return not switches or pattern in switches


def _value_of(parameter: Pattern, row: UrlRow) -> str:
    return next((value for name, value in parts_of(row.url).pairs if f"?{masked(name)}" == parameter.name), "")


def _is_page(sample: Sample, pattern: Pattern) -> bool:
    """Of a sample that is no evidence against its pattern: is it evidence for it? An error or an empty page is not."""
    row = sample.row
    if row.digest is None or (row.noindex and pattern.kind is not Kind.GUESS):
        return False
    return sample.news is not News.NOTHING or pattern.name.endswith("*") or is_from_data(row)


def _shares_a_figure(first: str, second: str) -> bool:
    return not set(_FIGURE.findall(first)).isdisjoint(_FIGURE.findall(second))


def _has_list_controls(row: UrlRow, page: Page, found: Sequence[UrlRow]) -> bool:
    """Has it new links to its own path: several filters, a next page, or a switch above many items of one kind?"""
    start = row.url.partition("?")[0] + "?"
    variants = [new.url for new in found if new.url.startswith(start)]
    if not variants:
        return False
    if len(variants) >= _MANY_VARIANTS or any(map(list_of, variants)):
        return True
    kinds = Counter(family_of(link.url) for link in items_of(page, row.url) if link.anchor in page.content)
    return max(kinds.values(), default=0) >= _MANY_VARIANTS
