"""What the names in an element's `class` say about how it is shown."""

from __future__ import annotations

from enum import Enum, auto


class Look(Enum):
    CONTROL = auto()
    GUTTER = auto()  # line numbers, if it holds only digits and stands beside code
    CODE_LINE = auto()
    LISTING = auto()  # of code, if its children are named `line`
    CODE = auto()
    FORMULA = auto()  # an image of one, with its TeX as `alt`
    ICON = auto()  # a font draws its text as a picture
    SPOKEN = auto()  # for screen readers only
    HIDDEN = auto()
    BOX = auto()


_NAMES = {
    Look.CONTROL: "mw-editsection",  # MediaWiki's "[edit]", which would become part of each heading
    Look.GUTTER: "lineno linenos linenodiv linenum linenumber line-no line-num line-number line-numbers ln lnt gutter "
    "lines-num blob-num crayon-nums hljs-ln-numbers rouge-gutter cm-gutters code-line-number",
    Look.CODE_LINE: "lines-code blob-code cm-line code-line crayon-line ace_line hljs-ln-code alt1 alt2",
    Look.LISTING: "fragment",  # Doxygen's
    Look.CODE: "hljs whitespace-pre tw-whitespace-pre codeblock w3-code prettyprint",
    Look.FORMULA: "latex tex math equation ql-img-inline-formula ql-img-displayed-equation "
    "mwe-math-fallback-image-inline mwe-math-fallback-image-display",
    Look.ICON: "material-icons material-icons-outlined material-icons-round material-icons-sharp "
    "material-icons-two-tone material-symbols-sharp mat-icon "
    "material-symbols material-symbols-outlined material-symbols-rounded google-symbols google-material-icons",
    Look.SPOKEN: "sr-only tw-sr-only visually-hidden visuallyhidden screen-reader-text a-offscreen",
    Look.HIDDEN: "hidden hide d-none tw-hidden is-hidden u-hidden gt-hidden",
    Look.BOX: "block d-block",
}
_BY_NAME = {name: look for look, names in _NAMES.items() for name in names.split()}
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 20_000, 300


class _Looks(dict[str | None, Look | None]):
    """By the value of `class`. The walk asks for nearly every element, and a dict answers quickest."""

    def __missing__(self, classes: str | None) -> Look | None:
        look = next(filter(None, map(_BY_NAME.get, classes.split())), None) if classes else None
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        if not classes or len(classes) < _LONGEST_REMEMBERED:
            self[classes] = look
        return look


LOOKS = _Looks()
