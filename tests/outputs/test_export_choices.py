"""Parquet, rows, languages, and exports of the past."""

from datetime import UTC, datetime

import duckdb
from outputs.embedder import Embedder, exported_chunks, manual, pump_site
from pyarrow.parquet import read_table

from fixtures.witness import NOT_FOUND, Reply, page, prose

ROWS = """[rows]
each = ".product"
fields = { name = "h2::text", price = ".price::text" }
"""


def test_parquet_has_typed_columns_that_duckdb_reads(product, site, foreign, tmp_path):
    pump_site(site)
    site["/old"] = Reply(f'<html lang="de"><meta property="article:published_time" content="2025-03-04">{prose("de")}')
    product.crawl(site.url(), embed=Embedder(foreign).model)
    pages, chunks = tmp_path / "pages.parquet", tmp_path / "chunks.parquet"
    product.command("export", "-o", pages)
    rows = {row["url"]: row for row in read_table(pages).to_pylist()}
    for url, document in product.documents().items():
        for column in ("markdown", "headings", "usage", "depth", "rendered"):
            assert rows[url][column] == document[column]
    assert rows[site.url("/old")]["published"] == datetime(2025, 3, 4, tzinfo=UTC)
    product.command("export", "--format", "chunks", "--lang", "EN-gb", "-o", chunks)
    nearest = duckdb.sql(f"SELECT url, headings[-1] FROM '{chunks}' ORDER BY vector[1] DESC").fetchall()
    assert (nearest[0], len(nearest)) == ((site.url("/pump#frost"), "Frost"), 3)
    assert [row["url"] for row in product.rows("export", "--lang", "de")] == [site.url("/old")]
    assert product.command("export", "--lang", "de", "--format", "warc").count("WARC-Type: response") == 1
    product.command("export", "--lang", "fr", "-o", pages)
    assert read_table(pages).num_rows == 0


def test_rows_have_a_column_for_each_field(product, site, tmp_path):
    (profile := tmp_path / "shop.toml").write_text(ROWS)
    site["/"] = page(
        body='<div class="product"><h2>=Jug</h2></div><div class="product"><h2>Mug</h2><p class="price">4</div>'
    )
    product.crawl(site.url(), profile=profile)
    rows = [{"url": site.url(), "name": "=Jug", "price": None}, {"url": site.url(), "name": "Mug", "price": "4"}]
    product.command("export", "--rows", "-o", tmp_path / "rows.parquet")
    assert product.rows("export", "--rows") == read_table(tmp_path / "rows.parquet").to_pylist() == rows
    lines = product.command("export", "--rows", "--format", "csv").splitlines()
    assert lines == ["url,name,price", f"{site.url()},'=Jug,", f"{site.url()},Mug,4"]
    product.run("export", "--rows", "--format", "warc", "--crawl", product.name).refused(2, "--rows")


def test_an_old_export_and_what_differs_since_make_todays(product, site, tmp_path):
    pump_site(site)
    site["/"], site["/secret"] = page("/pump", "/old", "/secret"), page()
    product.crawl(site.url())
    then, before = datetime.now(UTC).isoformat(), exported_chunks(product)
    site["/pump"], site["/old"] = manual(oil="every month"), NOT_FOUND
    product.crawl(site.url(), refresh="true")
    assert sorted(exported_chunks(product, "--at", then), key=str) == sorted(before, key=str)
    product.command("forget", site.url("/secret"))

    held, news = {chunk["id"]: chunk for chunk in before}, exported_chunks(product, "--since", then)
    for chunk in news:
        if not chunk.get("deleted"):
            held[chunk["id"]] = chunk
        elif "id" in chunk:
            del held[chunk["id"]]
        else:
            held = {name: each for name, each in held.items() if each["url"].partition("#")[0] != chunk["url"]}
    assert held == {chunk["id"]: chunk for chunk in exported_chunks(product)}
    assert [chunk["url"] for chunk in news if "text" in chunk] == [site.url("/pump#oil")]

    product.command("export", "--since", then, "-o", tmp_path / "news.parquet")
    deleted = {row["url"]: row["deleted"] for row in read_table(tmp_path / "news.parquet").to_pylist()}
    assert deleted == {site.url("/pump"): None, site.url("/old"): True, site.url("/secret"): True}
