"""Weighs a host's answers together: which to accept, and whether the host is suspect.

Answers that fail alike form a group. A deleted section and a ban both look like a streak of failures, so a streak is
settled by a spot check: a request for documents from elsewhere on the host.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from crawlproject.model import Failure, Outcome, Status, UrlRow
from crawlproject.policy.schedule import DAY
from crawlproject.policy.suspects.symptoms import Symptom, are_alike
from crawlproject.terminal import counted

FEWEST = 5  # documents that must fail alike
MISSING_PATIENCE = 7 * DAY
SPOT_CHECK_PAGES = 8
STRIKES = 3  # visits in a row, for a refusal, a sign-in page or a notice to be accepted
#: The answer itself says that it is not the page.
DECLARED = (Failure.CHALLENGE, Failure.SIGN_IN, Failure.NOTICE)

_STREAK = 10  # failures in a row that call for a spot check
_GOOD_ANSWERS = 20  # after a group's last member, for it to be accepted before the host's pages have run out
_ONE_OF_A_KIND = (Failure.TEXT, Failure.REDIRECT)  # as every page is when a site is rewritten or moved


@dataclass(slots=True)
class Group:
    id: str
    symptom: Symptom
    size: int = 0
    documents: int = 0
    new: int = 0  # members that had no stored response
    checked: int = 0  # members that a spot check asked for
    streak: int = 0  # members since the host's last good answer
    good_since: int = 0  # good answers since its last member
    is_cleared: bool = False  # a spot check has shown nothing wrong with the host
    stored: list[str] = field(default_factory=list)  # keys of new pages that were stored before the text repeated

    @property
    def failure(self) -> Failure:
        return self.symptom.failure

    @property
    def is_many_new_copies(self) -> bool:
        return self.failure is Failure.TEXT and self.new + len(self.stored) >= FEWEST


@dataclass(slots=True)
class HostEvidence:
    """What a host has answered since its pages last ran out. It is stored, since the host may change hands."""

    run: str
    opened: float
    groups: list[Group] = field(default_factory=list)
    revisited: int = 0  # documents
    good: int = 0  # answers for any URL
    last_good: str | None = None  # the key of a document
    streak_limit: int = _STREAK
    spot_checks: int = 0  # since the last good answer
    awaited: set[str] = field(default_factory=set)  # the keys that a spot check has asked for
    suspect_until: float = 0.0

    def find(self, symptom: Symptom) -> Group | None:
        recent = (group for group in reversed(self.groups) if group.size > 1 or group.good_since < _GOOD_ANSWERS)
        return next((group for group in recent if group.symptom.matches(symptom)), None)

    def add_good(self, row: UrlRow) -> None:
        self.revisited += row.document
        self.last_good = row.key if row.document else self.last_good
        self._count_good(row)

    def add(self, row: UrlRow, symptom: Symptom) -> Group:
        self.revisited += row.document
        group = self.find(symptom)
        if group is None:
            if symptom.failure in _ONE_OF_A_KIND and row.digest is not None:
                self._count_good(row)
            group = Group(row.key, symptom)
            self.groups.append(group)
        elif row.document and group.documents and _were_alike_before(symptom, group.symptom):
            group.size += 1
            self._count_good(row)
            return group
        group.size += 1
        group.documents += row.document
        group.new += row.digest is None
        group.checked += row.key in self.awaited
        group.streak += row.document or not group.documents or row.digest is None
        group.good_since = 0
        return group

    def _count_good(self, row: UrlRow) -> None:
        """Only a document can show that the host is well: a notice on a new URL looks like any other page."""
        self.good += 1
        for group in self.groups:
            group.good_since += 1
            if row.document or not group.documents:
                group.streak = 0
            group.is_cleared |= row.document and self.spot_checks > 0
        if row.document and self.spot_checks:
            self.spot_checks, self.streak_limit, self.awaited = 0, 2 * self.streak_limit, set()


@dataclass(frozen=True, slots=True)
class ReviewContext:
    has_more_documents_than: Callable[[int], bool]  # the host, in the store
    is_ending: bool  # the host has no more pages due, or the run has ended
    can_check: bool
    was_suspect: bool
    is_watching: bool
    has_credentials: bool


@dataclass(slots=True)
class Verdict:
    suspect: Group | None = None
    needs_spot_check: bool = False
    accepted: list[Group] = field(default_factory=list)


def weigh(evidence: HostEvidence, context: ReviewContext) -> Verdict:
    """Decide which groups of responses to accept, and whether the host is suspect or needs a spot check."""
    groups = sorted(evidence.groups, key=lambda group: (-group.documents, -group.size))
    if suspect := next((group for group in groups if _needs_no_check(group, evidence, context)), None):
        return Verdict(suspect)
    doubtful = [group for group in groups if _is_doubtful(group, evidence, context)]
    if doubtful and (context.is_ending or not evidence.awaited):
        is_borne_out = doubtful[0].checked > 0 and max(doubtful[0].documents, doubtful[0].new) >= FEWEST
        if context.can_check and evidence.spot_checks < 2 and not is_borne_out:
            return Verdict(needs_spot_check=True)
        if suspect := next((group for group in doubtful if _fails_check(group, evidence, context)), None):
            return Verdict(suspect)
        for group in doubtful:
            group.is_cleared |= context.can_check
    if context.is_ending:
        unchecked = [group for group in doubtful if group.documents and not context.can_check]
        return Verdict(accepted=[group for group in evidence.groups if group not in unchecked])
    return Verdict(accepted=[group for group in evidence.groups if _has_passed(group, evidence, context)])


def describe(group: Group, evidence: HostEvidence) -> str:
    if group.documents >= group.new:
        revisited = counted(evidence.revisited, "revisited document")
        return f"{group.documents:,} of {revisited} {group.symptom.detail}"[:400]
    return f"{counted(group.size + len(group.stored), 'URL')} {group.symptom.detail}"[:400]


def _were_alike_before(one: Symptom, other: Symptom) -> bool:
    """As pages of figures are, which a new template changes together."""
    return one.failure is Failure.TEXT and are_alike(one.stored_words, other.stored_words)


def _needs_no_check(group: Group, evidence: HostEvidence, context: ReviewContext) -> bool:
    has_lost_session = group.failure is Failure.SIGN_IN and context.has_credentials
    if (group.failure is Failure.CHALLENGE or has_lost_session) and group.documents > 1:
        return True
    if group.failure in (Failure.CHALLENGE, Failure.NOTICE) and group.streak >= FEWEST:
        return True
    if group.documents < FEWEST or (group.failure is Failure.ERROR and not context.is_ending):
        return False  # an error harms no document, and the host may recover once we have backed off
    if not context.can_check and 2 * group.documents > evidence.revisited:
        return True
    return not context.has_more_documents_than(2 * group.documents - 1)


def _is_doubtful(group: Group, evidence: HostEvidence, context: ReviewContext) -> bool:
    if context.is_ending:
        return group.streak >= _doubtful_streak(group, evidence, context)
    return group.streak >= evidence.streak_limit * (2 if group.failure is Failure.ERROR else 1)


def _doubtful_streak(group: Group, evidence: HostEvidence, context: ReviewContext) -> int:
    """How many failures at the end of a host's pages might be the start of trouble. A spot check costs a request."""
    if not group.documents:
        if group.failure in (Failure.CHALLENGE, Failure.NOTICE) and not evidence.good:
            return 1
        return _STREAK if group.failure in (Failure.TEXT, Failure.MISSING) else FEWEST
    if group.failure is Failure.ERROR:
        return FEWEST
    # Pages may fall due a few at a time, so an outage could take them all, one by one.
    is_wary = context.was_suspect or (context.is_watching and context.can_check and group.symptom.is_drastic)
    if is_wary or _is_all_there_is(group, evidence) or group.failure in (*DECLARED, Failure.REFUSED):
        return 1
    return 3 if group.failure is Failure.MISSING else 2


def _is_all_there_is(group: Group, evidence: HostEvidence) -> bool:
    """Are documents at stake, with no page that answers well? The first new text or redirect has counted as one."""
    if group.failure in _ONE_OF_A_KIND:
        return group.documents > 1 and evidence.good <= 1
    return group.documents > 0 and not evidence.good and group.failure is not Failure.ERROR


def _fails_check(group: Group, evidence: HostEvidence, context: ReviewContext) -> bool:
    if _is_all_there_is(group, evidence):
        return True
    if group.documents >= FEWEST:
        return group.checked > 0 or (context.is_ending and 2 * group.documents > evidence.revisited)
    if group.new >= FEWEST and group.checked and group.failure is not Failure.MISSING:
        return True
    return group.failure in (Failure.CHALLENGE, Failure.NOTICE) and not evidence.good


def _has_passed(group: Group, evidence: HostEvidence, context: ReviewContext) -> bool:
    if group.is_cleared and not group.documents:
        return True  # or the trap detector would never hear of an endless run of copies
    is_most = group.documents > 1 and 2 * group.documents > evidence.revisited
    is_clear = group.streak < _doubtful_streak(group, evidence, context)
    return group.good_since >= _GOOD_ANSWERS and is_clear and not is_most


def as_accepted(group: Group, outcome: Outcome, has_credentials: bool) -> Outcome:
    """What is stored of a bad response from a host that answers well. docs/reference/recrawl.md has this as a table."""
    row, failure = outcome.row, group.failure
    has_page = row.digest is not None and (row.readable or failure is not Failure.REFUSED)
    asks_to_sign_in = failure is Failure.SIGN_IN or outcome.http_status == 401
    if failure is Failure.CHALLENGE or (has_page and has_credentials and asks_to_sign_in):
        return _as_retry(group, outcome)
    is_doubted = has_page or (failure is Failure.NOTICE and group.size > 1)
    if failure not in (Failure.REFUSED, Failure.SIGN_IN, Failure.NOTICE) or not is_doubted:
        return outcome
    if row.strikes + 1 < STRIKES:
        return replace(_as_retry(group, outcome), is_strike=True)
    if failure is Failure.SIGN_IN and outcome.status is Status.FETCHED:
        return replace(_as_retry(group, outcome), status=Status.GONE)
    return outcome


def _as_retry(group: Group, outcome: Outcome) -> Outcome:
    return Outcome(
        outcome.row, outcome.at, Status.RETRY, group.failure.value, f"it {group.symptom.detail}",
        http_status=outcome.http_status, elapsed=outcome.elapsed,
    )  # fmt: skip
