"""What a reader reaches by scrolling, by a button that shows more, or through a cookie wall."""

import json
import re

import pytest

from fixtures.witness import Reply, page, prose, redirect, text

pytestmark = pytest.mark.slow

ITEM = "const item = n => `<li style='height:100px'><a href='/item${location.pathname}/${n}'>Item ${n}</a> In stock`;"
ITEMS = f"{ITEM} const items = (from, to) => Array.from({{length: to - from}}, (_, n) => item(from + n)).join('');"


def app(body, source):
    return Reply(
        f"<!doctype html><title>App</title><h1>Heading</h1>{body}<p>Footer</p><script>{ITEMS}{source}</script>"
    )


def crawl(product, site, **options):
    seeds = [site.url(target) for target in site.routes if re.fullmatch(r"/[a-z]+", target)]
    product.crawl(*seeds, **{"render": "auto", "js": "false", "exclude": "/item/", **options})
    return {url.removeprefix(site.origin): document["text"] for url, document in product.documents().items()}


def assert_whole(product, site, texts, sizes):
    rows = product.urls()
    for target, size in sizes.items():
        assert re.findall(r"Item (\d+) In stock", texts[target]) == [str(n) for n in range(size)], texts[target]
        assert all(site.url(f"/item{target}/{n}") in rows for n in range(size))
        assert (texts[target].count("Heading"), texts[target].count("Footer")) == (1, 1)


def test_scrolling_gives_every_item_in_order_and_once(product, site):
    site["/batch?"] = text("")
    site["/infinite"] = app(
        "<ul id=list></ul><p id=end>Loading…</p>",
        "let n = 0; new IntersectionObserver(async ([it]) => { if (it.isIntersecting && n < 60) {"
        "await fetch('/batch?'); list.insertAdjacentHTML('beforeend', items(n, n += 12)) } }).observe(end)",
    )
    site["/throttled"] = app(
        "<ul id=list></ul>",
        "let n = 0, locked; const add = () => list.insertAdjacentHTML('beforeend', items(n, n += 12)); add();"
        "onscroll = () => { if (!locked && n < 48 && scrollY + innerHeight > document.body.offsetHeight - 50) {"
        "locked = true; add(); setTimeout(() => locked = false, 700) } }",
    )
    site["/virtual"] = app(
        "<div style='height:6000px'><ul id=list style='position:fixed'></ul></div><p id=clock></p>",
        "(onscroll = () => { const n = Math.floor(scrollY / 100); list.innerHTML = items(n, Math.min(n + 12, 60)) })();"
        "setInterval(() => clock.textContent = 'Tick ' + Math.random().toString(36), 200)",
    )
    site["/recycled"] = app(
        "<div id=panel style='height:300px;overflow:auto'><div id=list style='height:3000px;position:relative'>"
        + "<div style='position:absolute'></div>" * 5
        + "</div></div>",
        "const draw = () => { const first = Math.floor(panel.scrollTop / 100);"
        "for (let n = first; n < Math.min(first + 5, 30); n++) { const row = list.children[n % 5];"
        "row.style.transform = `translateY(${n * 100}px)`; row.innerHTML = item(n) } };"
        "let timer; panel.addEventListener('scroll', () => { clearTimeout(timer); timer = setTimeout(draw, 150) });"
        "draw()",
    )
    texts = crawl(product, site)
    assert_whole(product, site, texts, {"/infinite": 60, "/throttled": 48, "/virtual": 60, "/recycled": 30})
    assert texts["/virtual"].count("Tick") == 1
    said = product.command("why", site.url("/virtual"))
    assert "rendered because it has scripts" in said
    assert re.search(r"Added: +60 links .*\n +Of that: +48 links", said)


def test_pressing_gives_every_item_in_order_and_once(product, site):
    site["/more"] = app(
        "<ul id=list></ul><div id=next class=button>Mehr laden</div>",
        "let n = 0; const add = () => { list.insertAdjacentHTML('beforeend', items(n, n += 3));"
        "n < 9 || next.remove() }; add(); next.addEventListener('click', () => setTimeout(add, 400))",
    )
    site["/pager"] = app(
        "<div id=view></div><p id=count></p>",
        "function show(p) { history.replaceState(0, '', p ? '?p=' + p : ''); count.innerText = `Page ${p + 1} of 5`;"
        "view.innerHTML = `<ul>${items(3 * p, 3 * p + 3)}</ul><div class=pager>` +"
        "[p - 1, p, p + 1].filter(n => n >= 0 && n < 5).map(n => `<button onclick=show(${n})>${n + 1}</button>`)"
        ".join('') + '</div>' } show(0)",
    )
    site["/tabs"] = app(
        "<div role=tablist><button role=tab aria-selected=true>One</button><button role=tab>Two</button>"
        "<button role=tab>Three</button></div>" + "<ul role=tabpanel hidden></ul>" * 3,
        "const all = role => [...document.querySelectorAll(`[role=${role}]`)];"
        "const show = n => all('tabpanel').forEach((panel, m) => {"
        "panel.hidden = m != n; if (m == n) panel.innerHTML = items(2 * n, 2 * n + 2) });"
        "all('tab').forEach((tab, n) => tab.onmousedown = () => show(n)); show(0)",
    )
    site["/disclosures"] = app(
        "<details ontoggle='this.lastChild.innerHTML = items(0, 2)'><summary>First</summary><ul></ul></details>"
        "<button aria-expanded=false onclick='this.nextSibling.innerHTML = items(2, 4)'>Second</button><ul></ul>"
        f"<p id=story>{prose('story', 10)}…</p><button id=rest>Read more</button>",
        f"rest.onclick = () => {{ story.textContent = '{prose('story', 30)}'; rest.textContent = 'Read less' }}",
    )
    site["/router"] = app(
        "<main id=view>Teaser <button id=go>Read more</button></main>",
        "go.onclick = () => { history.pushState(0, '', '/item/elsewhere'); view.textContent = 'Another page' }",
    )
    texts = crawl(product, site)
    assert_whole(product, site, texts, {"/more": 9, "/pager": 15, "/tabs": 6, "/disclosures": 4})
    assert texts["/pager"].count("of 5") == texts["/tabs"].count("Two") == 1
    assert texts["/disclosures"].count(prose("story", 10)) == texts["/disclosures"].count(prose("story", 30)) == 1
    assert "Another page" not in texts["/router"]
    assert {url for url in product.urls() if "?" in url or "elsewhere" in url} == {site.url("/item/elsewhere")}


def test_nothing_else_is_pressed_unless_the_user_names_it(product, site, hidden):
    def button(target, label, more=""):
        return f'<button {more} onclick="fetch({hidden(target)})">{label}</button>'

    site["/"] = page(
        body=button("/delete", "Delete all")
        + button("/basket", "Add to basket")
        + button("/odd", "Ehia atu", "id=odd")
        + button("/more", "Load more")
        + button("/unseen", "Load more", "hidden")
        + f"<form>{button('/submit', 'Show more')}</form><div role=dialog>{button('/consent', 'Show all')}</div>"
        + f"<ul></ul><div class=rating>{button('/vote', 1)}{button('/vote', 2)}</div>"
        + f"<button onclick=\"fetch({hidden('/write')}, {{method: 'POST'}})\">Show more</button>"
    )
    for click, pressed in (("off", []), ("auto", ["/more"]), ("#odd", ["/odd"])):
        site.hits.clear()
        product.name += "x"
        product.crawl(site.url(), render="always", js="false", click=click, depth=0)
        assert site.pages() == ["/", *pressed]


def test_an_endless_feed_ends_at_a_limit_that_why_shows(product, site):
    site["/feed"] = app(
        "<ul id=list></ul><button id=more>Load more</button>",
        "let n = 0; more.onclick = () => list.innerHTML = items(n, ++n)",
    )
    assert_whole(product, site, crawl(product, site), {"/feed": 100})
    assert "stopped at the limit of 100" in product.command("why", site.url("/feed"))


def test_auto_stops_pressing_what_adds_nothing(product, site, hidden):
    for name in "abcdefgh":
        site[f"/{name}"] = app(
            "<p id=view></p><button id=tab role=tab>Details</button>",
            f"view.append({json.dumps(prose(name))}); tab.onclick = () => fetch({hidden('/pressed/')} + '{name}')",
        )
    texts = crawl(product, site, depth=0, flags=["-s", "PLAYWRIGHT_MAX_CONTEXTS=1"])
    assert all(prose(name) in texts[f"/{name}"] for name in "abcdefgh")
    assert 3 <= sum(target.startswith("/pressed/") for target in site.pages()) <= 5


def gate(then):
    return Reply(f"<p>One moment</p><script>document.cookie = 'tz=1; path=/'; {then}</script>")


def behind(first, real):
    return lambda hit: real(hit) if "tz=1" in (hit.headers["Cookie"] or "") else first


def test_a_cookie_gate_lets_the_crawl_in_on_each_run(product, new_site):
    reloading, moving, stuck = new_site(), new_site(), new_site()
    reloading["/"] = behind(gate("location.reload()"), page("/a"))
    reloading["/a"] = behind(gate("location.reload()"), page())
    moving["/"] = behind(redirect("/gate", 302), page())
    moving["/gate"] = gate("location.replace('/')")
    stuck["/"] = gate("location.reload()")
    for _ in range(2):
        product.crawl(reloading.url(), moving.url(), stuck.url(), render="auto", refresh="true")
        texts = {url: document["text"] for url, document in product.documents().items()}
        assert set(texts) == {reloading.url(), reloading.url("/a"), moving.url()}
        assert not any("One moment" in text for text in texts.values())
    assert product.rows("changes") == []
    assert reloading.pages()[:3] == ["/", "/", "/a"]
    assert product.urls()[stuck.url()]["status"] == "retry"
    assert "bot check" in next(row["suspect"] for row in product.rows("hosts") if row["host"] in stuck.origin)


def test_a_script_that_only_forwards_is_a_redirect_and_a_bot_check_is_not_run(product, site, foreign, hidden):
    site["/old"] = Reply(f"<script>if (navigator.language) location.replace({hidden('/new')})</script>")
    site["/soon"] = Reply(f"<p>We have moved<script>setTimeout(() => location = {hidden('/new')}, 2000)</script>")
    site["/new"] = page()
    check = Reply("<title>Checking your browser</title><script>document.cookie = 'tz=1'; location.reload()</script>")
    foreign["/"] = behind(check, page())
    product.crawl(site.url("/old"), site.url("/soon"), foreign.url(), render="auto")
    assert product.urls()[site.url("/old")]["status"] == "redirected"
    assert set(product.documents()) == {site.url("/new"), site.url("/soon")}
    assert not any(hit.headers["Cookie"] for hit in foreign.hits)
    assert [row["host"] for row in product.rows("hosts") if row["suspect"]] == ["127.0.0.2"]
