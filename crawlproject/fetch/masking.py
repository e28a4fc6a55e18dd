"""Masks our own secrets in all that goes to the store."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from crawlproject.config.table import Options
from crawlproject.extract.edits import map_strings
from crawlproject.model import Capture, Link, Outcome
from crawlproject.policy.credentials import SecretMask, is_secret_field, secrets_in_header

_TEXTS = (
    "title", "text", "description", "fields", "main_text", "dom", "markdown", "headings", "headline", "author",
    "structured", "rendering", "rows", "own_lines",
)  # fmt: skip


def mask_for(options: Options) -> SecretMask:
    secrets = [unquote(urlsplit(options.proxy or "").password or "")]
    for host in options.hosts.values():
        for name, value in host.headers.items():
            secrets += secrets_in_header(name, value)
        if host.basic_auth:
            secrets += [host.basic_auth.partition(":")[2], b64encode(host.basic_auth.encode()).decode()]
        if host.login:
            secrets += [value for name, value in host.login.fields.items() if is_secret_field(name)]
    return SecretMask(secrets)


def mask_outcome(outcome: Outcome, mask: SecretMask) -> None:
    outcome.links = masked_links(outcome.links, mask)
    outcome.redirect_to = outcome.redirect_to and mask.url(outcome.redirect_to)
    outcome.rule = outcome.rule and mask.text(outcome.rule)
    if capture := outcome.capture:
        headers = [(name, mask.text(value)) for name, value in capture.headers]
        outcome.capture = Capture(capture.status, headers, mask.body(capture.body))
    if page := outcome.page:
        for name in _TEXTS:
            setattr(page, name, map_strings(getattr(page, name), mask.text))
        page.canonical = page.canonical and mask.url(page.canonical)
        page.links = masked_links(page.links, mask)


def masked_links(links: Iterable[Link], mask: SecretMask) -> list[Link]:
    """A user's own request is sent as it was made."""
    return [
        link if link.request else link._replace(url=mask.url(link.url), anchor=mask.text(link.anchor)) for link in links
    ]
