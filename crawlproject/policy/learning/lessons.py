"""What has been learned about a pattern of URLs, in the words of `why`."""

from __future__ import annotations

from collections import Counter
from enum import StrEnum

from crawlproject.model import Rejection, SkipReason
from crawlproject.policy.url_patterns import Kind, Pattern


class Evidence(StrEnum):
    """What a sample turned out to be, if it was no page in its own right."""

    NOINDEX = "marked noindex"
    COPY = "a copy of a known page"
    FORMAT = "a known page in another form"
    EXCERPT = "a part of the page that links to it"
    REVISION = "a revision of a known page"
    LIST = "a known list, sorted or filtered"
    EMPTY = "an empty variant of a known page"
    RETURNS = "a redirect back"
    DATA = "data"
    MISSING = "missing"
    SIGN_IN = "a redirect to a sign-in page"
    COMMAND = "a form that acts on the page that links to it"
    FORM = "little but a form"


ACTIONS = (Evidence.SIGN_IN, Evidence.COMMAND, Evidence.FORM)
_CALLED = {Kind.SHAPE: "of the shape", Kind.PARAMETER: "that add", Kind.FOLDER: "in"}


def trap_lesson(family: str) -> Rejection:
    return Rejection(SkipReason.TRAP, f"{family} stopped giving new text or links")


def permalink_lesson(pattern: Pattern, pages: int) -> Rejection:
    return Rejection(SkipReason.VIEW, f"{pattern.name} holds revisions: {pages} pages link to their own file in it")


def lesson_from(pattern: Pattern, samples: Counter[Evidence]) -> Rejection:
    kinds = [kind for kind, _ in samples.most_common()]
    if pattern.kind is Kind.GUESS:
        reason = SkipReason.GUESS
    else:
        reason = SkipReason.ACTION if kinds[0] in ACTIONS else SkipReason.VIEW
    urls = f"URLs {_CALLED.get(pattern.kind, 'like')} {pattern.name}"
    which = f"one of the {urls}" if samples.total() == 1 else f"each of {samples.total()} {urls}"
    return Rejection(reason, f"{which} was {' or '.join(kinds)}, and led to no new page")
