"""The browser is held to the crawl's rules, and has no other way out."""

import select
import socket

import pytest

from fixtures.witness import Reply, page, redirect, script, text

pytestmark = pytest.mark.slow


@pytest.fixture
def listeners():
    """A TCP and a UDP socket of our own, which notice any contact, whatever its protocol."""
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        yield tcp, udp


def test_nothing_reaches_a_host_out_of_scope(product, site, listeners, inject):
    tcp, udp = (f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners)
    out = f"http://{tcp}"
    hints = "".join(
        f'<link rel="{rel}" href="{out}/{rel}" as="script">'
        for rel in ("preconnect", "dns-prefetch", "prefetch", "prerender", "preload", "modulepreload", "stylesheet")
    )
    rules = f'{{"prefetch": [{{"urls": ["{out}/guess", "/guess"]}}], "prerender": [{{"urls": ["/guess"]}}]}}'
    attempts = [
        f"fetch('{out}/api')",
        "fetch('/bounce')",
        "import('/bounce')",
        f"navigator.sendBeacon('{out}/beacon')",
        f"new WebSocket('ws://{tcp}/')",
        "new WebSocket(`ws://${location.host}/socket`)",
        f"new EventSource('{out}/events')",
        f"new WebTransport('https://{udp}/')",
        f"open('{out}/popup')",
        "popup.click()",
        "new Worker('/worker.js')",
        "new SharedWorker('/worker.js')",
        "navigator.serviceWorker.register('/worker.js')",
        f"const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{udp}'}}]}});"
        "peer.createDataChannel(''); peer.setLocalDescription()",
        f"const peer = new frames[0].RTCPeerConnection({{iceServers: [{{urls: 'stun:{udp}'}}]}});"
        "peer.createDataChannel(''); peer.setLocalDescription()",
        f"location.href = '{out}/away'",
    ]
    site["/bounce"] = redirect(f"{out}/bounced")
    site["/worker.js"] = script(f"fetch('{out}/w'); new WebSocket('ws://{tcp}/'); new WebTransport('https://{udp}/')")
    site["/"] = page(
        head=f'{hints}<script type="speculationrules">{rules}</script><meta http-equiv="refresh" content="0;{out}/">',
        body=f'<iframe></iframe><iframe src="{out}/frame"></iframe><img src="{out}/i.gif"><video src="{out}/v"></video>'
        f'<object data="{out}/object"></object><a id="popup" target="_blank" href="{out}/tab" ping="{out}/ping"></a>'
        + "".join(f"<script>{{ {attempt} }}</script>" for attempt in attempts)
        + f"<script>setTimeout(() => {{ {inject('/dom')} }}, 1500)</script>",
        headers={"Link": f"<{out}/>; rel=preconnect", "Content-Security-Policy": f"img-src 'none'; report-uri {out}/"},
    )
    product.crawl(site.url(), render="auto", js="false")
    assert "/dom" in site.seen()
    assert select.select(listeners, [], [], 0)[0] == []
    assert "/socket" not in site.seen()
    assert {hit.headers["User-Agent"] for hit in site.hits} == {"crawlproject"}
    assert not any(name.lower().startswith("sec-") for hit in site.hits for name in hit.headers)
    assert product.urls()[f"{out}/api"]["reason"] == "scope"


def test_it_obeys_robots_and_exclude_and_writes_only_where_allowed(product, site, hidden):
    site["/robots.txt"] = text("User-agent: *\nDisallow: /private\n")
    site["/graphql"] = lambda hit: text(f"Answer to {hit.method} of {hit.headers['Content-Length']}")
    site["/moved/graphql"] = redirect("/order", 307)
    site["/hop"] = redirect("/private/y")
    site["/"] = page(
        body=f'<img src="/a.png"><script>fetch({hidden("/private/x")}); fetch("/hop"); fetch({hidden("/admin")});'
        f"fetch({hidden('/order')}, {{method: 'DELETE'}}); navigator.sendBeacon({hidden('/beacon')});"
        f"fetch({hidden('/moved/graphql')}, {{method: 'POST'}});"
        f"fetch({hidden('/graphql')}, {{method: 'POST', body: '{{posts}}'}})"
        ".then(r => r.text()).then(t => document.body.append(t))</script>"
    )
    product.crawl(site.url(), render="always", render_posts="/graphql$", exclude="/admin")
    assert "Answer to POST of 7" in product.documents()[site.url()]["text"]
    assert set(site.pages()) == {"/", "/hop", "/graphql", "/moved/graphql"}
    rows = product.urls()
    assert [(rows[site.url(target)]["via"], rows[site.url(target)]["method"]) for target in ("/order", "/beacon")] == [
        ("dom", "DELETE"),
        ("dom", "POST"),
    ]
    assert rows[site.url("/private/x")]["status"] == "blocked"


def test_it_keeps_the_delay_which_does_not_count_toward_the_timeout(product, site, inject):
    for n in range(7):
        site[f"/{n}.js"] = script("window.count = (window.count ?? 0) + 1")
    scripts = "".join(f'<script src="/{n}.js"></script>' for n in range(7))
    site["/"] = page(body=f"{scripts}<script>if (count == 7) {{ {inject('/dom')} }}</script>")
    product.crawl(site.url(), render="auto", delay=1.5, timeout=9, sitemaps="false")
    assert "/dom" in site.seen()
    assert min(site.gaps()) >= 1.49


def test_each_host_has_its_own_mode_and_credentials_and_origin(product, new_site, hidden, tmp_path):
    app, cdn, other = new_site(), new_site(), new_site()
    show = ".then(r => r.text(), () => 'Denied').then(t => document.body.append(t, ' '));"
    reads = [app.url("/api"), cdn.url("/data"), other.url("/secret"), app.url("/detour"), other.url("/shared")]
    app["/"] = page(body="<script>" + "".join(f"fetch({hidden(url)}){show}" for url in reads) + "</script>")
    app["/api"] = lambda hit: text(hit.headers["Authorization"])
    app["/detour"] = redirect(other.url("/secret"))
    cdn["/data"] = text("Library")
    other["/"] = page(body="<script>document.body.append('Ran')</script>")
    other["/secret"] = text("Secret")
    other["/shared"] = Reply("Shared", type="text/plain", headers={"Access-Control-Allow-Origin": "*"})
    profile = tmp_path / "hosts.toml"
    profile.write_text('[hosts."127.0.0.1"]\nrender = "auto"\nheaders = { Authorization = "Key" }\n')
    product.crawl(app.url(), other.url(), render="off", profile=profile, asset_hosts="127.0.0.2")
    documents = product.documents()
    assert sorted(documents[app.url()]["text"].split()[-5:]) == ["Denied", "Denied", "Key", "Library", "Shared"]
    assert not documents[other.url()]["rendered"]
    assert not any("Authorization" in hit.headers for hit in cdn.hits + other.hits)


def test_a_page_whose_data_is_paused_waits_for_another_run(product, site, hidden):
    site["/"] = page("/app")
    site["/app"] = Reply(
        f"<body><script>fetch({hidden('/api')}).then(r => r.text()).then(t => document.body.append(t))</script>"
    )
    site["/api"] = Reply(status=429, headers={"Retry-After": "3600"})
    product.crawl(site.url(), render="auto", sitemaps="false")
    assert site.pages() == ["/", "/app", "/api"]
    assert product.urls()[site.url("/app")]["status"] == "retry"
    assert site.url("/app") not in product.documents()


def test_an_app_that_stays_empty_is_told_which_option_it_needs(product, site, foreign):
    site["/cdn"] = Reply(f'<div id="app"></div><script src="{foreign.url("/app.js")}"></script>')
    site["/post"] = Reply('<div id="app"></div><script>fetch("/graphql", {method: "POST"})</script>')
    said = product.crawl(site.url("/cdn"), site.url("/post"), render="auto").err
    assert "--refresh --asset-hosts 127.0.0.2" in said
    assert "--refresh --render-posts /graphql" in said

    foreign["/app.js"] = script("app.textContent = 'Started'")
    product.crawl(render="auto", refresh="true", asset_hosts="127.0.0.2")
    assert product.documents()[site.url("/cdn")]["text"] == "Started"
