"""`db backup` and `db restore`, and the reads that keep their place."""

import io
import json
import os
import random
from contextlib import closing
from pathlib import Path

import pytest
from bson import json_util
from cluster import Cluster

from crawlproject.errors import UsageError
from crawlproject.store import backup
from crawlproject.store.backup import DamagedBackup, back_up, restore
from crawlproject.store.crawls import FORMAT, crawl_names, find_crawl
from crawlproject.store.cursors import find_by_keys, find_in_order
from fixtures.witness import page, prose


def backed_up(crawl):
    file = io.BytesIO()
    back_up(crawl, file)
    return file.getvalue()


def contents(crawl):
    database = crawl.store.database
    names = [name for name in database.list_collection_names() if name.startswith(f"{crawl.id}.")]
    return {
        name.partition(".")[2]: (docs, database[name].index_information())
        for name in names
        if (docs := list(database[name].find().sort("_id")))
    }


def test_a_restored_crawl_is_the_same_and_carries_on(product, site, store, tmp_path):
    targets = site.tree(8)
    product.crawl(site.url(), max_pages=5)
    original = find_crawl(store, product.name)
    original.collection("of.a.later.release").insert_many([{"_id": 1}, {"_id": "a", "at": 2}])
    original.collection("of.a.later.release").create_index("at", sparse=True)
    segments = product.rows("segments")
    product.command("db", "backup", file := tmp_path / "crawl.backup")
    product.run("db", "restore", file).refused(2, "already has")

    product.name += "-copy"
    product.command("db", "restore", file)
    assert contents(find_crawl(store, product.name)) == contents(original)
    original.drop()
    assert product.rows("segments") == segments
    product.crawl()
    assert sorted(site.pages()) == sorted(targets)
    assert len(product.documents()) == 8


def test_a_crawl_keeps_its_id_where_that_is_free(crawl, store):
    saved = backed_up(crawl)
    crawl.drop()
    assert restore(store, io.BytesIO(saved), None).id == crawl.id
    with pytest.raises(UsageError, match="already has"):
        restore(store, io.BytesIO(saved), None)


def test_a_damaged_file_restores_nothing(crawl, store):
    chance = random.Random(1)
    crawl.collection("things").insert_many([{"_id": n, "bytes": chance.randbytes(40_000)} for n in range(8)])
    saved = backed_up(crawl)
    before = store.database.list_collection_names(filter={"name": {"$regex": r"\."}})
    places = [chance.randrange(20, len(saved) - 20) for _ in range(4)]
    flipped = [saved[:at] + bytes([saved[at] ^ 1]) + saved[at + 1 :] for at in places]
    for damaged in [b"", b"url,name\n", saved[:-20], *(saved[:at] for at in places), *flipped]:
        with pytest.raises(DamagedBackup):
            restore(store, io.BytesIO(damaged), "damaged")
    assert set(store.database.list_collection_names(filter={"name": {"$regex": r"\."}})) == set(before)
    assert crawl_names(store, hidden=True) == []
    assert "damaged" not in crawl_names(store)


def test_a_backup_of_an_older_format_is_migrated_when_it_is_opened(product, store, tmp_path):
    text = (Path(__file__).parents[1] / "formats/format1.json").read_text()
    old_id = json.loads(text)["store"]["crawls"][0]["id"]
    recorded = json.loads(text.replace(old_id, "c0123456789ab").replace('"format1"', '"older"'))
    for name, docs in json_util.loads(json.dumps(recorded["store"])).items():
        if docs:
            store.database[name].insert_many([doc | {"_id": os.urandom(8)} if name == "roots" else doc for doc in docs])
    store.database["crawls"].update_one({"_id": "older"}, {"$set": {"indexed": False}})
    assert product.run("db", "backup", tmp_path / "old.backup", "--crawl", "older").code == 0
    product.command("db", "restore", tmp_path / "old.backup")
    assert find_crawl(store, product.name).entry().format == 1
    assert list(product.documents()) == [document["url"] for document in recorded["listings"]["export"]]
    assert [find_crawl(store, name).entry().format for name in ("older", product.name)] == [1, FORMAT]


def test_a_backup_that_a_run_overtakes_loses_no_page(product, site, store, monkeypatch):
    """The run adds rows behind the place that the backup has reached, and fetches the page that links to them."""
    site["/"] = page("/list", body=prose("home"))
    site["/list"] = page(*site.leaves("/a", "/b"), body=prose("list"))
    product.crawl(site.url(), max_pages=1)
    crawl = find_crawl(store, product.name)

    def overtaken(collection, query):
        if collection.name != crawl.urls.collection.name:
            return find_in_order(collection, query)
        known = collection.distinct("url")
        product.crawl(max_pages="none")
        return find_in_order(collection, {"url": {"$in": known}})

    monkeypatch.setattr(backup, "find_in_order", overtaken)
    copy = restore(store, io.BytesIO(backed_up(crawl)), product.name + "-copy")
    assert copy.entry().counts == {"fetched": 2}
    product.name = copy.name
    product.crawl()
    assert set(product.documents()) == {site.url(target) for target in ("/", "/list", "/a", "/b")}
    assert copy.entry().counts == {"fetched": 4}


def test_a_backup_keeps_the_history_of_a_page_that_is_stored_anew_meanwhile(product, site, store, monkeypatch):
    def visit(price, comment):
        site["/"] = page(body=f"<p>{prose('shop')}</p><p>Price: {price}</p><!-- {comment} -->")
        product.crawl(site.url(), refresh="true")

    def overtaken(collection, query):
        docs = list(find_in_order(collection, query))
        if collection.name.endswith(".pages"):
            visit(20, "b")
        return docs

    visit(10, "a")
    visit(20, "a")
    monkeypatch.setattr(backup, "find_in_order", overtaken)
    product.name = restore(store, io.BytesIO(backed_up(find_crawl(store, product.name))), product.name + "-copy").name
    first = product.rows("history", site.url())[0]
    assert "Price: 10" in product.command("show", site.url(), "--at", first["at"])


@pytest.mark.parametrize("by_keys", [True, False])
def test_a_reader_keeps_its_place_when_the_server_closes_its_cursor(crawl, store, by_keys):
    things, keys = crawl.collection("things"), [f"{n:03}" for n in range(300)]
    things.insert_many({"_id": key} for key in keys)
    docs = find_by_keys(things, keys) if by_keys else find_in_order(things, {})
    first = next(docs)
    idle = store.client.admin.aggregate([{"$currentOp": {"idleCursors": True}}, {"$match": {"ns": things.full_name}}])
    cursors = [each["cursor"]["cursorId"] for each in idle]
    assert store.database.command("killCursors", things.name, cursors=cursors)["cursorsKilled"]
    assert [doc["_id"] for doc in (first, *docs)] == keys


@pytest.mark.slow
def test_a_backup_goes_to_a_sharded_cluster_and_back(product, site, tmp_path):
    site.tree(4)
    product.crawl(site.url())
    documents, file = product.documents(), tmp_path / "crawl.backup"
    product.command("db", "backup", file)
    with closing(Cluster(tmp_path)) as cluster:
        router, _ = cluster.sharded(2)
        product.env["CRAWLPROJECT_MONGO_URI"] = f"mongodb://{router}/"
        for words in (["restore", file], ["shard"], ["backup", file]):
            product.command("db", *words)
    del product.env["CRAWLPROJECT_MONGO_URI"]
    product.name += "-returned"
    product.command("db", "restore", file)
    assert product.documents() == documents
