"""The Markdown of office files shows their text, and large spreadsheets are read."""

import html
import io
import random
import zipfile

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from crawlproject.extract.markdown import text_as_markdown
from crawlproject.extract.parser import Parser
from crawlproject.model import Capture, UrlRow
from crawlproject.policy.office import TYPES

SPACE = "http://schemas.openxmlformats.org"
KINDS = f"{SPACE}/officeDocument/2006/relationships"
PIECES = [
    *"*_`~[]()<>!#&|\\-+=:;.$ \t", "  ", "**", "```", "~~~", "---", "1.", "a", "word", "é", "lt;", "&#60;",
    "<img src=q>", "<!-- page 2 -->", "](javascript:x)", "[a]: /b", "<1@a.bc>", "<http://a.b>", "| - |",
    "\u2028", "\r",
]  # fmt: skip
TARGETS = ["http://a.test/x", "http://a.test/) <b>", "javascript:alert(1)", " JaVaScript:x", "data:text/html,x"]
INLINES = ["{}", "{}", "<b>{}</b>", "<i>{}</i>", "<s>{}</s>", "<code>{}</code>", "<b><i>{}</i></b>", "{}<br/>"]
#: Each with the tags that it may give.
BLOCKS = {
    "<p>{}</p>": "p", "<h2>{}</h2>": "h2", "<pre>{}</pre>": "pre", "<blockquote><p>{}</p></blockquote>": "blockquote p",
    "<ul><li>{}</li><li>{}</li></ul>": "ul li p", "<ol><li><pre>{}</pre></li></ol>": "ol li pre",
    "<table><tr><th>{}</th><th>{}</th></tr><tr><td>{}</td><td>z</td></tr></table>": "table thead tbody tr th td",
}  # fmt: skip


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else None)
    return buffer.getvalue()


def book(body):
    """An e-book's XHTML says most briefly what every office format can."""
    file = zipped({
        "mimetype": TYPES["epub"],
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="b.opf"/></rootfiles></container>',
        "b.opf": '<package><manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
        '<spine><itemref idref="a"/></spine></package>',
        "a.xhtml": f"<html><body>{body}</body></html>",
    })  # fmt: skip
    return Parser("a").parse(UrlRow("", "http://h.test/"), Capture(200, [], file))


def rendered(markdown):
    """As a reader that filters nothing shows it."""
    reader = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    reader.validateLink = lambda url: True
    return LexborHTMLParser(f"<body>{reader.render(markdown)}").body


def odd_text(choose):
    return "".join(choose.choices(PIECES, k=choose.randint(1, 4)))


def odd_inlines(choose):
    forms = [*INLINES, f'<a href="{html.escape(choose.choice(TARGETS))}">{{}}</a>']
    return "".join(form.format(html.escape(odd_text(choose))) for form in choose.choices(forms, k=choose.randint(1, 4)))


def test_no_text_or_link_of_a_file_becomes_markup():
    choose = random.Random(29)
    for _ in range(400):
        form, tags = choose.choice(list(BLOCKS.items()))
        page = book(form.format(*(odd_inlines(choose) for _ in range(3))))
        shown = rendered(page.markdown)
        assert "".join(shown.text().split()) == "".join(page.text.split()), page.markdown
        allowed = {"body", "strong", "em", "s", "code", "a", "br", *tags.split()}
        assert {node.tag for node in shown.traverse()} <= allowed, page.markdown
        assert all(link.attributes["href"].startswith("http://a.test/") for link in shown.css("a")), page.markdown


def test_no_plain_text_becomes_markup():
    choose = random.Random(29)
    for _ in range(1500):
        text = odd_text(choose) + odd_text(choose)
        shown = rendered(text_as_markdown(text))
        assert "".join(shown.text().split()) == "".join(text.split()), text
        assert {node.tag for node in shown.traverse()} <= {"body", "p"}, text


def test_a_file_keeps_its_structure():
    page = book(
        '<h1>Fares</h1><p><b>Note:</b> was <s>64</s>, see <a href="http://a.test/(x)">the list</a>.</p>'
        '<ol start="3"><li>One<ul><li><code>a`b</code></li></ul></li></ol>'
        "<table><tr><th>Quay</th><th>Boats</th></tr><tr><td>a|b</td><td>4</td></tr></table>"
    )
    assert page.markdown.split("\n\n") == [
        "# Fares", "**Note**: was ~~64~~, see [the list](http://a.test/%28x%29).", "3. One", "   - `` a`b ``",
        "| Quay | Boats |\n| --- | --- |\n| a\\|b | 4 |",
    ]  # fmt: skip


def workbook(rows):
    def relation(kind, target):
        one = f'<Relationship Id="r" Type="{KINDS}/{kind}" Target="{target}"/>'
        return f'<Relationships xmlns="{SPACE}/package/2006/relationships">{one}</Relationships>'

    names = f'xmlns="{SPACE}/spreadsheetml/2006/main" xmlns:r="{KINDS}"'
    text = '<c t="inlineStr"><is><t>&lt;b&gt;|</t></is></c>'
    cells = "".join(f"<row><c><v>{row}</v></c>{text}<c><v>0.25</v></c></row>" for row in range(rows))
    return zipped({
        "[Content_Types].xml": f'<Types xmlns="{SPACE}/package/2006/content-types"/>',
        "_rels/.rels": relation("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook {names}><sheets><sheet name="A" sheetId="1" r:id="r"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": relation("worksheet", "worksheets/sheet1.xml"),
        "xl/worksheets/sheet1.xml": f"<worksheet {names}><sheetData>{cells}</sheetData></worksheet>",
    })  # fmt: skip


@pytest.mark.parametrize("rows", [3, 100_000])
def test_a_spreadsheet_of_any_length_is_one_table(read, rows):
    page = read(workbook(rows), TYPES["xlsx"])
    assert page.text.split("\n") == [f"{row}\t<b>|\t0.25" for row in range(rows)]
    assert page.markdown.split("\n")[-1] == f"| {rows - 1} | \\<b>\\| | 0.25 |"
    assert page.markdown.count("\n") == rows
