"""Bin, count and merge every attribute at one node of a CHAID tree."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import int32

from gpucta_kernels.arrays import Array, Codes, Flags, Floats, Ints, Words
from gpucta_kernels.compiling import kernel
from gpucta_kernels.cpu.node_orders import NodeOrders, over_attributes
from gpucta_kernels.growth.merging import F_TEST, ROWS, SQUARED_WEIGHT, WEIGHT, Merging, Rules, merge_categories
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


def binned(node: NodeOrders, most: Ints, threads: int) -> Bins:
    """An attribute with up to `most` values keeps them. Others are cut into that many bins, by midrank."""
    attributes, rows = len(most), len(node.rows)
    tops = np.zeros((attributes, most.max()), int32)
    bins = Bins(np.full((attributes, rows), MISSING, np.uint16), np.empty(attributes, np.int64), tops)
    over_attributes(partial(_bin, node.orders, node.lengths, most, bins), attributes, rows, threads)
    return bins


def best_groupings(
    bins: Bins, rows: Codes, y: Floats, weights: Floats, classes: int, ordered: Flags, rules: Rules, threads: int
) -> Groupings:
    """`rows` are columns of `bins.codes`. `y` and `weights` have an entry for each of them."""
    attributes, size = len(ordered), int(bins.counts.max()) + 1
    found = Groupings(np.empty((attributes, size), int32), np.empty(attributes, np.int64), np.empty((attributes, 4)))

    def work(first: int, stop: int) -> None:
        tables, codes = np.empty((2, size, (classes or 2) + 3)), np.empty((4, size), int32)
        state = Merging(tables[0], codes[0], codes[1], np.empty(2, int32), np.empty((size, size)), tables[1], codes[2:])
        _group(bins, rows, y, weights, ordered, rules, first, stop, state, found)

    over_attributes(work, attributes, len(rows) + 30 * size * size, threads)
    return found


@kernel
def _bin(orders: Words, lengths: Ints, most: Ints, bins: Bins, first: int, stop: int) -> None:
    for j in range(first, stop):
        order, codes = orders[j, : lengths[j]], bins.codes[j]
        distinct = 0
        for entry in order:
            distinct += is_fresh(entry)
        count, start, last_bin = 0, 0, -1
        while start < len(order):
            end = start + 1
            while end < len(order) and not is_fresh(order[end]):
                end += 1
            this_bin = start if distinct <= most[j] else most[j] * (start + 1 + end) // (2 * (len(order) + 1))
            count += this_bin != last_bin
            bins.tops[j, count - 1] = row_of(order[start])
            for i in range(start, end):
                codes[row_of(order[i])] = count - 1
            start, last_bin = end, this_bin
        bins.counts[j] = count


@kernel
def _group(
    bins: Bins,
    rows: Codes,
    y: Floats,
    weights: Floats,
    ordered: Flags,
    rules: Rules,
    first: int,
    stop: int,
    state: Merging,
    found: Groupings,
) -> None:
    table, width = state.table, state.table.shape[1]
    for j in range(first, stop):
        codes, missing = bins.codes[j], bins.counts[j]
        for category in range(missing + 1):
            for column in range(width):
                table[category, column] = 0.0
        for i in range(len(rows)):
            line, weight = table[min(codes[rows[i]], missing)], weights[i]
            if rules.test >= F_TEST:
                line[0] += weight * y[i]
                line[1] += weight * y[i] * y[i]
            else:
                line[int(y[i])] += weight
            line[width + WEIGHT] += weight
            line[width + SQUARED_WEIGHT] += weight * weight
            line[width + ROWS] += 1
        found.present[j], test = merge_categories(state, missing + 1, ordered[j], rules)
        for k in range(4):
            found.tests[j, k] = test[k]
        for category in range(missing + 1):
            found.owners[j, category] = state.owners[category]
