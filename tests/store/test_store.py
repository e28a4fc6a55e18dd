"""The managed mongod, and the store's format."""

import stat

import psutil
import pytest
from product import BIN, Product, eventually
from pymongo import MongoClient


@pytest.fixture
def alone(tmp_path):
    """Its folder's path is too long for a socket, and has a space in it."""
    product = Product(tmp_path / ("a long name " * 10).strip())
    yield product
    product.close()
    product.run("db", "stop")


def mongod_of(uri):
    with MongoClient(uri.strip()) as client:
        return psutil.Process(client.admin.command("serverStatus")["pid"])


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_commands_that_start_together_share_one_private_mongod(alone, site, tmp_path):
    jobs = [alone.spawn([BIN / "crawlproject", "db", "uri"]) for _ in range(4)]
    [(code, uri)] = {(result.code, result.out) for result in (job.wait() for job in jobs)}
    mongod = mongod_of(uri)
    assert (code, mongod.net_connections("inet")) == (0, [])
    [folder] = tmp_path.glob("*/mongodb")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    site.tree(3)
    alone.crawl(site.url())
    assert alone.run("db", "stop").code == 0
    eventually(lambda: is_gone(mongod))
    assert "stopped" in alone.run("db", "status").out
    assert len(alone.documents()) == 3


def test_it_stays_up_for_a_crawl_and_stops_by_itself_afterwards(alone, site):
    alone.env["CRAWLPROJECT_IDLE_SECONDS"] = "2"
    site.tree(8)
    job = alone.start(site.url(), delay=0.5)
    site.wait_for(1)
    mongod = mongod_of(alone.run("db", "uri").out)
    result = job.wait()
    assert (result.code, "not answering" in result.err) == (0, False)
    eventually(lambda: is_gone(mongod))


def test_where_no_mongod_can_be_had_it_says_how_to_supply_one(alone, site, tmp_path):
    """The download goes through a proxy on loopback, which refuses it."""
    alone.env |= {"PATH": str(BIN), "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    alone.env |= {"RATTLER_CACHE_DIR": str(tmp_path / "cache"), "HTTPS_PROXY": site.origin, "HTTP_PROXY": site.origin}
    alone.start(site.url()).wait().refused(1, "CRAWLPROJECT_MONGO_URI")
    assert site.pages() == []


def test_a_crawl_in_a_newer_format_is_refused_and_left_as_it_is(product, site, store):
    site.tree(3)
    product.crawl(site.url())
    catalogue = store.database["crawls"]
    catalogue.update_one({"_id": product.name}, {"$inc": {"format": 1}})
    before = catalogue.find_one({"_id": product.name})
    product.start(site.url(), refresh="true").wait().refused(1, "Upgrade")
    assert catalogue.find_one({"_id": product.name}) == before
    catalogue.update_one({"_id": product.name}, {"$inc": {"format": -1}})
    assert len(site.pages()) == len(product.documents()) == 3
