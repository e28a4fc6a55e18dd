"""Puts the sources of options in order, and gives the form in which a run's options are stored."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from crawlproject.config.profile import Profile, load_profile
from crawlproject.config.table import PER_HOST, SPECS, HostOptions, Options, read_option, setting_name, suggestion
from crawlproject.errors import UsageError

_PASSWORD = re.compile(r"(?<=://).*@")
_HIDDEN = "***@"


@dataclass(frozen=True, slots=True)
class OptionSources:
    """What one command asked for, source by source, already checked."""

    typed: dict[str, Any]
    profile: Profile | None
    settings: dict[str, Any]

    @property
    def repeats_last_run(self) -> bool:
        return not (self.typed.get("seeds") or self.settings.get("seeds") or self.profile)

    @property
    def names_crawl(self) -> bool:
        return any(source.get("crawl") for source in (self.typed, self.settings, self.profile_values))

    @property
    def profile_values(self) -> Mapping[str, Any]:
        return self.profile.values if self.profile else {}

    @property
    def names_crawl_by_default(self) -> bool:
        """Does a profile with no seeds of its own, which may serve many sites, lend the crawl its name?"""
        return self.profile is not None and not self.names_crawl and "seeds" not in self.profile.values

    def options(self, last_run: Mapping[str, Any] | None = None) -> Options:
        """The command line beats the profile or else the last run, and either beats the settings."""
        if self.profile:
            self.profile.require_secrets()
        options = self._over(self.profile.values if self.profile else _restore(last_run or {}, self.typed))
        _check_together(options)
        return options

    def offline_options(self, stored: str | None) -> Options:
        """The same for a command that makes no request, and so needs no secret."""
        if self.profile:
            return self._over(self.profile.values)
        kept = json.loads(stored or "{}")
        found = _with_placeholders(kept)
        if kept.get("needs_profile") and found.get("profile"):
            with suppress(UsageError):  # the crawl may have been made on another machine
                given = load_profile(found["profile"]).values
                found |= {
                    name: given[name] for name in ("scrapy", "webhook") if name in given
                }  # for plugins and `index`
        return self._over(found)

    def _over(self, middle: Mapping[str, Any]) -> Options:
        options = Options(**{**self.settings, **middle, **self.typed})
        if self.profile:
            return replace(options, profile=self.profile.reference, crawl=options.crawl or self.profile.name)
        return options


def read_sources(typed: Mapping[str, object], settings: Mapping[str, object]) -> OptionSources:
    """Both are keyed by option names."""
    given = {name: read_option(name, value) for name, value in typed.items()}
    configured = {name: read_option(name, value, f"{setting_name(name)}: ") for name, value in settings.items()}
    reference = given.get("profile") or configured.get("profile")
    return OptionSources(given, load_profile(reference) if reference else None, configured)


def option_name(setting: str) -> str:
    names = {setting_name(name): name for name in SPECS}
    if setting not in names:
        raise UsageError(f'Unknown setting "{setting}". {suggestion(setting, list(names))}')
    return names[setting]


def _check_together(options: Options) -> None:
    if options.scope == "any" and not options.contact:
        raise UsageError(
            'scope=any crawls other people\'s sites, so it needs "contact": a URL or e-mail address at which '
            "they can reach you."
        )
    if options.segment and (options.rounds or options.top_n):
        raise UsageError('"segment" fetches one generated segment, so it cannot go with "rounds" or "top_n".')
    if options.watch and options.in_segments:
        raise UsageError('"watch" never ends, so it cannot go with "rounds", "top_n" or "segment".')


def stored_form(options: Options) -> str:
    """What the next run repeats. Whatever may be secret is left in the profile, to be read from there again."""
    kept = {name: getattr(options, name) for name, spec in SPECS.items() if not spec.once}
    kept["proxy"] = options.proxy and _PASSWORD.sub(_HIDDEN, options.proxy)
    kept["fields"] = dict(options.fields)
    kept["rows"] = options.rows
    kept["hosts"] = {
        name: {option: getattr(host, option) for option in PER_HOST} for name, host in options.hosts.items()
    }
    kept["signed_in"] = [name for name, host in options.hosts.items() if host.signed_in]
    kept["needs_profile"] = bool(options.scrapy or kept["signed_in"] or (options.webhook and options.profile))
    return json.dumps(kept)


def last_options(stored: str | None) -> Options:
    """The last run's options without their secrets: enough to explain a crawl, and not to carry it on."""
    return Options(**_with_placeholders(json.loads(stored or "{}")))


def _with_placeholders(kept: Mapping[str, Any]) -> dict[str, Any]:
    found = _plain_values(kept)
    for name in kept.get("signed_in", ()):
        found["hosts"][name] = replace(found["hosts"][name], basic_auth=":")
    return found


def _known(kept: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in kept.items() if name in SPECS}


def _plain_values(kept: Mapping[str, Any]) -> dict[str, Any]:
    found = _known(kept)
    if kept:
        found["fields"] = kept["fields"]
        found["rows"] = kept.get("rows")
        found["hosts"] = {name: HostOptions(**_known(host)) for name, host in kept["hosts"].items()}
    return found


def _restore(kept: Mapping[str, Any], typed: Mapping[str, Any]) -> dict[str, Any]:
    found = _plain_values(kept)
    lacks_password = _HIDDEN in (found.get("proxy") or "") and "proxy" not in typed
    if kept.get("needs_profile") or lacks_password:
        profile = _read_again(found["profile"]) if found.get("profile") else {}
        found |= {name: profile[name] for name in ("hosts", "scrapy", "webhook") if name in profile}
        if lacks_password and not profile.get("proxy"):
            raise UsageError('The last run\'s proxy has a password, which is not stored. Give "proxy" again.')
        if lacks_password:
            found["proxy"] = profile["proxy"]
    return found


def _read_again(reference: str) -> dict[str, Any]:
    try:
        profile = load_profile(reference)
    except UsageError as error:
        raise UsageError(
            f"The last run's credentials and Scrapy settings are not stored, so its profile is needed again.\n{error}"
        ) from None
    profile.require_secrets()
    return profile.values
