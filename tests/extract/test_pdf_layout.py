"""A PDF's paragraphs, headings, tables, columns, forms and running lines."""

import random

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from crawlproject.extract.parser import Parser
from crawlproject.extract.pdf import reader
from crawlproject.model import Capture, UrlRow

FONTS = {"body": "Helvetica", "bold": "Helvetica-Bold", "code": "Courier"}
FERRY = [
    "The ferry leaves the north quay at seven each", "morning and calls at both of the islands before",
    "it turns for home. In winter it waits for the tide,", "so the crossing may take an hour longer.",
]  # fmt: skip
TICKETS = [
    "Tickets are sold at the kiosk beside the customs", "house, which opens half an hour before the first",
    "boat. Children and dogs travel free of charge, but", "a bicycle needs a ticket.",
]  # fmt: skip


def at(x, y, words, size=10, font="body"):
    return f"BT /{font} {size} Tf {x} {y} Td ({words}) Tj ET\n"


def lines(x, y, texts, step=13, **style):
    return "".join(at(x, y - step * n, text, **style) for n, text in enumerate(texts))


def row(y, *cells, step=100):
    return "".join(at(72 + step * n, y, cell) for n, cell in enumerate(cells) if cell)


def structure(tags):
    """Objects 5 and on. A child is the place of another tag, or the id of marked text as a string."""
    owners = {child: 6 + n for n, (_, children) in enumerate(tags) for child in children}
    marked = " ".join(f"{owners[mark]} 0 R" for mark in sorted(one for one in owners if isinstance(one, str)))
    yield f"<< /Type /StructTreeRoot /K [6 0 R] /ParentTree << /Nums [0 [{marked}]] >> >>"
    for n, (kind, children) in enumerate(tags):
        kids = " ".join(child if isinstance(child, str) else f"{6 + child} 0 R" for child in children)
        yield f"<< /Type /StructElem /S /{kind} /P {owners.get(n, 5)} 0 R /Pg 3 0 R /K [{kids}] >>"


def parsed(*sheets, widgets=(), tags=()):
    """`tags` are the structure elements of one sheet, each a kind and its children. The first is the root."""
    fonts = "".join(f"/{key} << /Type /Font /Subtype /Type1 /BaseFont /{name} >>" for key, name in FONTS.items())
    fields = " ".join(f"{3 + n} 0 R" for n in range(len(widgets)))
    kids = " ".join(f"{3 + len(widgets) + 2 * n} 0 R" for n in range(len(sheets)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [{fields}] >> >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(sheets)} >>",
        *(f"<< /Type /Annot /Subtype /Widget /T (f{n}) {widget} >>" for n, widget in enumerate(widgets)),
    ]
    for sheet in sheets:
        about = f"/Contents {len(objects) + 2} 0 R /Resources << /Font << {fonts} >> >> /Annots [{fields}]"
        objects.append(f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] {about} >>")
        objects.append(f"<< /Length {len(sheet)} >>\nstream\n{sheet}\nendstream")
    if tags:
        objects[0] = objects[0].replace("/Pages", "/MarkInfo << /Marked true >> /StructTreeRoot 5 0 R /Pages")
        objects[2] = objects[2].replace("/Parent", "/StructParents 0 /Parent")
        objects += structure(tags)
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    file = f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF\n"  # PDFium finds the objects without a table
    return Parser("a").parse(UrlRow("", "http://h.test/"), Capture(200, [], file.encode("latin-1")))


def blocks(*sheets):
    return parsed(*sheets).markdown.split("\n\n")[1:]


def test_lines_become_paragraphs_under_headings_and_each_page_is_marked():
    first = at(72, 720, "Ferries", 20) + lines(72, 690, [*FERRY, *TICKETS])
    page = parsed(first, "", at(72, 720, "Fares", 14) + at(72, 700, "By day", font="bold") + lines(72, 687, FERRY))
    assert page.markdown.split("\n\n")[:2] == ["<!-- page 1 -->", "# Ferries"]
    assert page.markdown.split("\n\n")[-4:] == ["<!-- page 3 -->", "## Fares", "### By day", " ".join(FERRY)]
    assert [tuple(one.values()) for one in page.headings] == [
        (1, "Ferries", None),
        (2, "Fares", None),
        (3, "By day", None),
    ]
    assert "<!--" not in page.text


def test_a_short_line_or_a_space_ends_a_paragraph():
    assert blocks(lines(72, 700, [*TICKETS, *FERRY]) + lines(72, 585, TICKETS)) == list(
        map(" ".join, [TICKETS, FERRY, TICKETS])
    )


def test_a_paragraph_that_crosses_pages_stays_whole_on_the_first():
    assert blocks(lines(72, 100, FERRY[:2]), lines(72, 700, FERRY[2:]) + lines(72, 660, TICKETS)) == [
        " ".join(FERRY), "<!-- page 2 -->", " ".join(TICKETS),
    ]  # fmt: skip


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 760 0 cm\n"], ids=["upright", "on its side"])
def test_columns_are_read_in_turn_though_drawn_across(turn):
    across = "".join(at(54, 690 - 13 * n, FERRY[n]) + at(320, 690 - 13 * n, TICKETS[n]) for n in range(4))
    title = at(150, 720, "A title that stands over both of the columns", 16)
    assert blocks(turn + title + across)[1:] == [" ".join(FERRY), " ".join(TICKETS)]


def test_a_hyphen_stays_only_if_it_is_the_authors():
    text = ["It is open to all self-", "employed drivers, any appli-", "cant from Anglo-", "Saxon and self-employed."]
    assert parsed(lines(72, 700, text)).text == (
        "It is open to all self-employed drivers, any applicant from Anglo-Saxon and self-employed."
    )


def test_drawn_accents_and_raised_digits_are_kept():
    accent = r"BT /body 12 Tf 72 720 Td [(To Z) -111 (\310) 444 (urich: 10)] TJ 5 Ts /body 8 Tf (3) Tj ET"
    assert parsed(accent).text == "To Zürich: 10^3"


def test_lists_and_code_keep_their_lines():
    items = lines(72, 700, [r"\267 Tea", r"\267 Milk", "3. Stir"]) + "62 652 3 3 re f\n" + at(72, 650, "Drink")
    code = at(72, 620, "if ready:", font="code") + at(96, 607, "go(1,  2)", font="code")
    assert blocks(lines(72, 770, FERRY) + items + code)[1:] == [
        "- Tea", "- Milk", "3. Stir", "- Drink", "```\nif ready:\n    go(1,  2)\n```",
    ]  # fmt: skip


def test_a_table_needs_no_rules():
    table = row(700, "Quay", "Boats", "Note") + row(680, "North", "", "closed in") + row(668, "", "", "winter")
    assert blocks(table + row(648, "South", "17", "open") + row(628, "East", "2", "a|b") + at(72, 600, "After.")) == [
        "| Quay | Boats | Note |\n| --- | --- | --- |\n| North |  | closed in winter |\n| South | 17 | open |\n"
        "| East | 2 | a\\|b |", "After.",
    ]  # fmt: skip


def test_rules_divide_cells_and_figures_divide_rows():
    rules = "".join(f"70 {y} m 130 {y} l S\n" for y in (712, 696, 660))
    rules += "".join(f"{x} 660 m {x} 712 l S\n" for x in (70, 99, 130))
    cells = row(700, "Quay", "Boats", step=29) + row(685, "North", "41", step=29) + row(670, "South", "17", step=29)
    assert blocks(rules + cells) == ["| Quay | Boats |\n| --- | --- |\n| North | 41 |\n| South | 17 |"]


def test_a_frame_is_no_table():
    assert blocks("60 600 300 120 re S\n" + lines(72, 700, FERRY)) == [" ".join(FERRY)]


def test_running_lines_stand_once_in_the_text_and_nowhere_else():
    sheets = [
        at(72, 760, "Harbour Board", 8) + at(72, 720, f"Part {n}", 16) + lines(72, 690, FERRY) + at(300, 30, n + 6)
        for n in range(1, 5)
    ]
    page = parsed(*sheets)
    assert page.main_text.split("\n") == [line for n in range(1, 5) for line in (f"Part {n}", " ".join(FERRY))]
    assert page.text == f"{page.main_text}\nHarbour Board"
    assert "Harbour" not in page.markdown


def test_a_forms_values_stand_beside_their_labels():
    widgets = [
        "/FT /Tx /V (Kittiwake) /Rect [200 695 400 712]",
        "/FT /Btn /V /Yes /AS /Yes /AP << /N << /Yes 1 0 R >> >> /Rect [200 665 212 682]",
        "/FT /Tx /Ff 8192 /V (secret) /Rect [200 635 400 652]",
        "/FT /Tx /F 2 /V (hidden) /Rect [200 605 400 622]",
    ]
    page = parsed(lines(72, 700, ["Vessel:", "Insured:", "Password:"], step=30), widgets=widgets)
    assert page.text == "Vessel:\tKittiwake\nInsured:\t☒\nPassword:"


def test_a_long_book_keeps_its_paragraphs(monkeypatch):
    monkeypatch.setattr(reader, "_STUDIED_CHARACTERS", 0)
    assert blocks(at(72, 720, "Ferries", 20) + lines(72, 690, TICKETS)) == ["# Ferries", " ".join(TICKETS)]


def test_wherever_words_stand_none_is_lost_or_becomes_markup():
    choose = random.Random(29)
    render = MarkdownIt("commonmark").enable("table").render
    marks = ["", "", "<img src=q>", "# ", "[a]: /b", "```", "|", "<!-- page 9 -->", "**", "1. ", "> "]
    allowed = {"body", "p", "pre", "code", "table", "thead", "tbody", "tr", "th", "td", "ol", "li", "h1", "h2", "h3"}
    for _ in range(80):
        words, xs, ys = [f"w{n}x" for n in range(choose.randint(1, 40))], range(40, 500, 90), range(300, 500, 7)
        sheet = "".join(
            at(choose.choice(xs), choose.choice(ys), choose.choice(marks) + word + " and so on" * choose.randint(0, 3),
               choose.choice([6, 10, 10, 18]), choose.choice(list(FONTS)))
            + f"{choose.choice(xs)} {choose.choice(ys)} {choose.choice(xs)} {choose.randint(0, 90)} re S\n"
            * choose.randint(0, 1)
            for word in words
        )  # fmt: skip
        page = parsed(sheet)
        shown = LexborHTMLParser(f"<body>{render(page.markdown)}").body
        assert [word for word in words if word not in page.text or word not in shown.text()] == [], sheet
        assert {node.tag for node in shown.traverse() if node.is_element_node} <= allowed, page.markdown


@pytest.mark.parametrize(
    ("first_cell", "expected"),
    [
        ("TH", "| Route | Adult | Child |\n| --- | --- | --- |\n| North |  | 2.00 |"),
        ("H1", "Route Adult Child"),
    ],
)
def test_tags_make_a_table_of_cells_that_no_gutter_divides_unless_it_lays_out_the_page(first_cell, expected):
    places = [(72, 700, "Route"), (102, 700, "Adult"), (128, 700, "Child"), (72, 687, "North"), (131, 687, "2.00")]
    sheet = "".join(f"/P << /MCID {n} >> BDC {at(*place)} EMC\n" for n, place in enumerate(places))
    cells = [(kind, [str(n)]) for n, kind in enumerate([first_cell, "TH", "TH", "TD", "TD"])]
    tags = [("Table", [1, 2]), ("TR", [3, 4, 5]), ("TR", [6, 7]), *cells]
    assert parsed(sheet, tags=tags).markdown.split("\n\n")[1] == expected


def test_a_large_title_does_not_make_a_page_of_short_lines_an_index():
    prose = [" ".join(FERRY[:2]), " ".join(FERRY[2:])]
    sheet = at(72, 720, "Ferries", 30) + lines(72, 690, prose) + lines(72, 630, [f"Quay {n}" for n in range(12)], 20)
    assert " ".join(prose) in blocks(sheet)


def test_a_numbered_line_among_prose_is_a_heading_and_one_in_a_table_of_contents_is_not():
    contents = lines(72, 740, ["2.4.1. Ferries", "2.4.2. Tickets"], 20)
    sheet = contents + lines(72, 690, FERRY) + at(72, 620, "2.4.2. Tickets") + lines(72, 595, TICKETS)
    assert [block for block in blocks(sheet) if "2.4." in block] == [
        "2.4.1. Ferries",
        "2.4.2. Tickets",
        "# 2.4.2. Tickets",
    ]


def test_a_figure_that_is_wrapped_at_a_hyphen_does_not_divide_its_row():
    rules = "".join(f"70 {y} m 170 {y} l S\n" for y in (712, 696, 660))
    rules += "".join(f"{x} 660 m {x} 712 l S\n" for x in (70, 119, 170))
    cells = row(700, "Date", "Note", step=50) + row(683, "2020-", "Fixed", step=50) + row(670, "06-18", "now", step=50)
    assert blocks(rules + cells) == ["| Date | Note |\n| --- | --- |\n| 2020-06-18 | Fixed now |"]
