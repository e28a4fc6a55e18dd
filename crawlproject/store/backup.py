"""Copies one crawl to a file and back, as a stream.

The file is a zstd frame of BSON documents: a header, each collection's description and batches, and a trailer with a
digest of all that came before. It holds the stored documents as they are, so it serves every format of crawl.
"""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO

import bson
import zstandard
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS
from pymongo import ReplaceOne, UpdateOne
from pymongo.collection import Collection
from pymongo.errors import DuplicateKeyError
from xxhash import xxh3_128

from crawlproject.batching import batches, sized_batches
from crawlproject.errors import CrawlError, UsageError
from crawlproject.limits import MIB
from crawlproject.progress import ProgressMeter
from crawlproject.store.connection import Doc, Store
from crawlproject.store.crawls import FORMAT, HIDDEN_PREFIX, SHARED_COLLECTIONS, Crawl, crawl_names, find_crawl
from crawlproject.store.cursors import find_in_order
from crawlproject.store.lease import Lease

_VERSION = 1  # of the file's layout
_BATCH_BYTES = 4 * MIB
_LARGEST_RECORD = 24 * MIB  # a batch that is one document of MongoDB's largest size
# A commit writes a page before its row. Reading in the other order gives a copy like one that a crash leaves.
# Versions hang from their page, and move when it is replaced, so during a run they are read before it and after it.
_FIRST = ("urls", "versions", "pages")
_STAGING = f"{HIDDEN_PREFIX}restore "


class DamagedBackup(Exception):
    """The message completes a sentence about the file."""


def back_up(crawl: Crawl, file: IO[bytes]) -> int:
    """Write the crawl to the file, and give the number of records. A run may be going on."""
    database, before = crawl.store.database, crawl.entry()
    had_writers = crawl.workers.any_registered()
    entry = database["crawls"].find_one({"id": crawl.id}, {"lock": False})
    with _Writer(file) as out, ProgressMeter("Backing up", "record") as meter:
        out.write({"crawlproject_backup": _VERSION, "entry": entry})
        for description, collection, query in _contents(crawl):
            out.write(description)
            docs = find_in_order(collection.with_options(DEFAULT_RAW_BSON_OPTIONS), query)
            for batch in sized_batches((bytes(doc.raw) for doc in docs), len, _BATCH_BYTES):
                out.write({"documents": b"".join(batch)})
                meter.add(len(batch))
        after = crawl.entry()  # raises if the crawl was dropped meanwhile
        was_changing = had_writers or after != before or crawl.workers.any_registered()
        out.write({"digest": out.digest.hexdigest(), "was_changing": was_changing})
    return meter.count


def _contents(crawl: Crawl) -> Iterator[tuple[Doc, Collection[Doc], Doc]]:
    """Each collection that holds a part of the crawl: its description, itself, and the query for that part."""
    database, prefix = crawl.store.database, f"{crawl.id}."

    def own(name: str) -> tuple[Doc, Collection[Doc], Doc]:
        collection = crawl.collection(name)
        indexes = [index for index in collection.list_indexes() if index["name"] != "_id_"]
        portable = [{key: value for key, value in index.items() if key not in ("v", "ns")} for index in indexes]
        return {"collection": name, "indexes": portable}, collection, {}

    before = crawl.entry()
    yield from map(own, _FIRST)
    if crawl.workers.any_registered() or crawl.entry() != before:
        description, versions, query = own("versions")
        yield description | {"repeats": True}, versions, query
    names = {name.removeprefix(prefix) for name in database.list_collection_names() if name.startswith(prefix)}
    yield from map(own, sorted(names.difference(_FIRST)))
    for name in SHARED_COLLECTIONS:
        if name != "workers":  # they are processes, which stay behind
            yield {"shared": name}, database[name], {"crawl": crawl.id}


class _Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self.digest = xxh3_128()
        self._stream = zstandard.ZstdCompressor(write_checksum=True).stream_writer(file, closefd=False)

    def __enter__(self) -> _Writer:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.flush(zstandard.FLUSH_FRAME)

    def write(self, record: Doc) -> None:
        encoded = bson.encode(record)
        self.digest.update(encoded)
        self._stream.write(encoded)


def _read(file: IO[bytes]) -> Iterator[Doc]:
    """The records, to the trailer. Raises DamagedBackup unless they are all as they were written."""
    stream, digest = zstandard.ZstdDecompressor().stream_reader(file, closefd=False), xxh3_128()
    while True:
        try:
            encoded = stream.read(4)
            size = int.from_bytes(encoded, "little")
            if not 4 < size <= _LARGEST_RECORD:
                raise DamagedBackup("is cut off or damaged")
            encoded += stream.read(size - 4)
            record = bson.decode(encoded)
        except (zstandard.ZstdError, bson.InvalidBSON):
            raise DamagedBackup("is cut off or damaged") from None
        if "digest" in record:
            if record["digest"] != digest.hexdigest():
                raise DamagedBackup("is damaged")
            yield record
            return
        digest.update(encoded)
        yield record


def restore(store: Store, file: IO[bytes], name: str | None) -> Crawl:
    """Add the file's crawl to the store, under its own name or this one. It appears only once it is whole."""
    records = _read(file)
    entry = _entry_in(records)
    name = name or entry["_id"]
    taken = UsageError(f'The store already has a crawl "{name}". Drop it first, or give another name with --crawl.')
    if name in crawl_names(store):
        raise taken
    with _staging(store, entry["id"]) as staged:
        trailer = _load(staged, records, entry["id"])
        staged.hosts.collection.update_many({"owner": {"$ne": None}}, {"$set": {"owner": None, "due": 0.0}})
        if trailer["was_changing"]:
            entry |= _mend(staged)
        try:
            store.database["crawls"].insert_one(entry | {"_id": name, "id": staged.id})
        except DuplicateKeyError:
            raise taken from None
    return find_crawl(store, name)


def _entry_in(records: Iterator[Doc]) -> Doc:
    try:
        header = next(records)
        version, entry = header["crawlproject_backup"], dict(header["entry"])
        is_newer = version > _VERSION or entry["format"] > FORMAT
        if not (isinstance(entry["_id"], str) and entry["id"].isalnum()):
            raise ValueError
    except (DamagedBackup, AttributeError, KeyError, TypeError, ValueError):
        raise DamagedBackup("is damaged, or was not made by `crawlproject db backup`") from None
    if is_newer:
        raise CrawlError("The backup was made by a newer crawlproject. Upgrade crawlproject.")
    return entry


@contextmanager
def _staging(store: Store, wanted_id: str) -> Iterator[Crawl]:
    """A hidden crawl to load into. Its data is deleted with it, unless another entry has taken its id by then."""
    for name in crawl_names(store, hidden=True):
        if name.startswith(_STAGING) and not (left := find_crawl(store, name)).workers.running():
            left.drop()  # a restore that was killed
    # The id salts the hashes by which a crawl knows its credentials and its spider's arguments, so keep it if we can.
    catalogue = store.database["crawls"]
    in_use = catalogue.find_one({"id": wanted_id}) or store.database["dropped"].find_one({"_id": wanted_id})
    crawl_id = f"c{secrets.token_hex(6)}" if in_use else wanted_id
    doc = {"_id": _STAGING + crawl_id, "id": crawl_id, "format": FORMAT, "created": store.now(), "counts": {}}
    staged = Crawl(store, doc)
    with closing(Lease(staged.workers)) as lease:
        staged.workers.join(lease.id, "restore")
        catalogue.insert_one(doc | {"indexed": True})
        try:
            yield staged
        except BaseException:
            staged.drop()
            raise
        catalogue.delete_one({"_id": staged.name})


def _load(crawl: Crawl, records: Iterator[Doc], old_id: str) -> Doc:
    """Insert the documents, and give the trailer. Indexes come last, since building one in bulk costs less."""
    database, section, indexes = crawl.store.database, {}, {}
    with ProgressMeter("Restoring", "record") as meter:
        for record in records:
            if "documents" not in record:
                section = record
                if section.get("indexes"):
                    indexes[crawl.collection(section["collection"]).name] = section["indexes"]
                continue
            crawl.store.check_room()
            try:
                meter.add(_insert(crawl, section, record["documents"], old_id))
            except Exception:
                for _ in records:  # if the file is the cause, say that
                    pass
                raise
    for name, specs in indexes.items():
        database.command("createIndexes", name, indexes=specs)
    return section


def _insert(crawl: Crawl, section: Doc, packed: bytes, old_id: str) -> int:
    if "collection" in section:
        raw = bson.decode_all(packed, DEFAULT_RAW_BSON_OPTIONS)
        collection = crawl.collection(section["collection"]).with_options(DEFAULT_RAW_BSON_OPTIONS)
        if section.get("repeats"):
            collection.bulk_write([ReplaceOne({"_id": doc["_id"]}, doc, upsert=True) for doc in raw])
        else:
            collection.insert_many(raw)
        return len(raw)
    if section.get("shared") not in SHARED_COLLECTIONS:
        raise DamagedBackup("is damaged")
    docs = bson.decode_all(packed)
    for doc in docs:
        key, doc["crawl"] = doc.pop("_id"), crawl.id
        if isinstance(key, str):  # any other was made by the driver, which makes a new one
            doc["_id"] = crawl.id + key.removeprefix(old_id)
    crawl.store.database[section["shared"]].insert_many(docs)
    return len(docs)


def _mend(crawl: Crawl) -> Doc:
    """Make a copy that was taken during a run agree with itself. Gives the changes to its entry.

    The counts were read after the rows. And a page may link to a row that was added behind the place that the backup
    had reached, so the next run reads the sitemaps and the stored outlinks again.
    """
    hosts = crawl.hosts.collection
    hosts.update_many({}, {"$set": {"counts": {}, "spent": 0}})
    sums = {
        "_id": {"host": "$host", "state": "$state"},
        "rows": {"$sum": 1},
        "spent": {"$sum": {"$cond": [{"$gt": ["$fetched_at", None]}, 1, 0]}},
    }

    def count(group: Doc) -> UpdateOne:
        host, state = group["_id"]["host"], group["_id"]["state"]
        change = {"$inc": {f"counts.{state}": group["rows"], "spent": group["spent"]}}
        return UpdateOne({"_id": host}, change if ":" in state else {**change, "$set": {"due": 0.0}})

    for writes in batches(map(count, crawl.urls.collection.aggregate([{"$group": sums}], allowDiskUse=True))):
        hosts.bulk_write(writes, ordered=False)
    hosts.update_many({"maps_read": {"$gt": 0.0}}, {"$set": {"maps_read": 0.0}})
    return {"counts": crawl.hosts.total_counts(), "refiltering": True, "capped": True}
