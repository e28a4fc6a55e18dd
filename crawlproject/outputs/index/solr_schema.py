"""Which fields a Solr core takes. Missing ones are declared, since Solr would guess a title of "1" to be a number."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote

from crawlproject.errors import CrawlError
from crawlproject.outputs.index.chunk_fields import VECTOR, wrong_dimension
from crawlproject.outputs.index.nutch_fields import FIELDS, Kind
from crawlproject.outputs.index.server import Server, encode
from crawlproject.terminal import say

CURE = "Give the URL of a core that exists, as in http://localhost:8983/solr/pages"
_ANALYZER = {
    "tokenizer": {"class": "solr.StandardTokenizerFactory"},
    "filters": [{"class": "solr.LowerCaseFilterFactory"}],
}
# Each is in Solr's default schema and in Nutch's. Any other schema gets it as defined here.
_TEXT = {"name": "text_general", "class": "solr.TextField", "positionIncrementGap": 100, "analyzer": _ANALYZER}
_STRING = {"name": "string", "class": "solr.StrField"}
_VECTORS = {"class": "solr.DenseVectorField", "similarityFunction": "cosine"}
_TYPES: dict[Kind, dict[str, Any]] = {
    Kind.WORD: _STRING,
    Kind.WORDS: _STRING,
    Kind.TEXT: _TEXT,
    Kind.TEXTS: _TEXT,
    Kind.DATE: {"name": "pdate", "class": "solr.DatePointField", "docValues": True},
    Kind.NUMBER: {"name": "pfloat", "class": "solr.FloatPointField", "docValues": True},
}
_CATCH_ALL = "_text_"  # what a query with no field searches in the default schema
_CAUGHT = ("url", "title", "content", "description", "anchor")
_NEEDED = ("id", "url", "content")
_LISTS = ("anchor", "type")  # a field for one value gets the first
_PROBE_ID = "urn:crawlproject:probe"
_SAMPLES: dict[Kind | None, object] = {Kind.DATE: "2000-01-01T00:00:00Z", Kind.NUMBER: 0.5}


class SolrSchema:
    """For one pass. A user who may not change the schema, or not even read it, finds out by trying."""

    def __init__(self, server: Server, left_out: set[str]) -> None:
        """`left_out` are the fields that earlier passes found to be missing."""
        self._server = server
        self._left_out = left_out
        self._types: dict[str, Any] = {}
        self._fields: dict[str, dict[str, Any]] = {}
        self._patterns: list[str] = []
        self._is_readable = self._may_change = self._read()
        self._declare(FIELDS)

    def prepare_for(self, names: Iterable[str]) -> None:
        self._declare(names := sorted(names))
        if new := [name for name in names if self._is_new(name)]:
            self._try_out(new)

    def prepare_for_vectors(self, dimension: int) -> None:
        """Solr would take an undeclared vector for a list of numbers, and could not search it."""
        kind = {**_VECTORS, "name": f"vector_{dimension}", "vectorDimension": dimension}
        if not self._is_readable:
            self._fields[VECTOR] = kind  # the administrator's business
        if VECTOR not in self._fields:
            changes = {"add-field": {"name": VECTOR, "type": kind["name"], "indexed": True, "stored": True}}
            changes = changes if kind["name"] in self._types else {"add-field-type": kind, **changes}
            answer = self._server.ask("POST", "/schema?wt=json", encode(changes))
            self._read()
            if VECTOR not in self._fields:
                raise CrawlError(
                    f'{self._server.name} needs a field "{VECTOR}", a DenseVectorField of dimension {dimension}. It '
                    f"could not be added ({answer.complaint})."
                )
        declared = int(self._fields[VECTOR].get("vectorDimension", 0))
        if declared != dimension:
            raise wrong_dimension(self._server.name, declared, dimension)

    def fitted(self, document: dict[str, Any]) -> dict[str, Any]:
        for name in _LISTS:
            if name in document and not self._fields.get(name, {}).get("multiValued"):
                document = {**document, name: document[name][0]}
        return {name: value for name, value in document.items() if name not in self._left_out}

    def _read(self) -> bool:
        answer = self._server.ask("GET", "/schema?wt=json")
        if answer.status in (401, 403):  # if the password is wrong, the next request says so
            return False
        schema = self._server.member(answer, "schema", CURE)
        self._types = {kind["name"]: kind for kind in schema["fieldTypes"]}
        self._fields = {field["name"]: self._types[field["type"]] | field for field in schema["fields"]}
        self._patterns = [field["name"] for field in schema.get("dynamicFields", ()) if field["name"] != "*"]
        self._left_out -= self._fields.keys()
        return True

    def _is_new(self, name: str) -> bool:
        is_known = name in self._fields or any(fnmatchcase(name, pattern) for pattern in self._patterns)
        return not is_known and name not in self._left_out

    def _declare(self, names: Iterable[str]) -> None:
        new = {name: FIELDS.get(name, Kind.TEXTS) for name in names if self._is_new(name)}
        if not (new and self._may_change):
            return
        types = {_TYPES[kind]["name"]: _TYPES[kind] for kind in new.values()}
        changes = {
            "add-field-type": [kind for name, kind in types.items() if name not in self._types],
            "add-field": [_field(name, kind) for name, kind in new.items()],
            "add-copy-field": [
                {"source": name, "dest": _CATCH_ALL} for name in new if name in _CAUGHT and _CATCH_ALL in self._fields
            ],
        }
        answer = self._server.ask("POST", "/schema?wt=json", encode({k: v for k, v in changes.items() if v}))
        if answer.status in (401, 403):
            self._may_change = False
            return
        self._read()
        self._leave_out([name for name in new if name not in self._fields], answer.complaint)

    def _try_out(self, names: list[str]) -> None:
        """A core that guesses types meets each new field first with a value of the right type."""
        exists = {name: False if self._is_readable else self._exists(name) for name in names}
        refused, guessed, complaint = [], [], ""
        for name in names:
            if name in _LISTS and self._refusal(name, ["two words", "more words"]) is None:
                self._fields[name] = {"multiValued": True}
            elif exists[name] or not (refusal := self._refusal(name, _SAMPLES.get(FIELDS.get(name), "two words"))):
                self._fields[name] = {}
            elif exists[name] is None and (name not in FIELDS or name in _NEEDED):
                self._fields[name] = {}  # it may be there with another type, and then only its own values can tell
            else:
                refused.append(name)
                complaint = refusal
            if exists[name] is False and name in self._fields:
                guessed.append(name)
        self._leave_out(refused, complaint)
        if guessed:
            say(
                f"{self._server.name} does not let this user change its schema, so it has guessed the types of these "
                f"fields: {', '.join(guessed)}. A search must name them, as in q=content:word."
            )

    def _exists(self, name: str) -> bool | None:
        """None if this user may not search either."""
        status = self._server.ask("GET", f"/select?q={quote(name)}:*&defType=lucene&rows=0&wt=json").status
        return {200: True, 400: False}.get(status)

    def _refusal(self, name: str, value: object) -> str | None:
        """Why Solr refuses a document with this value. The same request deletes it, so no search finds it."""
        document = {"id": _PROBE_ID, "url": _PROBE_ID, name: value}
        answer = self._server.ask("POST", "/update?wt=json", encode({"add": {"doc": document}, "delete": _PROBE_ID}))
        if answer.status == 400:
            return answer.complaint
        self._server.member(answer, "responseHeader", CURE)
        return None

    def _leave_out(self, names: list[str], complaint: str) -> None:
        if lacking := [name for name in _NEEDED if name in names]:
            raise CrawlError(f"{self._server.name} needs these fields in its schema: {', '.join(lacking)}.")
        self._left_out.update(names)
        if names:
            say(
                f"{self._server.name} lacks these fields, so they are left out: {', '.join(sorted(names))}. They could "
                f"not be added ({complaint}). Add them to its schema, then run `index --all`."
            )


def _field(name: str, kind: Kind) -> dict[str, Any]:
    many = kind in (Kind.WORDS, Kind.TEXTS)
    return {"name": name, "type": _TYPES[kind]["name"], "indexed": True, "stored": True, "multiValued": many}
