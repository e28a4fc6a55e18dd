"""Which of a page's buttons only show more of it. When in doubt, a button is not pressed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from crawlproject.render.decide import control_words as words

_LONGEST_LABEL = 7  # words; a longer one is a sentence that happens to have "more" in it
_CAMEL_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])").sub
_SEPARATORS = re.compile(r"[\W_]+").sub
_PRICE = re.compile(r"[$€£¥₹₽]").search

# These are read from ids, classes and attributes, which are in English on most sites of any language.
_NAMED_MORE = re.compile(r"\b(?:(?:load|show|view|see|read) ?more|more (?:button|btn|results|items|posts))\b").search
_NAMED_PAGER = re.compile(r"pagina|\bpag(?:er|ing|es)\b|\bpage (?:item|link|num|nav|btn|button)").search
_NAMED_TABS = re.compile(r"\btab(?:s|list|bar)?\b").search
_NAMED_UNSAFE = re.compile(
    r"\b(?:delete|remove|destroy|danger|buy|cart|basket|checkout|(?:log|sign) ?(?:out|off)|accept|consent|subscribe"
    r"|(?:up|down)?vote|data (?:confirm|method)|hx (?:post|put|patch|confirm))\b"
).search
_NAMED_CHOICE = re.compile(
    r"\b(?:rat(?:e|ings?)|stars?|score|poll|survey|quiz|nps|qty|quantity|sizes?|calendar|date ?picker|seats?|amount"
    r"|keypad|wizard|step(?:s|per)?|carousel|slider)\b"
).search
_NAMED_CONSENT = re.compile(
    r"consent|gdpr|onetrust|cookiebot|didomi|\bcmp\b|\bcookies? ?(?:banner|bar|notice|law|popup|modal|dialog|box)"
).search


class Action(StrEnum):
    """In the order in which they are tried: all of one view is shown before another view replaces it."""

    SCROLL = "scroll"
    CHOSEN = "chosen"  # by the user's selector
    MORE = "more"
    DISCLOSURE = "disclosure"
    NEXT = "next"
    PAGE = "page"
    TAB = "tab"


@dataclass(frozen=True, slots=True)
class Control:
    """A visible, enabled element that can be pressed, as the browser describes it."""

    id: int = 0
    text: str = ""
    label: str = ""  # aria-label or title
    role: str = ""
    names: str = ""  # its id and classes, and the names of its attributes
    surroundings: str = ""  # ids, classes, roles and labels of its nearest ancestors
    region: str = ""  # ids and classes of all its ancestors
    neighbours: Sequence[str] = ()  # if it is a number: the texts in its row
    expanded: bool | None = None
    selected: bool = False
    submits: bool = False
    toggles: bool = False
    opens_popup: bool = False
    in_form: bool = False
    in_dialog: bool = False
    in_navigation: bool = False
    follows_list: bool = False
    controls_list: bool = False  # by aria-controls

    @property
    def number(self) -> int | None:
        return int(self.text) if self.text.isdecimal() and len(self.text) < 6 else None


def action_of(control: Control) -> Action | None:
    """What pressing it would do, or None if it is not to be pressed."""
    names, surroundings = _as_words(control.names), _as_words(control.surroundings)
    if control.selected or control.expanded or _is_unsafe(control, names):
        return None
    if control.role == "tab":
        return Action.TAB
    if control.number is not None:
        return Action.PAGE if _is_page_number(control, f"{names} {surroundings}") else None
    if control.toggles or control.role not in ("", "button", "link", "treeitem", "heading"):
        return None
    if control.opens_popup:  # a site's menu has links, and any other has commands
        return Action.DISCLOSURE if control.in_navigation and control.expanded is False else None
    if control.expanded is False:
        return Action.DISCLOSURE
    if _is_next(control, f"{names} {surroundings}"):
        return Action.NEXT
    if says_more(control.text) or says_more(control.label) or _NAMED_MORE(names):
        return Action.MORE
    if control.controls_list and words.MORE().search(control.text.casefold()):
        return Action.MORE
    return Action.TAB if _NAMED_TABS(names) and _NAMED_TABS(surroundings) and not control.in_form else None


@lru_cache(maxsize=4096)
def says_more(label: str) -> bool:
    label = label.casefold()
    count = len(re.findall(r"[^\W\d]+", label))
    if count > _LONGEST_LABEL or words.UNSAFE().search(label):
        return False
    if words.SHOW().search(label) and (words.MORE().search(label) or words.ALL().search(label)):
        return True
    bare = label.strip("+0123456789 ").removeprefix("daha ")  # "12 more replies"
    return bool(words.SHOW_MORE().search(label) or (count <= 3 and words.MORE().match(bare)))


def _is_unsafe(control: Control, names: str) -> bool:
    if control.submits or control.in_dialog or _NAMED_UNSAFE(names) or _NAMED_CONSENT(_as_words(control.region)):
        return True
    label = f"{control.label} {control.text}".casefold()
    if control.expanded is False and label.rstrip("+▾▼ ").endswith(("?", "？")) and len(label.split()) > 3:
        return False  # "How do I delete my account?" heads an answer
    return bool(words.UNSAFE().search(label) or _PRICE(label))


def _is_page_number(control: Control, names: str) -> bool:
    """Ratings, sizes and quantities are rows of numbers too."""
    if control.role not in ("", "button", "link") or _NAMED_CHOICE(names):
        return False
    if _NAMED_PAGER(names) or words.PAGE().search(control.label.casefold()):
        return True
    numbers = [text for text in control.neighbours if text.isdecimal()]
    is_plain_row = all(len(text.split()) < 2 and not text.endswith((":", "?")) for text in control.neighbours)
    is_placed = control.follows_list or control.in_navigation
    return numbers[:2] == ["1", "2"] and is_plain_row and is_placed and not (control.in_form or control.toggles)


def _is_next(control: Control, names: str) -> bool:
    """In a form or a quiz, "Next" sends an answer."""
    labels = (control.text.casefold(), control.label.casefold())
    if _NAMED_CHOICE(names) or not any(map(words.NEXT().search, labels)):
        return False
    return bool(_NAMED_PAGER(names)) or (not control.in_form and any(map(words.PAGE().search, labels)))


@lru_cache(maxsize=1024)
def _as_words(names: str) -> str:
    return _SEPARATORS(" ", _CAMEL_HUMPS(" ", names)).lower()
