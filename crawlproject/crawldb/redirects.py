"""Redirects that go on too long, go round in a loop, have turned round, or take a seed's scope along."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import urljoin

from crawlproject import limits
from crawlproject.crawldb.commit import UnitOfWork
from crawlproject.crawldb.crawl_config import CrawlConfig
from crawlproject.model import Outcome, Role, Status, UrlRow, Via
from crawlproject.policy.accounts import redirects_to_sign_in
from crawlproject.policy.seed_scope import root_of
from crawlproject.policy.suspects.notices import is_sign_in_page
from crawlproject.policy.urls import key_of, path_of, site_of

_COOKIE_HOPS = 6  # how long to go round a redirect loop that sets cookies, which may be a wall


def may_follow(row: UrlRow, unit: UnitOfWork, run_started: float) -> bool:
    """Fail a redirect that ends a chain too long, or that closes a loop."""
    before = unit.before[row.key]
    since = run_started
    if before.digest is not None:  # a page has moved, and what is known of its new place may be from before that
        since = max(since, before.fetched_at or 0.0)
        target = unit.get(key_of(row.redirect_to or row.url))
        if target and target.status in (Status.REDIRECTED, Status.GONE) and target.key not in unit.stages:
            target.due = min(target.due, target.fetched_at or 0.0)
    loop = _loop_through(row, unit, since)
    if loop and row.hops < _COOKIE_HOPS and any(member.sets_cookie for member in loop):
        loop[0].hops, loop[0].due, loop[0].status = row.hops + 1, 0.0, Status.UNFETCHED
    elif loop or row.hops >= limits.REDIRECT_HOPS:
        row.status, row.reason = Status.FAILED, "redirects"
        row.rule = "the redirects go round in a loop" if loop else f"more than {limits.REDIRECT_HOPS} redirects"
        return False
    return True


def _loop_through(start: UrlRow, unit: UnitOfWork, since: float) -> list[UrlRow]:
    """The rows by which recent redirects lead from `start` back to it, ending with it."""
    chain: list[UrlRow] = []
    row: UrlRow | None = start
    while row and row.redirect_to and (row.fetched_at or 0) >= since:
        if row is not start and row.status is not Status.REDIRECTED:
            break
        row = unit.get(key_of(row.redirect_to))
        if row is None or len(chain) > limits.REDIRECT_HOPS:
            break
        chain.append(row)
        if row is start:
            return chain
    return []


def follow_forwarded_seeds(unit: UnitOfWork, config: CrawlConfig, turns: Iterable[tuple[UrlRow, Outcome]]) -> None:
    """With `scope=prefix`, widen the scope to the folder of its site that a seed is forwarded to.

    The target is admitted alone, and its folder only once it has proved to be no sign-in page.
    """
    if config.options.scope != "prefix":
        return
    for row, outcome in turns:
        if row.depth or row.role is not Role.PAGE or (seed := _seed_behind(row, unit)) is None:
            continue
        page, target = outcome.page, outcome.redirect_to
        if target and _may_admit(seed, target) and not config.rules.seed_scope.has_folder(target):
            config.add_roots(unit.crawl, {f"{site_of(target)}{path_of(target)}/"})
        elif page and outcome.capture and row is not seed and _may_admit(seed, row.url):
            neighbour = urljoin(row.url, "-")
            if not config.rules.seed_scope.has_folder(neighbour) and not is_sign_in_page(page, outcome.capture.body):
                config.add_roots(unit.crawl, {root_of(row.url)})


def _seed_behind(row: UrlRow, unit: UnitOfWork) -> UrlRow | None:
    for _ in range(limits.REDIRECT_HOPS + 1):
        if row.via is not Via.REDIRECT or (source := unit.get(key_of(row.referrer or row.url))) is None:
            break
        row = source
    return row if row.via is Via.SEED else None


def _may_admit(seed: UrlRow, url: str) -> bool:
    is_above = root_of(seed.url).startswith(root_of(url))
    return site_of(url) == site_of(seed.url) and not is_above and not redirects_to_sign_in(seed.url, url, None)
