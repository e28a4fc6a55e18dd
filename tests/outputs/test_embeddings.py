"""`embed`, with a server and with a real model, and chunks in a user's own vector store."""

import json
import re

import numpy as np
import pytest
from outputs.embedder import Embedder, exported_chunks, manual, pump_site
from outputs.test_follow import commit
from product import PROJECT
from provide import MODEL

from crawlproject.errors import CrawlError
from crawlproject.outputs.embed.embeddings import Embeddings
from crawlproject.outputs.embed.remote import RemoteModel
from crawlproject.outputs.index.chunked import Chunked
from crawlproject.outputs.index.follow import Reach, follow
from crawlproject.outputs.index.own import OwnOutput
from crawlproject.progress import ProgressMeter
from fixtures.witness import NOT_FOUND, Reply, prose


@pytest.fixture
def embedder(foreign):
    return Embedder(foreign)


def update(crawl, target):
    return follow(crawl, target, Reach.COMPARE, ProgressMeter("", ""))


def test_search_goes_by_meaning_and_only_an_edit_is_embedded_again(product, site, foreign, embedder):
    pump_site(site)
    product.env["CRAWLPROJECT_EMBED_KEY"] = "sesame"
    product.crawl(site.url(), embed=embedder.model)
    assert product.rows("search", "winter")[0]["passage_url"] == site.url("/pump#frost")
    assert {hit.headers["Authorization"] for hit in foreign.hits} == {"Bearer sesame"}
    embedder.embedded.clear()
    site["/pump"] = manual("Second edition", oil="every month")
    product.crawl(site.url(), embed=embedder.model, refresh="true")
    assert {len(chunk["vector"]) for chunk in exported_chunks(product)} == {8}
    assert [text.partition(".")[0] for text in embedder.embedded] == [
        "Pump > Oil\n\n## Oil\n\nChange the oil every month"
    ]

    embedder.dimension = 6
    found = product.run("search", "oil", "--crawl", product.name)
    assert (found.code, site.url("/pump") in found.out, "dimension 6" in found.err) == (0, True, True)
    assert "embedded again" in product.run("index", "--all", "--crawl", product.name).err
    assert {len(chunk["vector"]) for chunk in exported_chunks(product)} == {6}
    product.command("index", "--embed", "none")
    assert product.rows("search", "winter") == []


def test_another_model_replaces_the_vectors_only_once_it_works(crawl, foreign, embedder, capsys):
    commit(crawl, "a", "Frost.")
    first = Embeddings(crawl, embedder.model)
    update(crawl, first)
    with pytest.raises(CrawlError, match="404"):
        update(crawl, Embeddings(crawl, foreign.url("/typo#tiny")))
    assert first.count() == 1
    for model in (foreign.url("/v1#other"), embedder.model):
        assert update(crawl, Embeddings(crawl, model)).sent == 1
        assert f"is now {model}" in capsys.readouterr().err


def test_embedding_that_was_cut_short_resumes_and_pays_once_for_a_shared_text(crawl, embedder):
    for number in range(80):
        commit(crawl, number, f"Text {number % 70}.")
    embedder.refuse = lambda texts: embedder.embedded and Reply(status=401)
    with pytest.raises(CrawlError, match="CRAWLPROJECT_EMBED_KEY"):
        update(crawl, Embeddings(crawl, embedder.model))
    assert 0 < len(embedder.embedded) < 70
    embedder.refuse = lambda texts: None
    assert update(crawl, Embeddings(crawl, embedder.model)).sent == 80
    assert len(embedder.embedded) == 70


def test_a_busy_server_is_asked_again_and_a_text_that_is_too_long_goes_in_parts(embedder):
    busy = iter([Reply(status=429, headers={"Retry-After": "1"}), Reply(status=503)])
    embedder.refuse = lambda texts: next(busy, None) or (len("".join(texts)) > 500 and Reply(status=413))
    long = f"{prose('a', 200)} frost"
    short, whole = RemoteModel(embedder.model, None).embed(["Winter.", long])
    assert "".join(embedder.embedded) == f"Winter.{long}"
    assert (short[0], 0 < whole[0] < 1, round(float(np.linalg.norm(whole)), 5)) == (1, True, 1)


@pytest.mark.parametrize("data", [[], [{"embedding": "AAAA"}], [{"embedding": [None]}], [{"embedding": []}], 7])
def test_an_answer_without_vectors_is_named(site, data):
    site["/v1/embeddings"] = Reply(json.dumps({"data": data}))
    with pytest.raises(CrawlError, match="one vector of numbers"):
        RemoteModel(site.url("/v1#tiny"), None).embed(["Text."])


@pytest.mark.parametrize("model", ["http://127.0.0.1/v1", "http://me:pw@127.0.0.1/v1#m", "./no/such/folder"])
def test_a_wrong_model_is_refused_before_any_request(product, site, model):
    product.start(site.url(), embed=model).wait().refused(2, "URL#MODEL")
    assert site.hits == []


class ChunkShelf:
    chunks = True

    def __init__(self):
        self.texts, self.written = {}, []
        self.after_write = lambda chunks: None

    def write(self, chunks):
        self.written += [chunk.text for chunk in chunks]
        self.texts |= {chunk.id: chunk.text for chunk in chunks}
        return self.after_write(chunks)

    def delete(self, ids):
        for each in ids:
            self.texts.pop(each, None)


def test_a_chunk_that_arrived_just_before_a_crash_is_deleted_and_a_rejected_one_comes_again(crawl):
    shelf = ChunkShelf()
    target = Chunked(crawl, OwnOutput(shelf), None)
    kept = f"{prose('kept', 200)}."
    commit(crawl, "a", f"{kept}\n{prose('first', 200)}.")
    update(crawl, target)
    commit(crawl, "a", f"{kept}\n{prose('second', 200)}.")
    shelf.after_write = lambda chunks: 1 / 0
    with pytest.raises(CrawlError):
        update(crawl, target)
    commit(crawl, "a", f"{kept}\n{prose('third', 200)}.")
    shelf.after_write = lambda chunks: {chunks[0].id: "full"}
    assert update(crawl, target).rejected == 1
    shelf.after_write = lambda chunks: None
    assert update(crawl, target).sent == 1
    assert (sorted(shelf.texts.values()), shelf.written.count(kept)) == (sorted([kept, f"{prose('third', 200)}."]), 1)


@pytest.mark.slow
def test_the_documented_vector_store_is_kept_in_step_with_a_real_model(product, site, tmp_path):
    import lancedb

    examples = re.findall(r"```\w+\n(# (\S+)\n.*?)```", (PROJECT / "docs/reference/search.md").read_text(), re.S)
    for source, name in examples:
        (tmp_path / name).write_text(source.replace("https://docs.example.com/", site.url()))
    assert len((tmp_path / "chunks_db.py").read_text().splitlines()) < 20
    pump_site(site)
    for _ in range(2):
        flags = ["--crawl", product.name, "--delay", "0", "--render", "off", "--refresh"]
        result = product.run("run", "--profile", "docs.toml", *flags, cwd=tmp_path)
        assert result.code == 0, result.err
        site["/pump"], site["/old"] = manual(oil="every month"), NOT_FOUND
    chunks = exported_chunks(product)
    table = lancedb.connect(tmp_path / "vectors").open_table("chunks")
    ids = [row["id"] for row in table.search(chunks[1]["vector"]).limit(99).to_list()]
    assert (ids[0], sorted(ids)) == (chunks[1]["id"], sorted(chunk["id"] for chunk in chunks))
    assert product.rows("search", "freezing weather")[0]["passage_url"] == site.url("/pump#frost")


@pytest.mark.slow
def test_a_local_model_reads_the_end_of_a_long_text():
    from crawlproject.outputs.embed.local import LocalModel

    model = LocalModel(MODEL)
    start = "The committee approved the annual budget. " * 80
    cats, trains = model.embed([start + end * 40 for end in ("Cats purr. ", "Trains run on rails. ")])
    kitten, railway = model.embed_query("kitten"), model.embed_query("railway")
    assert cats @ kitten > trains @ kitten
    assert trains @ railway > cats @ railway
