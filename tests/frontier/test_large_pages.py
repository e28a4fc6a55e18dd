"""Pages and sitemaps that are parsed in the pool, or committed in parts, give what small ones give."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from crawlproject.extract.html.nesting import flatten
from crawlproject.frontier.buffer import PART_LINKS
from fixtures.witness import Reply, page, prose, sitemap

MANY = 2 * PART_LINKS + 500


@pytest.mark.slow
def test_every_link_of_a_long_page_and_a_long_sitemap_gets_its_row(product, site):
    linked, listed = [f"/x/{n}" for n in range(MANY)], [f"/x/listed{n}" for n in range(MANY)]
    site["/"] = page("/first", *linked, "/last")
    site["/sitemap.xml"] = sitemap(*map(site.url, [*listed, "/end"]))
    for _ in range(2):
        product.crawl(site.url(), exclude="/x/", refresh="true")
        rows = product.urls()
        assert site.seen() >= {"/first", "/last", "/end"}
        assert product.rows("status")[0]["counts"]["skipped"] == 2 * MANY
        alike = {(row["depth"], row["score"], row["referrer"]) for row in (rows[site.url(each)] for each in linked)}
        assert [(depth, score > 0, referrer) for depth, score, referrer in alike] == [(1, True, site.url())]
        site["/"] = page("/first", *linked, "/last", body="<p>Changed")


@pytest.mark.parametrize(("setting", "is_found"), [("100", True), ("null", False)])
def test_the_literals_of_a_page_in_the_pool_are_the_pipelines_doing(product, site, setting, is_found):
    site["/"] = page("/a", body=f"<p>{prose('x', 20_000)}<script>{'x();' * 9000} fetch('/api')</script>")
    pipelines = f'ITEM_PIPELINES={{"crawlproject.pipelines.literals.LiteralsPipeline": {setting}}}'
    product.crawl(site.url(), flags=["-s", pipelines])
    assert ("/a" in site.seen(), "/api" in site.seen()) == (True, is_found)


@pytest.mark.slow
def test_a_page_with_a_long_unclosed_link_is_a_document(product, site):
    site["/"] = Reply('<p><a href="/t" title="' + "y" * 20_000 + '">go' + "<p>x" * 40_000)
    product.crawl(site.url())
    assert (product.documents()[site.url()]["text"].split(), site.count("/t")) == (["go", *"x" * 40_000], 1)


@pytest.mark.parametrize("tag", ["a", "B", "font"])
def test_a_long_unclosed_tag_is_not_copied_into_every_block(tag):
    markup = f"<p><{tag} title='{'y' * 2000}>'>go{'<p>x' * 1000}".encode()
    assert len(LexborHTMLParser(flatten(markup)).css(tag)) == 1
    closed = f"<{tag} title='{'y' * 2000}'>{'<span>x</span>' * 100}</{tag}>{'<p>x' * 1000}".encode()
    assert flatten(closed) == closed
