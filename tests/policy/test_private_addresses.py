"""With `private=auto`, only a page on a private address may lead to another. A proxy plays the public web."""

from fixtures.witness import page, redirect


def test_a_private_seed_opens_no_address_to_public_pages(product, site):
    site["http://127.0.0.5/"] = page("http://127.0.0.6/", "http://public.test/")
    site["http://public.test/"] = page("http://127.0.0.7/", "http://127.0.0.5:81/", "/away", "http://127.0.0.8/")
    site["http://public.test/away"] = redirect("http://127.0.0.9/")
    site["http://127.0.0.6/"], site["http://127.0.0.6/a"] = page("/a"), page("/b")
    site["http://127.0.0.6/b"], site["http://127.0.0.8/"] = page("http://127.0.0.8/"), page()
    product.crawl("http://127.0.0.5/", scope="any", contact="a@b.test", proxy=site.origin)
    asked = {hit.headers["Host"] for hit in site.hits}
    assert asked == {"127.0.0.5", "127.0.0.6", "127.0.0.8", "public.test"}
    assert product.urls()["http://127.0.0.7/"]["reason"] == "private"
