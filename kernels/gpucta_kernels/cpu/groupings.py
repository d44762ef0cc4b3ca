"""Bin, count and merge every attribute at one node of a CHAID tree."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import int32, uint32

from gpucta_kernels.arrays import Array, Codes, Flags, Floats, Ints, Words
from gpucta_kernels.compiling import kernel, shared
from gpucta_kernels.cpu.node_orders import NodeOrders, over_attributes
from gpucta_kernels.growth.merging import F_TEST, ROWS, SQUARED_WEIGHT, WEIGHT, Merging, Rules, merge_categories
from gpucta_kernels.growth.risks import observations_in
from gpucta_kernels.orders import is_fresh, row_of

MISSING = 2**16 - 1


class Bins(NamedTuple):
    """The categories of each attribute are numbered from 0. In a table, the one after them is for missing values."""

    codes: Array  # uint16, (attributes, rows); or MISSING.
    counts: Ints
    tops: Codes  # (attributes, categories): a row that has the category's largest value.


class Groupings(NamedTuple):
    owners: Codes  # (attributes, categories): the first category of each one's group; -1 if it has no rows.
    present: Ints  # The categories that have rows.
    tests: Floats  # (attributes, 4): the log p, the statistic, and two degrees of freedom.


class Observed(NamedTuple):
    """The rows of a node."""

    columns: Codes  # Their places in `Bins.codes`.
    y: Floats
    weights: Floats  # Empty if all are 1,
    repeats: Ints  # and likewise.


def binned(node: NodeOrders, repeats: Ints, most: Ints, threads: int) -> Bins:
    """An attribute with up to `most` values keeps them. Others are cut into that many bins, by midrank.

    `repeats` has the observations of each of the node's rows, or is empty.
    """
    attributes, rows = len(most), len(node.rows)
    tops = np.zeros((attributes, most.max()), int32)
    bins = Bins(np.full((attributes, rows), MISSING, np.uint16), np.empty(attributes, np.int64), tops)
    over_attributes(partial(_bin, node.orders, node.lengths, repeats, most, bins), attributes, rows, threads)
    return bins


def best_groupings(bins: Bins, rows: Observed, classes: int, ordered: Flags, rules: Rules, threads: int) -> Groupings:
    attributes, size = len(ordered), int(bins.counts.max()) + 1
    found = Groupings(np.empty((attributes, size), int32), np.empty(attributes, np.int64), np.empty((attributes, 4)))

    def work(first: int, stop: int) -> None:
        tables, codes = np.empty((2, size, (classes or 2) + 3)), np.empty((4, size), int32)
        pairs = np.empty((2, size, size))
        state = Merging(tables[0], codes[0], codes[1], np.empty(2, int32), pairs[0], pairs[1], tables[1], codes[2:])
        _group(bins, rows, ordered, rules, first, stop, state, found)

    over_attributes(work, attributes, len(rows.y) + 30 * size * size, threads)
    return found


@kernel
def _bin(orders: Words, lengths: Ints, repeats: Ints, most: Ints, bins: Bins, first: int, stop: int) -> None:
    for j in range(first, stop):
        order, codes = orders[j, : lengths[j]], bins.codes[j]
        distinct = total = 0
        for entry in order:
            distinct += is_fresh(entry)
            total += observations_in(repeats, row_of(entry))
        count, start, passed, reach = 0, 0, 0, 0
        while start < len(order):
            end, before = start, passed
            while end < len(order) and (end == start or not is_fresh(order[end])):
                passed += observations_in(repeats, row_of(order[end]))
                end += 1
            rank = most[j] * (before + 1 + passed)  # Its bin is this, over twice one more than the total.
            if rank >= reach or distinct <= most[j]:
                count, reach = count + 1, (rank // (2 * total + 2) + 1) * (2 * total + 2)
            bins.tops[j, count - 1] = row_of(order[start])
            for i in range(start, end):
                codes[row_of(order[i])] = count - 1
            start = end
        bins.counts[j] = count


@kernel
def _group(
    bins: Bins, rows: Observed, ordered: Flags, rules: Rules, first: int, stop: int, state: Merging, found: Groupings
) -> None:
    for j in range(first, stop):
        categories = bins.counts[j] + 1
        _tabulate(bins.codes[j], rows, rules.test >= F_TEST, state.table[:categories])
        found.present[j], test = merge_categories(state, categories, ordered[j], rules)
        for k in range(4):
            found.tests[j, k] = test[k]
        for category in range(categories):
            found.owners[j, category] = state.owners[category]


@shared
def _tabulate(codes: Array, rows: Observed, numeric: bool, table: Floats) -> None:
    missing, width, y = uint32(len(table) - 1), table.shape[1], rows.y
    for category in range(len(table)):
        for column in range(width):
            table[category, column] = 0.0
    plain = not len(rows.weights)
    for i in range(len(y)):
        line, weight = table[min(uint32(codes[uint32(rows.columns[i])]), missing)], 1.0 if plain else rows.weights[i]
        if numeric:
            line[0] += weight * y[i]
            line[1] += weight * y[i] * y[i]
            line[uint32(width + WEIGHT)] += weight
        else:
            line[uint32(y[i])] += weight
        if not plain:
            line[width + SQUARED_WEIGHT] += weight * weight / observations_in(rows.repeats, i)
            line[width + ROWS] += observations_in(rows.repeats, i)
    for category in range(len(table)):
        line = table[category]
        for column in range(0 if numeric else width + WEIGHT):
            line[width + WEIGHT] += line[column]
        if plain:
            line[width + SQUARED_WEIGHT] = line[width + ROWS] = line[width + WEIGHT]
