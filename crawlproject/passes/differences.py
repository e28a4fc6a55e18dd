"""Says once in a run where the user has asked Scrapy for something that we do differently on purpose."""

from __future__ import annotations

from collections.abc import Iterator

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings, default_settings

from crawlproject import settings as project
from crawlproject.config.environment import is_child_worker
from crawlproject.config.table import Options
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.fetch.component import Component
from crawlproject.fetch.state import META_KEY, current_state
from crawlproject.policy.urls import hostname_of, normalize
from crawlproject.terminal import say

_IDENTITY = "robots.txt is read for one name. Set CRAWL_AGENT and CRAWL_CONTACT"
_ROBOTS = "robots.txt is always obeyed"
_QUEUE = "requests wait in the store, and are sent by priority"
_NO_PORT = "no port is opened to control the process"
_RESOLVER = "the download handler has its own resolver"
_PLAYWRIGHT = (
    "scrapy-playwright's browser has its own network. The scope, robots.txt and the delay cover the URL of each "
    "request, but not its redirects or what the page loads. The proxy option does not cover it."
)
_IGNORED = {
    "USER_AGENT": _IDENTITY,
    "ROBOTSTXT_USER_AGENT": _IDENTITY,
    "ROBOTSTXT_PARSER": "robots.txt is read by RFC 9309",
    "SCHEDULER_DISK_QUEUE": _QUEUE,
    "SCHEDULER_MEMORY_QUEUE": _QUEUE,
    "SCHEDULER_PRIORITY_QUEUE": _QUEUE,
    "SCHEDULER_START_DISK_QUEUE": _QUEUE,
    "SCHEDULER_START_MEMORY_QUEUE": _QUEUE,
    "DNS_RESOLVER": _RESOLVER,
    "DNS_TIMEOUT": _RESOLVER,
    "DNSCACHE_ENABLED": _RESOLVER,
    "DNSCACHE_SIZE": _RESOLVER,
    "TWISTED_DNS_RESOLVER": _RESOLVER,
    "DOWNLOADER_CLIENTCONTEXTFACTORY": "the download handler does not use pyOpenSSL",
    "DOWNLOADER_CLIENT_TLS_METHOD": "set DOWNLOAD_TLS_MIN_VERSION and DOWNLOAD_TLS_MAX_VERSION",
    "HTTPPROXY_AUTH_ENCODING": "a proxy's password is sent as its URL spells it",
}
# Each with the value that we do not follow, even where it is Scrapy's default.
_OVERRULED = {
    "ROBOTSTXT_OBEY": (False, _ROBOTS),
    "DOWNLOAD_VERIFY_CERTIFICATES": (False, "certificates are always verified. CRAWL_CA_FILE adds an authority"),
    "HTTPPROXY_ENABLED": (False, "the download handler reads the environment's proxies. Set no_proxy=* there"),
    "COOKIES_DEBUG": (True, "cookies are never logged"),
    "TELNETCONSOLE_ENABLED": (True, _NO_PORT),
    "REMOTE_CONTROL_ENABLED": (True, _NO_PORT),
}


def setting_differences(settings: BaseSettings, options: Options) -> Iterator[str]:
    """Call it before the add-on changes the settings."""

    def is_set(name: str) -> bool:
        return bool(settings.getpriority(name)) and settings[name] != getattr(project, name, None)

    for name, reason in _IGNORED.items():
        if is_set(name) and settings[name] not in (getattr(default_settings, name, None), options.user_agent):
            yield f"{name} is ignored: {reason}."
    for name, (value, reason) in _OVERRULED.items():
        if is_set(name) and settings.getbool(name) == value:
            yield f"{name} = {value} is ignored: {reason}."
    if is_set("DOWNLOAD_DELAY") and settings.getfloat("DOWNLOAD_DELAY") < options.delay:
        yield f"DOWNLOAD_DELAY cannot shorten the delay of {options.delay:g} s. Set CRAWL_DELAY."
    for name, most, option in (
        ("CONCURRENT_REQUESTS_PER_DOMAIN", options.host_concurrency, "CRAWL_HOST_CONCURRENCY"),
        ("CONCURRENT_REQUESTS", options.concurrency, "CRAWL_CONCURRENCY"),
    ):
        if is_set(name) and settings.getint(name) > most:
            yield f"{name} cannot raise the limit of {most}. Set {option}."
    if settings["JOBDIR"]:
        yield "JOBDIR keeps only `spider.state`: requests wait in the store."


class DifferenceNotices(Component):
    """The same for what a spider's requests ask."""

    def __init__(self, crawler: Crawler, config: CrawlConfig) -> None:
        self._config = config
        self._said: set[str] = set()
        if not is_child_worker():
            crawler.signals.connect(self._scheduled, signals.request_scheduled)

    def _scheduled(self, request: Request, spider: Spider) -> None:
        for topic, message in self._differences(request, spider):
            if topic not in self._said:
                self._said.add(topic)
                say(message)

    def _differences(self, request: Request, spider: Spider) -> Iterator[tuple[str, str]]:
        if request.headers.get(b"User-Agent", agent := self._config.options.user_agent.encode()) != agent:
            yield "identity", f"A request's User-Agent header is ignored: {_IDENTITY}."
        if request.meta.get("dont_obey_robotstxt"):
            yield "robots", f"dont_obey_robotstxt is ignored: {_ROBOTS}."
        if request.meta.get("playwright"):
            yield "playwright", _PLAYWRIGHT
        is_start = current_state() is None and META_KEY not in request.meta  # its host joins the scope
        if "scope" in self._said or is_start or (url := normalize(request.url)) is None:
            return
        is_limited = getattr(spider, "allowed_domains", None) and not request.dont_filter
        if (request.meta.get("allow_offsite") or not is_limited) and not self._config.rules.seed_scope.has_site(url):
            yield (
                "scope",
                f"Requests outside the scope are not sent, such as one to {hostname_of(url)}. "
                "Add its domain to allowed_domains, or set CRAWL_SCOPE.",
            )
