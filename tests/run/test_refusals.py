"""A run is refused, before any request, if it would mix sites, drop a safeguard or withdraw documents."""

import pytest
from editors import profile_with

from fixtures.witness import Site, page

QUICK = ("--delay", 0, "--render", "off")


def test_another_port_does_not_join_a_crawl_by_its_default_name(product, site, tmp_path):
    other = Site("127.0.0.1")
    site["/"] = other["/"] = page()
    for folder, each in (("internal", site), ("public", other)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{product.name}.toml").write_text(f'seeds = ["{each.url()}"]')
    second = ("--profile", tmp_path / "public" / f"{product.name}.toml")
    try:
        assert product.run("run", "--profile", tmp_path / "internal" / f"{product.name}.toml", *QUICK).code == 0
        product.run("run", *second, *QUICK).refused(2, "another site")
        product.run("inject", *second).refused(2, "another site")
        assert (other.hits, list(product.urls())) == ([], [site.url()])
        assert product.run("run", *second, *QUICK, "--force").code == 0
    finally:
        other.close()
    assert len(product.documents()) == 2


@pytest.mark.parametrize(("name", "value"), [("exclude", "/staff"), ("private", "false"), ("proxy", None)])
def test_a_forgotten_safeguard_is_refused_until_it_is_mentioned(product, site, foreign, name, value):
    site["/"] = foreign.fallback = page()
    product.crawl(site.url(), **{name: value or foreign.origin})
    product.crawl(refresh="true")
    hits = len(site.hits)
    product.start(site.url(), refresh="true").wait().refused(2, f"{name} = ")
    assert len(site.hits) == hits
    product.crawl(site.url(), **{name: ""})
    product.crawl(site.url())


def test_a_profile_stands_for_what_it_gave_and_not_for_a_flag(product, site, tmp_path):
    site["/"] = page()
    profile = profile_with(product, tmp_path, "Redact", top='exclude = ["/staff"]')
    product.crawl(site.url(), profile=profile, private="false")
    product.crawl()
    refusal = product.start(site.url(), private="false").wait()
    refusal.refused(2, "the item pipeline editors.Redact")
    assert "exclude = /staff" in refusal.err
    profile.write_text("")
    product.start(site.url(), profile=profile).wait().refused(2, "private = false")
    product.crawl(site.url(), profile=profile, private="false")


def test_forgotten_credentials_are_refused(product, site, tmp_path):
    site["/"] = page()
    (tmp_path / "staff.toml").write_text('[hosts."127.0.0.1"]\nbasic_auth = "crawler:made-up"')
    product.crawl(site.url(), profile=tmp_path / "staff.toml")
    product.start(site.url()).wait().refused(2, "the credentials for 127.0.0.1")


@pytest.mark.parametrize("narrower", [{"depth": 0}, {"include": "/p/1"}])
def test_narrower_rules_withdraw_documents_only_by_force(product, site, narrower):
    site.tree(4)
    product.crawl(site.url())
    product.start(site.url(), **narrower).wait().refused(2, "would withdraw")
    product.run("reparse", "--crawl", product.name, "--depth", 0).refused(2, "would withdraw 3 documents")
    product.crawl(site.url(), depth=1)
    assert len(product.documents()) == 4
    product.crawl(site.url(), force="true", **narrower)
    assert len(product.documents()) < 4
