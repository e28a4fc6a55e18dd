"""Runs the examples in docs/reference/spiders.md and docs/reference/extending.md as they are written."""

import json
import re
import shlex

import pytest
from product import BIN, PROJECT

from fixtures import site as fixture
from fixtures.witness import page

TEXT = "".join((PROJECT / "docs/reference" / name).read_text() for name in ("spiders.md", "extending.md"))


@pytest.fixture
def follow(product, site, foreign, tmp_path):
    """Saves the page's files, and gives a function that runs its commands that name one of them."""
    fixture.build(site, foreign)
    text = TEXT.replace("http://127.0.0.1:8000/", site.url())
    for source, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", text, re.S):
        (tmp_path / name).write_text(source)

    def run(name, *flags):
        for line in re.findall(rf"^(?:scrapy|crawlproject) .* {name} .*", text, re.M):
            program, *words = shlex.split(line, comments=True)
            flags = (*flags, "--crawl", product.name, "--render", "off")
            result = product.spawn([BIN / program, *words, *flags], tmp_path).wait()
            assert result.code == 0, result.err

    return run


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_ordinary_spider(follow, site, tmp_path):
    follow("shop.py")
    assert sorted(item["label"] for item in lines(tmp_path / "items.jsonl")) == sorted([*fixture.PAGES, "/chain/1"])
    assert site.count("/about") == 1


def test_the_subclass_of_the_site_spider(follow, site, tmp_path):
    for _ in range(2):
        follow("headings.py")
        fed = lines(tmp_path / "headings.jsonl")
        assert {"page": site.url("/chain/3"), "heading": "Chain 3"} in fed
        assert sorted(item["page"] for item in fed if "page" in item) == sorted(d["url"] for d in fed if "url" in d)


def test_the_filter_the_normaliser_and_the_scoring(follow, product, site):
    site["/"] = page("/About", "/about?print", "/team", "/products", "/contact")
    follow("rules.toml", "--sitemaps", "false")
    assert site.pages()[:2] == ["/", "/products"]
    assert sorted(site.pages()) == ["/", "/about", "/contact", "/products", "/team"]
    assert "a print view" in product.command("why", site.url("/about?print"))


@pytest.mark.parametrize(("path", "cause"), [("nowhere.Filter", "cannot be loaded"), ("json.JSONDecoder", "`reject`")])
def test_a_wrong_plugin_is_refused_before_any_request(product, site, path, cause):
    product.start(site.url(), flags=["-s", f"CRAWLPROJECT_URL_FILTERS={path}"]).wait().refused(2, cause)
    assert site.hits == []
