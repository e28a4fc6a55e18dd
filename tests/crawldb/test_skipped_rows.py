"""New rows that the rules reject take a short cut to the store."""

from fixtures.witness import page


def test_many_links_to_other_sites_get_rows_counts_and_referrers(product, site):
    others = [f"http://other{host}.test/{number}" for host in range(30) for number in range(4)]
    images = [f"http://cdn.test/{number}.png" for number in range(30)]
    site["/"] = page("/a", "/b")
    site["/a"] = page(*others, body="".join(f'<img src="{url}">' for url in images))
    site["/b"] = page(*others[:8], images[-1])
    product.crawl(site.url())
    rows = product.urls()
    assert {(rows[url]["status"], rows[url]["reason"]) for url in others + images} == {("skipped", "scope")}
    assert [{rows[url]["depth"] for url in group} for group in (others, images)] == [{2}, {1}]
    assert product.rows("status")[0]["counts"]["skipped"] == len(others) + len(images)
    said = product.run("why", others[7], "--crawl", product.name).out
    assert site.url("/a") in said
    assert site.url("/b") in said


def test_rejected_links_on_the_site_keep_their_reasons_and_return_under_wider_rules(product, site):
    site["/"] = page("/a", "/b", "/private/x")
    site["/a"] = page("/deep", "/shared")
    site["/b"] = page("/shared")
    hidden = site.leaves("/private/x", "/deep", "/shared")
    product.crawl(site.url(), depth=1, exclude="/private/")
    rows = product.urls()
    assert [(rows[site.url(target)]["reason"], rows[site.url(target)]["depth"]) for target in hidden] == [
        ("exclude", 1), ("depth", 2), ("depth", 2),
    ]  # fmt: skip
    assert product.rows("status")[0]["skipped"] == {"depth": 2, "exclude": 1}
    said = product.run("why", site.url("/shared"), "--crawl", product.name).out
    assert all(words in said for words in (site.url("/a"), site.url("/b"), "depth = 1"))
    assert site.missed(hidden) == sorted(hidden)
    product.crawl(depth=2, exclude="/other/")
    assert [site.count(target) for target in ("/", *hidden)] == [1, 1, 1, 1]


def test_urls_past_the_caps_have_no_row_and_are_still_found(product, site, foreign):
    last, image = foreign.url(foreign.leaves("/last")[0]), site.url("/last.png")
    images = "".join(f'<img src="/{n}.png">' for n in range(1100))
    site["/"] = page("/a", *(f"http://other.test/{n}" for n in range(1100)), body=images)
    site["/a"] = page(last, body='<img src="/last.png">')
    assert "1,000 or more out of scope" in product.crawl(site.url()).err
    assert product.rows("status")[0]["skipped"] == {"scope": 1000, "asset": 1000}
    for url, reason in ((last, "scope"), (image, "asset")):
        [account] = product.rows("why", url)
        assert (account["reason"], account["path"][-2]["url"]) == (reason, site.url("/a"))
    assert image in {row["url"] for row in product.rows("probe", "--assets")}
    assert last in {row["url"] for row in product.rows("probe", foreign.url())}
    product.crawl(site.url(), foreign.url(), assets="true", exclude=r"/\d+\.png")
    assert (foreign.count("/last"), site.count("/last.png")) == (1, 1)
