"""Opens crawls, and first brings one that an older release stored up to today's format.

Each step is safe to repeat and notes how far it has got, so a migration that is killed resumes at the next command.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from crawlproject.batching import batches
from crawlproject.config.sources import last_options
from crawlproject.crawldb.site_template import learn_template
from crawlproject.errors import CrawlError
from crawlproject.model import Change, Revision, Status, UrlRow, Via
from crawlproject.policy.history import why_withdrawn
from crawlproject.policy.media import HTML, PDF, XHTML
from crawlproject.policy.urls import key_of
from crawlproject.progress import ProgressMeter
from crawlproject.store import crawls
from crawlproject.store.connection import Store
from crawlproject.store.crawls import FORMAT, Crawl, Migration
from crawlproject.store.lease import Lease
from crawlproject.store.passes import Passes, PassRecord, PassStage
from crawlproject.store.sitemaps import SitemapEntries
from crawlproject.terminal import inform, say

_UNKNOWN_EDITOR = "an earlier item pipeline"
_BATCH = 200


def open_crawl(store: Store, name: str | None) -> Crawl:
    """Open a crawl that exists. The name may be left out while there is only one."""
    return _migrated(crawls.find_crawl(store, name))


def create_crawl(store: Store, name: str) -> Crawl:
    """Open the crawl, making it if it is new."""
    return _migrated(crawls.find_or_add_crawl(store, name))


def _migrated(crawl: Crawl) -> Crawl:
    if crawl.is_current:
        return crawl
    with closing(Lease(crawl.workers)) as lease, crawl.lock(lease):
        if crawl.workers.running() and crawl.entry().format < FORMAT:
            raise CrawlError(f'An older crawlproject is running "{crawl.name}". Stop that run, and try again.')
        crawl.begin_migration()
        progress = crawl.entry().migration
        if progress is not None:
            inform(f'Upgrading "{crawl.name}" from format {progress.source} to {FORMAT}. This happens once.')
            _migrate(crawl, progress)
    return crawl


def _migrate(crawl: Crawl, progress: Migration) -> None:
    run = crawl.entry().run
    crawl.urls.drop_fields(renamed={"digest_alias": "latest_digest"}, dropped=["extras"])
    with ProgressMeter("Upgrading", "URL") as meter:
        for rows in batches(crawl.urls.scan(after=progress.last_key), _BATCH):
            _migrate_rows(crawl, rows, run.started if run else 0.0)
            crawl.note(**{"migration.last_key": rows[-1].key})
            meter.add(len(rows))
    crawl.pages.versions.create_indexes()
    for host in crawl.hosts.names_having([Status.FETCHED.value, Status.NOTMODIFIED.value]):
        learn_template(crawl, host, None)
    if progress.has_private_seed:
        crawl.urls.trust_as_private()
    if progress.source == 1:
        _record_sitemaps(crawl)
        _adopt_pass(crawl)
    crawl.end_migration()


def _migrate_rows(crawl: Crawl, rows: list[UrlRow], run_started: float) -> None:
    _mark_redactions(crawl, {row.key: row for row in rows if row.digest and row.request is None})
    changes = [(row, _migrated_row(row, run_started)) for row in rows]
    crawl.urls.write([(before, row) for before, row in changes if row != before])


def _migrated_row(before: UrlRow, run_started: float) -> UrlRow:
    row = replace(before, log=before.log or _first_log(before, run_started))
    if row.directives is None and not row.readable and row.content_type in (HTML, XHTML, PDF):
        row.etag = row.last_modified = None  # a header may have said noindex, and a 304 would not show it lifted
    if row.rendered and row.rendering is None:
        row.rendering = {"words": 1}  # the browser added something, though it is not known how much
    return row


def _first_log(row: UrlRow, run_started: float) -> list[Revision] | None:
    """All that is known of its past is its last revision, and how that left it against the start of its run."""
    if row.revised is None:
        return None
    is_news = row.revised >= run_started
    earlier = min(run_started, row.revised) - 1e-3
    if not row.document:
        gone = Revision(row.revised, Change.GONE.value, reason=why_withdrawn(row))
        return [Revision(earlier, Change.NEW.value), gone] if is_news and row.change else [gone]
    if is_news and row.change is Change.CHANGED:
        return [Revision(earlier, Change.NEW.value), Revision(row.revised, Change.CHANGED.value, row.digest, 0)]
    return [Revision(earlier if is_news and row.change is None else row.revised, Change.NEW.value, row.digest, 0)]


def _mark_redactions(crawl: Crawl, rows: Mapping[str, UrlRow]) -> None:
    """A page that a pipeline dropped was stored without fields, and HTML that one edited was stored with Markdown."""
    for key, stored in crawl.pages.get_many(rows):
        is_edited = stored.markdown is not None and rows[key].content_type in (HTML, XHTML)
        if (is_edited or stored.fields is None) and not stored.redacted_by:
            crawl.pages.amend(key, redacted_by=[_UNKNOWN_EDITOR])


def _record_sitemaps(crawl: Crawl) -> None:
    """Format 1 stored no sitemap. One is known among a row's inlinks by having no row itself."""
    listed: defaultdict[str, list[str]] = defaultdict(list)
    failing = crawl.urls.scan(statuses=[Status.GONE, Status.RETRY, Status.FAILED, Status.REDIRECTED])
    for rows in batches((row for row in failing if row.via is not Via.REDIRECT), _BATCH):
        pairs = [(source, row.url) for row in rows for source, anchor in row.inlinks or () if not anchor]
        pages = {row.url for row in crawl.urls.get_many({key_of(source) for source, _ in pairs})}
        for source, url in pairs:
            if source not in pages:
                listed[source].append(url)
    for sitemap, urls in listed.items():
        SitemapEntries(crawl.collection("sitemaps")).write(sitemap, 0, urls, crawl.store.now())


def _adopt_pass(crawl: Crawl) -> None:
    """Format 1 had no passes. The requests of a user's spider become pass 1."""
    passes, entry = Passes(crawl), crawl.entry()
    if entry.spider is None or entry.run is None or not entry.counts or passes.has_site_spiders_rows():
        return
    if not last_options(entry.options).sitemaps and passes.has_sitemap_rows():
        say("The spider's pass begins again, since sitemap entries took pages from their callbacks in the last one.")
        return
    passes.adopt_rows(1, entry.run.started)
    stage = PassStage.STARTING if passes.has_waiting_rows() else PassStage.FINISHED
    passes.save(PassRecord(1, stage, entry.run.started, arguments=None))
