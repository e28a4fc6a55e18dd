"""Takes in what the user's pipelines have made of a page, in a run or in `reparse`."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from crawlproject import limits
from crawlproject.extract.edits import follow_edits
from crawlproject.model import Link, Page, Role, Via
from crawlproject.policy.urls import normalize
from crawlproject.terminal import Warnings

_TYPES = {"title": str, "text": str, "content_type": str, "description": str | None, "lang": str | None, "fields": dict}


class EditChecker:
    def __init__(self, editors: Iterable[str]) -> None:
        self._editors = list(editors)
        self._named = " or ".join(self._editors)
        self._warnings = Warnings()

    def take_in(self, page: Page, url: str) -> None:
        """Raises TypeError if the page cannot be stored."""
        for name, kind in _TYPES.items():
            if not isinstance(getattr(page, name), kind):
                raise TypeError(f"{self._named} gave its page a `{name}` of the wrong type")
        links = (self._checked(given, url) for given in page.links or ())
        page.links = list(filter(None, links))
        follow_edits(page, self._editors)

    def dropped(self, page: Page) -> Page:
        """What is stored in its place: no document and no links."""
        return Page(page.url, page.content_type, redacted_by=self._editors)

    def _checked(self, given: Any, page: str) -> Link | None:
        """A link from the user's code may be relative, or a plain string."""
        with suppress(ValueError):
            link = given if isinstance(given, Link) else Link(given)
            if url := normalize(link.url, page):
                anchor = str(link.anchor or "")[: limits.ANCHOR_LENGTH]
                return link._replace(url=url, anchor=anchor, via=Via(link.via), role=Role(link.role))
        self._warnings.say(f"{self._named} gave {page[:300]} a link that is no http or https URL: {given!r:.200}")
        return None
