"""An HTML page's links, scripts, fields and text, from one parse."""

from __future__ import annotations

import html
import re
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from crawlproject import limits
from crawlproject.extract.css import add_style_links
from crawlproject.extract.data import add_json_links
from crawlproject.extract.html import text
from crawlproject.extract.html.choice import choice_of
from crawlproject.extract.html.content import choose, fallback_of, if_substantial
from crawlproject.extract.html.elements import Attributes, add_element_links, add_request
from crawlproject.extract.html.fields import Fields, Rows, select_fields, select_rows
from crawlproject.extract.html.marks import mark_links
from crawlproject.extract.html.metadata import Metadata
from crawlproject.extract.html.passages import own_lines
from crawlproject.extract.html.view import View, parse
from crawlproject.extract.html.walk import Survey
from crawlproject.extract.language import standard_tag
from crawlproject.extract.links import Links
from crawlproject.extract.relations import add_related, note_license, note_statement, obey, refresh_target
from crawlproject.model import Page, Role, Script
from crawlproject.policy.media import is_json, is_script, media_type

_INNER_DEPTH = 3  # of srcdoc within srcdoc
_SCRIPT_TYPES = ("", "module", "text/babel", "text/jsx")
_IMAGE_NAMES = ("og:image", "og:image:url", "og:image:secure_url", "twitter:image", "msapplication-tileimage")
_JAVASCRIPT = re.compile(r"[\0- ]*+javascript:(.*)", re.I | re.S).match
_XML_ONLY = re.compile(
    r"""<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<(script|style)\b[^<>]*+(?<!/)>.*?(?:</\2|\Z)"""
    r"""|<(?!br\b)([\w:-]++)(?:[^<>"'/]++|"[^<"]*+"|'[^<']*+')*+/>""",
    re.S,
)


def as_html(xhtml: str) -> str:
    """Spell out CDATA sections and empty elements. To HTML, `<script/>` would swallow the rest of the page."""

    def rewrite(found: re.Match[str]) -> str:
        if found[1] is not None:
            return html.escape(found[1])
        return f"{found[0][:-2]}></{found[3]}>" if found[3] else found[0]

    return _XML_ONLY.sub(rewrite, xhtml)


class HtmlReader:
    """Fills in a page. `agent` is in lower case, and `encoding` is the one that the markup came in."""

    def __init__(self, page: Page, links: Links, agent: str, encoding: str) -> None:
        self._page = page
        self._links = links
        self._agent = agent
        self._encoding = encoding
        self._scripts: dict[Script, None] = {}
        self._content_language: str | None = None

    def read(self, markup: str | bytes, fields: Fields, rows: Rows | None = None) -> None:
        """Bytes are UTF-8, valid or not."""
        page, tree = self._page, parse(markup)
        if fields:
            page.fields = select_fields(tree, fields)
        if rows:
            page.rows = select_rows(tree, rows)
        view = View(tree, page.selectors)
        fallback = fallback_of(view)
        self._read_links(view, 0, fallback)
        page.scripts = list(self._scripts)
        self._describe(view, None if page.rendered else if_substantial(fallback))

    def _describe(self, view: View, fallback: View | None) -> None:
        page, root = self._page, view.root.attributes
        page.text = f"{view.text}\n{fallback.text}".lstrip("\n") if fallback else view.text
        page.title, page.description = view.title, view.description or None
        tags = (root.get("lang"), root.get("xml:lang"), self._content_language)
        page.lang = next(filter(None, map(standard_tag, tags)), page.lang)
        content = choose(view, fallback)
        page.main_text = None if content.text == page.text else content.text
        page.headings, page.doubtful_lines = content.headings(), content.doubtful_lines()
        page.choice = choice_of(content) if content.view is view and not page.selectors else None
        page.own_lines = own_lines(content, page.url)
        about = Metadata(view, content, page.url, page.lang)
        page.headline, page.author = about.headline(), about.author()
        page.published, page.modified = about.published(), about.modified()
        page.structured = view.structured.as_dict()
        page.readable = True

    def _read_links(self, view: View, depth: int, fallback: View | None = None) -> None:
        links, found, outer_base = self._links, view.found, self._links.base
        links.rebase(view.base(outer_base), self._encoding)
        for tag, node, attributes in view.noted:
            self._read_element(tag, node, attributes, depth)
        for node, attributes in found.linking:
            add_element_links(links, node, attributes)
        self._scripts |= dict.fromkeys(Script(source, links.base, links.base) for source in found.handlers)
        self._add_anchors(found)
        related = {one: nodes for one, nodes in found.links.items() if one in found.related}
        mark_links(links, self._page.url, related)
        for reference, nodes in related.items():
            if depth == 0 and "license" in (nodes[0].attributes.get("rel") or "").lower().split():
                note_license(self._page, links, reference)
        if fallback is not None:
            self._read_links(fallback, depth + 1)
        elif depth:
            self._read_inner(view.fallback_markup(with_noscript=False), depth)
        links.rebase(outer_base, self._encoding)

    def _add_anchors(self, found: Survey) -> None:
        links, role = self._links, Role.PAGE
        for reference, nodes in found.links.items():
            if ":" in reference and (script := _JAVASCRIPT(reference)):
                self._scripts[Script(unquote(script[1]), links.base, links.base)] = None
            else:
                links.add(reference, role, _anchor_of(nodes))
        for reference, method in found.writes:
            add_request(links, reference, method, Role.PAGE)

    def _read_inner(self, markup: str | None, depth: int) -> None:
        if markup and depth < _INNER_DEPTH:
            self._read_links(View(parse(markup, scripting=False)), depth + 1)

    def _read_element(self, tag: str | None, node: LexborNode, attributes: Attributes, depth: int) -> None:
        if tag == "script":
            self._read_script(node, attributes)
        elif tag == "link" and (reference := attributes.get("href")):
            add_related(self._page if depth == 0 else Page(""), self._links, reference, attributes)
        elif tag == "meta":
            self._read_meta(attributes, depth)
        elif tag == "style":
            add_style_links(self._links, node.text())
        elif tag == "iframe":
            self._read_inner(attributes.get("srcdoc"), depth)

    def _read_script(self, node: LexborNode, attributes: Attributes) -> None:
        kind, links = media_type(attributes.get("type")), self._links
        if is_json(kind) or kind in ("importmap", "speculationrules"):
            add_json_links(links, node.text())
        elif reference := attributes.get("src") or attributes.get("data-src") or attributes.get("xlink:href"):
            links.add(reference, Role.SCRIPT)  # whatever its type: consent tools change that until they run it
        elif (kind in _SCRIPT_TYPES or is_script(kind)) and (source := node.text()).strip():
            self._scripts[Script(source, links.base, links.base)] = None

    def _read_meta(self, attributes: Attributes, depth: int) -> None:
        name = attributes.get("name") or attributes.get("http-equiv") or attributes.get("property") or ""
        name, content = name.strip().lower(), attributes.get("content")
        if not content:
            return
        if name == "refresh":
            self._links.add(refresh_target(content))
        elif name in _IMAGE_NAMES:
            self._links.add(content, Role.ASSET)
        elif depth == 0 and name in ("robots", "x-robots-tag", self._agent):
            obey(self._page, content)
        elif depth == 0 and name == "content-language":
            self._content_language = self._content_language or content
        elif depth == 0:
            note_statement(self._page, name, content)


def _anchor_of(nodes: list[LexborNode]) -> str:
    for node in nodes:
        if label := text.one_line(node.text(), limits.ANCHOR_LENGTH):
            return label
    for node in nodes[0].traverse():
        about = node.attributes
        if name := about.get("alt") or about.get("aria-label") or about.get("title"):
            return text.one_line(name)[: limits.ANCHOR_LENGTH]
    return ""
