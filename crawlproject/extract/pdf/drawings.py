"""What a sheet shows besides its text: ruled lines, the dots of lists, and the values in a form."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from crawlproject.extract.pdf.shapes import Box, Span
from crawlproject.extract.pdf.words import SPELLINGS, Frame

_THIN = 2.5  # the thickest line, and the smallest dot
_LARGEST_DOT = 7.0
_MOST_PATHS = 6000  # a sheet with more is a map or a chart
_MOST_SEGMENTS = 2000
_DEEPEST = 3  # forms within forms
_FIELD_SIZE = 10.0
_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_WRITTEN = (pdfium.FPDF_FORMFIELD_TEXTFIELD, pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)
_UNSEEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW


@dataclass(slots=True)
class Drawings:
    rules: list[Box] = field(default_factory=list)
    dots: list[Box] = field(default_factory=list)


def read_drawings(sheet: Any, frame: Frame) -> Drawings:
    found = Drawings()
    objects = (pdfium.FPDFPage_GetObject(sheet.raw, at) for at in range(pdfium.FPDFPage_CountObjects(sheet.raw)))
    paths = list(islice(_paths(objects, PdfMatrix(), 0), _MOST_PATHS))
    for path, outer in paths if len(paths) < _MOST_PATHS else ():
        sides = [ctypes.c_float() for _ in range(4)]
        pdfium.FPDFPageObj_GetBounds(path, *sides)
        box = frame.box(*outer.on_rect(*(side.value for side in sides)))
        short, long = sorted((box.right - box.left, box.bottom - box.top))
        if not math.isfinite(long):
            continue
        if short > _THIN and long <= min(_LARGEST_DOT, 1.2 * short):
            found.dots.append(box)
        elif short <= _THIN:
            found.rules.append(box)
        elif len(found.rules) < _MOST_PATHS:
            found.rules += _straight_parts(path, outer, frame)
    return found


def _paths(objects: Iterator[Any], outer: PdfMatrix, depth: int) -> Iterator[tuple[Any, PdfMatrix]]:
    """Each with the matrix of the forms that it is in."""
    for one in objects:
        kind = pdfium.FPDFPageObj_GetType(one)
        if kind == pdfium.FPDF_PAGEOBJ_PATH:
            yield one, outer
        elif kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _DEEPEST:
            inner = (pdfium.FPDFFormObj_GetObject(one, at) for at in range(pdfium.FPDFFormObj_CountObjects(one)))
            yield from _paths(inner, _matrix_of(one).multiply(outer), depth + 1)


def _matrix_of(drawn: Any) -> PdfMatrix:
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(drawn, matrix)
    return PdfMatrix.from_raw(matrix)


def _straight_parts(path: Any, outer: PdfMatrix, frame: Frame) -> list[Box]:
    """The level and upright strokes of a path, or its thin parts if it is only filled. A shaded area has none."""
    count = pdfium.FPDFPath_CountSegments(path)
    if count > _MOST_SEGMENTS:
        return []
    fill, stroke, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    pdfium.FPDFPath_GetDrawMode(path, fill, stroke)
    matrix = _matrix_of(path).multiply(outer)
    parts: list[list[tuple[float, float]]] = []
    for at in range(count):
        segment = pdfium.FPDFPath_GetPathSegment(path, at)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        if not parts or kind == pdfium.FPDF_SEGMENT_MOVETO or (stroke.value and kind == pdfium.FPDF_SEGMENT_BEZIERTO):
            parts.append([])
        parts[-1].append(matrix.on_point(x.value, y.value))
    if stroke.value:
        boxes = [frame.box(*start, *end) for part in parts for start, end in pairwise(part)]
    else:
        extents = (tuple(zip(*part, strict=True)) for part in parts)
        boxes = [frame.box(min(xs), min(ys), max(xs), max(ys)) for xs, ys in extents]
    return [box for box in boxes if min(box.right - box.left, box.bottom - box.top) <= _THIN]


def form_values(document: Any, sheet: Any, frame: Frame) -> Iterator[Span]:
    """Each as a word in the middle of its field."""
    form = document.formenv
    for at in range(pdfium.FPDFPage_GetAnnotCount(sheet) if form else 0):
        widget, rect = pdfium.FPDFPage_GetAnnot(sheet, at), pdfium.FS_RECTF()
        value = _value_of(form, widget)
        pdfium.FPDFAnnot_GetRect(widget, rect)
        pdfium.FPDFPage_CloseAnnot(widget)
        box = frame.box(rect.left, rect.bottom, rect.right, rect.top)
        if value and math.isfinite(sum(box)):
            right = min(box.right, box.left + len(value) * _FIELD_SIZE / 2)
            yield Span(value, box.left, right, (box.top + box.bottom) / 2 + 0.3 * _FIELD_SIZE, _FIELD_SIZE)


def _value_of(form: Any, widget: Any) -> str:
    if pdfium.FPDFAnnot_GetSubtype(widget) != pdfium.FPDF_ANNOT_WIDGET or pdfium.FPDFAnnot_GetFlags(widget) & _UNSEEN:
        return ""
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in _TICKED:
        return "☒" if pdfium.FPDFAnnot_IsChecked(form, widget) else "☐"
    if kind not in _WRITTEN or pdfium.FPDFAnnot_GetFormFieldFlags(form, widget) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    buffer = (ctypes.c_ushort * (pdfium.FPDFAnnot_GetFormFieldValue(form, widget, None, 0) // 2))()
    pdfium.FPDFAnnot_GetFormFieldValue(form, widget, buffer, ctypes.sizeof(buffer))
    return " ".join(bytes(buffer).decode("utf-16-le", "replace").translate(SPELLINGS).split())
