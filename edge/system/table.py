"""Reads a table as spreadsheets and people save it. What cannot be read for sure is an error that names its line."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from edge.core.errors import InputError
from edge.system.files import read_text

MAX_TABLE_BYTES = 50e6
# The header and the separator are looked for in so many rows.
HEAD_ROWS = 30
# Commas come last, since they also stand in the numbers of the other two kinds.
SEPARATORS = "\t;,"
NO_NUMBER = "", "-", "nan", "na", "n/a", "null"
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d\d?)?", re.IGNORECASE)
_NUMERIC = re.compile(r"[\d\s:.,+-]*\d[\d\s:.,]*")


@dataclass(frozen=True)
class Column:
    name: str
    """Also its first title."""
    other_titles: Sequence[str] = ()
    units: Mapping[str, float] | None = None
    """What may follow the title or a number, in letters alone, with its factor."""
    is_required: bool = False


@dataclass(frozen=True)
class TableRow:
    path: Path
    line: int
    cells: dict[str, str]
    """Every column's, empty if the file lacks it."""
    factors: Mapping[str, float]
    """Of the units in the header."""
    grouping: str
    """What this file may put between thousands, as far as its decimals tell."""
    has_header: bool

    def error(self, cause: str) -> InputError:
        return line_error(self.path, self.line, cause)

    def number(self, column: Column) -> float | None:
        """In the unit whose factor is 1. None for an empty cell."""
        text = plain(self.cells[column.name])
        if text.casefold() in NO_NUMBER:
            return None
        digits = re.sub(r"\s*[^\d\s.,][^\d]*$", "", text)
        unit, units = _letters(text[len(digits) :]), column.units or {}
        if self.grouping and re.fullmatch(rf"[1-9]\d{{0,2}}[{self.grouping}]\d{{3}}", digits):
            whole, rest = digits.split(self.grouping)
            decimal = "." if self.grouping == "," else ","
            raise self.error(
                f'the {column.name} "{text}" could be {whole}{rest} or {whole}{decimal}{rest}: write one of those'
            )
        if not _NUMBER.fullmatch(pointed := digits.replace(",", ".")) or (digits != text and unit not in units):
            raise self.error(f'the {column.name} "{text}" is not a number')
        return float(pointed) * (units[unit] if unit else self.factors.get(column.name, 1))


def line_error(path: Path, line: int, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


def plain(text: str) -> str:
    """Without the full-width digits and colons of Chinese keyboards, or the mark that makes a cell text."""
    return unicodedata.normalize("NFKC", text).strip().lstrip("'")


def is_numeric(text: str) -> bool:
    return bool(_NUMERIC.fullmatch(plain(text)))


def read_table(path: Path, columns: Sequence[Column]) -> Iterator[TableRow]:
    """Without a header, the columns are in the given order. With one, those of other names are left out."""
    if path.is_file() and path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path}: a table is limited to {MAX_TABLE_BYTES / 1e6:.0f} MB")
    text = read_text(path)
    separator = max(SEPARATORS, key=lambda each: _likeness(list(islice(_rows(path, text, each), HEAD_ROWS)), columns))
    rows = _rows(path, text, separator)
    head = list(islice(rows, HEAD_ROWS))
    places, header = {each.name: place for place, each in enumerate(columns)}, None
    factors: dict[str, float] = {}
    if (at := _header_in(head, columns)) is not None:
        (line, header), head = head[at], head[at + 1 :]
        places, factors = _read_header(path, line, header, columns)
    width, grouping = len(header or columns), _grouping(text, separator)
    for line, cells in chain(head, rows):
        if cells == header:  # Two files were joined.
            continue
        if any(cells[width:]):
            cause = f"there are more than {width} cells: put quotes around one that holds a {separator!r}"
            raise line_error(path, line, cause if header else f"{cause}, or name the columns in a first row")
        cells += [""] * (width - len(cells))
        named = {each.name: cells[places[each.name]] if each.name in places else "" for each in columns}
        yield TableRow(path, line, named, factors, grouping, bool(header))


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Without blank rows and comments."""
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 1
    try:
        for row in reader:
            cells = [cell.strip().strip("\ufeff\x1a") for cell in row]
            if any(cells) and not re.match(r"#(\s|$)|sep=.?$", cells[0]):
                if any(is_numeric(part) for cell in cells for part in _swallowed(cell, separator)):
                    raise line_error(path, line, "a quotation mark is not closed")
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise line_error(path, line, f"this is no row of a CSV file ({error})") from None


def _swallowed(cell: str, separator: str) -> list[str]:
    """What would be cells of later rows, were it not for the quotation mark that opens this one."""
    return cell.partition("\n")[2].split(separator)[1:]


def _grouping(text: str, separator: str) -> str:
    def has_decimals(mark: str) -> bool:
        return bool(re.search(rf"(?m)(^|{separator})[\d:]+[{mark}](\d\d?|\d{{4,}})($|{separator})", text))

    return "," if separator == "," else "." if has_decimals(",") else "," if has_decimals(".") else ""


def _likeness(head: Sequence[tuple[int, list[str]]], columns: Sequence[Column]) -> tuple[int, int, int]:
    """How much these rows look like the table that is expected."""
    titles = max((len(_titled(cells, columns)) for _, cells in head), default=0)
    split = [cells for _, cells in head if len(cells) > 1]
    return titles if titles > 1 else 0, sum(is_numeric(cells[1]) or not cells[1] for cells in split), len(split)


def _header_in(head: Sequence[tuple[int, list[str]]], columns: Sequence[Column]) -> int | None:
    """A title and notes may stand above it, but no data."""
    for at, (_, cells) in enumerate(head):
        if len(_titled(cells, columns)) > 1 and not any(map(is_numeric, cells)):
            return at
        if sum(map(is_numeric, cells)) > 1:
            break
    cells = head[0][1] if head else []
    is_partly_known = any(unit == "" for _, _, unit in _titled(cells, columns)) and all(cells[:2])
    return 0 if is_partly_known and len(cells) > 1 and not any(map(is_numeric, cells)) else None


def _titled(cells: Sequence[str], columns: Sequence[Column]) -> list[tuple[int, Column, str]]:
    """The place of each cell that is a column's title, that column, and the unit after the title."""
    found = []
    for place, cell in enumerate(cells):
        title, _, bracketed = re.sub(r"[\[(]", "(", plain(cell), count=1).partition("(")
        for column in columns:
            for name in map(_letters, (column.name, *column.other_titles)):
                unit = _letters(title).removeprefix(name)
                if _letters(title).startswith(name) and (not unit or unit in (column.units or {})):
                    found.append((place, column, unit or _letters(bracketed)))
                    break
    return found


def _read_header(
    path: Path, line: int, header: Sequence[str], columns: Sequence[Column]
) -> tuple[dict[str, int], dict[str, float]]:
    places, factors = {}, {}
    for column in columns:
        found = [(place, unit) for place, each, unit in _titled(header, columns) if each is column]
        # Its own name wins, so that a column of notes may be called `source` or `type`.
        found = [each for each in found if _letters(header[each[0]]).startswith(_letters(column.name))] or found
        if len(found) > 1:
            titles = " and ".join(f'"{header[place]}"' for place, _ in found)
            raise line_error(path, line, f"{titles} could each be the {column.name}: rename or remove one")
        if not found and column.is_required:
            raise line_error(path, line, f'no column is named "{column.name}"; there is {", ".join(header)}')
        for place, unit in found:
            places[column.name] = place
            if column.units and unit:
                if unit not in column.units:
                    raise line_error(path, line, f'the unit in "{header[place]}" is not known')
                factors[column.name] = column.units[unit]
    return places, factors


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", plain(text).casefold())
