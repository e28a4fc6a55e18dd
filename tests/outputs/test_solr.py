"""`index` against a real Solr."""

from urllib.parse import quote

import pytest
from outputs.index_scenarios import COMMON, Stage
from search_servers import Solr, call

from fixtures.witness import Reply, page

# The fields and types of Nutch's schema.xml that we send to, in a core whose schema cannot be changed.
NUTCH_CORE = {
    "solrconfig.xml": """<config><luceneMatchVersion>10.0</luceneMatchVersion>
        <schemaFactory class="ClassicIndexSchemaFactory"/>
        <requestHandler name="/select" class="solr.SearchHandler"/></config>""",
    "schema.xml": """<schema name="nutch" version="1.6"><uniqueKey>id</uniqueKey>
        <fieldType name="string" class="solr.StrField"/>
        <fieldType name="float" class="solr.TrieFloatField"/>
        <fieldType name="date" class="solr.TrieDateField"/>
        <fieldType name="url" class="solr.TextField">
            <analyzer><tokenizer class="solr.StandardTokenizerFactory"/></analyzer></fieldType>
        <field name="id" type="string" required="true"/><field name="lang" type="string"/>
        <field name="segment" type="string" indexed="false"/><field name="digest" type="string" indexed="false"/>
        <field name="boost" type="float" indexed="false"/><field name="tstamp" type="date" indexed="false"/>
        <field name="host" type="url" stored="false"/><field name="url" type="url"/>
        <field name="content" type="url"/><field name="title" type="url"/>
        <field name="anchor" type="url" multiValued="true"/><field name="type" type="string" multiValued="true"/>
        </schema>""",
}


class SolrStage(Stage):
    def documents(self, url):
        return call(f"{url}/select?q=*:*&rows=1000")["response"]["docs"]

    def first_for(self, url, words):
        return call(f"{url}/select?q={quote(words)}")["response"]["docs"][0]["id"]

    def empty(self, url):
        call(f"{url}/update?commit=true", {"delete": {"query": "*:*"}})

    def strict(self, name):
        url = self.server.new(name)
        call(f"{url}/schema", {"add-field": {"name": "price", "type": "pfloat"}})
        return url


def takes_over_a_nutch_core(stage, product, site):
    url = stage.server.new("nutch", NUTCH_CORE)
    left_by_nutch = ["/", "/gone", "/noindex", "/not-reached"]
    call(f"{url}/update?commit=true", [{"id": site.url(target), "title": "Stale"} for target in left_by_nutch])
    site["/"] = page("/gone", "/noindex", "/new", head='<meta name="description" content="Home">')
    site["/noindex"] = Reply('<meta name="robots" content="noindex"><p>Hidden')
    site.leaves("/new")
    product.crawl(site.url())
    assert "they are left out: description." in stage.index(url)
    titles = {target: document["title"] for target, document in stage.held(url).items()}
    assert titles == {"/": "Page", "/new": "Page", "/not-reached": "Stale"}
    assert "nothing sent" in stage.index(url)
    assert "a core that exists" in stage.index(f"{stage.server.origin}/solr/misspelt", code=1)


@pytest.mark.slow
def test_solr_is_kept_current_through_changes_rejections_and_failures(home, tmp_path):
    with Solr() as server:
        SolrStage(server, "solr", home, tmp_path).play(takes_over_a_nutch_core, *COMMON)
