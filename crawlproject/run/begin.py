"""Begins a run of a crawl, or joins the one that is going on."""

from __future__ import annotations

import secrets
import shlex
from collections.abc import Collection

from crawlproject.config.sources import last_options, stored_form
from crawlproject.config.table import Options
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.crawl_config import CrawlConfig, changed_rules
from crawlproject.crawldb.generate import dissolve
from crawlproject.crawldb.refilter import refetch_for_new_editors, refetch_where_changed, refilter
from crawlproject.crawldb.steering import HOST_SETTABLE, SETTABLE_RULES, steered
from crawlproject.errors import UsageError
from crawlproject.fetch.context import RunContext
from crawlproject.model import Status
from crawlproject.run.prepare import inject_seeds
from crawlproject.run.refusals import Safeguards, refuse_withdrawals
from crawlproject.run.steering import as_flag, shown
from crawlproject.store.crawls import Crawl, Entry, RunRecord
from crawlproject.store.steering import RunState, Steering, read_steering, update_steering
from crawlproject.terminal import inform, say
from crawlproject.times import iso

_NAMED = 8


def begin(
    crawl: Crawl,
    config: CrawlConfig,
    safeguards: Safeguards,
    own_spider: str | None = None,
    is_child: bool = False,
    typed: Collection[str] = (),
) -> RunContext:
    """Begin a run, or join the one that is going on. Raises UsageError, before any change, if it is refused.

    A process that `is_child` was started by `workers`, and its parent has begun the run.
    `typed` names the options on the command line, which overrule those that `set` has left.
    """
    segment, owner = config.options.segment, crawl.entry().spider
    if segment and crawl.segments.get(segment) is None:
        raise UsageError(f'The crawl has no segment "{segment}". `crawlproject segments` lists them.')
    if owner not in (None, own_spider):
        raise UsageError(
            f'The crawl "{crawl.name}" belongs to the spider "{owner}", whose callbacks its URLs wait for. '
            "Run that spider, or name another crawl."
        )
    writer = Writer(crawl)
    writer.history = config.options.history
    try:
        with writer.locked():
            running, entry = writer.reap_dead_workers(), crawl.entry()
            if entry.run and (running or is_child):
                run = entry.run if is_child else _join(writer, config, safeguards, entry, entry.run)
            else:
                safeguards.refuse_dropped(entry, kept=read_steering(crawl).options)
                refuse_withdrawals(crawl, config, last_options(entry.options))
                _keep_set_options(crawl, config, typed)
                crawl.note(safeguards=safeguards.stored_form(entry))
                run = _start(writer, config, entry)
            if own_spider:
                crawl.note(spider=own_spider)
            writer.run_started = run.started
            crawl.workers.join(writer.id, run.id)
        if segment:
            crawl.segments.start(segment, run.id, crawl.store.now())
    except BaseException:
        writer.close()
        raise
    return RunContext(config, writer, run)


def _mode(options: Options) -> str:
    return "segment" if options.segment else "rounds" if options.in_segments else "stream"


def _join(writer: Writer, config: CrawlConfig, safeguards: Safeguards, entry: Entry, run: RunRecord) -> RunRecord:
    asked, steering = config.options, read_steering(writer.crawl)
    config.set_options(steered(asked, steering))
    differences = _differences(entry.rules, config.fingerprint(), ignored=steering.options)
    theirs = last_options(entry.options)
    if run.mode != _mode(config.options):
        differences.append(f"it fetches by {run.mode}, and this one by {_mode(config.options)}")
    if differences:
        raise UsageError(
            f'A run of "{entry.name}" is still going, with other rules:\n  ' + "\n  ".join(differences) + "\n"
            "Stop it first, or give the same rules to join it."
            + _set_hint(entry.name, config.options, theirs, SETTABLE_RULES)
        )
    safeguards.refuse_dropped(entry, kept=steering.options)
    inform(f"Joining the run that began at {iso(run.started)}.")
    for name in (*HOST_SETTABLE, *(name for name in steering.options if name not in HOST_SETTABLE)):
        if (mine := getattr(asked, name)) == (held := getattr(theirs, name)):
            continue
        if name in steering.options:
            say(f"{name} = {shown(mine)} is not applied, since `set` has made it {shown(held)}.")
        else:
            say(f"{name} = {shown(mine)} holds only on the hosts that this process takes. The run has {shown(held)}.")
    if hint := _set_hint(entry.name, asked, theirs, {*HOST_SETTABLE, *steering.options}):
        say(hint.lstrip())
    if steering.state is RunState.PAUSED:
        say("The run is paused. `crawlproject resume` carries on.")
    inject_seeds(writer, config)
    return run


def _set_hint(crawl: str, asked: Options, held: Options, names: Collection[str]) -> str:
    """A line with the command that gives a running crawl these options, if any of them differs."""
    words = []
    for name in sorted(name for name in names if getattr(asked, name) != getattr(held, name)):
        value = getattr(asked, name)
        for each in (value or [""]) if isinstance(value, tuple) else ["none" if value is None else shown(value)]:
            words += [as_flag(name), each]
    return (
        f"\nTo change the whole run: {shlex.join(['crawlproject', 'set', '--crawl', crawl, *words])}" if words else ""
    )


def _keep_set_options(crawl: Crawl, config: CrawlConfig, typed: Collection[str]) -> None:
    """A pause or a stop ends with its run. Options last, and `_start` judges the stored URLs by them."""

    def for_new_run(last: Steering) -> Steering:
        options = {name: last.options[name] for name in last.options if name not in typed}
        # A host's value that was taken back no longer overrules the profile's.
        hosts = {host: {name: own[name] for name in own if own[name] is not None} for host, own in last.hosts.items()}
        return Steering(options=options, hosts={host: own for host, own in hosts.items() if own})

    steering = update_steering(crawl, for_new_run)
    kept = [f"{name} = {shown(value)}" for name, value in steering.options.items()]
    kept += [f"{name} = {shown(own[name])} on {host}" for host, own in steering.hosts.items() for name in own]
    if kept:
        inform(f"Kept from `crawlproject set`: {', '.join(kept[:_NAMED])}{', …' if kept[_NAMED:] else '.'}")
        config.set_options(steered(config.options, steering))


def _start(writer: Writer, config: CrawlConfig, entry: Entry) -> RunRecord:
    crawl, options, last = writer.crawl, config.options, last_options(entry.options)
    writer.run_started = began = crawl.store.now()
    if entry.run and entry.run.mode == "rounds" and entry.run.segment:
        dissolve(crawl, entry.run.segment)
    differences = _differences(entry.rules, config.fingerprint())
    if differences:
        inform("The rules differ from the last run's:\n  " + "\n  ".join(differences))
        crawl.note(refiltering=True)  # from here on some rows follow the new rules
    if entry.options:
        refetch_where_changed(crawl, last, options, began)
    refetch_for_new_editors(crawl, entry, config.plugins.page_editors, began)
    inject_seeds(writer, config)
    # Rows that `inject` or `import-nutch` made before any run hold no document, and are judged in their turn.
    crawl.note(rules=config.fingerprint())
    unjudged = entry.refiltering or entry.rules is None or crawl.entry().roots_version != entry.judged_roots
    unjudged |= options.refresh and bool(config.plugins.filters)  # a filter that raised may have been mended
    unjudged |= options.refresh and bool(config.plugins.parsers)  # a skipped archive may have one now
    if differences or (entry.counts and unjudged):
        refilter(writer, config, only_skipped=not differences)
    elif not entry.counts:
        crawl.note(judged_roots=config.roots_version)
    if options.refresh:
        crawl.urls.make_due(began)
        crawl.hosts.end_back_offs()
        crawl.hosts.wake_all()
    elif entry.options and options.agent != last.agent:
        crawl.urls.make_due(began, [Status.BLOCKED.value])
        crawl.hosts.wake_all()
    if entry.options and (options.delay, options.hosts) != (last.delay, last.hosts):
        crawl.hosts.forget_own_delays()
    mode = _mode(options)
    run = RunRecord(secrets.token_hex(6), began, mode, crawl.segments.create(began) if mode == "stream" else None)
    if run.segment:
        crawl.segments.start(run.segment, run.id, began)
    crawl.note(run=run, rules=config.fingerprint(), options=stored_form(options))
    return run


def _differences(before: str | None, after: str, ignored: Collection[str] = ()) -> list[str]:
    changed = changed_rules(before, after).items()
    return [f"{name}: was {shown(old)}, now {shown(new)}" for name, (old, new) in changed if name not in ignored]
