"""A profile's `[rows]`: one record for each repeated element."""

import pytest

from crawlproject.config.profile import load_profile
from crawlproject.errors import UsageError
from fixtures.witness import Reply

SHOP = """<title>Shop</title><h2>All goods</h2>
<div class="product" data-sku="1"><h2>Mug</h2><div>4.50</div><i>blue</i><i>tall</i></div>
<a class="product sold" href="/jug"><h2>Jug</h2></a>"""
PROFILE = '[rows]\neach = ".product"\nfields = { name = "h2::text", price = "div::text" }\n'


def test_each_row_has_its_own_values_and_null_for_what_it_lacks(read):
    fields = {"name": "h2", "price": "div", "tags": ["i"], "sku": "::attr(data-sku)", "link": "a::attr(href)"}
    assert read(SHOP, rows={"each": ".sold, .product", "fields": fields}).rows == [
        {"name": "Mug", "price": "4.50", "tags": ["blue", "tall"], "sku": "1", "link": None},
        {"name": "Jug", "price": None, "tags": [], "sku": None, "link": "/jug"},
    ]
    assert read(SHOP, rows={"each": "i", "fields": {"tag": "::text"}}).rows == [{"tag": "blue"}, {"tag": "tall"}]


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('fields = { a = "p" }', 'needs "each"'),
        ('each = "p"', 'needs "fields"'),
        ('each = "p::text"\nfields = { a = "p" }', "names elements"),
        ('each = "p["\nfields = { a = "p" }', "brackets"),
        ('each = "p"\nfields = { a = "//p" }', 'field "a".*XPath'),
        ('each = "p"\nfields = { url = "a::attr(href)" }', 'Call it "link"'),
        ('each = "p"\nfield = { a = "p" }', 'Did you mean "fields"'),
        ('each = "p"\nprice = ".price"', 'goes inside "fields"'),
        ('each = "p"\ndepth = 1', "above the first"),
    ],
)
def test_a_wrong_table_is_explained(tmp_path, table, complaint):
    (tmp_path / "shop.toml").write_text(f"[rows]\n{table}\n")
    with pytest.raises(UsageError, match=complaint):
        load_profile(str(tmp_path / "shop.toml"))


def test_reparse_adds_rows_and_later_runs_keep_them(product, site, tmp_path):
    (profile := tmp_path / "shop.toml").write_text(PROFILE)
    site["/"] = Reply(SHOP)
    product.crawl(site.url())
    assert "2 rows in 1 page" in product.run("reparse", "--crawl", product.name, "--profile", profile).said
    assert product.documents()[site.url()]["rows"] == [{"name": "Mug", "price": "4.50"}, {"name": "Jug", "price": None}]
    site["/"] = Reply(SHOP.replace("4.50", "5"))
    product.crawl(refresh="true")
    assert product.documents()[site.url()]["rows"][0] == {"name": "Mug", "price": "5"}


def test_preview_counts_rows_and_shows_the_first(product, site, tmp_path):
    (profile := tmp_path / "shop.toml").write_text(PROFILE)
    site["/"] = Reply(SHOP)
    shown = product.run("preview", site.url(), "--profile", profile, "--delay", "0", "--render", "off").out
    assert ".product matches 2 elements" in shown
    assert "rows.price: has a value in 1 row" in " ".join(shown.split())
    assert '{"name": "Jug", "price": null}' in shown
