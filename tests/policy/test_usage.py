"""What robots.txt, tdmrep.json and a response's own statements say of a page's use."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlproject.model import Capture
from crawlproject.policy.payment import price_of
from crawlproject.policy.robots import Robots
from crawlproject.policy.usage import combine, read_content_signal, read_content_usage

NO, YES = {"ai_train": False}, {"ai_train": True}


def usage(lines, target="/a/b", tdmrep=None):
    robots = Robots(lines.replace("|", "\n").encode(), "OurBot", tdmrep)
    return combine(robots.usage_for(f"http://h.test{target}"), None)


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("search=yes,ai-train=no,use=reference", {"search": True} | NO),
        (" AI-Input = No ; ai-train=disallow", {"ai_input": False} | NO),
        ("ai-train=no, ai-train=yes", NO),
        ("ai-train=maybe, not-search=no", {}),
    ],
)
def test_content_signal(value, said):
    assert read_content_signal(value) == said


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("train-ai=n;why=1, search=y, other=n", {"search": True} | NO),
        ("ai-use=n", {"ai_input": False}),
        ("train-ai=n, train-ai=y", YES),
        ('train-ai="n", search=no, ai-use=(n)', {}),
        ("search=n, Train-AI=n", {}),
        ("", {}),
    ],
)
def test_content_usage(value, said):
    assert read_content_usage(value) == said


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("User-agent: *|content-signal: ai-train=no # why|Allow: /", NO),
        ("Content-Signal: ai-train=no|User-agent: OurBot|Disallow:", NO),
        ("User-agent: other|Content-Signal: ai-train=no|Allow: /|User-agent: *|Allow: /", {}),
        ("User-agent: other|Content-Signal: ai-train=no|User-agent: *|Allow: /", {}),
        ("User-agent: *|Content-Signal: ai-train=no|Allow: /|User-agent: OurBot|Content-Signal: ai-train=yes", YES),
        ("User-agent: *|Content-Signal: ai-train=no|Content-Signal: /a/ ai-train=yes", YES),
        ("User-agent: *|Content-Signal: ai-train=no|Content-Signal: /a/ search=yes", NO | {"search": True}),
        ("User-agent: *|Content-Signal: /b ai-train=no|Content-Signal: /a$ search=no", {}),
        ("User-agent: *|Content-Usage: train-ai=n|Content-Usage: /a/\tsearch=y", {"search": True}),
        ("User-agent: *|Content-Usage: /*/b$ train-ai=n|Content-Usage: /a train-ai=y", NO),
        ("User-agent: *|Content-Usage: /a train-ai=n|Content-Usage: /a train-ai=y", NO),
        ("User-agent: *|Content-Usage: /a/b train-ai=y|Content-Signal: ai-train=no", NO),
    ],
)
def test_the_longest_path_of_our_group_holds_and_any_no_wins(lines, said):
    assert usage(lines) == said


def test_content_usage_ends_a_run_of_user_agent_lines():
    robots = Robots(b"User-agent: *\nContent-Usage: train-ai=n\n\nUser-agent: BadBot\nDisallow: /\n", "OurBot")
    assert robots.allows("http://h.test/a")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_first_rule_of_tdmrep_holds(encoding):
    rules = [("/a/free", 0), ("/a/", 1), ("/a/longer", 0), ("/*.pdf$", "1"), ("/é é", 1), ("/odd", 2), ("/", 0)]
    listed = json.dumps([{"location": at, "tdm-reservation": value} for at, value in rules], ensure_ascii=False)
    tdmrep = f"{listed[:-1]},]".encode(encoding)
    targets = ["/a/free", "/a/longer", "/x.pdf", "/%C3%A9%20%C3%A9", "/odd", "/x.pdf?q"]
    assert [usage("", target, tdmrep) for target in targets] == [YES, NO, NO, NO, {}, YES]


def test_a_page_overrides_its_sites_reservation_and_no_other_refusal():
    assert combine({"tdm": False}, {"tdm": True}) == YES
    assert combine({"tdm": False}, YES) == combine(NO, {"tdm": True}) == NO


@settings(max_examples=60)
@given(st.text(), st.text("/*$%a# \n"))
def test_any_statement_can_be_read(statement, path):
    lines = f"User-agent: *\nContent-Usage: {path} {statement}\nContent-Signal: {path} {statement}"
    tdmrep = json.dumps([{"location": path + statement, "tdm-reservation": 0}]).encode() + statement.encode()
    assert usage(lines, tdmrep=tdmrep) in ({}, YES)


OFFER = "eyJhY2NlcHRzIjpbeyJhbW91bnQiOiIxMDAiLCJhc3NldCI6IlVTREMiLCJuZXR3b3JrIjoiYmFzZSJ9XX0"


@pytest.mark.parametrize(
    ("headers", "body", "said"),
    [
        ({"Crawler-Price": "USD 0.01"}, b"", "USD 0.01"),
        ({"PAYMENT-REQUIRED": OFFER}, b"", "100 units of USDC on base"),
        ({}, b'{"accepts": [{"maxAmountRequired": "5", "asset": "A", "network": "n"}]}', "5 units of A on n"),
        ({"WWW-Authenticate": 'License error="invalid_token"'}, b"", "licence"),
        ({"PAYMENT-REQUIRED": "é"}, b"", "no price"),
        ({}, b'{"accepts": "x"}', "no price"),
    ],
)
def test_the_price_of_a_402(headers, body, said):
    assert said in price_of(Capture(402, list(headers.items()), body))
