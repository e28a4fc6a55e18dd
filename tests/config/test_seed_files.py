"""Seeds as people type them, and seed files as people save them."""

import bz2
import contextlib
import gzip
import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproject.config.seeds import read_seeds
from crawlproject.errors import UsageError
from crawlproject.model import Seed
from crawlproject.policy.urls import normalize

A, B = "https://a.example/one", "https://b.example/two?x=1"
LIST = f"{A}\n{B}\n"

SAME_SEEDS = {
    "windows.txt": f"\ufeff# seeds\r\n\r\n  {A}  \r\n{B}\r\n\x1a",
    "old_mac.txt": f"{A}\r{B}",
    "utf16.txt": LIST.encode("utf-16"),
    "utf16_no_mark.txt": LIST.encode("utf-16-be"),
    "utf32.txt": LIST.encode("utf-32"),
    "legacy_comment.txt": f"# Société\n{LIST}".encode("cp1252"),
    "gzip.txt.gz": gzip.compress(LIST.encode("utf-16")),
    "bzip.bz2": bz2.compress(LIST.encode()),
    "joined.txt": f"\ufeffURL\n{A}\n\ufeffURL\n{B}\n",
    "titled.txt": f"My sites, March\n=====\n\n{LIST}",
    "pasted.txt": f"\u200b<{A}>\xa0\n“{B}”\n",
    "code.txt": f'"{A}",\n"{B}"\n',
    "comments.txt": f"{A}  # the first\n#{A}/old\n{B}\t# second\n",
    "one_line.txt": f"{A} {B}",
    "one_line.csv": f"{A},{B}",
    "bare.txt": "a.example/one\nb.example/two?x=1\n",
    "heading.csv": f'URL,Note\n"{A}",first\n{B},second\n,\n',
    "no_heading.csv": f"{A},first\n{B}\n",
    "one_column.csv": f'url\n"{A}"\n\n{B}\n',
    "semicolons.csv": f"Name;Website;Price\nA, Ltd;{A};1,5\nB;{B};2,5\n",
    "declared.csv": f"sep=|\nname|link\na|{A}\nb|{B}\n",
    "titles.csv": f"Our sites,,\nFrom https://tool.example,,\n,,\nid,url,note\n1,{A},\n,,\n2,{B},x\n",
    "tabs.txt": f"Name\tAddress\r\na\t{A}\r\nb\t{B}\r\n".encode("utf-16"),
    "ranked.txt": "1,a.example/one\n2,b.example/two?x=1\n",
    "two_url_columns.csv": f"referrer,url\nhttps://c.example/,{A}\nhttps://c.example/,{B}\n",
    "file_names.csv": f"a.pdf,{A}\nb.pdf,{B}\n",
    "long_notes.csv": f'url,note\n{A},"two\n# lines, ""quoted"""\n# it\'s a "comment\n{B},\n',
    "gaps.csv": f"name,url\na,{A}\nno site,\nname,url\nb,{B}\n",
    "numbers.csv": f"name,url\n#101,{A}\n#1 Bakery,{B}\n# Mill,{A}/old\n",
    "errors.csv": f"#N/A;{A}\n#REF!;{B}\n",
    "commented.csv": f"id,url\n1,{A}\n#2,{A}/old\n#Mill,{A}/older\n3,{B}\n",
    "hash_column.csv": f"#,referrer,url\n1,https://c.example/,{A}\n2,https://c.example/,{B}\n",
    "hash_heading.csv": f"# sites\n#referrer,url\nhttps://c.example/,{A}\nhttps://c.example/,{B}\n",
    "titled_hash_heading.csv": f"Sites,\n#referrer,url\nhttps://c.example/,{A}\nhttps://c.example/,{B}\n",
    "no_hash_heading.txt": f"# sites, links\n#1, the first\n{LIST}",
    "two_in_a_cell.csv": f'name,url\nMill,"{A}, {B}"\n',
    "two_lines_in_a_cell.csv": f'name,url\nMill,"{A}\n{B}"\n',
    "spaced.txt": f"url, note\n{A}, first\n{B}, second\n",
}

BAD = {
    "word.txt": (f"{A}\n\nnonsense\n", "line 3"),
    "typo_on_top.txt": (f"htp://a.example/\n{B}\n", "line 1"),
    "ftp.txt": (f"{A}\r\nftp://a.example/\r\n", "line 2"),
    "prose.txt": ("Dear all,\nhere they are\n", "line 1"),
    "note.txt": (f"{A}\n{B} the shop\n", "line 2: more words"),
    "score.txt": (f"{A}\tnutch.score=2,5\n", "line 1: nutch.score"),
    "password.txt": (f"{A}\nhttps://me:s3cret@a.example/\n", "line 2: a seed may not hold"),
    "odd_password.txt": (f"{A}\nhttps://me:s3cret/x@a.example/\n", "line 2"),
    "cell.csv": (f'url,note\n{A},"two\nlines"\nn/a,x\n', "line 4"),
    "two_bare.csv": ('name,url\nMill,"a.example/one, b.example/two"\n', "line 2: a cell seems"),
    "two_with_words.csv": (f"name,url\nMill,{A} and {B}\n", "line 2: a cell seems"),
    "open_quote.csv": (f'url,note\n{A},"5 inch\n{B},x\n', "line 2: a quotation mark"),
    "sheet.xlsx": (b"PK\x03\x04\x14\x00", "plain text or CSV"),
    "binary.txt": (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "not text"),
    "cut.gz": (gzip.compress(LIST.encode())[:-12], "cut short"),
    "endless.txt": (A + "x" * 2**20, "line 1: it is over"),
}


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_seeds([str(folder / name)]))


@pytest.mark.parametrize("name", SAME_SEEDS)
def test_a_file_gives_the_seeds_of_a_clean_one(tmp_path, name):
    assert read(tmp_path, name, SAME_SEEDS[name]) == [Seed(A), Seed(B)]


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_line(tmp_path, name):
    content, place = BAD[name]
    with pytest.raises(UsageError, match=f"{name}.*{place}") as refusal:
        read(tmp_path, name, content)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", "{0}\n{0}\n"),
        ("headed.csv", "url\n{0}\n{0}\n"),
        ("quoted.csv", '"{0}",a\n"{0}",b\n'),
        ("last.csv", "name,url\na,{0}\nb,{0}\n"),
    ],
)
def test_a_separator_inside_a_url_stays(tmp_path, name, content):
    url = "https://maps.example/@51.5,-0.1;z=3?at=a@b"
    assert read(tmp_path, name, content.format(url)) == [Seed(url)] * 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tabs.txt", f"{A}\tnutch.score=2.5\tnutch.fetchInterval=60\tteam=red ink\n"),
        ("spaces.txt", f"{A}    nutch.score=2.5 nutch.fetchInterval.fixed=60  team=red ink\n"),
        ("resaved.txt", f"{A},Nutch.Score=2.5,nutch.fetchInterval=60,team=red ink\n"),
    ],
)
def test_nutchs_pairs_reach_the_seed(tmp_path, name, content):
    assert read(tmp_path, name, content) == [Seed(A, 2.5, 60, {"team": "red ink"})]


def test_a_column_may_give_the_score(tmp_path):
    seeds = read(tmp_path, "s.csv", f"url,nutch.score,note\n{A},3,x\n{B},,y\n")
    assert seeds == [Seed(A, 3), Seed(B)]


@pytest.mark.parametrize(
    ("encoding", "path"),
    [("cp1252", "café"), ("cp1251", "Заглавная_страница"), ("cp932", "メインページの一覧です")],
)
def test_a_legacy_encoding_is_guessed_and_the_guess_is_told(tmp_path, capsys, encoding, path):
    url = f"https://a.example/{path}"
    assert read(tmp_path, "s.txt", f"{A}\n{url}\n".encode(encoding))[1].url == normalize(url)
    assert f"read as {encoding}" in capsys.readouterr().err


def test_what_is_passed_over_is_told(tmp_path, capsys):
    read(tmp_path, "s.csv", f"Spring campaign,\nname,url\na,{A}\nb,\n")
    said = capsys.readouterr().err
    assert 'line 1, which is taken for a title: "Spring campaign"' in said
    assert "The first is line 4" in said


def test_a_folder_is_read_without_its_litter(tmp_path):
    (tmp_path / "more").mkdir()
    for name in (".DS_Store", "_SUCCESS", "a.txt~", "Thumbs.db", "README.md"):
        (tmp_path / name).write_text("litter")
    (tmp_path / "a.txt").write_text(A)
    (tmp_path / "more" / "b.csv").write_text(f"url,n\n{B},1")
    assert list(read_seeds([str(tmp_path)])) == [Seed(A), Seed(B)]


@pytest.mark.parametrize(
    ("typed", "urls"),
    [
        ("example.com", ["https://example.com/"]),
        ("Bücher.example/a b", ["https://xn--bcher-kva.example/a%20b"]),
        ("localhost:8000/x", ["https://localhost:8000/x"]),
        ("localhost", ["https://localhost/"]),
        ("[::1]:8000", ["https://[::1]:8000/"]),
        ("http:/a.example", ["http://a.example/"]),
        ("http://intranet", ["http://intranet/"]),
        ("a.example?to=me@b.example", ["https://a.example/?to=me@b.example"]),
        ("https://a.example/,https://b.example/", ["https://a.example/", "https://b.example/"]),
        (f"https://archive.example/2020/{A}", [f"https://archive.example/2020/{A}"]),
    ],
)
def test_a_typed_seed(typed, urls):
    assert [seed.url for seed in read_seeds([typed])] == urls


@pytest.mark.parametrize(
    "typed", ["seeds.txt", "urls", "a.csv.gz", "./a.com", "~nobody-here/x", "localhost.txt", "x" * 5000]
)
def test_a_missing_file_is_not_taken_for_a_host(typed):
    with pytest.raises(UsageError, match="no seed file"):
        list(read_seeds([typed]))


@pytest.mark.parametrize("typed", ["a.example,b.example", "ftp://a.example/", "mailto:me@a.example", "1.5", "http://"])
def test_a_typed_seed_that_is_no_web_address_is_refused(typed):
    with pytest.raises(UsageError, match="not an http or https URL"):
        list(read_seeds([typed]))


PIECES = [A, B, "a.example", "url", "nutch.score", *'\t;,|"\n\r #=@:/é\ufeff\0', "sep=", "http://", "1"]
SEED_FILES = st.binary() | st.builds(
    lambda pieces, encoding: "".join(pieces).encode(encoding, "replace"),
    st.lists(st.sampled_from(PIECES), max_size=30),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)


@given(SEED_FILES, st.sampled_from(["s.txt", "s.csv"]))
def test_any_file_gives_normal_urls_or_a_clear_error(tmp_path, content, name):
    with contextlib.suppress(UsageError):
        assert all(normalize(seed.url) == seed.url for seed in read(tmp_path, name, content))


def test_a_pipe_serves_a_crawl_and_its_workers(product, site, tmp_path):
    targets, pipe = site.leaves("/a", "/b"), tmp_path / "pipe"
    os.mkfifo(pipe)
    product.env["TMPDIR"] = str(tmp_path)  # a forked command skips its own clearing up
    packed = gzip.compress("\n".join(map(site.url, targets)).encode())
    threading.Thread(target=pipe.write_bytes, args=(packed,), daemon=True).start()
    product.crawl(pipe, workers=2)
    assert sorted(site.pages()) == targets


def test_a_bad_line_stops_the_command_before_any_seed_is_stored(product, site, tmp_path):
    (tmp_path / "s.txt").write_text(f"{site.url()}\noops\n")
    product.start(tmp_path / "s.txt").wait().refused(2, "s.txt, line 2")
    assert site.hits == []
    assert product.name not in product.run("crawls").out


def test_a_row_that_may_be_a_comment_is_named(tmp_path, capsys):
    assert read(tmp_path, "tags.csv", f"name,url\n#bakery,{A}\nMill,{B}\n") == [Seed(B)]
    assert "left out as comments. The first is line 2." in capsys.readouterr().err


def test_a_heading_that_starts_with_a_hash_names_nutchs_columns(tmp_path):
    assert [seed.score for seed in read(tmp_path, "scores.txt", f"#url\tnutch.score\n{A}\t2.5\n")] == [2.5]
    assert [seed.score for seed in read(tmp_path, "pairs.txt", f"#url\tscore\n{A}\tnutch.score=3\n")] == [3]
