"""Finds main content by rule, on pages whose markup is plain or is known to mark it exactly.

The rules drop only what is clearly furniture. What they miss is left to the site's template.
"""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import accumulate, compress

from crawlproject.extract.html.outline import Block, Outline
from crawlproject.extract.html.text import tag_ids

_PLAIN_CLASSES = 24  # different values of `class` on its blocks. Designed pages have from 50 to 500
_MAIN, _ARTICLE, _H1, _HEADER, _ASIDE = map(tag_ids, ["main", "article", "h1", "header", "aside"])
_COLUMNS = tag_ids("div article section td center address")
_MARGINS, _DIALOG = tag_ids("nav footer aside"), tag_ids("dialog")
_WRAPPERS = tag_ids("div ul ol p table td form center")
_MARGIN_ROLES = frozenset({"navigation", "contentinfo", "complementary", "banner", "search", "menu", "menubar"})
_DIALOG_ROLES = ("dialog", "alertdialog")
_FURNITURE = re.compile(
    r"(?:(?:site|page|main|top|bottom|left|right|global|primary|post|sub|doc)[-_]?)?"
    r"(?:nav(?:igation|bar|header|footer|links)?|menu|sidebar|footer|foot|masthead|breadcrumbs?|toolbar|pagination"
    r"|pager|ads?|advert(?:isement)?|share|sharing|social|related|newsletter|skip|widget)"
    r"(?:[-_]?(?:bar|area|links?|posts|buttons|wrap(?:per)?|container|menu|left|right|top|bottom))?"
).fullmatch
_BANNER = re.compile(r"(?:site|top|global)[-_]?(?:header|bar)|header").fullmatch
_CONSENT = re.compile(
    r"(?:cookies?|gdpr|consent|privacy)[-_]?(?:consent|banner|bar|notice|dialog|popup|modal|law|wall|message|overlay)"
    r"|onetrust|cookiebot|didomi|usercentrics|cc-(?:window|banner)|(?:^| )consent(?: |$)"
).search
_NOT_FOR_INDEXING = ("nosearch", "noindex", "robots-nocontent", "nocontent")
_NOTE = re.compile(r"note|admonition|callout|warning|tip|topic").search
_SMALL_PRINT = re.compile(r"©|copyright\b|all rights reserved|powered by|(?:page )?generated (?:in|at|on|by)", re.I)
_FEW = 5  # candidates that are weighed, since each costs a pass over the page
_SMALL_PRINT_LENGTH = 200
_SITE_NAME_LENGTH = 80  # with its motto
#: The classes of content elements: MkDocs', Docusaurus', VitePress' and Starlight's.
_GENERATED = frozenset({
    "md-content__inner", "theme-doc-markdown", "vp-doc", "sl-markdown-content",
})  # fmt: skip
_SPHINX = ("body", "document")  # with the role `main`
_CONTROLS = re.compile(r"mw-editsection|printfooter|catlinks|navbox|(?:^| )toc(?: |$)|noprint|md-source-file").search


def is_plain(outline: Outline) -> bool:
    return len(outline.classes) <= _PLAIN_CLASSES


def _names(block: Block) -> str:
    about = block[2]
    return f"{about.get('id') or ''} {about.get('class') or ''}".lower()


def generated_content(outline: Outline) -> list[bool] | None:
    """The content element of a generator of manuals, if the page has one."""
    classes = " ".join(filter(None, outline.classes))
    if outline.classes.isdisjoint(_SPHINX) and not any(name in classes for name in (*_GENERATED, "mw-")):
        return None
    for number, (_, _, about) in enumerate(outline.blocks):
        if not about or outline.starts[number] == outline.ends[number]:
            continue
        is_sphinx = about.get("role") == "main" and about.get("class") in _SPHINX
        is_wiki = about.get("id") == "mw-content-text"  # several elements have its class
        if is_sphinx or is_wiki or not _GENERATED.isdisjoint((about.get("class") or "").split()):
            kept = _only(outline, number)
            for inner in range(number + 1, len(outline.blocks)):
                if (names := outline.blocks[inner][2].get("class")) and _CONTROLS(names):
                    outline.mark(kept, inner, False)
            for title in outline.with_tag(_H1)[:1]:
                outline.mark(kept, title, True)
            return kept
    return None


def drop_consent(outline: Outline, kept: list[bool]) -> None:
    if "ookie" not in outline.text(kept):
        return
    count = sum(kept)
    for number, block in enumerate(outline.blocks):
        start, end = outline.starts[number], outline.ends[number]
        if number and 0 < end - start < count and (kept[start] or kept[end - 1]):
            is_dialog = block[1] in _DIALOG or block[2].get("role") in _DIALOG_ROLES
            if (is_dialog or _CONSENT(_names(block))) and _is_about_cookies(outline, number):
                outline.mark(kept, number, False)


def _is_about_cookies(outline: Outline, block: int) -> bool:
    holds_title = any(block in outline.ancestors(title) for title in outline.with_tag(_H1)[:1])
    return not holds_title and "cookie" in outline.text_of(block).lower()


def _only(outline: Outline, block: int) -> list[bool]:
    kept = [False] * len(outline.passages)
    outline.mark(kept, block, True)
    return kept


@lru_cache(maxsize=4096)
def _is_named_furniture(names: str, is_outermost: bool) -> bool:
    if is_outermost and names.strip() in _NOT_FOR_INDEXING:
        return True
    return any(map(_FURNITURE, names.split())) or _CONSENT(names) is not None


def main_element(outline: Outline) -> list[bool] | None:
    """What the rules keep, if the page marks its content."""
    kept, story = plain_content(outline)
    return kept if story is None else None


def plain_content(outline: Outline) -> tuple[list[bool], range | None]:
    """Which passages to keep, and the span of the story unless the page marks that itself."""
    return _PlainPage(outline).content()


class _PlainPage:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._kept = [True] * len(outline.passages)
        self._prose = [len(passage) - linked for passage, linked in zip(outline.passages, outline.linked, strict=True)]
        self._sums = [0, *accumulate(self._prose)]
        self._titles = outline.with_tag(_H1)

    def content(self) -> tuple[list[bool], range | None]:
        outline, mains, margins, banners = self._outline, [], [], []
        for number, block in enumerate(outline.blocks):
            _, tag, about = block
            if not number or outline.starts[number] == outline.ends[number]:
                continue
            role = about.get("role")
            if tag in _MAIN or role == "main":
                mains.append(number)
            elif tag in _MARGINS or tag in _DIALOG or role in _MARGIN_ROLES or role in _DIALOG_ROLES:
                if not (tag in _ASIDE and _NOTE(f"{_names(block)} {role}")):
                    margins.append(number)
            elif tag in _HEADER or (about and tag in _WRAPPERS and _BANNER(_names(block).strip())):
                banners.append(number)
            elif about and tag in _WRAPPERS and _is_named_furniture(_names(block), not outline.parents[number]):
                margins.append(number)
        self._drop_margins(margins, mains)
        if len(mains) <= _FEW and (mains := [main for main in mains if self._is_substantial(main)]):
            inside = [False] * len(self._kept)
            for main in mains:
                outline.mark(inside, main, True)
            return [one and other for one, other in zip(self._kept, inside, strict=True)], None
        self._drop_banners(banners)
        self._drop_small_print()
        story = self._story()
        self._drop_menus(story)
        return self._kept, story

    def _size(self, block: int) -> int:
        return self._sums[self._outline.ends[block]] - self._sums[self._outline.starts[block]]

    def _kept_size(self, start: int = 0, end: int | None = None) -> int:
        return sum(compress(self._prose[start:end], self._kept[start:end]))

    def _holds(self, outer: int, inner: int) -> bool:
        starts, ends = self._outline.starts, self._outline.ends
        return outer <= inner and starts[outer] <= starts[inner] and ends[inner] <= ends[outer]

    def _drop_margins(self, margins: list[int], mains: list[int]) -> None:
        """A margin is none if the story is in it, as when a theme uses `aside` for a column or forgets an end tag."""
        outline = self._outline
        for margin in margins:
            outline.mark(self._kept, margin, False)
        if not margins:
            return
        rest, stories = self._kept_size(), [*mains[:_FEW], *self._titles[:_FEW], *outline.with_tag(_ARTICLE)[:_FEW]]
        for own in (one for one in stories if any(self._kept[outline.starts[one] : outline.ends[one]])):
            if own not in self._titles or rest > _SITE_NAME_LENGTH:
                return
        rescued = set()
        for margin in (margin for margin in margins if self._size(margin) > rest):
            size, (_, tag, _) = self._size(margin), outline.blocks[margin]
            is_marked = any(self._holds(margin, story) for story in stories)
            if is_marked or (tag in _ASIDE and size > max(10 * rest, 300)):
                rescued.add(margin)
                outline.mark(self._kept, margin, True)
        for margin in margins if rescued else ():
            if margin not in rescued:
                outline.mark(self._kept, margin, False)

    def _is_substantial(self, main: int) -> bool:
        start, end = self._outline.starts[main], self._outline.ends[main]
        has_title = any(self._holds(main, title) for title in self._titles[:_FEW])
        return any(self._kept[start:end]) and (has_title or 5 * self._kept_size(start, end) >= self._kept_size())

    def _drop_banners(self, banners: list[int]) -> None:
        """The site's header comes first, outside any article. Its title stays if the page has no other."""
        outline = self._outline
        for banner in banners[:1]:
            in_article = any(outline.blocks[outer][1] in _ARTICLE for outer in outline.ancestors(banner))
            if (
                in_article
                or 2 * self._size(banner) >= self._kept_size()
                or self._kept_size(0, outline.starts[banner]) > 100
            ):
                return
            outline.mark(self._kept, banner, False)
            if self._titles and all(self._holds(banner, title) for title in self._titles):
                for at in range(outline.starts[self._titles[0]], outline.ends[banner]):
                    self._kept[at] = not self._is_link(at)

    def _is_link(self, passage: int) -> bool:
        """Or a row of links with separators."""
        linked = self._outline.linked[passage]
        return linked > 0 and 2 * self._prose[passage] <= linked

    def _drop_small_print(self) -> None:
        kept, longest = self._kept, min(_SMALL_PRINT_LENGTH, self._kept_size() // 2)
        for at, passage in reversed(list(enumerate(self._outline.passages))):
            if kept[at] and not (len(passage) < longest and _SMALL_PRINT.match(passage)):
                return
            kept[at] = False

    def _story(self) -> range:
        """The innermost block with the title and most of the text. In a bare body, from the title to the last text."""
        outline, kept, total = self._outline, self._kept, self._kept_size()
        starts, ends = outline.starts, outline.ends
        title = next((title for title in self._titles if kept[starts[title]]), None)
        if title is not None:
            inner = title
        elif any(kept):
            longest = max(compress(range(len(kept)), kept), key=self._prose.__getitem__)
            inner = max(n for n, start in enumerate(starts) if start <= longest < ends[n])
        else:
            return range(0)
        holders = [one for one in [inner, *outline.ancestors(inner)] if outline.blocks[one][1] in _COLUMNS]
        if story := next((one for one in holders if 2 * self._size(one) >= total and not self._is_section(one)), 0):
            return range(starts[story], ends[story])
        start, end = starts[title] if title is not None else 0, len(kept)
        outermost = [block for block in outline.with_tag(_COLUMNS) if not outline.parents[block]]
        for block in reversed(outermost[-_FEW:]):
            is_last = starts[block] > starts[inner] and not any(kept[ends[block] : end])
            if is_last and 4 * self._kept_size(starts[block]) < total and not self._is_section(block):
                end = starts[block]
        return range(start, end)

    def _is_section(self, block: int) -> bool:
        """It has siblings of its own class, so the story is their parent."""
        outline = self._outline
        if not (names := outline.blocks[block][2].get("class")):
            return False
        siblings = (n for n, parent in enumerate(outline.parents) if parent == outline.parents[block] and n != block)
        return any(outline.blocks[n][2].get("class") == names for n in siblings)

    def _drop_menus(self, story: range) -> None:
        """The links before the title, and those after the story unless they are what the page is for."""
        outline, kept = self._outline, self._kept
        size = self._kept_size(story.start, story.stop)
        has_title = any(outline.starts[title] in story for title in self._titles)
        for edge in (range(story.start), range(story.stop, len(kept))):
            links = [at for at in edge if kept[at] and self._is_link(at)]
            if (edge.start == 0 and has_title) or sum(outline.linked[at] for at in links) < size:
                for at in links:
                    kept[at] = False
