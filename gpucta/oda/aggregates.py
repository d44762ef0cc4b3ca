"""Aggregated confusion tables: how a rule does on ever more extreme rows (Yarnold, 2013)."""

import numpy as np

from gpucta.oda.cells import Cells
from gpucta.oda.performance import Confusion
from gpucta.oda.result import Aggregate, Rule

# A measured attribute has about as many tables as rows. Past this many, evenly spaced ones are kept.
MOST_TABLES = 50


def by_class(table: Confusion, classes: tuple[int, ...]) -> tuple[Aggregate, ...]:
    """The lowest classes against as many of the highest, from half of them down to one."""
    if len(classes) < 3 or not table.total:
        return ()
    cells, tables = np.array(table.cells), []
    for kept in range(len(classes) // 2, 0, -1):
        ends = (slice(kept), slice(-kept, None))
        counts = Confusion.of([[cells[actual, predicted].sum() for predicted in ends] for actual in ends])
        tables.append(Aggregate(classes[kept - 1], classes[-kept], counts, 100 * counts.total / table.total))
    return tuple(tables)


def by_attribute(cells: Cells, rule: Rule) -> tuple[Aggregate, ...]:
    """For two classes: drop the level on each side of the cut, and again, until each side has only its last."""
    if len(cells.classes) != 2 or len(rule.cuts) != 1:
        return ()
    levels = len(cells.values)
    lower = int(np.searchsorted(cells.values, rule.cuts[0], side="right"))
    count = max(lower, levels - lower) - 1 if 0 < lower < levels else 0
    tables = []
    for dropped in np.linspace(1, count, min(count, MOST_TABLES)).round().astype(int).tolist():
        stop, start = max(lower - dropped, 1), min(lower + dropped, levels - 1)
        sides = [cells.counts[stop], cells.counts[-1] - cells.counts[start]]
        counts = Confusion.of(np.array(sides if rule.classes[0] < rule.classes[1] else sides[::-1], np.int64).T)
        low, high = float(cells.values[stop - 1]), float(cells.values[start])
        tables.append(Aggregate(low, high, counts, 100 * counts.total / cells.rows))
    return tuple(tables)
