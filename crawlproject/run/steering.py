"""Steers a crawl from outside. A command is written to the store, and each worker reports there once it has obeyed."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from crawlproject.config.sources import last_options, stored_form
from crawlproject.config.table import read_option
from crawlproject.crawldb.commit import Writer
from crawlproject.crawldb.crawl_config import CrawlConfig, changed_rules
from crawlproject.crawldb.steering import HOST_SETTABLE, SETTABLE, SETTABLE_RULES, refilter_for_steering, steered
from crawlproject.errors import CrawlError, UsageError
from crawlproject.store.crawls import Crawl
from crawlproject.store.steering import RunState, Steering, update_steering

_PATIENCE_SECONDS = 60.0  # well beyond a lease, after which a frozen worker no longer counts
_POLL_SECONDS = 0.05


def request_state(crawl: Crawl, state: RunState) -> Steering:
    """It does not wait for the workers."""
    if not crawl.workers.running():
        raise CrawlError(f'No run of "{crawl.name}" is going on. `crawlproject run` starts one.')

    def change(steering: Steering) -> Steering:
        if steering.state is RunState.STOPPING and state is not RunState.STOPPING:
            raise CrawlError(f'The run of "{crawl.name}" is stopping. Once it has, `crawlproject run` carries on.')
        return replace(steering, state=state)

    return update_steering(crawl, change)


def read_values(given: Mapping[str, Any], host: str | None) -> dict[str, Any]:
    """By the table of options. For one host, `none` takes its own value back."""
    return {
        name: None if host and name in HOST_SETTABLE and str(value).lower() == "none" else read_option(name, value)
        for name, value in given.items()
    }


def request_options(crawl: Crawl, values: Mapping[str, Any], host: str | None = None) -> Steering:
    """`values` have been read by the table of options. It does not wait for the workers."""
    allowed = HOST_SETTABLE if host else SETTABLE
    if wrong := [name for name in values if name not in allowed]:
        cure = "Leave out --host." if wrong[0] in SETTABLE else "Stop the run, and give it to the next."
        raise UsageError(f'"{wrong[0]}" cannot be set for {"one host" if host else "a running crawl"}. {cure}')
    if not values:
        raise UsageError(f"Say what to set: {', '.join(map(as_flag, allowed))}.")
    if host and crawl.hosts.get(host) is None:
        raise UsageError(f'The crawl "{crawl.name}" has no host "{host}". `crawlproject hosts` lists them.')

    def change(steering: Steering) -> Steering:
        if host:
            return replace(steering, hosts={**steering.hosts, host: {**steering.hosts.get(host, {}), **values}})
        needs_refilter = steering.needs_refilter or not values.keys().isdisjoint(SETTABLE_RULES)
        return replace(steering, options={**steering.options, **values}, needs_refilter=needs_refilter)

    steering = update_steering(crawl, change)
    _note_as_last_options(crawl, steering)
    return steering


def _note_as_last_options(crawl: Crawl, steering: Steering) -> None:
    """`why`, `probe` and the report go by these."""
    if stored := crawl.entry().options:
        kept, new = json.loads(stored), json.loads(stored_form(steered(last_options(stored), steering)))
        crawl.note(options=json.dumps(kept | {name: new[name] for name in (*steering.options, "hosts")}))


def wait_until_obeyed(crawl: Crawl, steering: Steering) -> int:
    """Gives the number of workers."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        workers = crawl.workers.running()
        if not (late := [worker for worker in workers if worker.obeyed < steering.version]):
            return len(workers)
        if time.monotonic() > deadline:
            raise CrawlError(
                f"The worker with process id {late[0].pid} on {late[0].machine} has not obeyed within a minute. It may "
                "be busy with the store, or be an older crawlproject. The command stays in force."
            )
        time.sleep(_POLL_SECONDS)


def wait_until_stopped(crawl: Crawl) -> None:
    stopping = {worker.id for worker in crawl.workers.running()}
    while any(worker.id in stopping for worker in crawl.workers.running()):
        time.sleep(_POLL_SECONDS)


def apply_to_store(crawl: Crawl, steering: Steering, make_config: Callable[[], CrawlConfig]) -> bool:
    """What follows once the workers have obeyed `set`. False if judging the stored URLs is left to the run.

    That is so where this process lacks the run's URL filters, and would let in what they keep out.
    """
    crawl.hosts.forget_own_delays()
    if not steering.needs_refilter or (rules := crawl.entry().rules) is None:
        return True
    try:
        config = make_config()
    except UsageError:
        return False
    if changed_rules(rules, config.fingerprint()).keys() - SETTABLE_RULES:
        return False
    while any(worker.report.commits_by < steering.version for worker in crawl.workers.running()):
        time.sleep(_POLL_SECONDS)  # a commit by the old rules is under way
    with Writer(crawl) as writer:
        refilter_for_steering(writer, config)
    return True


def as_flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def shown(value: object) -> str:
    """An option's value, for a message."""
    if isinstance(value, list | tuple):
        return " ".join(map(str, value)) or "not set"
    if isinstance(value, float):
        return f"{value:g}"
    return "not set" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
