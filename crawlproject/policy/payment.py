"""What a 402 asks to be paid. The crawler only reports it."""

from __future__ import annotations

import json
from base64 import b64decode

from crawlproject.model import Capture

#: The reason of a row that is blocked by a 402.
PAYMENT = "payment"

_LONGEST = 300


def price_of(capture: Capture) -> str:
    """The demand in a few words, by Cloudflare's pay per crawl, x402 or RSL."""
    if price := capture.header("crawler-price") or _x402_price(capture):
        return f"HTTP 402: the price is {' '.join(price.split())}"[:_LONGEST]
    if (capture.header("www-authenticate") or "").lower().startswith("license"):
        return "HTTP 402: it asks for a licence (RSL)"
    return "HTTP 402, with no price"


def _x402_price(capture: Capture) -> str | None:
    """Version 2 has the offers in a header, and version 1 in the body."""
    header = capture.header("payment-required")
    try:
        offer = json.loads(b64decode(f"{header}==") if header else capture.body)["accepts"][0]
        amount = offer["amount"] if "amount" in offer else offer["maxAmountRequired"]
        return f"{amount} units of {offer['asset']} on {offer['network']} (x402)"
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
