"""Stands before the commit, and holds back the answers that would cost a document until they are accepted.

A held answer's row is `retry`, keeps its document and is due in the next run. So a kill at any point loses nothing.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import msgspec
from cachetools import LRUCache

from crawlproject.crawldb.commit import UnitOfWork, Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.dedup import deduplicate
from crawlproject.crawldb.updatedb import Committed, Updater
from crawlproject.model import Failure, Outcome, Status, Suspicion, UrlRow
from crawlproject.policy.accounts import password_fields
from crawlproject.policy.changes import digest_of
from crawlproject.policy.lifecycle import HELD, apply_hold, apply_retraction
from crawlproject.policy.suspects import verdict as suspicion
from crawlproject.policy.suspects.symptoms import Symptom, has_other_content, symptom_of, text_symptom
from crawlproject.policy.suspects.verdict import Group, HostEvidence, ReviewContext
from crawlproject.store.crawls import Crawl
from crawlproject.store.held import HeldOutcomes
from crawlproject.store.hosts import HostTrust, Selection

_LONGEST_HOLD = 300.0  # under `watch`, where a host's pages may never run out
_REPEATS = 3  # new pages in a row with one text, from which on it might be a notice
_NOTICE_LENGTHS = range(15, 3000)
_GOOD = (Status.FETCHED, Status.NOTMODIFIED)


@dataclass(slots=True)
class Review(Committed):
    suspects: dict[str, str] = field(default_factory=dict)  # by host, the reason
    spot_checked: set[str] = field(default_factory=set)  # hosts whose queues must be filled anew


@dataclass(slots=True)
class _Case:
    """A host that is being reviewed."""

    name: str
    trust: HostTrust
    evidence: HostEvidence
    unwritten: list[tuple[str, Outcome]] = field(default_factory=list)  # held answers, each with its group's id
    copies: list[str] = field(default_factory=list)  # keys of new pages that were accepted though their text repeats


def accept_changes(crawl: Crawl, host: str) -> bool:
    """Believe what a suspect host answers next, in the run that is going on or the next. False if it is not suspect."""
    record, now = crawl.hosts.get(host), crawl.store.now()
    if record is None or record.suspect is None:
        return False
    run = crawl.entry().run
    crawl.urls.make_kept_due(host, HELD, run.started if run else now)
    crawl.hosts.accept(host, now)
    return True


def rest_seconds(config: CrawlConfig) -> float:
    """Under `watch`, how long a suspect host is left alone."""
    return min(config.options.interval, _LONGEST_HOLD)


class OutageGuard:
    """Pass each batch through `admit`, commit what that gives, and then call `review`. Both are safe to repeat."""

    def __init__(self, writer: Writer, config: CrawlConfig, updater: Updater, run: str) -> None:
        self._writer = writer
        self._crawl = writer.crawl
        self._config = config
        self._updater = updater
        self._run = run
        self._held = HeldOutcomes(writer.crawl.collection("held"))
        self._cases: dict[str, _Case] = {}  # until they are reviewed
        self._open: set[str] = set()  # hosts for which this process has stored evidence
        self._batch: list[tuple[str, float]] = []  # the last one's keys and times, so that a repeat counts once
        self._held_keys: set[str] = set()  # of that batch
        self._repeats: LRUCache[str, tuple[str, list[str]]] = LRUCache(2000)  # by host: a text, and its pages in a row
        self._last_texts: LRUCache[str, Symptom] = LRUCache(200)  # by host: the last new text that was accepted
        self._true_copies: LRUCache[str, bool] = LRUCache(2000)  # the digests of repeated texts that were accepted

    def admit(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Those that can be committed at once."""
        self._load({outcome.row.host for outcome in outcomes})
        batch = [(outcome.row.key, outcome.at) for outcome in outcomes]
        if batch != self._batch:
            stored = self._stored_texts(outcomes)
            # Documents go first, since they show what a notice on a new URL looks like.
            ordered = sorted(outcomes, key=lambda outcome: outcome.row.digest is None)
            held = {one.row.key for one in ordered if self._holds(one, *stored.get(one.row.key, (None, False)))}
            self._batch, self._held_keys = batch, held
        return [outcome for outcome in outcomes if outcome.row.key not in self._held_keys]

    def review(
        self,
        selection: Selection,
        segment: str | None,
        leaving: Collection[str],
        reports: Mapping[str, str],
        last: bool,
    ) -> Review:
        """`leaving` are the hosts about to be released, and `reports` the reasons of those marked suspect by others."""
        self._load({*leaving, *reports, *(self._open if last else ())})
        review = Review()
        for name, case in self._cases.items():
            if name in reports:
                self._suspect(case, Failure.REPORTED, reports[name], segment, review)
            elif case.evidence.suspect_until > self._now():
                self._drop(case, segment)
                if case.trust.suspect:  # the frontier has not heard, if the store failed just after the verdict
                    review.suspects[name] = case.trust.suspect.reason
            elif case.trust.owner in (None, self._writer.id):
                self._decide(case, selection, segment, review, name in leaving, last)
            if case.copies:  # they may yet be a notice that spares some pages, so they get a second look
                self._crawl.urls.fetch_anew(case.copies, self._now() + self._rest())
        changed = {name: packed for name, case in self._cases.items() if (packed := _pack(case)) != case.trust.evidence}
        self._crawl.hosts.save_evidence(self._run, changed)
        self._open -= self._cases.keys()
        self._open |= {name for name, case in self._cases.items() if case.evidence.groups or case.trust.suspect}
        self._cases = {}
        return review

    def _now(self) -> float:
        return max(self._crawl.store.now(), self._writer.run_started + 0.001)

    def _rest(self) -> float:
        return rest_seconds(self._config) if self._config.options.watch else 0.0

    def _has_credentials(self, case: _Case) -> bool:
        return any(self._config.rules.is_signed_in(f"http://{prefix}{case.name}/") for prefix in ("", "www."))

    def _load(self, names: set[str]) -> None:
        wanted = names - self._cases.keys()
        if not wanted:
            return
        trust_of, now = self._crawl.hosts.trust_of(wanted), self._now()
        for name in wanted:
            trust = trust_of.get(name) or HostTrust()
            evidence = HostEvidence(self._run, now)
            if trust.evidence and trust.evidence_run != self._run:
                self._held.discard(name)
            elif trust.evidence:
                stored = msgspec.msgpack.decode(trust.evidence, type=HostEvidence)
                evidence = evidence if 0 < stored.suspect_until <= now else stored
            self._cases[name] = _Case(name, trust, evidence)

    def _stored_texts(self, outcomes: Sequence[Outcome]) -> dict[str, tuple[str, bool]]:
        """Of the pages that have changed: the text, and whether the page had a password field."""
        keys = [outcome.row.key for outcome in outcomes if has_other_content(outcome)]
        return {
            key: (page.text, bool(password_fields((page.dom or "").encode() or page.capture.body)))
            for key, page in (self._crawl.pages.get_many(keys) if keys else ())
        }

    # One answer.

    def _holds(self, outcome: Outcome, stored_text: str | None, had_password_field: bool) -> bool:
        row, case = outcome.row, self._cases[outcome.row.host]
        symptom = symptom_of(outcome, stored_text, had_password_field) if _may_be_held(row) else None
        if symptom is not None and (last := self._last_texts.get(case.name)) and last.matches(symptom):
            symptom = replace(symptom, is_drastic=True)  # under `watch`, a long notice may come one page at a time
        stored_already: list[str] = []
        if symptom is None and row.digest is None and row.request is None:
            symptom, stored_already = self._as_repeated_text(case, outcome)
        is_vouched_for = symptom is not None and self._is_vouched_for(case, row, symptom)
        if symptom is not None and not is_vouched_for and _counts(case, outcome, symptom):
            group = case.evidence.add(row, symptom)
            group.stored += stored_already
            case.evidence.awaited.discard(row.key)
            if symptom.failure is not Failure.ERROR:
                case.unwritten.append((group.id, outcome))
                return True
        elif is_vouched_for or outcome.status in _GOOD:
            case.evidence.add_good(row)
        case.evidence.awaited.discard(row.key)
        return False

    def _is_vouched_for(self, case: _Case, row: UrlRow, symptom: Symptom) -> bool:
        """The user's word covers one answer for each URL, or under `watch` it would hold for ever."""
        given = self._writer.run_started if self._config.options.accept_changes else case.trust.accepted_at
        if given and (row.fetched_at or 0.0) < given:
            return symptom.failure is not Failure.ERROR
        suspect = case.trust.suspect
        has_lasted = suspect is not None and self._now() - suspect.since >= suspicion.MISSING_PATIENCE
        return has_lasted and suspect is not None and symptom.failure is suspect.failure is Failure.MISSING

    def _as_repeated_text(self, case: _Case, outcome: Outcome) -> tuple[Symptom | None, list[str]]:
        """A new page in words that we do not know may still be a notice. Also gives the copies let through."""
        page = outcome.page
        if outcome.status is not Status.FETCHED or page is None or len(page.content) not in _NOTICE_LENGTHS:
            self._repeats.pop(case.name, None)
            return None, []
        digest = digest_of(page, b"")
        last, keys = self._repeats.get(case.name, ("", []))
        keys = keys if digest == last else []
        self._repeats[case.name] = digest, [*keys, outcome.row.key][:_REPEATS]
        if digest in self._true_copies:
            case.copies.append(outcome.row.key)
        elif len(keys) + 1 >= _REPEATS:
            return text_symptom(page), keys if len(keys) < _REPEATS else []
        if any(group.failure is Failure.TEXT for group in case.evidence.groups):
            symptom = text_symptom(page)
            group = case.evidence.find(symptom)
            return symptom if group is not None and group.documents else None, []
        return None, []

    # One host.

    def _decide(
        self, case: _Case, selection: Selection, segment: str | None, review: Review, is_leaving: bool, last: bool
    ) -> None:
        evidence, urls, watch = case.evidence, self._crawl.urls, self._config.options.watch
        has_stake = bool(evidence.groups or evidence.revisited or case.trust.suspect or case.trust.accepted_at)
        is_ending = last or (has_stake and is_leaving and not self._has_pages_due(case, selection))
        is_ending |= watch and self._now() - evidence.opened > _LONGEST_HOLD and not evidence.awaited
        context = ReviewContext(
            lambda number: urls.count_documents(case.name, number + 1) > number,
            is_ending, not last, case.trust.suspect is not None, watch, self._has_credentials(case),
        )  # fmt: skip
        while (verdict := suspicion.weigh(evidence, context)).needs_spot_check:
            if self._spot_check(case, selection):
                review.spot_checked.add(case.name)
                self._write_held(case, segment, selection, review)
                return
        group = verdict.suspect
        if group is not None:
            self._retract(group.stored)
            self._suspect(case, group.failure, suspicion.describe(group, evidence), segment, review)
            return
        self._accept(case, verdict.accepted, segment, selection, review)
        if not is_ending:
            self._write_held(case, segment, selection, review)
            return
        if evidence.groups:
            self._drop(case, segment)
        elif evidence.good and (case.trust.suspect or case.trust.accepted_at):
            self._crawl.hosts.clear_suspicion(case.name)
            case.trust = replace(case.trust, suspect=None)
        case.evidence = HostEvidence(self._run, self._now())

    def _has_pages_due(self, case: _Case, selection: Selection) -> bool:
        """Besides those whose answers have just been held."""
        urls, held = self._crawl.urls, [outcome.row.key for _, outcome in case.unwritten]
        if selection.segment:
            return bool(urls.in_segment(case.name, selection.segment, 1, held))
        return bool(urls.best_new(case.name, 1, held) or urls.most_overdue(case.name, selection.cutoff, 1, held))

    def _spot_check(self, case: _Case, selection: Selection) -> bool:
        """Ask first for the last document that was well, and then for a sample. False if there is none to ask for."""
        evidence, urls = case.evidence, self._crawl.urls
        passed_over = [
            *(outcome.row.key for _, outcome in case.unwritten),
            *(k for g in evidence.groups for k in g.stored),
        ]
        is_first = not evidence.spot_checks
        keys = [evidence.last_good] if is_first and evidence.last_good else []
        # With no document at stake, one good page is enough.
        wanted = (
            1 if is_first and not any(group.documents > 1 for group in evidence.groups) else suspicion.SPOT_CHECK_PAGES
        )
        keys = keys or urls.sample_documents(case.name, wanted, passed_over)
        if self._writer.entry.spider:
            keys = []  # its callbacks would run twice
        urls.ask_again(keys, selection.segment)
        evidence.spot_checks += 1
        evidence.awaited = set(keys)
        return bool(keys)

    def _accept(
        self, case: _Case, accepted: list[Group], segment: str | None, selection: Selection, review: Review
    ) -> None:
        groups = {group.id: group for group in accepted}
        if not groups:
            return

        def commit(answers: list[tuple[str, Outcome]]) -> None:
            self._commit(
                [suspicion.as_accepted(groups[id_], outcome, self._has_credentials(case)) for id_, outcome in answers],
                segment,
                selection,
                review,
            )
            case.copies += [outcome.row.key for id_, outcome in answers if groups[id_].is_many_new_copies]

        in_hand = [(group, outcome) for group, outcome in case.unwritten if group in groups]
        if len(in_hand) < sum(group.size for group in accepted if group.failure is not Failure.ERROR):
            for answers in self._held.take(case.name, self._run, groups):
                rows = self._crawl.urls.get_many(outcome.row.key for _, outcome in answers)
                still_held = {row.key for row in rows if row.reason == HELD}  # new rules may have skipped some
                commit([(id_, outcome) for id_, outcome in answers if outcome.row.key in still_held])
        commit(in_hand)
        for group in accepted:
            case.copies += group.stored if group.is_many_new_copies else ()
            if group.failure is Failure.TEXT and group.documents:
                self._last_texts[case.name] = group.symptom
            elif group.failure is Failure.TEXT and group.is_cleared and case.name in self._repeats:
                self._true_copies[self._repeats[case.name][0]] = True
        case.unwritten = [(group, outcome) for group, outcome in case.unwritten if group not in groups]
        case.evidence.groups = [group for group in case.evidence.groups if group.id not in groups]

    def _commit(self, outcomes: list[Outcome], segment: str | None, selection: Selection, review: Review) -> None:
        if outcomes:
            review.merge(self._updater.commit(outcomes, [], segment, selection.cutoff))

    def _write_held(self, case: _Case, segment: str | None, selection: Selection, review: Review) -> None:
        unfit = self._held.write(self._run, case.unwritten)
        self._mark_rows(case, 2 * _LONGEST_HOLD if self._config.options.watch else 0.0)
        self._commit(unfit, segment, selection, review)
        case.unwritten = []

    def _mark_rows(self, case: _Case, wait: float) -> None:
        details = {group.id: group.symptom.detail for group in case.evidence.groups}

        def mark(unit: UnitOfWork) -> None:
            unit.load(outcome.row.key for _, outcome in case.unwritten)
            for group, outcome in case.unwritten:
                if row := unit.rows.get(outcome.row.key):
                    apply_hold(row, outcome, details[group], outcome.at + wait)

        if case.unwritten:
            self._writer.commit(mark)

    def _drop(self, case: _Case, segment: str | None) -> None:
        """Forget the host's held answers, and leave their URLs due."""
        if not case.evidence.groups:
            return
        self._mark_rows(case, 0.0)
        self._crawl.urls.make_kept_due(case.name, HELD, self._now())
        count = len(case.unwritten) + self._held.discard(case.name)
        if count and segment:
            self._crawl.segments.add(segment, {Status.RETRY.value: count}, self._now())
        case.unwritten, case.evidence.groups = [], []

    def _suspect(self, case: _Case, failure: Failure, reason: str, segment: str | None, review: Review) -> None:
        now, before = self._now(), case.trust.suspect
        since = before.since if before is not None and before.failure is failure else now
        rest = self._rest() or None
        self._drop(case, segment)
        self._crawl.hosts.mark_suspect(case.name, Suspicion(failure, reason, since, now), rest)
        case.evidence.suspect_until = math.inf if rest is None else now + rest
        review.suspects[case.name] = reason

    def _retract(self, keys: list[str]) -> None:
        if keys:
            self._writer.commit(partial(_retract, keys, self._now()))


def _retract(keys: Iterable[str], now: float, unit: UnitOfWork) -> None:
    rows = list(filter(None, map(unit.get, keys)))
    for row in rows:
        apply_retraction(row, now)
    deduplicate(unit, rows)


def _may_be_held(row: UrlRow) -> bool:
    """A user's callback has dealt with the answer, and waits for the requests that it made."""
    return row.request is None or row.document


def _counts(case: _Case, outcome: Outcome, symptom: Symptom) -> bool:
    """A URL with nothing stored may fail in many ways that say nothing of its host."""
    row = outcome.row
    if symptom.failure is Failure.ERROR:
        return row.document
    if row.digest is not None:
        return True
    is_as_before = (row.status, row.http_status, row.redirect_to) == (
        outcome.status,
        outcome.http_status,
        outcome.redirect_to,
    )
    if is_as_before and row.status in (Status.GONE, Status.REDIRECTED):
        return False
    if symptom.failure in (Failure.MISSING, Failure.REDIRECT):
        group = case.evidence.find(symptom)
        return case.evidence.suspect_until > 0 or (group is not None and group.documents > 1)
    return True


def _pack(case: _Case) -> bytes | None:
    evidence = case.evidence
    is_needed = (
        evidence.groups or evidence.revisited or evidence.suspect_until or (evidence.good and case.trust.suspect)
    )
    return msgspec.msgpack.encode(evidence) if is_needed else None
