"""Refuses a command that would mix two sites, drop a safeguard or withdraw documents, unless it has `force`."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator
from dataclasses import replace

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawlproject.config.plugins import own_components
from crawlproject.config.seeds import read_seeds
from crawlproject.config.sources import OptionSources, last_options
from crawlproject.config.table import SPECS, Options
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.errors import UsageError
from crawlproject.model import SkipReason
from crawlproject.policy.seed_scope import root_of
from crawlproject.policy.urls import site_of
from crawlproject.run.steering import as_flag, shown
from crawlproject.store.crawls import Crawl, Entry
from crawlproject.terminal import counted

_COMMAND_LINE = ""
_NARROWING = ("depth", "scope", "include")
_PIPELINE, _CREDENTIALS = "the item pipeline ", "the credentials for "
_DEFAULTS = Options()


def refuse_another_site(crawl: Crawl, config: CrawlConfig) -> None:
    """For seeds that name no crawl, when a crawl with their default name exists."""
    first_root = next(crawl.roots(), None)
    seeds = config.options.seeds
    if config.options.force or first_root is None:
        return
    if any(config.rules.seed_scope.has_seed_site(seed.url) for seed in read_seeds(seeds)):
        return
    theirs, ours = first_root.partition("/")[0], site_of(next(read_seeds(seeds)).url)
    raise UsageError(
        f'The crawl "{crawl.name}" is of {theirs}, and {ours} is another site. '
        "Give --crawl NAME to keep it apart, or --force to add it to that crawl."
    )


class Safeguards:
    """What keeps a crawl from harm, each with the profile or the settings module that gives it."""

    def __init__(self, sources: OptionSources, options: Options, settings: BaseSettings, in_passes: bool) -> None:
        self._sources = sources
        self._options = options
        self._settings = settings
        self._module = os.environ.get("SCRAPY_SETTINGS_MODULE", "settings")
        self._is_exempt = options.force or (in_passes and sources.repeats_last_run)
        self._in_force = {name: self._file_of_option(name) for name in _among(options)}
        self._in_force |= {_PIPELINE + name: file for name, file in self._pipelines()}

    def refuse_dropped(self, entry: Entry, kept: Collection[str] = ()) -> None:
        """`kept` names the options that `set` has left in force."""
        dropped = [
            name
            for name, file in _of_last_run(entry).items()
            if name not in self._in_force and name not in kept and not self._is_mentioned(name, file)
        ]
        if not dropped or self._is_exempt:
            return
        last = last_options(entry.options)
        lines = [_described(name, last) for name in dropped]
        raise UsageError(
            f'The last run of "{entry.name}" had safeguards that this command does not mention:\n  '
            + "\n  ".join(lines)
            + "\nGive them again, or name another crawl with --crawl. --force runs without them."
        )

    def stored_form(self, entry: Entry) -> str:
        """What a run only repeats keeps the file that first gave it."""
        earlier = _of_last_run(entry)
        return json.dumps(
            {name: earlier.get(name, _COMMAND_LINE) if file is None else file for name, file in self._in_force.items()}
        )

    def _file_of_option(self, name: str) -> str | None:
        """None if the command repeats the last run's value."""
        if name in self._sources.typed:
            return _COMMAND_LINE
        if name in self._sources.profile_values or name.startswith(_CREDENTIALS):
            return self._options.profile
        return self._module if name in self._sources.settings else None

    def _pipelines(self) -> Iterator[tuple[str, str | None]]:
        for name, key in own_components(self._settings, "ITEM_PIPELINES").items():
            priority = self._settings["ITEM_PIPELINES"].getpriority(key)
            if priority >= SETTINGS_PRIORITIES["cmdline"]:
                yield name, _COMMAND_LINE
            else:
                yield name, self._options.profile if "ITEM_PIPELINES" in self._options.scrapy else self._module

    def _is_mentioned(self, name: str, file: str) -> bool:
        if file in (self._options.profile, self._module):
            return True
        sources = self._sources
        if name.startswith(_PIPELINE):
            is_typed = self._settings.getpriority("ITEM_PIPELINES") == SETTINGS_PRIORITIES["cmdline"]
            return is_typed or "ITEM_PIPELINES" in sources.profile_values.get("scrapy", ())
        return name in sources.typed or name in sources.profile_values or name in sources.settings


def _among(options: Options) -> list[str]:
    names = [name for name, spec in SPECS.items() if spec.safeguard]
    changed = [name for name in names if getattr(options, name) != getattr(_DEFAULTS, name)]
    return changed + [_CREDENTIALS + name for name, host in options.hosts.items() if host.signed_in]


def _of_last_run(entry: Entry) -> dict[str, str]:
    """The stored options say which are in force, since `set` and `reparse` change those too."""
    files: dict[str, str] = json.loads(entry.safeguards or "{}")
    names = [*_among(last_options(entry.options)), *(name for name in files if name.startswith(_PIPELINE))]
    return {name: files.get(name, _COMMAND_LINE) for name in names}


def _described(name: str, last: Options) -> str:
    if name in SPECS:
        return f"{name} = {shown(getattr(last, name))} ({as_flag(name)} '' lifts it)"
    return f"{name} (the profile was {last.profile})" if last.profile else name


def refuse_withdrawals(crawl: Crawl, config: CrawlConfig, last: Options) -> None:
    """For a narrower `depth`, `scope` or `include` that would cost documents."""
    options = config.options
    differing = [name for name in _NARROWING if getattr(options, name) != getattr(last, name)]
    if options.force or not differing:
        return
    seeds = {config.final_form(seed.url) for seed in read_seeds(options.seeds)}
    rules = replace(config.rules, seed_scope=config.rules.seed_scope.widened(map(root_of, seeds)))
    count, example = 0, ""
    for row in crawl.urls.scan(documents=True):
        rejection = None if row.url in seeds else rules.judge(row, is_page=True)
        if rejection and rejection.reason in (SkipReason.DEPTH, SkipReason.SCOPE):
            count, example = count + 1, example or row.url
    if count:
        lines = [f"{name}: was {shown(getattr(last, name))}, now {shown(getattr(options, name))}" for name in differing]
        raise UsageError(
            f'These rules would withdraw {counted(count, "document")} from "{crawl.name}", such as {example[:300]}\n  '
            + "\n  ".join(lines)
            + "\nGive the last run's values, or name another crawl with --crawl. --force withdraws them."
        )
