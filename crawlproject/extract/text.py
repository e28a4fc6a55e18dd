"""The text that a reader sees in an HTML page."""

from __future__ import annotations

from selectolax.lexbor import LexborHTMLParser

_HIDDEN = ["script", "style", "template", "noscript", "iframe", "title"]
_BLOCKS = (
    "address,article,blockquote,br,caption,dd,details,div,dl,dt,fieldset,figcaption,figure,form,h1,h2,h3,h4,h5,h6,"
    "header,hr,li,main,ol,option,p,pre,section,summary,table,td,th,tr,ul"
)
_MARGINS = "nav,footer,aside"
# Noncharacters, which mark the edges of blocks and margins so that one call can gather all the text.
_BREAK, _OPEN, _CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"


def text_of(tree: LexborHTMLParser) -> tuple[str, str | None]:
    """All the text; and the text outside menus and footers, or None if there are none. It damages the tree."""
    tree.strip_tags(_HIDDEN, recursive=True)
    if (body := tree.body) is None:
        return "", None
    for node in body.css(_BLOCKS):
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    for node in body.css(_MARGINS):
        node.insert_before(_OPEN)
        node.insert_after(_CLOSE)
    whole: list[str] = []
    main: list[str] = []
    level = 0
    for opened in " ".join(body.text().split()).split(_OPEN):
        level += 1
        for piece in opened.split(_CLOSE):
            lines = [line for block in piece.split(_BREAK) if (line := block.strip())]
            whole += lines
            main += lines if level <= 1 else ()
            level -= 1
        level += 1
    return "\n".join(whole), "\n".join(main) if len(main) < len(whole) else None
