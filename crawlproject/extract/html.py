"""An HTML page's links, scripts and text, from one parse."""

from __future__ import annotations

from selectolax.lexbor import LexborHTMLParser

from crawlproject import limits
from crawlproject.extract.text import text_of
from crawlproject.model import Link, Page, Role, Script, Via
from crawlproject.policy.urls import normalize, resolve


def read_html(page: Page, markup: str) -> None:
    tree = LexborHTMLParser(markup)
    declared = tree.css_first("base[href]")
    base = resolve(declared.attributes["href"] or "", page.url) if declared else None
    base = base or page.url
    links: dict[str, Link] = {}
    for node in tree.css("a[href],area[href],script"):
        attributes = node.attributes
        if node.tag != "script":
            if (url := normalize(attributes["href"] or "", base)) and url not in links:
                links[url] = Link(url, " ".join(node.text().split())[: limits.ANCHOR_LENGTH])
        elif not (source := attributes.get("src")):
            page.scripts.append(Script(node.text(), base, base))
        elif url := normalize(source, base):
            links[url] = Link(url, via=Via.ASSET, role=Role.SCRIPT, base=base)
    links.pop(page.url, None)
    page.links = list(links.values())[: limits.LINKS_PER_PAGE]
    title, description = tree.css_first("title"), tree.css_first('meta[name="description" i]')
    page.title = " ".join(title.text().split()) if title else ""
    page.description = description.attributes.get("content") if description else None
    page.lang = tree.root.attributes.get("lang") if tree.root else None
    page.text, page.main_text = text_of(tree)
    page.readable = True
