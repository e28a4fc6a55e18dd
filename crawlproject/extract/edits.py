"""Makes all that derives from a page follow a pipeline's change of it, so that a redaction holds everywhere."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from crawlproject.extract.markdown import text_as_markdown
from crawlproject.model import EditableParts, Page
from crawlproject.policy.changes import own_lines_after_edit

_WORD = re.compile(r"\w+")
_REMOVED = "[removed]"


def editable_parts(page: Page) -> EditableParts:
    return EditableParts(
        page.text, page.title, page.description or "", "\n".join(_strings_in([page.fields, page.rows]))
    )


def follow_edits(page: Page, editors: Sequence[str]) -> None:
    """`editors` names the user's classes that have seen the page."""
    before, after = page.as_parsed, editable_parts(page)
    if before is None or before == after:
        return
    removal = Removal(before, after)
    page.as_parsed = after
    if removal.words or removal.pairs:
        page.redacted_by = list(editors)
    page.headline, page.author = removal.withheld(page.headline), removal.withheld(page.author)
    page.published, page.modified = removal.withheld(page.published), removal.withheld(page.modified)
    page.structured = map_strings(page.structured, removal.withheld)
    page.links = [link._replace(anchor=removal.withheld(link.anchor) or "") for link in page.links]
    if page.text != before.text:
        _derive_from_text(page, before.text, removal)
    if _is_substitution(before.text, page.text):  # a pipeline that cuts or trims the text means no harm to the title
        page.title = removal.masked(page.title)
        page.description = page.description and removal.masked(page.description)
        page.fields, page.rows = map_strings([page.fields, page.rows], removal.masked)
    elif not before.text.startswith(page.text) and after.description == before.description:
        page.description = removal.withheld(page.description)  # it often quotes the text, and so a line that is gone


class Removal:
    """The words that an edit took out, and the pairs of words: each half of a name may also stand elsewhere."""

    def __init__(self, before: EditableParts, after: EditableParts) -> None:
        self.words: set[str] = set()
        self.pairs: set[tuple[str, str]] = set()
        for old, new in zip(before, after, strict=True):
            if old != new:
                self.words |= set(_words(old)) - set(_words(new))
                self.pairs |= {pair for line in old.split("\n") for pair in pairwise(_words(line))}
                self.pairs -= set(pairwise(_words(new)))

    def withheld(self, text: str | None) -> str | None:
        """None if the text has any of them."""
        words = _words(text or "")
        return text if self.words.isdisjoint(words) and self.pairs.isdisjoint(pairwise(words)) else None

    def masked(self, text: str) -> str:
        return _WORD.sub(lambda word: _REMOVED if word[0].casefold() in self.words else word[0], text)


def _derive_from_text(page: Page, old_text: str, removal: Removal) -> None:
    furniture = set(old_text.split("\n")) - set(page.main_text.split("\n")) if page.main_text else set()
    lines = [line for line in page.text.split("\n") if line not in furniture]
    page.main_text = "\n".join(lines) if furniture and any(lines) else None
    page.doubtful_lines = None
    page.own_lines = page.own_lines and own_lines_after_edit(page.own_lines, old_text, page.text)
    left = set(lines)
    page.headings = [heading for heading in page.headings if heading["text"] in left]
    for heading in page.headings:
        heading["id"] = removal.withheld(heading["id"])
    page.markdown = text_as_markdown(page.content, page.headings)


def _is_substitution(old: str, new: str) -> bool:
    return old != new and old.count("\n") == new.count("\n") and not old.startswith(new)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(member)
    elif value is not None:
        yield str(value)


def map_strings(value: Any, change: Callable[[str], str | None]) -> Any:
    """A copy of JSON data with each string changed. A whole number counts as one, since it may be a phone's."""
    if isinstance(value, dict):
        return {name: map_strings(member, change) for name, member in value.items()}
    if isinstance(value, list):
        return [map_strings(member, change) for member in value]
    if type(value) is int:
        return value if change(str(value)) == str(value) else None
    return change(value) if isinstance(value, str) else value
