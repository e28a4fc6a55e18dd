"""Puts what `set` has asked for on top of a run's options, and has the stored URLs judged by it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from crawlproject.config.table import Options
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.crawldb.refilter import refilter
from crawlproject.store.steering import Steering, read_steering, update_steering

HOST_SETTABLE = ("delay", "host_concurrency")
SETTABLE_RULES = ("exclude", "max_per_host")
SETTABLE = (*HOST_SETTABLE, "concurrency", *SETTABLE_RULES)


def steered(options: Options, steering: Steering) -> Options:
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in steering.options.items()
    }
    hosts = {name: replace(options.for_host(name), **own) for name, own in steering.hosts.items()}
    return replace(options, **values, hosts={**options.hosts, **hosts})


def refilter_for_steering(writer: Writer, config: CrawlConfig) -> None:
    """Judge the stored rows by what `set` has asked for. The lock lets only one of `set` and the workers do it."""
    with writer.locked():
        steering = read_steering(writer.crawl)
        if not steering.needs_refilter:
            return
        config.set_options(steered(config.options, steering))
        refilter(writer, config, only_skipped=False)
        writer.crawl.note(rules=config.fingerprint())
        update_steering(writer.crawl, lambda now: replace(now, needs_refilter=_rules(now) != _rules(steering)))


def _rules(steering: Steering) -> Mapping[str, Any]:
    return {name: value for name, value in steering.options.items() if name in SETTABLE_RULES}
