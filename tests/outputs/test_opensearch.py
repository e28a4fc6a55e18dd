"""`index` against a real OpenSearch, which also stands in for Elasticsearch."""

import json
from urllib.parse import quote

import pytest
from outputs.index_scenarios import COMMON, Stage
from outputs.relay import Relay
from search_servers import OpenSearch, call


class OpenSearchStage(Stage):
    def documents(self, url):
        hits = call(f"{url}/_search?size=1000")["hits"]["hits"]
        assert all(hit["_id"] == hit["_source"]["id"] or len(hit["_source"]["id"]) > 512 for hit in hits)
        return [hit["_source"] for hit in hits]

    def first_for(self, url, words):
        return call(f"{url}/_search?q={quote(words)}")["hits"]["hits"][0]["_id"]

    def nearest(self, url, vector):
        """By a script, since conda-forge's build lacks the k-NN plugin."""
        loop = "for (int i = 0; i < params.v.length; i++) { sum += params.v[i] * params._source.vector[i] }"
        script = {"source": f"double sum = 1; {loop} return sum", "params": {"v": vector}}
        query = {"script_score": {"query": {"match_all": {}}, "script": script}}
        return call(f"{url}/_search?size=1", {"query": query})["hits"]["hits"][0]["_source"]["url"]

    def empty(self, url):
        call(url, method="DELETE")

    def strict(self, name):
        url = self.server.new(name)
        call(url, {"mappings": {"dynamic": "strict", "properties": {"price": {"type": "float"}}}}, "PUT")
        return url


def sends_again_the_items_that_were_put_off(stage, product, site):
    call(stage.server.new("behind"), {"aliases": {"alias": {}}}, "PUT")
    targets = site.tree(4)
    product.crawl(site.url())

    def put_off_the_first(request):
        if not request.path.endswith("/_bulk"):
            return None
        relay.meddle = lambda request: None
        request.body = request.body.split(b"\n", 2)[2]
        answer = json.loads(request.pass_on()[1])
        answer["items"].insert(0, {"index": {"status": 429, "error": {"reason": "rejected execution"}}})
        return 200, json.dumps(answer).encode()

    with Relay(stage.server.port) as relay:
        relay.meddle = put_off_the_first
        assert "4 documents sent, 0 deleted." in stage.index(f"{relay.origin}/alias")
    assert [request.body.count(b"\n") // 2 for request in relay.requests if request.path.endswith("/_bulk")] == [3, 1]
    assert set(stage.held(stage.server.new("behind"))) == set(targets)
    assert "must be lowercase" in stage.index(stage.server.new("Upper"), code=1)
    call(refusing := stage.server.new("refusing"), {"mappings": {"properties": {"url": {"type": "long"}}}}, "PUT")
    assert "has accepted no document" in stage.index(refusing, code=1)


@pytest.mark.slow
def test_opensearch_is_kept_current_through_changes_rejections_and_failures(home, tmp_path):
    with OpenSearch() as server:
        OpenSearchStage(server, "elasticsearch", home, tmp_path).play(sends_again_the_items_that_were_put_off)
        OpenSearchStage(server, "opensearch", home, tmp_path).play(*COMMON)
