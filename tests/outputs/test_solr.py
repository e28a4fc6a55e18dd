"""`index` against a real Solr."""

from urllib.error import HTTPError
from urllib.parse import quote

import pytest
from outputs.index_scenarios import COMMON, Stage
from outputs.test_follow import commit
from product import eventually
from search_servers import Solr, SolrCloud, call

from fixtures.witness import Reply, page, prose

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

    def nearest(self, url, vector):
        query = quote(f"{{!knn f=vector topK=10}}{vector}")
        return call(f"{url}/select?q={query}")["response"]["docs"][0]["url"]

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


def replaces_the_urls_that_nutch_spells_otherwise(stage, product, site):
    url = stage.server.new("spellings", NUTCH_CORE)
    left_by_nutch = ["/l?a%5B0%5D=b%7Cc", "/x/y", "/p/q", "/gone%5B1%5D", "/broken/link", "/kept%7C"]
    call(f"{url}/update?commit=true", [{"id": site.url(target), "title": "Stale"} for target in left_by_nutch])
    ours = site.leaves("/l?a[0]=b|c", "/x//y", "/p//q", "/p/q")
    site["/"] = page(*ours, "/gone[1]", "/broken//link")
    product.crawl(site.url())
    stage.index(url)
    titles = {target: document["title"] for target, document in stage.held(url).items()}
    assert titles == dict.fromkeys(["/", *ours], "Page") | {"/broken/link": "Stale", "/kept%7C": "Stale"}
    assert "nothing sent" in stage.index(url)


@pytest.mark.slow
def test_solr_is_kept_current_through_changes_rejections_and_failures(home, tmp_path):
    with Solr() as server:
        SolrStage(server, "solr", home, tmp_path).play(
            takes_over_a_nutch_core, replaces_the_urls_that_nutch_spells_otherwise, *COMMON
        )


NO_COMMITS = """<updateRequestProcessorChain name="no-commits" default="true">
    <processor class="solr.IgnoreCommitOptimizeUpdateProcessorFactory"/>
    <processor class="solr.DistributedUpdateProcessorFactory"/><processor class="solr.RunUpdateProcessorFactory"/>
    </updateRequestProcessorChain></config>"""


def found(url, query="*:*"):
    return call(f"{url}/select?q={quote(query)}&rows=1000", user="search")["response"]["docs"]


def is_secured(url):
    try:
        call(f"{url}/schema")
    except HTTPError as error:
        return error.code == 401
    return False


@pytest.mark.slow
def test_solrcloud_takes_documents_without_commits_and_from_a_user_with_the_index_role(product, site, crawl, tmp_path):
    product.name = crawl.name
    site["/"] = page("/1", "/2", body="<b>7</b>")
    site["/1"] = site["/2"] = lambda hit: Reply(f"<title>{hit.target[1]}</title><b>soon</b>{prose(hit.target)}")
    (profile := tmp_path / "profile.toml").write_text('[fields]\nwhen = "b::text"\n')
    product.crawl(site.url(), profile=profile)

    def index(url, user=None, code=0):
        product.env |= {"CRAWLPROJECT_SOLR_USER": user or "", "CRAWLPROJECT_SOLR_PASSWORD": user or ""}
        result = product.run("index", "--solr", url, "--crawl", product.name)
        assert result.code == code, result.err
        return result.err

    with SolrCloud() as cloud:
        config = cloud.default_file("solrconfig.xml").replace("${update.autoCreateFields:true}", "false")
        fixed = cloud.new("fixed", {"solrconfig.xml": config.replace("</config>", NO_COMMITS)})
        guessing = cloud.new("guessing")
        assert index(fixed).count("refuses commits") == 1
        assert "nothing sent" in index(fixed)
        call(f"{fixed}/schema", {"delete-field": {"name": "lang"}})
        cloud.secure()
        eventually(lambda: is_secured(fixed))

        assert "CRAWLPROJECT_SOLR_PASSWORD" in index(guessing, "search", code=1)
        said = index(guessing, "index")
        assert "3 documents sent, 0 deleted." in said
        assert "has guessed the types" in said
        assert sorted(document["title"] for document in found(guessing)) == [["1"], ["2"], ["Page"]]
        assert len(found(guessing, "when:soon")) == 2
        assert "nothing sent" in index(guessing, "index")
        assert "3 documents sent, 0 deleted." in index(guessing.replace("127.0.0.1", "localhost"), "writer")

        for number in range(600):  # more than one batch
            commit(crawl, number, lang="en")
        said = index(fixed, "index")
        assert "600 documents sent, 0 deleted." in said
        assert "they are left out: lang." in said
        eventually(lambda: len(found(fixed)) == 603)
        assert found(fixed, "title:1")[0]["type"] == ["text/html", "text", "html"]
