"""Some options change what a stored response means. When they do, the host's pages are fetched again."""

from __future__ import annotations

import json
from collections.abc import Mapping

from crawlproject.config.table import Options
from crawlproject.model import SUCCESSFUL
from crawlproject.store.crawls import Crawl, Entry
from crawlproject.store.views import fetch_afresh
from crawlproject.terminal import say


def refetch_where_changed(crawl: Crawl, last: Options, options: Options, now: float) -> None:
    """Call it before the rows are judged again, since it forgets the views that were learned on those hosts."""
    if not any(_differs(last, options, name) for name in ("", *last.hosts, *options.hosts)):
        return
    for host in crawl.hosts.scan():
        if host.spent and _differs(last, options, host.name):
            fetch_afresh(crawl, host.name, now)


def _differs(last: Options, options: Options, host: str) -> bool:
    before, after = last.on(host), options.on(host)
    signs_in = options.for_host(host).login is not None and not last.for_host(host).signed_in
    return (
        (before.robots_tags, before.ignore_params) != (after.robots_tags, after.ignore_params)
        or (after.cookies is not None and before.cookies is None)
        or signs_in
    )


def refetch_for_new_editors(crawl: Crawl, entry: Entry, editors: Mapping[str, str], now: float) -> None:
    """A pipeline sees no page that answers 304. A new one has every page fetched now, and a changed one in its turn."""
    earlier = json.loads(entry.page_editors or "{}")
    if earlier == editors:
        return
    crawl.urls.forget_validators()
    if editors.keys() - earlier.keys() and entry.run:
        say("Every page is due, so that the new pipeline sees it.")
        crawl.urls.make_due(now, [status.value for status in SUCCESSFUL])
        crawl.hosts.wake_all()
    crawl.note(page_editors=json.dumps(editors))
