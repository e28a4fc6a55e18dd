"""One page's time in the browser: from its first byte until it has shown all that it has, or its time is up."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import cache
from importlib.resources import files
from time import monotonic
from typing import Any, cast

from playwright.async_api import Error
from playwright.async_api import Page as Tab
from scrapy import Request

from crawlproject.config.table import Options
from crawlproject.fetch.context import RunStatus
from crawlproject.render.decide.exploring import Exploration, Limit
from crawlproject.render.decide.pages import Fault
from crawlproject.render.explorer import Explorer
from crawlproject.render.traffic import Traffic
from crawlproject.sessions.walls import BrowserCookie

logger = logging.getLogger(__name__)

_PROBE_MILLISECONDS = 100
_QUIET_PROBES = 3
_REACTION_PROBES = 2  # after a scroll or a press
_RESTLESS_PROBES = 30  # since its last request; a page with a clock or an animation is never quiet
_TICK_SECONDS = 0.05
_OPENING_SECONDS = 30.0  # for the browser to open a tab, which is no fault of the page's
_SNAPSHOT_SECONDS = 5.0
_LATE = "its scripts did not settle within --timeout"


@cache
def _page_script() -> str:
    folder = files("crawlproject.render")
    parts = [folder.joinpath(f"{name}.js").read_text(encoding="utf-8") for name in ("watch", "snapshot", "explore")]
    return "(() => {\n" + "\n".join(parts) + "})();"


def _fault_name(url: str) -> str:
    """A query may differ in every visit, or hold a token."""
    return url.partition("?")[0][:200]


class Visit:
    """Without an `exploration`, the page is neither scrolled nor pressed. `cookies` are set before it loads."""

    def __init__(
        self,
        options: Options,
        status: RunStatus,
        traffic: Traffic,
        exploration: Exploration | None = None,
        cookies: Sequence[BrowserCookie] = (),
    ) -> None:
        self.url = traffic.url
        self.traffic = traffic
        self.exploration = exploration
        self.dom: str | None = None  # as it was once it had loaded
        self.explored_dom: str | None = None  # with what scrolling and pressing showed, if they showed anything
        self.failure = _LATE  # why there is no DOM
        self.exploring_error: str | None = None
        self.is_complete = False
        self.has_crashed = False  # its tab's process ended, perhaps killed from outside
        self.forward: str | None = None  # where it sent its reader unasked, or its own URL if it reloaded
        self.forwards_at_once = False
        self.new_cookies: list[BrowserCookie] = []  # looked for only after a `forward`
        self.cookies_written: list[str] = []  # the names of those that its scripts set
        self.seconds_used = 0.0  # waits for a host's delay aside
        self._status = status
        self._options = options
        self._cookies = cookies
        self._seconds_left = max(_OPENING_SECONDS, self._options.timeout)
        self._unanswered: set[str] = set()
        self._script_error: str | None = None
        self._is_restless = False
        self._over = asyncio.Event()

    @property
    def faults(self) -> dict[str, str]:
        """Why its DOM may lack something that another visit would show: a message for each URL or Fault."""
        faults = {_fault_name(url): why for url, why in self.traffic.loading.failed.items()}
        is_out_of_time = self.exploration is not None and self.exploration.limit is Limit.SECONDS
        if self.is_late or is_out_of_time or not self.is_complete:
            faults[Fault.TIMEOUT.value] = self.failure
        if self._script_error is not None:
            faults[Fault.SCRIPT.value] = f"a script raised an error: {self._script_error}"
        return faults

    @property
    def refusals(self) -> set[str]:
        """Those of its faults that are a 401 or a 403."""
        return set(map(_fault_name, self.traffic.loading.refused))

    @property
    def is_late(self) -> bool:
        return self._seconds_left <= 0

    @property
    def loads(self) -> int:
        return self.traffic.loads

    @property
    def is_loading(self) -> bool:
        return self.traffic.is_loading or bool(self._unanswered)

    async def oversee(self, download: Coroutine[Any, Any, object]) -> None:
        """The handler's download ends with `settle`. Left alone, it would then wait for a `load` that may not come."""
        task = asyncio.create_task(download)
        task.add_done_callback(self._ended)
        try:
            while not self._over.is_set() and not self._status.is_closing:
                began = monotonic()
                await asyncio.wait([task], timeout=_TICK_SECONDS)
                if not self.traffic.is_held_up:
                    spent = monotonic() - began
                    self._seconds_left -= spent
                    self.seconds_used += spent
                if self._seconds_left < -_SNAPSHOT_SECONDS:
                    break
        finally:
            task.cancel()
            self.traffic.close()

    def _ended(self, task: asyncio.Task[object]) -> None:
        if not task.cancelled() and (error := task.exception()) is not None:
            logger.debug("%s could not be rendered", self.url, exc_info=error)
            self.failure = (str(error) or repr(error)).splitlines()[0][:200]
        self._over.set()

    async def prepare(self, tab: Tab, _: Request) -> None:
        self._tab = tab
        tab.on("crash", self._note_crash)
        tab.on("pageerror", self._note_script_error)
        # The handler's own route for the tab would beat the context's, which is for any other tab that it opens.
        await tab.context.route("**", self.traffic.refuse)
        await tab.route("**", self.traffic.answer)
        await tab.add_init_script(_page_script())
        if self._cookies:
            await tab.context.add_cookies(cast(Any, self._cookies))
        # The page's process reports a request here before it answers the next probe. A route may hear of it later.
        session = await tab.context.new_cdp_session(tab)
        session.on("Network.requestWillBeSent", lambda event: self._unanswered.add(event["requestId"]))
        session.on("Network.loadingFinished", lambda event: self._unanswered.discard(event["requestId"]))
        session.on("Network.loadingFailed", lambda event: self._unanswered.discard(event["requestId"]))
        await session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
        self.restart_clock()

    def _note_crash(self, _: Tab) -> None:
        self.has_crashed, self.failure = True, "its tab crashed"
        self._over.set()

    def _note_script_error(self, error: Error) -> None:
        self._script_error = self._script_error or str(error.message)[:200]

    async def settle(self, tab: Tab) -> None:
        self._is_restless = await self._wait_for_quiet(tab, _QUIET_PROBES, _RESTLESS_PROBES)
        self.dom = await self._snapshot()
        if self.dom is None:
            self.failure = f"its DOM is over {self._options.max_bytes} characters"
        elif self.exploration is not None and not self.is_late:
            await self._explore(self.exploration)
        departures, self.forward, self.forwards_at_once, self.cookies_written = json.loads(
            await self.call("departures")
        )
        for method, url in departures:
            self.traffic.note_departure(str(method), str(url))
        for name in json.loads(await self.call("bareRoutes")):
            self.traffic.note_route(str(name))
        if self.forward is not None:
            given = {(cookie["name"], cookie["value"]) for cookie in self._cookies}
            cookies: Sequence[BrowserCookie] = await tab.context.cookies()
            self.new_cookies = [cookie for cookie in cookies if (cookie["name"], cookie["value"]) not in given]
        self.is_complete = True
        self._over.set()

    async def _explore(self, exploration: Exploration) -> None:
        try:
            await Explorer(self, exploration).explore()
        except Error as error:  # from a selector that Chromium does not know, or a page that has replaced built-ins
            logger.debug("%s could not be explored", self.url, exc_info=True)
            self.exploring_error = error.message.splitlines()[0].removeprefix("Page.evaluate: ")[:200]
        if exploration.useful:
            self.explored_dom = await self._snapshot()
            exploration.limit = Limit.SIZE if self.explored_dom is None else exploration.limit

    async def _snapshot(self) -> str | None:
        dom = await self.call("snapshot", self.url, self._options.max_bytes)
        return dom.encode(errors="replace").decode() if isinstance(dom, str) else None

    async def call(self, function: str, *arguments: object) -> Any:
        """Run one of the functions that explore.js exports."""
        return await self._tab.evaluate(f"__crawlproject.{function}(...{json.dumps(arguments)})")

    def restart_clock(self) -> None:
        self._seconds_left = self._options.timeout

    def allow_more_loads(self) -> None:
        self.traffic.allow_more_loads()

    async def wait_for_reaction(self, has_reacted: Callable[[], Awaitable[bool]] | None = None) -> None:
        patience = _QUIET_PROBES if self._is_restless else _RESTLESS_PROBES
        await self._wait_for_quiet(self._tab, _REACTION_PROBES, patience, has_reacted)

    async def _wait_for_quiet(
        self, tab: Tab, enough: int, patience: int, is_enough: Callable[[], Awaitable[bool]] | None = None
    ) -> bool:
        """True if it never came. Probes are counted, not seconds, so that a busy machine cuts no page short."""
        quiet = restless = 0
        while quiet < enough and restless < patience and not self.is_late:
            if is_enough is not None and not self.is_loading and await is_enough():
                return False
            loads = self.loads
            busy = await tab.evaluate(f"__crawlproject.isBusy({_PROBE_MILLISECONDS})")
            if self.traffic.is_loading or self.loads != loads:
                quiet = restless = 0
            else:
                quiet, restless = 0 if busy or self._unanswered else quiet + 1, restless + 1
        return quiet < enough
