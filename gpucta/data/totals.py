"""The row of totals that a spreadsheet puts under a table. It is no observation."""

import math
from dataclasses import replace

import numpy as np

from gpucta.data.arrow import floats, holds_numbers, holds_text
from gpucta.data.dataset import Cells, Dataset
from gpucta.data.words import is_missing_word

_WORDS = {"total", "totals", "grand total", "sum", "all", "gesamt", "summe", "ergebnis", "totaal", "totale", "合计"}
_LAST_ROWS = 5
_COLUMNS_TRIED = 50


def without_totals(dataset: Dataset) -> Dataset:
    """Drop a last row that says "Total" in its first cell, if one of its numbers is indeed its column's sum."""
    if len(dataset) < 3 or not holds_text(dataset.columns[0]):
        return dataset
    first = max(len(dataset) - _LAST_ROWS, 0)
    labels = [(text or "").strip(" :").casefold() for text in dataset.columns[0][first:].to_pylist()]
    row = first + max((place for place, label in enumerate(labels) if not is_missing_word(label)), default=0)
    if labels[row - first] not in _WORDS or not any(_sums(cells, row) for cells in dataset.columns[:_COLUMNS_TRIED]):
        return dataset
    remarks = (*dataset.remarks, "The last row holds totals, and was left out.")
    return replace(dataset, columns=[cells[:row] for cells in dataset.columns], remarks=remarks)


def _sums(cells: Cells, row: int) -> bool:
    """Whether this is the sum of the numbers above, and they are not merely one number and zeros."""
    if not holds_numbers(cells):
        return False
    values = floats(cells)
    above = np.nan_to_num(values[:row], posinf=0, neginf=0)
    return np.count_nonzero(above) > 1 and math.isclose(above.sum(), values[row], rel_tol=1e-3)
