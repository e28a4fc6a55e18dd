"""The `markdown` and `chunks` exports."""

import json
import re
from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproject.model import Document
from crawlproject.outputs.chunks.chunk import chunks_of
from crawlproject.outputs.export.folder import path_for
from crawlproject.policy.urls import normalize
from fixtures.witness import Reply, page, prose

URL = "http://a.test/guide"


def chunks(markdown, size=2000, headings=(), title="Guide", content_type=None):
    fields = dict.fromkeys(("description", "lang", "fetched_at", "digest", "fields", "metadata"))
    fields["content_type"] = content_type
    document = Document(URL, title, "", depth=0, rendered=False, markdown=markdown, headings=headings, **fields)
    return list(chunks_of(document, size))


def test_a_chunk_never_crosses_a_heading_and_a_comment_in_code_is_none():
    markdown = "Intro.\n\n# A\n\n## B\n\nb\n\n```sh\n# no heading\n\nls\n```\n\n## C\n\nc"
    headings = [{"level": 1, "text": "A", "id": "a"}, {"level": 2, "text": "B", "id": "b é"}]
    assert [(chunk.url, chunk.headings, chunk.text) for chunk in chunks(markdown, headings=headings)] == [
        (URL, [], "Intro."),
        (f"{URL}#b%20%C3%A9", ["A", "B"], "## B\n\nb\n\n```sh\n# no heading\n\nls\n```"),
        (f"{URL}#a", ["A", "C"], "## C\n\nc"),
    ]


def test_each_part_of_long_code_is_fenced_and_each_part_of_a_table_has_its_head():
    code = chunks("```py\n" + "    step()\n" * 30 + "```", 100)
    assert all(re.fullmatch(r"```py\n(    step\(\)\n)+```", chunk.text) for chunk in code)
    assert (sum(chunk.text.count("step") for chunk in code), len({chunk.id for chunk in code})) == (30, len(code))
    table = chunks("| a | b |\n| --- | --- |\n" + "\n".join(f"| {n} | x |" for n in range(30)), 100)
    assert {chunk.text[:24] for chunk in table} == {"| a | b |\n| --- | --- |\n"}


def test_only_a_changed_chunk_gets_another_id():
    before, after = ({chunk.id for chunk in chunks(text)} for text in ("# A\na\n# B\nb", "New.\n# A\na\n# B\nedited"))
    assert (len(before & after), len(after)) == (1, 3)


def test_an_id_does_not_depend_on_the_title():
    assert chunks("Text.", title="One")[0].id == chunks("Text.", title="Two")[0].id


def test_an_edit_of_a_long_section_changes_only_the_chunks_beside_it():
    paragraphs = [f"{prose(str(n), 10 + n * 7 % 50)}." for n in range(200)]
    before = {chunk.id for chunk in chunks("\n\n".join(paragraphs), 1000)}
    assert len(before) > 50
    for place in range(0, 200, 9):
        edited = [*paragraphs[:place], f"{prose(f'new{place}', 45)}.", *paragraphs[place:]]
        assert 1 <= len({chunk.id for chunk in chunks("\n\n".join(edited), 1000)} - before) <= 3


@pytest.mark.parametrize("size", [400, 550, 700, 1000])
def test_a_term_stays_with_its_definition_and_a_lead_in_with_its_code(size):
    terms = [f"`knob_{n}`\n\nSets knob {n}. {prose(str(n), 30)}." for n in range(8)]
    steps = [f"{prose(f's{n}', 25)}. For example:\n\n```\nstep({n})\n{prose(f'c{n}', 15)}\n```" for n in range(8)]
    texts = [chunk.text for chunk in chunks("\n\n".join([*terms, *steps]), size)]
    assert [unit for unit in (*terms, *steps) if not any(unit in text for text in texts)] == []


def test_the_title_of_a_box_is_no_heading_and_a_name_is_no_chunk():
    headings = [{"level": 2, "text": "Steps", "id": "steps"}, {"level": 3, "text": "Note", "id": None}]
    markdown = "Acme docs\n\n## Empty\n\n## Steps\n\n### Note\n\nTake care.\n\nGo on.\n\n## End"
    assert [(c.url, c.headings, c.text) for c in chunks(markdown, headings=headings)] == [
        (f"{URL}#steps", ["Steps"], markdown)
    ]


def test_links_give_way_to_their_words_but_code_stays():
    markdown = (
        "[![A cat](http://a.test/c.png)](http://a.test/) [`x[0]`](/y_(z)) `f[i](x)` \\[a](b)\n\n```\ng[i](x)\n```"
    )
    assert chunks(markdown)[0].text == "A cat `x[0]` `f[i](x)` \\[a](b)\n\n```\ng[i](x)\n```"


def test_a_pdfs_chunks_name_their_pages():
    markdown = "<!-- page 1 -->\n\n# A\n\nOne.\n\n<!-- page 2 -->\n\nTwo.\n\n# B\n\n<!-- page 4 -->\n\nFour."
    assert [(c.url, c.headings, c.text) for c in chunks(markdown, content_type="application/pdf")] == [
        (f"{URL}#page=1", ["A"], "# A\n\nOne."),
        (f"{URL}#page=2", ["A"], "Two."),
        (f"{URL}#page=4", ["B"], "Four."),
    ]


def test_a_heading_that_holds_the_whole_page_is_not_repeated_in_each_chunk():
    words = prose("minutes", 5000)
    found = chunks(f"# {words}", headings=[{"level": 1, "text": words, "id": None}], title=words)
    assert " ".join(chunk.text for chunk in found) == f"# {words}"
    assert max(len(chunk.title + chunk.headings[0]) for chunk in found) <= 1200


@given(
    st.lists(st.sampled_from(["word ", "x" * 70, ". ", "\n", "\n\n", "```", "| a |\n|-|\n", "語。"])),
    st.integers(20, 99),
)
def test_any_markdown_gives_chunks_that_fit_and_lose_no_word(parts, size):
    texts = [chunk.text for chunk in chunks("".join(parts), size)]
    assert all(0 < len(text) <= size for text in texts)
    assert re.sub("[^wordx語]", "", "".join(texts)) == re.sub("[^wordx語]", "", "".join(parts))


@given(st.lists(st.sampled_from(["/", "..", "%2e%2e%2f", "%5C", "CON", "nul.txt", "é" * 99, ":", "%00", " ", "?a=/"])))
def test_any_url_gives_a_short_path_that_is_safe_everywhere(parts):
    path = path_for(normalize("http://[::1]:8/" + "".join(parts)))
    assert all(
        re.fullmatch(r"[\w-]+(\.[\w-]+)*", part) and not PureWindowsPath(part).is_reserved() for part in path.parts
    )
    assert len(str(path).encode()) < 230


def test_both_exports_of_a_crawl(product, site, tmp_path):
    site["/"] = page("/A", "/a")
    for name in "Aa":
        site[f"/{name}"] = Reply(f'<title>x\n---\n"{name}"</title><h1 id="top">Top {name}</h1><p>{prose(name, 90)}')
    product.crawl(site.url())
    product.command("export", "--format", "markdown", "--output", tmp_path / "out")
    assert len({str(path).lower() for path in tmp_path.rglob("*.md")}) == 3
    _, front, body = (tmp_path / "out" / path_for(site.url("/A"))).read_text().split("---\n")
    assert (front.splitlines()[0], body.split("\n")[1]) == (f'url: "{site.url("/A")}"', "# Top A")
    lines = product.command("export", "--format", "chunks", "--chunk-size", 200).splitlines()
    ours = [chunk for chunk in map(json.loads, lines) if chunk["url"] == site.url("/a#top")]
    assert {(*chunk["headings"], len(chunk["text"]) <= 200) for chunk in ours} == {("Top a", True)}
    product.run("export", "--crawl", product.name, "-o", tmp_path / "pages.xlsx").refused(2, "format")
    product.run("export", "--crawl", product.name, "--format", "chunks", "--chunk-size", "x").refused(2, "whole number")
