"""Where a table starts in a sheet or a text file, and what its columns are called."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from gpucta.data.dataset import distinct_names, listing
from gpucta.data.words import is_missing_word, is_number
from gpucta.errors import UserError

HEAD_ROWS = 40  # How many rows are looked at.
_FEWEST_ROWS = 4  # That can show a row above them to be no data.


@dataclass(frozen=True)
class Record:
    line: int  # Where it starts, counted from 1.
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    nameless: tuple[int, ...]  # The columns whose names were made up.
    first_line: int | None  # Of the data, if there are any.
    remarks: tuple[str, ...]


def find_header(head: Sequence[Record], stated_line: int | None) -> Header:
    """Pass over titles and notes to the row of names. A table that starts with numbers has none."""
    records = [record for record in head if record.filled and record.line >= (stated_line or 0)]
    if not records:
        raise UserError("There are no data." if not stated_line else f"There is nothing on line {stated_line}.")
    remarks = []
    start = _table_start(records) if stated_line is None else 0
    first, body, top = records[start], records[start + 1 :], records[start].line
    if stated_line == 0 or (stated_line is None and _is_data(first, body)):
        remarks.append(f"There is no header, so the columns are V1 to V{len(first.cells)}.")
        written, body = [""] * len(first.cells), records[start:]
    else:
        written, bottom = _aligned(_tidied(first), body), top
        if start and _completes(records[start - 1], first):
            written, top = _joined(_tidied(records[start - 1]), written), top - 1
        if body and _continues_header(body[0], body[1:]):
            written, bottom, body = _joined(written, _tidied(body[0])), body[0].line, body[1:]
        if top < bottom:
            remarks.append(f"Lines {top} to {bottom} were taken for one header.")
    if stated_line is None and records[0].line < top:
        title = "Line 1 was" if top == 2 else f"Lines 1 to {top - 1} were"
        remarks.insert(0, f"{title} taken for a title, and skipped.")
    names = distinct_names(written)
    if renamed := [new for old, new in zip(written, names, strict=True) if old and old != new]:
        remarks.append(f"Columns that repeat a name are called {listing(renamed)}.")
    nameless = tuple(place for place, name in enumerate(written) if not name)
    return Header(names, nameless, body[0].line if body else None, tuple(remarks))


def _table_start(records: Sequence[Record]) -> int:
    width = Counter(len(record.cells) for record in reversed(records)).most_common(1)[0][0]
    fullest = max(len(record.filled) for record in records)

    def is_title(record: Record) -> bool:
        filled = record.filled
        if all(is_number(cell) or is_missing_word(cell.strip()) for cell in filled):
            return False
        if fullest > 1 and len(filled) == 1:
            return fullest > 2 or bool(record.cells[0].strip())
        return len(record.cells) < width - 1 or 2 * len(filled) <= fullest or record.cells[0].startswith("# ")

    return next((place for place, record in enumerate(records) if not is_title(record)), 0)


def _tidied(record: Record) -> list[str]:
    return [" ".join(cell.split()) for cell in record.cells]


def _completes(above: Record, header: Record) -> bool:
    """Whether the row above is needed to name a column, or to tell two apart. Merged cells leave such gaps."""
    if above.line != header.line - 1 or len(above.filled) < 2 or len(above.cells) != len(header.cells):
        return False
    gaps = any(upper and not lower for upper, lower in zip(_tidied(above), _tidied(header), strict=True))
    return gaps or len(set(header.filled)) < len(header.filled)


def _continues_header(row: Record, body: Sequence[Record]) -> bool:
    """Whether a row holds units or further names: words that never recur, two of which stand over numbers."""
    cells = _tidied(row)
    if len(body) < _FEWEST_ROWS or any(map(is_number, cells)):
        return False
    over_numbers = set()
    for place, cell in enumerate(cells):
        if not is_missing_word(cell):
            below = [record.cells[place].strip() for record in body if place < len(record.cells)]
            if cell in below:
                return False
            if 2 * sum(map(is_number, below)) > len(below):
                over_numbers.add(cell)
    return len(over_numbers) > 1


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """Names from the row that has more of them, or from both where those repeat. A merged cell spans to the right."""
    lower = (lower + [""] * len(upper))[: len(upper)]
    upper_leads = len(set(upper) - {""}) >= len(set(lower) - {""})
    spanning = accumulate(upper, _spanned)
    pairs = [(span if low else high, low) for high, span, low in zip(upper, spanning, lower, strict=True)]
    names = [(high or low) if upper_leads else (low or high) for high, low in pairs]
    counts = Counter(names)
    return [name if counts[name] == 1 else " ".join(pair).strip() for name, pair in zip(names, pairs, strict=True)]


def _spanned(left: str, cell: str) -> str:
    return cell or left


def _is_data(first: Record, body: Sequence[Record]) -> bool:
    """Whether a row holds numbers, and no word but those that recur below it."""
    cells = [cell.strip() for cell in first.cells]
    if len(cells) > 2 and [cell for cell in cells if cell] == [str(place) for place in range(len(first.filled))]:
        return False  # The header that pandas writes for unnamed columns.
    return all(
        is_number(cell)
        or is_missing_word(cell)
        or any(record.cells[place].strip() == cell for record in body if place < len(record.cells))
        for place, cell in enumerate(cells)
    ) and any(map(is_number, cells))


def _aligned(names: list[str], body: Sequence[Record]) -> list[str]:
    """Where every row is one field longer than the header, they end in a delimiter or start with R's row names."""
    if not body or any(len(record.cells) != len(names) + 1 for record in body):
        return names
    return ["", *names] if any(record.cells[-1].strip() for record in body) else [*names, ""]
