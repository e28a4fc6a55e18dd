"""Chromium, through scrapy-playwright's download handler. It is started for the first page, and again if it dies."""

from __future__ import annotations

import asyncio
import logging
from itertools import count

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy_playwright.page import PageMethod

from crawlproject.compat.playwright import BrowserProcess
from crawlproject.render.chromium import NoBrowser
from crawlproject.render.unprivileged import unprivileged
from crawlproject.render.visit import Visit
from crawlproject.terminal import say

logger = logging.getLogger(__name__)

_START_SECONDS = 120.0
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
        self._sandbox = True
        self._lock = asyncio.Lock()
        self._process: BrowserProcess | None = None
        self._names = count()
        logging.getLogger("scrapy-playwright").setLevel(logging.ERROR)  # it warns, with a traceback, of each bad page

    async def has_sandbox(self) -> bool:
        """It starts the browser to find out. Raises NoBrowser."""
        await self._started()
        return self._sandbox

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

    async def _started(self) -> BrowserProcess:
        async with self._lock:
            if self._process is None or not self._process.is_alive:
                if self._process is not None:
                    await self._process.close()
                self._process = await self._start()
            return self._process

    async def _start(self) -> BrowserProcess:
        launch = {"executable_path": unprivileged(self._program), "args": _SWITCHES, "proxy": _NO_NETWORK}
        process = BrowserProcess(self._crawler, {**launch, "chromium_sandbox": self._sandbox, "handle_sigint": False})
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
            say("Chromium's sandbox does not work on this machine, so only the seeds' own hosts are rendered.")
        return process


def _complaints(error: Exception) -> str:
    """What Chromium printed, or Playwright made of that."""
    lines = str(error).splitlines()
    return "\n".join(line.rpartition("[err]")[2].strip() for line in lines if "[err]" in line or "sandboxing" in line)
