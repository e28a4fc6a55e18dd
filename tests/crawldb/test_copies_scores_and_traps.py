"""Whole crawls that meet copies, scores, traps and budgets."""

import re

from fixtures.witness import Reply, page, prose, sitemap


def article(topic, extra="", head=""):
    return Reply(f"<title>Article</title>{head}<p>{prose(topic, 300)}</p>{extra}")


def canonical(target):
    return f'<link rel="canonical" href="{target}">'


def test_copies_collapse_to_one_document_and_different_pages_do_not(product, site):
    menu, unmarked = f"<nav>{prose('menu', 600)}</nav>", f"<div>{prose('menu', 600)}</div>"
    chinese = "，".join("".join(chr(0x4E00 + (n * 97 + m * 31) % 900) for m in range(9)) for n in range(80))
    copies = {
        "/story/copy": article("story", '<nav><a href="/behind/the/copy">x</a></nav>'),
        "/story?print=1": article("story", "<p>For print</p>", canonical("/story")),
        "/stamped/story": article("story", "<footer>Served in 0.013 s</footer>"),
        "/zh?print=1": Reply(f"{canonical('/zh')}<p>打印版，{chinese}</p>"),
    }
    distinct = {
        "/story": article("story", menu),
        "/zh": Reply(f"<p>{chinese}</p>"),
        **{f"/shoe/{n}": Reply(f"{canonical('/shoe/0')}{menu}<p>{prose(f'shoe{n}', 5)}</p>") for n in range(3)},
        **{f"/hat/{n}": Reply(f"{canonical('/hat/0')}{unmarked}<p>{prose(f'hat{n}', 25)}</p>") for n in range(3)},
        **{f"/photo/{n}": Reply(f'<title>Photo</title><img src="/{n}.jpg">') for n in range(2)},
        "/careless": page(head=canonical("/")),
        "/lost": page(head=canonical("/nowhere")),
    }
    site.routes.update({**copies, **distinct, "/": page(*copies, *distinct), "/behind/the/copy": page()})
    for refresh in ("false", "true"):
        product.crawl(site.url(), refresh=refresh)
        assert set(product.documents()) == set(map(site.url, ["/", "/behind/the/copy", *distinct]))
    urls = product.urls()
    assert [urls[site.url(copy)]["duplicate_of"] for copy in copies] == [*[site.url("/story")] * 3, site.url("/zh")]
    assert product.rows("changes") == []


def test_much_linked_pages_come_first_and_images_take_no_score(product, site):
    hubs = [f"/hub/{n}" for n in range(4)]
    site["/"] = page(*hubs)
    for hub in hubs:
        images = "".join(f'<img src="/{n}.png">' for n in range(50 if hub == "/hub/0" else 0))
        site[hub] = page(f"{hub}/a", f"{hub}/b", "/popular/with/all/hubs", body=images)
    product.crawl(site.url(), rounds=2)
    product.crawl(site.url(), rounds=1, top_n=1)
    assert site.pages()[5:] == ["/popular/with/all/hubs"]
    urls = product.urls()
    assert urls[site.url("/hub/0/a")]["score"] == urls[site.url("/hub/1/a")]["score"] > 0


def test_seed_scores_and_sitemap_priorities_order_the_queue(product, site, tmp_path):
    priorities = {"/low": 0.1, "/high": 1.0, "/middle": 0.5}
    entries = "".join(f"<url><loc>{site.url(to)}</loc><priority>{p}</priority></url>" for to, p in priorities.items())
    site["/sitemap.xml"] = Reply(f"<urlset>{entries}</urlset>", type="application/xml")
    site.leaves("/minor", "/major", *priorities)
    seeds = tmp_path / "seeds.txt"
    seeds.write_text(f"{site.url('/minor')}\tnutch.score=0.5\n{site.url('/major')}\tnutch.score=9\n")
    product.crawl(seeds)
    assert site.pages() == ["/major", "/minor", "/high", "/middle", "/low"]


def calendar(last):
    def route(hit):
        if not (day := re.fullmatch(r"/calendar\?day=(\d+)", hit.target)):
            return Reply(status=404)
        onward = f'<a href="?day={min(int(day[1]) + 1, last)}">next</a>'
        return Reply(f"<title>Day {day[1]}</title><p>{prose('calendar')} No events on day {day[1]}.</p>{onward}")

    return route


def test_a_trap_is_left_and_named_until_the_user_overrules_that(product, site):
    site["/"], site.fallback = page("/calendar?day=1"), calendar(last=90)
    assert "127.0.0.1/calendar?day" in product.crawl(site.url()).err
    assert 50 < len(site.pages()) < 70
    assert [row["reason"] for row in product.rows("urls", "--status", "skipped")] == ["trap"]
    assert product.rows("hosts")[0]["traps"] == ["127.0.0.1/calendar?day"]

    site.hits.clear()
    product.crawl(site.url(), depth=1000)
    assert site.pages() == []
    assert "Left as traps" not in product.crawl(site.url(), trap_exempt="calendar").err
    assert site.count("/calendar?day=90") == 1


def test_empty_pages_are_left_and_taken_up_again_when_real_pages_follow(product, site):
    empty, real = [f"/item/{n}" for n in range(400)], [f"/item/{n}" for n in range(400, 460)]
    site["/"] = page(*empty)
    site.routes.update(dict.fromkeys(empty, Reply(f"<title>Sold</title><p>{prose('sorry')}</p>")))
    site.leaves(*real)
    product.crawl(site.url(), delay=0.005)
    assert 50 < len(site.pages()) < 300
    listed = site.missed(empty)[0]

    site["/sitemap.xml"] = sitemap(site.url(listed))
    product.crawl(site.url())
    assert site.count(listed) == 1

    site["/more"] = page(*real)
    product.crawl(site.url("/more"))
    assert site.missed(real) == []


def test_filters_and_a_path_that_grows_are_left(product, site):
    def route(hit):
        if not hit.target.startswith("/shop"):
            return page("docs/more/")(hit)
        chosen = set(re.findall(r"f(\d+)=1", hit.target))
        queries = ("&".join(f"f{f}=1" for f in sorted(chosen | {str(n)})) for n in range(14))
        links = "".join(f'<a href="/shop?{query}">filter</a>' for query in queries)
        items = "".join(f'<li><a href="/item/{n}">{prose(f"item{n}", 12)}</a>' for n in range(len(chosen), 20))
        return Reply(f"<title>Shop</title>{links}<ul>{items}</ul>")

    items = site.leaves(*(f"/item/{n}" for n in range(20)))
    site.fallback = route
    site["/robots.txt"] = site["/sitemap.xml"] = Reply(status=404)
    product.crawl(site.url("/shop"), site.url("/"))
    assert site.missed(items) == []
    assert sum("docs" in target for target in site.pages()) == 3
    assert len(site.pages()) <= 600


def test_a_host_has_a_budget_that_outlasts_the_run_and_can_be_raised(product, site, foreign):
    site.tree(30)
    small = foreign.tree(5)
    for _ in range(2):
        product.crawl(site.url(), foreign.url(), max_per_host=10, host_concurrency=4)
    assert (len(site.pages()), foreign.missed(small)) == (10, [])
    assert {row["reason"] for row in product.rows("urls", "--status", "skipped")} == {"budget"}
    product.crawl(site.url(), max_per_host=15, refresh="true")
    assert (len(site.pages()), len(set(site.pages()))) == (25, 15)
