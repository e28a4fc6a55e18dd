"""Which passages of a page are its own content, and which are its site's furniture."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress
from typing import TYPE_CHECKING

from crawlproject.extract.html import corrections, landmarks, tables
from crawlproject.extract.html.outline import Outline
from crawlproject.extract.html.repeats import keep_replies, keep_together, slots_of
from crawlproject.extract.html.text import tag_ids
from crawlproject.extract.html.view import View, parse
from crawlproject.extract.pool.worker import loading_library
from crawlproject.model import Heading, Selectors

if TYPE_CHECKING:
    from crawlproject.extract.html.classifier import Classifier

_NOTICE_LENGTH = 500  # a <noscript> text longer than this is the page's content, not a plea to enable scripts
_MOST_CLASSIFIED = 8000  # passages. A longer page is a book or a table, and its furniture a tiny part of it
LEVELS = {tag: level for level in range(1, 7) for tag in tag_ids(f"h{level}")}
_H1 = tag_ids("h1")
_TOO_LITTLE = 150  # characters, by which pages that differ would be taken for copies
_ANCHORS_ASKED = 3


@dataclass(frozen=True)
class Content:
    view: View
    kept: list[bool]  # for each passage of the view's outline
    title_block: int | None = None  # the page's own heading, if it stands outside what is kept
    core: range | None = None  # the passages that are surely content. Those around them may be the site's template

    def doubtful_lines(self) -> tuple[int, int] | None:
        """How many lines of `text` stand before the core, and how many after it."""
        if not self.core or not any(self.kept[self.core.start : self.core.stop]):
            return None
        passages = self.view.outline.passages
        before, after = (
            sum(passage.count("\n") + 1 for passage in compress(passages[edge], self.kept[edge]))
            for edge in (slice(self.core.start), slice(self.core.stop, None))
        )
        return (before, after) if before or after else None

    def without_lines(self, first: int, last: int) -> Content:
        """With so many lines less at the start of `text`, and at its end."""
        passages, kept = self.view.outline.passages, self.kept.copy()
        places = list(compress(range(len(kept)), kept))
        for count, order in ((first, places), (last, places[::-1])):
            for at in order:
                if (count := count - passages[at].count("\n") - 1) < 0:
                    break
                kept[at] = False
        return replace(self, kept=kept)

    @cached_property
    def text(self) -> str:
        return self.view.outline.text(self.kept)

    @cached_property
    def heading_blocks(self) -> list[int]:
        """Not those inside another, or in a table of data."""
        outline, found, end = self.view.outline, [], 0
        for block in outline.with_tag(frozenset(LEVELS)):
            start = outline.starts[block]
            if start >= end and (block == self.title_block or any(self.kept[start : outline.ends[block]])):
                found.append(block)
                end = outline.ends[block]
        in_cells = tables.headings_in_cells(outline, found) if outline.with_tag(tables.TABLE) else ()
        return [block for block in found if block not in in_cells]

    def headings(self) -> list[Heading]:
        outline = self.view.outline
        return [
            Heading(level=LEVELS[outline.blocks[block][1]], text=outline.text_of(block), id=_fragment(outline, block))
            for block in self.heading_blocks
        ]


def content_of(markup: str | bytes, url: str, selectors: Selectors, is_rendered: bool) -> tuple[Content, str]:
    """A page's main content, and the base of its links."""
    view = View(parse(markup), selectors)
    return choose(view, None if is_rendered else if_substantial(fallback_of(view))), view.base(url)


def choose(view: View, fallback: View | None) -> Content:
    """`fallback` is what the page shows without scripts. Some forums keep all their content there."""
    content = _content_of(view)
    if fallback is not None and len(fallback.text) > 2 * len(content.text) and not view.has_chosen_content:
        other = _content_of(fallback, about=view)
        return other if len(other.text) > len(content.text) else content
    return content


def fallback_of(view: View) -> View | None:
    """The view of a page's <noscript> and <noframes>."""
    return View(parse(markup, scripting=False), view.selectors) if (markup := view.fallback_markup()) else None


def if_substantial(fallback: View | None) -> View | None:
    return fallback if fallback is not None and len(fallback.text) > _NOTICE_LENGTH else None


def _content_of(view: View, about: View | None = None) -> Content:
    if (kept := view.apply_selectors()) is not None:
        return Content(view, kept)
    outline, about = view.outline, about or view
    if (kept := landmarks.generated_content(outline)) is not None:
        return Content(view, kept)
    if landmarks.is_plain(outline) or not 1 < len(outline.passages) <= _MOST_CLASSIFIED:
        kept, core = landmarks.plain_content(outline)
        corrections.drop_hidden_copies(outline, kept)
        return Content(view, kept, core=core)
    kinds, slots = about.hints(), slots_of(outline)
    kept, core = _classifier().classify(outline, slots, about.title, about.description, kinds)
    if len(outline.text(kept)) < _TOO_LITTLE and (marked := landmarks.main_element(outline)):
        kept = [one or other for one, other in zip(kept, marked, strict=True)]
    keep_together(outline, slots, kept)
    corrections.keep_title(outline, kept, about.title)
    corrections.keep_whole(outline, kept)
    corrections.drop_controls(outline, kept)
    keep_replies(outline, kept)
    corrections.keep_offer(outline, kept, is_product=any(kind.startswith("product") for kind in kinds))
    corrections.keep_prices_on_cards(outline, slots, kept)
    corrections.drop_hidden_copies(outline, kept)
    landmarks.drop_consent(outline, kept)
    return Content(view, kept, _title_block(outline, kept), core)


@cache
def _classifier() -> Classifier:
    """numpy takes long to load, and plain sites need none."""
    with loading_library():
        from crawlproject.extract.html.classifier import Classifier

        return Classifier.trained()


def _title_block(outline: Outline, kept: list[bool]) -> int | None:
    """The last `h1` before the story. The classifier learned from texts that were marked without their headlines."""
    titles = outline.with_tag(_H1)
    if not any(kept) or any(kept[outline.starts[block]] for block in titles):
        return None
    lengths = [len(passage) * is_kept for passage, is_kept in zip(outline.passages, kept, strict=True)]
    longest = lengths.index(max(lengths))
    return next((block for block in reversed(titles) if outline.starts[block] < longest), None)


def _fragment(outline: Outline, block: int) -> str | None:
    """The heading's id, or that of an anchor in or before it, or of the section that it opens."""
    node, _, about = outline.blocks[block]
    if own := about.get("id"):
        return own
    for inner in node.traverse():
        attributes = inner.attributes
        if name := attributes.get("id") or (inner.tag == "a" and attributes.get("name")):
            return name
    for outer in outline.ancestors(block):
        if not outer or outline.starts[outer] < outline.starts[block]:
            break
        if name := outline.blocks[outer][2].get("id"):
            return name
    before = node.prev
    for _ in range(_ANCHORS_ASKED):
        if before is not None and not before.is_element_node:
            before = before.prev
    if before is not None and before.tag in ("a", "span") and not before.text().strip():
        return before.attributes.get("id") or before.attributes.get("name")
    return None
