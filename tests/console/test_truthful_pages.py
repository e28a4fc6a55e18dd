"""In Chromium, the console agrees with the commands and keeps current. Most tests share one crawl of two runs."""

import re

import pytest
from playwright.sync_api import expect
from product import Product

from crawlproject.model import Status, UrlRow
from crawlproject.policy.urls import key_of
from fixtures.witness import Reply, Site, page, prose

pytestmark = pytest.mark.slow


def article(name, words="", head=""):
    return Reply(f"<title>{name}</title>{head}<main><h1>{name}</h1><p>{prose(name)}</p><p>{words}</p></main>")


@pytest.fixture(scope="module")
def shop(home):
    """Between its runs a price changed, a page got noindex, and one of two pages mended a broken link."""
    product, site = Product(home), Site("127.0.0.1")
    site["/"] = page("/price", "/hidden", "/mended", "/unmended", "/café/menu", "/contact")
    site["/price"] = article("Price", "A pound of &lt;b&gt;tea&lt;/b&gt; costs 10 euros today.")
    site["/hidden"] = article("Hidden", "A secret recipe.")
    site["/caf%C3%A9/menu"] = article("Menu")
    site["/contact"] = article("Contact", 'Do <a href="mailto:shop@example.com">write to us</a> at any time.')
    for name in ("mended", "unmended"):
        site[f"/{name}"] = article(name, 'See <a href="/missing">the old offer</a> as well.')
    product.crawl(site.url())
    site["/price"] = article("Price", "A pound of &lt;b&gt;tea&lt;/b&gt; costs 12 euros today.")
    site["/hidden"] = article("Hidden", "A secret recipe.", '<meta name="robots" content="noindex">')
    site["/mended"] = article("mended", "The offer is over.")
    product.crawl(refresh="true")
    product.site, product.path = site, f"/crawls/{product.name}"
    yield product
    product.close()
    site.close()


@pytest.fixture(scope="module")
def console(shop, serve):
    console = serve(shop)
    yield console
    assert "Traceback" not in console.job.err, console.job.err[-3000:]


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def find(tab, text):
    tab.fill("#find", text)
    tab.keyboard.press("Enter")


def test_broken_links_are_those_of_the_command(shop, tab):
    tab.goto(f"{shop.path}/broken")
    assert [link["source"] for link in shop.rows("links", "--broken")] == [shop.site.url("/unmended")]
    expect(tab.locator("#broken .sources li")).to_have_text([re.compile("/unmended +the old offer")])


def test_the_form_takes_the_right_token_after_a_wrong_one_in_the_address(shop, console, tab):
    tab.context.clear_cookies()
    tab.goto(f"{shop.path}/hosts?token=wrong")
    tab.get_by_label("Token").fill(console.token)
    press(tab, "Sign in")
    expect(tab.locator("#hosts")).to_contain_text("127.0.0.1")
    assert "token" not in tab.url


def test_a_url_is_found_by_its_letters_and_by_its_start(shop, tab):
    tab.goto(shop.path)
    for text in ("CAFÉ", shop.site.url("/caf"), shop.site.url("/café/m")):
        with tab.expect_navigation():
            find(tab, text)
        expect(tab.locator("#urls li")).to_have_text([re.compile("/café/menu")])
    tab.goto(f"{shop.path}/urls?q=café&status=notmodified")
    expect(tab.locator("#urls li")).to_have_text([re.compile("/café/menu")])
    tab.goto(f"{shop.path}/settings?exclude=/café?/")
    expect(tab.locator("#preview h2")).to_contain_text("would drop 1 URL and withdraw 1 document")


def test_a_hosts_own_delay_is_shown_and_can_be_taken_back(shop, tab):
    tab.goto(f"{shop.path}/hosts?q={shop.site.url()}")
    tab.get_by_label("Delay on 127.0.0.1").fill("7")
    press(tab, "Set")
    tab.get_by_role("link", name="Overview").click()
    expect(tab.locator("#workers")).to_contain_text("127.0.0.1 7 s")
    tab.locator("#workers").get_by_role("link").click()
    press(tab, "Reset")
    expect(tab.get_by_label("Delay on 127.0.0.1")).to_have_value("0s")
    expect(tab.get_by_role("button", name="Reset")).to_have_count(0)


def test_a_page_with_noindex_is_gone_for_that_and_shows_no_version(shop, tab):
    tab.goto(f"{shop.path}/changes?show=gone")
    expect(tab.locator("#changes li .below")).to_have_text("noindex")
    tab.get_by_role("link", name="Diff").click()
    expect(tab.locator("#diff")).to_contain_text("keeps it out")
    tab.locator("#diff").get_by_role("link", name="the version of").click()
    expect(tab.locator("main")).to_contain_text("No version of that time can be shown")
    assert "secret recipe" not in tab.content()


def test_a_mail_link_stays_one(shop, tab):
    tab.goto(f"{shop.path}/url?url={shop.site.url('/contact')}")
    expect(tab.get_by_role("link", name="write to us")).to_have_attribute("href", "mailto:shop@example.com")


def test_versions_and_their_diff(shop, tab):
    tab.goto(f"{shop.path}/url?url={shop.site.url('/price')}")
    expect(tab.locator("#versions .chip")).to_have_text(["changed", "new"])
    tab.locator("#versions").get_by_role("link", name="Diff").click()
    expect(tab.locator(".diff del, .diff ins")).to_have_text(["10", "12"])
    expect(tab.locator(".diff .added")).to_contain_text("tea")
    assert tab.locator(".diff b").count() == 0
    tab.set_viewport_size({"width": 360, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    tab.get_by_role("link", name="the version of").first.click()
    expect(tab.locator(".prose")).to_contain_text("costs 10 euros")


def test_changes_since_a_chosen_time(shop, tab):
    tab.goto(f"{shop.path}/changes")
    expect(tab.locator("#changes li")).to_have_count(len(shop.rows("changes")))
    tab.get_by_role("link", name="7 days").click()
    expect(tab.locator("#changes li .chip")).to_have_text(["new"] * 6)
    tab.fill("[name=since]", "soon")
    press(tab, "Compare")
    expect(tab.locator("#fault")).to_contain_text("Expected a time")


def test_undo_puts_the_last_runs_documents_back(shop, tab, tmp_path):
    shop.command("db", "backup", tmp_path / "shop.backup")
    name = f"{shop.name}-undone"
    assert shop.run("db", "restore", tmp_path / "shop.backup", "--crawl", name).code == 0
    tab.goto(f"/crawls/{name}/changes")
    press(tab, "Undo this run")
    expect(tab.locator(".notice.good")).to_contain_text(re.compile("Put back 2 documents.*1 stay out"))
    expect(tab.locator("#changes li .chip")).to_have_text(["gone"])
    tab.goto(f"/crawls/{name}/url?url={shop.site.url('/price')}")
    expect(tab.locator(".prose")).to_contain_text("costs 10 euros")


def test_a_refresh_shows_its_progress_and_a_page_keeps_its_filter_and_current_buttons(product, site, console, tab):
    site.tree(6)
    product.crawl(site.url())
    filtered = f"{console.origin}/crawls/{product.name}/urls?status=fetched&q=p"
    tab.goto(filtered)
    site.hits.clear()
    product.start(refresh="true", delay="1h", max_wait="2h")
    press(tab, "Pause")  # it appears with no reload
    expect(tab.locator(".notice.good")).to_have_text("Paused.")
    assert tab.url == filtered
    assert console.json(f"/api/crawls/{product.name}/resume", {})[0] == 200
    expect(tab.locator("#toggle")).to_have_text("Pause")
    assert tab.locator(".notice.good").count() == 0
    tab.get_by_role("link", name="Overview").click()
    expect(tab.locator("#waiting")).to_contain_text(f"{6 - len(site.pages())} due again")
    expect(tab.locator("#requested")).to_contain_text("% of what is known")


def test_the_status_filter_on_more_hosts_than_fit_in_a_query(crawl, tab):
    """Their names are long, so that fewer of them pass MongoDB's 16 MB."""
    names = [f"h{number:05}{'.long-label' * 180}" for number in range(9000)]
    crawl.hosts.collection.insert_many({"_id": name, "counts": {"gone": 1}} for name in names)
    url = f"http://{names[-1]}/lost"
    crawl.urls.write([(None, UrlRow(f"{names[-1]} {key_of('http://a/').split()[1]}", url, status=Status.GONE))])
    tab.goto(f"/crawls/{crawl.name}/urls?status=gone")
    expect(tab.locator("#urls li")).to_contain_text("/lost")
    crawl.drop()
