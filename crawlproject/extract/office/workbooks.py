"""Large spreadsheets, whose values calamine reads. anydoc also has their formats and links, at 300 bytes to a tag."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from crawlproject.extract import markdown
from crawlproject.extract.errors import UnreadableError
from crawlproject.limits import MIB, TEXT_CHARACTERS
from crawlproject.model import Heading, Page
from crawlproject.policy import office

_WORKBOOKS = [office.TYPES[ending] for ending in ("xls", "xlsx", "ods")]
_LARGE_XML_BYTES, _LARGE_BINARY_BYTES = 3 * MIB, MIB
_MOST_XML_BYTES = 1024 * MIB


def is_large_workbook(content_type: str, body: bytes) -> bool:
    """Raises UnreadableError if it is too large even for that."""
    if content_type not in _WORKBOOKS:
        return False
    if body.startswith(office.OLE):
        return len(body) > _LARGE_BINARY_BYTES
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(body)) as archive:
        size = sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))
        if size > _MOST_XML_BYTES:
            raise UnreadableError("too_large", f"the file unpacks to more than {_MOST_XML_BYTES // MIB} MiB")
        return size > _LARGE_XML_BYTES
    return False


def read_workbook(page: Page, body: bytes) -> None:
    """Each sheet that is not hidden becomes a table, under its name if there are several."""
    import python_calamine as calamine

    lines: list[str] = []
    blocks = []
    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(body)) as workbook:
            sheets = [one.name for one in workbook.sheets_metadata if one.visible == calamine.SheetVisibleEnum.Visible]
            for name in sheets:
                sheet, title = workbook.get_sheet_by_name(name), " ".join(name.split())
                if sheet.start is None:
                    continue
                if len(sheets) > 1 and title:
                    page.headings.append(Heading(level=2, text=title, id=None))
                    lines.append(title)
                    blocks.append(markdown.heading_line(2, markdown.escape(title)))
                blocks.append(markdown.table(_escaped(sheet.iter_rows(), lines)))
                del sheet  # before the next is loaded
    except calamine.PasswordError:
        raise UnreadableError("unreadable", "the file needs a password") from None
    except calamine.CalamineError:
        raise UnreadableError("unreadable", "the file is damaged") from None
    page.text, page.markdown = "\n".join(lines), "\n\n".join(filter(None, blocks))


def _escaped(rows: Iterator[Sequence[object]], lines: list[str]) -> Iterator[list[str]]:
    """The cells of the rows that have any, as Markdown. Their text is added to `lines`."""
    length = sum(map(len, lines))
    for row in rows:
        line = "\t".join(map(_shown, row)).rstrip()
        length += len(line)
        if length > TEXT_CHARACTERS:
            raise UnreadableError("too_large", f"the file has more than {TEXT_CHARACTERS} characters of text")
        if line:
            lines.append(line)
            yield markdown.escape(line).split("\t")


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # Excel's precision
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat(" ", "seconds") if isinstance(value, datetime) else " ".join(str(value).split())
