"""What a few samples teach about the other URLs of their shape, on software that no table knows."""

import json

import pytest

from fixtures.witness import Reply, page, prose, redirect, sitemap

pytestmark = pytest.mark.slow

NOINDEX = '<meta name="robots" content="noindex">'


def article(name, *links, head="", menu=""):
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    return Reply(f"<title>{name}</title>{head}<nav>{anchors}</nav>{menu}<main><p>{prose(name, 120)}</p></main>")


def wiki(site, names, **views):
    """Each article links to each view, whose URL has `{}` for the article's name."""
    site["/"] = page(*(f"/w/{name}" for name in names))
    for name in names:
        site[f"/w/{name}"] = article(name, *(target.format(name) for target, _ in views.values()))
        for target, answer in views.values():
            site[target.format(name)] = answer(name)


def requested(site, target, names):
    return sum(target.format(name) in site.seen() for name in names)


NAMES = [prose(str(n), 1) for n in range(40)]


def test_views_are_learned_from_a_few_samples_and_remembered(product, site):
    views = {
        "noindex": ("/w/{}?ansicht=verlauf", lambda name: page(head=NOINDEX)),
        "copy": ("/w/{}/druck", article),
        "near_copy": ("/show?doc={}&skin=bare", lambda name: Reply(f"<title>Bare {name}</title>{prose(name, 118)}")),
        "canonical": ("/w/{}?source=1", lambda name: page(head=f'<link rel="canonical" href="/w/{name}">')),
        "toggle": ("/mood?of={}", lambda name: redirect(f"/w/{name}", 302)),
    }
    wiki(site, NAMES[:30], **views)
    said = product.crawl(site.url()).err
    samples = {kind: requested(site, target, NAMES) for kind, (target, _) in views.items()}
    assert all(2 <= count <= 7 for count in samples.values()), samples
    assert product.documents().keys() == {site.url(), *(site.url(f"/w/{name}") for name in NAMES[:30])}
    assert f"{150 - sum(samples.values())} other views" in said
    skipped = next(target for name in NAMES if (target := f"/w/{name}/druck") not in site.seen())
    assert "each of 5 URLs of the shape **/*/druck was a copy" in product.command("why", site.url(skipped))

    wiki(site, NAMES, **views)
    product.crawl(refresh="true")
    more = [requested(site, target, NAMES) - samples[kind] for kind, (target, _) in views.items()]
    assert all(1 <= count <= 3 for count in more), more  # each run samples what earlier ones have left out
    product.crawl(follow="all")
    assert [requested(site, target, NAMES) for target, _ in views.values()] == [40] * 5
    assert site.url(f"/show?doc={NAMES[0]}&skin=bare") in product.documents()


def test_shapes_that_give_pages_are_followed_to_their_end(product, site):
    names, changed = NAMES[:14], NAMES[11]
    views = {
        "own_text": ("/w/{}/notes", lambda name: page()),
        "pager": ("/w/{}?page=2", lambda name: page(head=NOINDEX)),
        "listing": ("/w/{}/files", lambda name: page(*site.leaves(f"/file/{name}x"), head=NOINDEX)),
        "mirror": ("/old/{}", lambda name: page() if name == changed else article(name)),
        "mostly_missing": ("/w/{}/talk", lambda name: page() if name == changed else Reply(status=404)),
    }
    wiki(site, names, **views)
    drafts = [f"/doc?id={n}" for n in range(14)]
    site.routes |= {target: page(head=NOINDEX * (n != 11)) for n, target in enumerate(drafts)}
    site["/drafts"] = page(*drafts)
    product.crawl(site.url(), site.url("/drafts"))
    assert site.missed(site.routes) == []


def test_a_shape_is_taken_up_again_when_a_sample_becomes_a_page(product, site):
    names = NAMES[:12]
    wiki(site, names, talk=("/w/{}/talk", lambda name: page(head=NOINDEX)))
    product.crawl(site.url())
    left = site.missed(site.routes)
    assert len(left) == 7
    site["/sitemap.xml"] = sitemap(site.url(left[0]))
    product.crawl()
    assert site.missed(site.routes) == left[1:]
    wiki(site, names, talk=("/w/{}/talk", lambda name: page()))
    product.crawl(refresh="true")
    assert site.missed(site.routes) == []


def test_an_api_is_walked_only_where_it_leads_to_new_pages(product, site):
    def data(*urls):
        return Reply(json.dumps({"links": urls}), type="application/json")

    numbers = range(40)
    site["/"] = page(*site.leaves("/known"), body="<script>fetch('/api/notes'); fetch('/api/shelves')</script>")
    site["/api/notes"] = data(*(f"/api/note/{n}" for n in numbers))
    site["/api/shelves"] = data(*(f"/api/shelf/{n}" for n in numbers))
    for n in numbers:
        site[f"/api/note/{n}"] = data("/known", f"/api/note/{n}/revisions")
        site[f"/api/note/{n}/revisions"] = data("/known")
        site[f"/api/shelf/{n}"] = data(f"/api/book/{n}")
        site[f"/api/book/{n}"] = data(*site.leaves(f"/book/{n}"))
    product.crawl(site.url())
    assert site.missed(f"/book/{n}" for n in numbers) == []
    assert sum(target.startswith("/api/note/") for target in site.pages()) <= 20


def test_one_plain_link_outweighs_nofollow(product, site):
    target = "/w/tea?tab=reviews"
    site["/w/tea"] = page(
        "/later", body=f'<a rel="nofollow" href="{target}">x</a><a rel="nofollow" href="?tab=x">x</a>'
    )
    site["/later"] = page(*site.leaves(target))
    product.crawl(site.url("/w/tea"))
    assert site.missed([target, "/w/tea?tab=x"]) == ["/w/tea?tab=x"]


def test_robots_tags_and_ignore_params_apply_to_a_stored_crawl(product, site):
    def conditional(route):
        return lambda hit: Reply(status=304) if hit.headers["If-None-Match"] else route(hit)

    site["/"] = conditional(page("/a?sort=up", headers={"X-Robots-Tag": "none", "ETag": '"1"'}))
    site.leaves("/a?sort=up", "/a")
    said = product.crawl(site.url()).err
    assert "because of noindex" in said
    assert "because of nofollow" in said
    assert "robots-tags" not in product.crawl(robots_tags="ignore").err.partition("Finished")[2]
    assert set(product.documents()) == {site.url(), site.url("/a?sort=up")}
    product.crawl(ignore_params="so*")
    assert set(product.documents()) == {site.url(), site.url("/a")}


def test_a_query_that_grows_is_a_trap(product, site):
    site["/"] = page("/find?q=tea")
    site.fallback = lambda hit: page(f"{hit.target}&view=grid")(hit) if "?" in hit.target else Reply(status=404)
    product.crawl(site.url())
    assert len(site.pages()) == 4
