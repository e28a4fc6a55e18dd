"""Rules that overrule the classifier, where a few words matter more than their share of the text."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache
from itertools import compress

from crawlproject.extract.html.names import LOOKS, Look
from crawlproject.extract.html.outline import Outline
from crawlproject.extract.html.repeats import Slots
from crawlproject.extract.html.text import tag_ids

_H1, _ARTICLE, _PRE = map(tag_ids, ["h1", "article", "pre"])
_WHOLE = tag_ids("table tr ul ol dl blockquote")
_LESSER_HEADINGS = tag_ids("h2 h3")
_SITE_NAME_LENGTH = 15
_MOSTLY = 0.7
find_price = re.compile(r"[$€£¥₹] ?\d|\d ?(?:[€£円]|kr\b|zł|USD|EUR|CHF)|(?:USD|EUR|CHF) ?\d").search
find_stock = re.compile(
    r"(?:in|out of|low|en|de) stock|sold out|(?:un|not )available|back-?order|auf lager|lieferbar|ausverkauft|épuisé"
    r"|agotado|esaurito|op voorraad|uitverkocht|в наличии|在庫",
    re.I,
).search
_NEAR_TITLE, _OFFER_LENGTH = 12, 60  # passages, and characters
_NEAR_CODE = 3  # passages, since a caption or a button may stand between the text and its code
_FEWEST_CARDS = 3
_POPUP = re.compile(r"(?:^| )(?:modal|tippy-target|dropdown-menu|popover|tooltip-content)(?: |$)").search
_MENU = re.compile(r"(?:^|[ _-])(?:menu|dropdown)(?:[-_]items)?(?: |$)").search
_TEASERS = re.compile(r"(?:^|[ _-])related").search
_NOTICE = re.compile(r"(?:^| )(?:message|alert|notice|notification|toast|flash)(?: |$)").search
_CLOSE_BUTTON = "button.close, button.btn-close, button.delete, i.close, [data-dismiss], [data-bs-dismiss]"
_WORDS = re.compile(r"[^\W_]+").findall
_SOURCE_ONLY = re.compile(r"\]\([^)\n]{0,500}\)|https?://\S+|</?\w[^<>]{0,200}>|```\w+|(?<!\S)\d+\. |\[x\]").sub
_NEIGHBOURS = 60  # passages on each side


def keep_title(outline: Outline, kept: list[bool], title: str) -> None:
    """A page without `h1` names itself in a lesser heading, which its `title` repeats."""
    if outline.with_tag(_H1):
        return
    for heading in outline.with_tag(_LESSER_HEADINGS):
        words = outline.passages[outline.starts[heading]]
        if len(words) > _SITE_NAME_LENGTH and title.startswith(words):
            outline.mark(kept, heading, True)
            return


def keep_whole(outline: Outline, kept: list[bool]) -> None:
    """A table or a list with holes misleads, and code among the content is part of it."""
    for block in reversed(outline.with_tag(_WHOLE)):
        start, end = outline.starts[block], outline.ends[block]
        if _MOSTLY * (end - start) <= sum(kept[start:end]) < end - start:
            outline.mark(kept, block, True)
    for block in outline.with_tag(_PRE):
        start = outline.starts[block]
        if any(kept[max(start - _NEAR_CODE, 0) : start]):
            kept[start] = True


def keep_offer(outline: Outline, kept: list[bool], is_product: bool) -> None:
    """A product keeps the price and the stock line beside its name, and the reviews in its own `article`."""
    for title in outline.with_tag(_H1)[:3]:
        outer = list(outline.ancestors(title))
        start = outline.starts[title]
        near = range(max(start - 2, 0), min(start + _NEAR_TITLE, len(kept)))
        lines = [at for at in near if len(outline.passages[at]) < _OFFER_LENGTH]
        prices = [at for at in lines if at > start and find_price(outline.passages[at])]
        is_named = any(_has_name(outline, block, "product") for block in outer[:4])
        if not prices or not (is_product or is_named or _has_name(outline, outline.owners[prices[0]], "price")):
            continue
        for at in lines:
            kept[at] |= at in prices or _is_stock_line(outline, at)
        for article in [block for block in outer if outline.blocks[block][1] in _ARTICLE][:1]:
            for inner in outline.inside(article):
                if "review" in (outline.blocks[inner][2].get("class") or "").split():
                    outline.mark(kept, inner, True)


def keep_prices_on_cards(outline: Outline, slots: Slots, kept: list[bool]) -> None:
    """If most of the cards with a price in one slot have their names kept, they all keep their prices."""
    by_slot = defaultdict(list)
    first = kept.index(True) if any(kept) else len(kept)
    end = len(kept) - kept[::-1].index(True) + _NEAR_TITLE if any(kept) else 0
    for at, passage in enumerate(outline.passages[first:end], first):
        if len(passage) < _OFFER_LENGTH and find_price(passage):
            by_slot[slots.of_blocks[outline.owners[at]]].append(at)
    for slot, prices in by_slot.items():
        if slot and len(prices) >= _FEWEST_CARDS and sum(kept[at] for at in prices) < len(prices):
            named = [at for at in prices if _is_on_kept_card(outline, at, kept)]
            for at in named if 2 * len(named) > len(prices) else ():
                kept[at] = True


def _is_on_kept_card(outline: Outline, at: int, kept: list[bool]) -> bool:
    """Its card is small, and has a link among its kept passages."""
    for block in outline.ancestors(outline.owners[at]):
        card = range(outline.starts[block], outline.ends[block])
        if len(card) > _NEAR_TITLE:
            break
        if any(kept[other] and outline.linked[other] for other in card):
            return True
    return False


def _has_name(outline: Outline, block: int, name: str) -> bool:
    return name in (outline.blocks[block][2].get("class") or "").lower()


def _is_stock_line(outline: Outline, at: int) -> bool:
    is_named = any(_has_name(outline, outline.owners[at], name) for name in ("stock", "availab"))
    return not outline.linked[at] and (is_named or find_stock(outline.passages[at]) is not None)


def drop_controls(outline: Outline, kept: list[bool]) -> None:
    """Menus, related links, pop-ups, and notices that can be closed. A restaurant's menu is no row of links."""
    total = sum(map(len, compress(outline.passages, kept)))
    for block in _holding(outline, kept):
        node, _, about = outline.blocks[block]
        names = about.get("class")
        if not names or not _may_be_control(names) or 2 * (length := outline.length_of(block)) > total:
            continue
        linked = sum(outline.linked[outline.starts[block] : outline.ends[block]])
        is_menu = _MENU(names) and (2 * linked > length or _has_name(outline, outline.parents[block], "dropdown"))
        is_teasers = _TEASERS(names) and 2 * linked > length
        if is_menu or is_teasers or _POPUP(names) or (_NOTICE(names) and node.css_first(_CLOSE_BUTTON) is not None):
            outline.mark(kept, block, False)


@lru_cache(maxsize=4096)
def _may_be_control(names: str) -> bool:
    return any(part in names for part in ("menu", "dropdown", "modal", "tip", "popover", "related")) or bool(
        _NOTICE(names)
    )


def _holding(outline: Outline, kept: list[bool]) -> list[int]:
    """The blocks around the kept passages, but for the body."""
    found = {0}
    for block in compress(outline.owners, kept):
        while block not in found:
            found.add(block)
            block = outline.parents[block]
    return sorted(found)[1:]


def drop_hidden_copies(outline: Outline, kept: list[bool]) -> None:
    """A class may hide a comment's source, or a version for small screens. It goes if it says nothing new."""
    hiding = {names for names in outline.classes if LOOKS[names] is Look.HIDDEN}
    for block in _holding(outline, kept) if hiding else ():
        start, end = outline.starts[block], outline.ends[block]
        if outline.blocks[block][2].get("class") not in hiding or not any(kept[start:end]):
            continue
        said = " ".join(_WORDS(_SOURCE_ONLY(" ", outline.text_of(block))))
        before, after = range(start - 1, max(start - _NEIGHBOURS, 0) - 1, -1), range(end, len(kept))[:_NEIGHBOURS]
        for side in (before, after):
            if shown := _saying(outline, side, said):
                outline.mark(kept, block, False)
                for at in shown:
                    kept[at] = True
                break


def _saying(outline: Outline, side: range, said: str) -> range | None:
    """The first passages of `side`, if they have all these words and are not much longer."""
    missing, room = set(said.split()), 1.5 * len(said) + 10
    for count, at in enumerate(side, 1):
        passage = outline.passages[at]
        if (room := room - len(passage)) < 0:
            break
        missing.difference_update(_WORDS(passage))
        if not missing:
            return side[:count]
    return None
