"""Signing in through a form, as the server sees it."""

import json
import uuid
from urllib.parse import parse_qsl

import pytest

from crawlproject.config.profile import load_profile
from crawlproject.errors import UsageError
from fixtures.witness import Reply, page, redirect, text

slow = pytest.mark.slow
PASSWORD = "open sesame&ü"
INPUTS = '<input name="user"><input type="password" name="password">'


class Members:
    """A site behind a form with a token. A session lasts for `life` requests."""

    def __init__(self, site, life=1000, stranger=None):
        self.site, self.left, self.tokens, self.life = site, {}, set(), life
        self.stranger = stranger or redirect("/enter", 302)
        self.targets = [f"/page/{n}" for n in range(12)]
        site["/enter"] = self.enter
        site["/"] = self.guarded(page(*self.targets, body='<a href="/leave">Sign out</a>'))
        site.routes |= dict.fromkeys(self.targets, self.guarded(page(body="<p>For members</p>")))

    def form(self, token):
        hidden = f'<input type="hidden" name="token" value="{token}">'
        return f'<form action="/search"><input name="q"></form><form method="post">{hidden}{INPUTS}</form>'

    def admit(self, form):
        if form.get("token") in self.tokens and (form.get("user"), form.get("password")) == ("reader", PASSWORD):
            self.left[session := f"sid={uuid.uuid4().hex}"] = self.life
            return {"Set-Cookie": f"{session}; Path=/; HttpOnly"}
        return None

    def enter(self, hit):
        if cookie := self.admit(dict(parse_qsl(hit.body.decode()))):
            return Reply(status=302, headers={"Location": "/", **cookie})
        self.tokens.add(token := uuid.uuid4().hex)
        return Reply('<p class="error">No such user</p>' * bool(hit.body) + self.form(token))

    def guarded(self, route):
        def answer(hit):
            for session in (hit.headers["Cookie"] or "").split("; "):
                if self.left.get(session, 0) > 0:
                    self.left[session] -= 1
                    return route(hit)
            return self.stranger

        return answer

    @property
    def posts(self):
        return sum(hit.method == "POST" for hit in self.site.hits)

    def assert_whole(self, product):
        documents = {url: row["text"] for url, row in product.documents().items() if url.startswith(self.site.origin)}
        assert set(documents) == set(map(self.site.url, ["/", *self.targets]))
        assert all("For members" in documents[self.site.url(target)] for target in self.targets)
        assert "/leave" not in self.site.seen()


@pytest.fixture
def profile(product, site, tmp_path):
    def write(more="", url=None, password=PASSWORD):
        product.env["SECRET"] = password
        (tmp_path / "members.toml").write_text(
            f'[hosts."127.0.0.1".login]\nurl = "{url or site.url("/enter")}"\n'
            f'fields = {{ user = "reader", password = "${{SECRET}}" }}\n{more}'
        )
        return tmp_path / "members.toml"

    return write


STRANGERS = {
    "a redirect": None,
    "the form": Reply(f'<form method="post">{INPUTS}</form>'),
    "a 403": Reply("No", status=403),
    "a link": Reply('<title>Members only</title><a href="/account/login">Come in</a>'),
}


@slow
@pytest.mark.parametrize("stranger", STRANGERS)
def test_a_session_that_ends_is_renewed_and_no_page_is_lost(product, site, profile, stranger):
    members = Members(site, life=5, stranger=STRANGERS[stranger])
    product.crawl(site.url(), profile=profile())
    members.assert_whole(product)
    assert 3 <= members.posts <= 6


@slow
def test_no_secret_is_kept_and_the_next_run_signs_in_with_several_workers(
    product, site, foreign, profile, store, tmp_path
):
    members = Members(site)
    foreign["/"] = page(site.url("/page/1"))
    said = product.crawl(site.url(), foreign.url(), profile=profile(), max_pages=5, flags=["-L", "DEBUG"]).said
    product.crawl(workers=2)
    members.assert_whole(product)
    assert {hit.headers["Cookie"] for hit in foreign.hits} == {None}
    product.command("export", "--format", "warc", "--output", tmp_path / "out.warc")
    stored = [list(store.database[name].find()) for name in store.database.list_collection_names()]
    kept = said + (tmp_path / "out.warc").read_text(errors="replace") + repr(stored)
    assert [secret for secret in ("sesame", *(pair[4:] for pair in members.left)) if secret in kept] == []


@slow
def test_a_refused_password_is_sent_once_and_costs_no_document(product, site, profile):
    members = Members(site)
    product.crawl(site.url(), profile=profile())
    site.hits.clear()
    job = product.start(site.url(), profile=profile(password="wrong"), refresh="true", workers=2)
    job.wait().refused(1, "No such user")
    assert [(hit.method, hit.target) for hit in site.hits if hit.target != "/robots.txt"] == [
        ("GET", "/enter"),
        ("POST", "/enter"),
    ]
    members.assert_whole(product)


@slow
def test_pages_that_this_user_may_not_see_do_not_cost_a_sign_in_each(product, site, profile):
    members = Members(site)
    closed = [f"/board/{n}" for n in range(8)]
    site.routes |= {target: Reply(status=403) if n % 2 else redirect("/enter", 302) for n, target in enumerate(closed)}
    site["/page/0"] = members.guarded(page(*closed))
    product.crawl(site.url(), profile=profile())
    assert members.posts <= 2
    assert site.missed([*closed, *members.targets]) == []


@slow
@pytest.mark.parametrize("way", ["action", "307"])
def test_the_password_goes_to_no_other_host(product, site, foreign, profile, way):
    form = Reply(f'<form method="post" action="{foreign.url() if way == "action" else ""}">{INPUTS}</form>')
    site["/enter"] = lambda hit: redirect(foreign.url(), 307) if hit.body else form
    product.start(site.url(), profile=profile(), scope="any", contact="a@b.test").wait().refused(1, foreign.origin)
    assert foreign.hits == []


@slow
def test_a_form_in_two_steps_on_another_host(product, site, foreign, profile):
    members = Members(site)
    members.left["sid=ticket"] = 100
    site["/back"] = Reply(status=302, headers={"Location": "/", "Set-Cookie": "sid=ticket"})
    foreign["/name"] = Reply('<form method="post" action="/word"><input name="user"></form>')
    foreign["/word"] = Reply('<form method="post" action="/done"><input type="password" name="password"></form>')
    foreign["/done"] = redirect(site.url("/back"), 303)
    product.crawl(site.url(), profile=profile(url=foreign.url("/name")))
    members.assert_whole(product)
    assert [dict(parse_qsl(hit.body.decode())) for hit in foreign.hits if hit.body] == [
        {"user": "reader"},
        {"password": PASSWORD},
    ]


@slow
@pytest.mark.parametrize("kind", ["made", "sent"])
def test_the_browser_gets_through_a_form_that_scripts_make_or_send(product, site, profile, kind):
    members = Members(site, life=9)
    send = (
        "async e => { e.preventDefault(); const body = JSON.stringify(Object.fromEntries(new FormData(e.target)));"
        " document.cookie = await (await fetch('/api/session', {method: 'POST', body})).text(); location = '/' }"
    )
    plain = members.form
    members.form = lambda token: (
        f"<div id=app></div><script>setTimeout(() => {{ app.innerHTML = {json.dumps(plain(token))};"
        f"{f'document.forms[1].onsubmit = {send}' * (kind == 'sent')} }}, 200)</script>"
    )
    site["/api/session"] = lambda hit: text(
        members.admit(json.loads(hit.body))["Set-Cookie"].removesuffix("; HttpOnly")
    )
    product.crawl(
        site.url(),
        profile=profile('browser = true\nsuccess = "a[href*=leave]"' if kind == "sent" else "browser = true"),
    )
    members.assert_whole(product)
    assert members.posts >= 2


@slow
def test_a_crawl_that_meets_a_sign_in_names_the_cure_and_then_takes_it(product, site, profile):
    members = Members(site, stranger=redirect("/login?next=/", 302))
    site["/login?next=/"] = Reply(f'<title>Sign in</title><meta name="robots" content="noindex"><form>{INPUTS}</form>')
    said = product.start(site.url()).wait().err
    assert '[hosts."127.0.0.1".login]' in said
    assert "robots-tags" not in said
    product.crawl(site.url(), profile=profile())
    members.assert_whole(product)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('fields = { a = "hunter2" }', 'needs "url"'), ('url = "/login"\nfields = { a = "hunter2" }', 'needs "url"'),
        ('url = "http://a.test/"', 'needs "fields"'),
        ('url = "http://a.test/"\nfields = { a.b = "hunter2" }', "quotes"),
        ('url = "http://a.test/"\nfield = { a = "hunter2" }', 'Did you mean "fields"'),
        ('url = "http://a.test/"\nfields = { a = "hunter2" }\nsuccess = "a["', "CSS"),
    ],
)  # fmt: skip
def test_a_bad_login_table_is_named_and_not_quoted(tmp_path, table, cause):
    (tmp_path / "bad.toml").write_text(f'[hosts."a.test".login]\n{table}')
    with pytest.raises(UsageError, match=cause) as error:
        load_profile(str(tmp_path / "bad.toml"))
    assert "hunter2" not in str(error.value)
