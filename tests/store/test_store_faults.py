"""The store is killed, fails over, fills up or is sharded, and no page is lost."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest
from cluster import Cluster
from product import Product
from pymongo import MongoClient


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    cluster.close()


@pytest.fixture
def alone(tmp_path):
    """A product with a mongod of its own, which a test may kill."""
    product = Product(tmp_path / "home")
    yield product
    product.close()
    product.run("db", "stop")


def forest(new_site, hosts, pages, pause):
    sites = [new_site() for _ in range(hosts)]
    return sites, {site.url(target) for site in sites for target in site.tree(pages, pause)}


def assert_whole(product, urls):
    assert set(product.documents()) == urls
    counts = product.rows("status")[0]["counts"]
    assert counts["fetched"] == sum(counts.values()) == len(urls)


def kill_mongod(product):
    with MongoClient(product.run("db", "uri").out.strip()) as client:
        os.kill(client.admin.command("serverStatus")["pid"], signal.SIGKILL)


def test_a_crawl_brings_back_its_killed_mongod_and_carries_on(alone, new_site):
    [site], urls = forest(new_site, 1, 300, 0.02)
    job = alone.start(site.url())
    site.wait_for(20)
    kill_mongod(alone)
    result = job.wait()
    assert (result.code, "The store is back" in result.err) == (0, True), result.err
    assert len(site.pages()) == len(urls)
    assert_whole(alone, urls)


@pytest.mark.slow
def test_kills_at_random_moments_lose_no_page_and_leave_the_counts_true(alone, new_site):
    sites, urls = forest(new_site, 4, 400, 0.02)
    chance = random.Random(8)
    for turn in range(8):
        job = alone.start(*(site.url() for site in sites))
        sites[0].wait_for(len(sites[0].hits) + 1)
        time.sleep(chance.uniform(0, 0.8))
        if turn % 4 == 3:
            kill_mongod(alone)
        job.kill()
    alone.crawl()
    assert_whole(alone, urls)


@pytest.mark.slow
def test_a_crawl_survives_the_loss_of_its_primary(product, new_site, cluster):
    members = cluster.replica_set("set", 3)
    product.env["CRAWLPROJECT_MONGO_URI"] = f"mongodb://{','.join(members)}/?replicaSet=set"
    sites, urls = forest(new_site, 3, 150, 0.03)
    job = product.start(*(site.url() for site in sites))
    sites[0].wait_for(30)
    cluster.processes[cluster.primary(members)].kill()
    assert sum(len(site.pages()) for site in sites) < len(urls)
    result = job.wait(180)
    assert result.code == 0, result.err
    assert_whole(product, urls)


@pytest.mark.slow
def test_a_crawl_runs_on_two_shards_and_asks_one_for_a_hosts_queue(product, new_site, cluster):
    router, shards = cluster.sharded(2)
    product.env["CRAWLPROJECT_MONGO_URI"] = f"mongodb://{router}/"
    sites, urls = forest(new_site, 4, 30, 0.0)
    product.command("inject", *(site.url() for site in sites))
    for _ in range(2):
        product.command("db", "shard")
    databases = [cluster.client(shard)["crawlproject"] for shard in shards]
    for database in databases:
        database.command("profile", 2)
    product.crawl(workers=2)
    assert_whole(product, urls)
    prefix = cluster.client(router)["crawlproject"]["crawls"].find_one()["id"]
    queued = {"command.filter.host": {"$type": "string"}}
    asked = [set(database["system.profile"].distinct("command.filter.host", queued)) for database in databases]
    assert [len(hosts) for hosts in asked] == [2, 2]
    assert asked[0].isdisjoint(asked[1])
    assert [database[f"{prefix}.pages"].count_documents({}) for database in databases] == [60, 60]
    product.command("drop")


def test_sharding_needs_a_cluster(product, site):
    product.command("inject", site.url())
    product.run("db", "shard", "--crawl", product.name).refused(1, "mongos")


def test_a_server_that_says_its_disk_is_full_stops_the_crawl_with_nothing_lost(product, new_site, cluster):
    address = cluster.server("--setParameter", "enableTestCommands=1")
    product.env["CRAWLPROJECT_MONGO_URI"] = f"mongodb://{address}/"
    [site], urls = forest(new_site, 1, 150, 0.02)
    job = product.start(site.url())
    site.wait_for(20)
    with cluster.client(address) as client:
        fault = {"failCommands": ["insert", "update"], "errorCode": 14031}
        client.admin.command("configureFailPoint", "failCommand", mode="alwaysOn", data=fault)
        job.wait().refused(1, "is full")
        client.admin.command("configureFailPoint", "failCommand", mode="off")
    product.crawl()
    assert_whole(product, urls)


@pytest.mark.slow
def test_a_crawl_stops_before_the_disk_of_its_own_mongod_is_full(tmp_path, site):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=800m", "test", tmp_path], capture_output=True).returncode:
        pytest.skip("only root can mount a small disk")
    product = Product(tmp_path)
    try:
        targets = site.tree(200, pause=0.03)
        job = product.start(site.url())
        site.wait_for(20)
        with (tmp_path / "filler").open("wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(tmp_path).free - 120 * 2**20)
        job.wait().refused(1, "is full")
        assert site.missed(targets)
        (tmp_path / "filler").unlink()
        product.crawl()
        assert product.rows("status")[0]["counts"]["fetched"] == len(targets)
    finally:
        product.close()
        product.run("db", "stop")
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
