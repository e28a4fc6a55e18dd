"""The texts that an expression may have. What only running it would tell is a hole, written `{name}`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from itertools import islice, product

from crawlproject.extract.js.names import Names, only_result, parameters
from crawlproject.extract.js.syntax import Place, unescape

#: Stand for the page's host and port, and for the script's own URL at the start of a text.
PAGE_HOST, BESIDE_SCRIPT = "\x01", "\x02"
UNKNOWN = "{}"

Texts = tuple[str, ...]

_MOST_TEXTS = 16
_MOST_STEPS = 2000
_MOST_DEPTH = 24
_MOST_CHARACTERS = 1_000_000
_NAMES = ("identifier", "shorthand_property_identifier", "member_expression", "subscript_expression")
_TEXT_MAKERS = ("string", "template_string", "binary_expression")
_LOCATION = re.compile(r"(?:\w+\.)?location\.(origin|protocol|host)").fullmatch
_LOCATION_PARTS = {"origin": f"//{PAGE_HOST}", "protocol": "", "host": PAGE_HOST}
_THE_PAGE = re.compile(r"(?:\w+\.)?location(?:\.href)?|document\.(?:baseURI|URL)").fullmatch
_OPTIONAL_SUFFIX = re.compile(rb"""["'`][?&#]""").match
_ABSOLUTE = re.compile(r"(?:https?:)?//").match
KEEP_TEXT = frozenset({"encodeURI", "String", "toString", "trim", "href"})


class Folding:
    """Folds one expression. `given` holds the texts of parameters, by the id of their declaration."""

    def __init__(self, names: Names, given: Mapping[int, Texts] | None = None) -> None:
        self._names = names
        self._given = given or {}
        self._steps = 0
        self._open: set[int] = set()
        self.read: set[int] = set()  # the named values that went into it

    def texts(self, place: Place | None) -> Texts:
        self._steps += 1
        if place is None or self._steps > _MOST_STEPS or len(self._open) > _MOST_DEPTH or place.id in self._open:
            return (UNKNOWN,)
        if place.kind == "string":
            return (unescape(place.text[1:-1]),)
        self._open.add(place.id)
        found = self._fold(place)
        self._open.remove(place.id)
        return found or (UNKNOWN,)

    def _fold(self, place: Place) -> Texts:
        match place.kind:
            case "number":
                return (place.brief,)
            case "template_string":
                return _joined(map(self._template_part, place.children()))
            case "binary_expression" if place.operator == "+":
                return _joined(map(self.texts, operands(place)))
            case "binary_expression" if place.operator in ("||", "??"):
                return _either(self.texts(place.field("left")), self.texts(place.field("right")))
            case "binary_expression" if place.operator == "&&":
                return self.texts(place.field("right"))
            case "ternary_expression":
                return _either(self.texts(place.field("consequence")), self.texts(place.field("alternative")))
            case "parenthesized_expression" | "sequence_expression":
                return self.texts(inner[-1]) if (inner := place.children()) else ()
            case "call_expression" | "new_expression":
                return self._call(place)
        return self._name(place) if place.kind in _NAMES else ()

    def _template_part(self, part: Place) -> Texts:
        if part.kind == "template_substitution":
            return self.texts(next(iter(part.children()), None))
        return (unescape(part.text),)

    def _name(self, name: Place) -> Texts:
        if part := _LOCATION(name.brief):
            return (_LOCATION_PARTS[part[1]],)
        owner = name.field("object")
        if owner and name.key == "href" and self._names.meaning(owner).kind == "new_expression":
            return self.texts(owner)
        binding = self._names.binding(name) if self._given and owner is None else None
        if binding and binding.name.id in self._given:
            return self._given[binding.name.id]
        values = self._names.values(name)[:_MOST_TEXTS]
        self.read.update(value.id for value in values)
        suffixes = [suffix for value in values if (suffix := appended(value, name))]
        found = _either(*(self.texts(value) for value in values if not appended(value, name)))
        if not all(_OPTIONAL_SUFFIX(name.source, suffix.node.start_byte) for suffix in suffixes):
            found = _joined([found, (UNKNOWN,)]) if found else ()
        hole = "{" + re.sub(r"\W", "", name.key) + "}"
        return tuple(hole if text == UNKNOWN else text for text in found or (UNKNOWN,))

    def _call(self, call: Place) -> Texts:
        if (callee := call.callee()) is None:
            return ()
        name, owner, arguments = callee.key, callee.field("object"), call.arguments()
        if name == "concat" and owner:
            return _joined(map(self.texts, concat_operands(call)))
        if name == "join" and owner and owner.kind == "array":
            between = self.texts(arguments[0]) if arguments else (",",)
            return _joined([part for item in owner.children() for part in (between, self.texts(item))][1:])
        if name == "URL" and arguments:
            return _either(*(self._against(text, arguments[1:]) for text in self.texts(arguments[0])))
        if name in KEEP_TEXT:
            return self.texts(arguments[0] if arguments else owner)
        if name == "encodeURIComponent" and arguments:
            return tuple(text if re.fullmatch(r"[\w.{}-]*", text) else UNKNOWN for text in self.texts(arguments[0]))
        return self._returned(self._names.meaning(callee), arguments) if call.kind == "call_expression" else ()

    def _returned(self, function: Place, arguments: list[Place]) -> Texts:
        """For a function such as `id => "/users/" + id`."""
        if (result := only_result(function)) is None or result.kind not in _TEXT_MAKERS:
            return ()
        outer = self._given
        passed = zip(parameters(function), arguments, strict=False)
        self._given = {**outer, **{name.id: self.texts(value) for name, value in passed}}
        self.read.add(result.id)
        found = self.texts(result)
        self._given = outer
        return found

    def _against(self, text: str, bases: list[Place]) -> Texts:
        """`new URL(text, base)`"""
        if not bases or _ABSOLUTE(text) or _THE_PAGE(bases[0].brief):
            return (text,)
        if bases[0].brief == "import.meta.url":
            return (BESIDE_SCRIPT + text,)
        found = []
        for base in self.texts(bases[0]):
            if not (scheme := _ABSOLUTE(base)):
                found.append(f"{UNKNOWN}/{text.removeprefix('/')}")
            else:
                host, _, path = base[scheme.end() :].partition("/")
                folder = "" if text.startswith("/") else "/" + path[: path.rfind("/") + 1]
                found.append(scheme[0] + host + folder + text)
        return tuple(found)


def operands(total: Place) -> list[Place | None]:
    """The parts of `a + b + c`, without recursing along what may be a very long chain."""
    found: list[Place | None] = []
    rest: Place | None = total
    while rest and rest.kind == "binary_expression" and rest.operator == "+" and len(found) < _MOST_STEPS:
        found.append(rest.field("right"))
        rest = rest.field("left")
    return [rest, *reversed(found)]


def concat_operands(call: Place) -> list[Place | None]:
    """The parts of `a.concat(b).concat(c)`, which is what transpilers make of a template."""
    found: list[Place | None] = []
    rest: Place | None = call
    while rest and (callee := rest.callee()) and callee.key == "concat" and len(found) < _MOST_STEPS:
        found += reversed(rest.arguments())
        rest = callee.field("object")
    return [rest, *reversed(found)]


def appended(value: Place, name: Place) -> Place | None:
    """What `name += x` or `name = name + x` adds."""
    if value.parent and value.parent.kind == "augmented_assignment_expression":
        return value
    if value.kind == "binary_expression" and value.operator == "+" and value.fills("right"):
        first, second, *_ = operands(value)
        return second if first and first.brief == name.brief else None
    return None


def _either(*choices: Texts) -> Texts:
    return tuple(islice(dict.fromkeys(text for texts in choices for text in texts), _MOST_TEXTS))


def _joined(parts: Iterable[Texts]) -> Texts:
    choices = list(parts)
    if sum(max(map(len, texts)) for texts in choices) > _MOST_CHARACTERS:
        return (UNKNOWN,)
    return tuple(map("".join, islice(product(*choices), _MOST_TEXTS)))
