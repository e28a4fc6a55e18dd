"""What a pipeline removes or drops is in no output."""

from editors import NAME, profile_with

from fixtures.witness import Reply, page


def everything(product, folder):
    product.command("export", "--output", folder / "out.warc")
    listings = [product.rows("export"), product.rows("links"), product.rows("search", "quarrendon confidential")]
    return (repr(listings) + (folder / "out.warc").read_text(errors="replace")).lower()


def serve(site):
    head = (
        f'<meta name="description" content="On {NAME}"><script type="application/ld+json">{{"by": "{NAME}"}}</script>'
    )
    home = page("/memo", head=head, body=f'<p>Ask <a href="/case">{NAME}</a>.', headers={"ETag": '"1"'})
    site["/"] = lambda hit: Reply(status=304) if hit.headers["If-None-Match"] else home(hit)
    site["/case"], site["/memo"] = page(), page(body="<p>CONFIDENTIAL")


def test_a_new_pipeline_reaches_unchanged_pages_and_reparse_undoes_nothing(product, site, tmp_path):
    serve(site)
    product.crawl(site.url())
    assert len(product.rows("search", "quarrendon")) == 2
    product.crawl(site.url(), profile=profile_with(product, tmp_path, "Redact"))
    assert "quarrendon" not in everything(product, tmp_path)
    assert product.rows("search", "quarrendon") == []
    (tmp_path / "site.toml").write_text((tmp_path / "site.toml").read_text() + '\n[fields]\nlink = "p a::attr(href)"')
    product.command("reparse", "--profile", tmp_path / "site.toml")
    assert product.documents()[site.url()]["fields"] == {"link": "/case"}
    assert "quarrendon" not in everything(product, tmp_path)


def test_reparse_runs_a_pipeline_that_drops_pages(product, site, tmp_path):
    serve(site)
    product.crawl(site.url())
    product.command("reparse", "--profile", profile_with(product, tmp_path, "DropConfidential"))
    assert "confidential" not in everything(product, tmp_path)
    product.crawl(refresh="true")
    assert "confidential" not in everything(product, tmp_path)
    assert set(product.documents()) == {site.url(), site.url("/case")}
