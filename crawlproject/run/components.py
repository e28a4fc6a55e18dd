"""Adds our components to a project's own, and takes them out again for a spider or a command that gets stock Scrapy."""

from __future__ import annotations

from typing import Any

from scrapy import Spider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings, default_settings
from scrapy.utils.misc import load_object

from crawlproject import settings as project
from crawlproject.errors import UsageError
from crawlproject.passes.playwright import USERS_HANDLERS
from crawlproject.spiders.site import SiteSpider

_TABLES = (
    "DOWNLOAD_HANDLERS",
    "DOWNLOADER_MIDDLEWARES",
    "SPIDER_MIDDLEWARES",
    "ITEM_PIPELINES",
    "EXTENSIONS",
    "FEED_EXPORTERS",
)
_FRONTIER_SETTINGS = (
    "SCHEDULER",
    "DOWNLOADER",
    "CONCURRENT_REQUESTS",
    "CONCURRENT_REQUESTS_PER_DOMAIN",
    "CONCURRENT_ITEMS",
    "SCRAPER_SLOT_MAX_ACTIVE_SIZE",
    "RETRY_EXCEPTIONS",
    "RETRY_HTTP_CODES",
)
_LAST_ORDERS = 1000
_REDIRECTS = "scrapy.downloadermiddlewares.redirect"
# The frontier and the progress line do their work for the site spider.
_REPLACED_FOR_SITE = {
    "DOWNLOADER_MIDDLEWARES": (f"{_REDIRECTS}.MetaRefreshMiddleware", f"{_REDIRECTS}.RedirectMiddleware"),
    "EXTENSIONS": ("scrapy.extensions.logstats.LogStats",),
    "SPIDER_MIDDLEWARES": (
        "scrapy.spidermiddlewares.depth.DepthMiddleware",
        "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware",
    ),
}
# They are about requests that callbacks yield, and cost time on every page of the site spider, which yields none.
_UNUSED_BY_SITE = (
    "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware",
    "scrapy.spidermiddlewares.referer.RefererMiddleware",
    "scrapy.spidermiddlewares.start.StartSpiderMiddleware",
)
_FOR_PASSES: dict[str, dict[str, int | None]] = {
    "DOWNLOADER_MIDDLEWARES": {
        "crawlproject.middlewares.redirect.OwnRedirectMiddleware": None,
        "crawlproject.passes.downloads.SpiderRequestsMiddleware": 1005,
    },
    "SPIDER_MIDDLEWARES": {"crawlproject.passes.start.PassMiddleware": 35},
    "EXTENSIONS": {
        "crawlproject.passes.differences.DifferenceNotices": 0,
        "crawlproject.passes.cookies.PassCookies": 0,
    },
}
# A project that has turned off Scrapy's component, for one of its own, does not get ours.
_STAND_INS = {
    "crawlproject.middlewares.cookies.CookiesMiddleware": "scrapy.downloadermiddlewares.cookies.CookiesMiddleware",
    "crawlproject.extensions.feeds.DocumentFeeds": "scrapy.extensions.feedexport.FeedExporter",
    "crawlproject.extensions.closespider.CloseSpider": "scrapy.extensions.closespider.CloseSpider",
}
# Our download handler does their work, and another handler relies on them.
_FOR_OTHER_HANDLERS = (
    "scrapy.downloadermiddlewares.downloadtimeout.DownloadTimeoutMiddleware",
    "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware",
    "scrapy.downloadermiddlewares.httpproxy.HttpProxyMiddleware",
)
_ROUTERS = {
    "http": "crawlproject.passes.playwright.PlaywrightRouter",
    "https": "crawlproject.passes.playwright.HttpsPlaywrightRouter",
}
_ASYNCIO_REACTOR = default_settings.TWISTED_REACTOR


def check(settings: Settings) -> None:
    """Refuse the settings with which the add-on cannot work."""
    if load_object(settings["SCHEDULER"]) not in map(load_object, (project.SCHEDULER, default_settings.SCHEDULER)):
        raise UsageError(
            "crawlproject keeps requests in its own scheduler, but SCHEDULER names another. Remove that setting, "
            "or keep this spider out of crawlproject with CRAWLPROJECT_ENABLED = False."
        )
    if load_object(settings["DOWNLOADER"]) not in map(load_object, (project.DOWNLOADER, default_settings.DOWNLOADER)):
        raise UsageError("crawlproject needs its own downloader, but DOWNLOADER names another. Remove that setting.")
    if settings.getbool("TWISTED_REACTOR_ENABLED") and settings["TWISTED_REACTOR"] != _ASYNCIO_REACTOR:
        raise UsageError(f'crawlproject needs asyncio. Set TWISTED_REACTOR = "{_ASYNCIO_REACTOR}".')


def install(settings: Settings, spider: Spider) -> None:
    """A table in `custom_settings` or a profile replaces the project's, which would drop scope and robots.txt."""
    for name in (*_FRONTIER_SETTINGS, "RETRY_GIVE_UP_LOG_LEVEL"):
        settings.set(name, getattr(project, name), "addon")
    _replace(settings, "DOWNLOADER", project.DOWNLOADER)
    for table in _TABLES:
        off = {component for component, order in settings[table].items() if order is None}
        for component, order in getattr(project, table).items():
            if component not in settings[table] and _STAND_INS.get(component) not in off:
                settings[table].set(component, order, "addon")
    if isinstance(spider, SiteSpider):
        _install_for_site(settings, is_plain=type(spider) is SiteSpider)
    else:
        _install_for_passes(settings)
    _adapt_to_handlers(settings)
    _keep_last(settings["DOWNLOADER_MIDDLEWARES"])
    for table in _TABLES[1:]:
        _forget_disabled(settings, table)


def _install_for_site(settings: Settings, is_plain: bool) -> None:
    _replace(settings, "SCHEDULER", project.SCHEDULER)
    for table, components in _REPLACED_FOR_SITE.items():
        for component in components:
            settings[table].setdefault(component, None)
    if is_plain:
        for middleware in _UNUSED_BY_SITE:
            settings["SPIDER_MIDDLEWARES"].setdefault(middleware, None)
        settings.set("DOWNLOADER_STATS", False, "addon")


def _install_for_passes(settings: Settings) -> None:
    _replace(settings, "SCHEDULER", "crawlproject.passes.scheduler.PassScheduler")
    for table, components in _FOR_PASSES.items():
        for component, order in components.items():
            _replace(settings[table], component, order)


def _adapt_to_handlers(settings: Settings) -> None:
    handlers, browsers = settings["DOWNLOAD_HANDLERS"], {}
    for scheme, router in _ROUTERS.items():
        if handlers[scheme] is None:
            continue
        packages = {kind.__module__.partition(".")[0] for kind in load_object(handlers[scheme]).__mro__}
        if "scrapy_playwright" in packages:
            browsers[scheme] = handlers[scheme]
            _replace(handlers, scheme, router)
        elif "crawlproject" not in packages:
            for middleware in _FOR_OTHER_HANDLERS:
                if settings["DOWNLOADER_MIDDLEWARES"].get(middleware) is None:
                    settings["DOWNLOADER_MIDDLEWARES"].pop(middleware, None)
            if settings["RETRY_EXCEPTIONS"] == project.RETRY_EXCEPTIONS:
                _replace(settings, "RETRY_EXCEPTIONS", [*project.RETRY_EXCEPTIONS, *default_settings.RETRY_EXCEPTIONS])
    if browsers:
        _replace(settings, USERS_HANDLERS, browsers)
        # It defaults to CONCURRENT_REQUESTS, and takes our 0 for no page at all.
        pages = settings.getint("PLAYWRIGHT_MAX_PAGES_PER_CONTEXT") or settings.getint("CONCURRENT_REQUESTS")
        _replace(settings, "PLAYWRIGHT_MAX_PAGES_PER_CONTEXT", pages or default_settings.CONCURRENT_REQUESTS)


def _replace(settings: BaseSettings, name: str, value: Any) -> None:
    settings.set(name, value, settings.getpriority(name) or SETTINGS_PRIORITIES["addon"])


def _keep_last(middlewares: BaseSettings) -> None:
    """Scope, robots.txt and the gate must see a request as it is sent, whatever order a user's middleware has."""
    ours = {**project.DOWNLOADER_MIDDLEWARES, **_FOR_PASSES["DOWNLOADER_MIDDLEWARES"]}
    highest = max((order or 0 for name, order in middlewares.items() if name not in ours), default=0)
    for name, order in ours.items() if highest > _LAST_ORDERS else ():
        if order and order > _LAST_ORDERS and middlewares[name] is not None:
            middlewares.set(name, highest + order, "cmdline")


def _forget_disabled(settings: Settings, table: str) -> None:
    """Scrapy imports even the components that are turned off, and with them aiohttp and more: 0.2 s at each start."""
    for component, order in list(settings[table].items()):
        if order is None and component in settings[f"{table}_BASE"]:
            del settings[table][component], settings[f"{table}_BASE"][component]


def withdraw(settings: Settings) -> None:
    """Undo what `crawlproject.settings` has set, and leave the user's own values."""
    if settings["SCHEDULER"] != project.SCHEDULER and settings["DOWNLOADER"] != project.DOWNLOADER:
        return
    for table in _TABLES:
        for component, order in getattr(project, table).items():
            is_ours = component.startswith("crawlproject.") or settings[table][component] == order
            if is_ours and component in settings[table] and not component.endswith(("TelnetConsole", "RemoteControl")):
                del settings[table][component]
    for name in _FRONTIER_SETTINGS:
        if settings[name] == getattr(project, name):
            _replace(settings, name, getattr(default_settings, name))
    settings.set("USER_AGENT", settings.get("CRAWL_AGENT", project.BOT_NAME), "addon")
