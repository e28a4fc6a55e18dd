"""The site behind the crawls in formats/. `PYTHONPATH=. python tests/stored_site.py` records one in today's format."""

import json
import tempfile

from bson import json_util
from product import PROJECT, Product
from pymongo import MongoClient

from crawlproject.store.crawls import FORMAT
from fixtures.witness import Reply, Site, page, prose, redirect, script, text

ORIGIN = "http://stored.test"
LISTINGS = ("urls", "export", "links", "hosts", "segments", "changes")


def serve(proxy):
    """`proxy` plays the host, so that its URLs are the same on every machine."""
    links = ["/story", "/story/copy", "/old", "/missing", "/broken", "/secret", "/far", "http://other.test/"]
    routes = {
        "/robots.txt": text("User-agent: *\nDisallow: /secret\n"),
        "/": page(*links, head='<script src="/app.js"></script>', body='<img src="/logo.png">'),
        "/app.js": script("fetch('/order', {method: 'POST'})"),
        "/story": Reply(f"<title>Café</title><p>{prose('story')}", headers={"ETag": '"1"'}),
        "/story/copy": Reply(f"<title>Café</title><p>{prose('story')}"),
        "/old": redirect("/story"),
        "/broken": Reply(status=500),
        "/far": page("/farther"),
        "/farther": page(),
    }
    for target, route in routes.items():
        proxy[ORIGIN + target] = route


def record():
    serve(proxy := Site("127.0.0.1"))
    with tempfile.TemporaryDirectory() as home:
        product = Product(home)
        product.name = f"format{FORMAT}"
        product.crawl(f"{ORIGIN}/", proxy=proxy.origin, depth=1)
        listings = {name: product.rows(name) for name in LISTINGS}
        with MongoClient(product.run("db", "uri").out.strip()) as client:
            database = client["crawlproject"]
            collections = {name: list(database[name].find()) for name in sorted(database.list_collection_names())}
        product.run("db", "stop")
    stored = json.loads(json_util.dumps(collections, json_options=json_util.CANONICAL_JSON_OPTIONS))
    (PROJECT / "tests" / "formats" / f"{product.name}.json").write_text(
        json.dumps({"listings": listings, "store": stored}) + "\n"
    )


if __name__ == "__main__":
    record()
