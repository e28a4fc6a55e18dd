"""Which of a host's answers are believed. A site in memory answers, in batches of any size, to the real store."""

import random
from collections import Counter

import pytest

from crawlproject.config.plugins import Plugins
from crawlproject.config.table import Options
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.inject import inject
from crawlproject.crawldb.suspects import OutageGuard, accept_changes
from crawlproject.crawldb.updatedb import Updater
from crawlproject.model import Capture, Failure, Link, Outcome, Seed, Status, Via
from crawlproject.policy.schedule import DAY
from crawlproject.store.hosts import Selection
from fixtures.witness import prose

HOST = "a.example"
ORIGIN = f"https://{HOST}"
MENU = f"<div>{prose('menu', 400)}</div>"


def article(topic, extra=""):
    return f"<title>{topic}</title><p>{prose(topic, 80)}</p>{extra}"


def token():
    return "".join(random.choices("abcdef", k=12))


#: What a page may turn into: a status, a redirect (a tuple), markup, or None for no answer.
TROUBLES = {
    "ban": lambda path: 403,
    "lapsed password": lambda path: 401,
    "lost document root": lambda path: 404,
    "server error": lambda path: 500,
    "down": lambda path: None,
    "redirect to sign in": lambda path: (f"https://sso.example/login?state={token()}&next={path}",),
    "redirect to a notice": lambda path: (f"{ORIGIN}/sorry.html?from={path}",),
    "sign-in form": lambda path: f"<title>Entrar</title><form><input type=password value={token()}></form>",
    "bot check": lambda path: '<title>Just a moment...</title><meta name="robots" content="noindex">',
    "notice in unknown words": lambda path: (
        f"<title>Huolto</title><p>Palvelu on poissa käytöstä huoltotöiden vuoksi, yritä myöhemmin uudelleen."
        f"<p>Sivu {path}, tunnus {token()}, {random.randrange(10**9)}"
    ),
    "long notice": lambda path: article("this domain is for sale") + prose("offer", 900),
    "empty page": lambda path: "<title></title>",
}


class Site:
    def __init__(self, crawl, size=40, **options):
        self.crawl, self.options, self.chance = crawl, options, random.Random(0)
        self.paths = [f"/{prose(str(n), 1)}" for n in range(size)]
        self.pages = {path: article(path) for path in self.paths}
        self.asked = []

    def seed(self):
        with Writer(self.crawl) as writer:
            list(inject(writer, CrawlConfig(Options(), Plugins()), [Seed(ORIGIN + path) for path in self.paths]))
        return self

    def run(self, answer=None, refresh=True, die_after=None, **options):
        """Each batch is committed by another worker, which knows only what the store tells it."""
        crawl, self.asked = self.crawl, []
        if refresh:
            crawl.urls.make_due(crawl.store.now())
        config, started = CrawlConfig(Options(**options), Plugins()), crawl.store.now()
        config.load_seeds(crawl)
        selection, run = Selection(started), token()
        with Writer(crawl) as writer:
            writer.run_started = started
            updater = Updater(writer, config)
            screens = [OutageGuard(writer, config, updater, run) for _ in range(self.options.get("workers", 2))]
            while die_after is None or len(self.asked) < die_after:
                size, screen = self.chance.choice([1, 3, 7]), self.chance.choice(screens)
                rows = (crawl.urls.most_overdue(HOST, started, size) + crawl.urls.best_new(HOST, size))[:size]
                outcomes = [self._outcome(row, answer or self.pages.get, config) for row in rows]
                updater.commit(screen.admit(outcomes), [], None, started)
                review = screen.review(selection, None, [HOST], {}, last=False)
                if review.suspects or not (rows or review.spot_checked):
                    break
        assert crawl.entry().counts == Counter(row.state for row in crawl.urls.scan())
        return crawl.hosts.get(HOST).suspect

    def _outcome(self, row, answer, config):
        self.asked.append(path := row.url.removeprefix(ORIGIN))
        reply, now = answer(path), self.crawl.store.now()
        if isinstance(reply, tuple):
            links = [Link(reply[0], via=Via.REDIRECT)]
            return Outcome(
                row, now, Status.REDIRECTED, redirect_to=reply[0], capture=Capture(302, [], b""), links=links
            )
        if not isinstance(reply, str):
            return Outcome(row, now, Status.GONE if reply and reply < 500 else Status.RETRY, http_status=reply)
        capture = Capture(200, [("Content-Type", "text/html; charset=utf-8"), ("ETag", token())], reply.encode())
        page = config.parser.parse(row, capture)
        return Outcome(row, now, Status.FETCHED, http_status=200, capture=capture, page=page, links=page.links)

    def after(self, count, trouble):
        return lambda path: self.pages[path] if len(self.asked) <= count else trouble(path)

    def documents(self):
        rows = {row.key: row for row in self.crawl.urls.scan(documents=True)}
        return {rows[key].url.removeprefix(ORIGIN): page.text for key, page in self.crawl.pages.get_many(rows)}

    def in_turn(self):
        """The paths in the order of the next run."""
        self.crawl.urls.make_due(self.crawl.store.now())
        return [row.url.removeprefix(ORIGIN) for row in self.crawl.urls.most_overdue(HOST, float("inf"), 1000)]


@pytest.fixture
def site(crawl):
    site = Site(crawl).seed()
    assert site.run() is None
    return site


@pytest.mark.parametrize("trouble", TROUBLES)
def test_trouble_from_the_start_costs_nothing_and_the_next_run_recovers(site, trouble):
    before, rows = site.documents(), list(site.crawl.urls.scan())
    assert site.run(TROUBLES[trouble]).reason
    assert (site.documents(), len(before)) == (before, 40)
    assert [(row.etag, row.revised) for row in site.crawl.urls.scan()] == [(row.etag, row.revised) for row in rows]
    assert len(site.asked) <= (35 if trouble in ("down", "server error") else 25)
    assert site.run(refresh=False) is None
    assert (sorted(site.asked), site.documents()) == (sorted(site.paths), before)


@pytest.mark.parametrize("good", [20, 37])
@pytest.mark.parametrize("trouble", ["ban", "lost document root", "redirect to a notice", "notice in unknown words"])
def test_trouble_that_starts_late_in_a_run_costs_nothing(site, trouble, good):
    before = site.documents()
    assert site.run(site.after(good, TROUBLES[trouble]))
    assert site.documents() == before


def test_a_notice_inside_a_long_template_is_a_notice(site):
    site.pages = {path: MENU + markup for path, markup in site.pages.items()}
    assert site.run() is None
    before = site.documents()
    assert site.run(lambda path: f"{MENU}<p>Tietokanta ei vastaa").failure is Failure.TEXT
    assert site.documents() == before
    assert site.run(lambda path: MENU + article(f"new {path}")) is None
    assert all(prose(f"new {path}", 80) in text for path, text in site.documents().items())


def test_runs_that_are_killed_early_never_add_up_to_a_loss(site):
    before = site.documents()
    for _ in range(12):
        site.run(TROUBLES["lost document root"], die_after=2)
    assert site.documents() == before
    for path in site.paths[:2]:
        site.pages[path] = 404
    assert site.run(refresh=False) is None
    assert site.documents().keys() == set(site.paths[2:])


@pytest.mark.parametrize("start", [0, 12, 25])
@pytest.mark.parametrize("fate", [404, 403, (f"{ORIGIN}/",)])
def test_a_section_that_is_removed_goes_wherever_it_lies_in_the_queue(site, start, fate):
    removed = site.in_turn()[start : start + 15]
    site.pages |= dict.fromkeys(removed, fate) | {"/": article("home")}
    assert site.run(refresh=False) is None
    for _ in range(2 if fate == 403 else 0):
        assert site.documents().keys() - {"/"} == set(site.paths)
        assert site.run() is None
    assert site.documents().keys() - {"/"} == set(site.paths) - set(removed)


def test_pages_of_figures_in_a_new_template_and_a_move_to_queries_are_believed(site):
    for template in ("Readings of the station at", prose("new template", 30)):
        assert site.run(lambda path: f"{template} {site.paths.index(path)}", accept_changes="of" in template) is None  # noqa: B023
    assert all(text.startswith(template) for text in site.documents().values())
    assert site.run(lambda path: article(path) if "?" in path else (f"{ORIGIN}/view?title={path[1:]}",)) is None
    assert sorted(site.documents()) == sorted(f"/view?title={path[1:]}" for path in site.paths)


def test_noindex_on_pages_that_keep_their_text_is_obeyed_at_once(site):
    assert site.run(lambda path: f'<meta name="robots" content="noindex">{site.pages[path]} Archived') is None
    assert site.documents() == {}


def test_a_password_field_in_the_margin_is_no_evidence(site):
    assert site.run(lambda path: article(f"new {path}", "<form>Sign in <input type=password></form>")) is None
    assert all(prose(f"new {path}", 80) in text for path, text in site.documents().items())


def test_pages_behind_a_sign_in_form_keep_their_text_until_the_third_visit(site):
    before, [first, second, edited, *_] = site.documents(), site.paths
    site.pages |= dict.fromkeys([first, second], TROUBLES["sign-in form"](first)) | {edited: article("edited")}
    for _ in range(2):
        assert site.run() is None
        assert site.documents() == before | {edited: prose("edited", 80)}
    assert site.run() is None
    assert site.documents().keys() == before.keys() - {first, second}


@pytest.mark.parametrize(("status", "left"), [(404, 3), (410, 3), (403, 40)])
def test_only_missing_pages_are_believed_after_a_week(site, monkeypatch, status, left):
    site.pages |= dict.fromkeys(site.paths[3:], status)
    now = site.crawl.store.now
    for days, documents in ((0, 40), (6.9, 40), (7.1, left)):
        monkeypatch.setattr(site.crawl.store, "now", lambda days=days: now() + days * DAY)
        assert bool(site.run(refresh=not days)) == (documents == 40)
        assert len(site.documents()) == documents


def test_a_day_of_health_starts_the_week_again(site, monkeypatch):
    now = site.crawl.store.now
    for days, answer in ((0, TROUBLES["lost document root"]), (4, None), (8, TROUBLES["lost document root"])):
        monkeypatch.setattr(site.crawl.store, "now", lambda days=days: now() + days * DAY)
        assert bool(site.run(answer)) == bool(answer)
    assert len(site.documents()) == 40


def test_accepting_a_hosts_changes_holds_for_one_answer_each(site):
    assert not accept_changes(site.crawl, HOST)
    site.pages |= dict.fromkeys(site.paths[10:], 403)
    assert site.run()
    assert accept_changes(site.crawl, HOST)
    assert site.run(refresh=False) is None
    assert len(site.documents()) == 10
    assert site.run(TROUBLES["ban"])
    assert len(site.documents()) == 10


@pytest.mark.parametrize(
    "notice",
    [
        TROUBLES["ban"],
        TROUBLES["bot check"],
        TROUBLES["sign-in form"],
        TROUBLES["redirect to sign in"],
        lambda path: f"<title>Acme</title><h1>We'll be back soon</h1>Reference {random.random()}",
        lambda path: "<title>Huolto</title>Palvelu on poissa käytöstä huoltotöiden vuoksi.",
    ],
)
def test_a_notice_half_way_through_a_first_crawl_leaves_no_trace(crawl, notice):
    site = Site(crawl, 80, workers=1).seed()
    assert site.run(site.after(10, notice))
    assert {row.status for row in crawl.urls.scan()} == {Status.FETCHED, Status.RETRY, Status.UNFETCHED}
    assert len(site.documents()) == 10
    assert site.run(refresh=False) is None
    assert site.documents() == {path: prose(path, 80) for path in site.paths}


def test_real_copies_in_a_first_crawl_are_duplicates(crawl):
    site = Site(crawl, 80, workers=1).seed()
    site.pages |= dict.fromkeys(
        [row.url.removeprefix(ORIGIN) for row in crawl.urls.best_new(HOST, 80)][10:], article("x")
    )
    assert site.run() is None
    assert crawl.entry().counts["duplicate"] == 69
    assert len(site.asked) == 81  # one spot check
    for second_looks in (70, 0):
        assert site.run(refresh=False) is None
        assert len(site.asked) == second_looks
