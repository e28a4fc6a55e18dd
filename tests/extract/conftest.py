import pytest

from crawlproject.extract.jobs import parse_in_pool
from crawlproject.extract.parser import ParseMode, Parser
from crawlproject.model import Capture, Role, UrlRow


@pytest.fixture(scope="session")
def read():
    """Parses one response, as though it came from http://h.test/dir/page?q."""

    def read(body, type="text/html", headers=(), role=Role.PAGE, url="http://h.test/dir/page?q", dom=None, **parser):
        body = body.encode() if isinstance(body, str) else body
        capture = Capture(200, [*([("Content-Type", type)] if type else []), *headers], body)
        reader, row = Parser("OurBot", **parser), UrlRow("h.test 0", url, role=role)
        if reader.mode(capture, dom) is ParseMode.SLOW or len(body) > 256 * 1024:
            return parse_in_pool(reader, row, capture, dom)
        return reader.parse(row, capture, dom)

    return read


@pytest.fixture(scope="session")
def roles(read):
    """A response's links, as a mapping from target to the name of its role."""

    def roles(*args, **kwargs):
        return {link.url.removeprefix("http://h.test"): link.role.name for link in read(*args, **kwargs).links}

    return roles


@pytest.fixture(scope="session")
def pdf():
    """Makes a PDF with one sheet for each content stream."""

    def pdf(*streams, link="", info="", more=(), resources=""):
        first = 5 + len(more)
        kids = " ".join(f"{first + 2 * n} 0 R" for n in range(len(streams)))
        annotation = f"/Annots [<< /Subtype /Link /Rect [0 0 9 9] /A << /S /URI /URI ({link}) >> >>]" if link else ""
        objects = [
            "<< /Type /Catalog /Pages 2 0 R >>",
            f"<< /Type /Pages /Kids [{kids}] /Count {len(streams)} >>",
            "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
            f"<< {info} >>",
            *more,
        ]
        for stream in streams:
            stream = f"BT /F1 12 Tf 14 TL 20 700 Td {stream} ET"
            objects.append(
                f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R"
                f" /Resources << /Font << /F1 3 0 R >> {resources} >> {annotation} >>"
            )
            objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
        file, table = "%PDF-1.4\n", "0000000000 65535 f \n"
        for number, body in enumerate(objects, 1):
            table += f"{len(file):010} 00000 n \n"
            file += f"{number} 0 obj\n{body}\nendobj\n"
        size = len(objects) + 1
        trailer = f"trailer\n<< /Size {size} /Root 1 0 R /Info 4 0 R >>\nstartxref\n{len(file)}\n%%EOF\n"
        return f"{file}xref\n0 {size}\n{table}{trailer}".encode("latin-1")

    return pdf


@pytest.fixture(scope="session")
def slow_pdf(pdf):
    """A few kilobytes that draw one form ten thousand million times."""

    def form(number, stream):
        inner = f"/Resources << /XObject << /X {number + 1} 0 R >> >>"
        return f"<< /Subtype /Form /BBox [0 0 9 9] {inner} /Length {len(stream)} >>\nstream\n{stream}\nendstream"

    forms = [*(form(number, "/X Do " * 10) for number in range(5, 15)), form(15, "q Q " * 5000)]
    return pdf("ET /X Do BT", more=forms, resources="/XObject << /X 5 0 R >>")
