"""A crawldb dump becomes a crawl's URLs."""

import gzip
import json
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproject.model import Status
from crawlproject.nutch.dates import moment_of
from crawlproject.nutch.dump import Dump
from fixtures.witness import page

PAST, FUTURE = "Wed Jan 01 00:00:00 UTC 2020", "Sat Jan 01 00:00:00 CET 2050"
NOW = 1_800_000_000
HEADER = (
    "Url,Status code,Status name,Fetch Time,Modified Time,Retries since fetch,Retry interval seconds,"
    "Retry interval days,Score,Signature,Metadata\n"
)
URL = "http://a.test/x,y;z"
METADATA = {"_pst_": "moved(12), lastModified=0: http://a.test/new", "_depth_": 3, "team": 'the "A" team'}
PAIRS = "".join(f"{key}:{value}|||" for key, value in METADATA.items())
CSV = f'"{URL}",5,"db_redir_perm",{PAST},{PAST},0,86400.0,1.0,0.5,"null","{PAIRS}"\n'


def record(url, name="db_unfetched", due=PAST, **metadata):
    fields = {"statusName": name, "fetchTime": due, "retryIntervalSeconds": 86400, "score": 0.5, "metadata": metadata}
    return json.dumps({"url": url, **fields}) + "\n"


def read(tmp_path, content):
    (file := tmp_path / "part-r-00000").write_bytes(content.encode() if isinstance(content, str) else content)
    complaints = []
    return list(Dump([file], complaints.append).rows(NOW)), [text.removeprefix(str(file)) for text in complaints]


JSON = record(URL, "db_redir_perm", **METADATA)
FORMS = {
    "json": JSON,
    "json from PowerShell": JSON.replace("\n", "\r\n\r\n").encode("utf-16"),
    "json, gzipped": gzip.compress(JSON.encode()),
    "csv": HEADER + CSV,
    "csv parts, joined": "\ufeff" + HEADER + HEADER + CSV,
    "csv without a header": CSV,
    "csv of old versions": HEADER.replace(",", ";")
    + f'"{URL}";5;"db_redir_perm";{PAST};{PAST};0;86400.0;1.0;0.5;"null";"{PAIRS}"\n',
    "csv with a line end in its metadata": HEADER + CSV.replace('|||"\n', '|||_x_:one\ntwo|||"\n'),
    "csv from a spreadsheet": "Score\tURL\tStatus code\tFetch Time\tRetry interval seconds\tMetadata\r\n"
    + f"0.5\t{URL}\t5\t2020-01-01 00:00\t86400\t{PAIRS}\r\n",
    "plain": f"{URL}\tVersion: 7\nStatus: 5 (db_redir_perm)\nFetch time: {PAST}\nModified time: {PAST}\n"
    "Retries since fetch: 0\nRetry interval: 86400 seconds (1 days)\nScore: 0.5\nSignature: null\nMetadata: \n "
    + "".join(f"\t{key}={value}\n" for key, value in METADATA.items()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_dump_gives_the_same_row(tmp_path, form):
    [row], complaints = read(tmp_path, FORMS[form])
    assert (row.url, row.status, row.redirect_to) == (URL, Status.REDIRECTED, "http://a.test/new")
    assert (row.due, row.fetched_at, row.interval) == (1577836800, 1577836800 - 86400, 86400)
    assert (row.depth, row.score, row.metadata, complaints) == (2, 0.5, {"team": 'the "A" team'}, [])


@pytest.mark.parametrize(
    ("zone", "offset"), [("UTC", "Z"), ("CEST", "+02"), ("PST", "-08"), ("GMT+05:45", "+05:45"), ("-03", "-03")]
)
def test_javas_dates(zone, offset):
    assert (
        moment_of(f"Thu Feb 29 13:04:05 {zone} 2024") == datetime.fromisoformat(f"20240229T130405{offset}").timestamp()
    )


def test_bad_lines_are_named_and_the_rest_are_read(tmp_path):
    lines = [
        JSON[:40] + "\n", record("ftp://ann:sesame@a.test/"), record(URL), record(URL, "db_new"), "\n",
        record(URL, "db_gone", "soon"), '{"url": "' + "a" * 3_000_000 + '"}\n', record(URL),
    ]  # fmt: skip
    rows, complaints = read(tmp_path, "".join(lines))
    assert len(rows) == 2
    assert [text.partition(":")[0] for text in complaints] == [f", line {n}" for n in (1, 2, 4, 6, 7)]
    assert "sesame" not in complaints[1]


VALUES = st.none() | st.floats() | st.integers() | st.text(max_size=5) | st.lists(st.none(), max_size=1)


@given(st.sampled_from([*json.loads(JSON), "_depth_", "_rs_", "_pst_"]), VALUES)
def test_a_strange_value_gives_a_row_or_a_complaint(tmp_path, name, value):
    fields = json.loads(JSON)
    (fields["metadata"] if name[0] == "_" else fields)[name] = value
    rows, complaints = read(tmp_path, json.dumps(fields))
    assert len(rows) + len(complaints) == 1


def test_a_crawl_carries_on_where_nutch_stopped(product, site, foreign, tmp_path):
    site.leaves("/done", "/stale", "/new", "/seed")
    site["/waiting"] = page("/new", "/done", foreign.url("/"))
    (tmp_path / "part-r-00000").write_text(
        record(site.url("/done"), "db_fetched", FUTURE)
        + record(site.url("/stale"), "db_fetched", team="a")
        + record(site.url("/seed"), "db_notmodified", FUTURE)
        + "{broken\n"
    )
    (tmp_path / "part-r-00001.gz").write_bytes(
        gzip.compress(
            (
                record(site.url("/waiting"), due=FUTURE)
                + record(site.url("/lost"), "db_gone", FUTURE)
                + record(site.url("/copy"), "db_duplicate", FUTURE)
                + record(site.url("/old"), "db_redir_perm", FUTURE, **METADATA)
            ).encode()
        )
    )
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part-r-00000.crc").write_bytes(b"crc\0")
    product.command("inject", site.url("/seed"))
    result = product.run("import-nutch", tmp_path, "--crawl", product.name)
    assert result.code == 0
    assert "part-r-00000, line 4" in result.err
    product.crawl()
    assert (sorted(site.pages()), foreign.hits) == (["/new", "/stale", "/waiting"], [])
    rows = product.urls()
    assert rows[site.url("/lost")]["status"] == "gone"
    assert product.documents()[site.url("/stale")]["metadata"] == {"team": "a"}
    product.command("import-nutch", tmp_path)
    assert product.urls() == rows
    counts = product.rows("status")[0]["counts"]
    assert (counts["fetched"], counts["notmodified"], counts["duplicate"]) == (4, 1, 1)


def test_a_private_address_that_a_public_site_merely_linked_to_stays_out_of_scope(product, site, tmp_path):
    (dump := tmp_path / "dump").write_text(record(site.url("/admin")) + record("http://a.test/", "db_fetched", FUTURE))
    product.command("import-nutch", dump)
    assert product.urls()[site.url("/admin")]["reason"] == "scope"
    dump.write_text(record(site.url("/admin")))
    product.command("import-nutch", dump)
    assert product.urls()[site.url("/admin")]["status"] == "unfetched"


def test_what_is_no_dump_is_refused_and_a_damaged_one_is_an_error(product, tmp_path):
    (tmp_path / "crawldb/current").mkdir(parents=True)
    (tmp_path / "seeds.txt").write_text("http://a.test/\n")
    for name in ("crawldb", "seeds.txt", "missing"):
        result = product.run("import-nutch", tmp_path / name, "--crawl", product.name)
        assert (result.code, "readdb" in result.err) == (2, True)
    whole = gzip.compress("".join(record(f"http://a.test/{n}") for n in range(500)).encode())
    (tmp_path / "cut.gz").write_bytes(whole[:-100])
    result = product.run("import-nutch", tmp_path / "cut.gz", "--crawl", product.name)
    assert (result.code, "cut short" in result.err) == (1, True)
    assert len(product.urls()) > 300
