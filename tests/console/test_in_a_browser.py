"""The console in a real Chromium."""

import re
import time
from html import escape

import pytest
from playwright.sync_api import expect
from product import eventually

from crawlproject.times import iso
from fixtures.witness import Reply, page, prose

pytestmark = pytest.mark.slow

MARKUP = '"><img src=/x onerror=alert(1)><script>alert(2)</script>'


def press(tab, name):
    """By keyboard."""
    tab.get_by_role("button", name=name, exact=True).press("Enter")


def test_watching_and_steering_a_running_crawl(product, site, console, tab):
    leaves = site.leaves(*(f"/{kind}/{n}" for n in range(1000) for kind in ("keep", "drop")))
    site["/"] = page("/missing", *leaves)
    assert console.token not in tab.url
    job = product.start(site.url(), delay=0.1)
    tab.get_by_role("link", name=product.name).click()  # it appears with no reload

    expect(tab.locator("#masthead .state")).to_have_text("Running")
    tab.evaluate("window.isSamePage = true")
    tab.focus("#toggle")
    before = tab.inner_text("#requested b")
    expect(tab.locator("#requested b")).not_to_have_text(before)
    expect(tab.locator("#rate b")).to_have_text(re.compile("[1-9]"))
    expect(tab.locator("#workers")).to_contain_text(str(job.pid))
    expect(tab.locator("#requests rect.fetched").first).to_be_visible()
    assert tab.evaluate("[window.isSamePage, document.activeElement.id]") == [True, "toggle"]

    press(tab, "Pause")
    expect(tab.locator("#masthead .state")).to_have_text("Paused")
    paused_at = len(site.hits)
    tab.get_by_role("link", name="Settings").click()
    tab.fill("[name=exclude]", "/drop/(")
    press(tab, "Preview")
    expect(tab.get_by_role("alert").filter(visible=True)).to_contain_text("regular expressions")
    tab.fill("[name=exclude]", "/drop/")
    press(tab, "Preview")
    expect(tab.locator("#preview h2")).to_contain_text("would drop 1,000 URLs")
    press(tab, "Exclude")
    expect(tab.locator(".notice.good")).to_contain_text("holds on 1 worker")

    tab.get_by_role("link", name="Hosts").first.click()
    tab.get_by_label("Delay on 127.0.0.1").fill("0.4")
    time.sleep(2.5)  # a refresh must not take away what was typed
    press(tab, "Set")
    expect(tab.get_by_label("Delay on 127.0.0.1")).to_have_value("0.4s")
    assert len(site.hits) == paused_at
    site.hits.clear()
    press(tab, "Resume")
    site.wait_for(5)
    assert min(site.gaps()) >= 0.39
    assert [target for target in site.pages() if "/drop/" in target] == []

    press(tab, "Stop")
    assert job.wait(60).code == 0
    expect(tab.locator("#masthead .state")).to_have_text("Idle")


def test_finding_a_page_whose_text_stays_text(product, site, console, tab):
    text = escape(MARKUP)
    body = f"""<main><h1>Harbour</h1><p>{prose("a")} lighthouse {text} [x](javascript:alert(3))</p>
        <img src="/pixel.png" alt="a picture"><a href="/gone">{text}</a><a href="/away?{text}">on</a></main>"""
    site["/"] = page("/story")
    site["/story"] = Reply(f"<title>{text}</title>{body}")
    product.crawl(site.url())
    site.hits.clear()
    crawl = f"/crawls/{product.name}"

    tab.goto(crawl)
    expect(tab.locator("#documents b")).to_have_text("2")
    expect(tab.locator("#latest-errors")).to_contain_text("/gone")
    tab.keyboard.press("/")
    tab.keyboard.type("lighthouse\n")
    tab.get_by_role("link", name=MARKUP).click()
    expect(tab.locator(".prose")).to_contain_text(f"lighthouse {MARKUP}")
    expect(tab.locator("#why")).to_contain_text("it is among the documents")
    expect(tab.locator("#links-in")).to_contain_text("link 0")
    expect(tab.locator("#links-out li", has_text="/gone")).to_contain_text(MARKUP)
    assert tab.locator("main img, main script, a[href^=javascript]").count() == 0

    tab.fill("#find", site.url("/never"))
    tab.keyboard.press("Enter")
    expect(tab.locator("#why")).to_contain_text("the rules would let it in")

    tab.set_viewport_size({"width": 360, "height": 700})
    tab.emulate_media(color_scheme="dark")
    for path, shown in {
        "": "Statuses", "/hosts": "127.0.0.1", "/urls?status=gone": "/gone", "/urls?q=STOR": "/story",
        "/changes": "/story", "/changes?show=gone": "No such change", "/broken": MARKUP[:30], "/settings": "delay",
        "/search?q=story": "/story", f"/url?url={site.url('/story')}": "Harbour",
    }.items():  # fmt: skip
        tab.goto(crawl + path)
        expect(tab.locator("main")).to_contain_text(shown)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert tab.locator("main img, main script").count() == 0
    assert tab.evaluate("getComputedStyle(document.documentElement).backgroundColor") == "rgb(14, 17, 23)"
    assert site.hits == []


def test_accepting_a_suspect_hosts_changes(product, site, console, tab):
    targets = site.tree(12)
    product.crawl(site.url())
    site.routes.update(dict.fromkeys(targets[1:], Reply(status=404)))
    time.sleep(1)  # times are shown to the second
    second_run = iso(time.time())
    product.start(refresh=True).wait()
    assert len(product.documents()) == 12
    expect(tab.locator("a.crawl", has_text=product.name)).to_contain_text("1 suspect host")
    held = next(url for url, row in product.urls().items() if row["reason"] == "held")
    tab.goto(f"/crawls/{product.name}/url?url={held}")
    request = tab.locator("#why .sheet div", has=tab.get_by_text("Request", exact=True)).locator("dd").inner_text()
    assert (request >= second_run, request.endswith("(HTTP 404)")) == (True, True)
    tab.goto(f"/crawls/{product.name}")
    expect(tab.locator("#troubled")).to_contain_text("suspect")
    press(tab, "Accept changes")
    expect(tab.locator(".notice.good")).to_contain_text("until you run the crawl again")
    expect(tab.locator("#troubled")).not_to_contain_text("Accept changes")
    product.crawl()
    assert list(product.documents()) == [site.url()]


def test_a_page_on_another_port_can_change_nothing(product, site, console, tab):
    site.tree(3)
    product.crawl(site.url())
    action = f"{console.origin}/crawls/{product.name}/set"
    site["/form"] = Reply(f'<form method=post action="{action}"><input name=delay value=9><button>Go</button></form>')
    other = tab.context.browser.new_page(storage_state=tab.context.storage_state())
    other.goto(site.url("/form"))
    other.click("button")
    expect(other.locator("main")).to_contain_text("did not come from a page of this console")
    assert console.json(f"/api/crawls/{product.name}/live")[1]["options"]["delay"] == 0

    tab.context.clear_cookies()
    tab.goto(f"/crawls/{product.name}/hosts")
    tab.get_by_label("Token").fill(console.token)
    tab.keyboard.press("Enter")
    expect(tab.locator("#hosts")).to_contain_text("127.0.0.1")
    assert [cookie["httpOnly"] and console.token not in cookie["value"] for cookie in tab.context.cookies()] == [True]
    console.job.kill()
    eventually(lambda: tab.locator("#lost").is_visible())
