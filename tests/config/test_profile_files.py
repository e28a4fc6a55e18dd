"""Reading profiles: as people save them, with their mistakes, and with the files that they name."""

import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from product import PROJECT

from crawlproject.config.profile import load_profile
from crawlproject.config.sources import read_sources
from crawlproject.config.table import SPECS
from crawlproject.config.toml import read_toml
from crawlproject.errors import UsageError

PLAIN = """# Café
seeds = ["https://example.com/"]
exclude = ['/print/\\d', '/old/']
depth = 2

[hosts."example.com"]
delay = 0.25
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "site.toml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_profile(str(tmp_path / "site.toml"))

    return read


SAVED = {
    **{name: PLAIN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")},
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no-break spaces": PLAIN.replace(" = ", "\xa0=\xa0"),
    "zero-width spaces": PLAIN.replace("depth", "\u200bdepth"),
    "spaces in values": PLAIN.replace("'/old/'", "' /old/ '").replace('"example.com"', '" example.com"'),
    "curly quotes": re.sub("'(.*?)'", r"‘\1’", re.sub('"(.*?)"', r"“\1”", PLAIN)),
    "fenced": f"```toml\n{PLAIN}```\n",
    "quoted numbers": PLAIN.replace("2\n", '"2"\n').replace("0.25", '"250ms"'),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_profile_means_the_same_however_it_was_saved(read, form):
    assert read(SAVED[form]).values == read(PLAIN).values
    assert read(PLAIN).values["exclude"] == ("/print/\\d", "/old/")


def test_curly_quotes_inside_a_value_stay(read):
    assert read("scope = “prefix”\n[fields]\nsaid = \"[title='“x”']\"").values["fields"] == {"said": "[title='“x”']"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("exlude = ['/a']", ['"exlude"', 'Did you mean "exclude"?']),
        ("max-pages = 3", ['Did you mean "max_pages"?']),
        ("CRAWL_DELAY = 3", ['Did you mean "delay"?']),
        ('[host."a.com"]\ndelay = 1', ['Did you mean "hosts"?']),
        ("depth = -1", ['"depth"', "whole number"]),
        ("\nscope = prefix", ["line 2", '"scope"', "quotes"]),
        ("interval = 12h", ['"interval"', "quotes"]),
        ("js = False", ['"js"', "lower case"]),
        ("depth: 3", ["name = value"]),
        ("depth = 1\ndepth = 2\n", ["line 2", "twice"]),
        ("exclude = ['a' 'b']", ["comma"]),
        (r'exclude = ["/p/\d+"]', ['"exclude"', "single quotes"]),
        (r'exclude = ["\bprint\b"]', ['"exclude"', "single quotes"]),
        (r'ca_file = "C:\temp\root.pem"', ['"ca_file"', "single quotes"]),
        ("exclude = ['(']", ['"exclude"', "regular expression"]),
        ('urlfilter = "absent.txt"', ['"urlfilter"', "exists"]),
        ('profile = "docs"', ["another"]),
        ("[hosts.docs.example.com]\ndelay = 1", ['[hosts."docs.example.com"]']),
        ('[hosts."a.com"]\ndealy = 1', ['Did you mean "delay"?']),
        ('[hosts."a.com"]\ndepth = 1', ['"depth"', "top of the file"]),
        ('[hosts."*.a.com"]\ndelay = 1', ["is no host"]),
        ('[hosts."a.com"]\n[hosts."www.a.com"]', ["again"]),
        ("[hosts]\ndelay = 1", ["needs a host"]),
        ('[hosts."a.com"]\nheaders = { User-Agent = "x" }', ['"agent"']),
        ("[fields]\ndepth = 1", ["top of the file"]),
        ('[fields]\nprice = "//p"', ['"price"', "XPath"]),
        ("[scrapy]\ndepth = 1", ["top of the file"]),
        ("[scrapy]\nCRAWL_DELAY = 1", ['the option "delay"']),
        ('[scrapy]\nlog_level = "INFO"', ['"LOG_LEVEL"']),
        ('[scrapy]\nLOG_LEVEL = "loud"', ["LOG_LEVEL", "WARNING"]),
        ('[scrapy]\nITEM_PIPELINES = { "absent.Pipeline" = 1 }', ["absent.Pipeline"]),
        ('contact = "${NOT_SET_ANYWHERE}"', ["NOT_SET_ANYWHERE"]),
        ('[hosts."a.com"]\nbasic_auth = "opensesame"', ["user:password"]),
        ('[hosts."a.com"]\nbasic_auth = ann:opensesame', ['"basic_auth"', "quotes"]),
        ('[hosts."a.com"]\nheaders = "X-Key: opensesame"', ["must be a table"]),
        ('[hosts."a.com"]\nheaders = { X-Key = "opensesame\\r\\nX: y" }', ["one line"]),
        ('proxy = "ftp://ann:opensesame@a.com"', ['"proxy"']),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_cure_but_no_secret(read, content, expected):
    with pytest.raises(UsageError) as caught:
        read(content)
    assert [words for words in ["site.toml", *expected] if words not in str(caught.value)] == []
    assert "opensesame" not in str(caught.value)


@given(st.binary() | st.text("ab=[]{}\"'“‘\\\n\r\xa0.,#1 ").map(str.encode))
def test_any_bytes_are_read_or_refused_by_name(content):
    try:
        outcome = read_toml(content, "site.toml")
    except UsageError as error:
        outcome = str(error)
    assert isinstance(outcome, dict) or outcome.startswith("site.toml")


@pytest.mark.parametrize(
    "value", ["true", "-1.5", "inf", '""', '"~nobody-at-all/x"', "[1]", "[[]]", "{a=1}", "2020-01-01"]
)
def test_a_value_of_any_type_is_read_or_refused_by_key(read, value):
    for name in [*SPECS, "hosts", "fields", "scrapy"]:
        try:
            outcome = str(read(f"{name} = {value}").values)
        except UsageError as error:
            outcome = str(error)
        assert name in outcome


def test_paths_are_relative_to_the_profile(read, tmp_path, monkeypatch):
    (tmp_path / "my lists").mkdir()
    for name in ("my lists/seeds.txt", "filter.txt", "ca.pem"):
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path / "my lists")
    found = read("seeds = ['my lists\\seeds.txt', 'a.com']\nurlfilter = 'filter.txt'\nca_file = './ca.pem'").values
    assert found == {
        "seeds": (str(tmp_path / "my lists/seeds.txt"), "a.com"),
        "urlfilter": str(tmp_path / "filter.txt"),
        "ca_file": str(tmp_path / "ca.pem"),
    }
    assert read("seeds = 'my lists'").values["seeds"] == (os.getcwd(),)


@pytest.mark.parametrize("name", [file.stem for file in (PROJECT / "settings").glob("*.toml")])
def test_a_shipped_profile_is_found_from_any_folder_and_names_the_crawl(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for reference in (name, f"{name}.toml", f"settings/{name}.toml"):
        options = read_sources({"profile": reference, "contact": "ann@example.com"}, {}).options()
        assert (options.profile, options.crawl) == (name, name)


def test_a_settings_folder_of_ones_own_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings/docs.toml").write_text("depth = 7")
    assert load_profile("docs").values == {"depth": 7}
    with pytest.raises(UsageError, match='Did you mean "broad"'):
        load_profile("braod")
