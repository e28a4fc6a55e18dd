"""Lets no request out of the crawl's scope, whoever makes it."""

from __future__ import annotations

from dataclasses import replace

from scrapy import Request
from scrapy.http.request import NO_CALLBACK

from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.fetch.component import Component
from crawlproject.fetch.errors import Refused
from crawlproject.fetch.state import Purpose, RequestState, state_of
from crawlproject.frontier.hosts.pool import HostPool
from crawlproject.model import Rejection, SkipReason
from crawlproject.policy.urls import host_of, normalize
from crawlproject.sessions.sign_in import SIGN_IN_HOSTS


class ScopeMiddleware(Component):
    def __init__(self, config: CrawlConfig, hosts: HostPool) -> None:
        self._config = config
        self._hosts = hosts

    def process_request(self, request: Request) -> None:
        # A media pipeline's file may lie on any host, as far as Scrapy's rule for `allowed_domains` lets it.
        is_unlimited = request.meta.get("allow_offsite") or not self._config.plugins.allowed_domains
        if (hosts := request.meta.get(SIGN_IN_HOSTS)) and (url := normalize(request.url)) and host_of(url) in hosts:
            return  # the user has named them for this
        if rejection := self._judge(state_of(request), request.url, is_unlimited and request.callback is NO_CALLBACK):
            raise Refused(rejection)

    def _judge(self, state: RequestState, requested: str, any_host: bool) -> Rejection | None:
        row, rules = state.row, self._config.rules
        url = requested if row is not None and requested == row.url else normalize(requested)
        if url is None:
            return Rejection(SkipReason.SCOPE, "it is not an http or https URL")
        if state.purpose is Purpose.ROBOTS:
            # RFC 9309 §2.3.1.2: it may redirect to another host. The `private` guard still holds.
            return rules.judge_port(url)
        if state.purpose is Purpose.SITEMAP:
            return rules.judge_sitemap(url, state.from_private)
        if row is None:
            return (replace(rules, asset_hosts={host_of(url)}) if any_host else rules).judge_load(
                url, state.from_private
            )
        if url != row.url:  # a middleware of the user's has rewritten it
            return rules.judge_load(url, state.from_private) or rules.judge(replace(row, url=url))
        # A URL that has given a document is a page, whatever it looks like, until the rules change.
        if (rejection := rules.judge(row, is_page=row.document)) or state.tries:
            return rejection  # `set` may have changed the rules since its first try
        host = self._hosts.get(row.host)
        return rules.judge_turn(row, host.lessons, host.spent) if host else None
