"""A conf folder becomes a profile."""

import re

import pytest
from product import PROJECT

from crawlproject.config.profile import load_profile
from crawlproject.errors import UsageError
from crawlproject.nutch.conf import Conversion, site_file
from crawlproject.nutch.counterparts import LACKING, PLUGINS
from fixtures.witness import page

STOCK = {"delay": 5, "interval": "30d"}


def xml(properties):
    rows = "".join(f"<property><name>{k}</name><value>{v}</value></property>\n" for k, v in properties.items())
    return f'<?xml version="1.0"?>\n<configuration>\n{rows}</configuration>\n'


def convert(folder, properties):
    (folder / "nutch-site.xml").write_text(xml(properties))
    return Conversion(site_file(folder))


@pytest.mark.parametrize(
    ("properties", "options"),
    [
        ({}, {}),
        ({"http.agent.name": "Old Bot", "http.agent.email": "a@b.test"},
         {"agent": "Old Bot", "contact": "a@b.test", "scope": "any"}),
        ({"db.ignore.external.links": "TRUE", "db.ignore.external.links.mode": "byDomain"}, {"scope": "domain"}),
        ({"fetcher.server.delay": "${mine}", "mine": "0.5"}, {"delay": 0.5}),
        ({"fetcher.threads.per.queue": "4", "fetcher.server.delay": "9"}, {"host_concurrency": 4, "delay": 0}),
        ({"fetcher.threads.fetch": "50", "http.timeout": "2500", "db.fetch.interval.default": "3600"},
         {"concurrency": 50, "timeout": 2.5, "interval": 3600}),
        ({"http.content.limit": "65536"}, {"max_bytes": 65536}),
        ({"http.content.limit": "-1"}, {}),
        ({"scoring.depth.max": "3"}, {}),
        ({"scoring.depth.max": "3", "plugin.includes": "protocol-selenium|\n  scoring-(opic|depth)"},
         {"depth": 2, "render": "always"}),
        ({"http.proxy.host": "p.test", "http.proxy.port": "3128"}, {"proxy": "http://p.test:3128"}),
        ({"http.proxy.host": "p.test", "http.proxy.port": "1080", "http.proxy.type": "SOCKS"},
         {"proxy": "socks5://p.test:1080"}),
    ],
)  # fmt: skip
def test_properties_become_options(tmp_path, properties, options):
    assert convert(tmp_path, properties).options == STOCK | options


def test_what_is_left_is_named_and_no_secret_is_shown(tmp_path):
    conversion = convert(
        tmp_path,
        {"http.proxy.host": "p.test", "http.proxy.port": "80", "http.proxy.username": "ann",
         "http.proxy.password": "sesame", "solr.auth.password": "sesame", "http.timeout": "soon",
         "plugin.includes": "protocol-http|index-(basic|geoip)|acme"},
    )  # fmt: skip
    notes = "\n".join(conversion.notes)
    assert [word for word in ("solr.auth.password", "http.timeout", "index-geoip", "acme") if word not in notes] == []
    assert "sesame" not in notes + conversion.profile()
    assert conversion.options["proxy"] == "http://ann:${NUTCH_PROXY_PASSWORD}@p.test:80"


def test_the_site_file_beats_what_it_includes_and_the_default_file(tmp_path):
    (tmp_path / "nutch-default.xml").write_text(xml({"fetcher.server.delay": 2, "http.agent.name": "A", "x": 1}))
    (tmp_path / "more.xml").write_text(xml({"http.agent.name": "B", "db.fetch.interval.default": 60}))
    (tmp_path / "nutch-site.xml").write_text(
        '\r\n<?xml version="1.0" encoding="UTF-8"?>\r\n<configuration xmlns:xi="http://www.w3.org/2001/XInclude">'
        '<xi:include href="more.xml"/><property><name> http.agent.name </name><value>\r\n C </value></property>'
        "</configuration>",
        encoding="utf-16",
    )
    assert Conversion(site_file(tmp_path)).options == {"agent": "C", "delay": 2, "interval": 60}


def test_filters_that_are_lists_become_include_and_exclude(tmp_path):
    lists = {
        "domain": "# ours\na.test\n",
        "prefix": "https://\n",
        "suffix": "+IP\n.zip\n",
        "domaindenylist": "x.a.test",
    }
    for kind, content in lists.items():
        (tmp_path / f"{kind}-urlfilter.txt").write_text(content)
    options = convert(tmp_path, {"plugin.includes": f"urlfilter-({'|'.join(lists)})"}).options
    passing = ["https://a.test/", "https://www.a.test/?f=a.zip"]
    others = ["http://a.test/", "https://ba.test/", "https://a.test/A.ZIP?x", "https://x.a.test/"]
    included = [url for url in passing + others if re.search(options["include"][0], url)]
    assert [url for url in included if not any(re.search(rule, url) for rule in options["exclude"])] == passing


def test_broken_xml_is_named_by_its_line(tmp_path):
    with pytest.raises(UsageError, match=r"nutch-site\.xml, line 4: "):
        convert(tmp_path, {"a": "1", "b": "R&D"})


def test_the_profile_crawls_as_nutch_did(product, site, tmp_path):
    site["/"] = page(*site.leaves("/a", "/private/a"))
    conf = tmp_path / "conf"
    conf.mkdir()
    properties = {"http.agent.name": "OldBot", "fetcher.server.delay": "0.2", "http.accept.language": "id"}
    (conf / "nutch-site.xml").write_text(xml(properties | {"mapreduce.job.reduces": "4"}))
    (conf / "regex-urlfilter.txt").write_text("-/private/\n+.\n")
    result = product.run("import-nutch", ".", cwd=tmp_path)
    assert "mapreduce.job.reduces" in result.err
    (tmp_path / "old.toml").write_text(result.out)
    product.crawl(site.url(), profile=tmp_path / "old.toml", delay=None)
    assert site.pages() == ["/", "/a"]
    assert (site.hits[-1].headers["User-Agent"], site.hits[-1].headers["Accept-Language"]) == ("OldBot", "id")
    assert min(site.gaps()) >= 0.19


def test_httpclient_auth_becomes_a_login_and_basic_auth_without_its_passwords(tmp_path, monkeypatch):
    (tmp_path / "httpclient-auth.xml").write_text("""<auth-configuration>
      <credentials authMethod="formAuth" loginUrl="https://www.wiki.test/Login.aspx" loginFormId="f">
        <loginPostData><field name="c$LoginUser$UserName" value="ann"/>
          <field name="c$LoginUser$Kennwort" value="hunter2"/>
        </loginPostData><removedFormFields><field name="c$Remember"/></removedFormFields></credentials>
      <credentials username="bob" password="hunter3"><default/><authscope host="files.test" port="80"/>
        <authscope host="old.test" scheme="NTLM"/></credentials></auth-configuration>""")
    conversion = convert(tmp_path, {})
    notes = "\n".join(conversion.notes)
    assert "hunter" not in conversion.profile() + notes
    assert all(word in notes for word in ("NUTCH_PASSWORD_2", "NTLM", "default", "removedFormFields"))
    (tmp_path / "old.toml").write_text(conversion.profile())
    monkeypatch.setenv("NUTCH_PASSWORD", "one")
    monkeypatch.setenv("NUTCH_PASSWORD_2", "two")
    hosts = load_profile(str(tmp_path / "old.toml")).values["hosts"]
    assert hosts.keys() == {"wiki.test", "files.test"}
    assert hosts["wiki.test"].login.url == "https://www.wiki.test/Login.aspx"
    assert hosts["wiki.test"].login.fields == {"c$LoginUser$UserName": "ann", "c$LoginUser$Kennwort": "one"}
    assert hosts["files.test"].basic_auth == "bob:two"


def test_index_fields_and_normaliser_rules_are_carried_over(tmp_path):
    rule = "<regex><pattern>#.*</pattern><substitution/></regex>"
    (tmp_path / "regex-normalize.xml").write_text(f"<regex-normalize>{rule}</regex-normalize>")
    conversion = convert(
        tmp_path,
        {"plugin.includes": "parse-(html|metatags)|index-(more|metadata|static)|headings|language-identifier"
                            "|urlnormalizer-regex|scoring-link",
         "metatags.names": "Keywords, dc.title, robots",
         "index.parse.md": "metatag.keywords,metatag.dc.title,metatag.x",
         "index.static": "collection:docs intranet, home:https://a.test/", "db.ignore.external.links": "true"},
    )  # fmt: skip
    (tmp_path / "old.toml").write_text(conversion.profile())
    values = load_profile(str(tmp_path / "old.toml")).values
    assert values["index_meta"] == ("keywords", "dc.title")
    assert values["index_static"] == ("collection=docs", "collection=intranet", "home=https://a.test/")
    assert values["url_rewrite"] == str(tmp_path / "regex-normalize.xml")
    assert [note.partition(":")[0] for note in conversion.notes] == ["regex-normalize.xml", "scoring-link"]


def test_the_docs_name_every_plugin_with_its_counterpart():
    rows = re.findall(r"^\| (`.*?) \| (.*) \|$", (PROJECT / "docs/reference/nutch.md").read_text(), re.M)
    counterparts = {name: ours for theirs, ours in rows for name in re.findall(r"`(.*?)`", theirs)}
    assert PLUGINS - counterparts.keys() == set()
    assert {name for name in PLUGINS if counterparts[name].startswith("None")} == LACKING
