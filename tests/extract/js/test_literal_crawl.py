"""What a server sees of the URLs in its scripts."""

from fixtures.witness import page, script

APP = """
    import {a} from "./util.js"; import React from "react-dom/client";
    const BASE = "/api/v2", type = "application/json", other = "/guessed", ORDER = BASE + "/order";
    fetch(BASE + "/users"); x.open("GET", "data/e.json"); fetch(ORDER, {method: "POST"}); axios.delete("/account");
    function f(id) { return fetch(`/users/${id}/posts`) } logo.src = "/logo.png"; new Worker("/jobs/w.js");
"""


def test_what_scripts_read_is_requested_and_the_rest_is_recorded(product, site):
    site["/shop/"] = page(head='<script type="module" src="/js/app.js"></script>', body="<script>fetch('in')</script>")
    site["/js/app.js"] = script("x();" * 20_000 + APP)  # long enough to be read in a thread
    site["/js/util.js"] = script("fetch('more')")
    site["/jobs/w.js"] = script("fetch('next')")
    product.crawl(site.url("/shop/"))
    assert sorted(site.pages()) == [
        "/api/v2/users", "/guessed", "/jobs/next", "/jobs/w.js", "/js/app.js", "/js/util.js", "/shop/",
        "/shop/data/e.json", "/shop/in", "/shop/more",
    ]  # fmt: skip
    rows = product.urls()
    skipped = {
        url.removeprefix(site.origin): (row["reason"], row["method"]) for url, row in rows.items() if row["reason"]
    }
    assert skipped == {
        "/api/v2/order": ("method", "POST"),
        "/account": ("method", "DELETE"),
        "/users/%7Bid%7D/posts": ("template", "GET"),
        "/logo.png": ("asset", None),
    }
    assert (rows[site.url("/guessed")]["via"], rows[site.url("/guessed")]["referrer"]) == ("js", site.url("/js/app.js"))


def test_with_credentials_only_what_a_script_is_seen_to_get_is_requested(product, site, tmp_path):
    site["/"] = page(body="<script>const clear = '/cart/clear'; fetch('/cart'); location.href = '/next'</script>")
    profile = tmp_path / "intranet.toml"
    profile.write_text('[hosts."127.0.0.1"]\nbasic_auth = "ann:secret"\n')
    product.crawl(site.url(), profile=profile)
    assert sorted(site.pages()) == ["/", "/cart", "/next"]
