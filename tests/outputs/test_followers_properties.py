"""A site is edited, moved, deleted and broken over many runs, of which some are killed."""

import json
import random
import time
from datetime import UTC, datetime

import pytest
from editors import profile_with

from fixtures.witness import Reply, prose, redirect

#: Times of fetching, and what is derived from the order of runs.
UNCOMPARED = ("fetched_at", "depth")


class World:
    def __init__(self, site, chance):
        self.site, self.chance, self.made = site, chance, 0
        self.pages = {}
        for _ in range(14):
            self.add()

    def add(self, like=None):
        self.made += 1
        topic = self.made
        self.pages[f"/p/{topic}"] = like or {"topic": topic, "price": 10, "author": "Ann", "link": "one"}
        return f"/p/{topic}"

    def stir(self):
        for target in self.chance.sample(sorted(self.pages), 5):
            facts = self.pages[target]
            match self.chance.choice(["price", "price", "author", "link", "copy", "move", "delete", "break"]):
                case "price":
                    facts["price"] = self.chance.randrange(10, 13)
                case "author" | "link" as name:
                    facts[name] += "x"
                case "copy":
                    self.add(dict(facts))
                case "move":
                    self.site[target] = redirect(self.add(self.pages.pop(target)))
                case "delete":
                    del self.pages[target], self.site.routes[target]
                    self.add()
                case "break":
                    facts["is_broken"] = not facts.get("is_broken")

    def publish(self):
        links = "".join(f'<li><a href="{target}">Page {target[3:]}</a>' for target in self.pages)
        self.site["/"] = Reply(f"<title>Home</title><p>{prose('home')}</p><ul>{links}</ul>")
        for target, facts in self.pages.items():
            markup = (
                f'<title>Item {facts["topic"]}</title><meta name="author" content="{facts["author"]}"><main>'
                f"<p>{prose(str(facts['topic']))}</p><p>£{facts['price']}</p>"
                f'<p>See <a href="https://elsewhere.invalid/{facts["link"]}">the maker</a> for more.</p></main>'
            )
            self.site[target] = Reply(markup, status=403 if facts.get("is_broken") else 200, pause=0.01)


def comparable(documents):
    latest = {one["url"]: one for one in documents}
    return {(url, name): one[name] for url, one in latest.items() for name in one if name not in UNCOMPARED}


def lines_of(text):
    return [json.loads(line) for line in text.split("\n") if line]


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_every_follower_equals_the_export_and_so_does_the_past(product, site, foreign, tmp_path, seed):
    chance = random.Random(seed)
    world, exports, copy, feed = World(site, chance), {}, {}, tmp_path / "feed.jsonl"
    foreign["/hook"] = Reply()
    options = {"profile": profile_with(product, tmp_path, output="Mirror"), "webhook": foreign.url("/hook")}
    options |= {"refresh": "true", "flags": ["-o", feed]}
    last = "2000-01-01"
    for number in range(6):
        world.publish()
        if number % 2:
            site.hits.clear()
            killed = product.start(site.url(), **options)
            site.wait_for(chance.randrange(4, 16))
            time.sleep(chance.random() / 3)
            killed.kill()
        product.crawl(site.url(), **options)
        export = comparable(product.rows("export"))
        urls = {url for url, _ in export}
        assert len(urls) > 8
        assert comparable(json.loads((tmp_path / "index.json").read_text()).values()) == export
        assert export.items() <= comparable(lines_of(feed.read_text())).items()
        told = {one["url"]: one["change"] for hit in foreign.hits for one in json.loads(hit.body)["changes"]}
        assert {url for url, change in told.items() if change != "gone"} == urls
        copy |= {one["url"]: one for one in product.rows("export", "--since", last)}
        assert comparable(one for one in copy.values() if not one.get("deleted")) == export
        last = datetime.now(UTC).isoformat()
        exports[last] = export
        world.stir()
    for moment, export in exports.items():
        assert comparable(product.rows("export", "--at", moment)) == export
