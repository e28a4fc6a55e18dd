"""The pure rules of the schedule and of near copies."""

import pytest

from crawlproject.model import Capture, Link, Outcome, Page, Status, UrlRow, Versioning, Via
from crawlproject.policy.duplicates import mostly_agree
from crawlproject.policy.lifecycle import apply_content, apply_outcome
from crawlproject.policy.schedule import DAY, Timing
from fixtures.witness import prose

HOUR = DAY / 24


@pytest.mark.parametrize(
    ("answers", "timing", "wait"),
    [
        ("a", Timing(schedule="nutch"), DAY),
        ("aa", Timing(schedule="nutch"), 1.4 * DAY),
        ("ab", Timing(schedule="nutch"), 0.8 * DAY),
        ("a" * 30, Timing(schedule="nutch"), 90 * DAY),
        ("ab" * 30, Timing(schedule="nutch"), 6 * HOUR),
        ("aaa", Timing(200 * DAY, schedule="nutch"), 200 * DAY),
        ("a4", Timing(schedule="nutch"), 30 * DAY),
        ("a4", Timing(HOUR, schedule="nutch"), 30 * HOUR),
        ("aa4a", Timing(schedule="nutch"), 1.4 * DAY),
        ("a5", Timing(schedule="nutch"), 0),
        ("a5", Timing(watching=True, schedule="nutch"), 300),
        ("a55", Timing(watching=True, schedule="nutch"), 1200),
        ("a555", Timing(schedule="nutch"), DAY),
        ("a5555", Timing(schedule="nutch"), 2 * DAY),
        ("a" + "5" * 40, Timing(schedule="nutch"), 30 * DAY),
        ("a555a", Timing(schedule="nutch"), 1.4 * DAY),
    ],
)
def test_the_wait_after_a_series_of_answers(answers, timing, wait):
    """A letter is a page's content, 4 is a 404 and 5 a 500."""
    row, edition, stored = UrlRow("a.example 0", "https://a.example/"), 0, None
    for now, answer in enumerate(answers):
        status = {"4": Status.GONE, "5": Status.RETRY}.get(answer, Status.FETCHED)
        capture = Capture(200, [], answer.encode()) if status is Status.FETCHED else None
        edition += capture is not None and answer != stored
        stored = answer if capture else stored
        apply_outcome(row, Outcome(row, now, status, capture=capture), timing, (), Versioning(edition))
    assert row.due - now == pytest.approx(wait)


@pytest.mark.parametrize(
    ("dom", "anchor", "needs_browser"), [("<p>More", "", True), (None, "Next", True), (None, "", False)]
)
def test_a_page_keeps_its_304s_unless_the_browser_added_text_or_showed_a_link(dom, anchor, needs_browser):
    row = UrlRow("a.example 0", "https://a.example/")
    page = Page(row.url, rendered=True, dom=dom, links=[Link("https://a.example/more", anchor, Via.DOM)])
    apply_content(row, Capture(200, [], b""), page, Versioning())
    assert row.rendered is needs_browser


STORY = prose("story", 400)


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        (STORY, f"{STORY} For print", True),
        (STORY, f"{prose('banner', 30)}\n{STORY}", True),
        (f"Share this\n{STORY}", f"{STORY}\nPrinted on Monday", True),
        (f"{STORY} {prose('red', 25)}", f"{STORY} {prose('blue', 25)}", False),
        (STORY, f"{STORY} {prose('comments', 400)}", False),
        (STORY, prose("other", 400), False),
        ("", "", False),
    ],
    ids=range(7),
)
def test_near_copies(one, other, agree):
    assert mostly_agree(one, other) is mostly_agree(other, one) is agree


def test_very_long_texts_agree_only_if_they_are_the_same():
    text = " ".join(map(str, range(200_000)))
    assert (mostly_agree(text, text), mostly_agree(text, f"{text} more")) == (True, False)
