"""Columns as the numbers that their Variables stand for: in the training data, and by name in new data."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from gpucta.data.arrow import floats, holds_numbers, holds_text
from gpucta.data.columns import Column, decode
from gpucta.data.dataset import Dataset
from gpucta.data.filters import MissingCode, MissingCodes
from gpucta.data.sample import Variable
from gpucta.data.words import match_labels, meaning
from gpucta.settings import Label
from gpucta_kernels.arrays import Floats, Ints

UNSEEN = -1
_CACHED_CELLS = 1 << 15  # A matrix is transposed in pieces of this size, which stay in the cache.
_TILE_COLUMNS = 128


def recode(
    dataset: Dataset, variables: Sequence[Variable], missing: Sequence[MissingCode] = (), rows: Ints | None = None
) -> Floats:
    """The (variables, rows) matrix of new data, coded as a model's training data were.

    A category that the model has not seen gets the code UNSEEN, and a step of an ordered
    scale that it has not seen is missing. `missing` adds to each variable's own missing codes.
    """
    places = [dataset.find(variable.name) for variable in variables]
    extra = MissingCodes(dataset, missing)
    codes = [variable.missing + extra.of(place) for variable, place in zip(variables, places, strict=True)]
    plain = [
        variable.levels is None and holds_numbers(dataset.columns[place])
        for variable, place in zip(variables, places, strict=True)
    ]
    x = gather(dataset, [place if copy else None for place, copy in zip(places, plain, strict=True)], codes, rows)
    for slot, variable in enumerate(variables):
        if not plain[slot]:
            column = _decode_for(variable, dataset, places[slot], codes[slot])
            x[slot] = recode_column(column.without(codes[slot]).take(rows), variable)
    return x


def unseen_values(
    dataset: Dataset, variables: Sequence[Variable], missing: Sequence[MissingCode] = (), rows: Ints | None = None
) -> dict[Variable, list[Label]]:
    """What new data hold that is no level of its variable, and no missing code."""
    extra, unseen = MissingCodes(dataset, missing), {}
    for variable in variables:
        if variable.levels is not None:
            column = extra.column(dataset.find(variable.name)).without(variable.missing).take(rows)
            if (wrong := ~column.lacking & ~(recode_column(column, variable) >= 0)).any():
                unseen[variable] = column.labels_at(wrong)
    return unseen


def recode_column(column: Column, variable: Variable) -> Floats:
    if variable.levels is None:
        return column.as_numbers().values
    if column.kind == "number":
        labels = column.dataset.labels.get(column.name)
        column = column.compacted()
        spellings = column.levels
        if labels and any(isinstance(level, str) for level in variable.levels):
            spellings = [labels.names.get(float(code), code) for code in column.levels]
    else:
        spellings = column.levels
    unseen = UNSEEN if variable.categorical else None
    places = match_labels(spellings, variable.levels, column.dataset.decimal or ".")
    return column.through([unseen if place is None else place for place in places])


def gather(
    dataset: Dataset, places: Sequence[int | None], missing: Sequence[Sequence[Label]], rows: Ints | None
) -> Floats:
    """Copy numeric columns, once, into a new (places, rows) matrix. The caller fills the slots of None."""
    x = np.empty((len(places), len(dataset) if rows is None else len(rows)))
    width = 0 if dataset.matrix is None else dataset.matrix.shape[1]
    in_matrix = {slot: place for slot, place in enumerate(places) if place is not None and place < width}
    if in_matrix:
        _transpose(dataset, in_matrix, rows, x)
    for slot, place in enumerate(places):
        if place is None:
            x[slot] = 0
            continue
        if place >= width and rows is None:
            floats(dataset.columns[place], out=x[slot])
        elif place >= width:
            x[slot] = floats(dataset.columns[place])[rows]
        if missing[slot]:
            x[slot, Column(dataset, dataset.names[place], "number", x[slot]).equals(missing[slot])] = np.nan
    _refuse_infinite(dataset, places, rows, x)
    return x


def _transpose(dataset: Dataset, places: dict[int, int], rows: Ints | None, x: Floats) -> None:
    matrix = dataset.matrix
    assert matrix is not None
    slots, columns = list(places), list(places.values())
    for first in range(0, len(slots), _TILE_COLUMNS):
        into, taken = (_index(each[first : first + _TILE_COLUMNS]) for each in (slots, columns))
        step = _CACHED_CELLS // min(len(slots), _TILE_COLUMNS)
        for start in range(0, x.shape[1], step):
            piece = slice(start, start + step)
            if rows is None:
                x[into, piece] = matrix[piece, taken].T
            else:
                x[into, piece] = matrix[rows[piece, None], columns[first : first + _TILE_COLUMNS]].T


def _index(places: list[int]) -> slice | Ints:
    """A slice where one will do, because it makes no copy."""
    first, stop = places[0], places[0] + len(places)
    return slice(first, stop) if places == list(range(first, stop)) else np.array(places)


def _refuse_infinite(dataset: Dataset, places: Sequence[int | None], rows: Ints | None, x: Floats) -> None:
    step = max(8 * _CACHED_CELLS // max(x.shape[1], 1), 1)
    for start in range(0, len(x), step):
        if (infinite := np.isinf(x[start : start + step])).any():
            slot = start + int(infinite.any(axis=1).argmax())
            Column(dataset, dataset.names[places[slot] or 0], "number", x[slot], rows=rows).as_numbers()


def _decode_for(variable: Variable, dataset: Dataset, place: int, missing: Sequence[Label]) -> Column:
    """A stream holds numbers as text. Arrow converts them far faster than their distinct values can be read."""
    cells = dataset.columns[place]
    plain_codes = not any(isinstance(meaning(code), str) for code in missing)
    if variable.levels is None and holds_text(cells) and dataset.decimal != "," and plain_codes:
        try:
            return Column(dataset, dataset.names[place], "number", floats(cells.cast(pa.float64())))
        except pa.ArrowInvalid:
            pass
    return decode(dataset, place)
