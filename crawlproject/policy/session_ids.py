"""Finds the parameter in which a site's links carry a visit's id, whatever its name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from crawlproject.model import Link
from crawlproject.policy.actions import is_token_name
from crawlproject.policy.urls import site_of, without_params

_ID = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w%,-]{16,256}").fullmatch
_FEW_LINKS = 2


def without_session_ids(url: str, links: Sequence[Link], set_cookies: Iterable[str]) -> list[Link]:
    """A site that does not know yet whether cookies come back gives the id twice: as a cookie, and in its links.

    An id in the page's own URL may name the page, and be in a cookie as "last viewed".
    """
    values = (header.partition(";")[0].partition("=")[2].strip(' "') for header in set_cookies)
    ids = [value for value in values if _ID(value) and value not in url]
    site, result = site_of(url), list(links)
    for session in ids:
        carriers = [link.url for link in result if session in link.url and site_of(link.url) == site]
        counts = Counter(name for each in carriers for name in _names_of(session, each))
        names = [name for name, count in counts.items() if count >= _FEW_LINKS and not is_token_name(name)]
        if names:
            result = [
                link._replace(url=without_params(link.url, names)) if session in link.url else link for link in result
            ]
    return list({link.url: link for link in result if link.url != url}.values()) if result != links else result


def _names_of(value: str, url: str) -> list[str]:
    pairs = (pair.partition("=") for pair in url.partition("?")[2].split("&"))
    return [name for name, _, given in pairs if given == value]
