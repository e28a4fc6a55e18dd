"""The work of `reparse`: which options hold, how a stored response is read again, and what the user is told."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from scrapy.settings import BaseSettings, Settings

from crawlproject.config.plugins import page_editors
from crawlproject.config.sources import OptionSources, last_options, stored_form
from crawlproject.config.table import SPECS, Options
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.crawl_config import CrawlConfig, changed_rules
from crawlproject.crawldb.migrate import open_crawl
from crawlproject.crawldb.refilter import refilter
from crawlproject.crawldb.reparse import reparse
from crawlproject.errors import UsageError
from crawlproject.extract.errors import UnreadableError
from crawlproject.extract.jobs import literals_in_pool, parse_in_pool
from crawlproject.extract.js.merging import merged
from crawlproject.extract.parser import ParseMode
from crawlproject.extract.pool.ahead import MOST_AHEAD, started_ahead
from crawlproject.model import Link, Page, Status, UrlRow, Via
from crawlproject.pipelines.offline import OfflinePipelines
from crawlproject.progress import ProgressMeter
from crawlproject.render.merge import added_links, merge
from crawlproject.run.prepare import config_for
from crawlproject.run.refusals import Safeguards, refuse_withdrawals
from crawlproject.store.connection import Store
from crawlproject.store.crawls import Crawl, crawl_names
from crawlproject.store.pages import StoredPage
from crawlproject.terminal import counted, inform, program, say

_OPTIONS = [name for name, spec in SPECS.items() if spec.rule or name.endswith("_selector") or name == "force"]
_SHOWN_FAULTS = 10


def reparse_crawl(sources: OptionSources, settings: BaseSettings) -> None:
    crawl = _crawl_meant(sources)
    with Writer(crawl) as writer, writer.locked():
        entry = crawl.entry()
        if writer.reap_dead_workers():
            raise UsageError(f'A run of "{crawl.name}" is still going. Stop it, or wait for its end, and then reparse.')
        if entry.options is None:
            say(f'The crawl "{crawl.name}" has not been run, so it has nothing to parse.')
            return
        rules = json.loads(entry.rules or "{}")
        config = config_for(_options(sources, entry.options), settings, rules.get("allowed_domains", ()))
        config.load_seeds(crawl)
        safeguards = Safeguards(sources, config.options, settings, in_passes=entry.spider is not None)
        safeguards.refuse_dropped(entry)
        refuse_withdrawals(crawl, config, last_options(entry.options))
        crawl.note(safeguards=safeguards.stored_form(entry))
        changed = changed_rules(entry.rules, config.fingerprint())
        if changed:
            say(f"These rules differ from the last run's, and now hold: {', '.join(changed)}.")
        if changed or entry.refiltering:
            refilter(writer, config, only_skipped=False)
        if "agent" in changed:  # robots.txt may now allow more
            crawl.urls.make_due(crawl.store.now(), [Status.BLOCKED.value])
            crawl.hosts.wake_all()
        crawl.note(rules=config.fingerprint(), options=_to_repeat(config.options, entry.options))
        if entry.spider is None:
            config.plugins = replace(config.plugins, page_editors=page_editors(settings))
        pipelines = OfflinePipelines(Settings() if entry.spider else settings)  # a user's spider yields no Page
        with pipelines, ProgressMeter("Parsed", "response") as meter:
            reader = _Rereader(config, pipelines, meter.add, has_own_spider=entry.spider is not None)
            tally = reparse(writer, config, reader.reread)
    inform(
        f'Parsed {counted(meter.count, "response")} of "{crawl.name}" again: {counted(tally.changed, "document")} '
        f"changed, {counted(tally.found, 'new URL')}."
    )
    if tally.improved:
        inform(f"{counted(tally.improved, 'other document')} got better text or metadata, which is no change.")
    reader.report()
    if tally.found:
        inform(f"`{program()} run --crawl {crawl.name}` fetches what is new.")


def _crawl_meant(sources: OptionSources) -> Crawl:
    """A profile that only corrects a selector need not be named after the crawl."""
    store, name = Store(), sources.offline_options(None).crawl
    return open_crawl(store, None if sources.names_crawl_by_default and name not in crawl_names(store) else name)


def _options(sources: OptionSources, stored: str) -> Options:
    """A profile goes on top of the last run's options, or one that holds only fields would undo the crawl's rules."""
    given = {name: value for name, value in sources.typed.items() if name in _OPTIONS}
    if profile := sources.profile:
        last = OptionSources({}, None, {}).offline_options(stored)
        taken = {name: value for name, value in profile.values.items() if name in (*_OPTIONS, "hosts", "scrapy")}
        given = {**taken, "fields": profile.values.get("fields", {}), "rows": profile.values.get("rows"), **given}
        # The next run reads credentials and Scrapy settings from the profile, so it must be one that has them.
        signed_in = any(host.signed_in for host in last.hosts.values())
        if ("hosts" in taken or not signed_in) and ("scrapy" in taken or not last.scrapy):
            given["profile"] = profile.reference
    return OptionSources(given, None, sources.settings).offline_options(stored)


def _to_repeat(options: Options, stored: str) -> str:
    kept, last = json.loads(stored_form(options)), json.loads(stored)
    kept["needs_profile"] |= kept["profile"] == last["profile"] and last["needs_profile"]  # though it is out of reach
    return json.dumps(kept)


def _size_of(response: tuple[str, StoredPage]) -> int:
    _, stored = response
    return len(stored.capture.body) + len(stored.dom or "") + 2 * len(stored.text)  # the old text and the new


def _literals(page: Page, stored_links: list[Link]) -> list[Link]:
    """If its scripts pass a limit, what they gave before stands."""
    try:
        return literals_in_pool(page.scripts)
    except UnreadableError:
        return [link for link in stored_links if link.via is Via.JS]


class _Rereader:
    """Does with a stored response what the spider, the renderer and the pipelines did with the fresh one."""

    def __init__(
        self, config: CrawlConfig, pipelines: OfflinePipelines, count: Callable[[], None], has_own_spider: bool
    ) -> None:
        self._pipelines = pipelines
        self._redacted = 0
        self._parser = config.parser
        self._reads_scripts = config.options.js
        self._count = count
        self._has_own_spider = has_own_spider
        self._faults = 0
        self._unparsed: Counter[str] = Counter()  # by media type
        self._filled: Counter[str] = Counter()  # by field
        self._rows = self._pages_with_rows = 0

    def reread(
        self, responses: Iterator[tuple[str, StoredPage]], rows: dict[str, UrlRow], links: dict[str, list[Link]]
    ) -> Iterator[tuple[str, StoredPage, Page | None]]:
        """Several are parsed at a time. The user's parsers and pipelines see them one by one, on this thread."""
        threads = ThreadPoolExecutor(MOST_AHEAD, "reparse")  # which mostly wait for the parsing processes

        def start(response: tuple[str, StoredPage]) -> Callable[[], Page]:
            key, stored = response
            parse = partial(self._parse, rows[key], stored, links[key])
            modes = (self._parser.mode(stored.capture, dom) for dom in {None, stored.dom})
            return parse if ParseMode.OWN in modes else threads.submit(parse).result

        wanted = ((key, stored) for key, stored in responses if self._is_wanted(stored))
        try:
            for (key, stored), parse in started_ahead(wanted, start, _size_of):
                yield key, stored, self._processed(rows[key], parse)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _is_wanted(self, stored: StoredPage) -> bool:
        if stored.fields is None:  # its spider gave no page
            return False
        if not set(stored.redacted_by or ()) <= set(self._pipelines.names):  # it could not be redacted again
            self._redacted += 1
            return False
        return True

    def _processed(self, row: UrlRow, parse: Callable[[], Page]) -> Page | None:
        self._count()
        try:
            page = self._pipelines.process(parse())
        except Exception as error:
            self._faults += 1
            if self._faults <= _SHOWN_FAULTS:
                say(f"{row.url} cannot be parsed: {str(error) or repr(error)}")
            return None
        if row.readable and not (page.readable or page.redacted_by) and page.content_type == row.content_type:
            self._unparsed[page.content_type] += 1
            return None
        self._filled.update(name for name, value in page.fields.items() if value not in (None, []))
        self._rows += len(page.rows)
        self._pages_with_rows += bool(page.rows)
        return page

    def _parse(self, row: UrlRow, stored: StoredPage, links: list[Link]) -> Page:
        page = parse_in_pool(self._parser, row, stored.capture)
        if stored.rendered:
            shown = parse_in_pool(self._parser, row, stored.capture, stored.dom) if stored.dom else page
            requested = [link for link in links if link.via is Via.DOM]
            page = merge(page, shown, added_links(page, shown, requested), keep_text=shown is page)
        if self._has_own_spider:
            page.links = links
        elif self._reads_scripts and not page.nofollow:
            if page.scripts:
                page.links = merged(page.links, _literals(page, links))
            if stored.rendered and not stored.dom:  # the scripts that the browser added were not kept
                urls = {link.url for link in page.links}
                page.links += [link for link in links if link.via is Via.JS and link.url not in urls]
        page.scripts = []
        return page

    def report(self) -> None:
        for name in self._parser.fields:
            inform(f'The field "{name}" has a value in {counted(self._filled[name], "page")}.')
        if self._parser.rows:
            inform(f"[rows] gives {counted(self._rows, 'row')} in {counted(self._pages_with_rows, 'page')}.")
        if self._redacted:
            say(f"{counted(self._redacted, 'page')} stayed unchanged, since code that redacts cannot run here.")
        if self._faults:
            say(f"{counted(self._faults, 'response')} could not be parsed. What was stored of each stays as it was.")
        for media, count in self._unparsed.items():
            say(f"CRAWLPROJECT_PARSERS names no parser for {media}, so {counted(count, 'document')} stayed unchanged.")
