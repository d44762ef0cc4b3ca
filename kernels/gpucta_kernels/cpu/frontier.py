"""Search and split all the open nodes of one level of a binary tree at once.

    starts      0         5       9          the nodes' rows lie side by side
    rows        |a b c d e|f g h i|          numbers in the sample
    orders[j]   |* * * * .|* * * *|          each node's sorted order of attribute j, `lengths[j]` long

Attributes do not depend on one another, so threads take ranges of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import int32

from gpucta_kernels.agreement import NO_SIDE, agreeing_cut, agreeing_subset
from gpucta_kernels.arrays import Array, Codes, Flags, Floats, Ints, Words
from gpucta_kernels.compiling import inlined, kernel, shared
from gpucta_kernels.cpu.threads import SMALLEST_PIECE, pieces, spread
from gpucta_kernels.impurity import (
    Response,
    Subsets,
    add_row,
    best_cut,
    best_cut_of_one_slot,
    best_subset,
    clear,
    gain_of,
)
from gpucta_kernels.orders import is_fresh, narrow, row_of

_NANOSECONDS_A_ROW = 4.0


class Frontier(NamedTuple):
    orders: Words
    lengths: Ints  # (attributes, nodes)
    starts: Ints
    rows: Codes
    shelves: Ints  # For each attribute, its row of `Found.ways`; -1 if it is ordered.


class Found(NamedTuple):
    """One split for each attribute at each node. A score of 0 means that there is none."""

    scores: Floats
    places: Ints  # The entries before the cut, or the number of categories.
    flips: Flags  # The low values go to the second branch.
    ways: Codes  # From the node's start, for each category: one of its rows << 2 | its side.


class Placed(NamedTuple):
    """The branches that the rows have been given so far."""

    sides: Array  # int8: 0, 1 or NO_SIDE.
    waiting: Ints  # For each node, the rows that have no side.
    leads: Floats  # For each node, the weight on the first side less that on the second.

    @classmethod
    def none(cls, frontier: Frontier) -> "Placed":
        starts = frontier.starts
        return cls(np.full(len(frontier.rows), NO_SIDE, np.int8), starts[1:] - starts[:-1], np.zeros(len(starts) - 1))


def best_splits(
    frontier: Frontier, response: Response, slacks: Floats, least: int, categories: int, threads: int
) -> Found:
    """Score by the fall in impurity among the rows that have the attribute."""
    found, size = _blank(frontier), response.width + 2

    def work(first: int, stop: int) -> None:
        ranks = np.empty((2, categories), int32)
        room = Subsets(np.empty((categories, size)), np.empty(size), np.empty(categories), ranks[0], ranks[1])
        _find_splits(frontier, response, slacks, least, first, stop, room, np.empty((2, size)), found)

    over_attributes(work, *frontier.orders.shape, threads)
    return found


def best_surrogates(
    frontier: Frontier, votes: Floats, leads: Floats, slacks: Floats, wanted: Flags, threads: int
) -> Found:
    """Score by the weight that goes the same way as `votes`, at the wanted nodes."""
    found = _blank(frontier)
    over_attributes(
        lambda *piece: _find_surrogates(frontier, votes, leads, slacks, wanted, *piece, found),
        *frontier.orders.shape,
        threads,
    )
    return found


def descend(frontier: Frontier, sides: Array, sizes: Ints, threads: int) -> Frontier:
    """The next frontier. `sizes` is (nodes, 2): the rows of each child, or 0 for one that is not to be split."""
    starts = np.zeros(np.count_nonzero(sizes) + 1, np.int64)
    np.cumsum(sizes[sizes > 0], out=starts[1:])
    attributes, total = len(frontier.orders), starts[-1]
    lengths = np.empty((attributes, len(starts) - 1), np.int64)
    below = Frontier(
        np.empty((attributes, total + 1), np.uint32), lengths, starts, np.empty(total, int32), frontier.shelves
    )
    numbers = np.empty((2, len(sides)), int32)
    _renumber(frontier, sides, sizes, below, numbers)
    over_attributes(
        lambda *piece: _narrow_all(frontier, sizes, numbers, *piece, below), *frontier.orders.shape, threads
    )
    return below


def within(frontier: Frontier, kept: Flags, threads: int) -> Frontier:
    """A frontier of one node, cut down to some of its rows."""
    return descend(frontier, (~kept).view(np.int8), np.array([[np.count_nonzero(kept), 0]]), threads)


def _blank(frontier: Frontier) -> Found:
    shape = frontier.lengths.shape
    ways = np.empty((frontier.shelves.max() + 1, len(frontier.rows)), int32)
    return Found(np.zeros(shape), np.zeros(shape, np.int64), np.zeros(shape, np.bool_), ways)


def over_attributes(work: Callable[[int, int], None], attributes: int, rows: int, threads: int) -> None:
    """Call `work` on ranges of attributes, each of which costs a pass over so many rows."""
    cost = _NANOSECONDS_A_ROW * rows
    if attributes * cost < 2 * SMALLEST_PIECE:
        work(0, attributes)
    else:
        list(spread(lambda piece: work(*piece), pieces(np.full(attributes, cost), threads), threads))


@inlined
def _span(frontier: Frontier, attribute: int, node: int) -> slice:
    return slice(frontier.starts[node], frontier.starts[node] + frontier.lengths[attribute, node])


@kernel
def _find_splits(
    frontier: Frontier,
    response: Response,
    slacks: Floats,
    least: int,
    first: int,
    stop: int,
    room: Subsets,
    totals: Floats,
    found: Found,
) -> None:
    for node in range(len(slacks)):
        start, end = frontier.starts[node], frontier.starts[node + 1]
        clear(totals[0])
        for row in range(start, end):
            add_row(response, row, totals[0])
        for j in range(first, stop):
            order, total = frontier.orders[j, _span(frontier, j, node)], totals[0]
            if len(order) < 2 * least:
                continue
            if len(order) < end - start:
                total = totals[1]
                clear(total)
                for entry in order:
                    add_row(response, row_of(entry), total)
            if frontier.shelves[j] >= 0:
                ways = found.ways[frontier.shelves[j], start:end]
                score, place = _split_categories(order, response, total, least, slacks[node], room, ways)
            elif response.width == 1:
                score, place = best_cut_of_one_slot(order, response.loads, total, least, slacks[node])
            else:
                score, place = best_cut(order, response, total, least, slacks[node], room.left)
            found.scores[j, node], found.places[j, node] = score, place


@shared
def _split_categories(
    order: Words, response: Response, total: Floats, least: int, slack: float, room: Subsets, ways: Codes
) -> tuple[float, int]:
    count = 0
    for i in range(len(order)):
        row = row_of(order[i])
        if i == 0 or is_fresh(order[i]):
            clear(room.tallies[count])
            ways[count] = int32(row) << 2
            count += 1
        add_row(response, row, room.tallies[count - 1])
    gain = best_subset(count, response, total, least, slack, room)
    for category in range(count):
        ways[category] |= room.sides[category] != room.sides[0]  # The first category is on the first branch.
    return gain, count


@kernel
def _find_surrogates(
    frontier: Frontier, votes: Floats, leads: Floats, slacks: Floats, wanted: Flags, first: int, stop: int, found: Found
) -> None:
    for node in range(len(wanted)):
        for j in range(first, stop if wanted[node] else first):
            order, slack = frontier.orders[j, _span(frontier, j, node)], slacks[node]
            if frontier.shelves[j] >= 0:
                ways = found.ways[frontier.shelves[j], frontier.starts[node] :]
                score, place = agreeing_subset(order, votes, slack, int(leads[node] < -slack), ways)
            else:
                score, place, found.flips[j, node] = agreeing_cut(order, votes, slack)
            found.scores[j, node], found.places[j, node] = score, place


@kernel
def place_rows(frontier: Frontier, found: Found, attributes: Ints, weights: Floats, placed: Placed) -> None:
    """At each node, give the waiting rows their side by the split found for one attribute (-1: none)."""
    for node in range(len(attributes)):
        j = attributes[node]
        if j < 0 or placed.waiting[node] == 0:
            continue
        order, shelf, category = (
            frontier.orders[j, _span(frontier, j, node)],
            frontier.shelves[j],
            frontier.starts[node] - 1,
        )
        place, flip = found.places[j, node], found.flips[j, node]
        lead, count = 0.0, 0
        for i in range(len(order)):
            category += i == 0 or is_fresh(order[i])
            side = found.ways[shelf, category] & 3 if shelf >= 0 else int((i >= place) != flip)
            row = row_of(order[i])
            if placed.sides[row] == NO_SIDE and side != NO_SIDE:
                placed.sides[row] = side
                lead += weights[row] * (1 - 2 * side)
                count += 1
        placed.leads[node] += lead
        placed.waiting[node] -= count


def side_gains(frontier: Frontier, response: Response, sides: Array) -> Floats:
    """For each node, the fall in impurity among the rows that have a side."""
    gains = np.empty(len(frontier.starts) - 1)
    _side_gains(frontier.starts, response, sides, np.empty((2, response.width + 2)), gains)
    return gains


@kernel
def _side_gains(starts: Ints, response: Response, sides: Array, tallies: Floats, gains: Floats) -> None:
    left, total = tallies[0], tallies[1]
    for node in range(len(gains)):
        clear(left)
        clear(total)
        for row in range(starts[node], starts[node + 1]):
            if sides[row] != NO_SIDE:
                add_row(response, row, total)
            if sides[row] == 0:
                add_row(response, row, left)
        gains[node] = gain_of(response, left, total, 1)


@kernel
def _renumber(frontier: Frontier, sides: Array, sizes: Ints, below: Frontier, numbers: Codes) -> None:
    at = 0
    for node in range(len(sizes)):
        for side in range(2):
            if sizes[node, side]:
                for row in range(frontier.starts[node], frontier.starts[node + 1]):
                    numbers[side, row] = at if sides[row] == side else -1
                    if sides[row] == side:
                        below.rows[at] = frontier.rows[row]
                        at += 1


@kernel
def _narrow_all(frontier: Frontier, sizes: Ints, numbers: Codes, first: int, stop: int, below: Frontier) -> None:
    # Children are written in order, so the spare place of each is the first place of the next.
    child = 0
    for node in range(len(sizes)):
        for side in range(2):
            if sizes[node, side]:
                for j in range(first, stop):
                    room = below.orders[j, below.starts[child] :]
                    below.lengths[j, child] = narrow(frontier.orders[j, _span(frontier, j, node)], numbers[side], room)
                child += 1
