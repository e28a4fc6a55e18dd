"""What `index` must do with any server. A server takes long to start, so each has one test that runs all of these."""

import signal
import ssl
from base64 import b64encode
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import trustme
from outputs.embedder import Embedder, exported_chunks, manual, pump_site
from outputs.relay import Relay
from product import BIN, Product

from fixtures.witness import Reply, Site, in_turn, page, prose, redirect, text

LONG = "/long?" + "x" * 2000


@dataclass
class Stage:
    """A subclass knows one server's API: `documents(url)`, `empty(url)`, `first_for(url, words)`, `strict(name)`,
    `nearest(url, vector)`.
    """

    server: object
    flag: str
    home: Path
    folder: Path

    def play(self, *scenarios):
        for scenario in scenarios:
            with closing(Product(self.home)) as self.product, closing(Site("127.0.0.1")) as self.site:
                scenario(self, self.product, self.site)

    def index(self, url, *flags, code=0):
        result = self.product.run("index", f"--{self.flag}", url, "--crawl", self.product.name, *flags)
        assert (result.code, "Traceback" in result.err) == (code, False), result.err
        return result.err

    def held(self, url):
        return {document["id"].removeprefix(self.site.origin): document for document in self.documents(url)}

    def profile(self, text):
        (self.folder / "profile.toml").write_text(text)
        return self.folder / "profile.toml"


def follows_the_site_in_nutchs_fields(stage, product, site):
    url = stage.server.new("follows")
    withdrawn = {
        "/gone": Reply(status=404),
        "/moved": redirect("/"),
        "/copy-of-1": Reply(f"<title>1</title>{prose('1')}"),
        "/noindex": page(head='<meta name="robots" content="noindex">'),
        "/blocked": page(),
        LONG: Reply(status=410),
    }
    site.routes |= {target: in_turn(page(), later) for target, later in withdrawn.items()}
    site["/robots.txt"] = in_turn(text(""), text("User-agent: *\nDisallow: /blocked"))
    site["/"] = page("/edited", "/1", *withdrawn, body="<b>2020-01-01</b>")
    site["/1"] = withdrawn["/copy-of-1"]
    site["/edited"] = in_turn(
        Reply(f"<html lang=fr><title>Été</title><b>soon</b><p>{prose('a')}"), Reply(f"<title>New</title>{prose('b')}")
    )
    (seeds := stage.folder / "seeds.txt").write_text(f"{site.url()}\tshop.name=Acme\n")
    profile = stage.profile(f'{stage.flag} = "{url}"\n[fields]\nwhen = "b::text"\n')
    assert "9 documents sent, 0 deleted" in product.crawl(seeds, profile=profile).err
    held = stage.held(url)
    assert set(held) == {"/", "/1", "/edited", *withdrawn}
    edited, document = held["/edited"], product.documents()[site.url("/edited")]
    assert (edited["url"], edited["host"], edited["title"]) == (site.url("/edited"), "127.0.0.1", "Été")
    assert [edited[name] for name in ("content", "tstamp", "digest", "lang")] == [
        document[name] for name in ("text", "fetched_at", "digest", "lang")
    ]
    assert (edited["anchor"], edited["type"]) == (["link 0"], ["text/html", "text", "html"])
    assert 0 < edited["boost"] < held["/"]["boost"]
    assert (held["/1"]["title"], "soon" in edited["when"], "Acme" in held["/"]["shop_name"]) == ("1", True, True)
    assert stage.first_for(url, "été") == site.url("/edited")
    assert "nothing sent" in product.run("index", "--crawl", product.name).err

    product.crawl(seeds, profile=stage.profile('[fields]\nwhen = "b::text"\n'), refresh="true")
    assert "6 deleted" in stage.index(url)
    held = stage.held(url)
    assert (set(held), held["/edited"]["title"]) == ({"/", "/1", "/edited"}, "New")
    stage.empty(url)
    assert "all are sent again" in stage.index(url)
    assert stage.held(url).keys() == held.keys()
    assert "3 documents sent" in stage.index(url, "--all")


def reports_a_rejected_document_and_tries_it_again(stage, product, site):
    url = stage.strict("rejects")
    site["/"] = page("/a", "/bad", "/b")
    site["/a"] = site["/b"] = page(body="<b>9.5</b>")
    site["/bad"] = in_turn(page(body="<b>ask us</b>"), page(body="<b>7</b>"))
    profile = stage.profile('[fields]\nprice = "b::text"\n')
    product.crawl(site.url(), profile=profile)
    for sent in (3, 0):
        said = stage.index(url)
        assert f"{sent} documents sent, 0 deleted, 1 rejected" in said, said
        assert "ask us" in said.partition(f"rejected {site.url('/bad')}: ")[2], said
    assert set(stage.held(url)) == {"/", "/a", "/b"}
    product.crawl(site.url(), profile=profile, refresh="true")
    assert "1 document sent, 0 deleted." in stage.index(url)
    assert float(stage.held(url)["/bad"]["price"]) == 7


def gets_through_tls_passwords_overload_and_size_limits(stage, product, site):
    direct, targets = stage.server.new("guarded"), site.tree(12)
    product.crawl(site.url())
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(ca_file := stage.folder / "ca.pem")
    admitted, overloads = [f"Basic {b64encode('me:pä:ss'.encode()).decode()}", "ApiKey k3y"], [503, 429]

    def guard(request):
        if request.headers["Authorization"] not in admitted:
            return 401, b""
        if len(request.body) > 3000:
            return overloads.pop() if overloads else 413, b""
        return None

    with Relay(stage.server.port, tls) as relay:
        url, relay.meddle = direct.replace(stage.server.origin, relay.origin), guard
        variable = f"CRAWLPROJECT_{stage.flag.upper()}"
        assert "--ca-file" in stage.index(url, code=1)
        assert f"{variable}_PASSWORD" in stage.index(url, "--ca-file", ca_file, code=1)
        product.env |= {f"{variable}_USER": "me", f"{variable}_PASSWORD": "pä:ss"}
        assert "12 documents sent, 0 deleted." in stage.index(url, "--ca-file", ca_file)
        assert (set(stage.held(direct)), overloads) == (set(targets), [])
        product.env |= {f"{variable}_USER": "", f"{variable}_API_KEY": "k3y"}
        relay.requests.clear()
        stage.index(url, "--ca-file", ca_file)
        assert {request.command for request in relay.requests} == {"GET"}


def loses_nothing_when_either_side_is_killed(stage, product, site):
    direct = stage.server.new("killed")
    big = {f"/{n}": text(f"{n} " + "walrus narwhal " * 150_000) for n in range(3)}  # a batch each
    site.routes |= big
    site["/"] = page(*big)
    product.crawl(site.url())
    with Relay(stage.server.port) as relay:
        url = direct.replace(stage.server.origin, relay.origin)

        def index_until_the_second_batch(kill):
            def meddle(request):
                if len(request.body) > 10**6 and sum(len(seen.body) > 10**6 for seen in relay.requests) == 2:
                    kill(job)
                    relay.meddle = lambda request: (410, b"")  # spares the test the retries
                    return 410, b""
                return None

            relay.requests, relay.meddle = [], meddle
            job = product.spawn([BIN / "crawlproject", "index", f"--{stage.flag}", url, "--crawl", product.name])
            return job.wait().code

        assert index_until_the_second_batch(lambda job: job.signal(signal.SIGKILL)) == -signal.SIGKILL
        assert index_until_the_second_batch(lambda job: stage.server.kill()) == 1
        stage.server.start()
        relay.requests, relay.meddle = [], lambda request: None
        stage.index(url)
        assert sum(len(seen.body) > 10**6 for seen in relay.requests) == 1
    assert set(stage.held(direct)) == {"/", *big}


def holds_chunks_with_vectors_in_place_of_pages(stage, product, site):
    def assert_equals_export():
        held = {document["id"]: (document["url"], document["content"]) for document in stage.documents(url)}
        assert held == {chunk["id"]: (chunk["url"], chunk["text"]) for chunk in exported_chunks(product)}

    url, embedder = stage.server.new("chunks"), Embedder(site)
    pump_site(site)
    product.crawl(site.url(), embed=embedder.model)
    stage.index(url, "--chunks")
    assert stage.nearest(url, embedder.vector("winter")) == site.url("/pump#frost")
    site["/pump"], site["/old"] = manual(oil="every month"), Reply(status=404)
    product.crawl(site.url(), embed=embedder.model, refresh="true", **{stage.flag: url})
    assert_equals_export()
    stage.empty(url)
    assert "has lost documents" in stage.index(url)
    assert_equals_export()
    stage.index(url, "--no-chunks")
    assert set(stage.held(url)) == {"/", "/pump"}
    stage.index(url, "--chunks")
    assert_equals_export()


def gets_meta_tags_static_fields_usage_and_ranks(stage, product, site):
    url = stage.server.new("extras")
    head = '<meta name="Keywords" content="quinces, pears"><meta name="robots" content="noai">'
    site["/"] = page("/fruit", *site.leaves("/other"))
    site["/fruit"] = page("/", head=f'{head}<link rel="license" href="https://licences.test/by">')
    product.crawl(site.url())
    stage.index(url)
    flags = ["--index-meta", "keywords", "--index-static", "collection=Our docs", "--index-static", "collection=web"]
    assert "3 documents sent" in stage.index(url, *flags)
    for query in ("metatag.keywords:quinces", "usage_ai_train:false", 'license:"https://licences.test/by"'):
        assert stage.first_for(url, f"{query} AND collection:docs AND collection:web") == site.url("/fruit")
    assert "nothing sent" in stage.index(url, *flags)
    product.command("rank")
    stage.index(url, *flags)
    assert abs(sum(document["boost"] for document in stage.held(url).values()) - 3) < 0.001


COMMON = (
    gets_meta_tags_static_fields_usage_and_ranks,
    holds_chunks_with_vectors_in_place_of_pages,
    follows_the_site_in_nutchs_fields,
    reports_a_rejected_document_and_tries_it_again,
    gets_through_tls_passwords_overload_and_size_limits,
    loses_nothing_when_either_side_is_killed,
)
