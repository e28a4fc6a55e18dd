"""The console's JSON routes, metrics and guards."""

import threading
import time
from urllib.parse import quote

import pytest
from product import Product, eventually
from prometheus_client.parser import text_string_to_metric_families
from scrapy.settings import Settings

from crawlproject.console.app import create_app
from crawlproject.console.background import BackgroundQueries
from crawlproject.console.diffs import marked
from crawlproject.console.markdown import as_html


def test_no_route_answers_without_the_token():
    app = create_app(Settings(), "secret", 80)
    routes = [(rule, method) for rule in app.url_map.iter_rules() for method in rule.methods]
    assert len(routes) > 60
    for rule, method in routes:
        path = rule.build({"name": "x", "command": "stop"}, append_unknown=False)[1]
        for wrong in ({}, {"headers": {"Authorization": "Bearer sécret"}}, {"query_string": {"token": ""}}):
            answer = app.test_client().open(path, method=method, **wrong)
            assert answer.status_code == 401, (method, path)
            assert "default-src 'none'" in answer.headers["Content-Security-Policy"]


def test_signing_in_leads_only_to_the_console():
    client = create_app(Settings(), "secret", 80).test_client()
    assert client.get("/crawls/a/urls?q=b&token=secret").location == "/crawls/a/urls?q=b"
    assert client.get("/\\example.com/?token=secret").location == "/"
    assert client.post("/api/crawls/a/stop").status_code == 403  # a cookie alone changes nothing


@pytest.mark.slow
def test_json_routes_and_metrics_on_a_running_crawl(product, site, console):
    product.name = f'{product.name}/a "b"?'
    site.tree(900)
    job, api = product.start(site.url(), delay=0.05), f"/api/crawls/{quote(product.name)}"
    site.wait_for(8)
    assert console.json(f"{api}/pause", {}) == (200, {"workers": 1})
    fetched = len(site.pages())
    eventually(lambda: console.json(f"{api}/live")[1]["requested"] == {"fetched": fetched})
    assert console.json(api)[1]["counts"] == product.rows("status")[0]["counts"]
    assert product.name in [each["crawl"] for each in console.json("/api/crawls")[1]]
    assert console.json(f"{api}/document?url={site.url()}")[1] == product.documents()[site.url()]
    assert console.json(f"{api}/why?url={site.url('/p/1')}")[1]["referrer"] == site.url()
    assert [host["host"] for host in console.json(f"{api}/hosts")[1]] == ["127.0.0.1"]
    assert len(console.json(f"{api}/search?q=page&limit=2")[1]) == 2
    assert console.request(f"/crawls/{quote(product.name)}/hosts").status == 200

    families = text_string_to_metric_families(console.request("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.labels["crawl"] == product.name]
    values = {
        (sample.name.removeprefix("crawlproject_"), sample.labels.get("status")): sample.value for sample in samples
    }
    assert values["documents", None] == values["urls", "fetched"] == values["requests_total", "fetched"] == fetched
    assert values["paused", None] == values["workers", None] == 1

    for path, body, status, cause in [
        (f"{api}/set", {"depth": 1}, 400, "cannot be set"), (f"{api}/set", {"delay": "soon"}, 400, "duration"),
        (f"{api}/set", [], 400, "JSON object"), (f"{api}/accept", {"host": "127.0.0.1"}, 409, "not suspect"),
        (f"{api}/why?url=mailto:a", None, 400, "not an http"), ("/api/crawls/none", None, 404, "no crawl"),
        (f"{api}/document?url={site.url('/no')}", None, 404, "no document"),
    ]:  # fmt: skip
        code, answer = console.json(path, body)
        assert (code, cause in answer["error"]) == (status, True), answer
    assert console.request(f"{api}/stop").status == 404  # changes need POST
    assert console.json(f"{api}/set", {"concurrency": 3}) == (200, {"workers": 1})
    assert console.json(f"{api}/live")[1]["options"]["concurrency"] == 3
    console.json(f"{api}/stop", {})
    assert job.wait().code == 0
    assert console.json(f"{api}/resume", {})[0] == 409

    def last_success():
        families = text_string_to_metric_families(console.request("/metrics").text)
        samples = next(family for family in families if family.name.endswith("last_success_time_seconds")).samples
        return [sample.value for sample in samples if sample.labels["crawl"] == product.name]

    assert last_success() == []  # it was stopped
    began = time.time()
    product.crawl(max_pages=1)
    assert began < last_success()[0] < time.time()


@pytest.mark.slow
def test_a_lost_store_gets_a_clear_page_and_the_console_recovers(tmp_path_factory, serve):
    owner = Product(tmp_path_factory.mktemp("store"))
    guest = Product(tmp_path_factory.mktemp("unused"))
    try:
        uri = owner.run("db", "uri").out.strip()
        guest.env["CRAWLPROJECT_MONGO_URI"] = f"{uri}{'&' if '?' in uri else '?'}serverSelectionTimeoutMS=1000"
        console = serve(guest)
        eventually(lambda: "holds no crawl yet" in console.request("/").text)
        missing = console.request("/crawls/%3Cb%3E")
        assert (missing.status, "There is no crawl &#34;&lt;b&gt;" in missing.text) == (404, True)
        guest.run("serve", "--port", console.port).refused(1, "already in use")
        owner.run("db", "stop")
        lost = console.request("/")
        assert (lost.status, "The store is out of reach" in lost.text) == (503, True)
        assert console.json("/api/crawls")[0] == 503
        owner.run("db", "uri")
        eventually(lambda: console.request("/").status == 200)
    finally:
        guest.close()
        owner.run("db", "stop")


def test_a_slow_query_runs_once_and_keeps_nobody_waiting():
    queries, gate, calls = BackgroundQueries(), threading.Event(), []

    def work():
        calls.append(1)
        gate.wait()
        return "done"

    assert [queries.result("key", work, patience=0.1) for _ in range(3)] == [None] * 3
    gate.set()
    assert eventually(lambda: queries.result("key", work)) == "done"
    assert calls == [1]


def test_a_failed_query_is_reported_and_then_tried_again():
    queries = BackgroundQueries()
    with pytest.raises(ZeroDivisionError):
        queries.result("key", lambda: 1 / 0, patience=30)
    assert queries.result("key", lambda: 1, patience=30) == 1


def test_markdown_loads_nothing_and_links_only_to_the_console():
    source = "# T\n\n<script>x</script> ![i](http://a/i.png) [b](http://a/b) <http://a/c>\n\n| h |\n|--:|\n| 1 |"
    html = as_html(source, "http://a/", lambda url: f"/url?{url}")
    assert ("<h3>T</h3>" in html, "&lt;script&gt;" in html, "<td>1</td>" in html) == (True, True, True)
    assert "<img" not in html
    assert 'href="/url?http://a/d"' in as_html("[d](../d)", "http://a/b/c", lambda url: f"/url?{url}")
    assert html.count("href=") == html.count('href="/url?http://a/') == 3


@pytest.mark.parametrize(
    "source",
    [
        f"[a]: /{'x' * 9000} '{'t' * 9000}'\n\n" + "[a] " * 7000,
        ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "x\n" * 250 + "\n") * 30,
    ],
    ids=["one reference used often", "rows that would be padded"],
)
def test_a_small_markdown_file_makes_a_small_page(source):
    assert len(as_html(source, "http://a/", lambda url: url)) < 1_000_000


@pytest.mark.parametrize(
    ("old", "new", "marks"),
    [
        ("Tea costs 10 euros a pound", "Tea costs 12 euros a pound", ["10", "12"]),
        ("We are open", "We are now very much open", ["now very much"]),
        ("在庫があります", "在庫がありません", ["す", "せん"]),
        ("One thing", "Something else entirely", []),
        ("-- a rule", "++ a rule", ["--", "++"]),
    ],
)
def test_a_diff_marks_the_words_that_changed(old, new, marks):
    lines = marked(f"--- a\n+++ b\n@@ -1 +1 @@\n-{old}\n+{new}\n").lines
    assert [(line.kind, "".join(piece.text for piece in line.pieces)) for line in lines] == [
        ("removed", old),
        ("added", new),
    ]
    assert [piece.text for line in lines for piece in line.pieces if piece.is_marked] == marks
