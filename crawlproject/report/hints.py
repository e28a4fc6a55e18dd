"""What would let a URL in, or mend its failure."""

from __future__ import annotations

import re
from shlex import quote

from crawlproject.config.table import Options
from crawlproject.model import SKIPPED_STATES, HostRecord, LinkMark, Role, SkipReason, Status, UrlRow
from crawlproject.policy.accounts import is_sign_out_url
from crawlproject.policy.addresses import registered_domain
from crawlproject.policy.payment import PAYMENT
from crawlproject.policy.urls import host_of, origin_of, path_of, without_params

_AS_SEED = "A seed is always fetched, so give it as one if it is safe to request."


def hint_for(row: UrlRow, options: Options, host: HostRecord) -> str | None:
    if row.status is Status.SKIPPED:
        return _for_skipped(row, options, host)
    if row.reason == PAYMENT:
        return "The crawler never pays. Ask the site's owner for access."
    if row.opted_out and row.readable:
        return f"Its owner forbids {options.purpose}. If the documents are for something else, say so with --purpose."
    if row.view is not None:
        return "--follow all gives it a document, with every other view."
    if row.status is Status.BLOCKED:
        return "No option overrules robots.txt. Once the site has changed it, --refresh reads it again."
    if row.status in (Status.RETRY, Status.FAILED):
        if row.reason == "tls":
            return "If its certificate is from an authority of your own, --ca-file FILE trusts that."
        known = {"too_large": "A larger --max-bytes", "timeout": "A longer --timeout"}.get(row.reason or "")
        return f"{known}, with --refresh, tries again." if known else "--refresh tries again now."
    if row.http_status in (401, 403) and not options.for_host(row.host).signed_in:
        return f'If it needs a sign-in, give login, headers or basic_auth under [hosts."{row.host}"] in a profile.'
    return None


def _for_skipped(row: UrlRow, options: Options, host: HostRecord) -> str | None:
    match row.reason:
        case SkipReason.SCOPE:
            return _for_scope(row, options)
        case SkipReason.DEPTH:
            return f"--depth {row.depth} lets it in."
        case SkipReason.EXCLUDE if any(re.search(pattern, row.url) for pattern in options.exclude):
            others = [pattern for pattern in options.exclude if not re.search(pattern, row.url)]
            flags = " ".join(f"--exclude {quote(pattern)}" for pattern in others or [""])
            return f"Run without that pattern: {flags}"
        case SkipReason.URLFILTER if options.urlfilter:
            return f"An earlier + line in {options.urlfilter} lets it in, and --urlfilter none lifts the whole file."
        case SkipReason.ASSET:
            return "--js lets it in." if row.role is Role.SCRIPT else "--assets lets it in."
        case SkipReason.PRIVATE:
            return "--private lets it in."
        case SkipReason.VIEW if without_params(row.url, options.on(row.host).ignore_params) != row.url:
            return "--ignore-params '' lets it in."
        case SkipReason.ACTION | SkipReason.VIEW | SkipReason.GUESS if options.on(row.host).follow == "pages":
            if not (is_sign_out_url(row.url) or row.mark == LinkMark.SIGN_OUT):
                return "--follow all lets it in, with every other action and view. As a seed it is fetched alone."
        case SkipReason.TRAP:
            return f"--trap-exempt {quote(_pattern(row.url))} lets it in."
        case SkipReason.BUDGET:
            wanted = host.spent + max(host.counts.get(SKIPPED_STATES[SkipReason.BUDGET], 0), 1)
            return f"--max-per-host {wanted} makes room for it."
        case SkipReason.TEMPLATE:
            return "Fill in its holes, and give the result as a seed."
        case SkipReason.TOO_LONG:
            return None
    return _AS_SEED


def _for_scope(row: UrlRow, options: Options) -> str:
    if not (row.rule or "").startswith(("include", "scope")):
        return _AS_SEED
    if (row.rule or "").startswith("include"):
        patterns = [*options.include, _pattern(row.url)]
        return " ".join(f"--include {quote(pattern)}" for pattern in patterns) + " lets it in."
    if row.role in (Role.SCRIPT, Role.ASSET):
        also = " --assets" if row.role is Role.ASSET and not options.assets else ""
        return f"--asset-hosts {quote(' '.join([*options.asset_hosts, row.host]))}{also} lets it in."
    source = host_of(row.referrer) if row.referrer else None
    if options.scope == "prefix" and row.referrer and origin_of(row.referrer) == origin_of(row.url):
        return "--scope host lets it in."
    if source and options.scope != "domain" and registered_domain(source) == registered_domain(row.host):
        return "--scope domain lets it in."
    wider = "a wider --scope" if options.scope == "prefix" else "--scope any"
    return f"The seed {row.url if options.scope == 'prefix' else origin_of(row.url) + '/'} lets it in, as does {wider}."


def _pattern(url: str) -> str:
    """One that matches the URL and its numbered siblings."""
    return re.sub(r"[0-9]+", "[0-9]+", re.escape(path_of(url)[:200]))
