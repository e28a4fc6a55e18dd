"""Whole crawls: what the server is asked for, and what `reparse` does without asking."""

import gzip
import json
import re
import signal
from contextlib import suppress

import psutil
import pytest
from product import PROJECT, eventually

from fixtures.witness import Reply, page, prose, script, sitemap, text

NOTEBOOK = "application/x-ipynb+json"


def profile(folder, content, name="shop"):
    (folder / f"{name}.toml").write_text(content)
    return folder / f"{name}.toml"


def test_every_kind_of_response_leads_on_and_nothing_else_is_requested(product, site, pdf):
    site["/"] = page(
        "/data", "/paper", "/broken", "/latin", "/quiet", "/hidden", "/large", "mailto:a@b.test",
        head='<link rel="alternate" type="application/rss+xml" href="/rss"><link rel="stylesheet" href="/s.css">',
        body='<form method="post" action="/buy"></form><button onclick="location.href=\'/clicked\'">x</button>',
        headers={"Link": '</next>; rel="next"'},
    )  # fmt: skip
    site["/robots.txt"] = text(f"Sitemap: {site.url('/maps')}")
    site["/maps"] = sitemap(site.url("/1.gz"), site.url("/maps"), root="sitemapindex")
    site["/1.gz"] = Reply(gzip.compress(sitemap(site.url("/listed")).body.encode()), type=None)
    site["/rss"] = Reply("<rss><channel><item><link>/entry</link></item></channel></rss>", type="text/xml")
    site["/data"] = Reply('{"items": [{"href": "/post", "kind": "text/html"}]}', type="application/json")
    site["/paper"] = Reply(pdf("(Annual report) Tj", link=site.url("/cited")), type="application/octet-stream")
    site["/broken"] = Reply("%PDF-1.4 and no more", type="application/pdf")
    site["/latin"] = Reply(b'<meta charset="latin1"><title>\x93ok\x94</title><a href="/s?q=\xe9">x</a>', type=None)
    site["/quiet"] = page("/no", headers={"X-Robots-Tag": "crawlproject: nofollow"})
    site["/hidden"] = page("/yes", head='<meta name="robots" content="noindex">')
    site["/large"] = Reply("<div>" * 100_000 + '<a href="/deep">x</a>')
    site["/s.css"] = Reply("p{background:url(e.png)}", type="text/css")
    product.crawl(site.url())
    found = {"/next", "/clicked", "/listed", "/entry", "/post", "/cited", "/s?q=%E9", "/yes", "/deep"}
    assert site.seen() == (site.routes.keys() - {"/s.css"}) | found
    urls, documents = product.urls(), product.documents()
    assert [urls[site.url(target)]["reason"] for target in ("/buy", "/s.css", "/broken")] == [
        "method", "asset", "unreadable",
    ]  # fmt: skip
    assert [urls[site.url(target)]["via"] for target in ("/entry", "/listed", "/s.css")] == ["feed", "sitemap", "asset"]
    assert set(documents) == set(map(site.url, ["/", "/paper", "/latin", "/quiet", "/large"]))
    assert (documents[site.url("/paper")]["text"], documents[site.url("/latin")]["title"]) == ("Annual report", "“ok”")
    product.crawl(site.url(), assets="true")
    assert site.missed(["/s.css", "/e.png"]) == []


def test_slow_pdfs_hold_up_neither_other_pages_nor_a_second_interrupt(product, site, slow_pdf):
    """There are more of them than threads in any pool, and more bytes than Scrapy lets wait by default."""
    slow = [f"/{n}.pdf" for n in range(8)]
    site["/"] = page(*slow, "/a")
    site["/a"], site["/b"] = page("/b"), Reply(f'{prose("large", 50_000)}<a href="/c">x</a>')
    site.routes |= dict.fromkeys(slow, Reply(slow_pdf + b" " * 10**6, type="application/pdf"))
    job = product.start(site.url())
    eventually(lambda: not site.missed([*slow, "/c"]))
    workers = [child for child in psutil.Process(job.pid).children() if "pool.worker" in " ".join(child.cmdline())]
    assert len(workers) == 3
    job.signal(signal.SIGINT)
    eventually(lambda: "Stopping" in job.err)
    job.signal(signal.SIGINT)
    job.wait().refused(1, "Stopped at once")
    eventually(lambda: not any(map(is_alive, workers)))
    assert {row["status"] for url, row in product.urls().items() if url.endswith(".pdf")} == {"unfetched"}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_a_bad_selector_is_refused_before_any_request(product, site, tmp_path):
    bad = profile(tmp_path, '[fields]\nprice = ".price::txt"')
    product.start(site.url(), profile=bad).wait().refused(2, "price")
    assert site.hits == []


def test_reparse_corrects_a_selector_and_the_next_run_keeps_to_it(product, site, tmp_path):
    site["/"] = page("/a", "/b", "/private", head='<script src="/app.js"></script>')
    site["/app.js"] = script("fetch('/api')")
    site["/a"] = site["/b"] = Reply('<span class="price">9.50</span>')
    product.crawl(site.url(), exclude="private", profile=profile(tmp_path, '[fields]\ncost = ".cost"', "old"))
    hits, urls, links = len(site.hits), product.urls(), product.rows("links")
    new = profile(tmp_path, '[fields]\nprice = ".price::text"')
    said = product.run("reparse", "--profile", new, "--crawl", product.name).err
    assert "2 documents changed, 0 new URLs" in said
    assert '"price" has a value in 2 pages' in said
    assert "0 documents changed" in product.run("reparse", "--crawl", product.name).err
    assert (len(site.hits), product.urls(), product.rows("links")) == (hits, urls, links)
    product.crawl(flags=["-o", tmp_path / "changed.jsonl"], delay=None, render=None)
    fed = {row["url"]: row["fields"] for row in map(json.loads, (tmp_path / "changed.jsonl").read_text().splitlines())}
    assert fed == {site.url(): {"price": None}, site.url("/a"): {"price": "9.50"}}
    product.crawl(refresh="true")
    assert product.documents()[site.url("/a")]["fields"] == {"price": "9.50"}
    assert "/private" not in site.seen()


def test_reparse_takes_rules_and_finds_new_links_and_other_originals(product, site):
    same = f"<p>{prose('same')}</p>"
    site["/"] = page("/a", "/bb", body="<script>fetch('/api')</script>")
    site["/a"], site["/bb"] = Reply(f'<meta name="newbot" content="noindex">{same}'), Reply(same)
    product.crawl(site.url(), js="false")
    assert product.urls()[site.url("/bb")]["status"] == "duplicate"
    product.command("reparse", "--js", "true", "--agent", "newbot")
    assert set(product.documents()) == {site.url(), site.url("/bb")}
    assert (product.urls()[site.url("/api")]["status"], site.count("/api")) == ("unfetched", 0)
    product.crawl()
    assert site.pages() == ["/", "/a", "/bb", "/api"]


@pytest.mark.slow
def test_reparse_keeps_what_the_browser_found(product, site, tmp_path):
    build = (
        "const spell = word => '/' + [...word].reverse().join(''); fetch(spell('ipa'));"
        "document.body.innerHTML = `<h1>Drawn</h1><a href='${spell('knil')}'>on</a>`"
    )
    site["/"] = Reply(f"<body><script>{build}</script>")
    product.crawl(site.url(), render="always")
    hits, links = len(site.hits), product.rows("links")
    assert {link["target"] for link in links} >= {site.url("/api"), site.url("/link")}
    product.command("reparse", "--profile", profile(tmp_path, '[fields]\nheading = "h1"'))
    product.command("reparse")
    document = product.documents()[site.url()]
    assert (document["fields"], document["text"], document["rendered"]) == ({"heading": "Drawn"}, "Drawn\non", True)
    assert (len(site.hits), product.rows("links")) == (hits, links)


def test_reparse_is_refused_while_a_run_is_going(product, site):
    site["/"] = page()
    product.start(site.url(), watch="true")
    eventually(lambda: site.count("/"))
    product.run("reparse", "--crawl", product.name).refused(2, "still going")


def notebook(words, link):
    return Reply(
        json.dumps({"cells": [{"source": ["Minutes"]}, {"source": [f"[{words}]", f"({link})"]}]}), type=NOTEBOOK
    )


@pytest.mark.slow
def test_the_parser_in_the_docs_serves_reparse_and_crawls(product, site, tmp_path):
    for content, name in re.findall(
        r"```\w+\n(# (notebook\.\w+)\n.*?)```", (PROJECT / "docs/reference/documents.md").read_text(), re.S
    ):
        (tmp_path / name).write_text(content)
    product.env["PYTHONPATH"], product.forked = str(tmp_path), False
    site["/"] = page("/one.ipynb")
    site["/one.ipynb"], site["/two.ipynb"] = notebook("First", "two.ipynb"), notebook("Second", "bad.ipynb")
    site["/bad.ipynb"] = Reply("no JSON", type=NOTEBOOK)
    product.crawl(site.url())
    assert set(product.documents()) == {site.url()}
    product.command("reparse", "--profile", tmp_path / "notebook.toml")
    product.crawl()
    documents = product.documents()
    assert [documents[site.url(name)]["text"] for name in ("/one.ipynb", "/two.ipynb")] == [
        "Minutes\n[First](two.ipynb)", "Minutes\n[Second](bad.ipynb)",
    ]  # fmt: skip
    assert documents[site.url("/two.ipynb")]["fields"] == {"cells": 2}
    assert product.urls()[site.url("/bad.ipynb")]["reason"] == "unreadable"
    without = product.run("reparse", "--crawl", product.name, "-s", "CRAWLPROJECT_PARSERS={}")
    assert "names no parser" in without.err
    assert product.documents() == documents
