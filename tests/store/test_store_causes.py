"""A store that cannot be had is explained by its real cause, and the managed install holds only what it needs."""

import os
import socket
import subprocess
import threading

import dns.message
import dns.rcode
import dns.resolver
import pytest
from cluster import Cluster
from product import Product

from crawlproject.errors import CrawlError
from crawlproject.store.connection import Store
from crawlproject.store.managed.install import DEFAULT_SERIES, find_mongod
from crawlproject.store.managed.trim import keep_only

# As MongoDB 8.0.23 logs it.
KERNEL_REFUSAL = (
    '{"s":"F",  "c":"CONTROL",  "id":12257600,"ctx":"main","msg":"MongoDB cannot start: Linux kernel versions 6.19 '
    'and newer has a known incompatibility with this version of MongoDB."}'
)


@pytest.fixture
def fresh(tmp_path):
    """A product that has no store yet."""
    product = Product(tmp_path / "home")
    yield product
    product.run("db", "stop")


def put_on_path(product, folder, version, action):
    (folder / "mongod").write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo "db version v{version}" && exit\n{action}\n'
    )
    (folder / "mongod").chmod(0o755)
    product.env["PATH"] = f"{folder}{os.pathsep}{product.env['PATH']}"


@pytest.mark.parametrize(
    ("action", "words"),
    [("kill -ILL $$", "it needs a CPU with"), (f"echo '{KERNEL_REFUSAL}'; exit 1", "glibc.pthread.rseq=1")],
)
def test_a_mongod_that_cannot_run_on_this_machine(fresh, tmp_path, action, words):
    put_on_path(fresh, tmp_path, "8.0.23", action)
    fresh.run("db", "uri").refused(1, words)


def test_a_mongod_that_is_too_old_is_named_and_passed_over(fresh, tmp_path):
    put_on_path(fresh, tmp_path, "3.6.8", "exit 1")
    result = fresh.run("db", "uri")
    assert (result.code, "is MongoDB 3.6, which is too old" in result.err) == (0, True), result.err
    fresh.run("db", "stop")
    (tmp_path / "home/mongodb/series").write_text("3.6")
    fresh.run("db", "uri").refused(1, "Move that folder away")


def test_a_cache_folder_that_cannot_be_written(fresh, tmp_path):
    (tmp_path / "file").touch()  # not even root can make a folder in that
    fresh.env |= {"XDG_CACHE_HOME": str(tmp_path / "file"), "PATH": str(tmp_path)}
    result = fresh.run("db", "uri")
    result.refused(1, f"the cache folder {tmp_path}/file/crawlproject cannot be written")
    assert "XDG_CACHE_HOME" in result.err
    assert "CRAWLPROJECT_HOME" not in result.err


def test_an_srv_name_that_the_dns_does_not_know(monkeypatch):
    def know_nothing():
        query, client = server.recvfrom(512)
        answer = dns.message.make_response(dns.message.from_wire(query))
        answer.set_rcode(dns.rcode.NXDOMAIN)
        server.sendto(answer.to_wire(), client)
        know_nothing()

    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 0))
    threading.Thread(target=know_nothing, daemon=True).start()
    resolver = dns.resolver.Resolver(configure=False)
    resolver.port, resolver.nameservers = server.getsockname()[1], ["127.0.0.1"]
    monkeypatch.setattr(dns.resolver, "default_resolver", resolver)
    monkeypatch.setenv("CRAWLPROJECT_MONGO_URI", "mongodb+srv://me:hunter2@db.cluster.test/crawls")
    with pytest.raises(CrawlError, match=r"db\.cluster\.test/crawls cannot be looked up in the DNS") as caught:
        Store()
    assert "hunter2" not in str(caught.value)


@pytest.mark.slow
def test_reads_go_to_the_primary_whatever_the_uri_says(tmp_path, monkeypatch):
    cluster = Cluster(tmp_path)
    try:
        members = cluster.replica_set("set", 2)
        options = "replicaSet=set&readPreference=secondary&readPreferenceTags=dc:far&maxStalenessSeconds=90"
        monkeypatch.setenv("CRAWLPROJECT_MONGO_URI", f"mongodb://{','.join(members)}/?{options}")
        store = Store()
        store.database["rows"].insert_one({"_id": 1})
        cursor = store.database["rows"].find()
        assert list(cursor) == [{"_id": 1}]
        assert "{}:{}".format(*cursor.address) == cluster.primary(members)
        store.client.close()
    finally:
        cluster.close()


@pytest.mark.slow
def test_a_trimmed_install_runs_with_its_own_libraries(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        installed = find_mongod(DEFAULT_SERIES)[0].parent.parent
    prefix = tmp_path / "copy"
    subprocess.run(["cp", "-a", installed, prefix], check=True)
    for name in ("bin/mongos", "lib/libunused.so.1", "include/a/b.h"):
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).touch()
    libraries = {path.name for path in prefix.glob("lib/lib[sc][ru][yr]*")}  # libcrypto and libcurl
    keep_only(prefix / "bin/mongod", prefix)
    assert {path.name for path in prefix.iterdir()} == {"bin", "lib"}
    assert [path.name for path in prefix.glob("bin/*")] == ["mongod"]
    kept = {path.name for path in prefix.glob("lib/*")}
    assert (bool(libraries & kept), "libunused.so.1" in kept) == (True, False)
    assert b"db version" in subprocess.run([prefix / "bin/mongod", "--version"], capture_output=True).stdout


def test_data_whose_release_cannot_be_installed_is_opened_by_a_newer_mongod(fresh, site, tmp_path):
    """The download goes through a proxy on loopback, which refuses it."""
    real = find_mongod(None)[0]
    assert fresh.run("inject", site.url(), "--crawl", fresh.name).code == 0
    fresh.run("db", "stop")
    put_on_path(fresh, tmp_path, "99.0.1", f'exec "{real}" "$@"')
    (tmp_path / "home/mongodb/series").write_text("98.0")
    fresh.env |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HTTPS_PROXY": site.origin, "HTTP_PROXY": site.origin}
    assert list(fresh.urls()) == [site.url()]


@pytest.mark.parametrize(
    ("content", "words"), [(None, "ca.pem, which cannot be read"), ("words", "ca.pem, which is unusable")]
)
def test_a_certificate_file_that_cannot_be_used(fresh, site, tmp_path, content, words):
    if content:
        (tmp_path / "ca.pem").write_text(content)
    address = site.origin.removeprefix("http://")
    fresh.env["CRAWLPROJECT_MONGO_URI"] = f"mongodb://{address}/?tls=true&tlsCAFile={tmp_path / 'ca.pem'}"
    fresh.run("status").refused(1, words)
