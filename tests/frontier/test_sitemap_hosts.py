"""A site's own sitemaps may lie on another host, whose pages stay out of the crawl."""

from fixtures.witness import page, redirect, sitemap, text


def test_an_index_on_another_host_is_read_with_its_children_there(product, site, foreign, new_site):
    third = new_site()
    site.leaves("/", "/a", "/closed", "/far")
    site["/robots.txt"] = text(f"Sitemap: {foreign.url('/index.xml')}")
    foreign["/robots.txt"] = text(f"User-agent: *\nDisallow: /closed\nSitemap: {foreign.url('/its-own.xml')}")
    children = foreign.url("/a.xml"), foreign.url("/closed.xml"), third.url("/far.xml")
    foreign["/index.xml"] = sitemap(*children, root="sitemapindex")
    foreign["/a.xml"] = sitemap(site.url("/a"), foreign.url("/page"))
    foreign["/closed.xml"], third["/far.xml"] = sitemap(site.url("/closed")), sitemap(site.url("/far"))
    said = product.crawl(site.url()).err
    assert sorted(site.pages()) == ["/", "/a"]
    assert [hit.target for hit in foreign.hits] == ["/robots.txt", "/index.xml", "/a.xml"]
    assert third.hits == []
    assert "/closed.xml was not read: its host's robots.txt has Disallow: /closed" in said


def test_a_redirect_may_lead_there_and_an_index_of_the_site_may_not(product, site, foreign):
    site.leaves("/", "/a")
    site["/robots.txt"] = text("Sitemap: /moved.xml\nSitemap: /index.xml")
    site["/moved.xml"] = redirect(foreign.url("/a.xml"))
    site["/index.xml"] = sitemap(foreign.url("/b.xml"), root="sitemapindex")
    foreign["/a.xml"] = sitemap(site.url("/a"))
    product.crawl(site.url())
    assert (site.count("/a"), foreign.pages()) == (1, ["/a.xml"])
    assert product.urls()[foreign.url("/b.xml")]["reason"] == "scope"


def test_the_private_guard_holds(product, site, foreign):
    site["/"] = page()
    site["/robots.txt"] = text(f"Sitemap: {foreign.url('/a.xml')}\nSitemap: /moved.xml")
    site["/moved.xml"] = redirect(foreign.url("/b.xml"))
    said = product.crawl(site.url(), private="false").err
    assert foreign.hits == []
    assert said.count(".xml was not read: 127.0.0.2 is a private address") == 2


def test_a_sitemap_host_that_is_down_costs_only_the_sitemap(product, site, foreign):
    site["/"] = page(*site.leaves("/a"))
    site["/robots.txt"] = text(f"Sitemap: {foreign.url('/a.xml')}")
    foreign.fallback = page(status=503)
    said = product.crawl(site.url()).err
    assert (site.pages(), foreign.pages()) == (["/", "/a"], [])
    assert "/a.xml was not read" in said
