"""A page's main content as a few numbers, which are stored so that an export need not choose it again."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from crawlproject.extract.html.content import LEVELS, Content
from crawlproject.extract.html.view import View

_NO_TITLE = -1


def choice_of(content: Content) -> list[int]:
    """Its title's block, and then the lengths of the runs of passages that are left out and kept, in turn."""
    runs = [len(list(run)) for _, run in groupby([False, *content.kept])]
    runs[0] -= 1
    return [_NO_TITLE if content.title_block is None else content.title_block, *runs]


def as_chosen(view: View, choice: Sequence[int], main_text: str) -> Content | None:
    """None unless it gives `main_text`. Another release may have counted the passages differently."""
    title, *runs = choice
    kept = [turn % 2 == 1 for turn, length in enumerate(runs) for _ in range(length)]
    if len(kept) != len(view.outline.passages) or title not in (_NO_TITLE, *view.outline.with_tag(frozenset(LEVELS))):
        return None
    content = Content(view, kept, None if title == _NO_TITLE else title)
    return content if content.text == main_text else None
