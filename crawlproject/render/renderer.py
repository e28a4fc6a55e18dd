"""Decides whether a page goes to the browser, and what becomes of it if that fails."""

from __future__ import annotations

import asyncio
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, cast
from weakref import WeakValueDictionary

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.errors import CrawlError
from crawlproject.extract.forwarding import forward_target
from crawlproject.fetch.context import RunStatus
from crawlproject.fetch.errors import FetchError, Postponed, TransientError
from crawlproject.fetch.parsing import ResponseParser
from crawlproject.fetch.state import Purpose, RequestState, capture_of, state_behind
from crawlproject.frontier.fetcher import Fetcher
from crawlproject.frontier.hosts.pool import HostPool
from crawlproject.model import Capture, Failure, Page, RenderReport, Role, UrlRow
from crawlproject.policy.changes import digest_of
from crawlproject.policy.suspects.notices import declares_challenge, is_challenge
from crawlproject.policy.urls import key_of, normalize, without_fragment
from crawlproject.render.cache import ResponseCache, capture_for_browser
from crawlproject.render.chromium import NoBrowser, find_chromium
from crawlproject.render.decide import pages as rendering
from crawlproject.render.decide.controls import Action
from crawlproject.render.decide.exploring import Exploration
from crawlproject.render.decide.pages import Advice, KindStats, Learner, RenderReason
from crawlproject.render.loads import Loader
from crawlproject.render.merge import added_links, merge, pages_among
from crawlproject.render.notices import Notices
from crawlproject.sessions.walls import WallCookies, as_redirect
from crawlproject.terminal import say

if TYPE_CHECKING:
    from crawlproject.render.browser import Browser
    from crawlproject.render.visit import Visit

_CACHE_SECONDS = 3600.0
_FAULTS_KEPT = 10
_MOST_RELOADS = 2
_TABS_PER_SLOW_HOST = 2  # they mostly wait for its delay, while other hosts' pages could use the browser


@dataclass(slots=True)
class _Job:
    state: RequestState
    row: UrlRow
    response: Response
    static: Page
    reason: RenderReason
    click: str
    kind: int | None = None  # None if nothing is learned from it
    stats: KindStats | None = None  # None if it is rendered whatever that gains
    action_stats: dict[Action, KindStats] = field(default_factory=dict)
    declined: set[Action] = field(default_factory=set)
    reloads: int = 0  # times that it was fetched again, with a cookie that it had set

    def is_stored(self, page: Page) -> bool:
        return digest_of(page, self.response.body) in (self.row.digest, self.row.latest_digest)


class _Reload:
    """The page has set a cookie, and is to be fetched again."""


class Renderer:
    def __init__(
        self,
        crawler: Crawler,
        config: CrawlConfig,
        status: RunStatus,
        hosts: HostPool,
        fetcher: Fetcher,
        parser: ResponseParser,
    ) -> None:
        self._crawler = crawler
        self._config = config
        self._status = status
        self._hosts = hosts
        self._parser = parser
        self._options = options = config.options
        self.cache = ResponseCache(min(options.interval / 2, _CACHE_SECONDS) if options.watch else _CACHE_SECONDS)
        self._loader = Loader(config, fetcher, self.cache)
        self.wall_cookies = WallCookies()
        self._takes_cookies = crawler.settings.getbool("COOKIES_ENABLED")
        self._learner = Learner()
        self._action_learner = Learner()  # its kinds are a kind of page and an action
        self._notices = Notices()
        self._trial_ended: defaultdict[KindStats, asyncio.Event] = defaultdict(asyncio.Event)
        tabs = crawler.settings.getint("PLAYWRIGHT_MAX_CONTEXTS") or min(max(2 * (os.cpu_count() or 1), 4), 16)
        self._tabs = asyncio.Semaphore(tabs)
        self._tabs_by_host: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._browser: Browser | None = None
        self._missing: str | None = None  # why there is no browser
        crawler.signals.connect(self._close, signals.spider_closed)

    async def complete(self, state: RequestState, response: Response, static: Page) -> Page | None:
        """The page with what the browser adds, if it needs that. None if it is not to be stored this time."""
        reloads = 0
        while isinstance(result := await self._complete(state, response, static, reloads), _Reload):
            if (again := await self._reload(state)) is None:
                return None
            (response, static), reloads = again, reloads + 1
        return result

    async def _complete(
        self, state: RequestState, response: Response, static: Page, reloads: int
    ) -> Page | _Reload | None:
        row = state.row
        if row is None or (mode := self._options.render_mode(row.host)) == "off":
            return static
        if not static.readable or static.content_type not in rendering.HTML_TYPES or row.role is Role.SCRIPT:
            return static
        capture = state.capture(response)
        if _is_bot_check(static, capture) or forward_target(row.url, capture, static):
            return static  # it is judged as it was sent: running a bot check's script would be solving it
        job = _Job(state, row, response, static, RenderReason.ALWAYS, self._options.on(row.host).click, reloads=reloads)
        if mode == "always":
            return await self._render(job)
        job.kind = rendering.kind_of(response.body, static)
        if job.kind is None:
            return static
        if "#" in row.url:
            job.reason = RenderReason.ROUTE
            return await self._render(job)
        stats = job.stats = self._learner.meet(row.host, job.kind)
        job.reason = RenderReason.PAGE_GAINED
        if not row.rendered:
            while (advice := stats.advise()) is Advice.WAIT:
                await self._trial_ended[stats].wait()
            if advice is Advice.SKIP:
                return static
            job.reason = RenderReason.KIND_GAINED if stats.gained else RenderReason.TRIAL
        stats.running += 1
        try:
            return await self._render(job)
        finally:
            stats.running -= 1
            if ended := self._trial_ended.pop(stats, None):
                ended.set()

    async def _render(self, job: _Job) -> Page | _Reload | None:
        visit = await self._visit(job)
        is_cut_short = visit is None or not visit.is_complete or visit.traffic.loading.postponed
        if not self._status.is_working and is_cut_short:
            job.state.postpone()
            return None
        if visit is not None and (why := visit.traffic.loading.postponed):
            return self._fall_back(job, why, worth_another_run=not job.row.failures and not self._is_too_slow(job))
        if visit is None:
            return self._fall_back(job, self._missing or "Chromium has no sandbox, and its host has no seed")
        if visit.dom is None:
            is_worth_it = not job.row.failures and (visit.has_crashed or not job.static.text)
            return self._fall_back(job, visit.failure, worth_another_run=is_worth_it)
        try:
            capture = job.state.capture(job.response)
            loaded = explored = await self._parser.parse(job.row, capture, visit.dom)
            if visit.explored_dom is not None:
                explored = await self._parser.parse(job.row, capture, visit.explored_dom)
        except FetchError:
            return self._fall_back(job, "its DOM cannot be read")
        if not is_challenge(loaded, capture.body):
            if (target := self._take_cookies(visit)) and self._is_wall(job, visit, loaded, target):
                return self._pass_wall(job, target)
            if target := _only_forwards_to(visit, loaded):
                self._learn(job, visit, [], text=True)
                job.state.note_reload(as_redirect(job.row.url, target, sets_cookie=False))
                return None
        return self._merge(job, visit, loaded, explored)

    def _merge(self, job: _Job, visit: Visit, loaded: Page, explored: Page) -> Page | None:
        static, traffic = job.static, visit.traffic
        added = added_links(static, explored, traffic.links.values())
        report = _report(job, visit, loaded, explored)
        # A few more words from a tab are no reason for a stored page to look changed.
        was_not_explored = job.row.rendered and not (job.row.rendering or {}).get("useful")
        is_enough = (was_not_explored or job.is_stored(loaded)) and not rendering.gains_text(loaded, explored)
        rendered = loaded if is_enough else explored
        wrecked = "#" not in static.url and rendering.is_wrecked(static, rendered)
        text = not wrecked and rendering.gains_text(static, rendered)
        # A trial must not make a page look changed, or unlike its copies that were not rendered.
        was_static = (job.row.digest is not None and not job.row.rendered) or job.is_stored(static)
        is_trial = job.stats is not None and not text
        keep_text = wrecked or (is_trial and (was_static or rendering.reads_the_same(static, rendered)))
        if job.row.rendered and not job.is_stored(static if keep_text else rendered):
            faults, is_empty = visit.faults, rendering.is_sparse(rendered) and not text
            fault = rendering.fault_behind_change(job.row, faults, report.get("words", 0), is_empty, visit.refusals)
            if fault is not None and not self._options.accept_changes:
                return self._fall_back(job, faults[fault])
        if rendering.is_sparse(rendered) and not text:
            self._notices.left_empty(static.url, traffic.loading.foreign, traffic.loading.writes)
        if visit.exploring_error is not None:
            self._notices.not_explored(static.url, visit.exploring_error)
        signs = (
            [] if wrecked else [*rendering.own_data(static.url, traffic.data), *rendering.corrections(static, rendered)]
        )
        self._learn(job, visit, pages_among(added, explored, traffic.departures), text, signs)
        if "cached" not in job.response.flags and any(link.url.startswith(f"{static.url}#") for link in added):
            self.cache.keep(without_fragment(static.url), capture_for_browser(job.response), has_row=True)
        self._crawler.stats.inc_value("render/pages")
        page = merge(static, rendered, added, keep_text)
        page.rendering = report
        return page

    def _learn(self, job: _Job, visit: Visit, links: list[str], text: bool, signs: Sequence[str] = ()) -> None:
        """`signs` show that the kind's pages need their scripts. Like links, they count only if they are new."""
        if job.stats is not None:
            self._learner.learn(job.stats, [*filter(self._config.rules.seed_scope.has_site, links), *signs], text)
        for action, finds in visit.exploration.finds.items() if visit.exploration else ():
            if stats := job.action_stats.get(action):
                self._action_learner.learn(stats, finds)

    def _is_worth_trying(self, job: _Job, action: Action) -> bool:
        """Only pages that offer an action count for it, so an app's plain routes teach nothing about its lists."""
        if job.kind is None or action is Action.CHOSEN or action in (job.row.rendering or {}).get("useful", ()):
            return True
        if action not in job.action_stats and action not in job.declined:
            stats = self._action_learner.meet(job.row.host, hash((job.kind, action)))
            if stats.advise() is Advice.RENDER:
                job.action_stats[action] = stats
            else:
                job.declined.add(action)
        return action in job.action_stats

    async def follow_wall(self, response: Response) -> Response:
        """For a hop in a chain of redirects: the redirect that it amounts to if it is a cookie wall, or else itself."""
        row = UrlRow(key_of(response.url), response.url)
        is_site_spider = not self._config.plugins.in_passes
        if not is_site_spider or response.status != 200 or self._options.render_mode(row.host) == "off":
            return response
        static = await self._parser.parse(row, capture := capture_of(response))
        if rendering.kind_of(response.body, static) is None or _is_bot_check(static, capture):
            return response
        visit = await self._visit(
            _Job(
                RequestState(Purpose.LOAD, is_private=state_behind(response).is_private),
                row,
                response,
                static,
                RenderReason.ALWAYS,
                "off",
            )
        )
        return as_redirect(row.url, target) if visit and (target := self._take_cookies(visit)) else response

    def _take_cookies(self, visit: Visit) -> str | None:
        """If the page set a cookie and then went somewhere, keep the cookie, and give the URL."""
        if not (self._takes_cookies and visit.forward and (visit.cookies_written or visit.new_cookies)):
            return None
        self.wall_cookies.keep(visit.url, visit.new_cookies, visit.cookies_written)
        return normalize(visit.forward)

    def _is_wall(self, job: _Job, visit: Visit, loaded: Page, target: str) -> bool:
        """A page with text of its own may also set a cookie and reload, but is of use even if that never ends."""
        is_first_reload = target == job.row.url and not job.reloads
        if rendering.is_sparse(loaded):
            return bool(visit.cookies_written) or is_first_reload
        return bool(visit.cookies_written) and is_first_reload

    def _pass_wall(self, job: _Job, target: str) -> _Reload | None:
        if job.stats is not None:
            self._learner.learn(job.stats, text=True)
        if target != job.row.url:
            job.state.note_reload(as_redirect(job.row.url, target))
            return None
        if job.reloads < _MOST_RELOADS:
            return _Reload()
        job.state.fail(TransientError(Failure.CHALLENGE.value, "its cookie wall does not let the crawler in"))
        return None

    async def _reload(self, state: RequestState) -> tuple[Response, Page] | None:
        """The answer takes the place of the first. None unless it is a page."""
        assert state.row is not None
        try:
            response = await self._loader.fetcher.fetch(
                RequestState(Purpose.LOAD, from_private=state.from_private).request(state.row.url)
            )
            state.note_reload(response)
            if 200 <= response.status < 300:
                return response, await self._parser.parse(state.row, state.capture(response))
        except Postponed:
            state.postpone()
        except IgnoreRequest as refusal:
            state.fail(TransientError("render", f"it could not be reloaded: {refusal}"))
        except FetchError as error:
            state.fail(error)
        return None

    def _fall_back(self, job: _Job, why: str, worth_another_run: bool = False) -> Page | None:
        """The page as it was sent, unless that would replace a rendered document. Its links are followed either way."""
        if job.stats is not None:
            self._learner.learn(job.stats)
        if self._missing is None:
            self._notices.not_rendered(job.row.url, why)
            self._crawler.stats.inc_value("render/failures")
        if worth_another_run or (job.row.rendered and not job.is_stored(job.static)):
            job.state.fail(TransientError("render", f"it was not rendered: {why}"))
            job.state.add_links(job.static.links)
            return None
        return job.static

    def _is_too_slow(self, job: _Job) -> bool:
        """The host's Crawl-delay would keep its pages' loads waiting for longer than `max_wait`, in any run."""
        return (host := self._hosts.get(job.row.host)) is not None and host.gate.delay > self._options.max_wait

    async def _visit(self, job: _Job) -> Visit | None:
        home = self._hosts.get(job.row.host)
        if home is None or not home.gate.delay:
            return await self._visit_in_a_tab(job)
        async with self._tabs_by_host.setdefault(home.name, asyncio.Semaphore(_TABS_PER_SLOW_HOST)):
            return await self._visit_in_a_tab(job)

    async def _visit_in_a_tab(self, job: _Job) -> Visit | None:
        async with self._tabs:
            visit = None
            for _ in range(2):  # a browser or a tab that dies may have been killed from outside
                if self._missing is not None or self._status.is_closing:
                    return None
                try:
                    is_trusted = self._config.rules.seed_scope.has_seed_host(job.row.url)
                    if not (is_trusted or await self._chromium().has_sandbox()):
                        return None
                    visit, survived = await self._run(job)
                except NoBrowser as why:
                    self._note_missing(str(why), job)
                    return None
                if visit.is_complete or (survived and not visit.has_crashed):
                    break
            return visit

    def _chromium(self) -> Browser:
        if self._browser is None:
            program = find_chromium()  # first, since it says so if Playwright is missing
            from crawlproject.render.browser import Browser

            self._browser = Browser(self._crawler, program, self._options.user_agent)
        return self._browser

    async def _run(self, job: _Job) -> tuple[Visit, bool]:
        browser = self._chromium()
        from crawlproject.render.traffic import Traffic
        from crawlproject.render.visit import Visit

        traffic = Traffic(self._loader, job.row.url, capture_for_browser(job.response), job.state.is_private)
        exploration = Exploration(job.click, partial(self._is_worth_trying, job))
        visit = Visit(self._options, self._status, traffic, exploration, self.wall_cookies.for_browser(job.row.url))
        return visit, await browser.run(visit)

    def _note_missing(self, why: str, job: _Job) -> None:
        if self._missing is not None or self._status.is_closing:
            return
        self._missing = why
        if self._options.render_mode(job.row.host) == "always":
            self._status.fail(CrawlError(f"render = always needs a browser. {why}"))
        else:
            say(f"Pages are read without running their scripts, so some links and text may be missed. {why}")

    async def _close(self) -> None:
        if self._browser is not None:
            await self._browser.close()


def _is_bot_check(static: Page, capture: Capture) -> bool:
    return declares_challenge(capture) or is_challenge(static, capture.body)


def _only_forwards_to(visit: Visit, loaded: Page) -> str | None:
    """Not after a fault, since an app whose data has failed may go to its error page."""
    if not (visit.forwards_at_once and rendering.is_sparse(loaded)) or visit.faults:
        return None
    target = normalize(visit.forward or "")
    return target if target and without_fragment(target) != without_fragment(visit.url) else None


def _report(job: _Job, visit: Visit, loaded: Page, explored: Page) -> RenderReport:
    sent, on_loading, in_all = ({link.url for link in page.links} for page in (job.static, loaded, explored))
    report: RenderReport = {
        "reason": job.reason.value,
        "links": len(in_all - sent),
        "words": rendering.new_words(job.static, explored),
        "faults": sorted(visit.faults)[:_FAULTS_KEPT],
    }
    if exploration := visit.exploration:
        report |= {
            "scrolls": exploration.scrolls,
            "presses": exploration.presses,
            "explored_links": len(in_all - sent - on_loading),
            "explored_words": max(report["words"] - rendering.new_words(job.static, loaded), 0),
            "useful": [action.value for action in exploration.useful],
            "limit": exploration.limit.value if exploration.limit else "",
        }
    return cast(RenderReport, {name: value for name, value in report.items() if value})
