"""Which source of an option wins, and what a run repeats of the last one."""

import json
import signal

import pytest
from scrapy.settings import Settings

from crawlproject.config.sources import read_sources, stored_form
from crawlproject.config.table import SPECS, Options, read_option
from crawlproject.errors import UsageError
from crawlproject.run.arguments import sources_from
from fixtures.witness import page


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("delay", "90s", 90),
        ("interval", "30d", 30 * 86400),
        ("max_bytes", "2 MiB", 2 << 20),
        ("depth", "none", None),
        ("js", "Off", False),
        ("private", "auto", None),
        ("exclude", "/a\n /b", ("/a", "/b")),
        ("exclude", '["/a b", "\\\\d"]', ("/a b", "\\d")),
        ("exclude", "[0-9]", ("[0-9]",)),
        ("exclude", "", ()),
        ("asset_hosts", "https://WWW.Example.com:8443/x", ("example.com",)),
    ],
)
def test_values_as_they_are_typed(name, typed, value):
    assert read_option(name, typed) == value


@pytest.mark.parametrize(
    ("name", "typed"),
    [("delay", "-1"), ("delay", "nan"), ("timeout", "0"), ("agent", ""), ("workers", "0"), ("depth", "1.5")],
)
def test_a_bad_value_names_its_option(name, typed):
    with pytest.raises(UsageError, match=f'option "{name}"'):
        read_option(name, typed)


def test_the_command_line_beats_the_profile_which_beats_the_settings(tmp_path):
    (tmp_path / "site.toml").write_text("depth = 2\nretries = 2\ndelay = 2")
    settings = Settings({"CRAWL_DEPTH": 1, "CRAWL_RETRIES": 1, "CRAWL_DELAY": 1, "CRAWL_TIMEOUT": 1})
    settings.set("CRAWL_DELAY", 3, "cmdline")
    options = sources_from(settings, {"profile": str(tmp_path / "site.toml"), "depth": "3"}).options()
    assert (options.depth, options.delay, options.retries, options.timeout) == (3, 3, 2, 1)


def test_a_run_given_only_the_crawl_repeats_the_last_options_but_the_starred():
    first = {"seeds": "a.com", "depth": 2, "exclude": "/a", "delay": 5, "max_pages": 9, "refresh": True, "workers": 2}
    stored = json.loads(stored_form(read_sources(first, {}).options()))
    sources = read_sources({"crawl": "a", "delay": "1.5"}, {})
    assert sources.repeats_last_run
    assert sources.options(stored) == Options(crawl="a", depth=2, exclude=("/a",), delay=1.5)
    assert {name for name, spec in SPECS.items() if spec.once} >= {"watch", "rounds", "top_n", "segment"}
    assert not any(read_sources(typed, {}).repeats_last_run for typed in ({"seeds": "a.com"}, {"profile": "docs"}))


def test_a_run_with_seeds_means_just_its_command_and_says_how_the_rules_differ(product, site):
    site["/"] = page(*site.leaves("/a", "/b"))
    product.crawl(site.url(), exclude="/b", max_pages=1)
    assert "differ" not in product.crawl().err
    assert site.pages() == ["/", "/a"]
    assert "exclude: was /b, now not set" in product.crawl(site.url(), exclude="").err
    assert site.pages() == ["/", "/a", "/b"]


def test_other_rules_are_refused_while_a_run_is_going_and_so_is_drop(product, site):
    site["/"] = page(*site.leaves("/b"))
    running = product.start(site.url(), exclude="/b", watch="true")
    site.wait_for(2)
    refused = product.start(site.url(), depth=1).wait()
    refused.refused(2, "still going")
    assert "depth: was not set, now 1" in refused.err
    product.run("drop", product.name).refused(1, "still going")
    assert product.rows("status")[0]["running"]
    running.signal(signal.SIGINT)
    assert running.wait().code == 0
    assert site.count("/b") == 0
