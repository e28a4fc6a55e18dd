"""Which links are actions or views before any request, and which are pages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproject.extract.parser import Parser
from crawlproject.model import Capture, Role, UrlRow, Via
from crawlproject.policy.per_host import PerHost
from crawlproject.policy.scope import Rules
from crawlproject.policy.seed_scope import SeedScope, root_of
from crawlproject.policy.url_patterns import view_patterns
from crawlproject.policy.urls import key_of, normalize, without_params

SITE = "http://site.test"


def rows_on(page, markup):
    url = SITE + page
    parsed = Parser("bot").parse(
        UrlRow(key_of(url), url), Capture(200, [("Content-Type", "text/html")], markup.encode())
    )
    return {
        link.url.removeprefix(SITE): UrlRow(
            key_of(link.url), link.url, referrer=url, via=link.via, role=link.role, mark=link.mark
        )
        for link in parsed.links
    }


def reasons(page, markup, **rules):
    judge = Rules(SeedScope("host", [root_of(SITE + "/")]), **rules).judge
    return {target: (rejection := judge(row)) and rejection.reason for target, row in rows_on(page, markup).items()}


def reason(target, page="/wiki/Tea", label="x", rel="", **rules):
    [found] = reasons(page, f'<a href="{target}" rel="{rel}">{label}</a>', **rules).values()
    return found


ACTIONS = [
    "/index.php?title=Tea&action=edit",
    "/doku.php?id=tea&do=login",
    "/wiki/Tea?action=DeletePage",
    "/?p=blog;a=delete;id=3",
    "/index.php?option=com_users&task=user.logout",
    "/posting.php?mode=reply&t=5",
    "/ucp.php?mode=register",
    "/shop?add-to-cart=7",
    "/list?remove_item=1f3a",
    "/list?delete=3",
    "/?logout",
    "/item?id=3&_wpnonce=1f3a9c",
    "/course?id=2&sesskey=Ab3",
    "/login",
    "/users/sign_in",
    "/de/account/logout",
    "/wp-login.php",
    "/forum/register.php",
    "/secure/login?next=/wiki/Tea",
    "/posts/12/edit",
    "/posts/12/delete/",
    "/edit/12",
    "/delete.php?n=3",
    "/subscribe?list_id=4",
    "/cart/add",
    "/basket/remove/tea",
    "/shop/add-to-cart/",
    "/story/vote?token=1f3a9c",
    "/locale/de?back=/wiki/Tea",
    "/wiki/Special:UserLogout",
    "/wp-admin/post-new.php",
]
PAGES = [
    "/how-to-edit",
    "/guides/delete-a-file",
    "/commands/delete",
    "/wiki/Edit",
    "/wiki/Login",
    "/docs/cli/logout",
    "/docs/auth/login",
    "/sql-delete.html",
    "/register.html",
    "/3/delete",
    "/2024/05/edit/",
    "/docs/2/delete",
    "/vote/123",
    "/block/123",
    "/edit",
    "/subscribe",
    "/index.php?title=Delete",
    "/index.php?page=edit",
    "/index.php?page=login",
    "/help?cmd=delete",
    "/search?q=delete",
    "/index.php?action=view&id=3",
    "/index.php?action=history",
    "/tv?action=watch&v=3",
    "/get?action=download&nonce=1f",
    "/list?page=2",
    "/list?page_token=1f3a9c",
    "/file?id=3&token=1f3a9c",
    "/list?edit_date=2024",
    "/report.pdf?rev=2",
    "/product/5?back=/list",
    "/cli/delete?platform=mac",
    "/news/update?page=2",
    "/a?tag[]=1&tag[]=1&tag[]=1",
]


@pytest.mark.parametrize("target", ACTIONS)
def test_an_action_is_known_by_its_url(target):
    assert reason(target) == "action"
    assert reason(target, follow=PerHost("pages", {"site.test": "all"})) is None


@pytest.mark.parametrize("target", PAGES)
def test_a_page_is_not_taken_for_one(target):
    assert reason(target) is None


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/index.php?id=tea&aktion=sperren", "view"), ("/index.php?id=tea&do=frobnicate", "action"),
        ("/wiki/Tea?skin=plain", "view"), ("/wiki/Tea/watch", "action"), ("/edit/Tea", "action"),
        ("/partner", None), ("/list?page=2", None), ("/list?sort=name&page=2", None), ("/index.php?id=7", None),
        ("/artikel?nr=7", None), ("/wiki/Tea?lang=de", None), ("/file.php?doc=7&download=1", None),
        ("/doku.php?id=tea&do=index", None),
    ],
)  # fmt: skip
def test_nofollow_counts_unless_the_query_only_says_which_page(target, expected):
    assert reason(target, rel="nofollow") == expected


def test_a_pager_with_nofollow_is_followed_whatever_its_parameter():
    assert reason("/wiki/Tea?blad=2", label="2", rel="nofollow") is None
    assert reason("/wiki/Tea?blad=2", rel="next nofollow") is None


def test_a_revision_of_the_linking_page_is_a_view():
    assert reason("/wiki/Tea?rev=3") == reason("/show.cgi?page=Tea&op=diff") == "view"
    assert reason("/doku.php?id=tea&rev=3&do=diff", "/feed.php") == "view"
    assert reason("/wiki/Coffee?rev=3") is None


def test_a_toolbar_is_told_from_a_list_of_topics():
    def links(**labels):
        return "".join(f'<a href="/git/tea/{name}">{label}</a>' for name, label in labels.items())

    toolbar = reasons("/git/tea", links(edit="Edit this page", delete="Delete", history="History"))
    assert toolbar == {"/git/tea/edit": "action", "/git/tea/delete": "action", "/git/tea/history": None}
    assert set(reasons("/git/tea", links(star="Star", vote="Vote up")).values()) == {"action"}
    topics = reasons("/git/tea", links(edit="Edit", delete="Delete", login="Login", clone="Clone"))
    assert set(topics.values()) == {None}
    assert reason("/bin/edit/Main/Tea", "/bin/view/Main/Tea", "Edit") == "action"


def test_a_signed_in_crawl_never_signs_out():
    everything = {"follow": PerHost("all"), "signed_in_hosts": {"site.test"}}
    assert reason("/index.php?title=Special:UserLogout", **everything) == "action"
    assert reason("/leave", label="Sign out", **everything) == "action"
    assert reason("/leave", label="Sign out", cookie_domains={".site.test"}) == "action"
    assert reason("/help/12", label="Sign out") is None


def test_an_apis_copy_is_a_view_and_a_feed_or_a_translation_is_not():
    kinds = {"/1.json": 'type="application/json"', "/rss": 'type="application/rss+xml"', "/de": 'hreflang="de"'}
    markup = "".join(f'<link rel="alternate" {about} href="{target}">' for target, about in kinds.items())
    found = reasons("/tea", markup + '<a rel="shortlink" href="/?p=4">x</a>')
    assert found == {"/1.json": "view", "/rss": None, "/de": None, "/?p=4": "view"}


def test_seeds_sitemap_entries_and_a_spiders_requests_are_pages():
    rules, url = Rules(SeedScope("host", [root_of(SITE + "/")])), SITE + "/a?action=edit"
    for chosen in ({"via": Via.SEED}, {"via": Via.SITEMAP}, {"request": "{}"}):
        assert rules.judge(UrlRow(key_of(url), url, **chosen)) is None


@pytest.mark.parametrize(
    ("link", "role"),
    [
        ('rel="shortcut icon prefetch" href="/t"', Role.ASSET), ('rel="prefetch stylesheet" href="/t.js"', Role.ASSET),
        ('rel="prefetch" href="/t.png"', Role.ASSET), ('rel="prefetch" type="font/woff2" href="/t"', Role.ASSET),
        ('rel="preload" href="/t"', Role.ASSET), ('rel="prefetch" href="/t"', Role.PAGE),
        ('rel="preload" as="script" href="/t"', Role.SCRIPT),
    ],
)  # fmt: skip
def test_a_hint_to_load_early_does_not_change_what_a_file_is(link, role):
    assert [row.role for row in rows_on("/", f"<link {link}>").values()] == [role]


@pytest.mark.parametrize(
    ("target", "names"),
    [
        ("/index.php?title=Tea&oldid=7", ["/index.php?title=*&oldid=#"]),
        ("/wiki/Tea/feed/", ["**/*/feed", "/wiki/*/feed/"]),
        ("/print/Tea.html", ["/print/*.html"]), ("/wiki/raw/Tea", ["**/raw/*", "/wiki/raw/*"]),
        ("/node/12", ["/node/#"]),
        ("/share?url=%2Fwiki%2FTea", ["**?url", "/share?url", "/share?url=*"]), ("/wiki/Coffee", []),
        ("/wiki/Tea?sort=up&q=", ["?sort", "/wiki/*?sort=up&q="]), ("/wiki?tag=green", ["?tag"]),
        ("/wiki/Tea?currentPage=2", []), ("/wiki/Tea?PAGEN_1=2", []), ("/wiki/Tea?product-page=2", []),
        ("/wiki/Tea?page=2", []), ("/wiki/Tea/page/2/", []), ("/wiki/Tea?lang=de", []),
    ],
)  # fmt: skip
def test_patterns(target, names):
    row = UrlRow("site.test 1", SITE + target, referrer=SITE + "/wiki/Tea")
    assert [pattern.name for pattern in view_patterns(row)] == names


FILE = "/acme/tea/src/main/docs/brew.md"


@pytest.mark.parametrize(
    ("target", "page", "label", "expected"),
    [
        ("/acme/tea/_edit/main/docs/brew.md", FILE, "", "action"), ("/acme/tea/_new/main/", "/acme/tea", "", "action"),
        ("/acme/tea/delete/main/docs/brew.md", FILE, "", "action"),
        ("/wiki/edit/Main/Tea", "/wiki/Main/Tea", "", "action"),
        ("/acme/tea/_diffpatch/main/", "/acme/tea", "Apply Patch", "action"),
        ("/acme/tea/issues/new?milestone=1", "/acme/tea", "New Issue", "action"),
        ("/shop/lamp_3/reviews/add/", "/shop/lamp_3/", "Write a review", "action"),
        ("/topic/tea-3/post/create/", "/topic/tea-3/", "Post reply", "action"),
        ("/acme/tea/compare/v1.0...main", "/acme/tea", "3 commits", "view"),
        ("/acme/tea/src/main/docs/delete.md", FILE, "delete.md", None),
        ("/api/edit/users", "/api/list/users", "", None),
        ("/docs/api/_update", "/docs/api/", "", None), ("/shop/products/new", "/shop", "New products", None),
        ("/docs/users/create", "/docs/users/", "Create a user", None),
        ("/register", "/", "Register of wells", None), ("/en/register", "/", "Wells", None),
        ("/users/register", "/", "Join", "action"), ("/register", "/", "Register", "action"),
    ],
)  # fmt: skip
def test_a_verb_counts_wherever_it_stands_if_its_page_or_its_label_agrees(target, page, label, expected):
    assert reason(target, page, label) == expected


PIECES = st.lists(
    st.sampled_from([*"/?&=;.#*%+:[7", "edit", "login", "Tea", "action", "page", "é", "%2F", "#/"]), max_size=12
)


@given(PIECES, st.sampled_from(["", "nofollow"]), st.sampled_from(["x", "Edit", "Sign out", "Log in", "Add to cart"]))
def test_any_link_is_judged_and_given_patterns(pieces, rel, label):
    markup = f'<a href="/x{"".join(pieces)}" rel="{rel}">{label}</a>'
    assert set(reasons("/wiki/Tea", markup).values()) <= {None, "action", "view", "trap"}
    for row in rows_on("/wiki/Tea", markup).values():
        assert all(0 < len(pattern.name) < 1000 for pattern in view_patterns(row))


def test_ignored_parameters():
    url = normalize(SITE + "/a?sort=up&id=1&ref_src=x&f%5B0%5D=a&resort=1#/r?sort=2")
    assert without_params(url, ["sort", "ref_*", "f[*]"]) == SITE + "/a?id=1&resort=1#/r?sort=2"
    assert without_params(SITE + "/a?x=1", ["*"]) == SITE + "/a"
