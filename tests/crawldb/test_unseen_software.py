"""A forge, a shop and a forum in miniature: every page, no action, and an end."""

from hashlib import md5, sha1
from urllib.parse import parse_qsl, urlencode

from fixtures.witness import Reply, page, prose, redirect

NAMES = [prose(str(n), 1) for n in range(30)]


def anchors(links):
    return "".join(f'<li><a href="{target}">{label}</a></li>' for target, label in links.items())


def article(topic, links=None, body=""):
    return Reply(f"<title>{topic}</title><nav>{anchors(links or {})}</nav><main><p>{prose(topic, 80)}</p>{body}</main>")


def test_lists_are_followed_to_their_end_and_their_orders_and_filters_are_not(product, site):
    def listing(hit):
        path, _, query = hit.target.partition("?")
        if path != "/tickets":
            return Reply(status=404)
        asked = dict(parse_qsl(query))
        number = int(asked.pop("page", 1))
        shown = [*(range(40, 52) if asked.get("zustand") == "zu" else range(40))]
        shown = [n for n in shown if n % 4 == int(asked.get("farbe", n % 4))][:: -1 if "folge" in asked else 1]
        choices = [*(("farbe", n) for n in range(4)), ("folge", "neu"), ("folge", "ab"), ("zustand", "zu")]
        links = {"?" + urlencode({**asked, name: value}): "Filter" for name, value in choices}
        if shown[5 * number :]:
            links["?" + urlencode({**asked, "page": number + 1})] = "Next"
        items = {f"/ticket/{n}": prose(f"title{n}", 6) for n in shown[5 * number - 5 : 5 * number]}
        return Reply(f"<title>Tickets</title><nav>{anchors(links)}</nav><main><ul>{anchors(items)}</ul></main>")

    tickets = site.leaves(*(f"/ticket/{n}" for n in range(52)))
    site.fallback = listing
    product.crawl(site.url("/tickets"))
    assert site.missed([*tickets, *(f"/tickets?page={n}" for n in range(2, 9))]) == []
    assert sum("farbe" in target or "folge" in target for target in site.pages()) <= 20
    assert [url for url in product.documents() if "farbe" in url or "folge" in url] == []


def test_files_are_not_fetched_at_each_revision(product, site):
    hashes = [sha1(b"%d" % n).hexdigest() for n in range(6)]
    site["/"] = article("home", {f"/repo/tree/main/{name}.c": name for name in NAMES})
    for name in NAMES:
        links = {f"/repo/tree/{each}/{name}.c": "Permalink" for each in hashes}
        links |= {f"/repo/blame/main/{name}.c": "", f"/repo/_edit/main/{name}.c": ""}
        site[f"/repo/tree/main/{name}.c"] = article(name, links)
        site[f"/repo/blame/main/{name}.c"] = article(name, body="<p>ann, 2024</p>")
        site.routes |= {f"/repo/tree/{each}/{name}.c": article(name, body=f"<p>At {each}</p>") for each in hashes}
    product.crawl(site.url())
    assert product.documents().keys() == {site.url(), *(site.url(f"/repo/tree/main/{name}.c") for name in NAMES)}
    assert len(site.pages()) <= 45
    assert [target for target in site.pages() if "_edit" in target] == []
    unasked = site.missed(f"/repo/tree/{hashes[0]}/{name}.c" for name in NAMES)[0]
    assert "/repo/tree/#/** holds revisions" in product.command("why", site.url(unasked))


def test_the_first_answer_teaches_an_action_and_a_sample_takes_a_mistake_back(product, site):
    site["/"] = article("home", {f"/w/{name}": name for name in NAMES})
    for name in NAMES:
        site[f"/w/{name}"] = article(name, {f"/w/{name}/{verb}": verb for verb in ("merken", "aendern", "notizen")})
        site[f"/w/{name}/merken"] = redirect("/login?next=/", 302)
        site[f"/w/{name}/aendern"] = Reply(
            f"<form method=post><textarea>{prose(name, 80)}</textarea></form><p>Text</p>"
        )
        site[f"/w/{name}/notizen"] = lambda hit: (
            redirect("/login?next=/", 302)
            if sum("notizen" in target for target in site.pages() if target != hit.target) == 0
            else article(hit.target)
        )
    product.crawl(site.url())
    assert [sum(verb in target for target in site.pages()) for verb in ("merken", "aendern")] == [2, 2]
    assert site.missed(f"/w/{name}/notizen" for name in NAMES) == []
    assert [url for url in product.documents() if "aendern" in url] == []
    unasked = site.missed(f"/w/{name}/merken" for name in NAMES)[0]
    assert product.urls()[site.url(unasked)]["reason"] == "action"


def test_empty_pages_and_a_series_of_figures_cost_no_page(product, site):
    zones, names = [f"/zone/{n}" for n in range(1000, 1080)], NAMES[:16]
    site["/"] = article("home", dict.fromkeys([*zones, *(f"/shop/{name}" for name in names)], "more"))
    for n, target in enumerate(zones):
        site[target] = Reply(f"<title>Delivery</title><p>{prose('terms', 80)}</p><p>It costs {217 + 7 * n} crowns.</p>")
    for name in names:
        site[f"/shop/{name}"] = article(name, {f"/shop/{name}/reviews": "Reviews"})
        site[f"/shop/{name}/reviews"] = Reply("<title>Reviews</title><p>Nobody has reviewed this yet.</p>")
    site[last := f"/shop/{names[-1]}/reviews"] = article("praise")
    product.crawl(site.url())
    assert {*map(site.url, [*zones, last])} <= product.documents().keys()


def test_a_visits_id_is_dropped_and_a_storys_is_not(product, site):
    stories = site.leaves(*(f"/story?sid={md5(name.encode()).hexdigest()}" for name in NAMES[:3]))

    def board(hit):
        visit = md5(b"%d" % len(site.hits)).hexdigest()
        topics = (f"/topic?besuch={visit}&t={n}" for n in range(3))
        return page(*topics, *stories, headers={"Set-Cookie": f"v={visit}; Path=/"})(hit)

    site["/"] = board
    topics = [f"/topic?t={n}" for n in range(3)]
    site.routes |= dict.fromkeys(topics, board)
    product.crawl(site.url())
    assert sorted(site.pages()) == sorted(["/", *topics, *stories])


def test_a_guessed_family_of_scripts_ends_after_a_few_misses(product, site):
    chunks = [f"/js/main.{md5(name.encode()).hexdigest()[:8]}.js" for name in NAMES]
    site["/"] = page(body=f"<script>{''.join(f'import({chunk!r});' for chunk in chunks)}</script>")
    product.crawl(site.url())
    assert len(site.missed(chunks)) >= 25
    assert "/js/main.#.js (guessed) was missing" in product.command("why", site.url(site.missed(chunks)[0]))


def test_a_download_is_judged_by_the_name_that_it_is_sent_under(product, site):
    def download(name):
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
        return Reply(prose(name), type="application/octet-stream", headers=headers)

    site["/"] = page("/download?os=win", "/download?what=notes")
    site["/download?os=win"], site["/download?what=notes"] = download("Set%20up.EXE"), download("notes.txt")
    product.crawl(site.url())
    rows = product.urls()
    assert rows[site.url("/download?os=win")]["reason"] == "asset"
    assert rows[site.url("/download?what=notes")]["status"] == "fetched"
