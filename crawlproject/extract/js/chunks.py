"""The files of a webpack bundle that are loaded on demand, where most of a large app's endpoints are.

Its runtime names them by an expression such as `"js/" + ({7: "admin"}[id] || id) + "." + {7: "3fa1"}[id] + ".js"`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from crawlproject.extract.js.folding import BESIDE_SCRIPT, Folding, operands
from crawlproject.extract.js.names import Names
from crawlproject.extract.js.syntax import Place

_LOADED = re.compile(rb"""\.e\((?:(\d+)|"([\w.~-]+)")\)""")  # `runtime.e(7)` loads a chunk


def chunk_names(names: Names, total: Place) -> Iterator[str]:
    """Nothing unless the sum is such an expression."""
    parts = [_bare(part) for part in operands(total) if part]
    tables = [table for part in parts if (table := _table(names, part))]
    prefix = "" if tables and parts[0].key == "p" else _public_path(names, total)
    if prefix is None or len(parts) > 12:
        return
    if tables:
        keys, index = list(tables[-1][0]), tables[-1][1]
    else:  # the names have no hash, or there is only one
        keys = list(dict.fromkeys((call[1] or call[2]).decode() for call in _LOADED.finditer(total.source)))
        index = next((part.key for part in parts if part.kind == "identifier"), "")
    for key in keys:
        yield prefix + "".join(_part(names, part, index, key) for part in parts)


def _bare(place: Place) -> Place:
    return inner[0] if place.kind == "parenthesized_expression" and (inner := place.children()) else place


def _table(names: Names, part: Place) -> tuple[dict[str, Place], str] | None:
    """For `{…}[id]`: the object's values, and `id`."""
    owner, index = part.field("object"), part.field("index")
    if owner and index and index.kind == "identifier" and (literal := _bare(owner)).kind == "object":
        return names.members(literal), index.key
    return None


def _part(names: Names, part: Place, index: str, key: str) -> str:
    if part.kind == "identifier" and part.key == index:
        return key
    if part.operator == "||" and (left := part.field("left")) and (table := _table(names, left)):
        return table[0][key].key if key in table[0] else key
    if table := _table(names, part):
        return Folding(names).texts(table[0].get(key))[0]
    return Folding(names).texts(part)[0]


def _public_path(names: Names, total: Place) -> str | None:
    """webpack 5 has the expression in `runtime.u`, and puts `runtime.p` before it."""
    function = total.scope.scope if total.scope and total.scope.kind == "statement_block" else total.scope
    target = function.parent.field("left") if function and function.parent else None
    if target is None or target.key != "u" or (value := names.assigned_to(target.brief[:-1] + "p")) is None:
        return None
    if value.kind == "string":
        return value.key
    last = operands(value)[-1]  # `publicPath: "auto"` works from the script's own folder
    return BESIDE_SCRIPT + (last.key if last and last.kind == "string" else "")
