"""Read the sheets of an xlsx workbook as text. A formula gives the value that was last saved."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import DataError

MAX_UNPACKED_BYTES = 200_000_000
MAX_CELLS = 5_000_000
MAX_MERGED = 10_000

# Other office formats, such as ods, xlsb and Numbers, are zip archives too.
_DOCUMENT_PARTS = {"mimetype", "[Content_Types].xml", "Index/Document.iwa"}

Rows = list[tuple[int, list[str]]]  # those that hold anything, each after its number


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def archive_error(path: Path) -> DataError:
    return DataError(f"{path} is an archive. Unzip it, and name the folder or the table inside.")


def read_sheets(path: Path, data: bytes, *, fill: bool = False) -> dict[str, Rows]:
    """Return the visible sheets, by name.

    Where an empty cell has a meaning, `fill` gives text to those that only read as empty: merged
    cells get their value, and a formula that was never calculated its own text.
    """
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names, size = archive.namelist(), sum(part.file_size for part in archive.infolist())
        if "xl/workbook.xml" not in names:
            if _DOCUMENT_PARTS.isdisjoint(names):
                raise archive_error(path)
            raise DataError(f"{path} is not an xlsx workbook. Save it as xlsx or CSV.")
        if size > MAX_UNPACKED_BYTES:
            raise DataError(
                f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV."
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            if not fill:
                return {sheet.title: _rows(path, sheet) for sheet in visible}
            typed = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
            return {sheet.title: _filled(path, sheet, typed[sheet.title]) for sheet in visible}
    except DataError:
        raise
    except Exception as error:  # a damaged part surfaces as almost any error of zip or XML code
        raise DataError(
            f"{path} is a damaged workbook ({type(error).__name__}). Open it in a spreadsheet, "
            "and save it again as xlsx or CSV."
        ) from None


def _rows(path: Path, sheet: Any) -> Rows:
    sheet.reset_dimensions()  # some programs state a size that is wrong, or a million rows
    rows, cells = [], 0
    values: Iterable[tuple[object, ...]] = sheet.iter_rows(values_only=True)
    for number, row in enumerate(values, 1):
        if (cells := cells + max(len(row), 1)) > MAX_CELLS:
            raise DataError(
                f"{path}, sheet {sheet.title!r}, has over {MAX_CELLS:,} cells. Save it as CSV."
            )
        if any(texts := [cell_text(value) for value in row]):
            rows.append((number, texts))
    return rows


def _filled(path: Path, sheet: Any, typed: Any) -> Rows:
    from openpyxl.utils import range_boundaries

    rows = dict(_rows(path, typed))
    sheet.reset_dimensions()
    for number, saved in enumerate(sheet.iter_rows(), 1):
        for column, cell in enumerate(saved if number in rows else ()):
            if cell.value is not None or cell.data_type == "str":  # a formula may give ""
                rows[number][column] = cell_text(cell.value)
    with sheet._get_source() as source:  # a read-only sheet does not list its merged cells
        merged = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source.read())
    numbers, width = [*rows], max(map(len, rows.values()), default=0)
    if len(merged) > MAX_MERGED:
        raise DataError(f"{path} has over {MAX_MERGED:,} merged cells. Unmerge them.")
    for area in merged:
        left, top, right, bottom = (end or 0 for end in range_boundaries(area.decode()))
        if value := rows.get(top, [])[left - 1 : left]:
            for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
                row, end = rows[number], min(right, width)
                row += [""] * (end - len(row))
                row[left - 1 : end] = value * (end - left + 1)
    return [(number, texts) for number, texts in rows.items() if any(texts)]


def cell_text(value: object) -> str:
    """Format a stored value as text. A whole number that is stored as a float loses its ".0"."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)
