"""Chromium, through scrapy-playwright's download handler. It is started for the first page, and again if it dies."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
from contextlib import suppress
from itertools import count
from typing import Any

from playwright.async_api import Browser as Chromium
from playwright.async_api import BrowserContext
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy_playwright.handler import Config, ScrapyPlaywrightDownloadHandler
from scrapy_playwright.page import PageMethod
from scrapy_playwright.provider import PlaywrightBrowserProvider

from crawlproject.render.chromium import NoBrowser
from crawlproject.render.visit import Visit
from crawlproject.terminal import say

logger = logging.getLogger(__name__)

_START_SECONDS = 120.0
_CLOSE_SECONDS = 15.0
# Chromium has no network of its own: all goes to a proxy, and no name or address resolves, not even the proxy's.
_NO_NETWORK = {"server": "http://nowhere.invalid:1", "bypass": "<-loopback>"}
_FEATURES_OFF = (
    # Each new window would start renderers for its own toolbars, which doubles the cost of a page.
    "InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,"
    "WebUIOmniboxPopup,"
    # This switch replaces Playwright's own, so these repeat what matters of that.
    "AimEnabled,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,"
    "HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,"
    "PreconnectToSearch,ThirdPartyStoragePartitioning,Translate"
)
_SWITCHES = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # the headless shell's spelling
    "--disable-quic",
    "--disable-gpu",
    f"--disable-features={_FEATURES_OFF}",
]


class Browser:
    def __init__(self, crawler: Crawler, program: str, user_agent: str) -> None:
        self._crawler = crawler
        self._program = program
        self._context = {
            "user_agent": user_agent,
            "service_workers": "block",
            "accept_downloads": False,
            "viewport": {"width": 1280, "height": 1024},
        }
        self._sandbox = os.geteuid() != 0  # Chromium has none for root
        self._lock = asyncio.Lock()
        self._process: _Process | None = None
        self._names = count()
        logging.getLogger("scrapy-playwright").setLevel(logging.ERROR)  # it warns, with a traceback, of each bad page

    async def run(self, visit: Visit) -> bool:
        """Show the page in a context of its own. False if the browser died meanwhile. Raises NoBrowser."""
        process, name = await self._started(), f"page{next(self._names)}"
        meta = {
            "verbatim_url": True,
            "playwright": True,
            "playwright_context": name,
            "playwright_context_kwargs": self._context,
            "playwright_include_page": True,
            "playwright_page_init_callback": visit.prepare,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            "playwright_page_methods": [PageMethod(visit.settle)],
        }
        try:
            await visit.oversee(process.handler.download_request(Request(visit.url, meta=meta)))
        finally:
            survived = process.is_alive
            await process.close_context(name)
        return survived and process.is_alive

    async def close(self) -> None:
        async with self._lock:
            if self._process is not None:
                await self._process.close()

    async def _started(self) -> _Process:
        async with self._lock:
            if self._process is None or not self._process.is_alive:
                if self._process is not None:
                    await self._process.close()
                self._process = await self._start()
            return self._process

    async def _start(self) -> _Process:
        process = _Process(self._crawler, self._program, self._sandbox)
        try:
            await asyncio.wait_for(process.start(), _START_SECONDS)
        except Exception as error:
            logger.debug("Chromium did not start", exc_info=True)
            await process.close()
            if not (self._sandbox and "sandbox" in _complaints(error).lower()):
                cause = (_complaints(error) or str(error) or repr(error)).splitlines()[0][:300]
                raise NoBrowser(f"Chromium ({self._program}) does not start: {cause}") from None
            self._sandbox = False
            process = await self._start()
            say("Chromium's sandbox does not work on this machine, so pages are rendered without it.")
        return process


def _complaints(error: Exception) -> str:
    """What Chromium printed, or Playwright made of that."""
    lines = str(error).splitlines()
    return "\n".join(line.rpartition("[err]")[2].strip() for line in lines if "[err]" in line or "sandboxing" in line)


class _Process:
    """One life of the browser. It reaches into the handler, so check it when upgrading scrapy-playwright."""

    def __init__(self, crawler: Crawler, program: str, sandbox: bool) -> None:
        launch: dict[str, Any] = {"executable_path": program, "args": _SWITCHES, "proxy": _NO_NETWORK}
        launch |= {"chromium_sandbox": sandbox, "handle_sigint": False}
        self.handler = ScrapyPlaywrightDownloadHandler(crawler)
        # Not the crawl's settings: a remote browser or another proxy would give pages a way out.
        self.handler.config = Config.from_settings(
            Settings(
                {
                    "PLAYWRIGHT_LAUNCH_OPTIONS": launch,
                    "PLAYWRIGHT_MAX_PAGES_PER_CONTEXT": 1,
                    "PLAYWRIGHT_DEFAULT_NAVIGATION_TIMEOUT": 0,  # each visit has a clock of its own
                    "PLAYWRIGHT_RESTART_DISCONNECTED_BROWSER": False,
                }
            )
        )
        vars(self.handler).pop("context_semaphore", None)  # the renderer counts the tabs
        self.handler.config.target_closed_max_retries = 0
        self.handler.browser_provider_cls = PlaywrightBrowserProvider
        self.handler.process_request_headers = None
        self.handler.abort_request = lambda _: True  # for its own route, which ours hides
        self._chromium: Chromium | None = None
        self._pid: int | None = None
        self._lost = False

    @property
    def is_alive(self) -> bool:
        return not self._lost and self._chromium is not None and self._chromium.is_connected()

    async def start(self) -> None:
        await self.handler._launch()  # it would do this when the engine starts, needed or not
        await self.handler._maybe_launch_browser()
        chromium = self._chromium = self.handler.browser
        session = await chromium.new_browser_cdp_session()
        processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        self._pid = next(process["id"] for process in processes if process["type"] == "browser")

    async def close_context(self, name: str) -> None:
        """This ends even a page that spins. If it cannot be done, the browser is frozen or gone."""
        try:
            async with asyncio.timeout(_CLOSE_SECONDS):
                if (wrapper := self.handler.context_wrappers.get(name)) is not None:
                    context: BrowserContext = wrapper.context
                    await context.close()
                if self._chromium is not None:
                    await (await self._chromium.new_browser_cdp_session()).detach()
        except Exception:
            logger.debug("The browser does not answer", exc_info=True)
            self._kill()

    def _kill(self) -> None:
        if self._pid is not None and self.is_alive:
            with suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)  # Playwright makes it the leader of a group
        self._lost = True

    async def close(self) -> None:
        try:
            await asyncio.wait_for(self.handler.close(), _CLOSE_SECONDS)
        except Exception:
            logger.debug("The browser did not close", exc_info=True)
            self._kill()
            with suppress(Exception):
                await asyncio.wait_for(self.handler.browser_provider.close(), _CLOSE_SECONDS)
        self._lost = True
